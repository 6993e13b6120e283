"""How GitHub names repositories, issues and people, in addresses and in text."""

import re
from urllib.parse import urlsplit

from integrations import markdown

_OWNER = r"[a-z0-9][a-z0-9_-]{0,99}"
_REPOSITORY = rf"{_OWNER}/(?!\.\.?(?:[#/]|$))[a-z0-9_.-]{{1,100}}"
_NUMBER = r"0*([1-9][0-9]{0,11})"
_PROJECT = re.compile(rf"{_REPOSITORY}|{_OWNER}/[a-z0-9_.-]{{0,100}}\*")
_REFERENCE = re.compile(rf"({_REPOSITORY})?#{_NUMBER}")
_ADDRESS_PATH = rf"/({_REPOSITORY})/(?:issues|pull)/{_NUMBER}(?:[/?#].*)?"
_CLOSING = re.compile(
    r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)[:*]*+[ \t]++(?=\S*(?:#\d|/issues/))(\S+)", re.IGNORECASE
)
# Logins of managed users hold `_`, and `@org/team` mentions no user.
_MENTION = re.compile(r"(?<![\w/])@([A-Za-z0-9][A-Za-z0-9_-]*+(?:\[bot\])?+)(?!/)")


class Names:
    """The keys and addresses of one integration."""

    def __init__(self, integration: str, site_url: str) -> None:
        self.integration = integration
        self.site_url = site_url
        site = urlsplit(site_url.lower())
        self._address = re.compile(rf"https?://(?:www\.)?{re.escape(site.netloc + site.path)}{_ADDRESS_PATH}")

    def key(self, repository: str, number: int) -> str:
        return f"{self.integration}:{repository.lower()}#{number}"

    def key_at(self, api_url: str) -> str | None:
        """The key of the issue at an address of the API."""
        repository, _, number = api_url.rpartition("/issues/")
        ref = self.reference(f"{repository_at(repository)}#{number}")
        return ref and f"{self.integration}:{ref}"

    def reference(self, text: str, project: str | None = None) -> str | None:
        text = text.strip().lower()
        found = _REFERENCE.fullmatch(text) or self._address.fullmatch(text)
        if found and (repository := found[1] or project):
            return f"{repository.lower()}#{found[2]}"
        return None

    def url(self, ref: str) -> str:
        """GitHub redirects from here if the number is a pull request's."""
        return f"{self.site_url}/{ref.replace('#', '/issues/')}"

    def closed_by(self, description: str, repository: str) -> str | None:
        """The key of the first issue that a pull request's description names after a closing keyword."""
        if not _CLOSING.search(description):
            return None
        for target in _CLOSING.findall(markdown.prose(description, links=True)):
            if ref := self.reference(target.rstrip(".,;:!)"), repository):
                return f"{self.integration}:{ref}"
        return None


def project(text: str) -> str | None:
    text = text.strip().lower()
    return text if _PROJECT.fullmatch(text) else None


def project_of(ref: str) -> str:
    return ref.partition("#")[0]


def repository_at(api_url: str) -> str:
    """The `owner/name` at the end of a repository's address."""
    return "/".join(api_url.rsplit("/", 2)[-2:]).lower()


def mentioned(text: str) -> list[str]:
    """The logins that a text's prose mentions, in lower case and once each."""
    if "@" not in text:
        return []
    return list(dict.fromkeys(login.lower() for login in _MENTION.findall(markdown.prose(text))))
