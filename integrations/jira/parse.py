"""From a webhook's body to notifications. Jira names the event in the body, not in a header."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec import field

from integrations.errors import Ignored, Unreadable
from integrations.jira import changelog, names
from integrations.jira.reader import Reader, account
from integrations.jira.shapes import History, Id, Moment, Named, Note, Shape, Ticket, User, moment
from integrations.model import Issue
from integrations.notification import Event, ExternalNotification, Link

T = TypeVar("T")

_ISSUE_ID = re.compile(r"/issue/([0-9]+)/comment/")


class LinkChange(Shape):
    source_issue_id: Id
    destination_issue_id: Id
    issue_link_type: Named


class Envelope(Shape):
    webhook_event: str | None = None


class Hook(Envelope):
    type_name: str | None = field(name="issue_event_type_name", default=None)
    timestamp: Moment = None
    user: User | None = None
    issue: Ticket | None = None
    changelog: History | None = None
    comment: Note | None = None
    issue_link: LinkChange | None = None


def parse(reader: Reader, body: bytes) -> list[ExternalNotification]:
    try:
        hook = reader.decode(body, Hook)
    except Unreadable:
        # An event of no interest may use the same names for other things.
        if event := reader.decode(body, Envelope).webhook_event:
            _handler(event)
        raise
    if hook.webhook_event:
        return [_handler(hook.webhook_event)(reader, hook)]
    # An Automation rule sends an issue, bare or wrapped, and doesn't say what happened to it.
    return [ExternalNotification(event=Event.UPDATED, issue=reader.issue(hook.issue or _bare(reader, body)))]


def _bare(reader: Reader, body: bytes) -> Ticket:
    try:
        return reader.decode(body, Ticket)
    except Unreadable as error:
        raise Unreadable(f"The body has no `webhookEvent`, and is no issue either: {error}") from error


def _handler(event: str) -> Callable[[Reader, Hook], ExternalNotification]:
    if event not in _HANDLERS:
        raise Ignored(f"The event {event[:80]} is of no interest.")
    return _HANDLERS[event]


def _required(value: T | None, name: str) -> T:
    if value is None:
        raise Unreadable(f"The event has no `{name}`.")
    return value


def _stamped(act: ExternalNotification, hook: Hook) -> ExternalNotification:
    act.actor = account(hook.user, maybe_desk=hook.issue is None or hook.issue.fields.service_desk)
    act.occurred_at = moment(hook.timestamp) or act.issue.updated_at
    return act


def _issue_created(reader: Reader, hook: Hook) -> ExternalNotification:
    issue = reader.issue(_required(hook.issue, "issue"))
    act = _stamped(ExternalNotification(event=Event.CREATED, issue=issue), hook)
    act.actor = act.actor or issue.author
    return act


def _issue_deleted(reader: Reader, hook: Hook) -> ExternalNotification:
    issue = reader.issue(_required(hook.issue, "issue"))
    return _stamped(ExternalNotification(event=Event.DELETED, issue=issue), hook)


def _issue_updated(reader: Reader, hook: Hook) -> ExternalNotification:
    if hook.type_name == "issue_comment_deleted":
        raise Ignored("A comment was deleted.")
    ticket = _required(hook.issue, "issue")
    items = (hook.changelog.items if hook.changelog else None) or []
    act = _stamped(changelog.changed(reader, ticket, reader.issue(ticket), items), hook)
    if hook.type_name == "issue_assigned" and not items and act.issue.assignees:
        act.event, act.assigned = Event.ASSIGNED, act.issue.assignees
    _apply(act)
    if note := hook.comment:  # Data Center's twin of a comment event. Old versions give it no type name.
        edited = hook.type_name == "issue_comment_edited" if hook.type_name else note.updated != note.created
        changelog.commented(reader, note, ticket, act, edited=edited)
    return act


def _apply(act: ExternalNotification) -> None:
    """Bring the snapshot in line with the act, in case it was taken too early."""
    issue = act.issue
    if act.assigned:
        issue.assignees = act.assigned
    elif act.unassigned and issue.assignees in (None, act.unassigned):
        issue.assignees = ()
    if issue.labels is not None and (act.labelled or act.unlabelled):
        removed = set(act.unlabelled)
        issue.labels = tuple(
            label for label in dict.fromkeys(issue.labels + act.labelled) if label not in removed
        )


def _comment(reader: Reader, hook: Hook) -> ExternalNotification:
    note = _required(hook.comment, "comment")
    if hook.issue:
        issue = reader.issue(hook.issue)
    else:  # Data Center names the issue only in the comment's address.
        issue = _by_id(_required(_ISSUE_ID.search(note.address or ""), "issue")[1])
    act = _stamped(ExternalNotification(event=Event.UPDATED, issue=issue), hook)
    return changelog.commented(reader, note, hook.issue, act, edited=hook.webhook_event == "comment_updated")


def _link(reader: Reader, hook: Hook) -> ExternalNotification:
    change = _required(hook.issue_link, "issueLink")
    if not names.same(change.issue_link_type.name, reader.settings.link_type):
        raise Ignored(f"The link's type is not {reader.settings.link_type}.")
    link = Link(_by_id(change.source_issue_id), present=hook.webhook_event == "issuelink_created")
    blocked = _by_id(change.destination_issue_id)
    return _stamped(ExternalNotification(event=Event.UPDATED, issue=blocked, link=link), hook)


def _by_id(issue_id: Id) -> Issue:
    return Issue(key="", id=str(issue_id), watcher_count=None)


_HANDLERS = {
    "jira:issue_created": _issue_created,
    "jira:issue_updated": _issue_updated,
    "jira:issue_deleted": _issue_deleted,
    "comment_created": _comment,
    "comment_updated": _comment,
    "issuelink_created": _link,
    "issuelink_deleted": _link,
}
