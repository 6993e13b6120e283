"""What happened to one issue and who did it, from its events and comments."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from integrations.github.reader import Reader, issue_path
from integrations.github.references import project_of
from integrations.github.shapes import (
    CommentShape,
    IssueShape,
    LineCommentShape,
    Named,
    Repository,
    ReviewShape,
    Time,
    User,
    with_rights,
)
from integrations.model import Issue, split_key
from integrations.notification import Event, ExternalNotification


class IssueEvent(Struct):
    event: str | None = None
    created_at: Time | None = None
    actor: User | None = None
    assigner: User | None = None
    assignee: User | None = None
    label: Named | None = None
    review_requester: User | None = None
    requested_reviewer: User | None = None

    @property
    def by(self) -> User | None:
        """In an assignment's event, `actor` can be the assignee."""
        return self.assigner or self.review_requester or self.actor

    @property
    def subject(self) -> tuple[str, str] | None:
        """What it changes. A later event on the same subject supersedes it."""
        if self.assignee:
            return "assignee", self.assignee.login
        if self.requested_reviewer:
            return "reviewer", self.requested_reviewer.login
        if self.label:
            return "label", self.label.name
        return ("state", "") if self.event in ("closed", "reopened") else None


def acts_since(
    reader: Reader, shape: IssueShape, issue: Issue, floor: datetime
) -> list[ExternalNotification]:
    """The acts from `floor` on, oldest first, without those that have since been undone."""
    ref = split_key(issue.key)[1]
    repository = reader.repository(project_of(ref))
    is_new = shape.created_at is not None and shape.created_at >= floor
    is_bare = shape.state == "open" and not (issue.assignees or issue.labels or issue.pull_request)
    is_untouched = is_bare and shape.updated_at == shape.created_at
    events = [] if is_untouched else reader.every(f"{issue_path(ref)}/events", list[IssueEvent])
    acts = [
        *_changes(events, issue, repository, floor),
        *_comments(reader.comments(shape, ref, since=floor), issue, repository, floor),
    ]
    acts.sort(key=lambda act: act.occurred_at or floor)
    if is_new and not any(event.event == "transferred" for event in events):
        created = ExternalNotification(
            event=Event.CREATED, issue=issue, actor=issue.author, occurred_at=shape.created_at
        )
        return [created, *acts]
    return acts


def _changes(
    events: list[IssueEvent], issue: Issue, repository: Repository, floor: datetime
) -> Iterator[ExternalNotification]:
    latest = {event.subject: event for event in events if event.subject}
    for event in latest.values():
        if event.created_at and event.created_at >= floor and (fields := _meaning(event, issue)):
            actor = repository.account(event.by)
            if actor and issue.author and actor.same_as(issue.author):
                actor = issue.author
            actor = with_rights(actor, event.event, issue)
            yield ExternalNotification(issue=issue, actor=actor, occurred_at=event.created_at, **fields)


def _meaning(event: IssueEvent, issue: Issue) -> dict[str, Any] | None:
    """An event's part of a notification. One that is newer than the snapshot waits for the next."""
    account = event.assignee.account() if event.assignee else None
    label = event.label.name if event.label else None
    is_assigned = account is not None and any(map(account.same_as, issue.assignees or ()))
    is_labelled = label in (issue.labels or ())
    is_resolved = issue.status is not None and issue.status.resolved
    match event.event:
        case "assigned" if is_assigned:
            return {"event": Event.ASSIGNED, "assigned": (account,)}
        case "unassigned" if account and not is_assigned:
            return {"event": Event.UPDATED, "unassigned": (account,)}
        case "labeled" if is_labelled:
            return {"event": Event.UPDATED, "labelled": (label,)}
        case "unlabeled" if label and not is_labelled:
            return {"event": Event.UPDATED, "unlabelled": (label,)}
        case "closed" if is_resolved:
            return {"event": Event.RESOLVED}
        case "reopened" if not is_resolved:
            return {"event": Event.REOPENED}
        case "review_requested" if event.requested_reviewer:
            return {"event": Event.REVIEW_REQUESTED, "reviewers": (event.requested_reviewer.account(),)}
    return None


def _comments(
    shapes: list[CommentShape], issue: Issue, repository: Repository, floor: datetime
) -> Iterator[ExternalNotification]:
    submitted = {shape.id: shape.submitted_at for shape in shapes if isinstance(shape, ReviewShape)}
    for shape in shapes:
        posted = shape.posted_at or floor
        if isinstance(shape, LineCommentShape):  # It is published with its review.
            posted = max(posted, submitted.get(shape.pull_request_review_id or 0) or posted)
        times = {Event.REVIEWED if isinstance(shape, ReviewShape) else Event.COMMENTED: posted}
        if shape.updated_at and shape.updated_at > posted and not isinstance(shape, ReviewShape):
            times[Event.UPDATED] = shape.updated_at
        for event, at in times.items():
            if at >= floor:
                comment = shape.comment(repository)
                yield ExternalNotification(
                    event=event, issue=issue, actor=comment.author, occurred_at=at, comment=comment
                )
