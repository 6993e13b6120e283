import json

import pytest

from integrations.github.api import Reply
from integrations.notification import Event
from tests.integrations.github.builders import age, drain


def cursor_of(client, seconds_ago, project="acme/api"):
    """The cursor that a first poll would have left some time ago."""
    cursor = json.loads(drain(client, None, project)[1])
    return json.dumps({field: time - seconds_ago for field, time in cursor.items()})


def keys(notifications):
    return {notification.issue.key for notification in notifications}


def test_a_quiet_repository_costs_one_conditional_request(server, client):
    cursor = cursor_of(client, 40)
    ticket = server.open("Fix it", labels=["bug"])
    age(ticket, 20)
    _, cursor = drain(client, cursor)
    server.exchanges.clear()
    for _ in range(3):
        changes, cursor = drain(client, cursor)
        assert changes == []
    assert [reply.status for _, reply in server.exchanges] == [200, 304, 304]
    server.comment(ticket, "Hello")
    assert Event.COMMENTED in {n.event for n in drain(client, cursor)[0]}


def test_the_backlog_lists_each_open_issue_once_with_its_links(server, client):
    tickets = [age(server.open(f"No. {n}"), 1000 - n // 120) for n in range(250)]
    server.link(tickets[0], tickets[1])
    server.nest(tickets[0], tickets[2])
    server.close(tickets.pop())
    backlog, cursor = drain(client, None)
    assert sorted(n.issue.key for n in backlog) == sorted(map(server.key, tickets))
    (linked,) = [n.issue for n in backlog if n.issue.blocked_by]
    assert (linked.blocked_by, linked.parent) == ((server.key(tickets[1]),), server.key(tickets[2]))
    assert len(cursor) < 100


@pytest.mark.parametrize("spread", [0, 1], ids=["one-second", "many-seconds"])
def test_an_issue_that_changes_between_pages_hides_no_other(server, client, spread):
    cursor = cursor_of(client, 1000)
    tickets = [server.open(f"No. {n}") for n in range(230)]
    for n, ticket in enumerate(tickets):
        ticket.updated_at = tickets[-1].updated_at
        age(ticket, 900 - n * spread)
    restless = iter(tickets)

    def disturb(request):
        if request.path.endswith("/issues"):
            server.label(next(restless), "moved")

    server.fault = disturb
    assert keys(drain(client, cursor)[0]) == set(map(server.key, tickets))


def test_a_change_behind_a_full_page_is_not_hidden_by_its_etag(server, client):
    cursor = cursor_of(client, 30)
    start = json.loads(cursor)["floor"]
    for n in range(110):
        ticket = server.open(f"No. {n}")
        age(ticket, ticket.updated_at.timestamp() - start - 0.5)
    for _ in range(3):
        _, cursor = drain(client, cursor)
    late = server.open("Late")
    assert keys(drain(client, cursor)[0]) == {server.key(late)}


def test_a_change_that_is_listed_late_is_found(server, client):
    _, cursor = drain(client, cursor_of(client, 300))
    late = age(server.open("Late"), 30)
    assert [(n.event, n.issue.key) for n in drain(client, cursor)[0]] == [(Event.CREATED, server.key(late))]


def test_a_review_in_the_second_of_the_last_poll_is_found(server, client, monkeypatch):
    cursor = cursor_of(client, 10)
    pull = age(server.open_pull("Fix it"), -60)
    _, cursor = drain(client, cursor)
    listed = pull.updated_at
    server.review(pull)
    pull.updated_at = listed
    assert drain(client, cursor)[0] == []

    monkeypatch.setattr(Reply, "time", int(listed.timestamp()) + 1)
    assert Event.REVIEWED in {n.event for n in drain(client, cursor)[0]}


def test_each_act_has_its_actor_and_undone_ones_are_left_out(server, client):
    ticket = age(server.open("Fix it", by="stranger", labels=["old"]), 100)
    cursor = cursor_of(client, 10)
    server.assign(ticket, "web-bot")
    server.unassign(ticket, "web-bot")
    server.assign(ticket, "api-bot", by="colleague")
    server.close(ticket)
    server.reopen(ticket, by="stranger")
    changes, _ = drain(client, cursor)
    assert [(n.event, n.actor.name, n.actor.member) for n in changes] == [
        (Event.UPDATED, "founder", True),
        (Event.ASSIGNED, "colleague", True),
        (Event.REOPENED, "stranger", None),
    ]


def test_an_edited_comment_is_an_update_and_an_edited_description_has_no_actor(server, client):
    commented, described = server.open("Commented"), age(server.open("Described"), 100)
    note = server.comment(commented, "Before")
    age(commented, 100)
    cursor = cursor_of(client, 10)
    server.edit_comment(commented, note, "After")
    server.edit(described, "New")
    edit, other = drain(client, cursor)[0]
    assert (edit.event, edit.comment.body, edit.actor.name) == (Event.UPDATED, "After", "founder")
    assert (other.event, other.issue.body, other.actor) == (Event.UPDATED, "New", None)


def test_reviews_arrive_with_the_comments_that_were_drafted_for_them(server, client):
    pull = age(server.open_pull("Fix it"), 100)
    cursor = cursor_of(client, 10)
    server.request_review(pull, "api-bot")
    drafted = server.comment_on_line(pull, "Why?", review=server.review(pull, state="COMMENTED"))
    drafted.created_at = pull.created_at
    server.close(pull)
    changes = {n.event: n for n in drain(client, cursor)[0]}
    assert set(changes) == {Event.REVIEW_REQUESTED, Event.REVIEWED, Event.COMMENTED, Event.RESOLVED}
    assert changes[Event.REVIEW_REQUESTED].reviewers[0].name == "api-bot"


def test_a_transferred_issue_is_not_new(server, client):
    cursor = cursor_of(client, 30, "acme/web")
    server.transfer(age(server.open("Fix it"), 10), "acme/web")
    assert [n.event for n in drain(client, cursor, "acme/web")[0]] == [Event.UPDATED]


def test_an_issue_deleted_after_it_was_listed_stops_nothing(server, client):
    cursor = cursor_of(client, 10)
    gone, kept = server.open("Gone", labels=["bug"]), server.open("Kept")
    server.fault = lambda request: server.delete(gone) if request.path.endswith("/events") else None
    assert keys(drain(client, cursor)[0]) == {server.key(kept)}
