"""Why an issue is running or not, in plain words."""

from crew.crew import Crew
from crew.lookups import unreadable_fact
from integrations.model import split_key
from tracker.execution import TrackedIssue
from tracker.leases import Afk, Presence
from tracker.store import Store

NO_MODEL = Afk(
    cause="llm_unavailable",
    detail=(
        "No model is configured. Set ANTHROPIC_API_KEY or OPENAI_API_KEY, "
        "name its model under `models` in the configuration, and restart."
    ),
    for_all_work=True,
)

RETRY = "Comment `leadhand retry` on the issue to go on."


def loop_breach(turns: int) -> str:
    return f"Agents have taken {turns} turns in a row with no human acting."


def away(crew: Crew, agent: str, presence: Presence) -> Afk | None:
    """Why the agent can't work, if it can't."""
    needs_model = crew.org.roles[agent].executor == "llm" and not crew.models_for(agent, "plan")
    return NO_MODEL if needs_model else presence.afk


async def why(crew: Crew, store: Store, issue: TrackedIssue) -> str:
    if issue.running:
        return f"{issue.running} is working on it now."
    if issue.parked:
        return f"It is parked ({issue.parked}). {issue.parked_detail}"
    if issue.open_blockers and not issue.resolved:
        return _blocked(issue) + await _unreadable(store, issue)
    if issue.waiting:
        return " ".join([await _waiting(crew, store, issue.key, agent) for agent in issue.waiting])
    if issue.resolved:
        return f"It is {issue.state}."
    if issue.backlog:
        return (
            f"It was assigned to {issue.agent} before Leadhand saw it. Comment `leadhand retry` to start it."
        )
    if issue.agent and issue.open_children:
        return (
            f"{issue.agent} waits for its open children: {', '.join(issue.open_children)}."
            + await _unreadable(store, issue)
        )
    if issue.agent:
        return f"{issue.agent} has dealt with all that it heard of. A comment wakes it again."
    if crew.keys.project_of(issue.key) not in crew.org:
        return "It has no agent, and no unit lists its project, so no lead hears of it. Assign an agent."
    return "It has no agent. Assign one, or comment `leadhand retry` to send it to triage."


def _blocked(issue: TrackedIssue) -> str:
    starts = f" {issue.agent} starts when all blockers are resolved." if issue.agent else ""
    return f"It is blocked by {', '.join(issue.open_blockers)}.{starts}"


async def _unreadable(store: Store, issue: TrackedIssue) -> str:
    gone = [
        key
        for key in issue.waits_for[:100]
        if key in issue.unknown_blockers or await store.facts.get(unreadable_fact(key))
    ]
    if not gone:
        return ""
    return f" Leadhand can't read {', '.join(gone)}. Check the token's access, or remove the link."


async def _waiting(crew: Crew, store: Store, key: str, agent: str) -> str:
    if agent not in crew.org.agents:
        return f"It waits for {agent}, who is no longer in the configuration. Assign it to another agent."
    if crew.org.agents[agent].executor == "external":
        return f"It waits for the external agent {agent} to claim it."
    afk = away(crew, agent, (await store.leases.presence([agent]))[0])
    troubles = [
        trouble
        for trouble in (await store.facts.troubles()).values()
        if trouble.integration == split_key(key)[0]
    ]
    if afk and afk.for_all_work:
        return f"It waits in {agent}'s inbox. {afk.detail}"
    if not await store.leases.live_workers():
        return f"It waits in {agent}'s inbox, and no worker is running. Start one with `leadhand worker`."
    if troubles:
        return f"It waits in {agent}'s inbox, and is tried again until its tool answers. {troubles[0].detail}"
    return f"It waits in {agent}'s inbox for its turn."
