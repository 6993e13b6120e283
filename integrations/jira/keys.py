"""Issue keys and project keys as people type them."""

import re

from integrations.jira.settings import PROJECT_KEY

_KEY = rf"{PROJECT_KEY}-[1-9][0-9]*"
_BARE = re.compile(_KEY)
_SHORT = re.compile(r"#([1-9][0-9]*)")
_PROJECT = re.compile(rf"{PROJECT_KEY}\*?|\*")
_IN_ADDRESS = re.compile(rf"(?:/browse/|/issues/|[?&]selectedIssue=)({_KEY})(?=[/?&#]|$)", re.IGNORECASE)


def reference(site: str, text: str, project: str | None) -> str | None:
    text = text.strip()
    if _BARE.fullmatch(text):
        return text.upper()
    if project and (short := _SHORT.fullmatch(text)):
        return f"{project}-{short[1]}"
    if text.lower().startswith(site.lower() + "/") and (found := _IN_ADDRESS.search(text, len(site))):
        return found[1].upper()
    return None


def project(text: str) -> str | None:
    text = text.strip()
    return text.upper() if _PROJECT.fullmatch(text) else None


def project_of(ref: str) -> str:
    return ref.rpartition("-")[0]


def number_of(ref: str) -> int:
    return int(ref.rpartition("-")[2])
