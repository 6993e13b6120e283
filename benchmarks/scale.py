"""Whether the tracker's calls slow down as it fills: the same calls among 100 issues and among 100,000."""

import asyncio
import random
import time
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.processes import RedisServer
from tracker.execution import DependencyCycle
from tracker.store import Store

SIZES = (100, 100_000)
CALLS = 2000
DEPTH = 10_000


def key(number):
    return f"tool:ENG-{number}"


async def fill(tracker, size):
    """Ten issues for each agent, in chains of five."""

    async def add(number):
        await tracker.track(key(number), f"agent{number // 10}")
        if number % 5:
            await tracker.add_dependency(key(number), key(number - 1))

    for start in range(0, size, 100):
        await asyncio.gather(*map(add, range(start, start + 100)))


CALLS_BY_NAME = {
    "get_issue": lambda tracker, n: tracker.get_issue(key(n)),
    "get_agent": lambda tracker, n: tracker.get_agent(key(n)),
    "get_issues": lambda tracker, n: tracker.get_issues(f"agent{n // 10}"),
    "dependencies_met": lambda tracker, n: tracker.dependencies_met(key(n)),
    "remove_dependency": lambda tracker, n: tracker.remove_dependency(key(n // 5 * 5 + 4), key(n // 5 * 5)),
    "add_dependency": lambda tracker, n: tracker.add_dependency(key(n // 5 * 5 + 3), key(n // 5 * 5)),
    "untrack": lambda tracker, n: tracker.untrack(key(n)),
    "release": lambda tracker, n: tracker.release(key(n)),
    "track": lambda tracker, n: tracker.track(key(n), f"agent{n // 10}"),
}


async def seconds(call):
    started = time.perf_counter()
    with suppress(DependencyCycle):
        await call
    return time.perf_counter() - started


async def measure(urls):
    trackers = {size: Store(url).tracker for size, url in zip(SIZES, urls, strict=True)}
    for size, tracker in trackers.items():
        await fill(tracker, size)
    chance = random.Random(1)
    print(f"{'median µs':20}{SIZES[0]:>10,}{SIZES[1]:>10,}{'ratio':>8}")
    for name, call in CALLS_BY_NAME.items():
        pairs = [
            [await seconds(call(tracker, chance.randrange(size))) for size, tracker in trackers.items()]
            for _ in range(CALLS)
        ]
        small, large = (1e6 * median(times) for times in zip(*pairs, strict=True))
        print(f"{name:20}{small:10.0f}{large:10.0f}{large / small:8.2f}")

    tracker = trackers[SIZES[1]]
    for number in range(DEPTH):
        await tracker.add_dependency(f"tool:DEEP-{number + 1}", f"tool:DEEP-{number}")
    took = await seconds(tracker.add_dependency("tool:DEEP-0", f"tool:DEEP-{DEPTH}"))
    print(f"Refusing a cycle {DEPTH:,} deep took {1000 * took:.0f} ms.")


if __name__ == "__main__":
    with (
        TemporaryDirectory() as name,
        RedisServer(Path(name) / "a") as small,
        RedisServer(Path(name) / "b") as large,
    ):
        asyncio.run(measure([small.url, large.url]))
