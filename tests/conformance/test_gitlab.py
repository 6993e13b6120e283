"""GitLab's parser against public payloads."""

import csv
import json
from fnmatch import fnmatch
from pathlib import Path

import pytest

from integrations.errors import Ignored
from integrations.model import Status
from integrations.notification import Event
from tests.integrations.gitlab.builders import integration
from tests.stand_ins.gitlab import GitLab as StandIn

pytestmark = pytest.mark.conformance

PAYLOADS = Path(__file__).resolve().parents[3] / "shared" / "payloads" / "gitlab"
GITLAB = integration()

EXPECTED = {
    Event.CREATED: [
        "*[jd]--issue-event",
        "*--confidential-issue-event",
        "*--merge-request-event",
        "gogitlab--issue",
        "gogitlab--merge_request",
        "*.open",
        "*--NewIssue",
        "*task_created*",
    ],
    Event.ASSIGNED: ["*UpdateAssignee*"],
    Event.COMMENTED: [
        "*note_issue",
        "*note_merge_request",
        "*--comment-issue-event",
        "*--confidential-comment-event",
        "*note*.issue.create",
        "*note.mergerequest.create",
    ],
    Event.REVIEW_REQUESTED: ["*UpdateReviewer*"],
    Event.REVIEWED: ["*.approval", "*.approved"],
    # Both of the updates close their issue.
    Event.RESOLVED: ["*.close", "*.merge", "*--CloseIssue", "*--issue.update", "*task_updated"],
    Event.REOPENED: ["*.reopen"],
    Event.UPDATED: [
        "*.confidential.update",
        "*merge_request.update",
        "*note.*.update",
        "*MultipleEvents*",
        "*UnassignUser*",
    ],
    Ignored: [
        "*--workitem-event",  # An epic, like the next.
        "*epic_created",
        "*commit*",
        "*snippet*",
        "*note.system",
        "*--pipeline*",  # They succeeded.
        "*PipelineFail",  # It names no merge request.
        "*.unapprov*",
        "*push",
        "*emoji*",
        "*milestone*",
        "*wiki_page*",
    ],
}


@pytest.fixture(scope="module")
def headers():
    with (PAYLOADS / "SOURCES.tsv").open() as file:
        return {row["file"]: row["event_header"] for row in csv.DictReader(file, delimiter="\t")}


def parse(body, event=None):
    (notification,) = GITLAB.parse(GITLAB.event_headers(body, event), body)
    return notification


def saved(name):
    return (PAYLOADS / f"{name}.json").read_bytes()


def test_every_listed_payload_is_there(headers):
    assert set(headers) == {path.name for path in PAYLOADS.glob("*.json")}


@pytest.mark.parametrize("inferred", [False, True], ids=["given", "inferred"])
@pytest.mark.parametrize("name", sorted(path.stem for path in PAYLOADS.glob("*.json")))
def test_a_payload_gives_its_event(name, inferred, headers):
    (expected,) = [event for event, patterns in EXPECTED.items() if any(fnmatch(name, p) for p in patterns)]
    header = None if inferred else headers[f"{name}.json"]
    if expected is Ignored:
        with pytest.raises(Ignored):
            parse(saved(name), header)
        return
    said = parse(saved(name), header)
    ref = said.issue.key.removeprefix("gitlab:")
    assert (said.event, GITLAB.reference(ref)) == (expected, ref)
    assert said.actor.name
    # Some confidential payloads say so only in their header.
    if not inferred:
        assert bool(said.issue.restriction) == ("confidential" in name)


def test_the_twins_of_a_closing_agree():
    close, update = (parse(saved(f"hephaestus--issue.{action}")).issue for action in ("close", "update"))
    assert (close.key, close.id, close.status) == (update.key, update.id, Status.CLOSED)


def test_a_task_opened_with_an_assignee_has_it_in_its_snapshot():
    said = parse(saved("zulip--issue_hook__task_created_with_assignee"))
    assert (said.issue.key, said.assigned) == ("gitlab:sathwikshetty33-group/mvc#8", ())
    assert [(account.id, account.name) for account in said.issue.assignees] == [
        ("34850171", "sathwikshetty33")
    ]


def test_an_old_closing_assigns_nobody():
    said = parse(saved("mattermost--CloseIssue"))
    assert (said.assigned, [account.id for account in said.issue.assignees]) == ((), ["50"])


def test_a_note_on_a_merge_request_says_what_that_closes():
    issue = parse(saved("hephaestus--note.mergerequest.update")).issue
    assert issue.closes == "gitlab:hephaestustest/demo-repository#5"


def test_a_merge_requests_pipeline_that_fails_is_a_failed_check():
    payload = json.loads(saved("gogitlab--pipeline"))
    payload["object_attributes"]["status"] = "failed"
    said = parse(json.dumps(payload).encode())
    assert (said.event, said.issue.key) == (Event.CHECK_FAILED, "gitlab:gitlab-org/gitlab-test!1")
    assert said.commit == payload["object_attributes"]["sha"]


def test_the_stand_ins_webhooks_have_only_fields_that_real_ones_have():
    real = {field for path in PAYLOADS.glob("*.json") for field in fields(json.loads(path.read_bytes()))}
    with StandIn() as server:
        for ticket in (server.open("Fix it", labels=["bug"]), server.open_merge_request("Fix it")):
            server.assign(ticket, "api-bot")
            server.comment(ticket, "Hello")
            server.close(ticket)
        server.request_review(ticket, "web-bot")
        server.approve(ticket)
        server.fail_pipeline(ticket, "abc")
    assert {field for _, body in server.sent for field in fields(json.loads(body))} - real == set()


def fields(value, path=()):
    """The path of every field, without the positions in lists."""
    if isinstance(value, list):
        for entry in value:
            yield from fields(entry, path)
    elif isinstance(value, dict):
        for name, entry in value.items():
            yield (*path, name)
            yield from fields(entry, (*path, name))
