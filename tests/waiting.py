"""Waiting on conditions."""

import asyncio
import inspect
import time


def until(condition, seconds=30, explain=lambda: ""):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still not so after {seconds} s. {explain()}"
        time.sleep(0.02)
    return value


async def eventually(condition, seconds=15):
    deadline = time.monotonic() + seconds
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        assert time.monotonic() < deadline, f"Still not so after {seconds} s."
        await asyncio.sleep(0.01)
