"""Everything that Leadhand remembers, on one connection pool."""

from tracker.budget import Budget
from tracker.connection import connect, connect_blocking, ensure_format
from tracker.events import Events
from tracker.execution import ExecutionTracker
from tracker.facts import Facts
from tracker.inbox import Inboxes
from tracker.intake import Intake
from tracker.leases import Leases
from tracker.schedule import Schedule
from tracker.writes import Writes


class Store:
    def __init__(self, url: str) -> None:
        self._redis = redis = connect(url)
        self.blocking = connect_blocking(url)
        self.tracker = ExecutionTracker(redis)
        self.intake = Intake(redis)
        self.inboxes = Inboxes(redis)
        self.leases = Leases(redis)
        self.writes = Writes(redis)
        self.budget = Budget(redis)
        self.events = Events(redis)
        self.facts = Facts(redis)
        self.errands = Schedule(redis, "errands")
        self.rechecks = Schedule(redis, "rechecks")
        self.syncs = Schedule(redis, "syncs")

    def polls(self, integration: str) -> Schedule:
        """Each of an integration's projects, with its cursor."""
        return Schedule(self._redis, f"polls:{integration}")

    async def check(self) -> None:
        """Raise `StorageError` if Redis is away, and `NewerFormat` if its data is not for us."""
        await ensure_format(self._redis)

    async def close(self) -> None:
        await self._redis.aclose()
        self.blocking.close()
