"""Agents and their inboxes."""

from datetime import datetime
from typing import Annotated, Literal

import msgspec
from litestar import get, post
from litestar.params import FromPath
from msgspec import Meta, Struct

from crew.config.document import suggest
from crew.principal import Invalid, Unknown
from crew.services import Services as CrewServices
from crew.why import RETRY, away, loop_breach
from gateway.api.shapes import (
    Body,
    Limit,
    NumberCursor,
    Page,
    Request,
    Services,
    StreamCursor,
    page_of,
    slice_of,
)
from tracker.inbox import Entry, LoopGuard

ISSUES_LISTED = 1000


class Agent(Struct):
    handle: str
    title: str | None
    unit: str
    executor: str
    state: Literal["idle", "working", "afk"]
    afk_cause: str | None
    afk_detail: str | None
    issues: list[str]
    working_on: list[str]
    inbox: int


class InboxEntry(Struct):
    id: str
    issue: str
    event: str
    reason: str
    actor: str | None
    title: str | None
    body: str | None
    url: str | None
    occurred_at: datetime | None
    note: str | None
    untrusted: bool
    restriction: str | None
    """Set if only some people can read this. Until it is acknowledged, replies go only to them."""


class Claim(Body):
    limit: Annotated[int, Meta(ge=1, le=1000)] = 20
    wait_seconds: Annotated[float, Meta(ge=0, le=300)] = 0
    lease_seconds: Annotated[float, Meta(ge=0.1, le=86_400)] = 300


class Ack(Body):
    ids: Annotated[list[Annotated[str, Meta(pattern=r"^[0-9]{1,18}-[0-9]{1,18}\Z")]], Meta(max_length=10_000)]


class Acknowledged(Struct):
    acknowledged: int


async def describe_agents(services: CrewServices, handles: list[str]) -> list[Agent]:
    org = services.crew.org
    presences = await services.store.leases.presence(handles)
    issues = await services.store.tracker.issues_of(handles, ISSUES_LISTED)
    agents = []
    for handle, presence in zip(handles, presences, strict=True):
        role, afk = org.roles[handle], away(services.crew, handle, presence)
        agents.append(
            Agent(
                handle=handle,
                title=role.title,
                unit=org.team_of(handle).name,
                executor=role.executor,
                state="afk" if afk else "working" if presence.working else "idle",
                afk_cause=afk.cause if afk else None,
                afk_detail=afk.detail if afk else None,
                issues=issues[handle],
                working_on=presence.working,
                inbox=presence.inbox,
            )
        )
    return agents


@get("/api/agents")
async def list_agents(
    request: Request, services: Services, limit: Limit = 100, cursor: NumberCursor = None
) -> Page[Agent]:
    request.user.require_human()
    handles = slice_of(list(services.crew.org.agents), limit, cursor)
    return Page(await describe_agents(services, handles.items), handles.total, handles.next)


@get("/api/agents/{handle:str}")
async def get_agent(request: Request, services: Services, handle: FromPath[str]) -> Agent:
    return (await describe_agents(services, [_own(request, services, handle)]))[0]


@get("/api/agents/{handle:str}/inbox")
async def read_inbox(
    request: Request,
    services: Services,
    handle: FromPath[str],
    limit: Limit = 100,
    cursor: StreamCursor = None,
) -> Page[InboxEntry]:
    """Entries not yet dealt with, oldest first."""
    found = await services.store.inboxes.peek(_own(request, services, handle), limit + 1, cursor)
    return page_of(_shown(found.items), found.total, limit, lambda last: last.id)


@post("/api/agents/{handle:str}/inbox/claim", status_code=200)
async def claim(
    request: Request, services: Services, handle: FromPath[str], data: Claim | None = None
) -> Page[InboxEntry]:
    """Take entries under a lease. Unless they are acknowledged, they come back when it ends."""
    agent, data = _own(request, services, handle), data or Claim()
    if services.crew.org.agents[agent].executor != "external":
        raise Invalid(
            f"Leadhand runs {agent}'s turns itself. Give the role `executor: external` to claim them."
        )
    most = services.crew.config.guards.chain_turns
    guard = LoopGuard(most, f"{loop_breach(most)} {RETRY}")
    entries = await services.store.inboxes.claim(
        agent, data.limit, data.lease_seconds, data.wait_seconds, guard
    )
    return Page(_shown(entries), len(entries), None)


@post("/api/agents/{handle:str}/inbox/ack", status_code=200)
async def acknowledge(request: Request, services: Services, handle: FromPath[str], data: Ack) -> Acknowledged:
    """Remove entries, claimed or not."""
    return Acknowledged(await services.store.inboxes.acknowledge(_own(request, services, handle), data.ids))


def _own(request: Request, services: CrewServices, typed: str) -> str:
    handle = typed.lower()
    request.user.require_self(handle)
    if handle not in services.crew.org.agents:
        raise Unknown(
            f"No agent has the handle `{handle[:100]}`. {suggest(handle, services.crew.org.agents)}"
        )
    return handle


def _shown(entries: list[Entry]) -> list[InboxEntry]:
    return msgspec.convert(entries, list[InboxEntry], from_attributes=True)


HANDLERS = [list_agents, get_agent, read_inbox, claim, acknowledge]
