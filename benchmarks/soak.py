"""Redis's memory over a million deliveries, with the inbox being drained.

Each issue is new: it is opened for an agent, gets three comments, and is closed.
"""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from tests.processes import RedisServer
from tests.rig import Rig, team
from tests.stand_ins.catalogue import stand_in

ISSUES_AT_ONCE = 100
PER_ISSUE = 5


async def soak(server, rig, deliveries):
    async def deliver(expected):
        webhooks = [
            ({name.lower(): value for name, value in headers.items()}, body) for headers, body in server.sent
        ]
        server.sent.clear()
        results = await asyncio.gather(
            *(rig.services.notifications.receive("github", *webhook) for webhook in webhooks)
        )
        assert sum(result.outcome == "routed" for result in results) == expected

    print(f"{'deliveries':>12}{'MB':>8}{'keys':>10}")
    for done in range(step := ISSUES_AT_ONCE * PER_ISSUE, deliveries + 1, step):
        server.tickets.clear()
        tickets = [server.open("A title", "A description.") for _ in range(ISSUES_AT_ONCE)]
        server.sent.clear()
        for ticket in tickets:
            ticket.number, ticket.labels = ticket.id, ["agent:api"]
            server.record("open", ticket, "founder")
            del server.sent[-1]  # Its twin, `labeled`.
            for _ in range(PER_ISSUE - 2):
                server.comment(ticket, f"A comment on {ticket.id}.")
        await deliver(ISSUES_AT_ONCE * (PER_ISSUE - 1))
        entries = await rig.store.inboxes.claim("api", 1000, 60)
        await rig.store.inboxes.acknowledge("api", [entry.id for entry in entries])
        for ticket in tickets:
            server.close(ticket)
        await deliver(0)
        if done % (deliveries // 10) == 0:
            redis = rig.store.blocking
            print(
                f"{done:12,}{redis.info('memory')['used_memory'] / 1e6:8.1f}{redis.dbsize():10,}", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deliveries", type=int, default=1_000_000)
    count = parser.parse_args().deliveries
    with TemporaryDirectory() as name, RedisServer(Path(name)) as redis, stand_in("github") as github:
        config = team({"github": github.settings() | {"token": None}}, ["github:acme/api"])
        uvloop.run(soak(github, Rig(config, redis.url, Path(name)), count))
