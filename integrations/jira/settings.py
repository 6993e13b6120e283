"""A Jira site, and what its projects call things."""

from collections.abc import Mapping
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, StringConstraints, model_validator

from integrations.model import IssueType, Status
from integrations.settings import AnyCase, BaseUrl, Section, Settings

PROJECT_KEY = r"[A-Za-z][A-Za-z0-9_]*"

FieldValues = Mapping[str, JsonValue]
"""Values by field id, as Jira's REST API takes them."""


class ProjectSettings(Section):
    statuses: Mapping[Annotated[Status, AnyCase], str] = {}
    types: Mapping[Annotated[IssueType, AnyCase], str] = {}
    create_fields: Mapping[str, JsonValue] = {}
    transition_fields: Mapping[Annotated[Status, AnyCase], FieldValues] = {}
    public: bool = False
    """Whether people outside the team can browse it."""


_DEFAULTS = ProjectSettings()


class JiraSettings(Settings):
    url: BaseUrl
    email: str | None = None
    """The token owner's address. Setting it says that the site is Cloud."""
    api_url: BaseUrl | None = None
    """Where calls go, if not to `url`: Cloud's scoped tokens work only through Atlassian's gateway."""
    link_type: str = "Blocks"
    epic_link_field: Annotated[str, Field(pattern=r"^customfield_\d+$")] | None = None
    """Data Center's Epic Link field, whose id differs from site to site."""
    projects: Mapping[
        Annotated[str, StringConstraints(pattern=f"^{PROJECT_KEY}$", to_upper=True)], ProjectSettings
    ] = {}

    @model_validator(mode="after")
    def _cloud_has_email(self) -> Self:
        if self.token and not self.email and (urlsplit(self.url).hostname or "").endswith(".atlassian.net"):
            raise ValueError("Jira Cloud needs `email`, the address of the account that owns the token")
        return self

    @property
    def cloud(self) -> bool:
        return bool(self.email)

    def of(self, project: str) -> ProjectSettings:
        return self.projects.get(project, _DEFAULTS)
