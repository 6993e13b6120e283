import json
from datetime import UTC, datetime

import pytest
from pydantic import ValidationError

from integrations.errors import Ignored, Refused, Unreadable
from integrations.model import Account, Issue, IssueType, Status
from integrations.notification import Event
from tests.integrations.jira.builders import SITE, WHEN, hook, issue, item, jira, note, parse, status, updated

DONE = status("Fertig", "done")
ANN = {"name": "ann", "key": "JIRAUSER1", "displayName": "Ann"}


def test_a_cloud_comment_says_only_what_its_snapshot_has():
    act = hook("comment_created", issue=issue(assignee=None), comment=note(author={"accountId": "5:a"}))
    assert (act.event, act.actor.id, act.issue.assignees) == (Event.COMMENTED, "5:a", ())
    snapshot = act.issue
    assert {snapshot.body, snapshot.labels, snapshot.blocked_by, snapshot.watcher_count} == {None}
    assert act.occurred_at == datetime(2024, 7, 31, 7, 38, 13, 985_000, UTC)


@pytest.mark.parametrize(
    ("event", "type_name", "updated_at", "expected"),
    [
        ("comment_created", "issue_commented", WHEN, Event.COMMENTED),
        ("comment_created", None, WHEN, Event.COMMENTED),
        ("comment_updated", "issue_comment_edited", "2024-08-01T00:00:00.000+0000", Event.UPDATED),
        ("comment_updated", None, "2024-08-01T00:00:00.000+0000", Event.UPDATED),
    ],
)
def test_data_centers_twins_agree(event, type_name, updated_at, expected):
    comment = note(updated=updated_at)
    bare = hook(event, timestamp=1, comment=comment)
    full = hook(
        "jira:issue_updated", timestamp=2, issue_event_type_name=type_name, issue=issue(), comment=comment
    )
    assert (bare.issue.key, bare.issue.id) == ("", full.issue.id)
    assert (bare.event, bare.comment.id, bare.occurred_at) == (expected, "55", full.occurred_at)
    assert full.event == expected


def test_assigning_with_a_comment_is_one_act():
    changelog = {"items": [item("assignee", None, "JIRAUSER1")]}
    act = hook("jira:issue_updated", issue=issue(assignee=ANN), changelog=changelog, comment=note())
    assert (act.event, [account.name for account in act.assigned]) == (Event.COMMENTED, ["ann"])


def test_an_act_is_applied_to_a_stale_snapshot():
    act = updated(
        item("assignee", "JIRAUSER1", "JIRAUSER2"),
        item("labels", "a b", "b c"),
        assignee=ANN,
        labels=["a", "b"],
    )
    assert (act.event, act.unassigned[0].name, act.labelled, act.unlabelled) == (
        Event.ASSIGNED,
        "ann",
        ("c",),
        ("a",),
    )
    assert ([account.id for account in act.issue.assignees], act.issue.labels) == (["JIRAUSER2"], ("b", "c"))
    assert updated(item("assignee", "JIRAUSER1"), assignee=ANN).issue.assignees == ()


@pytest.mark.parametrize(
    ("items", "fields", "event"),
    [
        ([item("Статус", "1", "7", fieldId="status")], {"status": DONE}, Event.RESOLVED),
        ([item("resolution", None, "1")], {"status": DONE, "resolution": {"name": "Done"}}, Event.RESOLVED),
        ([item("status", "5", "7")], {"status": DONE, "resolution": {"name": "Done"}}, Event.UPDATED),
        ([item("resolution", None, "1")], {"resolution": {"name": "Done"}}, Event.UPDATED),
        ([item("status", "5", "7"), item("resolution", "1")], {}, Event.REOPENED),
    ],
)
def test_only_the_category_resolves(items, fields, event):
    assert updated(*items, **fields).event == event


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"status": status("Done", "new"), "resolution": {"name": "Won't Do"}}, Status.OPEN),
        ({"status": status("On Hold", "indeterminate")}, Status.BLOCKED),
        ({"status": status("Review", "indeterminate")}, Status.IN_PROGRESS),
        ({"status": DONE, "labels": ["status:blocked"]}, Status.CLOSED),
        ({"status": DONE, "resolution": {"name": "Cannot Reproduce"}}, Status.CANCELLED),
        ({"status": status("Rejected", "done")}, Status.CANCELLED),
        ({"status": {"name": "Done"}}, None),
    ],
)
def test_statuses_by_default(fields, expected):
    assert updated(**fields).issue.status == expected


def test_moves_edits_and_lost_parents():
    act = updated(
        item("Key", "OPS-9", "ENG-1"), item("description", "Old", "New"), item("Epic Link", "ENG-7")
    )
    assert act.moved_from == Issue(key="jira:OPS-9", id="10001")
    assert (act.event, act.text_edited, act.previous_text, act.orphaned) == (Event.UPDATED, True, "Old", True)


def test_only_the_configured_link_type_blocks():
    link = {"sourceIssueId": 1, "destinationIssueId": 2, "issueLinkType": {"name": "Dependency"}}
    act = hook("issuelink_deleted", {"link_type": "dependency"}, issueLink=link)
    assert (act.issue.id, act.link.blocker.id, act.link.present) == ("2", "1", False)
    with pytest.raises(Ignored, match="Blocks"):
        hook("issuelink_created", issueLink=link)


@pytest.mark.parametrize(
    ("user", "project_type", "member", "bot"),
    [
        ({"accountId": "1", "accountType": "atlassian"}, "service_desk", True, False),
        ({"accountId": "1", "accountType": "customer"}, "software", False, False),
        ({"accountId": "1", "accountType": "app"}, "software", True, True),
        (ANN, "software", True, False),
        (ANN, "service_desk", None, False),
    ],
)
def test_everyone_but_a_customer_is_a_member(user, project_type, member, bot):
    act = hook(
        "jira:issue_created", user=user, issue=issue(creator=user, project={"projectTypeKey": project_type})
    )
    assert (act.actor.member, act.actor.bot, act.issue.author.member) == (member, bot, member)


def test_a_comment_in_an_unknown_project_proves_nothing():
    assert hook("comment_created", comment=note(author=ANN)).actor.member is None


@pytest.mark.parametrize(
    ("fields", "restriction"),
    [
        ({"jsdPublic": True}, None),
        ({"jsdPublic": False}, "internal"),
        ({"properties": [{"key": "sd.public.comment", "value": {"internal": True}}]}, "internal"),
        ({"visibility": {"type": "group", "value": "a:b"}}, "group:a:b"),
    ],
)
def test_restrictions(fields, restriction):
    act = hook("comment_created", issue=issue(security={"id": "3"}), comment=note(**fields))
    assert (act.issue.restriction, act.comment.restriction) == ("level:3", restriction)


def test_an_adf_body_reads_like_wiki_markup():
    def mention(account_id):
        return {"type": "mention", "attrs": {"id": account_id}}

    code = {"type": "text", "text": "agent:api", "marks": [{"type": "code"}]}
    content = [
        {
            "type": "paragraph",
            "content": [mention("5:a"), {"type": "text", "text": " [~b] agent:web "}, code],
        },
        {"type": "blockquote", "content": [{"type": "paragraph", "content": [mention("5:c"), None, 7]}]},
    ]
    body = hook("comment_created", comment=note(body={"type": "doc", "content": content})).comment.body
    assert jira().mentions(body) == [Account(id="5:a")]
    assert jira().prose(body).split() == ["[~accountid:5:a]", "[~b]", "agent:web"]


def test_an_automation_rule_sends_a_bare_issue_and_a_static_secret():
    payload = {
        "id": 10001,
        "key": "ENG-1",
        "fields": {"issuetype": {"id": 3, "name": "Story"}, "updated": 1000},
    }
    act = parse(payload)
    assert (act.event, act.issue.id, act.issue.type, act.actor) == (
        Event.UPDATED,
        "10001",
        IssueType.FEATURE,
        None,
    )
    assert act.issue.updated_at == datetime(1970, 1, 1, 0, 0, 1, tzinfo=UTC)
    assert parse({"issue": payload}) == act
    body = json.dumps(payload).encode()
    assert jira().verify({"x-leadhand-secret": "s3"}, body)
    assert not jira().verify({"x-leadhand-secret": "s4"}, body)
    assert not jira(webhook_secret=None).verify({"x-leadhand-secret": ""}, body)


@pytest.mark.parametrize("time", ["soon", "2024-07-31 10:00", "0001-01-01T00:00:00+0900", 10**30, -1e300])
def test_a_bad_time_is_no_time(time):
    act = hook("jira:issue_created", timestamp=time, issue=issue(updated=time))
    assert act.occurred_at is act.issue.updated_at is None


@pytest.mark.parametrize(
    ("payload", "outcome"),
    [
        ({"webhookEvent": "user_created", "user": "ann"}, Ignored),
        ({"webhookEvent": "comment_deleted", "comment": note()}, Ignored),
        ({"webhookEvent": "jira:issue_updated", "issue_event_type_name": "issue_comment_deleted"}, Ignored),
        ({"webhookEvent": "jira:issue_created", "issue": {"key": "../x"}}, Unreadable),
        ({"webhookEvent": "comment_created", "comment": {"id": "1"}}, Unreadable),
        ({}, Unreadable),
    ],
)
def test_ignored_and_unreadable_are_told_apart(payload, outcome):
    with pytest.raises(outcome):
        parse(payload)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{SITE}/browse/eng-7?focusedCommentId=1", "ENG-7"),
        (f"{SITE}/jira/software/projects/ENG/boards/1?selectedIssue=ENG-7", "ENG-7"),
        ("#7", "OPS-7"),
        (f"{SITE}-old/browse/ENG-7", None),
        ("ENG-7x", None),
    ],
)
def test_references(text, expected):
    assert jira().reference(text, "OPS") == expected


def test_missing_credentials_are_explained():
    with pytest.raises(ValidationError, match="needs `email`"):
        jira(url="https://acme.atlassian.net", token="t")
    with pytest.raises(Refused, match="only receives"):
        jira(url="https://acme.atlassian.net").connect(None, None)
