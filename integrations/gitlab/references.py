"""How projects, issues (`acme/api#7`) and merge requests (`acme/api!3`) are named and addressed."""

import re
from typing import NamedTuple
from urllib.parse import quote

ISSUE = "#"
MERGE_REQUEST = "!"
COLLECTIONS = {ISSUE: "issues", MERGE_REQUEST: "merge_requests"}

_SEGMENT = r"[a-z0-9_.][a-z0-9_.-]*+"
_PATH = rf"{_SEGMENT}(?:/{_SEGMENT})"
_NUMBER = r"0*+(?P<number>[0-9]{1,18})"
_PROJECT = re.compile(rf"{_PATH}+|(?:{_PATH}*/(?:{_SEGMENT})?)?\*")
_REFERENCE = re.compile(rf"(?P<project>{_PATH}*)?(?P<sigil>[#!]){_NUMBER}")
_PAGE = re.compile(
    rf"(?!groups/)(?P<project>{_PATH}+)(?:/-)?"
    rf"/(?P<collection>issues(?:/incident)?|work_items|merge_requests)/{_NUMBER}(?:[/?#]\S*)?"
)
_SCHEME = re.compile(r"^https?://")


class Ref(NamedTuple):
    project: str
    sigil: str
    number: int

    def __str__(self) -> str:
        return f"{self.project}{self.sigil}{self.number}"

    @property
    def path(self) -> str:
        """Its address in the REST API."""
        return f"{project_path(self.project)}/{COLLECTIONS[self.sigil]}/{self.number}"


class Site:
    """One GitLab instance, under the name that the configuration gives it."""

    def __init__(self, name: str, url: str) -> None:
        self.name = name
        self.url = url
        self._root = _SCHEME.sub("", url.lower()) + "/"

    def key(self, ref: Ref) -> str:
        return f"{self.name}:{ref}"

    def page(self, ref: Ref) -> str:
        return f"{self.url}/{ref.project}/-/{COLLECTIONS[ref.sigil]}/{ref.number}"

    def find(self, text: str, project: str | None = None) -> Ref | None:
        """What a reference, or the address of a page on this site, names."""
        address = _SCHEME.sub("", text.strip().lower())
        if address.startswith(self._root) and (ref := from_page(address.removeprefix(self._root))):
            return ref
        return from_text(text, project)


def from_text(text: str, project: str | None = None) -> Ref | None:
    """Within a project, `#7` is its own issue and `web#7` is one of a project beside it."""
    if not (found := _REFERENCE.fullmatch(text.strip().lower())):
        return None
    path = found["project"]
    if not path or "/" not in path:
        if not project:
            return None
        path = f"{project.rpartition('/')[0]}/{path}" if path else project
    return Ref(path.lower(), found["sigil"], int(found["number"]))


def from_page(path: str) -> Ref | None:
    """What a page shows, given its path below the site's root."""
    if not (found := _PAGE.fullmatch(path.lower())):
        return None
    sigil = MERGE_REQUEST if found["collection"] == "merge_requests" else ISSUE
    return Ref(found["project"], sigil, int(found["number"]))


def project_name(text: str) -> str | None:
    name = text.strip().lower()
    return name if _PROJECT.fullmatch(name) else None


def project_path(project: str) -> str:
    """A project's address in the REST API."""
    return f"/projects/{quote(project, safe='')}"
