"""From a GitLab webhook to a notification."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec import UNSET

from integrations.errors import Ignored, Unreadable
from integrations.gitlab import hooks
from integrations.gitlab.hooks import Attributes, Change, Changes, ItemHook, instant
from integrations.gitlab.references import ISSUE, MERGE_REQUEST, Ref, Site, from_page
from integrations.gitlab.shapes import (
    APPROVED,
    CHANGES_REQUESTED,
    CONFIDENTIAL,
    INTERNAL,
    Label,
    User,
    View,
    item_id,
    review,
)
from integrations.markdown import unmark
from integrations.model import Account, Comment, Issue
from integrations.notification import Event, ExternalNotification
from integrations.payload import decode
from integrations.protocol import Headers

EVENT_HEADER = "x-gitlab-event"

ACTIONS = {
    "open": Event.CREATED,
    "close": Event.RESOLVED,
    "merge": Event.RESOLVED,
    "reopen": Event.REOPENED,
    "update": Event.UPDATED,
    "approval": Event.REVIEWED,  # One of several that are required.
    "approved": Event.REVIEWED,
}
OPENED, CLOSED, MERGED = 1, 2, 3
"""Values of `state_id`."""
NAMED_JOBS = 5


def parse(site: Site, headers: Headers, body: bytes) -> list[ExternalNotification]:
    event = headers.get(EVENT_HEADER, "")
    if event not in HANDLERS:  # A system hook has one name for every kind of event.
        event = event_name(body)
    if event not in HANDLERS:
        raise Ignored(f"Leadhand has no use for a {event[:60]}.")
    return [HANDLERS[event](site, body)]


def event_name(body: bytes) -> str:
    """The `X-Gitlab-Event` that comes with this body."""
    said = decode(body, hooks.Kind)
    kind = "issue" if said.object_kind == "work_item" else said.object_kind or "system"
    confidential = "confidential " if _says_confidential(said.event_type) else ""
    return f"{confidential}{kind.replace('_', ' ')} hook".title()


def _item(site: Site, body: bytes, *, sigil: str, confidential: bool = False) -> ExternalNotification:
    hook = decode(body, ItemHook)
    view, project = _place(site, hook)
    item = hook.object_attributes
    if (event := ACTIONS.get(item.action or "update")) is None:
        raise Ignored(f"The action {(item.action or '')[:60]!r} changes nothing that Leadhand follows.")
    # Older versions list the present assignees and labels as changes when an issue closes.
    changes = hook.changes if hook.changes and event in (Event.CREATED, Event.UPDATED) else Changes()
    issue = _after(view, Ref(project, sigil, item.iid), hook, changes)
    if confidential:
        issue.restriction = CONFIDENTIAL
    said = ExternalNotification(event=event, issue=issue, occurred_at=issue.updated_at)
    _add_changes(said, view, changes)
    if hook.user:
        by_another = hook.user.id is not None and item.author_id not in (None, hook.user.id)
        changed = said.assigned or said.unassigned or said.labelled or said.unlabelled
        triaged = event in (Event.RESOLVED, Event.REOPENED) or (event == Event.UPDATED and bool(changed))
        said.actor = view.account(hook.user, proven=by_another and triaged)
    if item.left_behind:
        said.event, said.moved_away = Event.UPDATED, True
    elif event == Event.CREATED:
        said.reviewers = tuple(map(view.account, hook.reviewers or ()))
    elif event == Event.UPDATED:
        _name_update(said, changes)
    elif event == Event.REVIEWED:
        _add_review(said, APPROVED)
    return said


def _after(view: View, ref: Ref, hook: ItemHook, changes: Changes) -> Issue:
    """The issue after the act. Of the places that list labels and assignees, `changes` is freshest."""
    item = hook.object_attributes
    if changes.labels:
        item.labels = changes.labels.current or []
    elif item.labels is None:
        item.labels = hook.labels
    issue = _snapshot(view, ref, item, hook.user)
    if changes.assignees:
        issue.assignees = _with_ids(view, changes.assignees.current or [], item)
    elif hook.assignees:
        issue.assignees = _with_ids(view, hook.assignees, item)
    return issue


def _add_changes(said: ExternalNotification, view: View, changes: Changes) -> None:
    if assignees := changes.assignees:
        before = {user.username for user in assignees.previous or ()}
        said.assigned = tuple(account for account in said.issue.assignees or () if account.name not in before)
        said.unassigned = tuple(map(view.account, _only_in(assignees.previous, assignees.current)))
    if labels := changes.labels:
        had, has = _titles(labels.previous or ()), _titles(labels.current or ())
        kept = set(had) & set(has)
        said.labelled = tuple(label for label in has if label not in kept)
        said.unlabelled = tuple(label for label in had if label not in kept)
    if reviewers := changes.reviewers:
        settled = [user for user in reviewers.current or () if not user.re_requested]
        asked = _only_in(reviewers.current, settled) + _only_in(settled, reviewers.previous)
        said.reviewers = tuple(map(view.account, asked))
    if changes.description and said.event == Event.UPDATED:
        said.text_edited = True
        said.previous_text = unmark(changes.description.previous or "")[0]


def _name_update(said: ExternalNotification, changes: Changes) -> None:
    """GitLab calls most acts `update`, and for a work item that may be all that its closing sends."""
    state = changes.state_id or Change()
    if state.current in (CLOSED, MERGED):
        said.event = Event.RESOLVED
    elif (state.previous, state.current) == (CLOSED, OPENED):
        said.event = Event.REOPENED
    elif said.assigned:
        said.event = Event.ASSIGNED
    elif said.reviewers:
        said.event = Event.REVIEW_REQUESTED
    elif said.actor and changes.reviewers and _objects(said.actor, changes.reviewers):
        _add_review(said, CHANGES_REQUESTED)


def _objects(actor: Account, reviewers: Change[list[hooks.Reviewer]]) -> bool:
    before, after = (
        any(user.username == actor.name and user.state == CHANGES_REQUESTED for user in users or ())
        for users in (reviewers.previous, reviewers.current)
    )
    return after and not before


def _add_review(said: ExternalNotification, verdict: str) -> None:
    if not said.actor:
        raise Unreadable("The review names no reviewer.")
    said.event = Event.REVIEWED
    said.comment = review(verdict, said.actor, said.issue.url, said.occurred_at)


def _note(site: Site, body: bytes, *, confidential: bool = False) -> ExternalNotification:
    hook = decode(body, hooks.NoteHook)
    note = hook.object_attributes
    if note.system:
        raise Ignored("A system note repeats what another event says.")
    if note.noteable_type not in ("Issue", "WorkItem", "MergeRequest"):
        raise Ignored(f"The comment is on a {note.noteable_type[:60].lower()}.")
    if note.action not in (None, "create", "update"):
        raise Ignored("The comment was neither written nor edited.")
    view, project = _place(site, hook)
    sigil, item = (MERGE_REQUEST, hook.merge_request) if hook.merge_request else (ISSUE, hook.issue)
    if not item:
        raise Unreadable("The comment comes without its issue or merge request.")
    issue = _snapshot(view, Ref(project, sigil, item.iid), item, hook.user)
    # The confidential event stands for either restriction. Assume whichever the body doesn't rule out.
    confidential = confidential or _says_confidential(hook.event_type)
    if confidential and item.confidential is None and sigil == ISSUE:
        issue.restriction = CONFIDENTIAL
    internal = note.internal or note.confidential or (confidential and not item.confidential)
    edited = note.action == "update"
    actor = view.account(hook.user) if hook.user else None
    text, marker = unmark(note.note)
    comment = Comment(
        id=str(note.id),
        body=text,
        marker=marker,
        author=actor if actor and not edited else _author(view, note.author_id, hook.user),
        url=note.url,
        restriction=INTERNAL if internal else None,
        created_at=instant(note.created_at),
    )
    return ExternalNotification(
        event=Event.UPDATED if edited else Event.COMMENTED,
        issue=issue,
        actor=actor,
        occurred_at=instant(note.updated_at) if edited else comment.created_at,
        comment=comment,
    )


def _pipeline(site: Site, body: bytes) -> ExternalNotification:
    hook = decode(body, hooks.PipelineHook)
    pipeline, item = hook.object_attributes, hook.merge_request
    if pipeline.status != "failed":
        raise Ignored("The pipeline has not failed.")
    if not item or not hook.project:
        raise Ignored("The pipeline belongs to no merge request.")
    view, project = _place(site, hook)
    # A fork's pipeline runs in the fork, and only the address says whose merge request it is.
    home = hook.project.web_url or f"{site.url}/{project}"
    ref = from_page((item.url or "")[len(home) - len(project) :]) or Ref(project, MERGE_REQUEST, item.iid)
    failed = [job.name for job in hook.builds or () if job.status == "failed" and not job.allow_failure]
    jobs = ", ".join(filter(None, failed[:NAMED_JOBS]))
    address = pipeline.url or f"{home}/-/pipelines/{pipeline.id}"
    return ExternalNotification(
        event=Event.CHECK_FAILED,
        issue=Issue(
            key=site.key(ref),
            id=item_id(ref, item.id),
            title=item.title,
            url=item.url,
            pull_request=True,
            public=bool(view.public),
            watcher_count=None,
        ),
        # Whoever pushed did not make it fail, and must hear of it like anyone else.
        actor=None,
        occurred_at=instant(pipeline.finished_at),
        commit=pipeline.sha,
        summary=f"The pipeline failed{f' in {jobs}' if jobs else ''}: {address}",
    )


def _place(site: Site, hook: hooks.Hook) -> tuple[View, str]:
    if not hook.project:
        raise Ignored("The item belongs to a group, as an epic does, and to no project.")
    return View(site, hook.project.public), hook.project.path_with_namespace.lower()


def _snapshot(view: View, ref: Ref, item: Attributes, actor: User | None) -> Issue:
    labels = None if item.labels is None else _titles(item.labels)
    issue = view.issue(ref, item, labels, duplicate=bool(item.duplicated_to_id))
    issue.url = item.url or view.site.page(ref)
    issue.updated_at = instant(item.updated_at)
    if actor and actor.id is None and item.action == "open":
        issue.author = view.account(actor)
    elif item.type == "Ticket":  # Service Desk wrote it, for a customer.
        issue.author = Account(id=str(item.author_id), member=False)
    else:
        issue.author = _author(view, item.author_id, actor)
    if (ids := _assignee_ids(item)) is not None:
        issue.assignees = tuple(Account(id=str(number)) for number in ids)
    return issue


def _author(view: View, author_id: int | None, actor: User | None) -> Account | None:
    if author_id is None:
        return None
    if actor and actor.id == author_id:
        return view.account(actor)
    return Account(id=str(author_id), member=True if view.public is False else None)


def _assignee_ids(item: Attributes) -> list[int] | None:
    if item.assignee_ids is not None or item.assignee_id is UNSET:
        return item.assignee_ids
    return [] if item.assignee_id is None else [item.assignee_id]


def _with_ids(view: View, users: list[User], item: Attributes) -> tuple[Account, ...]:
    """Older versions give names in one list and ids in another, which pair up when there is one."""
    ids = _assignee_ids(item) or ()
    if len(users) == len(ids) == 1 and users[0].id is None:
        users[0].id = ids[0]
    return tuple(map(view.account, users))


def _only_in(these: Sequence[User] | None, those: Sequence[User] | None) -> list[User]:
    names = {user.username for user in those or ()}
    return [user for user in these or () if user.username not in names]


def _titles(labels: Sequence[Label]) -> tuple[str, ...]:
    return tuple(label.title for label in labels)


def _says_confidential(event_type: str | None) -> bool:
    return event_type in ("confidential_issue", "confidential_note")


HANDLERS: dict[str, Callable[[Site, bytes], ExternalNotification]] = {
    "Issue Hook": partial(_item, sigil=ISSUE),
    "Confidential Issue Hook": partial(_item, sigil=ISSUE, confidential=True),
    "Merge Request Hook": partial(_item, sigil=MERGE_REQUEST),
    "Note Hook": _note,
    "Confidential Note Hook": partial(_note, confidential=True),
    "Pipeline Hook": _pipeline,
}
