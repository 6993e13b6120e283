"""The webhook payloads that we read."""

from msgspec import Struct, field

from integrations.github.shapes import (
    CommentShape,
    Id,
    IssueShape,
    LineCommentShape,
    Named,
    PullShape,
    Repository,
    ReviewShape,
    Time,
    User,
)
from integrations.markdown import unmark
from integrations.model import Account


class Previous(Struct):
    text: str | None = field(name="from", default=None)


class Changes(Struct):
    body: Previous | None = None
    old_issue: IssueShape | None = None
    old_repository: Repository | None = None
    new_issue: IssueShape | None = None
    new_repository: Repository | None = None


class Payload(Struct, kw_only=True):
    action: str
    repository: Repository
    sender: User | None = None
    changes: Changes | None = None

    @property
    def previous_text(self) -> str | None:
        """What an edited body said before. `None` if the act didn't edit it."""
        return unmark(self.changes.body.text or "")[0] if self.changes and self.changes.body else None

    def actor(self, *authors: Account | None) -> Account | None:
        """The sender. An association describes an author, so it counts only if that is the sender."""
        sender = self.repository.account(self.sender)
        own = (author for author in authors if sender and author and author.same_as(sender))
        return next(own, sender)


class IssuePayload(Payload, kw_only=True):
    issue: IssueShape
    assignee: User | None = None
    label: Named | None = None
    requested_reviewer: User | None = None


class PullPayload(IssuePayload, kw_only=True):
    issue: PullShape = field(name="pull_request")


class CommentPayload(Payload, kw_only=True):
    issue: IssueShape
    comment: CommentShape


class LineCommentPayload(CommentPayload, kw_only=True):
    issue: PullShape = field(name="pull_request")
    comment: LineCommentShape


class ReviewPayload(CommentPayload, kw_only=True):
    issue: PullShape = field(name="pull_request")
    comment: ReviewShape = field(name="review")


class SubIssuePayload(Payload, kw_only=True):
    sub_issue: IssueShape | None = None
    sub_issue_repo: Repository | None = None
    parent_issue: IssueShape | None = None
    parent_issue_repo: Repository | None = None


class DependencyPayload(Payload, kw_only=True):
    blocked_issue: IssueShape | None = None
    blocked_issue_repo: Repository | None = None
    blocking_issue: IssueShape | None = None
    blocking_issue_repo: Repository | None = None


class RepositoryId(Struct):
    id: Id


class Branch(Struct):
    repo: RepositoryId


class CheckedPull(Struct):
    number: Id
    base: Branch


class Check(Struct):
    head_sha: str
    name: str | None = None
    conclusion: str | None = None
    html_url: str | None = None
    pull_requests: list[CheckedPull | None] | None = None
    completed_at: Time | None = None
    updated_at: Time | None = None


class CheckPayload(Payload, kw_only=True):
    check_run: Check | None = None
    check_suite: Check | None = None
    workflow_run: Check | None = None
