"""The vocabulary that every PM tool is mapped to.

A *key* is `<integration>:<reference>`, such as `tickets:ENG-12`. A *reference* is the tool's own
part of it. Structures hold keys; clients take references. In a structure, `None` means "the tool
didn't say", which is not the same as empty. Every time has a time zone.
"""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

AGENT_PREFIX = "agent:"
"""Assigns (as a label) or addresses (in text) an agent that has no account of its own."""


class Status(StrEnum):
    OPEN = "open"
    IN_PROGRESS = "in_progress"
    BLOCKED = "blocked"
    CLOSED = "closed"
    CANCELLED = "cancelled"

    @property
    def resolved(self) -> bool:
        return self in (Status.CLOSED, Status.CANCELLED)


class IssueType(StrEnum):
    TASK = "task"
    FEATURE = "feature"
    BUG = "bug"
    CHORE = "chore"
    EPIC = "epic"


class Account(Struct, frozen=True, omit_defaults=True):
    """Someone in a PM tool, known by id, by the name that mentions use, or both."""

    id: str | None = None
    name: str | None = None
    display: str | None = None
    member: bool | None = None
    """What the payload proves about their membership of the project. `None` has it looked up."""
    bot: bool | None = None

    def __str__(self) -> str:
        return self.name or self.display or self.id or "someone"

    def same_as(self, other: "Account") -> bool:
        if self.id and other.id:
            return self.id == other.id
        return bool(self.name and other.name and self.name.lower() == other.name.lower())


UNNAMED = Account()
"""An author whom the payload doesn't name, in a project where outsiders can write."""


class Standing(Struct, frozen=True):
    """What a tool says of an account when asked."""

    member: bool
    bot: bool = False


class Issue(Struct, kw_only=True, omit_defaults=True):
    """An issue, pull request or merge request as it stood at `updated_at`."""

    key: str
    """Empty when the payload gives only `id`."""
    id: str | None = None
    """The tool's permanent id, unique within the integration across issues and pull requests."""
    title: str | None = None
    body: str | None = None
    """In the tool's own markup, without our marker."""
    marker: str | None = None
    url: str | None = None
    status: Status | None = None
    type: IssueType | None = None
    author: Account | None = None
    assignees: tuple[Account, ...] | None = None
    labels: tuple[str, ...] | None = None
    blocked_by: tuple[str, ...] | None = None
    """The keys of all its native blockers, resolved ones too."""
    resolved_blockers: tuple[str, ...] = ()
    """Those of its blockers that the payload shows to be resolved."""
    parent: str | None = None
    pull_request: bool = False
    closes: str | None = None
    """For a pull request, the key of the issue that it says it closes."""
    public: bool = False
    """Whether people outside the project can read the project."""
    restriction: str | None = None
    """Set when fewer people can read it than can read its project. Only its tool reads the value."""
    watcher_count: int | None = 0
    """How many the tool's `watchers` call would name: 0 spares the call, `None` is unknown."""
    updated_at: datetime | None = None


class Comment(Struct, kw_only=True, omit_defaults=True):
    """A comment, a review or a review comment."""

    id: str
    """Unique on its issue, and the same whether it came by webhook, by poll or by a read."""
    body: str
    """In the tool's own markup, without our marker."""
    marker: str | None = None
    author: Account | None = None
    url: str | None = None
    restriction: str | None = None
    """Set when fewer people can read it than can read its issue. Only its tool reads the value."""
    created_at: datetime | None = None


class Draft(Struct, kw_only=True, frozen=True):
    """Markdown on its way to a tool, which must keep it from acting as anything but text."""

    text: str
    marker: str
    """Lower-case hex. Goes at the very start, hidden, and comes back as `marker`."""
    signature: str | None = None
    """The writer's name, shown first. Absent when the account already says who writes."""
    people: Mapping[str, Account | None] = {}
    """Whom `@name` may reach, by lower-case name: an account, or `None` for `agent:<name>`.

    Every other mention is defused.
    """
    restriction: str | None = None
    """For a comment, the `restriction` of an issue or comment whose readers it must not exceed."""


class Assignment(Struct, kw_only=True, frozen=True):
    """A change of assignees and labels that leaves all others as they are."""

    add: Account | None = None
    add_label: str | None = None
    remove: tuple[Account, ...] = ()
    remove_labels: tuple[str, ...] = ()


def split_key(key: str) -> tuple[str, str]:
    """The integration and the reference of an issue's or a project's key."""
    integration, _, reference = key.partition(":")
    return integration, reference
