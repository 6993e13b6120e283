import json

import pytest

from integrations.jira import poll
from integrations.notification import Event
from tests.integrations.jira.builders import connect


class Poller:
    def __init__(self, server):
        self.client, self.cursor = connect(server), None

    def step(self):
        page = self.client.poll("ENG", self.cursor)
        self.cursor = page.cursor
        return page

    def drain(self):
        page = self.step()
        return page.notifications + (self.drain() if page.more else [])


@pytest.fixture
def poller(server):
    return Poller(server)


def keys(notifications):
    return [act.issue.key.removeprefix("jira:") for act in notifications]


def test_a_quiet_poll_is_one_request_and_repeats_nothing(server, poller):
    poller.drain()
    server.comment(server.open("Fix it"), "Hello")
    assert [act.event for act in poller.drain()] == [Event.CREATED, Event.COMMENTED]
    server.exchanges.clear()
    assert (poller.drain(), len(server.exchanges)) == ([], 1)


def test_a_poll_says_who_did_what(server, poller):
    ticket = server.open("Fix it", "Old")
    note = server.comment(ticket, "Hello")
    poller.drain()
    server.close(ticket, by="colleague")
    assert [(act.event, act.actor.display) for act in poller.drain()] == [(Event.RESOLVED, "Colleague")]
    server.reopen(ticket)
    server.edit(ticket, "New", by="api-bot")
    server.edit_comment(ticket, note, "Hello again", by="colleague")
    reopened, edited, reworded = poller.drain()
    assert (reopened.event, edited.previous_text, edited.actor.display) == (Event.REOPENED, "Old", "Api-Bot")
    assert (reworded.event, reworded.comment.body) == (Event.UPDATED, "Hello again")
    assert reworded.actor.display == "Colleague"


def test_a_new_link_shows_in_the_snapshot(server, poller):
    blocker, blocked = server.open("One"), server.open("Two")
    poller.drain()
    server.link(blocked, blocker)
    assert [(act.actor, act.issue.blocked_by) for act in poller.drain()] == [(None, ("jira:ENG-1",))]


def test_an_issue_that_search_shows_late_is_not_missed(server, poller):
    poller.drain()
    server.unindexed.add(server.open("Late"))
    server.open("Prompt")
    assert keys(poller.drain()) == ["ENG-2"]
    server.unindexed.clear()
    assert [(act.event, act.issue.title) for act in poller.drain()] == [(Event.CREATED, "Late")]


def test_changes_between_pages_lose_nothing(server, poller):
    server.page_limit = 4
    tickets = [server.open(f"No. {n}") for n in range(11)]
    first = poller.step().notifications
    server.delete(tickets[0])
    server.delete(tickets[1])
    server.close(tickets[2])
    assert keys(first + poller.drain()) == [f"ENG-{n}" for n in range(1, 12)]
    assert [(act.event, act.issue.key) for act in poller.drain()] == [(Event.RESOLVED, "jira:ENG-3")]


def test_an_expired_page_token_costs_no_issue(cloud):
    cloud.page_limit = 2
    for number in range(5):
        cloud.open(f"No. {number}")
    poller = Poller(cloud)
    first = poller.step().notifications
    poller.cursor = json.dumps(json.loads(poller.cursor) | {"page": "expired"})
    assert keys(first + poller.drain()) == [f"ENG-{n}" for n in range(1, 6)]


def test_long_histories_and_threads_are_read_in_full(cloud):
    cloud.embedded_limit = cloud.page_limit = 2
    ticket, poller = cloud.open("Fix it"), Poller(cloud)
    poller.drain()
    for name in "abcde":
        cloud.label(ticket, name)
        cloud.comment(ticket, name)
    acts = poller.drain()
    assert [act.labelled[0] for act in acts if act.labelled] == list("abcde")
    assert [act.comment.body for act in acts if act.comment] == list("abcde")


def test_a_polled_internal_note_is_restricted(server, poller):
    server.public = True
    ticket = server.open("Help")
    poller.drain()
    server.comment(ticket, "Between us", restricted="internal")
    assert [act.comment.restriction for act in poller.drain()] == ["internal"]


def test_the_cursor_forgets_what_is_older_than_the_overlap(server, poller, monkeypatch):
    poller.drain()
    server.open("Fix it")
    poller.drain()
    monkeypatch.setattr(poll, "OVERLAP", -2000)  # As if that much more than the overlap had passed.
    assert poller.drain() == []
    assert json.loads(poller.cursor).keys() == {"after"}
