"""The last-seen values of an issue, by which any snapshot, in any order, can reveal a change.

They only detect change. The issue's status stays in the PM tool.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from msgspec import Struct

T = TypeVar("T")

OPEN = "open"
DELETED = "deleted"


class Last(Struct, Generic[T], array_like=True):
    value: T
    at: float
    """When it was so, by the tool's clock."""
    heard: float
    """When we learned of it, by ours."""


class Admitted(Struct):
    """An outsider's text as it stood when a member let it in."""

    title: str | None
    body: str | None


class Seen(Struct, omit_defaults=True):
    state: Last[str] | None = None
    assignees: Last[list[str]] | None = None
    """Their holders, as `Directory.holder` names them."""
    labels: Last[list[str]] | None = None
    """The agents that labels name."""
    agents: list[str] = []
    """The agents in both, in the order in which they were added."""
    lines: Last[list[str]] | None = None
    """The blockers that the description names."""
    links: dict[str, Last[bool]] = {}
    links_at: float = 0
    """The time of the latest whole list of links, which outdates all that came before it."""
    parent: Last[str] | None = None

    author: Literal["member", "outsider", "admitted"] | None = None
    """`admitted`: an outsider, whose text a member has let in."""
    invited: bool = False
    """Whether a member has let the text in, and it has yet to be seen."""
    author_agent: str | None = None
    """The agent whose pull request this is, or `BOT`."""
    announced: str | None = None
    """The agent that has been told of its present assignment."""
    watchers: list[str] = []
    triagers: list[str] = []
    """Agents that the tool may count as watchers only because they triaged or split."""
    requests: dict[str, float] = {}
    """When triage, or each agent's review, was last asked for."""
    depth: int = 0
    chain: str | None = None

    @property
    def is_open(self) -> bool:
        return self.state is None or self.state.value == OPEN

    @property
    def agent(self) -> str | None:
        return self.agents[-1] if self.agents and self.is_open and self.author != "outsider" else None

    @property
    def holders(self) -> set[str]:
        return {*(self.assignees.value if self.assignees else ()), *self.agents}

    @property
    def blockers(self) -> set[str]:
        linked = {key for key, link in self.links.items() if link.value}
        return linked.union(self.lines.value) if self.lines else linked


@dataclass(slots=True)
class Sighting:
    """One snapshot's claim to be the latest."""

    at: float
    heard: float
    is_read: bool
    is_first: bool
    """Whether it shows the issue as created, and so loses every tie."""
    can_ask: bool
    unsettled: bool = False
    """Set when it tied with a last-seen value, disagreed, and only the tool can say which is right."""

    def weigh(self, last: Last[T] | None, value: T, *, stated: bool = False) -> Last[T]:
        """The value to keep. `stated` means that the act itself was this change."""
        if last is None or self.at > last.at:
            return Last(value, self.at, self.heard)
        if self.at < last.at or value == last.value or self.is_first:
            return last
        if (self.is_read and self.heard > last.heard) or (stated and not self.can_ask):
            return Last(value, self.at, self.heard)
        self.unsettled = self.can_ask
        return last


def order_agents(seen: Seen, agents: Iterable[str], added: Iterable[str]) -> None:
    """Keep the order of those who stay, and put newcomers last, those that the act added at the very end."""
    present = set(agents)
    staying = [agent for agent in seen.agents if agent in present]
    last = set(added)
    seen.agents = staying + sorted(present.difference(staying), key=lambda agent: (agent in last, agent))


def see_links(seen: Seen, sighting: Sighting, blockers: Iterable[str]) -> None:
    """Take in a whole list of native blockers.

    Tools don't all date their links, so a read outranks whatever we heard before it began.
    """
    listed = set(blockers)
    if sighting.at < seen.links_at and not sighting.is_read:
        return
    for key in listed.union(seen.links):
        last = seen.links.get(key) or Last(False, seen.links_at, 0)
        if sighting.is_read and sighting.heard > last.heard:
            last = Last(key in listed, max(last.at, sighting.at), sighting.heard)
        seen.links[key] = sighting.weigh(last, key in listed)
    seen.links_at = max(seen.links_at, sighting.at)
    seen.links = {key: link for key, link in seen.links.items() if link.value or link.at > seen.links_at}


def see_link(seen: Seen, sighting: Sighting, blocker: str, present: bool) -> None:
    """Take in one link's coming or going. A new blocker wins a tie, so that nothing starts early."""
    last = seen.links.get(blocker) or Last(False, seen.links_at, 0)
    if sighting.at > last.at or (sighting.at == last.at and (present or not sighting.can_ask)):
        seen.links[blocker] = Last(present, sighting.at, sighting.heard)
