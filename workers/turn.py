"""One turn, from its lease to its end. Whatever goes wrong, the entries stay in the inbox."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from crew.config.schema import ModelSettings
from crew.principal import TooManyIssues
from crew.services import Services
from crew.views import shorten
from crew.why import RETRY
from integrations.errors import Refused, Unavailable
from tracker.connection import StorageError
from tracker.events import LogEvent
from tracker.inbox import Entry
from tracker.leases import Afk, Lease, LeaseLost, Opening, PastTurn
from workers.briefing import Brief, brief, read_afresh
from workers.failures import Breach, DayIsSpent, Later, ModelUnavailable, backoff
from workers.hands import Hands
from workers.journal import Journal
from workers.mind import Mind
from workers.models import Provider
from workers.phases import Work
from workers.triage import Triage

log = structlog.get_logger()

MOST_DEATHS = 3
BUDGET_RECHECK_SECONDS = 300
DAY_IS_SPENT = Afk(
    cause="budget",
    detail="The crew has reached today's budget. Work resumes at 00:00 UTC, or when `guards` allows more.",
    for_all_work=True,
)


@dataclass
class Turn:
    services: Services
    providers: Mapping[ModelSettings, Provider]
    lease: Lease
    _hands: Hands | None = None
    _is_public: bool = False

    async def run(self) -> None:
        try:
            opening = await self.services.store.leases.begin(self.lease)
            await self._run_guarded(opening)
        except LeaseLost:
            log.info("turn stopped", agent=self.lease.agent, issue=self.lease.subject)
        except StorageError as error:
            log.warning(
                "turn left to resume", agent=self.lease.agent, issue=self.lease.subject, error=str(error)
            )

    async def _run_guarded(self, opening: Opening) -> None:
        leases, lease = self.services.store.leases, self.lease
        minutes = self.services.crew.config.guards.turn_minutes
        try:
            async with asyncio.timeout(minutes * 60):
                await self._run(opening)
        except (LeaseLost, StorageError):
            raise
        except Later as later:
            await leases.postpone(lease, later.seconds)
        except Unavailable as error:
            await leases.postpone(lease, error.retry_after or backoff(opening.setbacks), is_setback=True)
        except ModelUnavailable as error:
            afk = Afk(cause="llm_unavailable", detail=str(error), for_all_work=True)
            event = self._event("llm_unavailable", str(error))
            await leases.postpone(lease, backoff(opening.setbacks), is_setback=True, afk=afk, event=event)
        except DayIsSpent:
            await leases.postpone(lease, BUDGET_RECHECK_SECONDS, afk=DAY_IS_SPENT)
        except Exception as error:
            await self._park(_as_breach(error, minutes))

    async def _run(self, opening: Opening) -> None:
        services, lease, leases = self.services, self.lease, self.services.store.leases
        if opening.deaths >= MOST_DEATHS:
            raise Breach(
                "unhandled_exception", f"A worker died {MOST_DEATHS} times at the same point of the turn."
            )
        journal = Journal(leases, lease, opening)
        thread = await read_afresh(services, lease.subject, opening.entries)
        task = journal.recall("brief", Brief) or await brief(
            services, lease, await self._remaining(opening), thread
        )
        if not task.situation:
            await leases.complete(lease, task.entries)
            return
        journal.note("brief", task)
        by, self._is_public = task.principal(lease), bool(thread and thread.issue.public)
        self._hands = hands = Hands(services.actions, by, journal)
        mind = Mind(services.crew, self.providers, services.store.budget, lease, journal)
        if task.triage:
            summary = await Triage(services, mind, by, lease.subject, task.is_assignment).run(task.situation)
        else:
            summary = await Work(mind, hands, lease.subject, task.situation).run(
                must_answer=task.is_assignment
            )
        past = self._past(hands, shorten(summary, 500))
        await leases.complete(lease, task.entries, past, self._event("turn.done", past.summary))
        log.info("turn done", agent=lease.agent, issue=lease.subject)

    async def _remaining(self, opening: Opening) -> list[Entry]:
        """The read may have had the gate take entries back. Those that came after it are the follow-up's."""
        before = {entry.id for entry in opening.entries}
        return [
            entry
            for entry in (await self.services.store.leases.begin(self.lease)).entries
            if entry.id in before
        ]

    def _past(self, hands: Hands, summary: str) -> PastTurn:
        exposure = hands.by.exposure
        is_sensitive = bool(exposure.restriction or (exposure.private and self._is_public))
        return PastTurn(agent=self.lease.agent, summary=summary, restricted=is_sensitive)

    async def _park(self, breach: Breach) -> None:
        """The journal goes, so tell the next turn what this one had written."""
        afk = Afk(cause=breach.kind, detail=f"{breach} {RETRY}")
        event = self._event(
            "llm_unavailable" if breach.kind == "llm_unavailable" else "turn.guard_breach", str(breach)
        )
        event.kind, past = breach.kind, None
        if self._hands and self._hands.written:
            past = self._past(
                self._hands, f"Was stopped after these, which stand: {' '.join(self._hands.written)}"
            )
        log.warning("issue parked", agent=self.lease.agent, issue=self.lease.subject, why=str(breach))
        await self.services.store.leases.park(self.lease, afk, event, past)

    def _event(self, type: str, detail: str) -> LogEvent:
        return LogEvent(type=type, actor=self.lease.agent, issue=self.lease.subject, detail=detail)


def _as_breach(error: Exception, minutes: float) -> Breach:
    match error:
        case Breach():
            return error
        case TooManyIssues():
            return Breach("loop", str(error))
        case TimeoutError():
            return Breach("timeout", f"The turn took longer than {minutes:g} minutes.")
        case Refused():
            return Breach("stall", f"The issue can't be read: {error}")
    log.error("turn failed", exc_info=error)
    return Breach(
        "unhandled_exception", f"Leadhand failed with {type(error).__name__}. The worker's log says more."
    )
