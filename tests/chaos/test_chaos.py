"""Work goes through two gateways and two workers while everything around it fails.

The seed fixes the work and the order of the blows. Their timing against the work is the machine's.
"""

import itertools
import os
import random
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import pytest

from tests.chaos.stores import OneRedis, SentinelGroup, freeze
from tests.chaos.world import World
from tests.processes import LEADHAND, Deployment
from tests.waiting import until

pytestmark = [pytest.mark.chaos, pytest.mark.timeout(3000)]

ISSUES = int(os.environ.get("CHAOS_ISSUES", "1000"))
SEED = int(os.environ.get("CHAOS_SEED", "1"))
ISSUES_A_SECOND = 4
LONGER_THAN_A_LEASE = 8


def blows(chance, running, store):
    """Each kind once, in a random order, again and again."""

    def crash(process):
        process.kill()
        process.start()

    kinds = {
        "worker killed": lambda: crash(chance.choice(running.workers)),
        "worker paused": lambda: freeze(chance.choice(running.workers), LONGER_THAN_A_LEASE),
        "gateway killed": lambda: crash(chance.choice(running.gateways)),
        "gateway paused": lambda: freeze(chance.choice(running.gateways), 3),
        "Redis killed": store.crash,
        "Redis paused": lambda: store.freeze(chance.choice([2, LONGER_THAN_A_LEASE])),
    }
    for _ in itertools.count():
        yield chance.sample(sorted(kinds.items()), len(kinds))


def run(folder, issues, store_type, *, violent=True, sabotage=None):
    with ExitStack() as stack:
        world = stack.enter_context(World(random.Random(SEED)))
        store = stack.enter_context(store_type(folder))
        running = Deployment(folder, world.config(), store.url, gateways=2, workers=2)
        for process in running.gateways + running.workers if sabotage else ():
            script = Path(__file__).with_name("sabotage.py")
            process.command[: len(LEADHAND)] = [sys.executable, str(script), sabotage]
        stack.enter_context(running)
        until(lambda: all(tool["polled"] for tool in running.gateway.get("status")["integrations"]))
        world.misbehave([gateway.url for gateway in running.gateways])

        def open_issues():
            for _ in range(issues):
                world.open_issue()
                time.sleep(1 / ISSUES_A_SECOND)

        people = threading.Thread(target=open_issues, daemon=True)
        people.start()
        for round_of_blows in blows(random.Random(SEED), running, store) if violent else ():
            for name, strike in round_of_blows:
                time.sleep(2)
                strike()
                world.counts[name] += 1
            if not people.is_alive():
                break
        people.join()
        settle(world, running, patience=10 if sabotage else 150)
        print(f"\n{issues} issues, seed {SEED}: {dict(sorted(world.counts.items()))}")
        assert (
            world.counts["500s"],
            "Traceback" in "".join(p.output() for p in running.gateways + running.workers),
        ) == (0, False), running.logs()
        return world.faults()


def settle(world, running, patience):
    """Wait for as long as issues keep closing, and then for the last twins to be cleared away."""

    def is_quiet():
        with suppress(httpx.HTTPError):
            return running.is_idle() and not running.gateway.get("status")["lookups_waiting"]

    left, deadline = None, 0
    while (unfinished := world.unfinished()) or not is_quiet():
        if unfinished != left:
            left, deadline = unfinished, time.monotonic() + patience
        if time.monotonic() > deadline:
            print(*(running.gateway.get(f"issues/{key}") for key in unfinished[:5]), sep="\n")
            return
        time.sleep(0.5)


@pytest.mark.parametrize("store_type", [OneRedis, SentinelGroup])
def test_nothing_is_lost_done_twice_or_started_early(tmp_path, store_type):
    faults = run(tmp_path, ISSUES, store_type)
    assert faults == {kind: [] for kind in faults}


@pytest.mark.parametrize(
    ("sabotage", "fault"), [("forget_attempts", "repeated comments"), ("open_the_gate", "started early")]
)
def test_the_check_fails_without_the_protection(tmp_path, sabotage, fault):
    assert run(tmp_path, 120, OneRedis, violent=False, sabotage=sabotage)[fault]
