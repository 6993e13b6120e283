"""The crew's parts, wired together once for each process."""

from crew.actions import Actions
from crew.crew import Crew
from crew.lines import Lines
from crew.lookups import Lookups
from crew.notifications import NotificationService
from crew.permissions import Permissions
from crew.views import Views
from crew.writer import Writer
from tracker.store import Store


class Services:
    def __init__(self, crew: Crew, redis_url: str) -> None:
        self.crew = crew
        self.store = store = Store(redis_url)
        self.notifications = NotificationService(crew, store.intake)
        self.lines = Lines(crew, store)
        self.lookups = Lookups(crew, self.lines, self.notifications, store.facts)
        self.views = Views(crew, store.tracker, self.lookups)
        self.permissions = Permissions(crew, store.tracker, self.lookups)
        writer = Writer(crew, self.lines, self.notifications, store.writes)
        self.actions = Actions(
            crew, self.permissions, self.lookups, self.views, writer, store.tracker, store.events
        )

    async def close(self) -> None:
        self.lines.close()
        await self.store.close()
