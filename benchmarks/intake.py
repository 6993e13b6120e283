"""Routed events a second for each tool, beside a receiver that only checks the signature."""

import argparse
import os
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import events, load
from gateway.home import listen
from tests.processes import Deployment, Process, RedisServer
from tests.rig import crew_of, team
from tests.stand_ins.catalogue import stand_in
from tests.stand_ins.pm_tool import SECRET

CONNECTIONS = 64
WARM_UP = 1000
CORES = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else [0]


def pin(pid, core):
    """The server gets one core. Redis and the load share another."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(pid, {CORES[core % len(CORES)]})


def prepare(tool, count, folder):
    with stand_in(tool) as server:
        accounts = {"api": {"tool": server.account("api-bot")}}
        settings = server.settings() | {"kind": server.kind, "token": None}
        config = team({"tool": settings}, [f"tool:{server.project}"], accounts=accounts)
        webhooks = events.webhooks(server, crew_of(config, folder).integrations["tool"], WARM_UP + count)
        return config, [load.request("/webhooks/tool", headers, body) for headers, body in webhooks]


def measure_leadhand(config, requests):
    with (
        TemporaryDirectory() as name,
        RedisServer(Path(name) / "redis", durable=True) as redis,
        Deployment(Path(name), config, redis.url, workers=0) as running,
    ):
        pin(running.gateway.process.pid, 0)
        port = running.gateway.listener.getsockname()[1]
        load.send_all(port, requests[:WARM_UP], CONNECTIONS)
        run = load.send_all(port, requests[WARM_UP:], CONNECTIONS)
        assert running.gateway.get("agents/api")["inbox"] == len(requests), (
            "Not every event reached the inbox."
        )
        return run


def measure_ceiling(requests):
    with TemporaryDirectory() as name, listen("127.0.0.1", 0) as listener:
        command = [sys.executable, "-m", "benchmarks.ceiling", str(listener.fileno()), SECRET]
        with Process(command, Path(name) / "log", pass_fds=[listener.fileno()]) as server:
            pin(server.process.pid, 0)
            load.send_all(listener.getsockname()[1], requests[:WARM_UP], CONNECTIONS)
            return load.send_all(listener.getsockname()[1], requests[WARM_UP:], CONNECTIONS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=15_000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    pin(0, 1)
    with TemporaryDirectory() as name:
        tools = {
            tool: prepare(tool, options.events, Path(name)) for tool in ("github", "gitlab", "jira-cloud")
        }
    runs = {"signature only": [], **{tool: [] for tool in tools}}
    for _ in range(options.rounds):
        runs["signature only"].append(measure_ceiling(tools["github"][1]))
        for tool, (config, requests) in tools.items():
            runs[tool].append(measure_leadhand(config, requests))
    rates = {name: median(options.events / run.seconds for run in found) for name, found in runs.items()}
    print(f"{'':16}{'events/s':>10}{'ratio':>8}{'p50 ms':>8}{'p99 ms':>8}")
    for name, found in runs.items():
        p50, p99 = (1000 * median(run.percentile(share) for run in found) for share in (0.5, 0.99))
        print(
            f"{name:16}{rates[name]:10,.0f}{rates[name] / rates['signature only']:8.2f}{p50:8.1f}{p99:8.1f}"
        )


if __name__ == "__main__":
    main()
