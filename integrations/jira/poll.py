"""A project's changes, by search.

A *sweep* pages through the issues updated since a time, in the order of their keys, which no edit
disturbs. What changes behind it is left to the next sweep, which starts before this one did.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from integrations.errors import Missing, Refused, Unavailable
from integrations.jira import changelog
from integrations.jira.keys import number_of
from integrations.jira.reader import account
from integrations.jira.rest import Found, Listing, Rest, issue_path, quoted
from integrations.jira.shapes import EPOCH, Fields, History, Moment, Notes, Shape, Ticket, moment
from integrations.notification import Event, ExternalNotification, Page

OVERLAP = 5 * 60_000
"""Milliseconds by which search may lag behind a write."""
_LISTED = 1000
_BACKLOG_PAGE = 100
_READS = 50
"""The most changed issues that one poll reads."""


class Cursor(Struct, omit_defaults=True):
    """Times are the site's, in milliseconds."""

    after: int
    """Everything up to this time has been reported, or came before the first poll."""
    seen: dict[str, int] = {}
    """For issues reported since then, by id, the time up to which they were."""
    backlog: bool = False
    started: int = 0
    """When the sweep under way began."""
    page: str | int | None = None
    number: int = 0
    """The last issue number that the sweep dealt with."""


class ServerInfo(Shape):
    server_time: Moment = None


class Histories(Struct):
    histories: list[History] = []
    total: int = 0


class FieldsWithComments(Fields):
    comment: Notes | None = None


class Story(Ticket):
    """An issue with its comments and changelog, from one read."""

    fields: FieldsWithComments = field(default_factory=FieldsWithComments)
    changelog: Histories = field(default_factory=Histories)


def poll(rest: Rest, project: str, saved: str | None) -> Page:
    cursor = msgspec.json.decode(saved, type=Cursor) if saved else Cursor(_now(rest, project), backlog=True)
    found = _search(rest, project, cursor)
    if found is None:
        return _page([], replace(cursor, page=None), more=True)
    cursor.started = cursor.started or _millis(found.at)
    ahead = [ticket for ticket in found.tickets if number_of(ticket.key) > cursor.number]
    if cursor.backlog:
        issues = map(rest.reader.issue, ahead)
        told = [
            ExternalNotification(event=Event.UPDATED, issue=issue)
            for issue in issues
            if not (issue.status and issue.status.resolved)
        ]
    else:
        fresh = [t for t in ahead if _time(t.fields.updated) > cursor.seen.get(str(t.id), cursor.after)]
        told = [act for ticket in fresh[:_READS] for act in _report(rest, str(ticket.id), cursor)]
        if len(fresh) > _READS:
            return _page(told, replace(cursor, number=number_of(fresh[_READS - 1].key)), more=True)
    if found.next is None:
        after = cursor.after if cursor.backlog else max(cursor.after, cursor.started - OVERLAP)
        return _page(told, Cursor(after, cursor.seen), more=False)
    # An offset steps back by one, so that the next page can show that nothing slipped between the two.
    cursor.page = found.next - 1 if isinstance(found.next, int) else found.next
    cursor.number = number_of(ahead[-1].key) if ahead else cursor.number
    return _page(told, cursor, more=True)


def _page(told: list[ExternalNotification], cursor: Cursor, *, more: bool) -> Page:
    oldest = max(cursor.after, cursor.started - OVERLAP)
    cursor.seen = {issue_id: at for issue_id, at in cursor.seen.items() if at > oldest}
    return Page(told, msgspec.json.encode(cursor).decode(), more)


def _now(rest: Rest, project: str) -> int:
    now = moment(rest.get("serverInfo", ServerInfo).server_time)
    now = now or rest.search(f"project = {quoted(project)}", 1, fields="updated").at
    if now is None:
        raise Unavailable("Jira didn't say what time it is, so polling can't begin.")
    return _millis(now)


def _search(rest: Rest, project: str, cursor: Cursor) -> Found | None:
    """The sweep's current page, or `None` if it has lost its place and must page from the top."""
    # JQL reads a date in the account's time zone and to the minute, but a bare number as milliseconds.
    condition = f"updated >= {cursor.after}"
    if cursor.backlog:  # An issue that closes meanwhile stays in the list, so that pages don't shift.
        condition = f"(statusCategory != 3 OR {condition})"
    jql = f"project = {quoted(project)} AND {condition} ORDER BY key ASC"
    limit, fields = (_BACKLOG_PAGE, None) if cursor.backlog else (_LISTED, "updated")
    try:
        found = rest.search(jql, limit, fields=fields, page=cursor.page)
    except Refused:
        if isinstance(cursor.page, str):  # Cloud's tokens expire.
            return None
        raise
    overlaps = bool(found.tickets) and number_of(found.tickets[0].key) <= cursor.number
    return None if isinstance(cursor.page, int) and cursor.page and not overlaps else found


def _report(rest: Rest, issue_id: str, cursor: Cursor) -> list[ExternalNotification]:
    """What happened to an issue since the cursor, oldest first. Notes in the cursor that it is told."""
    try:
        story = rest.get(issue_path(issue_id), Story, fields=f"{rest.fields},comment", expand="changelog")
        since = cursor.seen.get(issue_id, cursor.after)
        acts = [*_changes(rest, story, since), *_comments(rest, story, since)]
    except Missing:
        return []
    cursor.seen[issue_id] = _time(story.fields.updated)
    acts.sort(key=lambda act: (act.event != Event.CREATED, _millis(act.occurred_at)))
    return acts or [ExternalNotification(event=Event.UPDATED, issue=rest.reader.issue(story))]


def _changes(rest: Rest, story: Story, since: int) -> Iterator[ExternalNotification]:
    issue = rest.reader.issue(story)
    if _time(story.fields.created) > since:
        created = moment(story.fields.created)
        yield ExternalNotification(event=Event.CREATED, issue=issue, actor=issue.author, occurred_at=created)
    histories = story.changelog.histories
    if len(histories) < story.changelog.total and all(_time(entry.created) > since for entry in histories):
        # Cloud embeds only the latest entries.
        histories = rest.listing(issue_path(story.key, "changelog"), Listing[History])
    nothing = ExternalNotification(event=Event.UPDATED, issue=issue)
    for entry in sorted(histories, key=lambda entry: (_time(entry.created), _order(entry.id))):
        if _time(entry.created) > since:
            act = changelog.changed(rest.reader, story, issue, entry.items or [])
            if act != nothing:
                act.actor = account(entry.author, maybe_desk=story.fields.service_desk)
                act.occurred_at = moment(entry.created)
                yield act


def _comments(rest: Rest, story: Story, since: int) -> Iterator[ExternalNotification]:
    embedded = story.fields.comment
    # Embedded comments lack the property by which Data Center marks a service desk's internal notes.
    unmarked = story.fields.service_desk and not rest.settings.cloud
    if embedded and len(embedded.comments) >= embedded.total and not (unmarked and embedded.comments):
        notes = embedded.comments
    else:
        notes = list(rest.notes(story.key))[::-1]
    issue = rest.reader.issue(story)
    for note in notes:
        created, updated = _time(note.created), _time(note.updated)
        for edited, new in ((False, created > since), (True, updated > max(since, created))):
            if new:
                act = ExternalNotification(event=Event.UPDATED, issue=issue)
                yield changelog.commented(rest.reader, note, story, act, edited=edited)


def _order(entry_id: int | str | None) -> tuple[int, str]:
    """Sorts numeric ids, which come as strings."""
    return len(str(entry_id)), str(entry_id)


def _time(value: Moment) -> int:
    return _millis(moment(value))


def _millis(time: datetime | None) -> int:
    return (time - EPOCH) // timedelta(milliseconds=1) if time else 0
