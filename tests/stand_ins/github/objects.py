"""Tickets, notes and changes as GitHub's JSON. Its times are whole seconds."""

import zlib

from tests.stand_ins.pm_tool import PEOPLE, PmTool

# `colleague` keeps their membership of the organisation private, so payloads don't show it.
ASSOCIATIONS = {"founder": "MEMBER", "colleague": "CONTRIBUTOR", "stranger": "NONE", "other-bot": "NONE"}
ACTIONS = {
    "assign": "assigned",
    "unassign": "unassigned",
    "label": "labeled",
    "unlabel": "unlabeled",
    "close": "closed",
    "reopen": "reopened",
    "request_review": "review_requested",
    "transfer": "transferred",
}
PULL_IDS = 5_000_000


def stamp(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


def login(person):
    return f"{person}[bot]" if PEOPLE[person].bot else person


def person_with(name):
    return next((person for person in PEOPLE if login(person) == name.lower()), None)


def user(person):
    return {"login": login(person), "id": PEOPLE[person].id, "type": "Bot" if PEOPLE[person].bot else "User"}


def authorship(person):
    return {"user": user(person), "author_association": ASSOCIATIONS.get(person, "COLLABORATOR")}


def repository_id(project):
    return zlib.crc32(project.encode())


def is_pull(ticket):
    return "head" in ticket.extra


def subject(kind, value):
    """The field that names whom or what a change added or removed."""
    if kind in ("assign", "unassign"):
        return {"assignee": user(value)}
    if kind in ("label", "unlabel"):
        return {"label": {"name": value}}
    return {"requested_reviewer": user(value)} if kind == "request_review" else {}


def acts(change):
    """A change as (kind, value) pairs: an opening comes with one for each assignee and label."""
    return [
        (change.kind, change.value),
        *change.ticket.extra.get("opened_with", []) * (change.kind == "open"),
    ]


class Objects(PmTool):
    def __init__(self, *, public=False, links=True):
        """Without `links` it is an older server, which has neither sub-issues nor dependencies."""
        super().__init__(public=public)
        self.links = links

    def repository(self, project):
        owner, name = project.split("/")
        # GitHub keeps the letter case that the owner chose.
        full_name = f"{owner.title()}/{name}"
        return {
            "id": repository_id(project),
            "name": name,
            "full_name": full_name,
            "private": not self.public,
        }

    def api_url(self, project):
        return f"{self.url}/repos/{self.repository(project)['full_name']}"

    def html_url(self, ticket):
        return f"{self.url}/{ticket.project}/{'pull' if is_pull(ticket) else 'issues'}/{ticket.number}"

    def issue(self, ticket):
        reasons = {"closed": "completed", "cancelled": "not_planned"}
        fields = self._shared_fields(ticket) | {
            "id": ticket.id,
            "repository_url": self.api_url(ticket.project),
            "state_reason": None if is_pull(ticket) else reasons.get(ticket.state),
            "comments": len(self.notes(ticket, "comment")),
        }
        if is_pull(ticket):
            return fields | {"pull_request": {"merged_at": self._merged_at(ticket)}}
        if self.links:
            fields["issue_dependencies_summary"] = {"total_blocked_by": len(ticket.blockers)}
            if parent := ticket.parent:
                fields["parent_issue_url"] = f"{self.api_url(parent.project)}/issues/{parent.number}"
        return fields

    def pull(self, ticket):
        merged_at = self._merged_at(ticket)
        return self._shared_fields(ticket) | {
            "id": PULL_IDS + ticket.id,
            "merged": merged_at is not None,
            "merged_at": merged_at,
            "head": {"sha": ticket.extra["head"]},
        }

    def notes(self, ticket, kind):
        return [note for note in ticket.comments if self.kind_of(ticket, note) == kind]

    def kind_of(self, ticket, note):
        return ticket.extra.get("notes", {}).get(note.id, ("comment", {}))[0]

    def note(self, ticket, note):
        kind, own = ticket.extra.get("notes", {}).get(note.id, ("comment", {}))
        fields = {"id": note.id, "body": note.body, "html_url": f"{self.html_url(ticket)}#{note.id}"}
        fields |= authorship(note.author) | own
        if kind == "review":
            return fields | {"submitted_at": stamp(note.created_at)}
        updated_at = note.updated_at or note.created_at
        return fields | {"created_at": stamp(note.created_at), "updated_at": stamp(updated_at)}

    def events(self, ticket):
        arrival = [self._event(ticket.history[0], "transfer", None)] if "moved_from" in ticket.extra else []
        return arrival + [
            self._event(change, kind, value)
            for change in ticket.history
            for kind, value in acts(change)
            if kind in ACTIONS
        ]

    def _event(self, change, kind, value):
        event = {"id": change.id, "event": ACTIONS[kind], "created_at": stamp(change.at)}
        event |= {"actor": user(change.by), **subject(kind, value)}
        if kind in ("assign", "unassign"):
            return event | {"actor": user(value), "assigner": user(change.by)}
        return event | ({"review_requester": user(change.by)} if kind == "request_review" else {})

    def _shared_fields(self, ticket):
        return authorship(ticket.author) | {
            "number": ticket.number,
            "title": ticket.title,
            "body": ticket.body or None,
            "html_url": self.html_url(ticket),
            "state": "closed" if ticket.state in ("closed", "cancelled") else "open",
            "assignees": [user(person) for person in ticket.assignees],
            "labels": [{"name": label} for label in ticket.labels],
            "created_at": stamp(ticket.created_at),
            "updated_at": stamp(ticket.updated_at),
        }

    def _merged_at(self, ticket):
        closings = (change.at for change in reversed(ticket.history) if change.kind == "close")
        return stamp(next(closings, ticket.updated_at)) if ticket.state == "closed" else None
