import json
from contextlib import suppress

import pytest

from integrations.errors import Ignored, NotJson, Unreadable
from integrations.model import IssueType, Status
from integrations.notification import Event
from tests.integrations.github.builders import github, issue, parse, payload, repository, user
from tests.integrations.test_contract import with_one_null
from tests.stand_ins.github import GitHub

TIME = "2026-01-02T03:04:05Z"


def heard(server):
    """What the webhooks since the last call say, with their signatures checked."""
    integration, notifications = github(**server.settings()), []
    while server.sent:
        headers, body = server.sent.pop(0)
        headers = {name.lower(): value for name, value in headers.items()}
        assert integration.verify(headers, body)
        assert integration.event_headers(body, None).items() <= headers.items()
        with suppress(Ignored):
            notifications += integration.parse(headers, body)
    return notifications


def without_nulls(fields):
    return {name: value for name, value in fields.items() if value is not None}


def test_githubs_published_signature_verifies():
    digest = "757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    headers = {"x-hub-signature-256": f"sha256={digest}"}
    assert github(webhook_secret="It's a Secret to Everybody").verify(headers, b"Hello, World!")
    assert not github().verify(headers, b"Hello, World!")


def test_a_form_encoded_body_is_read():
    with GitHub(form_encoded=True) as server:
        server.open("C++ & 100% größer")
        assert [n.issue.title for n in heard(server)] == ["C++ & 100% größer"]


def test_other_events_are_ignored_if_they_are_json():
    with pytest.raises(Ignored):
        github().parse({"x-github-event": "ping"}, b"{}")
    with pytest.raises(NotJson):
        github().parse({"x-github-event": "ping"}, b"payload=%ff")
    with pytest.raises(Unreadable, match="header"):
        github().parse({}, b"{}")


def test_what_a_payload_leaves_out_is_unknown():
    silent = parse("issues", "pinned", issue={"id": 70, "number": 7}).issue
    empty = parse("issues", "opened", issue=issue(body=None, assignees=[], labels=[])).issue
    assert (silent.key, silent.status) == ("github:acme/api#7", None)
    assert (silent.body, silent.assignees, silent.labels) == (None, None, None)
    assert (empty.body, empty.assignees, empty.labels) == ("", (), ())


def test_a_stale_snapshot_gets_the_act_applied():
    stale = issue(assignees=[user("old")], labels=[{"name": "status:blocked"}])
    added = parse("issues", "assigned", issue=stale, assignee=user("new")).issue
    removed = parse("issues", "unassigned", issue=stale, assignee=user("old")).issue
    labelled = parse("issues", "labeled", issue=stale, label={"name": "bug"}).issue
    unlabelled = parse("issues", "unlabeled", issue=stale, label={"name": "status:blocked"}).issue
    assert ([account.name for account in added.assignees], removed.assignees) == (["old", "new"], ())
    assert (labelled.labels, labelled.type) == (("status:blocked", "bug"), IssueType.BUG)
    assert (unlabelled.labels, unlabelled.status) == ((), Status.OPEN)


def test_an_act_with_no_label_or_no_single_reviewer_is_an_update():
    unlabelled = parse("issues", "unlabeled", issue=issue())
    team = parse("pull_request", "review_requested", pull_request=issue(), requested_team={"slug": "core"})
    assert {(n.event, n.unlabelled, n.reviewers) for n in (unlabelled, team)} == {(Event.UPDATED, (), ())}


@pytest.mark.parametrize(
    ("action", "by", "association", "private", "member"),
    [
        ("opened", "author", "COLLABORATOR", False, True),
        ("opened", "author", "NONE", False, None),
        ("opened", "author", "NONE", True, True),
        ("edited", "sender", "OWNER", False, None),
        ("assigned", "sender", "NONE", False, True),
        pytest.param("assigned", "author", "NONE", False, None, id="by-an-issue-template"),
    ],
)
def test_membership_needs_proof(action, by, association, private, member):
    fields = {"issue": issue(author_association=association), "repository": repository(private=private)}
    assert parse("issues", action, by=by, assignee=user("api"), **fields).actor.member is member


@pytest.mark.parametrize(
    ("event", "fields", "status"),
    [
        ("issues", {"state_reason": None}, Status.CLOSED),
        ("issues", {"state_reason": "not_planned"}, Status.CANCELLED),
        ("issues", {"state_reason": "duplicate"}, Status.CANCELLED),
        ("pull_request", {"merged_at": TIME}, Status.CLOSED),
        ("pull_request", {"merged_at": None}, Status.CANCELLED),
    ],
)
def test_closing(event, fields, status):
    closed = parse(event, "closed", **{event.removesuffix("s"): issue(state="closed", **fields)})
    assert (closed.event, closed.issue.status) == (Event.RESOLVED, status)


def test_a_native_type_outranks_labels():
    typed = issue(type={"name": "Feature"}, labels=[{"name": "bug"}])
    assert parse("issues", "typed", issue=typed).issue.type == IssueType.FEATURE


@pytest.mark.parametrize(
    ("body", "closes"),
    [
        ("Fixes #3.", "github:acme/api#3"),
        ("See #2.\n\n**Closes:** Acme/Web#3", "github:acme/web#3"),
        ("resolved [it](https://github.com/acme/web/issues/3)", "github:acme/web#3"),
        ("<!-- Fixes #1 -->\n\n`fixes #2` prefixes #3", None),
        ("Fixes https://example.com/acme/web/issues/3", None),
    ],
)
def test_a_pull_request_says_what_it_closes(body, closes):
    assert parse("pull_request", "opened", pull_request=issue(body=body)).issue.closes == closes


def test_edits_give_the_previous_text_and_deleted_comments_are_ignored(server):
    ticket = server.open("Fix it", "Before")
    note = server.comment(ticket, "<!-- leadhand:aa -->\n\nFirst")
    server.sent.clear()
    server.edit(ticket, "After")
    server.edit_comment(ticket, note, "Second")
    server.delete_comment(ticket, note)
    described, commented = heard(server)
    assert (described.event, described.text_edited, described.previous_text) == (
        Event.UPDATED,
        True,
        "Before",
    )
    assert (commented.event, commented.comment.body, commented.previous_text) == (
        Event.UPDATED,
        "Second",
        "First",
    )


def test_a_pull_request_is_the_same_in_every_webhook_and_read(server, client):
    pull = server.open_pull("Fix it")
    server.request_review(pull, "api-bot")
    server.comment(pull, "Hello")
    server.review(pull)
    server.review(pull, "Not yet", state="CHANGES_REQUESTED")
    server.comment_on_line(pull, "Why?", path="a\n\n@api-bot.py", line=3)
    server.fail_check(pull)
    notifications = heard(server)
    events = "created review_requested commented reviewed reviewed commented" + " check_failed" * 3
    assert [n.event for n in notifications] == events.split()
    assert {(n.issue.id, n.issue.pull_request) for n in notifications} == {
        (client.get("acme/api#1").id, True)
    }
    comments = {n.comment.id: n.comment for n in notifications if n.comment}
    assert comments == {comment.id: comment for comment in client.comments("acme/api#1")}
    bodies = [comment.body for comment in comments.values()]
    assert bodies[1:] == [
        "Approved.",
        "Not yet\n\n> Requested changes.",
        "Why?\n\n> On a @api-bot.py, line 3",
    ]
    assert github().mentions(bodies[-1]) == []


@pytest.mark.parametrize("event", ["check_run", "check_suite", "workflow_run"])
def test_a_failed_check_is_told_for_each_pull_request_into_this_repository(event):
    pulls = [{"number": number, "base": {"repo": {"id": base}}} for number, base in ((7, 1), (8, 1), (9, 2))]
    check = {"head_sha": "abc", "conclusion": "timed_out", "pull_requests": pulls}
    failed = github().parse({"x-github-event": event}, payload("completed", **{event: check}))
    assert [(n.issue.key[-2:], n.commit, n.actor) for n in failed] == [
        ("#7", "abc", None),
        ("#8", "abc", None),
    ]
    for change in ({"conclusion": "success"}, {"conclusion": "cancelled"}, {"pull_requests": []}):
        with pytest.raises(Ignored):
            parse(event, "completed", **{event: check | change})


def test_both_ends_of_a_dependency_say_the_same(server):
    blocked, blocker = server.open("Blocked"), server.open("Blocker", project="acme/web")
    server.sent.clear()
    server.link(blocked, blocker)
    server.unlink(blocked, blocker)
    assert [(n.issue.key, n.link.blocker.key, n.link.present) for n in heard(server)] == [
        (server.key(blocked), server.key(blocker), present) for present in (True, True, False, False)
    ]


def test_a_link_to_a_repository_that_is_not_described_is_ignored():
    hidden = issue(repository_url="https://api.github.com/repos/acme/secret")
    with pytest.raises(Ignored):
        parse("issue_dependencies", "blocked_by_added", blocked_issue=issue(), blocking_issue=hidden)


def test_a_child_is_orphaned_only_when_it_has_no_new_parent(server):
    child, first, second = (
        server.open("Child"),
        server.open("First"),
        server.open("Second", project="acme/web"),
    )
    server.sent.clear()
    for parent in (first, second, None):
        server.nest(child, parent)
        assert {(n.issue.key, n.issue.parent, n.orphaned) for n in heard(server)} == {
            (server.key(child), parent and server.key(parent), parent is None)
        }


def test_both_ends_of_a_transfer_are_one_move(server):
    old = server.open("Fix it", assignees=["api-bot"])
    server.sent.clear()
    new = server.transfer(old, "acme/web")
    arrival, departure = heard(server)
    assert arrival == departure
    assert (arrival.event, arrival.issue.key, arrival.issue.id) == (
        Event.UPDATED,
        server.key(new),
        str(new.id),
    )
    assert (arrival.moved_from.key, arrival.moved_from.id) == (server.key(old), str(old.id))


@pytest.mark.parametrize(
    "odd", ["null", '""', "[]", "{}", "-1", "9" * 5000, '"0000-13-01T00:00:00"'], ids=len
)
def test_an_odd_value_anywhere_is_at_worst_unreadable(server, odd):
    ticket, pull = server.open("Fix it", labels=["bug"]), server.open_pull("Fix", "Fixes #1")
    server.comment_on_line(pull, "Why?", review=server.review(pull))
    server.fail_check(pull)
    server.link(ticket, other := server.open("Other"))
    server.nest(ticket, other)
    server.transfer(ticket, "acme/web")
    integration, understood = github(), 0
    for headers, body in server.sent:
        for broken in with_one_null(json.loads(body, object_hook=without_nulls)):
            with suppress(Unreadable, Ignored):
                text = json.dumps(broken).replace("null", odd)
                understood += len(
                    integration.parse({"x-github-event": headers["X-GitHub-Event"]}, text.encode())
                )
    assert understood
