"""The "who is woken" table."""

from dataclasses import dataclass, field

from crew.directory import BOT, Directory
from crew.org import Team
from crew.routing.actor import Actor
from crew.routing.heard import Heard
from crew.routing.news import News
from crew.routing.seen import Seen
from integrations.notification import Event
from tracker.intake import Known

MENTION, ASSIGNEE, REVIEWER, WATCHER, LEAD = REASONS = ("mention", "assignee", "reviewer", "watcher", "lead")
"""An agent gets one entry for an event, under the first of these that fits."""

TRIAGE_LABEL = "leadhand"
SAME_REQUEST_SECONDS = 5
"""Twin webhooks and a poll can date one request, for triage or a review, a little differently."""


@dataclass(slots=True)
class Audience:
    reasons: dict[str, str] = field(default_factory=dict)
    to_watchers: bool = False
    """Whether the tool's own watchers are to hear of it too."""
    fallback: str | None = None
    """The lead, if nobody else turns out to hear."""
    silence: str = "Nobody needs to hear of this change."
    """Why, if nobody is woken."""

    def add(self, reason: str, *agents: str | None) -> None:
        for agent in agents:
            if agent and (
                agent not in self.reasons or REASONS.index(reason) < REASONS.index(self.reasons[agent])
            ):
                self.reasons[agent] = reason


@dataclass(slots=True)
class Situation:
    """One act, and the issue after it."""

    heard: Heard
    actor: Actor
    seen: Seen
    news: News
    known: Known
    agent: str | None
    team: Team | None
    directory: Directory

    @property
    def lead(self) -> str | None:
        return self.team.lead if self.team and self.team.lead in self.directory.agents else None

    @property
    def instigator(self) -> Actor:
        """Whose act the audience hears of. A resolution may come to light in somebody else's."""
        return self.news.cause if self.news.resolved and not self.heard.notification.comment else self.actor

    @property
    def command(self) -> str | None:
        """What a human's new comment tells Leadhand to do."""
        is_order = self.actor.kind == "human" and self.heard.notification.event == Event.COMMENTED
        return self.heard.reading.command if is_order else None

    @property
    def origin_agent(self) -> str | None:
        """For an agent's pull request, the agent of the issue that it came from."""
        author = self.seen.author_agent
        return author and (self.known.origin_agent or (author if author != BOT else None))


def audience(now: Situation) -> Audience:
    """Who hears of the act, the actor included. The start of an assignment is not in it."""
    notification, heard = now.heard.notification, Audience()
    if notification.event == Event.CHECK_FAILED:
        heard.add(ASSIGNEE, now.origin_agent or now.agent)
        heard.silence = "The check failed on a pull request that is no agent's."
    elif now.actor.kind == "outsider":
        heard.silence = f"{now.actor.name} is not known to be a member, and outsiders wake nobody."
    elif now.seen.author == "outsider":
        heard.silence = (
            "An outsider wrote this issue. It waits until a member assigns it or mentions an agent."
        )
    else:
        _changes(now, heard)
        if notification.comment:
            _comment(now, heard)
        elif now.actor.is_heard:
            _mentions(now, heard)
        if notification.event == Event.CREATED:
            _creation(now, heard)
    return heard


def _changes(now: Situation, heard: Audience) -> None:
    notification = now.heard.notification
    if now.news.resolved:
        heard.add(WATCHER, *(agent for agent in now.seen.watchers if agent != now.news.former_agent))
        heard.to_watchers = notification.event != Event.DELETED
        heard.silence = "The issue is resolved, and no agent watches it."
    for holder in map(now.directory.holder, notification.reviewers):
        agent = (now.agent or now.lead) if holder == BOT else holder
        if agent and agent in now.directory.agents and _is_new_request(now, f"review {agent}"):
            heard.add(REVIEWER, agent)
    asked_by_label = now.team and now.team.triage == "label" and _has_triage_label(notification.labelled)
    asked_by_bot = BOT in now.news.added and BOT in now.seen.holders and not now.agent
    if now.seen.is_open and (asked_by_bot or (asked_by_label and not now.seen.holders)):
        _ask_triage(now, heard)


def _comment(now: Situation, heard: Audience) -> None:
    if now.heard.reading.command:
        heard.silence = "A command wakes nobody by itself."
        if now.command == "retry" and now.seen.is_open and now.seen.holders <= {BOT} and not now.known.parked:
            heard.add(LEAD, now.lead)
    elif not now.actor.is_heard:
        heard.silence = "Leadhand's own notices and the comments of bots not listed under `bots` wake nobody."
    elif now.heard.notification.event == Event.UPDATED:
        _mentions(now, heard)
        heard.silence = "The edit adds no mention of an agent."
    else:
        _mentions(now, heard)
        heard.add(ASSIGNEE, now.agent, now.origin_agent)
        heard.silence = "No other agent is on the issue, mentioned in the comment or watching."
        if now.actor.kind != "agent":
            heard.add(WATCHER, *now.seen.watchers)
            heard.to_watchers = True
            if not heard.reasons and now.seen.is_open and now.seen.holders <= {BOT}:
                heard.fallback = _triager(now, heard)


def _mentions(now: Situation, heard: Audience) -> None:
    for holder in now.heard.reading.mentioned:
        heard.add(MENTION, (now.agent or now.lead) if holder == BOT else holder)


def _creation(now: Situation, heard: Audience) -> None:
    if now.actor.act and now.actor.act.quiet:
        heard.silence = "The issue is about to be assigned."
    elif now.seen.holders or not now.seen.is_open:
        heard.silence = "The issue is assigned or resolved already, and no agent has yet to hear of it."
    elif not heard.reasons:
        _ask_triage(now, heard)


def _ask_triage(now: Situation, heard: Audience) -> None:
    if (lead := _triager(now, heard)) and _is_new_request(now, "triage"):
        heard.add(LEAD, lead)
    elif lead:
        heard.silence = "The lead has been asked already."


def _is_new_request(now: Situation, request: str) -> bool:
    notification = now.heard.notification
    date = notification.occurred_at or notification.issue.updated_at
    at = date.timestamp() if date else now.heard.at
    if at <= now.seen.requests.get(request, 0) + SAME_REQUEST_SECONDS:
        return False
    now.seen.requests[request] = at
    return True


def _triager(now: Situation, heard: Audience) -> str | None:
    """The lead who triages this issue. If there is none, say why."""
    team, issue = now.team, now.heard.notification.issue
    if issue.pull_request:
        heard.silence = "Pull requests never go to triage."
    elif not team:
        heard.silence = "No unit lists this project under `projects`."
    elif BOT in now.seen.holders:
        return now.lead
    elif team.triage == "none":
        heard.silence = f"{team.name} has `triage: none`."
    elif team.triage == "label" and not _has_triage_label(issue.labels or ()):
        heard.silence = f"{team.name} triages only issues labelled `{TRIAGE_LABEL}`."
    elif not now.lead:
        heard.silence = f"{team.name} has no agent as its lead, so a human triages it."
    else:
        return now.lead
    return None


def _has_triage_label(labels: tuple[str, ...]) -> bool:
    return any(label.lower() == TRIAGE_LABEL for label in labels)
