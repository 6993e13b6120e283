"""What intake leaves for later because it needs a call to a PM tool."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

import msgspec
import structlog

from crew.delivery import Arrival
from crew.principal import LEADHAND, Principal, write_id
from crew.reports import Notice, Routing
from crew.routing.entries import wakes_for_watchers
from crew.routing.heard import Deferred, Heard, ToWatchers, Twin, standing_fact
from crew.services import Services
from integrations.errors import Refused, Unavailable
from integrations.model import Standing, Status, split_key
from tracker.events import Escalation
from tracker.facts import Trouble
from tracker.intake import ANY_REVISION, Change, Commit
from tracker.schedule import Due
from workers.prompting import as_json

log = structlog.get_logger()


@dataclass
class Errands:
    services: Services

    async def run(self, errand: Due) -> None:
        kind, _, subject = errand.id.partition(" ")
        handlers: dict[str, Callable[[str, str], Awaitable[None]]] = {
            "route": self._route,
            "watchers": self._watchers,
            "read": self._read,
            "twin": self._twin,
            "held": self._held,
            "escalated": self._escalated,
        }
        try:
            await handlers[kind](subject, errand.payload or "")
        except Refused as refusal:
            log.info("errand dropped", errand=errand.id, why=str(refusal))

    async def _route(self, subject: str, payload: str) -> None:
        """Ask what routing needed to know, and route the notification again."""
        deferred = msgspec.json.decode(payload, type=Deferred)
        heard, delivery = deferred.heard, _delivery(subject)
        arrival = Arrival(heard.integration, quiet=not delivery, amends=delivery)
        if deferred.account and deferred.key:
            project = self.services.crew.keys.project_of(deferred.key)
            heard.facts[standing_fact(project, deferred.account)] = as_json(
                await self._standing(project, deferred)
            )
            arrival.heard = [heard]
        else:
            try:
                arrival.heard = [await self._with_fresh_issue(heard, deferred.key)]
            except Refused as refusal:
                arrival.outcome, arrival.why = "unrouted", f"The issue could not be read: {refusal}"
        await self.services.notifications.submit(arrival)

    async def _standing(self, project: str, deferred: Deferred) -> Standing:
        assert deferred.account
        try:
            return await self.services.lookups.standing(project, deferred.account)
        except Refused as refusal:
            if deferred.account.member or project not in self.services.crew.org:
                return Standing(member=bool(deferred.account.member))
            # Neither a member nor an outsider until the tool says which.
            detail = f"Deliveries wait, since its members can't be looked up: {refusal}"
            await self.services.store.facts.report(project, Trouble(split_key(project)[0], detail))
            raise Unavailable(detail) from refusal

    async def _with_fresh_issue(self, heard: Heard, key: str | None) -> Heard:
        notification, read_at = heard.notification, time.time()
        issue = await self.services.lines.to(heard.integration).call(
            lambda client: (
                client.get(split_key(key)[1]) if key else client.get_by_id(notification.issue.id or "")
            )
        )
        fresh = msgspec.structs.replace(notification, issue=issue)
        result = await self.services.notifications.hear(
            heard.integration, fresh, read_at=read_at, act=heard.act
        )
        # The act's own words are those that it came with, whatever has been edited in since.
        result.reading.mentioned, result.facts = heard.reading.mentioned, heard.facts
        return result

    async def _watchers(self, subject: str, payload: str) -> None:
        errand = msgspec.json.decode(payload, type=ToWatchers)
        entry, delivery = errand.entry, _delivery(subject)
        try:
            watchers = await self.services.lookups.watching_agents(entry.issue)
        except Refused:
            watchers = []  # The token may not see them. The lead must still hear.
        key = (await self.services.store.tracker.get_issue(entry.issue)).key
        entry.issue = key
        notice = Notice(key, entry.event, entry.actor)
        routing = Routing(split_key(key)[0], "No agent is on the issue, mentioned or watching.", [notice])
        change = Change(issue=key, rev=ANY_REVISION, wakes=wakes_for_watchers(errand, watchers))
        commit = Commit(
            changes=[change], outcome="unrouted", report=as_json(routing), quiet=True, amends=delivery
        )
        await self.services.store.intake.commit([(commit, b"")])

    async def _read(self, key: str, payload: str) -> None:
        """Bring the tracker up to date on an issue."""
        await self.services.lookups.issue(key)

    async def _twin(self, subject: str, payload: str) -> None:
        twin = msgspec.json.decode(payload, type=Twin)
        name, ref = split_key(twin.key)
        line = self.services.lines.to(name, twin.writer)
        if comment := twin.comment:
            await line.call(lambda client: client.delete_comment(ref, comment))
        else:
            await self.services.actions.transition(
                _NOTICE, write_id("twin", twin.key), twin.key, Status.CANCELLED
            )

    async def _held(self, key: str, payload: str) -> None:
        """Say once, on the ticket, what the issue waits for."""
        issue = await self.services.store.tracker.get_issue(key)
        if issue.held and issue.open_blockers:
            blockers = ", ".join(f"`{blocker}`" for blocker in issue.open_blockers)
            text = f"Leadhand: waiting for {blockers}. Work starts by itself once nothing blocks this."
            await self.services.actions.comment(_NOTICE, write_id("held", key, issue.blockers), key, text)

    async def _escalated(self, key: str, payload: str) -> None:
        """Tell the nearest human, once."""
        crew, escalation = self.services.crew, msgspec.json.decode(payload, type=Escalation)
        issue = await self.services.store.tracker.get_issue(key)
        owner = (
            crew.org.owner(crew.keys.project_of(issue.key))
            if split_key(key)[0] in crew.integrations
            else None
        )
        involved = next(
            filter(crew.org.roles.__contains__, [issue.agent, *issue.waiting, owner and owner.lead]), None
        )
        human = involved and crew.org.nearest_human(involved)
        text = f"Leadhand: {f'@{human}, ' if human else ''}this needs a human. {escalation.detail}"
        await self.services.actions.comment(_NOTICE, write_id(escalation.id, escalation.since), key, text)


_NOTICE = Principal(name=LEADHAND, kind="notice", chain=LEADHAND)


def _delivery(subject: str) -> str | None:
    """The delivery that an errand of intake finishes, if it has a record."""
    delivery = subject.rpartition(" ")[2]
    return None if delivery == "-" else delivery
