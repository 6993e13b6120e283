"""Webhooks that are all different, and that each wake exactly one agent."""

import json
import random

SIZE = 13_000
WORDS = ["the", "invoice", "login", "page", "fails", "when", "query", "customer", "report", "please"]


def webhooks(server, integration, count, seed=1):
    """(headers, body) pairs. A fifth open an issue that an agent has; the rest are comments on it."""
    chance = random.Random(seed)
    made = 0
    while made < count:
        text = " ".join(chance.choices(WORDS, k=40))
        server.sent.clear()
        if made % 5 == 0:
            server.tickets.clear()
            ticket = server.open(text[:60], text, assignees=["api-bot"])
            ticket.number = ticket.id
            server.sent.clear()
            server.record("open", ticket, "founder")
        else:
            server.comment(ticket, f"{text} `{chance.random()}`")
        headers, body = server.sent[0]
        event = next((value for name, value in headers.items() if name.lower().endswith("-event")), None)
        body = _padded(json.loads(body), chance)
        yield integration.sign(body, event), body
        made += 1


def _padded(payload, chance):
    """Real payloads are mostly addresses and fields that nobody reads."""
    room = SIZE - len(json.dumps(payload))
    payload["unread"] = {
        f"field_{n}_url": f"https://tool.example/acme/api/{chance.getrandbits(32):08x}/{chance.choice(WORDS)}"
        for n in range(room // 68)
    }
    return json.dumps(payload).encode()
