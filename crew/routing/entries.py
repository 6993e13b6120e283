"""From an audience to inbox entries, each with the marks that keep it from being delivered twice."""

import msgspec

from crew.directory import BOT
from crew.routing.actor import Actor
from crew.routing.heard import ToWatchers
from crew.routing.recipients import ASSIGNEE, LEAD, MENTION, WATCHER, Audience, Situation
from integrations.notification import Event
from tracker.inbox import Entry
from tracker.intake import Wake

LONGEST_BODY = 65_536
"""Characters of text that an entry carries. The whole is on the ticket."""


def event_of(now: Situation) -> Event:
    """What the notification amounts to, which for a plain update is what it revealed."""
    event = now.heard.notification.event
    if event in (Event.UPDATED, Event.ASSIGNED) and not now.heard.notification.comment:
        if now.news.resolved:
            return Event.RESOLVED
        return now.news.start or (Event.ASSIGNED if now.news.added else event)
    return event


def chain_of(now: Situation, key: str, actor: Actor) -> tuple[int, str]:
    """How many turns lie behind an act, and the human act that they follow from."""
    if actor.act:
        return actor.act.depth, actor.act.chain
    if actor.kind in ("human", "unknown") and now.heard.notification.event != Event.CHECK_FAILED:
        return 0, f"{key}@{now.heard.at}"
    return now.seen.depth + 1, now.seen.chain or key


def entry_for(now: Situation, key: str, actor: Actor, reason: str) -> Entry:
    notification = now.heard.notification
    issue = notification.issue
    # A comment that may wake nobody can still reveal an assignment, but its words stay out.
    comment = notification.comment if now.actor.is_heard and not now.heard.reading.command else None
    is_shown = now.seen.author != "admitted" or now.news.admits
    body = comment.body if comment else notification.summary or (issue.body if is_shown else None)
    depth, chain = chain_of(now, key, actor)
    return Entry(
        issue=key,
        event=event_of(now),
        reason=reason,
        actor=actor.name,
        title=issue.title if is_shown else None,
        body=body and body[:LONGEST_BODY],
        url=(comment and comment.url) or issue.url,
        occurred_at=notification.occurred_at or issue.updated_at,
        comment=comment.id if comment else None,
        triage=reason == LEAD,
        human=comment is not None and now.actor.kind == "human",
        untrusted=now.seen.author == "admitted",
        restriction=(comment and comment.restriction) or issue.restriction,
        depth=depth,
        chain=chain,
    )


def wakes_for(now: Situation, key: str, heard: Audience) -> list[Wake]:
    """Assignment aside, nobody is woken by their own act."""
    actor = now.instigator
    reasons = {agent: reason for agent, reason in heard.reasons.items() if agent != actor.agent}
    if now.heard.notification.event == Event.CREATED and now.seen.announced:
        reasons.pop(now.seen.announced, None)  # The creation's twin, the assignment, came first.
    wakes = {
        agent: Wake(
            agent=agent, entry=entry_for(now, key, actor, reason), once=_mark(now, key, agent, reason)
        )
        for agent, reason in reasons.items()
    }
    if now.agent and (now.news.start or now.command == "retry"):
        wakes |= _start(now, key, now.agent, wakes.get(now.agent))
    return list(wakes.values())


def _start(now: Situation, key: str, agent: str, wake: Wake | None) -> dict[str, Wake]:
    """The entry that sets the issue's agent to work, merged with any other that it gets."""
    now.seen.announced = agent
    cause = now.news.cause if now.news.start else now.actor
    if cause.act and cause.act.quiet:
        return {}
    if not wake:
        entry = entry_for(now, key, cause, ASSIGNEE)
        entry.event = Event.CREATED if entry.event == Event.CREATED else now.news.start or Event.ASSIGNED
        wake = Wake(agent=agent, entry=entry)
    wake.entry.starts, wake.owed = True, now.news.start is not None
    if cause.act:
        wake.entry.note, wake.entry.triage = cause.act.note, cause.act.delegates
    return {agent: wake}


def _mark(now: Situation, key: str, agent: str, reason: str) -> str | None:
    """An edit can add a mention, so a text's mention of an agent has a mark of its own."""
    comment = now.heard.notification.comment
    return f"mention {key} {comment.id if comment else 'description'} {agent}" if reason == MENTION else None


def watchers_errand(now: Situation, key: str, heard: Audience) -> ToWatchers:
    actor = now.instigator
    left_out = [*heard.reasons, *now.seen.triagers, now.news.former_agent, actor.agent]
    return ToWatchers(
        entry=entry_for(now, key, actor, WATCHER),
        mark=f"watchers {key} {now.heard.at}",
        left_out=[agent for agent in left_out if agent],
        fallback=heard.fallback,
    )


def wakes_for_watchers(errand: ToWatchers, watchers: list[str]) -> list[Wake]:
    """The rest of a delivery, once the tool has named the agents that watch the issue."""
    entries = {agent: errand.entry for agent in watchers if agent not in errand.left_out}
    if errand.fallback and not entries:
        entries = {errand.fallback: msgspec.structs.replace(errand.entry, reason=LEAD, triage=True)}
    return [Wake(agent=agent, entry=entry, once=f"{errand.mark} {agent}") for agent, entry in entries.items()]


def note_watchers(now: Situation) -> None:
    """Agents that comment or are mentioned go on to watch the issue. Triage makes no watcher."""
    seen, actor = now.seen, now.actor
    if actor.agent and actor.act and actor.act.triaging:
        seen.triagers = sorted({*seen.triagers, actor.agent})
    elif actor.agent and now.heard.notification.comment:
        seen.watchers = sorted({*seen.watchers, actor.agent})
    if actor.is_heard and seen.author != "outsider" and now.heard.reading.mentioned:
        seen.watchers = sorted({*seen.watchers, *now.heard.reading.mentioned} - {BOT})
