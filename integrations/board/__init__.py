"""The built-in board: a small PM tool, kept in Leadhand's own Redis."""

import re
from typing import TYPE_CHECKING

from integrations import markdown
from integrations.board.settings import BoardSettings
from integrations.errors import Ignored
from integrations.model import Account
from integrations.notification import ExternalNotification
from integrations.protocol import Client, Headers, Integration
from integrations.settings import AccountSettings

if TYPE_CHECKING:
    from redis import Redis

_PROJECT = r"[A-Z][A-Z0-9_]{0,30}"
_MENTION = re.compile(r"(?<![\w@/.-])@([a-z0-9](?:[\w-]{0,62}[a-z0-9])?)(?![\w/@-])", re.IGNORECASE)


class Board(Integration[BoardSettings]):
    """It sends no webhooks. Our own writes tell of themselves, and its change log is polled."""

    settings_type = BoardSettings
    poll_seconds = 2
    polls_per_second = 50
    open_to_handles = True

    def verify(self, headers: Headers, body: bytes) -> bool:
        return False

    def sign(self, body: bytes, event: str | None) -> dict[str, str]:
        return {}

    def event_headers(self, body: bytes, event: str | None) -> dict[str, str]:
        return {}

    def delivery_id(self, headers: Headers) -> str | None:
        return None

    def parse(self, headers: Headers, body: bytes) -> list[ExternalNotification]:
        raise Ignored("The board has no webhooks.")

    def reference(self, text: str, project: str | None = None) -> str | None:
        return text.upper() if re.fullmatch(rf"{_PROJECT}-[1-9][0-9]{{0,11}}", text.upper()) else None

    def project(self, text: str) -> str | None:
        return text.upper() if re.fullmatch(rf"{_PROJECT}\*?|\*", text.upper()) else None

    def project_of(self, ref: str) -> str:
        return ref.rpartition("-")[0]

    def url(self, ref: str) -> str | None:
        return None

    def prose(self, text: str, *, links: bool = False) -> str:
        return markdown.prose(text, links=links)

    def mentions(self, text: str) -> list[Account]:
        names = _MENTION.findall(self.prose(text).lower()) if "@" in text else []
        return [Account(id=name, name=name) for name in dict.fromkeys(names)]

    def connect(self, account: AccountSettings | None, redis: "Redis") -> Client:
        from integrations.board.client import BoardClient  # noqa: PLC0415

        return BoardClient(self.name, str(account.account) if account else "leadhand", redis)
