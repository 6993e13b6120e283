"""One fact wakes an agent once, and neither order nor repeats change where things end."""

import asyncio
import random

import pytest
from msgspec.structs import replace

from integrations.model import Issue, Status
from integrations.notification import Event
from tests.crew.acts import API, COLLEAGUE, LEAD, History, config, key, tell, woken


@pytest.mark.parametrize("order", [1, -1])
async def test_opened_and_assigned_are_one_fact(crew, acts, order):
    opened = acts.open(1, "@api-bot", assignees=(API,))
    twin = replace(opened, event=Event.ASSIGNED, assigned=(API,))
    await tell(crew, *[opened, twin][::order])
    assert [len(entries) for entries in (await crew.inboxes()).values()] == [1]


async def test_a_late_creation_goes_to_no_triage_and_a_late_comment_is_delivered(crew, acts):
    opened, comment, assigned = acts.open(1), acts.comment(1), acts.assign(1, API)
    await tell(crew, assigned, opened, comment)
    assert await crew.inboxes() == {
        "api": [(key(1), "assigned", "assignee"), (key(1), "commented", "assignee")]
    }


async def test_any_newer_snapshot_reveals_an_assignment_in_one_entry(crew, acts):
    await tell(crew, acts.open(1, assignees=(COLLEAGUE,)))
    assigned = acts.assign(1, API)
    await tell(crew, acts.comment(1), assigned)
    assert await crew.inboxes() == {"api": [(key(1), "commented", "assignee")]}


async def test_a_first_sight_tracks_without_waking_and_leaves_room_for_the_act_itself(crew, acts):
    acts.open(1)
    assigned = acts.assign(1, API)
    assert await woken(crew, acts.label(1, "bug")) == {}
    assert await crew.tracker.backlog(10) == ([key(1)], 1)
    assert await woken(crew, assigned) == {"api": "assignee"}
    assert await crew.tracker.backlog(10) == ([], 0)


async def test_without_a_token_the_act_wins_a_tie(crew, acts):
    opened, assigned = acts.open(1, pull_request=True), acts.assign(1, API)
    assigned.issue.updated_at = opened.issue.updated_at
    await tell(crew, opened, assigned, opened)
    assert await crew.tracker.get_agent(key(1)) == "api"


@pytest.mark.parametrize("new_id", [None, "another"])
async def test_a_move_keeps_the_agent_and_its_inbox(crew, acts, new_id):
    await tell(crew, acts.open(1, assignees=(API,)))
    late = acts.comment(1)
    assert await woken(crew, acts.transfer(1, "gh:acme/web#7", new_id)) == {}
    await tell(crew, late)
    assert await crew.tracker.get_issues("api") == ["gh:acme/web#7"]
    assert (await crew.tracker.get_issue(key(1))).key == "gh:acme/web#7"
    assert [entry.issue for entry in await crew.store.inboxes.claim("api", 10, 60)] == ["gh:acme/web#7"] * 2


async def test_a_rename_is_known_by_the_id_and_its_old_name_can_be_used_again(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)))
    acts.issues[1].key = "gh:acme/renamed#1"
    assert await woken(crew, acts.label(1, "bug")) == {}
    reused = History().open(1)
    reused.issue.id = "brand-new"
    assert await woken(crew, reused) == {"lead": "lead"}
    assert await crew.tracker.get_issues("api") == ["gh:acme/renamed#1"]


async def test_an_issue_named_by_id_alone_is_found(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)))
    comment = replace(acts.comment(1), issue=Issue(key="", id="i1"))
    assert await woken(crew, comment) == {"api": "assignee"}
    assert (await tell(crew, replace(comment, issue=Issue(key="", id="i9")))).outcome == "unrouted"


def random_history(chance):
    """Four issues. Each has at most one agent at a time, as a tool's snapshots can't say who came last."""
    acts, numbers = History(), range(1, 5)
    history = [acts.open(number, pull_request=True) for number in numbers]
    for _ in range(25):
        number = chance.choice(numbers)
        issue, other = acts.issues[number], chance.choice([n for n in numbers if n != number])
        match chance.choice(["assign", "state", "link", "line", "comment"]):
            case "assign" if issue.assignees:
                history.append(acts.unassign(number, issue.assignees[0]))
            case "assign":
                history.append(acts.assign(number, chance.choice([API, LEAD])))
            case "state":
                history.append((acts.close if issue.status == Status.OPEN else acts.reopen)(number))
            case "link":
                history.append(acts.link(number, other, present=chance.random() < 0.6))
            case "line":
                history.append(acts.edit(number, chance.choice(["", f"Blocked by: #{other}"])))
            case "comment":
                history.append(acts.comment(number, "agent:web"))
    return history


async def end_state(crew):
    issues = [await crew.tracker.get_issue(key(number)) for number in range(1, 5)]
    started = {(agent, e.issue) for agent in ("api", "lead") for e in await crew.entries(agent) if e.starts}
    return {
        "issues": [(issue.agent, issue.state, issue.blockers, issue.open_blockers) for issue in issues],
        "held": [issue.key for issue in issues if issue.held],
        "started": started,
        "mentions": sorted(entry.comment for entry in await crew.entries("web") if entry.comment),
    }


@pytest.mark.parametrize("seed", range(40))
async def test_two_racing_gateways_with_a_shuffled_and_repeated_history_end_as_the_ordered_one(
    rig, blocking_redis, seed
):
    chance = random.Random(seed)
    history = random_history(chance)
    first, second = rig(config()), rig(config())
    await tell(first, *history)
    ordered = await end_state(first)
    blocking_redis.flushall()

    shuffled = history + chance.choices(history, k=15)
    chance.shuffle(shuffled)
    lanes = [shuffled[n::4] for n in range(4)]
    await asyncio.gather(
        *(tell(gateway, *lane) for gateway, lane in zip([first, second] * 2, lanes, strict=True))
    )
    assert await end_state(first) == ordered
