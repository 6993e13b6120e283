"""Who is acting, and what limits them beyond their place in the org chart."""

import hashlib
from typing import Literal

from msgspec import Struct, field

from integrations.model import Account
from tracker.leases import Lease
from tracker.writes import Act

ADMIN = "admin"
LEADHAND = "leadhand"


class Forbidden(Exception):
    """The principal may not do this. The message says why, and what it may do instead."""


class Invalid(Exception):
    """The request names something that doesn't exist, or makes no sense."""


class Unknown(Invalid):
    """The request is about an issue, agent or delivery that there is no trace of."""


class TooManyIssues(Exception):
    """Agents have made as many issues as one human act allows."""


class Exposure(Struct, omit_defaults=True):
    """What a turn has read and done, which limits where it may write."""

    private: bool = False
    restricted_issue: str | None = None
    restriction: str | None = None
    threads: dict[str, dict[str, Account]] = {}
    """For each issue that it read, the people there by the name that it was shown."""
    linked: list[str] = []
    """The blockers that it added itself, and so needn't stop for."""


class Principal(Struct, kw_only=True):
    name: str
    kind: Literal["agent", "human", "notice"]
    chain: str
    depth: int = 0
    subject: str | None = None
    """The issue that was routed to it, and so is in scope wherever it lies."""
    lease: Lease | None = None
    """A turn's. Losing it fences off every write."""
    comment_only: bool = False
    triaging: bool = False
    exposure: Exposure = field(default_factory=Exposure)

    def act(self, issue: str | None, value: str | None = None) -> Act:
        return Act(
            actor=self.name,
            kind=self.kind,
            depth=self.depth,
            chain=self.chain,
            issue=issue,
            value=value,
            triaging=self.triaging,
        )


def write_id(*parts: object) -> str:
    """The same for the same parts, so that a write that is tried again is known. Also its marker."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
