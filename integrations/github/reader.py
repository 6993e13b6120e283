"""The reads that the client and the poller share."""

import time
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TypeVar

from integrations.errors import Missing
from integrations.github.api import Api
from integrations.github.references import Names, project_of
from integrations.github.shapes import CommentShape, IssueShape, LineCommentShape, Repository, ReviewShape
from integrations.model import Issue, split_key

T = TypeVar("T")

REPOSITORY_SECONDS = 60
"""How long a repository's visibility is remembered. An issue's own reply doesn't give it."""


def issue_path(ref: str) -> str:
    return "/repos/" + ref.replace("#", "/issues/")


def since_parameter(start: datetime) -> str:
    """A `since` that takes in `start` (UTC), though GitHub documents it as "after"."""
    return f"{start - timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"


class Reader:
    def __init__(self, api: Api, names: Names) -> None:
        self.api = api
        self.names = names
        self._repositories: dict[str, tuple[float, Repository]] = {}

    def repository(self, project: str) -> Repository:
        expiry, repository = self._repositories.get(project, (0, None))
        if repository is None or expiry < time.monotonic():
            repository = self.api.get(f"/repos/{project}", Repository)
            self._repositories[project] = (time.monotonic() + REPOSITORY_SECONDS, repository)
        return repository

    def shape(self, ref: str) -> IssueShape:
        return self.api.get(issue_path(ref), IssueShape)

    def issue(self, shape: IssueShape, project: str) -> Issue:
        """The issue as far as its own reply says, which is without its blockers."""
        return shape.issue(self.names, self.repository(shape.home or project))

    def with_blockers(self, shape: IssueShape, project: str, *, trust_count: bool = False) -> Issue:
        """The whole issue. `trust_count` spares a request where the summary, which can lag, says none."""
        issue, summary = self.issue(shape, project), shape.issue_dependencies_summary
        has_none = summary is None or issue.pull_request or (trust_count and not summary.total_blocked_by)
        issue.blocked_by = () if has_none else self.blockers(split_key(issue.key)[1])
        return issue

    def blockers(self, ref: str) -> tuple[str, ...]:
        with suppress(Missing):
            shapes = self.every(f"{issue_path(ref)}/dependencies/blocked_by", list[IssueShape])
            return tuple(self.names.key(shape.home or project_of(ref), shape.number) for shape in shapes)
        return ()

    def comments(self, shape: IssueShape, ref: str, *, since: datetime | None = None) -> list[CommentShape]:
        """Comments and reviews, oldest first: at least the latest hundred, or all that changed `since`."""
        query = {"since": since_parameter(since)} if since else {}
        found: list[CommentShape] = []
        if shape.comments != 0 or not since:
            found += self.every(
                f"{issue_path(ref)}/comments", list[CommentShape], tail=not since, query=query
            )
        if shape.merge:
            pull = "/repos/" + ref.replace("#", "/pulls/")
            found += self.every(f"{pull}/reviews", list[ReviewShape])
            # Not by `since`: these are dated when drafted, which can be long before their review.
            found += self.every(f"{pull}/comments", list[LineCommentShape], tail=not since)
        # A review that its author has yet to submit has no time.
        dated = [(comment.posted_at, comment) for comment in found if comment.posted_at]
        return [comment for _, comment in sorted(dated, key=lambda pair: pair[0])]

    def every(
        self, path: str, shape: type[list[T]], *, tail: bool = False, query: dict[str, str] | None = None
    ) -> list[T]:
        return [item for page in self.api.pages(path, shape, tail=tail, **query or {}) for item in page]
