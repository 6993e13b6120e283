"""The GitHub integration against public payloads, and its stand-in against GitHub's own descriptions."""

import csv
import json
from fnmatch import fnmatch

import pytest

from integrations.errors import Ignored
from integrations.model import Account, Assignment, IssueType, Status
from tests.conformance.openapi import SHARED, check_exchanges, check_webhooks
from tests.integrations.github.builders import connect, draft, drain, github
from tests.stand_ins.github import GitHub

pytestmark = pytest.mark.conformance

PAYLOADS = SHARED / "payloads" / "github"
EXPECTED = {
    "issues.opened.with-transfer": "updated",
    "issues": "created",
    "*.opened*": "created",
    "*.assigned": "assigned",
    "*.closed": "resolved",
    "*.reopened": "reopened",
    "issues.deleted": "deleted",
    "issues.*": "updated",
    "*issue-comment": "commented",
    "issue_comment.created*": "commented",
    "pull_request_review_comment.created*": "commented",
    "*_comment.edited": "updated",
    "*_comment.deleted": "ignored",
    "pull-request-review": "reviewed",
    "pull_request_review.submitted": "reviewed",
    "pull_request_review.edited": "ignored",  # It changes no text.
    "pull_request_review.dismissed": "ignored",
    "pull_request.review_requested": "review_requested",
    "pull_request.*": "updated",
    "sub_issues.*": "updated",
    "issue_dependencies.*": "updated",
    "workflow_run.completed": "ignored",  # It succeeded.
    **dict.fromkeys(["ping*", "push*", "star.*", "repository.*", "installation.*"], "ignored"),
    **dict.fromkeys(["commit_comment.*", "discussion_comment.*"], "ignored"),
}
"""The event for each family of files. The first pattern that fits counts."""
TEAM_REVIEW_REQUEST = "hephaestus--pull_request.review_requested.json"


def expected(file):
    family = file.partition("--")[2].removesuffix(".json")
    event = next(event for pattern, event in EXPECTED.items() if fnmatch(family, pattern))
    return "updated" if file == TEAM_REVIEW_REQUEST else event


def parse(file, event=None):
    body = (PAYLOADS / file).read_bytes()
    (notification,) = github().parse(github().event_headers(body, event), body)
    return notification


def outcome(file, event):
    try:
        return parse(file, event).event
    except Ignored:
        return "ignored"


@pytest.mark.parametrize("inferred", [False, True])
def test_every_payload_is_understood_or_ignored_on_purpose(inferred):
    with (PAYLOADS / "SOURCES.tsv").open() as sources:
        headers = {row["file"]: row["event_header"] for row in csv.DictReader(sources, delimiter="\t")}
    files = [path.name for path in PAYLOADS.glob("*.json")]
    assert set(files) == set(headers)
    outcomes = {file: outcome(file, None if inferred else headers[file]) for file in files}
    assert outcomes == {file: expected(file) for file in files}


def test_captured_links_and_moves_name_the_right_issues():
    project = "github:hephaestustest/testrepository"
    for end in ("parent_issue", "sub_issue"):
        added, removed = (parse(f"hephaestus--sub_issues.{end}_{verb}.json") for verb in ("added", "removed"))
        assert (added.issue.key, added.issue.parent) == (f"{project}#21", f"{project}#20")
        assert (removed.issue.key, removed.issue.parent, removed.orphaned) == (f"{project}#21", None, True)
    moved = parse("hephaestus--issues.transferred.json")
    assert (moved.moved_from.key, moved.issue.key) == (
        f"{project}#22",
        "github:hephaestustest/secondrepository#2",
    )


def use_everything(server):
    client = connect(server.settings())
    _, cursor = drain(client, None)
    ticket, pull = server.open("Parent", assignees=["web-bot"], labels=["bug"]), server.open_pull("Fix")
    ref = server.ref(ticket)
    client.create(server.project, "Child", draft(), IssueType.BUG, ref)
    child = server.tickets[-1]
    client.link(ref, server.ref(child))
    client.append(ref, "More")
    client.assign(ref, Assignment(add=Account(id="22"), remove=(Account(name="web-bot"),)))
    comment = client.comment(ref, draft())
    client.edit_comment(ref, comment.id, draft("Edited"))
    client.delete_comment(ref, comment.id)
    client.comment(ref, draft())
    for status in (Status.BLOCKED, Status.CANCELLED, Status.CLOSED):
        client.transition(ref, status)
    server.request_review(pull, "api-bot")
    server.comment_on_line(pull, "Why?", review=server.review(pull))
    client.comments(server.ref(pull))
    client.search(server.project, "child")
    for name in ("colleague", "stranger"):
        client.standing(server.project, Account(name=name))
    drain(client, cursor)
    for each in (client, connect(server.app_settings())):
        each.find_created(server.project, "aa")
        each.projects("acme/*")
    server.unlink(ticket, child)
    server.nest(child, None)
    server.delete(server.transfer(child, "acme/web"))


@pytest.fixture(scope="module")
def used():
    with GitHub(public=True) as server:
        use_everything(server)
        return server


def test_requests_and_replies_fit_the_rest_description(used):
    trimmed_away = ["/installation/repositories", "/user/22", "/user/repos"]
    findings = check_exchanges(SHARED / "specs" / "github-rest.openapi.json", used.exchanges)
    assert findings == [f"GET {path}: not described" for path in trimmed_away]


def test_webhooks_fit_their_description(used):
    payloads = [(headers["X-GitHub-Event"], json.loads(body)) for headers, body in used.sent]
    described = [
        (f"{event}-{payload['action']}".replace("_", "-"), payload)
        for event, payload in payloads
        if not event.startswith("pull_request")
    ]
    assert len({name for name, _ in described}) == 21
    assert check_webhooks(SHARED / "specs" / "github-webhooks.openapi.json", described) == []
