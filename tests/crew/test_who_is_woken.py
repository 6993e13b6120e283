"""The routing table, row by row."""

import pytest

from integrations.notification import Event
from tests.crew.acts import API, CI, COLLEAGUE, CREW_BOT, DEPENDABOT, LEAD, STRANGER, config, key, tell, woken


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, {"lead": "lead"}),
        ({"body": "@API-bot and agent:web, look"}, {"api": "mention", "web": "mention"}),
        ({"body": "@founder, look"}, {"lead": "lead"}),
        ({"assignees": (API,)}, {"api": "assignee"}),
        ({"labels": ("Agent:Web",)}, {"web": "assignee"}),
        ({"assignees": (COLLEAGUE, API)}, {"api": "assignee"}),
        ({"assignees": (API,), "body": "@api-bot"}, {"api": "mention"}),
        ({"assignees": (API,), "by": API}, {"api": "assignee"}),
        ({"assignees": (COLLEAGUE,)}, {}),
        ({"assignees": (CREW_BOT,)}, {"lead": "lead"}),
        ({"by": LEAD}, {}),
        ({"by": API, "body": "@api-bot"}, {}),
        ({"by": API}, {"lead": "lead"}),
        ({"pull_request": True}, {}),
        ({"pull_request": True, "by": DEPENDABOT, "body": "@api-bot"}, {}),
        ({"repository": "other/repo"}, {}),
        ({"repository": "other/repo", "assignees": (API,)}, {"api": "assignee"}),
        ({"by": STRANGER}, {}),
        ({"by": STRANGER, "body": "@api-bot", "assignees": (API,), "labels": ("agent:web",)}, {}),
    ],
)
async def test_a_new_issue(crew, acts, fields, expected):
    assert await woken(crew, acts.open(1, **fields)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "`@api-bot agent:web`",
        "```\n@api-bot agent:web\n```",
        "    @api-bot agent:web",
        "> @api-bot agent:web",
        "> quoted\r\nlazily @api-bot agent:web",
        "[@api-bot agent:web](https://example.com)",
        "https://example.com/@api-bot/agent:web",
        "<!-- @api-bot agent:web -->",
        "Text <!-- @api-bot agent:web --> text",
        "someone@api-bot.example, user-agent:web",
        "@api-bot/team agent:website @web",
    ],
)
async def test_what_is_no_mention(crew, acts, text):
    await tell(crew, acts.open(1, assignees=(COLLEAGUE,)))
    assert await woken(crew, acts.comment(1, text)) == {}


@pytest.mark.parametrize(
    "text", ["agent:web.", "(AGENT:WEB)", "**agent:web**", "> quote\r\n\r\n_agent:web_, hi"]
)
async def test_what_is_a_mention(crew, acts, text):
    assert await woken(crew, acts.open(1, text)) == {"web": "mention"}


@pytest.mark.parametrize(
    ("triage", "labels", "expected"),
    [("none", (), {}), ("label", (), {}), ("label", ("Leadhand",), {"lead": "lead"})],
)
async def test_a_units_triage_setting(rig, acts, triage, labels, expected):
    crew = rig(config(triage=triage))
    assert await woken(crew, acts.open(1, labels=labels)) == expected
    assert await woken(crew, acts.comment(1)) == expected


async def test_the_triage_label_can_come_later(rig, acts):
    crew = rig(config(triage="label"))
    await tell(crew, acts.open(1))
    assert await woken(crew, acts.label(1, "leadhand")) == {"lead": "lead"}


async def test_a_human_lead_has_no_inbox(rig, acts):
    report = await tell(rig(config(lead="founder")), acts.open(1))
    assert (report.outcome, report.why) == (
        "unrouted",
        "Backend has no agent as its lead, so a human triages it.",
    )


async def test_the_latest_agent_has_the_issue_and_the_former_loses_its_entries(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)), acts.comment(1))
    assert await woken(crew, acts.label(1, "agent:web")) == {"web": "assignee"}
    assert await crew.drain() == {"web": [(key(1), "assigned", "assignee")]}
    assert await woken(crew, acts.assign(1, COLLEAGUE)) == {}
    assert await woken(crew, acts.unlabel(1, "agent:web")) == {"api": "assignee"}
    assert await woken(crew, acts.unassign(1, API)) == {}
    assert (await crew.inboxes(), await crew.tracker.get_agent(key(1))) == ({}, None)


async def test_comments(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)))
    assert await woken(crew, acts.comment(1, "agent:web?")) == {"web": "mention", "api": "assignee"}
    assert await woken(crew, acts.comment(1)) == {"web": "watcher", "api": "assignee"}
    assert await woken(crew, acts.comment(1, by=API)) == {}
    assert await woken(crew, acts.comment(1, by=LEAD)) == {"api": "assignee"}
    everyone = {"lead": "watcher", "web": "watcher", "api": "assignee"}
    assert await woken(crew, acts.comment(1, event=Event.REVIEWED)) == everyone
    assert await woken(crew, acts.comment(1, by=CI)) == everyone
    for silent in (STRANGER, DEPENDABOT, CREW_BOT):
        assert await woken(crew, acts.comment(1, "@api-bot", by=silent)) == {}
    for command in ("approve", "Stop"):
        assert await woken(crew, acts.comment(1, f"Leadhand {command} @api-bot")) == {}


async def test_a_comment_falls_back_on_the_lead_only_when_nobody_has_the_issue(crew, acts):
    await tell(crew, acts.open(1), acts.open(2, assignees=(COLLEAGUE,)), acts.open(3), acts.close(3))
    assert [await woken(crew, acts.comment(number)) for number in (1, 2, 3)] == [{"lead": "lead"}, {}, {}]
    assert await woken(crew, acts.comment(1, by=API)) == {}


async def test_the_dedicated_bot_stands_for_the_issues_agent_or_else_the_lead(crew, acts):
    await tell(crew, acts.open(1, labels=("agent:web",)), acts.open(2, pull_request=True))
    assert await woken(crew, acts.comment(1, "@crew-bot")) == {"web": "mention"}
    assert await woken(crew, acts.comment(2, "@crew-bot")) == {"lead": "mention"}
    assert await woken(crew, acts.request_review(2, CREW_BOT)) == {"lead": "reviewer"}


async def test_a_review_request_wakes_once_each_time_it_is_made(crew, acts):
    await tell(crew, acts.open(1, pull_request=True))
    request = acts.request_review(1, API)
    assert [await woken(crew, request) for _ in range(2)] == [{"api": "reviewer"}, {}]
    assert await woken(crew, acts.request_review(1, API)) == {"api": "reviewer"}


async def test_an_agents_pull_request_wakes_the_agent_of_its_issue(crew, acts):
    await tell(crew, acts.open(1, labels=("agent:web",)))
    await tell(crew, acts.open(2, pull_request=True, by=CREW_BOT, closes=key(1)))
    await tell(crew, acts.open(3, pull_request=True, closes=key(1)))
    assert await woken(crew, acts.comment(2, event=Event.REVIEWED)) == {"web": "assignee"}
    checks = [await woken(crew, acts.fail_check(2, commit)) for commit in ("a", "a", "b")]
    assert checks == [{"web": "assignee"}, {}, {"web": "assignee"}]
    assert await woken(crew, acts.comment(3)) == await woken(crew, acts.fail_check(3, "a")) == {}


@pytest.mark.parametrize("end", ["close", "delete"])
async def test_the_end_of_an_issue_wakes_watchers_and_stops_its_agent(crew, acts, end):
    await tell(crew, acts.open(1, "agent:web", assignees=(API,)), acts.comment(1, by=API))
    assert await woken(crew, getattr(acts, end)(1)) == {"web": "watcher"}
    assert "api" not in await crew.inboxes()
    assert await crew.tracker.get_issues("api") == []


async def test_an_agent_is_neither_stopped_nor_woken_by_its_own_act(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)), acts.close(1, by=API), acts.reopen(1, by=API))
    assert await crew.inboxes() == {"api": [(key(1), "created", "assignee")]}


async def test_reopening_wakes_the_assigned_agent(crew, acts):
    await tell(crew, acts.open(1, assignees=(API,)), acts.close(1), acts.reopen(1))
    assert await crew.inboxes() == {"api": [(key(1), "reopened", "assignee")]}


async def test_the_last_child_to_end_wakes_the_parents_agent(crew, acts):
    await tell(crew, acts.open(1, assignees=(LEAD,)), acts.open(2, parent=key(1)), acts.open(3, "Parent: #1"))
    await crew.drain()
    assert await woken(crew, acts.close(2)) == {}
    await tell(crew, acts.close(3))
    assert await crew.inboxes() == {"lead": [(key(1), "children_done", "children_done")]}


async def test_edits_wake_only_those_whom_they_add(crew, acts):
    await tell(crew, acts.open(1, "@api-bot", assignees=(COLLEAGUE,)))
    assert (
        await woken(crew, acts.label(1, "urgent")) == await woken(crew, acts.edit(1, "@api-bot please")) == {}
    )
    assert await woken(crew, acts.edit(1, "@api-bot and agent:web")) == {"web": "mention"}
    await tell(crew, comment := acts.comment(1, "@api-bot"))
    assert await woken(crew, acts.edit_comment(1, comment, "@api-bot, sorry")) == {}
    assert await woken(crew, acts.edit_comment(1, comment, "@api-bot agent:web")) == {"web": "mention"}


async def test_an_outsiders_issue_waits_for_a_member_and_is_kept_as_it_stood(crew, acts):
    await tell(crew, acts.open(1, "Polite", by=STRANGER, labels=("agent:web",)))
    assert await woken(crew, acts.label(1, "bug")) == await woken(crew, acts.comment(1)) == {}
    assert await woken(crew, acts.assign(1, API, by=LEAD)) == {}
    assert await crew.tracker.get_agent(key(1)) is None
    assert await woken(crew, acts.assign(1, API)) == {"api": "assignee"}
    await tell(crew, acts.edit(1, "Hostile @api-bot", by=STRANGER), acts.close(1), acts.reopen(1))
    assert [(entry.untrusted, entry.body) for entry in await crew.entries("api")] == [(True, None)]
    assert "Polite" in (await crew.tracker.get_issue(key(1))).admitted


async def test_an_outsider_wakes_nobody_even_by_revealing_or_reopening(crew, acts):
    await tell(crew, acts.open(1, assignees=(COLLEAGUE,)))
    assigned = acts.assign(1, API)
    assert await woken(crew, acts.comment(1, by=STRANGER)) == {}
    assert await woken(crew, assigned) == {"api": "assignee"}
    await tell(crew, acts.close(1))
    assert await woken(crew, acts.reopen(1, by=STRANGER)) == {}


async def test_everyone_can_be_trusted(rig, acts):
    trusting = config()
    trusting["integrations"]["gh"]["trust"] = "everyone"
    assert await woken(rig(trusting), acts.open(1, by=STRANGER)) == {"lead": "lead"}
