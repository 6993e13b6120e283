"""One worker's end, at a chosen moment."""

import signal
import threading
import time
from contextlib import ExitStack

import pytest

from gateway.demo.scripted_model import follow_script
from tests.processes import Deployment, RedisServer
from tests.rig import team
from tests.waiting import until

pytestmark = pytest.mark.chaos


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM], ids=lambda blow: blow.name)
def test_the_turn_resumes_elsewhere_and_pays_for_no_finished_call_again(tmp_path, model, blow):
    """The first worker is struck while it waits for the review, with its comment posted."""
    release, reviews = threading.Event(), []

    def script(prompt):
        if prompt.phase == "review":
            reviews.append(time.monotonic())
            release.wait(60 if len(reviews) == 1 else 0)
        return follow_script(prompt)

    model.script = script
    with ExitStack() as stack:
        stack.callback(release.set)
        redis = stack.enter_context(RedisServer(tmp_path / "redis", durable=True))
        running = stack.enter_context(
            Deployment(tmp_path, team({"board": {}}, ["board:TASK"], model), redis.url, workers=2)
        )
        first, second = running.workers
        second.stop()
        running.gateway.http.post(
            "/api/issues", json={"project": "board:TASK", "title": "Work", "assignee": "api"}
        )
        until(lambda: reviews)
        second.start()
        until(lambda: second.output().count("worker started") == 2)

        struck = time.monotonic()
        first.signal(blow)
        until(lambda: len(reviews) == 2 and running.is_idle())
        print(f"\nAfter {blow.name}, the turn resumed in {reviews[1] - struck:.1f} s.")
        first.signal(signal.SIGCONT)
        release.set()
        assert (first.process.wait(30) if blow == signal.SIGTERM else first.stop()) == (
            -signal.SIGKILL if blow == signal.SIGKILL else 0
        )

        issue = running.gateway.get("issues/board:TASK-1")
        assert (issue["status"], len(issue["comments"])) == ("closed", 1)
        assert [prompt.phase for prompt in model.prompts] == [
            "plan",
            "execute",
            "execute",
            "review",
            "review",
        ]
        assert [event["type"] for event in running.gateway.get("events")["items"]].count("turn.done") == 1
