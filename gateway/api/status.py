"""How the whole crew is doing, what it has done, and what waits on a human."""

from litestar import get, post
from msgspec import Struct

from gateway.api.agents import Agent, describe_agents
from gateway.api.shapes import Limit, NumberCursor, Page, Request, Services, StreamCursor, page_of, slice_of
from tracker.events import Escalation, LogEvent

BACKLOG_LISTED = 50


class IntegrationStatus(Struct):
    name: str
    webhooks: bool
    polling: bool
    polled: int
    """How many of its projects have been polled at least once."""
    troubles: list[str]


class Spend(Struct):
    tokens: int
    token_limit: int
    dollars: float
    dollar_limit: float


class CrewStatus(Struct):
    name: str
    projects: list[str]
    workers: int
    agents: list[Agent]
    integrations: list[IntegrationStatus]
    today: Spend
    escalations: list[Escalation]
    backlog: list[str]
    """Issues that were assigned before Leadhand saw them, and that it has not started."""
    backlog_total: int
    lookups_waiting: int
    syncing: int
    """How many steps of a sync are left, as far as is known yet."""


class Syncing(Struct):
    integrations: list[str]


@get("/api/status")
async def get_status(request: Request, services: Services) -> CrewStatus:
    request.user.require_human()
    crew, store = services.crew, services.store
    troubles, spent = await store.facts.troubles(), await store.budget.spent_today()
    backlog, backlog_total = await store.tracker.backlog(BACKLOG_LISTED)
    integrations = [
        IntegrationStatus(
            name=name,
            webhooks=tool.settings.can_receive,
            polling=tool.settings.can_call,
            polled=await store.polls(name).payloads(),
            troubles=[
                f"{who}: {trouble.detail}" for who, trouble in troubles.items() if trouble.integration == name
            ],
        )
        for name, tool in crew.integrations.items()
    ]
    return CrewStatus(
        name=crew.config.name,
        projects=crew.org.projects,
        workers=await store.leases.live_workers(),
        agents=await describe_agents(services, list(crew.org.agents)),
        integrations=integrations,
        today=Spend(
            spent.tokens, crew.config.guards.day_tokens, spent.dollars, crew.config.guards.day_dollars
        ),
        escalations=await store.events.escalations(),
        backlog=backlog,
        backlog_total=backlog_total,
        lookups_waiting=await store.errands.size(),
        syncing=await store.syncs.size(),
    )


@post("/api/sync", status_code=202)
async def start_sync(request: Request, services: Services) -> Syncing:
    """Have the workers rebuild the tracker from the PM tools. `syncing` in the status counts down."""
    request.user.require_human()
    names = [name for name, tool in services.crew.integrations.items() if tool.settings.can_call]
    await services.store.syncs.add(names)
    return Syncing(names)


@get("/api/events")
async def list_events(
    request: Request, services: Services, limit: Limit = 100, cursor: StreamCursor = None
) -> Page[LogEvent]:
    """Newest first."""
    request.user.require_human()
    found = await services.store.events.latest(limit + 1, cursor)
    return page_of(found.items, found.total, limit, lambda last: last.id)


@get("/api/escalations")
async def list_escalations(
    request: Request, services: Services, limit: Limit = 100, cursor: NumberCursor = None
) -> Page[Escalation]:
    """Oldest first."""
    request.user.require_human()
    return slice_of(await services.store.events.escalations(), limit, cursor)


HANDLERS = [get_status, start_sync, list_events, list_escalations]
