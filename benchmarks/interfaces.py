"""How long each call that a user makes takes, with a small crew and with a large and busy one."""

import asyncio
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from gateway.demo.scripted_model import ScriptedModel
from tests.processes import TOKEN, Deployment, RedisServer, leadhand
from tests.rig import team
from tests.waiting import until
from tracker.inbox import Entry
from tracker.intake import ANY_REVISION, Change, Commit, Wake
from tracker.store import Store

SIZES = {"small": (3, 10, 100), "large": (2000, 100_000, 1_000_000)}
"""Agents, entries in one inbox, and characters in a comment."""


async def fill_inbox(url, entries):
    store = Store(url)
    for start in range(0, entries, 1000):
        keys = [f"board:OLD-{number + 1}" for number in range(start, min(entries, start + 1000))]
        wakes = (
            Wake("idle", Entry(issue=key, event="commented", reason="mention", body="Hello")) for key in keys
        )
        changes = [Change(wake.entry.issue, ANY_REVISION, wakes=[wake]) for wake in wakes]
        await store.intake.commit([(Commit(changes=changes, outcome="unrouted"), b"")])
    await store.close()


def calls(running, model, characters):
    http = running.gateway.http
    text = ("Some `code` and words.\n" * characters)[: characters - 30] + " @founder"

    def post(path, **body):
        return http.post(f"/api/{path}", json=body).raise_for_status().json()

    def create(assignee):
        return post("issues", project="board:TASK", title="A title", assignee=assignee)["key"]

    def until_the_model_is_asked():
        until(lambda: not running.gateway.get("agents/api")["inbox"])
        asked = []
        model.script = lambda prompt: asked.append(time.perf_counter()) or [("skip", {"reason": "No."})]
        started = time.perf_counter()
        post("comments", issue=quiet, body="@api hello")
        return until(lambda: asked)[0] - started

    def command(*arguments):
        result = leadhand(
            *arguments, cwd=running.folder, LEADHAND_URL=running.gateway.url, LEADHAND_TOKEN=TOKEN
        )
        assert result.returncode == 0, result.stderr

    key, quiet = create("founder"), create("founder")
    return {
        "comment to model request": until_the_model_is_asked,
        "POST /api/issues": lambda: create("founder"),
        "POST /api/comments": lambda: post("comments", issue=key, body=f"{time.time()} {text}"),
        "GET /api/issues/{key}": lambda: running.gateway.get(f"issues/{key}"),
        "GET an inbox": lambda: running.gateway.get("agents/idle/inbox"),
        "POST a claim": lambda: post("agents/idle/inbox/claim", limit=1),
        "GET /api/agents": lambda: running.gateway.get("agents"),
        "GET /api/status": lambda: running.gateway.get("status"),
        "leadhand why": lambda: command("why", quiet),
        "leadhand status": lambda: command("status"),
    }


def seconds(call):
    """A call that returns a time has measured itself."""
    started = time.perf_counter()
    result = call()
    return result if isinstance(result, float) else time.perf_counter() - started


def measure(agents, entries, characters):
    with (
        TemporaryDirectory() as name,
        ScriptedModel() as model,
        RedisServer(Path(name), durable=True) as redis,
    ):
        config = team({"board": {}}, ["board:TASK"], model)
        config["roles"] += [
            {"handle": "idle", "executor": "external"},
            *({"handle": f"a{n}"} for n in range(agents)),
        ]
        asyncio.run(fill_inbox(redis.url, entries))
        with Deployment(Path(name), config, redis.url) as running:
            return {
                name: median(seconds(call) for _ in range(5))
                for name, call in calls(running, model, characters).items()
            }


if __name__ == "__main__":
    small, large = (measure(*size) for size in SIZES.values())
    print(f"{'median ms':28}{'small':>9}{'large':>9}{'ratio':>8}")
    for name in small:
        print(f"{name:28}{1000 * small[name]:9.1f}{1000 * large[name]:9.1f}{large[name] / small[name]:8.1f}")
