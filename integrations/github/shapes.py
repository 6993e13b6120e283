"""The parts of GitHub's objects that we use, in webhooks and replies alike, and their meaning."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from integrations import labels, markdown
from integrations.github.references import Names, repository_at
from integrations.model import Account, Comment, Issue, IssueType, Status

Id = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Time = Annotated[datetime, Meta(tz=True)]

# The other associations prove nothing: an organisation's private members appear under them too.
_MEMBERSHIP = {"OWNER": True, "MEMBER": True, "COLLABORATOR": True, "MANNEQUIN": False}
_NEED_RIGHTS = ("assigned", "unassigned", "labeled", "unlabeled", "closed", "reopened", "review_requested")
_NATIVE_TYPES = {type.value: type for type in IssueType if type != IssueType.TASK}
_VERDICTS = {"approved": "Approved.", "changes_requested": "Requested changes.", "dismissed": "Dismissed."}


class User(Struct):
    login: str
    id: Id | None = None
    type: str | None = None

    def account(self, member: bool | None = None) -> Account:
        return Account(
            id=None if self.id is None else str(self.id),
            name=self.login,
            member=member,
            bot=self.type == "Bot" or self.login.endswith("[bot]"),
        )


class Repository(Struct):
    id: Id
    full_name: str
    private: bool
    archived: bool | None = None

    def account(self, user: User | None, association: str | None = None) -> Account | None:
        """Someone who acted here. To act in a private repository is to be a member of it."""
        return user.account(self.private or _MEMBERSHIP.get(association or "")) if user else None

    def pull_id(self, number: int) -> str:
        """GitHub gives a pull request one id as an issue and another as a pull, so we use neither."""
        return f"{self.id}-pull-{number}"


class Named(Struct):
    name: str


class Merge(Struct):
    merged_at: Time | UnsetType | None = UNSET


class Dependencies(Struct):
    total_blocked_by: int = 0


class IssueShape(Struct):
    id: Id
    number: Id
    title: str | None = None
    body: str | UnsetType | None = UNSET
    html_url: str | None = None
    repository_url: str | None = None
    state: str | None = None
    state_reason: str | None = None
    user: User | None = None
    author_association: str | None = None
    assignees: list[User | None] | None = None
    labels: list[Named] | None = None
    type: Named | None = None
    comments: int | None = None
    pull_request: Merge | None = None
    parent_issue_url: str | None = None
    issue_dependencies_summary: Dependencies | None = None
    """Absent on servers that have no dependencies. Its counts can lag."""
    created_at: Time | None = None
    updated_at: Time | None = None

    @property
    def merge(self) -> Merge | None:
        """Set for a pull request."""
        return self.pull_request

    @property
    def home(self) -> str | None:
        """The repository that it is in now, which after a redirect is not the one we asked."""
        return repository_at(self.repository_url) if self.repository_url else None

    @property
    def label_names(self) -> tuple[str, ...] | None:
        return None if self.labels is None else tuple(label.name for label in self.labels)

    @property
    def status(self) -> Status | None:
        if self.state != "closed":
            return labels.status_of(self.label_names or (), closed=False) if self.state else None
        if merge := self.merge:
            if merge.merged_at is UNSET:
                return None
            return Status.CLOSED if merge.merged_at else Status.CANCELLED
        return Status.CANCELLED if self.state_reason in ("not_planned", "duplicate") else Status.CLOSED

    @property
    def issue_type(self) -> IssueType | None:
        if self.type and (native := _NATIVE_TYPES.get(self.type.name.lower())):
            return native
        return None if self.labels is None else labels.type_of(self.label_names or ())

    def issue(self, names: Names, repository: Repository) -> Issue:
        body, marker = (None, None) if self.body is UNSET else markdown.unmark(self.body or "")
        is_pull = self.merge is not None
        return Issue(
            key=names.key(repository.full_name, self.number),
            id=repository.pull_id(self.number) if is_pull else str(self.id),
            title=self.title,
            body=body,
            marker=marker,
            url=self.html_url,
            status=self.status,
            type=self.issue_type,
            author=repository.account(self.user, self.author_association),
            assignees=None if self.assignees is None else tuple(u.account() for u in self.assignees if u),
            labels=self.label_names,
            parent=names.key_at(self.parent_issue_url) if self.parent_issue_url else None,
            pull_request=is_pull,
            closes=names.closed_by(body, repository.full_name) if is_pull and body else None,
            public=not repository.private,
            updated_at=self.updated_at,
        )


class PullShape(IssueShape):
    """A pull request as its own webhooks give it."""

    merged_at: Time | UnsetType | None = UNSET

    @property
    def merge(self) -> Merge:
        return Merge(self.merged_at)


class CommentShape(Struct):
    """A comment in the conversation of an issue or pull request."""

    id: Id
    body: str | None = None
    user: User | None = None
    author_association: str | None = None
    html_url: str | None = None
    created_at: Time | None = None
    updated_at: Time | None = None

    @property
    def unique_id(self) -> str:
        """Each kind of comment is numbered on its own, so the other kinds add a prefix."""
        return str(self.id)

    @property
    def text(self) -> str:
        return self.body or ""

    @property
    def posted_at(self) -> datetime | None:
        return self.created_at

    def comment(self, repository: Repository) -> Comment:
        body, marker = markdown.unmark(self.text)
        return Comment(
            id=self.unique_id,
            body=body,
            marker=marker,
            author=repository.account(self.user, self.author_association),
            url=self.html_url,
            created_at=self.posted_at,
        )


class ReviewShape(CommentShape):
    state: str = ""
    submitted_at: Time | None = None

    @property
    def unique_id(self) -> str:
        return f"review-{self.id}"

    @property
    def text(self) -> str:
        # The state is in lower case in webhooks, and in upper case in replies.
        verdict = _VERDICTS.get(self.state.lower())
        if not self.body:
            return verdict or "Commented on the changes."
        return f"{self.body}\n\n> {verdict}" if verdict else self.body

    @property
    def posted_at(self) -> datetime | None:
        return self.submitted_at


class LineCommentShape(CommentShape):
    """A comment on a pull request's diff."""

    path: str | None = None
    original_line: Id | None = None
    pull_request_review_id: Id | None = None

    @property
    def unique_id(self) -> str:
        return f"line-{self.id}"

    @property
    def text(self) -> str:
        if not self.path:
            return self.body or ""
        # Quoted, because the commenter didn't choose the file's name: it must mention nobody.
        line = f", line {self.original_line}" if self.original_line else ""
        return f"{self.body or ''}\n\n> On {' '.join(self.path.split())}{line}"


def with_rights(actor: Account | None, action: str | None, issue: Issue) -> Account | None:
    """The actor, as a member if the action takes rights.

    The issue's author proves nothing this way: an issue template assigns and labels in their name.
    """
    if action in _NEED_RIGHTS and actor and issue.author and not actor.same_as(issue.author):
        return replace(actor, member=True)
    return actor
