"""Three unreliable PM tools full of work, and the check of what became of it, made from their side."""

import queue
import threading
from collections import Counter
from contextlib import ExitStack, suppress
from secrets import token_hex

import httpx

from gateway.demo.scripted_model import ScriptedModel, follow_script
from tests.rig import team
from tests.stand_ins.catalogue import stand_in
from tests.stand_ins.server import Fault, Reply

REPLY = "Answer no. "
MEMBERS = ["api", "web"]


class World(ExitStack):
    def __init__(self, chance):
        super().__init__()
        self.chance = chance
        self.tools = {
            name.split("-")[0]: self.enter_context(stand_in(name))
            for name in ("github", "gitlab", "jira-cloud")
        }
        self.model = self.enter_context(ScriptedModel(self._script))
        self.opened = []
        self.blockers = {}
        self.early = set()
        self.counts = Counter()
        self._webhooks = queue.PriorityQueue()

    def config(self):
        integrations = {
            name: tool.settings("founder") | {"poll_seconds": 2} for name, tool in self.tools.items()
        }
        config = team(
            integrations, [f"{name}:{tool.project}" for name, tool in self.tools.items()], self.model
        )
        for role in config["units"][0]["roles"]:
            role["concurrency"] = 8
        return config | {"guards": {"day_tokens": 10**9}}

    # The model. It never says the same words twice, as a real one wouldn't.

    def _script(self, prompt):
        if prompt.phase == "triage" and prompt.issue["title"].startswith("Split"):
            title = prompt.issue["key"]
            parts = [
                {"title": f"Part 0 of {title}", "body": token_hex(4), "agent": "api"},
                {"title": f"Part 1 of {title}", "body": token_hex(4), "agent": "web", "after": [0]},
            ]
            return [("split", {"parts": parts, "reason": "Two steps."})]
        if prompt.phase == "plan":
            key = prompt.issue["key"]
            if any(blocker.state == "open" for blocker in self._blockers_of(key, prompt.issue["title"])):
                self.early.add(key)
            if sum(key.encode()) % 2:
                return [("direct", {"answer": REPLY + token_hex(4), "close": True})]
        answer = follow_script(prompt)
        if prompt.phase == "execute" and not prompt.results:
            answer[0][1]["body"] = REPLY + token_hex(4)
        return answer

    def _blockers_of(self, key, title):
        if not title.startswith("Part 1"):
            return self.blockers.get(key, [])
        return [
            t for t in self.tools[key.split(":")[0]].tickets if t.title == title.replace("Part 1", "Part 0")
        ][:1]

    # The people.

    def open_issue(self):
        chance, tool = self.chance, self.chance.choice(list(self.tools.values()))
        other_tool, other = (
            chance.choice(self.opened[-20:]) if self.opened and chance.random() < 0.3 else (None, None)
        )
        by_link = other_tool is tool and chance.random() < 0.7
        body = f"Blocked by: {other_tool.key(other)}" if other and not by_link else "Please."
        label = f"agent:{chance.choice(MEMBERS)}"
        with tool.lock:
            if by_link:
                ticket = tool.open("Work", body, assignees=["colleague"])
                tool.link(ticket, other)
                tool.label(ticket, label)
            elif chance.random() < 0.5:
                ticket = tool.open("Work", body, labels=[label])
            else:
                ticket = tool.open("Split" if not other and chance.random() < 0.15 else "Work", body)
            self.blockers[tool.key(ticket)] = [other] if other else []
        self.opened.append((tool, ticket))

    # The faults.

    def misbehave(self, gateway_urls):
        for name, tool in self.tools.items():
            tool.hook_url = name
            tool.dispatch = lambda webhook, name=name: self._mangle(name, webhook, gateway_urls)
            tool.fault = self._fault
        stopped = threading.Event()
        self.callback(stopped.set)
        for _ in range(3):
            threading.Thread(target=self._send, args=(stopped,), daemon=True).start()

    def _mangle(self, name, webhook, gateway_urls):
        """Drop a fifth, repeat a fifth, and shuffle the rest by up to 40 places."""
        copies = self.chance.choice([0, 1, 1, 1, 2])
        self.counts[["dropped webhooks", "webhooks sent once", "repeated webhooks"][copies]] += 1
        for _ in range(copies):
            place = self.counts.total() + self.chance.uniform(0, 40)
            self._webhooks.put(
                (place, f"{self.chance.choice(gateway_urls)}/webhooks/{name}", webhook[1], webhook[0].items())
            )

    def _send(self, stopped):
        with httpx.Client(trust_env=False, verify=False, timeout=2) as http:
            while not stopped.wait(0.002 if self._webhooks.qsize() > 20 else 0.03):
                with suppress(queue.Empty, httpx.TransportError):
                    _, url, body, headers = self._webhooks.get_nowait()
                    self.counts["500s"] += (
                        http.post(url, content=body, headers=list(headers)).status_code == 500
                    )

    def _fault(self, request):
        roll, is_write = self.chance.random(), request.method != "GET"
        faults = [
            (0.001, "429s", Fault(Reply(429, {}, {"Retry-After": "1"}))),
            (0.01, "502s", Fault(Reply(502))),
            (0.04 * is_write, "502s after a write", Fault(Reply(502), applied=True)),
            (0.08 * is_write, "connections dropped after a write", Fault(None, applied=True)),
        ]
        for odds, name, fault in faults:
            if roll < odds:
                self.counts[name] += 1
                return fault
        return None

    # The check.

    def unfinished(self):
        return [
            tool.key(ticket)
            for tool in self.tools.values()
            for ticket in tool.tickets
            if ticket.state == "open"
        ]

    def faults(self):
        """Empty lists all round, if nothing was lost, done twice or started early."""
        tickets = {
            tool.key(t): t for tool in self.tools.values() for t in tool.tickets if t.state != "cancelled"
        }
        parts = Counter(ticket.title for ticket in tickets.values() if ticket.title.startswith("Part"))
        splits = [key for key, ticket in tickets.items() if ticket.title == "Split"]

        def said(ticket, words):
            return sum(words in note.body for note in ticket.comments)

        return {
            "not done": [
                key for key, ticket in tickets.items() if ticket.state != "closed" or not said(ticket, REPLY)
            ]
            + [tool.key(ticket) for tool, ticket in self.opened if ticket.state == "cancelled"],
            "repeated comments": [
                key for key, t in tickets.items() if said(t, REPLY) > 1 or said(t, "waiting for") > 1
            ],
            "missing or repeated sub-issues": [
                key for key in splits if [parts[f"Part {n} of {key}"] for n in (0, 1)] != [1, 1]
            ],
            "started early": sorted(self.early),
            "needed a human": [key for key, ticket in tickets.items() if said(ticket, "needs a human")],
        }
