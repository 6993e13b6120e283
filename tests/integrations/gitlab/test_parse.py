from datetime import UTC, datetime

import pytest

from integrations.errors import Ignored, Unreadable
from integrations.model import Account, IssueType, Status
from integrations.notification import Event
from tests.integrations.gitlab.builders import ANN, BOB, change, hook, item, note, parse

BUG = {"title": "bug"}


def names(accounts):
    return [account.name for account in accounts]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-01-31 18:03:35 UTC",
        "2026-01-31 19:03:35 +0100",
        "2026-01-31 13:03:35 -0500",
        "2026-01-31T18:03:35.923Z",
        "2026-01-31T18:03:35Z",
        "2026-01-31T20:03:35+02:00",
    ],
)
def test_every_spelling_of_a_time_agrees(spelling):
    issue = parse(hook("issue", item(updated_at=spelling))).issue
    assert issue.updated_at == datetime(2026, 1, 31, 18, 3, 35, tzinfo=UTC)


@pytest.mark.parametrize(
    "fields", [{"updated_at": "soon"}, {"updated_at": "0001-01-01 00:00:00 +0100"}, {"iid": 10**30}]
)
def test_nonsense_is_unreadable(fields):
    with pytest.raises(Unreadable):
        parse(hook("issue", item(**fields)))


def test_an_issue_and_a_merge_request_share_neither_key_nor_id():
    issue, request = (parse(hook(kind, item())).issue for kind in ("work_item", "merge_request"))
    assert (issue.key, request.key) == ("gitlab:acme/core/api#7", "gitlab:acme/core/api!7")
    assert issue.id != request.id
    assert (issue.pull_request, request.pull_request, issue.watcher_count) == (False, True, None)


def test_a_system_hook_is_read_by_its_body():
    assert parse(hook("merge_request", item(action="open")), "System Hook").event == Event.CREATED


def test_a_reassignment_is_the_difference_and_outranks_a_stale_snapshot():
    changes = {"assignees": change([ANN], [BOB]), "labels": change([], [BUG])}
    said = parse(hook("issue", item(action="update", assignee_ids=[1]), assignees=[ANN], changes=changes))
    assert (said.event, names(said.assigned), names(said.unassigned)) == (Event.ASSIGNED, ["bob"], ["ann"])
    assert (names(said.issue.assignees), said.issue.labels, said.labelled) == (["bob"], ("bug",), ("bug",))


@pytest.mark.parametrize(
    ("user", "visibility", "labels", "member"),
    [
        (BOB, 20, [BUG], True),
        (ANN, 20, [BUG], None),
        (BOB, 20, [], None),
        (BOB, 10, [], None),
        (BOB, None, [], None),
        (BOB, 0, [], True),
        ({"id": 3, "username": "support-bot"}, 0, [], False),
    ],
)
def test_membership_needs_proof(user, visibility, labels, member):
    payload = hook("issue", item(), user=user, visibility=visibility, changes={"labels": change([], labels)})
    assert parse(payload).actor.member is member


def test_a_service_desk_ticket_is_an_outsiders_even_in_a_private_project():
    assert parse(hook("work_item", item(type="Ticket"), user=BOB, visibility=0)).issue.author.member is False


def test_an_access_token_is_a_bot_by_its_name():
    assert parse(hook("issue", item(), user={"id": 3, "username": "project_5_bot_ab12"})).actor.bot
    assert parse(hook("issue", item())).actor.bot is None


@pytest.mark.parametrize(
    ("kind", "fields", "event", "status"),
    [
        ("issue", {"action": "close"}, Event.RESOLVED, Status.CLOSED),
        ("work_item", {"action": "update"}, Event.RESOLVED, Status.CLOSED),
        ("issue", {"action": "close", "duplicated_to_id": 8}, Event.RESOLVED, Status.CANCELLED),
        ("issue", {"action": "close", "moved_to_id": 8}, Event.UPDATED, None),
        ("issue", {"action": "update", "moved_to_id": 8}, Event.UPDATED, None),
        ("merge_request", {"action": "close"}, Event.RESOLVED, Status.CANCELLED),
        ("merge_request", {"action": "merge", "state": "merged"}, Event.RESOLVED, Status.CLOSED),
    ],
)
def test_ways_of_closing(kind, fields, event, status):
    said = parse(hook(kind, item(**{"state": "closed", **fields}), changes={"state_id": change(1, 2)}))
    assert (said.event, said.issue.status) == (event, status)


def test_an_incident_is_a_bug():
    assert parse(hook("issue", item(type="Incident"))).issue.type == IssueType.BUG


def test_an_edit_gives_the_former_text():
    said = parse(hook("issue", item(description="New"), changes={"description": change("Old", "New")}))
    assert (said.event, said.text_edited, said.previous_text) == (Event.UPDATED, True, "Old")


def test_a_note_names_assignees_by_id_alone():
    said = parse(hook("note", note(), issue=item(assignee_ids=[41, 42])))
    assert (said.event, said.issue.assignees) == (Event.COMMENTED, (Account(id="41"), Account(id="42")))


def test_an_edited_note_keeps_its_author():
    said = parse(hook("note", note(action="update"), user=BOB, issue=item()))
    assert (said.event, said.actor.id, said.comment.author.id) == (Event.UPDATED, "2", "1")


@pytest.mark.parametrize(
    ("event", "confidential", "internal", "restrictions"),
    [
        ("Note Hook", False, False, (None, None)),
        ("Confidential Note Hook", True, False, ("confidential", None)),
        ("Confidential Note Hook", False, True, (None, "internal")),
        ("Confidential Note Hook", False, None, (None, "internal")),
        ("Confidential Note Hook", None, None, ("confidential", "internal")),
    ],
)
def test_restrictions(event, confidential, internal, restrictions):
    said = parse(hook("note", note(internal=internal), issue=item(confidential=confidential)), event)
    assert (said.issue.restriction, said.comment.restriction) == restrictions


@pytest.mark.parametrize(
    ("before", "after", "event", "asked"),
    [
        ([ANN], [ANN, BOB], Event.REVIEW_REQUESTED, ["bob"]),
        ([BOB], [BOB | {"re_requested": True}], Event.REVIEW_REQUESTED, ["bob"]),
        ([ANN], [ANN | {"state": "requested_changes"}], Event.REVIEWED, []),
        ([BOB], [], Event.UPDATED, []),
    ],
)
def test_changes_of_reviewers(before, after, event, asked):
    said = parse(hook("merge_request", item(), changes={"reviewers": change(before, after)}))
    assert (said.event, names(said.reviewers)) == (event, asked)


def test_a_new_merge_request_has_its_reviewers_and_its_issue():
    said = parse(hook("merge_request", item(action="open", description="Closes #5"), reviewers=[BOB]))
    assert (said.event, names(said.reviewers)) == (Event.CREATED, ["bob"])
    assert said.issue.closes == "gitlab:acme/core/api#5"


def test_a_forks_failed_pipeline_belongs_to_the_merge_requests_project():
    request = {"id": 300, "iid": 3, "url": "https://gitlab.com/upstream/api/-/merge_requests/3"}
    builds = [
        {"name": "test", "status": "failed"},
        {"name": "lint", "status": "failed", "allow_failure": True},
    ]
    pipeline = {"id": 62, "status": "failed", "sha": "abc"}
    said = parse(hook("pipeline", pipeline, merge_request=request, builds=builds))
    assert (said.event, said.issue.key, said.commit) == (Event.CHECK_FAILED, "gitlab:upstream/api!3", "abc")
    assert said.summary == "The pipeline failed in test: https://gitlab.com/Acme/Core/API/-/pipelines/62"
    assert said.issue.status is said.issue.assignees is said.issue.body is None


@pytest.mark.parametrize(
    "payload",
    [
        hook("note", note(system=True), issue=item()),
        hook("note", note(noteable_type="Commit")),
        hook("work_item", item(type="Epic"), project=None),
        hook("merge_request", item(action="unapproved")),
        hook("pipeline", {"id": 62, "status": "success", "sha": "abc"}, merge_request=item()),
        hook("pipeline", {"id": 62, "status": "failed", "sha": "abc"}),
        {"object_kind": "push"},
        {},
    ],
)
def test_what_is_ignored(payload):
    with pytest.raises(Ignored):
        parse(payload)
