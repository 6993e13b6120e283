"""Polling: list a repository's issues by their last change, then ask each what happened to it.

A *round* walks the list from oldest to newest, one page a poll. Each page starts at the time where
the last one ended and not at an offset, so an issue that changes meanwhile can hide no other.
"""

import zlib
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from integrations.errors import Missing
from integrations.github.api import PAGE_SIZE, Reply
from integrations.github.history import acts_since
from integrations.github.reader import Reader, since_parameter
from integrations.github.shapes import IssueShape
from integrations.notification import Event, ExternalNotification, Page

OVERLAP = 60
"""Seconds by which a round reaches back before the previous one, for changes that were listed late."""


class Cursor(Struct, omit_defaults=True):
    """Times are whole seconds on GitHub's clock."""

    floor: int = 0
    """What happened before this has been reported, or belongs to the backlog."""
    since: int = 0
    """Where the next page starts."""
    began: int = 0
    """When the round began, if one is under way."""
    backlog: bool = False
    etag: str | None = None
    seen: dict[int, set[int]] = {}
    """Fingerprints of the reported states that may be listed again, by their time."""


def poll(reader: Reader, project: str, saved: str | None) -> Page:
    cursor = msgspec.json.decode(saved, type=Cursor) if saved else Cursor(backlog=True)
    reply = _request(reader, project, cursor, etag=cursor.etag)
    shapes, reached = ([], None) if reply.status == 304 else _listing(reader, project, cursor, reply)
    notifications = [
        notification
        for shape in _unreported(shapes, cursor, reply.time)
        for notification in _report(reader, project, shape, cursor)
    ]
    if reached:
        cursor = _mid_round(cursor, reply, reached)
    else:
        # An ETag speaks for one page, and would prevent another look at a change of this very second.
        is_one_page = not cursor.began and len(shapes) < PAGE_SIZE
        is_settled = all(_second(shape) < reply.time for shape in shapes)
        cursor = _next_round(cursor, reply, is_quiet=is_one_page and is_settled and not notifications)
    return Page(notifications, msgspec.json.encode(cursor).decode(), more=bool(reached))


def _request(reader: Reader, project: str, cursor: Cursor, page: int = 1, etag: str | None = None) -> Reply:
    state = "open" if cursor.backlog else "all"
    query = {"state": state, "sort": "updated", "direction": "asc", "per_page": PAGE_SIZE, "page": page}
    if cursor.since:
        query["since"] = since_parameter(_time(cursor.since))
    return reader.api.request("GET", f"/repos/{project}/issues", query=query, etag=etag)


def _listing(
    reader: Reader, project: str, cursor: Cursor, first: Reply
) -> tuple[list[IssueShape], int | None]:
    """The issues of one step, and unless it ends the list, the time past `since` that it reaches."""
    pages = [first.read(list[IssueShape])]
    while len(pages[-1]) >= PAGE_SIZE and _second(pages[-1][-1]) <= cursor.since:
        pages.append(_request(reader, project, cursor, len(pages) + 1).read(list[IssueShape]))
    reached = _second(pages[-1][-1]) if len(pages[-1]) >= PAGE_SIZE else None
    # Only offsets get through a second that fills a page. An issue that leaves it shifts the others
    # toward the front, so a second pass goes that way too.
    pages += [
        _request(reader, project, cursor, n).read(list[IssueShape]) for n in range(len(pages) - 1, 0, -1)
    ]
    latest = {shape.number: shape for page in pages for shape in page}
    return sorted(latest.values(), key=_second), reached


def _unreported(shapes: list[IssueShape], cursor: Cursor, now: int) -> Iterator[IssueShape]:
    """The issues whose state is new to the cursor, which then has seen it."""
    for shape in shapes:
        second = _second(shape)
        if second < max(cursor.floor, cursor.since):
            continue
        # While its second lasts an issue can change again unseen, by a review for one.
        may_change_unseen = second >= now and not cursor.backlog
        fingerprint = zlib.crc32(msgspec.json.encode((shape, may_change_unseen)))
        if fingerprint not in cursor.seen.setdefault(second, set()):
            cursor.seen[second].add(fingerprint)
            yield shape


def _report(reader: Reader, project: str, shape: IssueShape, cursor: Cursor) -> list[ExternalNotification]:
    issue = reader.with_blockers(shape, project, trust_count=True)
    try:
        acts = [] if cursor.backlog else acts_since(reader, shape, issue, _time(cursor.floor))
    except Missing:  # Deleted since it was listed.
        return []
    return acts or [ExternalNotification(event=Event.UPDATED, issue=issue, occurred_at=issue.updated_at)]


def _mid_round(cursor: Cursor, reply: Reply, reached: int) -> Cursor:
    began = cursor.began or reply.time
    seen = _from(cursor.seen, min(reached, began - OVERLAP))
    return replace(cursor, since=reached, began=began, etag=None, seen=seen)


def _next_round(cursor: Cursor, reply: Reply, *, is_quiet: bool) -> Cursor:
    began = cursor.began or reply.time
    if cursor.backlog:
        return Cursor(floor=began, since=began)
    floor = max(cursor.floor, began - OVERLAP)
    seen = _from(cursor.seen, floor)
    if is_quiet:  # The same request again gets a 304, which costs nothing of the rate limit.
        return Cursor(floor=floor, since=cursor.since, etag=reply.headers.get("etag", cursor.etag), seen=seen)
    return Cursor(floor=floor, since=floor, seen=seen)


def _from(seen: dict[int, set[int]], start: int) -> dict[int, set[int]]:
    return {second: fingerprints for second, fingerprints in seen.items() if second >= start}


def _second(shape: IssueShape) -> int:
    return int(shape.updated_at.timestamp()) if shape.updated_at else 0


def _time(second: int) -> datetime:
    return datetime.fromtimestamp(second, UTC)
