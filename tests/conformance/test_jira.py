"""Jira against public payloads, public REST replies and Cloud's API description."""

import csv
import re
from contextlib import suppress

import pytest

from integrations.errors import Ignored, Unsupported
from integrations.jira import adf, names, wiki
from integrations.jira.client import Transitions
from integrations.jira.parse import Hook
from integrations.jira.reader import Reader
from integrations.jira.rest import Results
from integrations.jira.shapes import Category, Named, Project, Ticket, TicketLink, Watches, WorkflowStatus
from integrations.model import Account, Assignment, IssueType, Status
from integrations.payload import decode
from tests.conformance.openapi import SHARED, check_exchanges
from tests.integrations.jira.builders import connect, create, draft, jira
from tests.stand_ins.jira import JiraCloud

pytestmark = pytest.mark.conformance

PAYLOADS = SHARED / "payloads" / "jira"
REPLIES = SHARED / "payloads" / "jira-rest"

OUTCOMES = {
    # Nothing in the first says that a comment was deleted; the second has no comment.
    "no-event-type-comment-deleted|commented-changed": "updated",
    "comment-deleted|relates|project-created|worklog": "ignored",
    "comment-(updated|edited)": "comment edited",
    "[aA]ddComment|comment[-_](created|added)|commented|with_comment": "commented",
    "issuelink": "link",
    "(issue|epic)[-_]created": "created",
    "issue-deleted": "deleted",
    "assigned(?!-nobody)|multiple-values": "assigned",
    "resolved|status_updated|updateStatus": "resolved",
    "reopened": "reopened",
    "update": "updated",
}
"""By the first pattern that a file's name has."""

SHAPES = {
    "all_issuelinktypes": list[Named],
    "all_priorities": list[Named],
    "all_resolutions": list[Named],
    "all_statuscategories": list[Category],
    "all_statuses": list[WorkflowStatus],
    "issues_in_sprint": Results,
    "multi_value_custom_field": Hook,
    "TEST-136": Ticket,
    "issue": Ticket,
    "issue-rendered": Ticket,
    "issuelink": TicketLink,
    "issuelinkRelates": TicketLink,
    "project": Project,
    "status": WorkflowStatus,
    "transitions": Transitions,
    "watchers": Watches,
}


def understand(name):
    (notification,) = jira().parse({}, (PAYLOADS / f"{name}.json").read_bytes())
    return notification


def outcome(headers, body):
    try:
        (act,) = jira().parse(headers, body)
    except Ignored:
        return "ignored"
    assert act.issue.id
    return "link" if act.link else "comment edited" if act.comment and act.event == "updated" else act.event


@pytest.mark.parametrize("path", sorted(PAYLOADS.glob("*.json")), ids=lambda path: path.stem)
def test_every_payload_has_its_outcome(path):
    with (PAYLOADS / "SOURCES.tsv").open() as sources:
        header = {row["file"]: row["event_header"] for row in csv.DictReader(sources, delimiter="\t")}[
            path.name
        ]
    expected = next(result for pattern, result in OUTCOMES.items() if re.search(pattern, path.stem))
    body = path.read_bytes()
    assert {outcome(jira().event_headers(body, event), body) for event in (header, None)} == {expected}


def test_a_link_event_and_the_link_itself_agree_on_direction():
    act = understand("jira-to-matrix--issuelink-created")
    link = decode((REPLIES / "jira-to-matrix--issuelink.json").read_bytes(), dict)
    assert (act.link.blocker.id, act.issue.id) == (link["inwardIssue"]["id"], link["outwardIssue"]["id"])


def test_details_of_real_payloads():
    assert understand("jira-to-matrix--issue-updated-move-issue").moved_from.key == "jira:TCP-2"
    assert understand("mattermost--issue-created-with-security-level").issue.restriction == "level:10001"
    assert understand("mattermost--server-issue-updated-many-fields").unlabelled == ("s",)
    assert len(wiki.mentions(understand("zulip--comment_created_with_account_mention").comment.body)) == 2


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(REPLIES.glob("*.json")) if path.stem.partition("--")[2] in SHAPES],
    ids=lambda path: path.stem,
)
def test_real_replies_fit_the_shapes(path):
    shape = SHAPES[path.stem.partition("--")[2]]
    reply = decode(path.read_bytes(), shape)
    assert reply
    if shape is Ticket:
        assert Reader("jira", jira().settings).issue(reply).key == f"jira:{reply.key}"


def test_a_real_document_keeps_its_mentions():
    document = decode((REPLIES / "jira-cli--adf-md.json").read_bytes(), dict)
    assert [bool(account.id) for account in wiki.mentions(adf.to_wiki(document))] == [True]


def test_real_resolutions_are_told_apart():
    resolutions = decode((REPLIES / "go-jira--all_resolutions.json").read_bytes(), list[Named])
    assert not names.gives_up("Fixed")
    assert {"Won't Fix", "Duplicate"} <= {one.name for one in resolutions if names.gives_up(one.name)}


def exercise(server):
    client = connect(server)
    server.embedded_limit = server.page_limit = 2
    cursor = client.poll("ENG", None).cursor
    epic = create(client, IssueType.EPIC)
    ref = create(client, IssueType.CHORE, epic)
    api = Account(id=server.user_id("api-bot"))
    client.assign(ref, Assignment(add=api, add_label="agent:web"))
    client.assign(ref, Assignment(remove=(api,), remove_labels=("agent:web",)))
    for restriction in ("role:Developers", "internal", None):
        comment = client.comment(ref, draft(restriction=restriction))
    client.edit_comment(ref, comment.id, draft())
    for status in Status:
        client.transition(ref, status)
    client.link(ref, epic)
    with suppress(Unsupported):
        connect(server, link_type="Other").link(ref, epic)
    client.append(ref, "Parent: jira:OPS-1")
    client.poll("ENG", cursor)
    client.comments(ref)
    client.delete_comment(ref, comment.id)
    client.search("ENG", "title")
    client.find_created("ENG", "aa11")
    client.watchers(ref)
    client.standing("ENG", api)


def test_cloud_traffic_fits_the_description():
    with JiraCloud() as server:
        exercise(server)
    # The description is of version 3, which differs from version 2 in its rich text alone.
    spec = SHARED / "specs" / "jira-cloud-v3.openapi.json"
    findings = check_exchanges(spec, server.exchanges, rewrite=lambda path: path.replace("/2/", "/3/", 1))
    # It omits nulls that real changelogs have, and the null by which its own text says to unassign.
    nulls = r"(items\[\]\.(from|to)(String)?|assignee: request \$\.accountId): None is not of type"
    assert [line for line in findings if not re.search(nulls, line)] == []
