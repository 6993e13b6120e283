"""The fields that we use of Jira's JSON. Webhooks and REST replies share them."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType, field

from integrations.jira.adf import Document
from integrations.jira.settings import PROJECT_KEY

Id = int | str
"""A string, except in link events and in Automation's format."""
Moment = str | int | float | None
"""A date such as `2024-07-31T14:38:13.985+0700`, or milliseconds since 1970."""
Text = str | Document | None
Key = Annotated[str, Meta(pattern=rf"^{PROJECT_KEY}-[0-9]{{1,18}}\Z")]

FIELDS = (
    "summary,description,status,resolution,issuetype,project,creator,reporter,assignee,labels,"
    "issuelinks,parent,security,watches,created,updated"
)
INTERNAL_PROPERTY = "sd.public.comment"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def moment(value: Moment) -> datetime | None:
    """`None` for anything that is no time with a zone."""
    try:
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value)
            return parsed.astimezone(UTC) if parsed.tzinfo else None
        return None if value is None else EPOCH + timedelta(milliseconds=value)
    except (ValueError, OverflowError):
        return None


class Shape(Struct, rename="camel"):
    pass


class Named(Shape):
    id: Id | None = None
    name: str | None = None


class Count(Shape):
    size: int = 0


class User(Shape):
    account_id: str | None = None
    account_type: str | None = None
    key: str | None = None
    name: str | None = None
    display_name: str | None = None
    active: bool | None = None
    application_roles: Count | None = None


class Category(Shape):
    key: str | None = None


class WorkflowStatus(Named):
    status_category: Category | None = None

    @property
    def category(self) -> str | None:
        return self.status_category.key if self.status_category else None


class TicketType(Named):
    subtask: bool | None = None
    hierarchy_level: int | None = None


class Project(Shape):
    key: str | None = None
    project_type_key: str | None = None


class Summary(Shape):
    status: WorkflowStatus | None = None


class Reference(Shape):
    key: Key
    fields: Summary | None = None

    @property
    def resolved(self) -> bool:
        return bool(self.fields and self.fields.status and self.fields.status.category == "done")


class TicketLink(Shape):
    type: Named
    inward_issue: Reference | None = None
    """Present on the blocked issue, where it is the blocker."""


class Watches(Shape):
    watch_count: int | None = None
    watchers: list[User] = []


class Visibility(Shape):
    type: str
    value: str


class Property(Shape):
    key: str
    value: Any = None


class Note(Shape):
    id: Id
    body: Text = None
    address: str | None = field(name="self", default=None)
    author: User | None = None
    update_author: User | None = None
    created: Moment = None
    updated: Moment = None
    visibility: Visibility | None = None
    jsd_public: bool | None = None
    properties: list[Property] | None = None


class Notes(Shape):
    comments: list[Note]
    total: int = 0


class Item(Shape):
    """One field's change."""

    name: str | None = field(name="field", default=None)
    field_id: str | None = None
    old: Id | None = field(name="from", default=None)
    old_text: str | None = field(name="fromString", default=None)
    new: Id | None = field(name="to", default=None)
    new_text: str | None = field(name="toString", default=None)

    @property
    def cleared(self) -> bool:
        return not (self.new or self.new_text)


class History(Shape):
    id: Id | None = None
    items: list[Item] | None = None
    author: User | None = None
    created: Moment = None


class Fields(Shape):
    summary: str | None = None
    description: Text | UnsetType = UNSET
    status: WorkflowStatus | None = None
    resolution: Named | None = None
    issuetype: TicketType | None = None
    project: Project | None = None
    creator: User | None = None
    reporter: User | None = None
    assignee: User | UnsetType | None = UNSET
    labels: list[str] | None = None
    issuelinks: list[TicketLink] | None = None
    parent: Reference | None = None
    epic_link: Key | None = None
    """Not Jira's name for it: see `Reader.decode`."""
    security: Named | Id | None = None
    watches: Watches | None = None
    created: Moment = None
    updated: Moment = None

    @property
    def service_desk(self) -> bool:
        return self.project is not None and self.project.project_type_key == "service_desk"


class Ticket(Shape):
    key: Key
    id: Id | None = None
    fields: Fields = field(default_factory=Fields)


class FieldSchema(Shape):
    custom: str | None = None


class ScreenField(Shape):
    """A field on the screen of a creation or a transition."""

    field_id: str | None = None
    required: bool = False
    schema: FieldSchema | None = None
    allowed_values: list[Named | str] = []


class Transition(Shape):
    id: str
    name: str
    to: WorkflowStatus
    fields: dict[str, ScreenField] = {}
