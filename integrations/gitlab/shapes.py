"""The fields that we use of GitLab's webhooks and REST replies, and what they mean to us."""

import re
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from integrations.gitlab.references import MERGE_REQUEST, Ref, Site, from_text
from integrations.gitlab.text import closed_by
from integrations.labels import status_of, type_of
from integrations.markdown import unmark
from integrations.model import Account, Comment, Issue, IssueType, Status

CONFIDENTIAL = "confidential"
"""The `restriction` of a confidential issue."""
INTERNAL = "internal"
"""The `restriction` of an internal note."""

APPROVED = "approved"
CHANGES_REQUESTED = "requested_changes"
_VERDICTS = {APPROVED: "Approved this merge request.", CHANGES_REQUESTED: "Requested changes."}
_VERDICT_NOTES = {"approved this merge request": APPROVED, "requested changes": CHANGES_REQUESTED}

_BOT = re.compile(r"(?:project|group)_\d+_bot|service_account_")
_SERVICE_DESK = re.compile(r"(?:gitlab-)?support[-_]bot(?:_\w+)?$", re.IGNORECASE)

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Time = Annotated[datetime, Meta(tz=True)]


class User(Struct, kw_only=True):
    username: str
    id: Id | None = None
    name: str | None = None
    bot: bool | None = None


class Label(Struct):
    title: str


class Item(Struct, kw_only=True):
    """What webhooks and REST replies spell alike of an issue or a merge request."""

    id: Id
    iid: Id
    title: str | None = None
    description: str | None = None
    state: str | None = None
    type: str | None = None
    confidential: bool | None = None
    moved_to_id: Id | None = None

    @property
    def left_behind(self) -> bool:
        """Whether a move closed it, which resolves nothing."""
        return bool(self.moved_to_id) and self.state == "closed"


class References(Struct):
    full: str

    def __post_init__(self) -> None:
        self.read()

    def read(self) -> Ref:
        if ref := from_text(self.full):
            return ref
        raise ValueError("Not the reference of an issue or a merge request")


class Related(Struct):
    closed_as_duplicate_of: str | None = None


class Row(Item, kw_only=True):
    """An issue or a merge request in a REST reply."""

    references: References
    created_at: Time
    updated_at: Time
    web_url: str | None = None
    author: User | None = None
    assignees: list[User] | None = None
    reviewers: list[User] | None = None
    labels: tuple[str, ...] = ()
    user_notes_count: int | None = None
    blocking_issues_count: int | None = None
    related: Related | None = field(default=None, name="_links")
    link_type: str | None = None
    """In a list of links, what the issue that was asked about is to this one."""

    @property
    def ref(self) -> Ref:
        return self.references.read()


class Note(Struct, kw_only=True):
    """A comment in a REST reply, or one of the system notes that record an issue's history."""

    id: Id
    body: str
    created_at: Time
    updated_at: Time
    author: User | None = None
    system: bool = False
    internal: bool | None = None
    confidential: bool | None = None
    """The older name of `internal`."""

    @property
    def restricted(self) -> bool:
        return bool(self.internal or self.confidential)


class Project(Struct):
    visibility: str
    issues_enabled: bool | None = None
    merge_requests_enabled: bool | None = None

    @property
    def public(self) -> bool:
        """An internal project is open to everyone who can sign in."""
        return self.visibility != "private"


def whole_seconds(time: datetime) -> datetime:
    """Many webhooks have no fractions, and must agree with a read of the same state."""
    return time.replace(microsecond=0).astimezone(UTC)


def item_id(ref: Ref, number: int) -> str:
    """Issues and merge requests are counted apart, so the bare number is not unique."""
    return f"mr-{number}" if ref.sigil == MERGE_REQUEST else str(number)


class View(Struct, frozen=True):
    """Maps what GitLab says of one project."""

    site: Site
    public: bool | None
    """`None` when the payload doesn't say."""

    def account(self, user: User, *, proven: bool = False) -> Account:
        """`proven` is for one who did what only members may."""
        member = True if proven or self.public is False else None
        return Account(
            id=None if user.id is None else str(user.id),
            name=user.username,
            display=user.name,
            # Service Desk posts anybody's e-mail under one account.
            member=False if _SERVICE_DESK.match(user.username) else member,
            bot=True if _BOT.match(user.username) else user.bot,
        )

    def issue(self, ref: Ref, item: Item, labels: tuple[str, ...] | None, *, duplicate: bool) -> Issue:
        """All but the people, the address and the time, which the two sources spell differently."""
        body, marker = unmark(item.description or "")
        pull_request = ref.sigil == MERGE_REQUEST
        closes = closed_by(body, self.site, ref.project) if pull_request else None
        return Issue(
            key=self.site.key(ref),
            id=item_id(ref, item.id),
            title=item.title,
            body=body,
            marker=marker,
            status=_status(item, labels or (), abandoned=pull_request or duplicate),
            type=None if labels is None else _type(item, labels),
            labels=labels,
            pull_request=pull_request,
            closes=self.site.key(closes) if closes else None,
            public=bool(self.public),
            restriction=CONFIDENTIAL if item.confidential else None,
            watcher_count=None,
        )

    def snapshot(self, row: Row) -> Issue:
        duplicate = bool(row.related and row.related.closed_as_duplicate_of)
        issue = self.issue(row.ref, row, row.labels, duplicate=duplicate)
        issue.url = row.web_url
        issue.author = self.account(row.author) if row.author else None
        issue.assignees = tuple(map(self.account, row.assignees or ()))
        issue.updated_at = whole_seconds(row.updated_at)
        return issue

    def comment(self, ref: Ref, note: Note) -> Comment | None:
        """`None` for a system note, unless it records a review."""
        created_at = whole_seconds(note.created_at)
        author = self.account(note.author) if note.author else None
        if note.system:
            verdict = _VERDICT_NOTES.get(note.body)
            return review(verdict, author, self.site.page(ref), created_at) if verdict and author else None
        body, marker = unmark(note.body)
        return Comment(
            id=str(note.id),
            body=body,
            marker=marker,
            author=author,
            url=f"{self.site.page(ref)}#note_{note.id}",
            restriction=INTERNAL if note.restricted else None,
            created_at=created_at,
        )


def review(verdict: str, author: Account, url: str | None, at: datetime | None) -> Comment:
    """A verdict's webhook has neither an id nor a time of its own, so its reviewer identifies it."""
    name = f"{verdict}-{author}".lower()
    return Comment(id=name, body=_VERDICTS[verdict], author=author, url=url, created_at=at)


def _status(item: Item, labels: tuple[str, ...], *, abandoned: bool) -> Status | None:
    """`abandoned` says that closing this item would not mean that it is done."""
    if item.state is None or item.left_behind:
        return None
    if item.state == "merged":
        return Status.CLOSED
    closed = item.state == "closed"
    return Status.CANCELLED if closed and abandoned else status_of(labels, closed=closed)


def _type(item: Item, labels: tuple[str, ...]) -> IssueType:
    return IssueType.BUG if (item.type or "").lower() == "incident" else type_of(labels)
