"""A worker process: dispatches wake-ups, runs many turns on one event loop, and keeps their leases."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from secrets import token_hex
from typing import Any

import structlog

from crew.services import Services
from tracker.connection import StorageError
from tracker.leases import LEASE_SECONDS, Lease
from workers.chores import Chores
from workers.errands import Errands
from workers.jobs import Jobs
from workers.models import Provider
from workers.polling import Poller
from workers.reconciling import Reconciler
from workers.turn import Turn

log = structlog.get_logger()

TURNS_AT_ONCE = 200
ERRANDS_AT_ONCE = 500
TICK_SECONDS = 0.25
DRAIN_SECONDS = 8
"""Within the 10 seconds that container runtimes allow. A turn that takes longer resumes elsewhere."""


class Worker:
    def __init__(self, services: Services, redis_url: str) -> None:
        self._services = services
        self._leases = services.store.leases
        self._jobs = Jobs(redis_url)
        self._providers = {settings: Provider(settings) for settings in services.crew.config.models.values()}
        self._name = token_hex(6)
        self._turns: dict[Lease, asyncio.Task[None]] = {}
        self._draining = False

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop`, then let the turns finish or hand them back."""
        crew, loop = self._services.crew, asyncio.get_running_loop()
        for provider in self._providers.values():
            provider.warm_up()
        self._jobs.serve(lambda lease: loop.call_soon_threadsafe(self._start, lease))
        errands = Chores(self._services.store.errands, Errands(self._services).run, ERRANDS_AT_ONCE)
        pollers = [
            Poller(self._services, name) for name, tool in crew.integrations.items() if tool.settings.can_call
        ]
        loops = [
            self._dispatch(),
            errands.run(),
            *Reconciler(self._services).loops(),
            *(loop for poller in pollers for loop in poller.loops()),
        ]
        intake = [asyncio.create_task(work) for work in (stop.wait(), *loops)]
        heartbeat = asyncio.create_task(self._keep_leases())
        log.info("worker started")
        ended, _ = await asyncio.wait([heartbeat, *intake], return_when=asyncio.FIRST_COMPLETED)
        await _cancel(intake)
        await self._drain()
        await _cancel([heartbeat])
        ended.pop().result()  # A loop that failed takes the process with it, to be started afresh.

    async def _dispatch(self) -> None:
        crew, queued, enrolled = self._services.crew, 0, False
        run_here = {
            handle: role.concurrency
            for handle, role in crew.org.agents.items()
            if role.executor == "llm" and crew.models_for(handle, "plan")
        }
        while True:
            try:
                if not enrolled:
                    await self._services.store.check()
                    await self._leases.enrol(run_here)
                    enrolled = True
                room = max(0, TURNS_AT_ONCE - len(self._turns) - queued)
                leases = await self._leases.dispatch(self._name, room)
                if leases or queued:
                    queued = await asyncio.to_thread(self._jobs.enqueue, leases)
                await (self._leases.wait(TICK_SECONDS) if room else asyncio.sleep(0.02))
            except StorageError as error:
                log.warning("Redis is away", error=str(error))
                enrolled = False  # It may come back from an older copy.
                await asyncio.sleep(1)

    def _start(self, lease: Lease) -> None:
        is_ours = lease.agent in self._services.crew.org.agents and not self._draining
        if lease not in self._turns:
            work = (
                Turn(self._services, self._providers, lease).run()
                if is_ours
                else self._hand_back(lease, 0 if self._draining else 1)
            )
            self._turns[lease] = task = asyncio.create_task(work)
            task.add_done_callback(lambda _: self._turns.pop(lease))

    async def _keep_leases(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 6)
            with suppress(StorageError):
                for lease in await self._leases.renew(list(self._turns)) if self._turns else ():
                    if lease in self._turns:
                        self._turns[lease].cancel()

    async def _drain(self) -> None:
        self._draining = True
        await asyncio.to_thread(self._jobs.stop)
        if self._turns:
            await asyncio.wait(self._turns.values(), timeout=DRAIN_SECONDS)
        unfinished = dict(self._turns)
        await _cancel(unfinished.values())
        await asyncio.gather(*(self._hand_back(lease, 0) for lease in unfinished))

    async def _hand_back(self, lease: Lease, seconds: float) -> None:
        with suppress(StorageError):  # The lease then runs out by itself.
            await self._leases.postpone(lease, seconds)


async def _cancel(tasks: Iterable[asyncio.Task[Any]]) -> None:
    """Insist, since on Python 3.11 a cancellation that meets a finishing `wait_for` is swallowed."""
    while pending := [task for task in tasks if not task.done()]:
        for task in pending:
            task.cancel()
        await asyncio.wait(pending, timeout=0.5)
