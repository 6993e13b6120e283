"""The client and the parser against a GitHub emulator that was written elsewhere."""

import json
import queue

import pytest
from msgspec.structs import replace

from integrations.errors import Unsupported
from integrations.model import Account, Assignment, IssueType, Status
from integrations.notification import Event
from tests.integrations.github.builders import connect, draft, drain, github
from tests.stand_ins.emulate import Emulate
from tests.stand_ins.server import Reply, Server, route

pytestmark = pytest.mark.emulate


class Receiver(Server):
    def __init__(self):
        super().__init__()
        self.requests = queue.Queue()

    @route("POST", "/hook")
    def receive(self, request):
        self.requests.put(request)
        return Reply(202)


def test_an_issue_goes_from_opened_to_closed():
    with Emulate(public=True) as emulate, Receiver() as receiver:
        integration, client = github(**emulate.settings()), connect(emulate.settings())
        emulate.add_webhook(f"{receiver.url}/hook")
        _, cursor = drain(client, None)
        number = emulate.open("Invoices are late", "Please")
        ref = emulate.ref(number)

        hook = receiver.requests.get(timeout=10)
        body = json.dumps(hook.json, separators=(",", ":")).encode()
        assert integration.verify(hook.headers, body)
        (opened,) = integration.parse(hook.headers, body)
        assert opened.event == Event.CREATED
        assert client.get(ref) == replace(opened.issue, blocked_by=())

        assert client.projects("acme/*") == ["acme/api"]
        assert [issue.key for issue in client.search("acme/api", "invoices")] == [emulate.key(number)]
        standings = [client.standing("acme/api", Account(name=name)) for name in ("colleague", "stranger")]
        assert [standing.member for standing in standings] == [True, False]

        child = client.create("acme/api", "Child", draft(), IssueType.BUG, ref)
        assert (child.parent, child.type) == (None, IssueType.BUG)
        assert [issue.key for issue in client.find_created("acme/api", "aa")] == [child.key]
        with pytest.raises(Unsupported):
            client.link(ref, emulate.ref(2))
        client.append(ref, "Blocked by: #2")

        client.assign(ref, Assignment(add=Account(name="web-bot"), add_label="agent:web"))
        former = {"remove": (Account(name="web-bot"),), "remove_labels": ("agent:web", "absent")}
        client.assign(ref, Assignment(add=Account(name="api-bot"), **former))
        client.delete_comment(ref, client.comment(ref, draft("Twin")).id)
        client.edit_comment(ref, client.comment(ref, draft("Working")).id, draft("Done"))
        for status in (Status.IN_PROGRESS, Status.CANCELLED, Status.CLOSED):
            client.transition(ref, status)
            assert client.get(ref).status == status

        issue = emulate.issue(number)
        assert (issue["body"], issue["labels"]) == ("Please\n\nBlocked by: #2", [])
        assert [user["login"] for user in issue["assignees"]] == ["api-bot"]
        assert [(comment.body, comment.marker) for comment in client.comments(ref)] == [("Done", "aa")]
        acts = {(n.event, n.actor.name) for n in drain(client, cursor)[0] if n.issue.key == opened.issue.key}
        ours = {(event, "crew-bot") for event in (Event.ASSIGNED, Event.COMMENTED, Event.RESOLVED)}
        assert acts >= {(Event.CREATED, "founder"), *ours}
