"""One fact wakes an agent once, and neither order nor repeats change where things end."""

import asyncio
import itertools
import random

import pytest
from msgspec.structs import replace

from integrations.model import UNNAMED, Account, Issue, Status
from integrations.notification import Event
from tests.crew.acts import API, COLLEAGUE, LEAD, History, config, key, tell, woken
from tracker.connection import StorageError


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
    assert (await crew.drain())["api"] == [("gh:acme/renamed#1", "created", "assignee")]
    assert (await crew.tracker.get_issue("gh:acme/renamed#1")).waiting == []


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


@pytest.mark.parametrize("event", ["reopened", "assigned"])
async def test_a_second_start_is_heard_though_what_lay_between_is_late(crew, acts, event):
    await tell(crew, acts.open(1, assignees=(API,)))
    await crew.drain()
    between, again = (
        (acts.close(1, by=API), acts.reopen(1))
        if event == "reopened"
        else (acts.unassign(1, API), acts.assign(1, API))
    )
    await tell(crew, again, between, again)
    assert await crew.inboxes() == {"api": [(key(1), event, "assignee")]}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
async def test_the_agent_added_last_has_the_issue_in_any_order(crew, acts, order):
    await tell(crew, acts.open(1))
    history = [acts.assign(1, LEAD), acts.assign(1, API), acts.label(1, "bug")]
    await tell(crew, *(history[index] for index in order))
    assert await crew.tracker.get_agent(key(1)) == "api"
    await tell(crew, acts.label(1, "agent:lead"))
    assert await crew.tracker.get_agent(key(1)) == "lead"


@pytest.mark.parametrize("order", [1, -1])
async def test_the_later_command_stands_even_within_one_batch(crew, acts, order):
    await tell(crew, acts.open(1, assignees=(API,)))
    commands = [acts.comment(1, "leadhand stop"), acts.comment(1, "leadhand retry")][::order]
    await asyncio.gather(*(tell(crew, command) for command in commands))
    assert (await crew.tracker.get_issue(key(1))).parked is None


async def test_two_moves_in_the_wrong_order_leave_one_issue(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)))
    first, second = acts.transfer(1, "gh:acme/b#2", "i2"), acts.transfer(1, "gh:acme/c#3", "i3")
    await tell(crew, second, first)
    assert await crew.tracker.get_issues("api") == ["gh:acme/c#3"]
    assert await crew.inboxes() == {"api": [("gh:acme/c#3", "created", "assignee")]}


async def test_a_resolution_under_the_new_key_counts_when_the_move_comes_late(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)), acts.open(2, "Blocked by: #1", labels=("agent:web",)))
    move = acts.transfer(1, "gh:acme/b#2", "other")
    await tell(crew, acts.close(1), move)
    assert await crew.inboxes() == {"web": [(key(2), "unblocked", "unblocked")]}


async def test_a_check_that_fails_before_its_pull_request_is_known_uses_up_nothing(crew, acts):
    opened = acts.open(2, by=API, pull_request=True)
    await tell(crew, acts.fail_check(2, "abc"), opened)
    assert await woken(crew, acts.fail_check(2, "abc")) == {"api": "assignee"}


async def test_assignees_that_cannot_be_told_apart_still_keep_an_issue_from_triage(crew, acts):
    acts.open(1, assignees=(Account(id="999"),))
    assert await woken(crew, acts.comment(1)) == {}


async def test_an_issue_whose_author_is_not_named_reaches_no_lead_without_proof(crew, acts):
    acts.open(1, author=UNNAMED)
    assert await woken(crew, acts.comment(1)) == {}


async def test_all_that_is_known_of_a_resolved_issue_expires(crew, acts, blocking_redis):
    await tell(
        crew, acts.open(1, "Parent: #77\nBlocked by: #9"), acts.transfer(1, key(5), "i5"), acts.close(1)
    )
    await crew.drain()
    assert [name for name in blocking_redis.scan_iter("*gh:*") if blocking_redis.ttl(name) == -1] == []
    await tell(crew, acts.open(2, "Blocked by: #9"))
    assert blocking_redis.ttl(f"lh:dependents:{key(9)}") == -1


async def test_a_delivery_whose_commit_fails_takes_no_other_with_it(crew, acts, blocking_redis):
    blocking_redis.set("lh:inbox:api", "not a stream")
    broken, sound = await asyncio.gather(
        tell(crew, acts.open(1, assignees=(API,))), tell(crew, acts.open(2)), return_exceptions=True
    )
    assert (isinstance(broken, StorageError), sound.outcome) == (True, "routed")
