import itertools
import time

import pytest

from integrations.model import Status
from tests.rig import agent
from tests.waiting import eventually
from tests.workers.scripts import direct, once, phases

KEY = "board:TASK-1"
OTHER = {"api": "web", "web": "api"}


async def notices(crew, key=KEY):
    return [text for author, text in await crew.comments(key) if author == "leadhand"]


async def test_agents_that_mention_each_other_get_no_ninth_turn_until_a_human_replies(start, model):
    crew = start(phases(plan=lambda prompt: direct(f"@{OTHER[prompt.agent]} over to you", close=False)))
    await crew.create(assignee="api")
    assert await crew.parked(KEY) == "loop"
    (notice,) = await eventually(lambda: notices(crew))
    assert (len(model.prompts), "@founder, this needs a human" in notice) == (8, True)
    assert [(event.kind, event.actor) for event in await crew.events("turn.guard_breach")] == [
        ("loop", "api")
    ]
    assert (await crew.store.leases.presence(["api"]))[0].afk.cause == "loop"

    model.script = phases(
        plan=lambda prompt: direct() if prompt.agent == "api" else [("skip", {"reason": "No."})]
    )
    await crew.comment(KEY, "Just finish it.")
    await crew.settled()
    assert (await crew.tracker.get_issue(KEY)).resolved
    assert ((await crew.store.leases.presence(["api"]))[0].afk, await crew.store.events.escalations()) == (
        None,
        [],
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda prompt: ("assign_issue", {"issue": KEY, "agent": OTHER[prompt.agent]}),
        lambda prompt: (
            "create_issue",
            {"project": "board:TASK", "title": "More", "assignee": OTHER[prompt.agent]},
        ),
    ],
    ids=["assignments", "sub-issues"],
)
async def test_the_chain_is_followed_through(start, model, call):
    crew = start(phases(execute=lambda prompt: once(call(prompt))(prompt)))
    await crew.create(assignee="api")
    (escalation,) = await eventually(crew.store.events.escalations)
    assert (escalation.cause, sum(prompt.phase == "plan" for prompt in model.prompts)) == ("loop", 8)


async def test_agents_make_only_so_many_issues_for_one_human_act(start):
    calls = [("create_issue", {"project": "board:TASK", "title": "More", "assignee": "founder"})] * 5
    crew = start(phases(execute=once(*calls)), chain_issues=3)
    await crew.create(assignee="api")
    assert await crew.parked(KEY) == "loop"
    assert len(await crew.actions.search_issues(agent("api"), "board:TASK", "More")) == 3


def endless(tool, **arguments):
    counter = itertools.count()
    return lambda prompt: [(tool, {name: value.format(next(counter)) for name, value in arguments.items()})]


@pytest.mark.parametrize(
    ("script", "guards", "kind", "words"),
    [
        (
            phases(execute=endless("team_roster")),
            {"turn_tokens": 8000},
            "budget",
            "turn reached its budget of 8,000",
        ),
        (
            phases(execute=endless("team_roster")),
            {"issue_tokens": 8000},
            "budget",
            "issue reached its budget",
        ),
        (phases(execute=endless("comment", issue=KEY, body="{}")), {"turn_writes": 4}, "budget", "4 writes"),
        (phases(execute=endless("team_roster")), {"tool_rounds": 3}, "max_iterations", "3 rounds"),
        (phases(execute=endless("get_issue", issue="nonsense")), {}, "stall", "failed 3 times"),
        (phases(execute="Nothing."), {}, "stall", "same result"),
        (phases(plan="Words, and no decision."), {}, "stall", "no usable decision"),
        (
            phases(review=[("self_iterate", {"note": "Again."})], execute="Hm."),
            {"passes": 1},
            "max_iterations",
            "1 passes",
        ),
        (
            phases(plan=lambda prompt: time.sleep(1) or direct()),
            {"turn_minutes": 0.005},
            "timeout",
            "longer than",
        ),
        (phases(plan=400), {}, "llm_unavailable", "rejected the request (400)"),
    ],
)
async def test_a_breach_parks_the_issue_and_keeps_the_work(start, model, script, guards, kind, words):
    crew = start(script, **guards)
    await crew.create(assignee="api")
    assert await crew.parked(KEY) == kind
    assert words in (await eventually(lambda: notices(crew)))[0]
    assert len(await crew.entries("api")) == 1
    assert (await crew.store.budget.spent_today()).tokens <= min(
        guards.get("turn_tokens", 10**6), guards.get("issue_tokens", 10**6)
    )

    model.script = phases(plan=direct())
    await crew.comment(KEY, "leadhand retry")
    await crew.settled()
    assert (await crew.tracker.get_issue(KEY)).resolved


async def test_closing_a_parked_issue_settles_its_escalation(start):
    crew = start(phases(plan=400))
    await crew.create(assignee="api")
    await crew.parked(KEY)
    await crew.move(KEY, Status.CANCELLED)
    assert (await crew.store.events.escalations(), await crew.inboxes()) == ([], {})


async def test_the_daily_budget_holds_with_parallel_turns_and_raises_one_escalation(start):
    crew = start(
        phases(plan=direct()),
        lambda config: config["units"][0]["roles"][1].update(concurrency=50),
        day_tokens=6000,
    )
    for _ in range(50):
        await crew.create(assignee="api")

    async def is_out_of_budget():
        (presence,) = await crew.store.leases.presence(["api"])
        return presence.afk and not presence.working and presence

    presence = await eventually(is_out_of_budget)
    assert (presence.afk.cause, 0 < presence.inbox < 50) == ("budget", True)
    assert 3000 < (await crew.store.budget.spent_today()).tokens <= 6000
    assert [(escalation.cause, escalation.issue) for escalation in await crew.store.events.escalations()] == [
        ("budget", None)
    ]


@pytest.mark.usefixtures("quick_retries")
@pytest.mark.parametrize("status", [401, 429, 500])
async def test_work_waits_out_a_model_outage_and_pays_for_no_call_twice(start, model, status):
    crew = start(phases(review=status))
    await crew.create(assignee="api")
    await eventually(lambda: sum(prompt.phase == "review" for prompt in model.prompts) >= 3)
    assert (await crew.store.leases.presence(["api"]))[0].afk.cause == "llm_unavailable"
    model.script = phases()
    await crew.settled()
    assert [prompt.phase for prompt in model.prompts if prompt.phase != "review"] == [
        "plan",
        "execute",
        "execute",
    ]
    assert (len(await crew.comments(KEY)), await crew.store.events.escalations()) == (1, [])
    assert await crew.events("llm_unavailable")


async def test_stop_ends_a_running_turn(start, model):
    crew = start(phases(execute=endless("team_roster")), tool_rounds=10_000)
    await crew.create(assignee="api")
    await eventually(lambda: len(model.prompts) > 2)
    await crew.comment(KEY, "leadhand stop")
    calls = len(model.prompts)
    await crew.close()
    assert len(model.prompts) <= calls + 1
    assert len(await start().entries("api")) == 1


async def test_reopening_a_blocker_again_and_again_is_a_loop_too(start, model):
    def plan(prompt):
        return direct() if prompt.agent == "api" else [("plan", {"steps": [], "criteria": []})]

    crew = start(phases(plan=plan, execute=once(("transition_issue", {"issue": KEY, "status": "open"}))))
    await crew.create("Fix", assignee="founder")
    await crew.create("Check", assignee="web", blocked_by=[KEY])
    await crew.assign(KEY, "api")
    (escalation,) = await eventually(crew.store.events.escalations)
    assert (escalation.cause, sum(prompt.phase == "plan" for prompt in model.prompts) <= 17) == ("loop", True)


async def test_a_retry_knows_what_the_parked_turn_had_written(start, model):
    create = ("create_issue", {"project": "board:TASK", "title": "Follow-up", "assignee": "founder"})
    crew = start(phases(execute=lambda prompt: 400 if prompt.results else [create]))
    await crew.create(assignee="api")
    await crew.parked(KEY)
    model.script = phases(plan=direct())
    await crew.comment(KEY, "leadhand retry")
    await crew.settled()
    assert "board:TASK-2" in model.prompts[-1].text


async def test_a_call_that_times_out_is_charged_in_full(start, monkeypatch):
    monkeypatch.setattr("workers.models.REQUEST_SECONDS", 0.2)
    crew = start(phases(plan=lambda prompt: time.sleep(1) or direct()))
    await crew.create(assignee="api")
    await eventually(lambda: crew.events("llm_unavailable"))
    assert (await crew.store.budget.spent_today()).tokens > 16_000
