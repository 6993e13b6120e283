"""Reads the file, checks its shape, then checks that every name in it refers to something."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from crew.config.document import Document, Place, suggest
from crew.config.environment import environment
from crew.config.schema import SHORTEST_TOKEN, Config, Role, Unit
from crew.crew import Crew
from crew.keys import Keys
from crew.principal import ADMIN, LEADHAND
from integrations.model import split_key
from integrations.protocol import Integration
from integrations.registry import KINDS, integration_type

M = TypeVar("M", bound=BaseModel)


def load(path: Path, variables: Mapping[str, str] | None = None) -> Crew:
    """Raises `ConfigError`, with a line and a fix for each problem."""
    variables = environment(path) if variables is None else variables
    document = Document(path, variables)
    config = _validate(Config, document.data, (), document)
    document.raise_problems()
    assert config
    integrations = dict(_integrations(config, document))
    document.raise_problems()
    for place, message in _References(config, Keys(integrations)).problems():
        document.complain(place, message)
    document.raise_problems()
    return Crew(config, integrations)


def _validate(shape: type[M], data: Any, place: Place, document: Document) -> M | None:
    try:
        return shape.model_validate(data)
    except ValidationError as errors:
        for error in errors.errors():
            document.complain(*_explain(error, (*place, *error["loc"])))
        return None


def _explain(error: ErrorDetails, place: Place) -> tuple[Place, str]:
    """Never quotes the value, which may be a secret."""
    name = next((step for step in reversed(place) if isinstance(step, str) and step != "[key]"), "the file")
    context = error.get("ctx", {})
    match error["type"]:
        case "unknown_key":
            key = context["key"]
            if len(words := str(key).split()) > 1:
                return (*place, key), f"unknown key `{words[0]}…`. A colon may be missing after it."
            return (*place, key), f"unknown key `{key}`. {suggest(key, context['known'])}"
        case "missing":
            return place, f"`{name}` is missing here. Add it."
        case "model_type" | "dict_type":
            return place, f"`{name}` needs indented `key: value` lines here."
        case "tuple_type" | "list_type":
            return place, f"`{name}` needs a list: start each item with `- `."
    return place, f"`{name}`: {error['msg'].removeprefix('Value error, ').rstrip('.')}."


def _integrations(config: Config, document: Document) -> Iterator[tuple[str, Integration[Any]]]:
    for name, section in config.integrations.items():
        place = ("integrations", name)
        section = {key.lower(): value for key, value in (section or {}).items()}
        kind = str(section.get("kind") or name).lower()
        if kind not in KINDS:
            document.complain(
                (*place, "kind"), f"there is no kind of integration `{kind}`. {suggest(kind, KINDS)}"
            )
        elif settings := _validate(integration_type(kind).settings_type, section, place, document):
            yield name, integration_type(kind)(name, settings)


Problems = Iterator[tuple[Place, str]]


class _References:
    def __init__(self, config: Config, keys: Keys) -> None:
        self._config = config
        self._keys = keys
        self._units = list(_walk(config.root, ()))
        self._roles = [
            ((*place, "roles", index), role)
            for place, unit in self._units
            for index, role in enumerate(unit.roles)
        ]
        self._handles = {role.handle for _, role in self._roles}
        self._taken: set[tuple[str, ...]] = set()

    def problems(self) -> Problems:
        config = self._config
        for name, model in config.models.items():
            yield from self._model(("models", name, "fallback"), model.fallback)
        agents = [role.handle for role in config.roles if role.is_agent]
        if config.assigner and config.assigner not in agents:
            yield (
                ("assigner",),
                f"no top-level agent is `{config.assigner}`. {suggest(config.assigner, agents)}",
            )
        for place, unit in self._units:
            yield from self._unit(place, unit)
        for place, role in self._roles:
            yield from self._role(place, role)

    def _is_taken(self, *what: str) -> bool:
        taken = what in self._taken
        self._taken.add(what)
        return taken

    def _model(self, place: Place, name: str | None) -> Problems:
        if name and name not in self._config.models:
            yield place, f"there is no model `{name}`. {suggest(name, self._config.models)}"

    def _unit(self, place: Place, unit: Unit) -> Problems:
        if place and unit.lead and unit.lead not in self._handles:
            yield (
                (*place, "lead"),
                f"no role has the handle `{unit.lead}`. {suggest(unit.lead, self._handles)}",
            )
        for index, typed in enumerate(unit.projects):
            at = (*place, "projects", index)
            name = split_key(typed)[0].strip().lower()
            if ":" not in typed or name not in self._keys.integrations:
                yield (
                    at,
                    f"write `{typed}` as `INTEGRATION:PROJECT`. {suggest(name, self._keys.integrations)}",
                )
            elif not (project := self._keys.project(typed)):
                yield (
                    at,
                    f"`{typed}` is not how {name} names a project. See docs/integrations.",
                )
            elif self._is_taken("project", project):
                yield at, f"`{project}` belongs to another unit already. List it once."

    def _role(self, place: Place, role: Role) -> Problems:
        if role.handle == LEADHAND or (role.handle == ADMIN and role.is_agent):
            yield (*place, "handle"), f"`{role.handle}` is Leadhand's own name for a writer. Choose another."
        elif self._is_taken("handle", role.handle):
            yield (*place, "handle"), f"another role has the handle `{role.handle}`. Rename one."
        yield from self._model((*place, "model"), role.model)
        for phase, model in role.models.items():
            yield from self._model((*place, "models", phase), model)
        if role.token and len(token := role.token.get_secret_value()) < SHORTEST_TOKEN:
            yield (*place, "token"), f"the token is too short. Use at least {SHORTEST_TOKEN} characters."
        elif role.token and self._is_taken("token", token):
            yield (*place, "token"), "another role has this token. Give each its own."
        for name, account in role.accounts.items():
            at = (*place, "accounts", name)
            if name not in self._keys.integrations:
                yield at, f"there is no integration `{name}`. {suggest(name, self._keys.integrations)}"
            elif self._is_taken("account", name, str(account.account).lower()):
                yield at, "another role has this account. Agents that share a token need no `accounts`."


def _walk(unit: Unit, place: Place) -> Iterator[tuple[Place, Unit]]:
    yield place, unit
    for index, below in enumerate(unit.units):
        yield from _walk(below, (*place, "units", index))
