"""The command line's way to a running gateway."""

from typing import Any
from urllib.parse import quote, urlsplit

import httpx

from gateway.home import Failure, Home


class Client:
    def __init__(self, home: Home) -> None:
        self._url = home.url
        self._token = home.token
        # A proxy can't reach our own loopback. Elsewhere the usual variables hold.
        is_local = urlsplit(self._url).hostname in ("127.0.0.1", "::1", "localhost")
        self._http = httpx.Client(timeout=120, trust_env=not is_local, verify=self._url.startswith("https:"))

    def call(self, method: str, path: str, body: object = None, **query: int | str) -> Any:
        if not self._token:
            raise Failure("There is no token. Run this where `leadhand up` runs, or set LEADHAND_TOKEN.")
        headers = {"Authorization": f"Bearer {self._token}"}
        return self._request(method, f"/api/{path}", json=body, params=query, headers=headers)

    def issue(self, key: str, change: dict[str, str | None] | None = None) -> Any:
        return self.call("PATCH" if change else "GET", f"issues/{quote(key, safe='')}", change)

    def deliver(self, integration: str, headers: dict[str, str], body: bytes) -> Any:
        return self._request("POST", f"/webhooks/{integration}", content=body, headers=headers)

    def _request(self, method: str, path: str, **options: Any) -> Any:
        try:
            response = self._http.request(method, self._url + path, **options)
            answer = response.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise Failure(
                f"No gateway answers at {self._url} ({error}). "
                "Start one with `leadhand up`, or set LEADHAND_URL."
            ) from None
        if not response.is_success:
            raise Failure(answer.get("detail") or response.reason_phrase)
        return answer
