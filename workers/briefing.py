"""How a turn starts: read the issue afresh, ask the gate again, and keep only the entries that still hold."""

import asyncio
import time
from contextlib import suppress

import msgspec
from msgspec import Struct

from crew.directory import BOT
from crew.principal import Exposure, Forbidden, Principal
from crew.services import Services
from crew.views import LONGEST_TEXT, UNTRUSTED, CommentView, IssueView, Thread, Withheld, shorten
from crew.why import loop_breach
from integrations.errors import Refused, ToolError
from integrations.model import Issue, split_key
from tracker.execution import TrackedIssue
from tracker.inbox import Entry
from tracker.leases import Lease
from workers.failures import Breach, Later
from workers.prompting import render

COMMENT_LAG_SECONDS = 3
"""How long a tool may take to list a comment that it has told us of."""
CHILDREN_SHOWN = 20


class Brief(Struct, kw_only=True):
    """All that a turn works from. It is journalled, so a resumed turn sees what the first attempt saw."""

    entries: list[str]
    situation: str | None = None
    """`None` if the entries need no turn after all."""
    triage: bool = False
    is_assignment: bool = False
    comment_only: bool = False
    depth: int = 0
    chain: str = ""
    exposure: Exposure = msgspec.field(default_factory=Exposure)

    def principal(self, lease: Lease) -> Principal:
        return Principal(
            name=lease.agent,
            kind="agent",
            chain=self.chain,
            depth=self.depth,
            subject=lease.subject,
            lease=lease,
            comment_only=self.comment_only,
            triaging=self.triage,
            exposure=self.exposure,
        )


async def read_afresh(services: Services, key: str, entries: list[Entry]) -> Thread | None:
    """`None` if the integration only receives. The reads may shut the gate, or stop this very turn."""
    tool = services.crew.integrations.get(split_key(key)[0])
    thread = await services.views.fetch(key) if not tool or tool.settings.can_call else None
    if any(entry.starts for entry in entries):
        tracked = await services.store.tracker.get_issue(key)
        resolved = set(tracked.blockers).difference(tracked.open_blockers)
        await asyncio.gather(*(_confirm(services, blocker) for blocker in resolved))
    return thread


async def _confirm(services: Services, blocker: str) -> None:
    """It may have been reopened unheard. If its tool can't say, what we last heard stands."""
    with suppress(ToolError):
        await services.lookups.issue(blocker)


def is_unowned(services: Services, issue: Issue) -> bool:
    """Whether the issue is open and neither an agent nor a human has it."""
    holders = services.crew.directories[split_key(issue.key)[0]].holders(issue)
    return holders <= {BOT} and not (issue.status and issue.status.resolved)


async def brief(services: Services, lease: Lease, entries: list[Entry], thread: Thread | None) -> Brief:
    tracked = await services.store.tracker.get_issue(lease.subject)
    unowned = is_unowned(services, thread.issue) if thread else not (tracked.agent or tracked.resolved)
    live = [entry for entry in entries if _still_holds(entry, lease.agent, tracked, unowned=unowned)]
    spent = [entry for entry in entries if entry not in live]
    # Triage is a turn of its own. What else waits makes the follow-up.
    to_triage = [] if tracked.parked else [entry for entry in live if entry.triage]
    live = to_triage or live
    result = Brief(entries=[entry.id for entry in spent + live], triage=bool(to_triage))
    if not live:
        return result

    nearest = min(live, key=lambda entry: entry.depth)
    result.depth, result.chain = nearest.depth + 1, nearest.chain or lease.subject
    if result.depth > (most := services.crew.config.guards.chain_turns):
        raise Breach("loop", loop_breach(most))
    result.comment_only = not (result.triage or tracked.may_start or tracked.resolved)
    result.is_assignment = any(entry.starts for entry in live) and not result.comment_only
    try:
        result.situation = await _situation(services, result.principal(lease), tracked, live, thread)
    except Withheld as withheld:
        if any(entry.starts or entry.human for entry in live):
            raise Breach("stall", f"{withheld} Mention an agent on it to let it in.") from None
    return result


async def _situation(
    services: Services, by: Principal, tracked: TrackedIssue, entries: list[Entry], thread: Thread | None
) -> str:
    """What it shows is noted in the principal's exposure, which is the brief's own."""
    past = await services.store.leases.past_turns(tracked.key)
    return render(
        "situation",
        entries=entries[-20:],
        issue=await _view(services, by, thread, entries) if thread else _from_payloads(by, tracked, entries),
        children=await _children(services, by, tracked, entries),
        past=[turn for turn in past if turn.agent == by.name and not turn.restricted],
        comment_only=by.comment_only,
    )


def _still_holds(entry: Entry, agent: str, tracked: TrackedIssue, *, unowned: bool) -> bool:
    if entry.comment and not entry.triage:
        return True
    if entry.event == "children_done" and tracked.open_children:
        return False
    if entry.starts:
        return tracked.agent == agent
    return unowned if entry.triage else True


async def _view(services: Services, by: Principal, thread: Thread, entries: list[Entry]) -> IssueView:
    """The comments come from the tool, never from the entries: only it knows who may read them."""
    listed = {comment.id for comment in thread.comments}
    for entry in entries:
        if (
            entry.comment
            and entry.comment not in listed
            and time.time() - entry.arrived < COMMENT_LAG_SECONDS
        ):
            raise Later(0.5)
    return await services.views.show(by, thread, {entry.comment for entry in entries if entry.comment})


def _from_payloads(by: Principal, tracked: TrackedIssue, entries: list[Entry]) -> IssueView:
    """With no token to ask with, assume that the project is private."""
    by.exposure.private = True
    if restriction := next((entry.restriction for entry in entries if entry.restriction), None):
        by.exposure.restricted_issue, by.exposure.restriction = tracked.key, restriction
    texts = [(entry, shorten(entry.body, LONGEST_TEXT)) for entry in entries[-10:] if entry.body]
    return IssueView(
        key=tracked.key,
        title=tracked.title,
        untrusted=UNTRUSTED if any(entry.untrusted for entry in entries) else None,
        agent=tracked.agent,
        description=next((text for entry, text in reversed(texts) if not entry.comment), None),
        open_blockers=tracked.open_blockers,
        comments=[
            CommentView(entry.actor or "someone", text, new=True) for entry, text in texts if entry.comment
        ],
    )


async def _children(
    services: Services, by: Principal, tracked: TrackedIssue, entries: list[Entry]
) -> list[IssueView]:
    """For a review of finished children, each one's outcome: its status and last comment."""
    if not any(entry.event == "children_done" for entry in entries):
        return []
    children = []
    for key in tracked.children[:CHILDREN_SHOWN]:
        with suppress(Forbidden, Refused):
            child = await services.actions.get_issue(by, key)
            children.append(
                IssueView(
                    key=key,
                    title=child.title,
                    untrusted=child.untrusted,
                    status=child.status,
                    comments=child.comments[-1:],
                )
            )
    return children
