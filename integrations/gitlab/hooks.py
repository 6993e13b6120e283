"""The envelopes of the webhooks that we read. Nearly every field is absent in some version."""

from datetime import UTC, datetime
from typing import Annotated, Generic, TypeVar

from msgspec import UNSET, Meta, Struct, UnsetType

from integrations.errors import Unreadable
from integrations.gitlab.shapes import Id, Item, Label, User, whole_seconds

T = TypeVar("T")


class Kind(Struct):
    object_kind: str | None = None
    event_type: str | None = None


class Project(Struct):
    path_with_namespace: Annotated[str, Meta(min_length=1)]
    web_url: str | None = None
    visibility_level: int | None = None

    @property
    def public(self) -> bool | None:
        return None if self.visibility_level is None else self.visibility_level > 0


class Hook(Struct, kw_only=True):
    event_type: str | None = None
    user: User | None = None
    project: Project | None = None


class Attributes(Item, kw_only=True):
    """An issue or a merge request in a webhook."""

    action: str | None = None
    url: str | None = None
    updated_at: str | None = None
    author_id: Id | None = None
    assignee_id: Id | UnsetType | None = UNSET
    assignee_ids: list[Id] | None = None
    labels: list[Label] | None = None
    duplicated_to_id: Id | None = None


class Reviewer(User, kw_only=True):
    state: str | None = None
    re_requested: bool | None = None


class Change(Struct, Generic[T]):
    previous: T | None = None
    current: T | None = None


class Changes(Struct):
    assignees: Change[list[User]] | None = None
    reviewers: Change[list[Reviewer]] | None = None
    labels: Change[list[Label]] | None = None
    description: Change[str] | None = None
    state_id: Change[int] | None = None


class ItemHook(Hook, kw_only=True):
    object_attributes: Attributes
    assignees: list[User] | None = None
    reviewers: list[Reviewer] | None = None
    labels: list[Label] | None = None
    changes: Changes | None = None


class NoteAttributes(Struct, kw_only=True):
    id: Id
    note: str
    noteable_type: str
    action: str | None = None
    author_id: Id | None = None
    system: bool | None = None
    internal: bool | None = None
    confidential: bool | None = None
    url: str | None = None
    created_at: str | None = None
    updated_at: str | None = None


class NoteHook(Hook, kw_only=True):
    object_attributes: NoteAttributes
    issue: Attributes | None = None
    merge_request: Attributes | None = None


class Pipeline(Struct):
    id: Id
    status: str
    sha: str
    url: str | None = None
    finished_at: str | None = None


class Job(Struct):
    name: str | None = None
    status: str | None = None
    allow_failure: bool | None = None


class PipelineHook(Hook, kw_only=True):
    object_attributes: Pipeline
    merge_request: Attributes | None = None
    builds: list[Job] | None = None


def instant(text: str | None) -> datetime | None:
    """Read ISO 8601, `2026-01-31 19:03:35 +0100` or `2018-11-11 13:23:52 UTC`."""
    if not text:
        return None
    try:
        time = datetime.fromisoformat(text.replace(" UTC", "Z").replace(" +", "+").replace(" -", "-"))
        return whole_seconds(time if time.tzinfo else time.replace(tzinfo=UTC))
    except (ValueError, OverflowError) as error:
        raise Unreadable(f"{text[:40]!r} is not a time.") from error
