"""Who is calling the API: the admin, or a role with a token of its own."""

import hashlib
import time
from dataclasses import dataclass
from secrets import token_hex

from litestar.exceptions import NotAuthorizedException

from crew.crew import Crew
from crew.principal import ADMIN, Exposure, Forbidden, Principal
from crew.routing.seen import Seen
from tracker.execution import TrackedIssue


@dataclass(frozen=True)
class Caller:
    name: str
    is_agent: bool

    def require_human(self) -> None:
        if self.is_agent:
            raise Forbidden("An agent's token can't do this.")

    def require_self(self, handle: str) -> None:
        if self.is_agent and handle != self.name:
            raise Forbidden("An agent's token reaches only its own inbox.")

    def principal(self, on: TrackedIssue | None = None, restriction: str | None = None) -> Principal:
        """A human's act starts a chain. An agent's continues that of the latest entry on the issue.

        `restriction` is that of an entry that the agent has there, which it must answer in kind.
        """
        if not self.is_agent:
            return Principal(name=self.name, kind="human", chain=token_hex(8))
        seen = Seen.of(on.seen if on else None)
        chain = seen.chain or f"{self.name}@{time.time() // 3600:.0f}"
        by = Principal(name=self.name, kind="agent", depth=seen.depth + 1, chain=chain)
        if on and self.name in (on.agent, *on.waiting):
            by.subject = on.key
            by.exposure = Exposure(restricted_issue=restriction and on.key, restriction=restriction)
        return by


class Tokens:
    def __init__(self, crew: Crew, admin_token: str) -> None:
        self._callers = {
            _digest(role.token.get_secret_value()): Caller(role.handle, role.is_agent)
            for role in crew.org.roles.values()
            if role.token
        }
        self._callers.setdefault(_digest(admin_token), Caller(ADMIN, is_agent=False))

    def caller(self, authorization: str) -> Caller:
        scheme, _, token = authorization.partition(" ")
        if scheme.lower() == "bearer" and (caller := self._callers.get(_digest(token.strip()))):
            return caller
        raise NotAuthorizedException(
            "Send `Authorization: Bearer TOKEN`, with LEADHAND_TOKEN or a role's token."
        )


def _digest(token: str) -> bytes:
    """Looking a digest up, rather than the token, tells a timing attack nothing."""
    return hashlib.sha256(token.encode()).digest()
