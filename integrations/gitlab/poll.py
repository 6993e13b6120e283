"""Finding the issues and merge requests that changed.

A *sweep* lists a project's recently updated issues and then its merge requests, one page a call.
Sweeps overlap, and the cursor remembers the state in which it last saw each item of the overlap.
"""

import zlib
from datetime import UTC, datetime, timedelta

import msgspec
from msgspec import Struct, field
from requests import Response

from integrations.gitlab.api import PAGE_SIZE, asked_at, has_more, read
from integrations.gitlab.history import History
from integrations.gitlab.reader import Reader
from integrations.gitlab.references import COLLECTIONS, ISSUE, MERGE_REQUEST, project_path
from integrations.gitlab.shapes import Row
from integrations.notification import Event, ExternalNotification, Page

QUIET = timedelta(seconds=65)
"""GitLab moves `updated_at` for a note only if it is over a minute old. Until then it hides them."""
OVERLAP = QUIET + timedelta(seconds=25)
LAG = timedelta(seconds=5)
"""How long after its own timestamp a write may become visible."""


class Seen(Struct, array_like=True):
    digest: int
    read_at: int
    """In seconds since the epoch."""


class Position(Struct, omit_defaults=True):
    """A place in a list that is ordered by time. Page numbers alone would slip as items change."""

    sigil: str = ISSUE
    after: datetime | None = None
    page: int = 1
    """Counts only through items that share the time `after`."""


class Cursor(Struct, kw_only=True, omit_defaults=True):
    start: datetime
    """The first poll. What happened before it is never reported."""
    since: datetime
    """Where this sweep's lists begin."""
    next_since: datetime
    """Where the next one's do. It trails by a sweep, so that every change is listed at least twice."""
    began: datetime | None = None
    backlog: bool = False
    position: Position = field(default_factory=Position)
    seen: dict[str, Seen] = {}


def poll(reader: Reader, project: str, stored: str | None) -> Page:
    cursor = msgspec.json.decode(stored, type=Cursor) if stored else _first_cursor(reader, project)
    notifications: list[ExternalNotification] = []
    while True:
        sigil = cursor.position.sigil
        rows, now, more = _next_rows(reader, project, cursor)
        cursor.began = cursor.began or now
        for row in rows:
            notifications += _news(reader, cursor, row, now)
        if more:
            break
        if sigil == MERGE_REQUEST:
            _end_sweep(cursor, cursor.began)
            break
        cursor.position = Position(MERGE_REQUEST)
    return Page(notifications, msgspec.json.encode(cursor).decode(), more)


def _first_cursor(reader: Reader, project: str) -> Cursor:
    """The clock has whole seconds. The latest change that is already there sharpens it."""
    query: dict[str, object] = {"order_by": "updated_at", "sort": "desc", "per_page": 1}
    replies = [_list(reader, project, sigil, query) for sigil in COLLECTIONS]
    asked = asked_at(replies[0][1])
    changes = [row.updated_at + timedelta(milliseconds=1) for rows, _ in replies for row in rows]
    # An imported item may be dated in the future.
    start = max([asked, *(time for time in changes if time <= asked + LAG)])
    return Cursor(start=start, since=start - OVERLAP, next_since=start - OVERLAP, backlog=True)


def _next_rows(reader: Reader, project: str, cursor: Cursor) -> tuple[list[Row], datetime, bool]:
    """One page, the time of asking, and whether the list goes on. Moves the cursor's position."""
    position = cursor.position
    order = "created" if cursor.backlog else "updated"
    after = position.after or (None if cursor.backlog else cursor.since)
    query: dict[str, object] = {
        "state": "opened" if cursor.backlog else "all",
        "order_by": f"{order}_at",
        "sort": "asc",
        f"{order}_after": after.isoformat() if after else None,
        "per_page": PAGE_SIZE,
        "page": position.page,
    }
    rows, response = _list(reader, project, position.sigil, query)
    if more := has_more(response):
        times = [row.created_at if cursor.backlog else row.updated_at for row in rows]
        if not rows or times[-1] == after:
            position.page += 1
        else:  # The bound is inclusive, so the rows of the last instant come again.
            position.after, position.page = times[-1], 1
            rows = rows[: times.index(times[-1])]
    return rows, asked_at(response), more


def _list(reader: Reader, project: str, sigil: str, query: dict[str, object]) -> tuple[list[Row], Response]:
    path = f"{project_path(project)}/{COLLECTIONS[sigil]}"
    response = reader.api.send("GET", path, query=query, allow=(403,))
    if response.ok:
        return read(response, list[Row]), response
    features = reader.project(project)
    if (features.issues_enabled if sigil == ISSUE else features.merge_requests_enabled) is False:
        return [], response
    raise reader.api.error(response)


def _news(reader: Reader, cursor: Cursor, row: Row, now: datetime) -> list[ExternalNotification]:
    """What is not yet reported of one item. Notes in the cursor that it now is."""
    name, digest = f"{row.ref.sigil}{row.iid}", _digest(row)
    if cursor.backlog:
        if cursor.since <= row.updated_at < cursor.start:
            cursor.seen[name] = Seen(digest, int(cursor.start.timestamp()))
        return [ExternalNotification(event=Event.UPDATED, issue=reader.snapshot(row))]

    since = max(cursor.start, cursor.since)
    changed = row.updated_at >= cursor.start
    if seen := cursor.seen.get(name):
        read_at = datetime.fromtimestamp(seen.read_at, UTC)
        changed = seen.digest != digest
        # One last look, once the minute has passed in which an edit or an approval leaves no trace.
        if not changed and not read_at < row.updated_at + QUIET <= now - timedelta(seconds=1):
            return []
        since = max(since, read_at - LAG)
    cursor.seen[name] = Seen(digest, int(now.timestamp()))
    return History(reader, row, since).notifications(known=seen is not None, changed=changed)


def _digest(row: Row) -> int:
    """Of all that a list shows of an item's changes, since `updated_at` misses some."""
    people = [[user.id for user in users or ()] for users in (row.assignees, row.reviewers)]
    state = row.updated_at, row.state, row.labels, people, row.user_notes_count, row.blocking_issues_count
    return zlib.crc32(msgspec.json.encode(state))


def _end_sweep(cursor: Cursor, began: datetime) -> None:
    if not cursor.backlog:
        cursor.since, cursor.next_since = cursor.next_since, max(cursor.next_since, began - OVERLAP)
    horizon = (cursor.since - LAG).timestamp()
    cursor.seen = {name: seen for name, seen in cursor.seen.items() if seen.read_at >= horizon}
    cursor.began, cursor.backlog, cursor.position = None, False, Position()
