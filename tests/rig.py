"""A crew's services, and optionally its worker, inside the test's own process."""

import asyncio
from contextlib import suppress

import yaml

from crew.actions import NewIssue
from crew.config.load import load
from crew.principal import Principal
from crew.services import Services
from gateway.auth import Caller
from tests.waiting import eventually


def crew_of(config, folder):
    path = folder / "leadhand.yaml"
    path.write_text(yaml.safe_dump(config))
    return load(path, {})


def team(integrations, projects, model=None, accounts=None, **unit):
    """A founder, and a lead with two members. `accounts` has each handle's accounts."""
    accounts = accounts or {}

    def role(handle, **fields):
        return {"handle": handle, "accounts": accounts.get(handle, {}), **fields}

    roles = [role("lead"), role("api", skills=["postgres"]), role("web", skills=["css"])]
    return {
        "name": "Acme",
        "models": {"default": {"model": "openai:scripted", "base_url": model.url}} if model else {},
        "integrations": integrations,
        "roles": [role("founder", kind="human")],
        "units": [{"name": "Backend", "lead": "lead", "projects": projects, "roles": roles, **unit}],
    }


def agent(name, **fields):
    return Principal(name=name, kind="agent", chain="a-chain", depth=1, **fields)


class Rig:
    def __init__(self, config, redis_url, folder):
        self.crew = crew_of(config, folder)
        self.redis_url = redis_url
        self.services = Services(self.crew, redis_url)
        self.store, self.actions = self.services.store, self.services.actions
        self.tracker = self.store.tracker
        self._stop = asyncio.Event()
        self._worker = None
        self._ids = (f"{id(self):x}{n:08x}" for n in range(10**9))

    @property
    def admin(self):
        return Caller("admin", is_agent=False).principal()

    def new_id(self):
        return next(self._ids)

    def start_worker(self):
        from workers.worker import Worker  # noqa: PLC0415

        self._worker = asyncio.create_task(Worker(self.services, self.redis_url).run(self._stop))
        return self

    async def close(self):
        if self._worker:
            self._stop.set()
            with suppress(asyncio.CancelledError):
                await self._worker
        await self.services.close()

    async def create(self, title="Tune postgres", project="board:TASK", by=None, **fields):
        return await self.actions.create_issue(
            by or self.admin, self.new_id(), NewIssue(project, title, **fields)
        )

    async def comment(self, key, text, by=None):
        return await self.actions.comment(by or self.admin, self.new_id(), key, text)

    async def move(self, key, status, by=None):
        await self.actions.transition(by or self.admin, self.new_id(), key, status)

    async def assign(self, key, handle, by=None):
        await self.actions.assign(by or self.admin, self.new_id(), key, handle)

    async def comments(self, key):
        return [(str(comment.author), comment.body) for comment in await self.services.lookups.comments(key)]

    async def entries(self, handle):
        return (await self.store.inboxes.peek(handle, 1000)).items

    async def inboxes(self):
        """Each agent's entries as (issue, event, reason), leaving out empty inboxes."""
        found = {handle: await self.entries(handle) for handle in self.crew.org.agents}
        return {h: [(e.issue, e.event, e.reason) for e in entries] for h, entries in found.items() if entries}

    async def drain(self):
        """The same, and acknowledge them all."""
        found = await self.inboxes()
        for handle in found:
            await self.store.inboxes.acknowledge(handle, [entry.id for entry in await self.entries(handle)])
        return found

    async def events(self, type):
        return [
            event for event in reversed((await self.store.events.latest(1000)).items) if event.type == type
        ]

    async def settled(self, seconds=20):
        """Wait until no agent has anything to do."""

        async def is_idle():
            presences = await self.store.leases.presence(list(self.crew.org.agents))
            return not any(presence.inbox or presence.working for presence in presences)

        await eventually(is_idle, seconds)

    async def parked(self, key):
        async def cause():
            return (await self.tracker.get_issue(key)).parked

        return await eventually(cause)
