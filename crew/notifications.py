"""The NotificationService: everything that a PM tool tells us goes through here, to one atomic commit."""

import asyncio
from collections import deque
from itertools import islice

import msgspec
import structlog

from crew.crew import Crew
from crew.delivery import Arrival, decide, from_webhook, hear
from crew.reports import Routing
from crew.routing.heard import Heard
from crew.routing.route import question_for
from integrations.model import split_key
from integrations.notification import ExternalNotification
from integrations.protocol import Headers
from tracker.connection import StorageError
from tracker.intake import Intake, Known, Result
from tracker.writes import Act

log = structlog.get_logger()

BATCH = 128
BATCH_BYTES = 8_000_000
INLINE_CHARACTERS = 4_000
"""Longer text is read in a thread, since dense markup would hold up every other delivery."""

Waiting = tuple[Arrival, asyncio.Future[Result]]


class NotificationService:
    """Batches without a timer: one batch is in flight, and what arrives meanwhile forms the next."""

    def __init__(self, crew: Crew, intake: Intake) -> None:
        self._crew = crew
        self._intake = intake
        self._waiting: deque[Waiting] = deque()
        self._pump: asyncio.Task[None] | None = None

    async def receive(self, integration: str, headers: Headers, body: bytes) -> Result:
        """Store a verified webhook. Raises `NotJson`, or `StorageError` if it may not be stored."""
        return await self.submit(await self._parse(integration, headers, body))

    async def replay(self, delivery_id: str) -> Result | None:
        """Route a kept delivery again, as a new one. What it has done already is not done twice."""
        stored, body = await self._intake.delivery(delivery_id), await self._intake.body(delivery_id)
        routing = stored and msgspec.json.decode(stored.stages[0].report, type=Routing)
        if not (routing and body and routing.integration in self._crew.integrations):
            return None
        arrival = await self._parse(routing.integration, routing.headers, body)
        arrival.mark = None
        return await self.submit(arrival)

    async def notify(
        self,
        notification: ExternalNotification,
        *,
        read_at: float | None = None,
        act: Act | None = None,
    ) -> Result:
        """Take in what a poll found, or what we read or wrote ourselves."""
        integration = split_key(notification.issue.key)[0]
        heard = await self.hear(integration, notification, read_at=read_at, act=act)
        return await self.submit(Arrival(integration, [heard], quiet=True))

    async def hear(
        self,
        integration: str,
        notification: ExternalNotification,
        *,
        read_at: float | None = None,
        act: Act | None = None,
    ) -> Heard:
        texts = (
            notification.issue.body,
            notification.comment and notification.comment.body,
            notification.previous_text,
        )
        if sum(len(text) for text in texts if text) > INLINE_CHARACTERS:
            return await asyncio.to_thread(
                hear, self._crew, integration, notification, read_at=read_at, act=act
            )
        return hear(self._crew, integration, notification, read_at=read_at, act=act)

    def submit(self, arrival: Arrival) -> asyncio.Future[Result]:
        result: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((arrival, result))
        if not self._pump or self._pump.done():
            self._pump = asyncio.create_task(self._drain())
        return result

    async def _parse(self, integration: str, headers: Headers, body: bytes) -> Arrival:
        arrival, notifications = from_webhook(self._crew, integration, headers, body)
        arrival.heard = [await self.hear(integration, notification) for notification in notifications]
        return arrival

    async def _drain(self) -> None:
        while self._waiting:
            batch: list[Waiting] = []
            size = 0
            while self._waiting and len(batch) < BATCH and size < BATCH_BYTES:
                batch.append(self._waiting.popleft())
                size += len(batch[-1][0].body)
            try:
                results = await self._commit([arrival for arrival, _ in batch])
            except Exception as error:
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
                continue
            for (arrival, future), result in zip(batch, results, strict=True):
                if result.outcome == "stale":
                    self._waiting.append((arrival, future))
                elif result.outcome == "failed" and not future.done():
                    log.error("commit failed", integration=arrival.integration, error=result.error)
                    future.set_exception(StorageError(result.error))
                elif not future.done():
                    future.set_result(result)

    async def _commit(self, arrivals: list[Arrival]) -> list[Result]:
        crew = self._crew
        questions = [question_for(crew, heard) for arrival in arrivals for heard in arrival.heard]
        knowns = iter(await self._intake.recall(questions))
        routed_so_far: dict[str, Known] = {}
        commits = []
        for arrival in arrivals:
            commit, _, body = decide(crew, arrival, list(islice(knowns, len(arrival.heard))), routed_so_far)
            commits.append((commit, body))
        return await self._intake.commit(commits)
