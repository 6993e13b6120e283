"""Requests to one site as one account, and the places where Cloud and Data Center page differently."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from typing import Any, Generic, NamedTuple, TypeVar
from urllib.parse import quote

from jira import JIRA
from msgspec import Struct
from requests import RequestException, Response

from integrations import http
from integrations.errors import NotJson, Refused, Unreadable
from integrations.jira.reader import Reader
from integrations.jira.shapes import FIELDS, Note, Notes, Shape, Ticket
from integrations.payload import AnyObject, decode
from integrations.protocol import TIMEOUT

T = TypeVar("T")


class Listing(Struct, Generic[T], rename="camel"):
    """A page of anything. Cloud has its own names for the list in create metadata."""

    values: list[T] = []
    issue_types: list[T] = []
    fields: list[T] = []
    total: int = 0


class Results(Shape):
    issues: list[Ticket]
    next_page_token: str | None = None
    total: int = 0


class Found(NamedTuple):
    tickets: list[Ticket]
    next: str | int | None
    """Cloud's token for the next page, or Data Center's offset."""
    at: datetime | None
    """By the site's clock, to the second."""


class Complaint(Struct, rename="camel"):
    error_messages: list[str] = []
    errors: dict[str, str] = {}
    message: str = ""


def issue_path(ref: str, *below: str) -> str:
    return "/".join(quote(part, safe="") for part in ("issue", ref, *below))


def quoted(text: str) -> str:
    """A JQL string."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


class Rest:
    """Uses the SDK's session alone: its methods assign by search, and drop comment properties."""

    def __init__(self, reader: Reader, email: str | None, token: str) -> None:
        self.reader = reader
        self.settings = reader.settings
        self.fields = ",".join(filter(None, (FIELDS, self.settings.epic_link_field)))
        self._url = self.settings.api_url or self.settings.url
        self._auth: dict[str, Any] = {"basic_auth": (email, token)} if email else {"token_auth": token}
        self._threads = threading.local()

    def get(self, path: str, shape: type[T], *, version: int = 2, **query: object) -> T:
        return self._read(self._request("GET", path, version, params=query), shape)

    def post(self, path: str, body: Mapping[str, object], shape: type[T]) -> T:
        return self._read(self._request("POST", path, 2, json=body), shape)

    def write(
        self, method: str, path: str, body: Mapping[str, object] | None = None, *, version: int = 2
    ) -> None:
        response = self._request(method, path, version, json=body)
        if response.content.strip():
            self._read(response, AnyObject)  # A proxy's login page is no success.

    def ticket(self, ref: str) -> Ticket:
        return self.get(issue_path(ref), Ticket, fields=self.fields)

    def listing(self, path: str, shape: type[Listing[T]]) -> list[T]:
        found: list[T] = []
        while True:
            page = self.get(path, shape, startAt=len(found), maxResults=100)
            entries = page.values or page.issue_types or page.fields
            found += entries
            if not entries or len(found) >= page.total:
                return found

    def notes(self, ref: str) -> Iterator[Note]:
        """An issue's comments, newest first, fetched as they are needed."""
        start = 0
        while True:
            query = {"startAt": start, "maxResults": 100, "orderBy": "-created", "expand": "properties"}
            page = self._read(self._request("GET", issue_path(ref, "comment"), 2, params=query), Notes)
            yield from page.comments
            start += len(page.comments)
            if not page.comments or start >= page.total:
                return

    def search(
        self, jql: str, limit: int, *, fields: str | None = None, page: str | int | None = None
    ) -> Found:
        path, position = ("search/jql", "nextPageToken") if self.settings.cloud else ("search", "startAt")
        query = {"jql": jql, "maxResults": limit, "fields": fields or self.fields, position: page}
        response = self._request("GET", path, 2, params=query)
        results = self._read(response, Results)
        date = parsedate_tz(response.headers.get("date", ""))
        at = datetime.fromtimestamp(mktime_tz(date), UTC) if date else None
        if self.settings.cloud:
            return Found(results.issues, results.next_page_token, at)
        end = int(page or 0) + len(results.issues)
        return Found(results.issues, end if results.issues and end < results.total else None, at)

    def _request(self, method: str, path: str, version: int, **options: Any) -> Response:
        url = f"{self._url}/rest/api/{version}/{path}"
        try:
            return self._sdk()._session.request(
                method, url, allow_redirects=False, hooks={"response": _check}, **options
            )
        except (RequestException, ValueError) as error:
            raise http.unreachable("Jira", error) from None  # The cause may quote a header.

    def _read(self, response: Response, shape: type[T]) -> T:
        try:
            return self.reader.decode(response.content, shape)
        except (NotJson, Unreadable) as error:
            raise http.unreachable("Jira", error) from error

    def _sdk(self) -> JIRA:
        """A session is not safe to share between threads."""
        sdk: JIRA | None = getattr(self._threads, "sdk", None)
        if sdk is None:
            sdk = JIRA(self._url, get_server_info=False, max_retries=0, timeout=TIMEOUT, **self._auth)
            self._threads.sdk = sdk
        return sdk


def _check(response: Response, **_: object) -> None:
    """Raise our error for a failure before the SDK raises its own, which holds the whole request."""
    status, headers = response.status_code, response.headers
    login = headers.get("x-seraph-loginreason", "")
    # With a bad token Jira may carry on as a guest, to whom searches are empty and issues are missing.
    guest = "FAILED" in login or "DENIED" in login or headers.get("x-ausername") == "anonymous"
    if guest and status < 500 and status != 429:
        raise http.failure("Jira", 401, "", headers)
    if 300 <= status < 400:
        raise Refused(f"Jira redirected the request ({status}). Set `url` to the site's current address.")
    if status == 401 and login == "OK":  # Data Center's answer to some missing permissions.
        raise Refused(f"Jira answered 401: {_complaint(response)}")
    if status >= 400:
        raise http.failure("Jira", status, _complaint(response), headers)


def _complaint(response: Response) -> str:
    with suppress(NotJson, Unreadable):
        said = decode(response.content, Complaint)
        by_field = (f"{name}: {text}" for name, text in said.errors.items())
        return " ".join((*said.error_messages, *by_field, said.message)).strip() or response.reason
    return response.reason
