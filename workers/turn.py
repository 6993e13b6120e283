"""One turn, from its lease to its end. Whatever goes wrong, the entries stay in the inbox."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

import structlog

from crew.config.schema import ModelSettings
from crew.principal import TooManyIssues
from crew.services import Services
from crew.views import shorten
from integrations.errors import Refused, Unavailable
from tracker.connection import StorageError
from tracker.events import LogEvent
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
        thread = await read_afresh(services, lease.subject)
        # The read may have shut the gate. A comment that came after it is for the follow-up.
        before = {entry.id for entry in opening.entries}
        entries = [entry for entry in (await leases.begin(lease)).entries if entry.id in before]
        task = journal.recall("brief", Brief) or await brief(services, lease, entries, thread)
        if not task.situation:
            await leases.complete(lease, task.entries)
            return
        journal.note("brief", task)
        by = task.principal(lease)
        mind = Mind(services.crew, self.providers, services.store.budget, lease, journal)
        if task.triage:
            summary = await Triage(services, mind, by, lease.subject).run(task.situation)
        else:
            work = Work(mind, Hands(services.actions, by, journal), lease.subject, task.situation)
            summary = await work.run(must_answer=task.must_answer)
        is_sensitive = bool(
            by.exposure.restriction or (by.exposure.private and thread and thread.issue.public)
        )
        past = PastTurn(agent=lease.agent, summary=shorten(summary, 500), restricted=is_sensitive)
        await leases.complete(lease, task.entries, past, self._event("turn.done", past.summary))
        log.info("turn done", agent=lease.agent, issue=lease.subject)

    async def _park(self, breach: Breach) -> None:
        afk = Afk(cause=breach.kind, detail=f"{breach} Comment `leadhand retry` on the issue to go on.")
        event = self._event(
            "llm_unavailable" if breach.kind == "llm_unavailable" else "turn.guard_breach", str(breach)
        )
        event.kind = breach.kind
        log.warning("issue parked", agent=self.lease.agent, issue=self.lease.subject, why=str(breach))
        await self.services.store.leases.park(self.lease, afk, event)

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
