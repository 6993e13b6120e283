"""The keys of `leadhand.yaml`. Each integration's own are in its folder."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, PositiveFloat, PositiveInt

from integrations.settings import AccountSettings, AnyCase, BaseUrl, Secret, Section

NAME = r"[a-z0-9](?:[a-z0-9_-]{0,62}[a-z0-9])?"
PROVIDERS = ("anthropic", "openai")
SHORTEST_TOKEN = 8

Phase = Literal["triage", "plan", "execute", "review"]


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError(f"`{text}` won't do as a name; use letters, digits and inner `-` or `_`")
    return text


def _model_id(text: str) -> str:
    provider, _, name = text.strip().partition(":")
    if provider.lower() not in PROVIDERS or not name:
        raise ValueError("write `anthropic:NAME`, or `openai:NAME` for any OpenAI-compatible server")
    return f"{provider.lower()}:{name}"


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Name = Annotated[str, AnyCase, AfterValidator(_name)]
Words = Annotated[tuple[str, ...], BeforeValidator(_as_list)]


class ModelSettings(Section):
    model: Annotated[str, AfterValidator(_model_id)]
    api_key: Secret | None = None
    base_url: BaseUrl | None = None
    max_tokens: PositiveInt = 16_000
    """The longest reply, reasoning included."""
    fallback: Name | None = None
    """The model to use while this one is unavailable."""


class Guards(Section):
    passes: PositiveInt = 3
    tool_rounds: PositiveInt = 25
    chain_turns: PositiveInt = 8
    chain_issues: PositiveInt = 50
    turn_minutes: PositiveFloat = 15
    turn_writes: PositiveInt = 30
    turn_tokens: PositiveInt = 500_000
    issue_tokens: PositiveInt = 3_000_000
    day_tokens: PositiveInt = 10_000_000
    day_dollars: PositiveFloat = 25


class Role(Section):
    handle: Name
    kind: Annotated[Literal["agent", "human"], AnyCase] = "agent"
    title: str | None = None
    backstory: str | None = None
    skills: Words = ()
    knowledge: Words = ()
    accounts: dict[Name, AccountSettings] = {}
    executor: Annotated[Literal["llm", "external"], AnyCase] = "llm"
    model: Name | None = None
    models: dict[Annotated[Phase, AnyCase], Name] = {}
    concurrency: PositiveInt = 4
    token: Secret | None = None
    """This role's own token for the REST API."""

    @property
    def is_agent(self) -> bool:
        return self.kind == "agent"


class Unit(Section):
    name: str
    lead: Name | None = None
    triage: Annotated[Literal["all", "label", "none"], AnyCase] = "all"
    projects: Words = ()
    roles: tuple[Role, ...] = ()
    units: tuple["Unit", ...] = ()


class Config(Section):
    name: str = "Leadhand"
    models: dict[Name, ModelSettings] = {}
    integrations: dict[Name, dict[str, Any] | None] = {}
    guards: Guards = Guards()
    assigner: Name | None = None
    """The top-level agent that triages `projects`."""
    projects: Words = ()
    roles: tuple[Role, ...] = ()
    units: tuple[Unit, ...] = ()

    @property
    def root(self) -> Unit:
        """The whole organisation as the unit above all others."""
        human = next((role.handle for role in self.roles if not role.is_agent), None)
        return Unit.model_construct(
            name=self.name,
            lead=self.assigner or human,
            projects=self.projects,
            roles=self.roles,
            units=self.units,
        )
