"""The kinds of tool. Each is imported only when a configuration names it."""

from pkgutil import resolve_name
from typing import Any

from integrations.protocol import Integration

KINDS = {
    "board": "integrations.board:Board",
    "github": "integrations.github:GitHub",
    "gitlab": "integrations.gitlab:GitLab",
    "jira": "integrations.jira:Jira",
}


def integration_type(kind: str) -> type[Integration[Any]]:
    found: type[Integration[Any]] = resolve_name(KINDS[kind])
    return found
