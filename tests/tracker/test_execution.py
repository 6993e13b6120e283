import random

import pytest

from tracker.connection import NewerFormat
from tracker.execution import DependencyCycle


async def test_an_issue_has_one_agent_in_both_directions(store):
    tracker = store.tracker
    await tracker.track("t:A-1", "api")
    await tracker.track("t:A-1", "web")
    assert (await tracker.get_agent("t:A-1"), await tracker.get_issues("api")) == ("web", [])
    assert (await tracker.get_issue("t:A-1")).since > 0


async def test_a_blocker_that_nothing_is_known_of_blocks_and_is_looked_up(store):
    await store.tracker.add_dependency("t:A-1", "t:A-2")
    assert not await store.tracker.dependencies_met("t:A-1")
    assert [errand.id for errand in await store.errands.take(10, 1)] == ["read t:A-2"]


async def test_a_cycle_is_refused_with_its_path_even_ten_thousand_deep(store, blocking_redis):
    for number in range(10_000):
        await store.tracker.add_dependency(f"t:A-{number + 1}", f"t:A-{number}")
    with pytest.raises(DependencyCycle) as refused:
        await store.tracker.add_dependency("t:A-0", "t:A-10000")
    assert refused.value.path == ["t:A-0", *(f"t:A-{number}" for number in range(10_000, -1, -1))]
    assert await store.tracker.dependencies_met("t:A-0")


async def test_the_tracker_is_passive(store):
    await store.tracker.track("t:A-1", "api")
    await store.tracker.add_dependency("t:A-1", "t:A-2")
    await store.tracker.untrack("t:A-2")
    assert ((await store.inboxes.peek("api")).total, (await store.events.latest()).total) == (0, 0)


async def test_a_resolved_issue_expires_only_when_nothing_open_refers_to_it(store, blocking_redis):
    def lasting():
        return {key.decode() for key in blocking_redis.scan_iter("lh:*:t:*") if blocking_redis.ttl(key) == -1}

    await store.tracker.track("t:A-1", "api")
    await store.tracker.add_dependency("t:A-1", "t:A-2")
    await store.tracker.untrack("t:A-2")
    assert {"lh:issue:t:A-1", "lh:issue:t:A-2", "lh:blockers:t:A-1", "lh:dependents:t:A-2"} == lasting()
    await store.tracker.untrack("t:A-1")
    assert lasting() == set()
    await store.tracker.release("t:A-1")
    assert len(lasting()) == 4


async def test_data_of_a_later_format_is_refused(store, blocking_redis):
    await store.check()
    assert blocking_redis.incr("lh:format") == 2
    with pytest.raises(NewerFormat, match="Upgrade Leadhand"):
        await store.check()


class Model:
    """The tracker's contract, in the plainest terms."""

    def __init__(self):
        self.agents, self.resolved, self.edges = {}, set(), set()

    def track(self, issue, agent):
        self.release(issue)
        self.agents[issue] = agent

    def release(self, issue):
        self.agents.pop(issue, None)
        self.resolved.discard(issue)

    def untrack(self, issue):
        self.release(issue)
        self.resolved.add(issue)

    def add_dependency(self, issue, blocker):
        if self.reaches(blocker, issue):
            raise DependencyCycle([])
        self.edges.add((issue, blocker))

    def remove_dependency(self, issue, blocker):
        self.edges.discard((issue, blocker))

    def reaches(self, start, goal):
        return start == goal or any(self.reaches(b, goal) for a, b in self.edges if a == start)


@pytest.mark.parametrize("seed", range(20))
async def test_the_tracker_agrees_with_a_simple_model(store, seed):
    chance, model, tracker = random.Random(seed), Model(), store.tracker
    issues, agents = [f"t:A-{n}" for n in range(6)], ["api", "web"]
    for _ in range(50):
        method, extra = chance.choice(
            [("track", agents), ("untrack", None), ("release", None), ("remove_dependency", issues)]
            + [("add_dependency", issues)] * 2
        )
        arguments = [chance.choice(issues), *([chance.choice(extra)] if extra else [])]
        try:
            getattr(model, method)(*arguments)
        except DependencyCycle:
            with pytest.raises(DependencyCycle):
                await getattr(tracker, method)(*arguments)
        else:
            await getattr(tracker, method)(*arguments)
        for issue in issues:
            found, blockers = await tracker.get_issue(issue), {b for a, b in model.edges if a == issue}
            assert (found.agent, set(found.blockers)) == (model.agents.get(issue), blockers)
            assert set(found.dependents) == {a for a, b in model.edges if b == issue}
            assert await tracker.dependencies_met(issue) == (blockers <= model.resolved)
        for agent in agents:
            assert set(await tracker.get_issues(agent)) == {i for i, a in model.agents.items() if a == agent}
