"""Blockers hold work, and it starts once when they are gone."""

import pytest

from integrations.model import Status
from tests.crew.acts import API, STRANGER, key, tell, woken

UNBLOCKED = {"api": [(key(2), "unblocked", "unblocked")]}


@pytest.fixture
async def held(crew, acts):
    """Number 2 is api's, and waits for number 1, which is a human's."""
    await tell(crew, acts.open(1, pull_request=True), acts.open(2, blocked_by=None), acts.link(2, 1))
    await crew.drain()
    report = await tell(crew, acts.assign(2, API))
    assert (report.outcome, await crew.inboxes()) == ("unrouted", {})
    return crew


@pytest.mark.parametrize(
    ("end", "note"),
    [
        (lambda acts: acts.close(1), f"{key(1)} was closed."),
        (lambda acts: acts.close(1, status=Status.CANCELLED), f"{key(1)} was cancelled."),
        (lambda acts: acts.delete(1), f"{key(1)} was deleted."),
        (lambda acts: acts.link(2, 1, present=False), "Nothing blocks it now."),
    ],
)
async def test_held_work_starts_once_and_is_told_why(held, acts, end, note):
    act = end(acts)
    await tell(held, act, act)
    assert await held.inboxes() == UNBLOCKED
    assert (await held.entries("api"))[0].note == note


@pytest.mark.parametrize(
    "line",
    [
        "Blocked by: #1",
        "Intro\r\n\r\nBLOCKED BY: ACME/API#1.\r\n",
        "- **Blocked by:** https://github.com/acme/api/issues/1",
        "**Blocked by**: [the schema](https://github.com/acme/api/issues/1), and the weather",
        "blocked by: gh:acme/api#1",
        "1. Blocked by: `gh:acme/api#1`?",
    ],
)
async def test_a_description_line_is_an_edge(crew, acts, line):
    assert await woken(crew, acts.open(2, line, assignees=(API,))) == {}
    assert (await crew.tracker.get_issue(key(2))).blockers == [key(1)]
    await tell(crew, acts.edit(2, "No longer."))
    assert await crew.inboxes() == UNBLOCKED


@pytest.mark.parametrize(
    "text",
    [
        "> Blocked by: #1",
        "`Blocked by: #1`",
        "```\nBlocked by: #1\n```",
        "It was blocked by: #1",
        "Blocked by: nothing",
    ],
)
async def test_other_text_is_no_edge(crew, acts, text):
    assert await woken(crew, acts.open(2, text, assignees=(API,))) == {"api": "assignee"}


async def test_a_blocker_that_is_closed_already_holds_nothing(crew, acts):
    await tell(crew, acts.open(1), acts.close(1))
    assert await woken(crew, acts.open(2, "Blocked by: #1", assignees=(API,))) == {"api": "assignee"}


async def test_every_blocker_must_end(held, acts):
    await tell(held, acts.open(3, pull_request=True), acts.link(2, 3), acts.close(1))
    assert await held.inboxes() == {}
    await tell(held, acts.close(3))
    assert await held.inboxes() == UNBLOCKED


async def test_a_link_just_after_the_assignment_takes_it_back(crew, acts):
    await tell(crew, acts.open(1, pull_request=True), acts.open(2, assignees=(API,)), acts.link(2, 1))
    assert await crew.inboxes() == {}
    await tell(crew, acts.close(1))
    assert await crew.inboxes() == UNBLOCKED


async def test_a_reopened_blocker_blocks_again(held, acts):
    await tell(held, acts.close(1), acts.reopen(1))
    assert (await held.inboxes(), await held.tracker.dependencies_met(key(2))) == ({}, False)
    await tell(held, acts.close(1))
    assert await held.inboxes() == UNBLOCKED


async def test_a_humans_comment_gets_through(held, acts):
    assert await woken(held, acts.comment(2)) == {"api": "assignee"}
    assert [entry.starts for entry in await held.entries("api")] == [False]


async def test_only_the_latest_agent_is_released(held, acts):
    await tell(held, acts.label(2, "agent:web"), acts.close(1))
    assert await held.inboxes() == {"web": UNBLOCKED["api"]}


async def test_a_moved_blocker_still_blocks_under_its_new_key(held, acts):
    await tell(held, acts.transfer(1, "gh:acme/web#9", new_id="other"))
    assert await held.inboxes() == {}
    assert (await held.tracker.get_issue(key(2))).open_blockers == ["gh:acme/web#9"]
    await tell(held, acts.close(1))
    assert await held.inboxes() == UNBLOCKED


async def test_a_cycle_holds_all_of_it_and_is_escalated_until_it_is_broken(held, acts):
    await tell(held, acts.link(1, 2))
    (escalation,) = await held.store.events.escalations()
    assert (escalation.cause, await held.inboxes()) == ("cycle", {})
    assert f"{key(1)} → {key(2)} → {key(1)}" in escalation.detail
    await tell(held, acts.link(2, 1, present=False))
    assert (await held.store.events.escalations(), await held.inboxes()) == ([], UNBLOCKED)


async def test_stop_parks_and_only_retry_restarts(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)), acts.comment(1, "leadhand stop"))
    assert await crew.store.inboxes.claim("api", 10, 60) == []
    await tell(crew, acts.comment(1, "leadhand retry", by=API), acts.comment(1, "Any news?"))
    (comment,) = await crew.store.inboxes.claim("api", 10, 60)
    assert (comment.body, (await crew.tracker.get_issue(key(1))).parked) == ("Any news?", "stopped")
    await crew.store.inboxes.acknowledge("api", [comment.id])
    await tell(crew, acts.comment(1, "Leadhand Retry please"))
    assert {entry.event for entry in await crew.store.inboxes.claim("api", 10, 60)} == {"created", "assigned"}


async def test_a_blocker_that_the_payload_shows_to_be_resolved_holds_nothing(crew, acts):
    opened = acts.open(2, assignees=(API,), blocked_by=(key(1),), resolved_blockers=(key(1),))
    assert await woken(crew, opened) == {"api": "assignee"}


async def test_an_outsider_can_release_held_work_but_not_wake_it_again_and_again(crew, acts):
    await tell(
        crew,
        acts.open(1, by=STRANGER),
        acts.open(2, "Blocked by: #1", assignees=(API,)),
        acts.close(1, by=STRANGER),
    )
    assert await crew.drain() == UNBLOCKED
    await tell(crew, acts.reopen(1, by=STRANGER), acts.close(1, by=STRANGER))
    assert await crew.inboxes() == {}


async def test_only_a_member_can_add_a_line_to_an_outsiders_issue(crew, acts):
    await tell(crew, acts.open(2, by=STRANGER), acts.assign(2, API))
    await tell(crew, acts.edit(2, "Blocked by: #3", by=STRANGER), acts.label(2, "bug"))
    assert await crew.tracker.dependencies_met(key(2))
    await tell(crew, acts.edit(2, "Blocked by: #1"))
    assert (await crew.tracker.get_issue(key(2))).blockers == [key(1)]


async def test_one_act_makes_one_entry_though_it_also_opens_the_gate(held, acts):
    acts.issues[1].parent = key(2)
    await tell(held, acts.label(1, "child"), acts.close(1))
    assert await held.drain() == {"api": [(key(2), "children_done", "children_done")]}
    await tell(held, acts.edit(2, "Blocked by: #9"), acts.open(9, pull_request=True))
    acts.edit(2, "Free.")
    await tell(held, acts.comment(2))
    assert [(entry.event, entry.starts) for entry in await held.entries("api")] == [("commented", True)]
