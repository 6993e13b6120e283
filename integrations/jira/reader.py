"""From Jira's shapes to issues, comments and accounts."""

from typing import TypeVar

from msgspec import UNSET

from integrations import payload
from integrations.jira import adf, names, wiki
from integrations.jira.keys import project_of
from integrations.jira.settings import JiraSettings
from integrations.jira.shapes import INTERNAL_PROPERTY, Fields, Named, Note, Text, Ticket, User, moment
from integrations.model import UNNAMED, Account, Comment, Issue

T = TypeVar("T")

INTERNAL = "internal"
"""The restriction of a service desk's internal note. Others are `level:ID`, `role:NAME` and `group:NAME`."""
MEMBER_BY_ACCOUNT_TYPE: dict[str | None, bool] = {"atlassian": True, "app": True, "customer": False}


def account(user: User | None, *, maybe_desk: bool) -> Account | None:
    """Everyone who is signed in is a member, except a service desk's customers.

    Cloud says who those are. Data Center doesn't, so there only an act outside a service desk is proof.
    """
    if user is None or not (user.account_id or user.key or user.name or user.display_name):
        return None
    member = MEMBER_BY_ACCOUNT_TYPE.get(user.account_type, None if maybe_desk else True)
    return Account(
        user.account_id or user.key, user.name, user.display_name, member, user.account_type == "app"
    )


def wiki_text(text: Text) -> str:
    return text if isinstance(text, str) else adf.to_wiki(text)


class Reader:
    """Reads what one site sends."""

    def __init__(self, name: str, settings: JiraSettings) -> None:
        self.name = name
        self.settings = settings

    def decode(self, body: bytes, shape: type[T]) -> T:
        if field := self.settings.epic_link_field:
            # A shape can't name a field whose id varies. Text is safe from this: its quotes are escaped.
            body = body.replace(f'"{field}":'.encode(), b'"epicLink":')
        return payload.decode(body, shape)

    def key(self, ref: str) -> str:
        return f"{self.name}:{ref}"

    def url(self, ref: str) -> str:
        return f"{self.settings.url}/browse/{ref}"

    def issue(self, ticket: Ticket) -> Issue:
        fields = ticket.fields
        project = self.settings.of(project_of(ticket.key))
        parent = fields.parent.key if fields.parent else fields.epic_link
        issue = Issue(
            key=self.key(ticket.key),
            id=None if ticket.id is None else str(ticket.id),
            title=fields.summary,
            url=self.url(ticket.key),
            status=names.status_of(fields, project),
            type=names.type_of(fields.issuetype, fields.labels or (), project) if fields.issuetype else None,
            author=account(fields.creator or fields.reporter, maybe_desk=fields.service_desk)
            or (UNNAMED if fields.service_desk else None),
            labels=None if fields.labels is None else tuple(fields.labels),
            blocked_by=self._blockers(fields),
            resolved_blockers=tuple(
                self.key(link.inward_issue.key)
                for link in fields.issuelinks or ()
                if link.inward_issue and link.inward_issue.resolved
            ),
            parent=self.key(parent) if parent else None,
            public=project.public,
            restriction=_security_level(fields),
            watcher_count=fields.watches.watch_count if fields.watches else None,
            updated_at=moment(fields.updated),
        )
        if fields.description is not UNSET:
            issue.body, issue.marker = wiki.unmark(wiki_text(fields.description))
        if fields.assignee is not UNSET:
            assignee = account(fields.assignee, maybe_desk=fields.service_desk)
            issue.assignees = (assignee,) if assignee else ()
        return issue

    def comment(self, note: Note, ref: str | None, *, maybe_desk: bool) -> Comment:
        body, marker = wiki.unmark(wiki_text(note.body))
        return Comment(
            id=str(note.id),
            body=body,
            marker=marker,
            author=account(note.author, maybe_desk=maybe_desk),
            url=f"{self.url(ref)}?focusedCommentId={note.id}" if ref else None,
            restriction=_visibility(note),
            created_at=moment(note.created),
        )

    def _blockers(self, fields: Fields) -> tuple[str, ...] | None:
        if fields.issuelinks is None:
            return None
        return tuple(
            self.key(link.inward_issue.key)
            for link in fields.issuelinks
            if link.inward_issue and names.same(link.type.name, self.settings.link_type)
        )


def _security_level(fields: Fields) -> str | None:
    level = fields.security
    return f"level:{level.id if isinstance(level, Named) else level}" if level else None


def _visibility(note: Note) -> str | None:
    if note.visibility:
        return f"{note.visibility.type}:{note.visibility.value}"
    for entry in note.properties or ():
        match entry.key, entry.value:
            case key, {"internal": True | "true"} if key == INTERNAL_PROPERTY:
                return INTERNAL
    return INTERNAL if note.jsd_public is False else None
