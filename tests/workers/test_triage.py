import asyncio
import threading
from collections import Counter

import pytest

from tests.waiting import eventually
from tests.workers.scripts import direct, phases, trace

KEY = "board:TASK-1"


def decide(name, **arguments):
    return [(name, {"reason": "Because.", **arguments})]


def external_members(config):
    for role in config["units"][0]["roles"][1:]:
        role["executor"] = "external"


async def test_the_lead_sees_skills_and_workload_and_its_reason_reaches_the_member(start, model):
    crew = start(phases(triage=decide("assign", agent="@Web")), external_members)
    await crew.create(assignee="api")
    key = await crew.create()
    (entry,) = await eventually(lambda: crew.entries("web"))
    assert (entry.issue, entry.actor, entry.note, entry.depth) == (key, "lead", "Because.", 1)
    assert {"handle": "api", "skills": ["postgres"], "issues": 1} in model.prompts[0].roster


async def test_a_burst_is_spread_over_the_team(start):
    crew = start(None, external_members)
    await asyncio.gather(*(crew.create(f"Chore {n}") for n in range(12)))

    async def assigned():
        workloads = await crew.tracker.workloads(["api", "web"])
        return sum(workloads.values()) == 12 and workloads

    assert await eventually(assigned) == {"api": 6, "web": 6}


@pytest.mark.parametrize("to", ["web", "founder"])
async def test_a_human_who_assigns_meanwhile_wins(start, model, to):
    gate = threading.Event()
    crew = start(
        phases(triage=lambda prompt: gate.wait(10) and decide("assign", agent="api")), external_members
    )
    await crew.create()
    await eventually(lambda: model.prompts)
    await crew.assign(KEY, to)
    gate.set()
    await eventually(lambda: crew.events("turn.done"))
    assert [str(account) for account in (await crew.services.lookups.issue(KEY)).assignees] == [to]


@pytest.mark.parametrize(
    "bad",
    [
        decide("assign", agent="founder"),
        decide("assign"),
        decide("split", parts=[{"title": "A", "body": "", "agent": "api", "after": [0]}]),
        decide("split", parts=[{"title": "A", "body": "", "agent": "api", "after": [5]}]),
        decide("assign", agent="api") * 2,
        decide("delete_everything"),
        "I think api should take it.",
    ],
)
async def test_a_decision_that_cannot_be_used_is_sent_back(start, model, bad):
    answers = iter([bad, decide("assign", agent="web")])
    crew = start(lambda prompt: next(answers), external_members)
    await crew.create()
    await eventually(lambda: crew.entries("web"))
    assert (len(model.prompts), await crew.entries("api")) == (2, [])


async def test_leaving_it_writes_nothing(start):
    crew = start(phases(triage=decide("leave")))
    before = await crew.services.lookups.issue(await crew.create())
    await crew.settled()
    assert await crew.services.lookups.issue(KEY) == before


async def test_the_answer_to_a_question_goes_to_triage_and_the_lead_is_no_watcher(start, model):
    answers = iter([decide("ask", question="Which database?"), decide("assign", agent="api")])
    crew = start(phases(triage=lambda prompt: next(answers), plan=direct(close=False)))
    await crew.create()
    for text in ("Postgres.", "Thanks."):
        await crew.settled()
        await crew.comment(KEY, text)
    await crew.settled()
    assert trace(model) == [("lead", "triage"), ("lead", "triage"), ("api", "plan"), ("api", "plan")]


async def test_handing_up_mentions_the_manager(start):
    crew = start(phases(triage=decide("hand_up")))
    await crew.create()
    await crew.settled()
    assert await crew.comments(KEY) == [("lead", "@founder, this one needs you. Because.")]


async def test_the_assigner_delegates_to_a_units_lead_who_triages_in_turn(start, model):
    def change(config):
        config["roles"].append({"handle": "dispatcher"})
        config |= {"assigner": "dispatcher", "projects": ["board:INBOX"]}

    to = {"dispatcher": "lead", "lead": "web"}
    crew = start(
        phases(triage=lambda prompt: decide("assign", agent=to[prompt.agent]), plan=direct()), change
    )
    key = await crew.create(project="board:INBOX")
    await crew.settled()
    assert trace(model) == [("dispatcher", "triage"), ("lead", "triage"), ("web", "plan")]
    assert {member["handle"] for member in model.prompts[0].roster} == {"dispatcher", "lead"}
    assert (await crew.tracker.get_issue(key)).resolved


async def test_a_lead_that_takes_the_issue_itself_works_on_it(start, model):
    crew = start(phases(triage=decide("assign", agent="lead"), plan=direct()))
    await crew.create()
    await crew.settled()
    assert trace(model) == [("lead", "triage"), ("lead", "plan")]


async def test_an_honest_split_into_twenty_chained_parts_trips_no_guard(start, model):
    parts = [
        {"title": f"Part {n}", "body": "", "agent": ("api", "web")[n % 2], "after": [n - 1][:n]}
        for n in range(20)
    ]
    crew = start(
        phases(
            triage=decide("split", parts=parts), plan=lambda prompt: direct(f"Did {prompt.issue['title']}")
        )
    )
    await crew.create("The whole")
    await crew.settled(60)
    titles = [prompt.issue["title"] for prompt in model.prompts[1:]]
    assert titles == [*(part["title"] for part in parts), "The whole"]
    assert Counter(trace(model))["lead", "plan"] == 1
    assert "Did Part 19" in model.prompts[-1].text
    assert (await crew.tracker.get_issue(KEY)).resolved


async def test_the_parts_of_a_blocked_issue_wait_for_its_blockers(start, model):
    crew = start(phases(triage=decide("split", parts=[{"title": "Part", "body": "", "agent": "api"}])))
    blocker = await crew.create(project="board:LEGAL")
    await crew.create(blocked_by=[blocker])
    await crew.settled()
    part = await crew.tracker.get_issue("board:TASK-2")
    assert (part.agent, part.open_blockers, trace(model)) == ("api", [blocker], [("lead", "triage")])


async def test_a_lead_that_keeps_what_was_delegated_to_it_works_on_it(start, model):
    below = [{"name": "Data", "lead": "data-lead", "roles": [{"handle": "data-lead"}, {"handle": "etl"}]}]
    crew = start(
        phases(triage=decide("assign", agent="data-lead"), plan=direct()),
        lambda config: config["units"][0].update(units=below),
    )
    await crew.create()
    await crew.settled()
    assert trace(model) == [("lead", "triage"), ("data-lead", "triage"), ("data-lead", "plan")]
