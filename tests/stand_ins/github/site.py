"""What people do on GitHub, and the webhooks that follow."""

import hashlib
import hmac
import json
import uuid
from urllib.parse import urlencode

from tests.stand_ins.github.objects import (
    ACTIONS,
    Objects,
    acts,
    is_pull,
    login,
    repository_id,
    stamp,
    subject,
    user,
)
from tests.stand_ins.pm_tool import PEOPLE, SECRET, Note, now

ISSUE_ACTIONS = ACTIONS | {"open": "opened", "edit": "edited", "delete": "deleted"}
NOTE_ACTIONS = {"comment": "created", "edit_comment": "edited", "delete_comment": "deleted"}


class Site(Objects):
    """Closing a pull request merges it, and cancelling one closes it unmerged."""

    kind = "github"
    project = "acme/api"

    def __init__(self, *, form_encoded=False, **options):
        super().__init__(**options)
        self.form_encoded = form_encoded
        self.numbered = {}
        self.by_id = {}
        """Each ticket under its own id and under those of its notes."""

    def settings(self, person="crew-bot"):
        return {"url": self.url, "token": PEOPLE[person].token, "webhook_secret": SECRET}

    def account(self, person, *, token=False):
        return {"name": login(person), "token": PEOPLE[person].token} if token else login(person)

    def mention(self, person):
        return f"@{login(person)}"

    def ref(self, ticket):
        return f"{ticket.project}#{ticket.number}"

    # What people do on GitHub alone.

    def open_pull(self, title, body="", *, head="a" * 40, **fields):
        return self.open(title, body, extra={"head": head}, **fields)

    def request_review(self, pull, person, *, by="founder"):
        with self.lock:
            self.record("request_review", pull, by, person)

    def review(self, pull, body="", *, state="APPROVED", by="founder"):
        return self._add_note(pull, "review", body, by, state=state)

    def comment_on_line(self, pull, body, *, path="app.py", line=1, review=None, by="founder"):
        fields = {"path": path, "original_line": line, "pull_request_review_id": review and review.id}
        return self._add_note(pull, "line", body, by, **fields)

    def fail_check(self, pull, name="tests"):
        """One failed job of GitHub Actions, which is announced three times."""
        listed = {"number": pull.number, "base": {"repo": {"id": repository_id(pull.project)}}}
        suite = {"head_sha": pull.extra["head"], "conclusion": "failure", "pull_requests": [listed]}
        run = suite | {"name": name, "html_url": f"{self.url}/{pull.project}/actions/runs/1"}
        checks = {
            "check_run": run | {"completed_at": stamp(now())},
            "check_suite": suite | {"updated_at": stamp(now())},
            "workflow_run": run | {"updated_at": stamp(now())},
        }
        for event, check in checks.items():
            self._send(self._webhook(event, "completed", pull.project, pull.author, {event: check}))

    def nest(self, child, parent, *, by="founder"):
        """Give the child this parent, or with `None` none. Its `updated_at` stays as it is."""
        with self.lock:
            former, child.parent = child.parent, parent
            for other, verb in ((former, "removed"), (parent, "added")):
                if other:
                    ends = {f"parent_issue_{verb}": "sub_issue", f"sub_issue_{verb}": "parent_issue"}
                    tickets = {"sub_issue": child, "parent_issue": other}
                    self._send(*self._both_ends("sub_issues", ends, tickets, by))

    def transfer(self, ticket, project, *, by="founder"):
        """Returns the issue in its new repository, where it has another id and number."""
        with self.lock:
            kept = {name: getattr(ticket, name) for name in ("assignees", "labels", "comments", "created_at")}
            extra = {"moved_from": ticket, "moved_by": by}
            moved = self.open(
                ticket.title, ticket.body, by=ticket.author, project=project, extra=extra, **kept
            )
            changes = {"new_issue": self.issue(moved), "new_repository": self.repository(project)}
            fields = {"issue": self.issue(ticket), "changes": changes}
            ticket.extra["moved_to"] = moved
            self._send(self._webhook("issues", "transferred", ticket.project, by, fields))
            return moved

    def record(self, kind, ticket, by, value=None, previous=None):
        if kind == "open":
            self.numbered[ticket.project, ticket.number] = ticket
            self.by_id |= {item.id: ticket for item in (ticket, *ticket.comments)}
            if "moved_from" not in ticket.extra:
                assigned = [("assign", person) for person in ticket.assignees]
                ticket.extra["opened_with"] = assigned + [("label", label) for label in ticket.labels]
        elif kind == "comment":
            self.by_id[value.id] = ticket
        super().record(kind, ticket, by, value, previous)

    def _add_note(self, pull, kind, body, by, **fields):
        with self.lock:
            note = Note(next(self._ids), by, body)
            pull.extra.setdefault("notes", {})[note.id] = (kind, fields)
            pull.comments.append(note)
            self.record("comment", pull, by, note)
            return note

    # Webhooks.

    def webhooks(self, change):
        if change.kind in NOTE_ACTIONS:
            return self._note_webhooks(change)
        if change.kind in ("link", "unlink"):
            verb = "added" if change.kind == "link" else "removed"
            ends = {f"blocked_by_{verb}": "blocked_issue", f"blocking_{verb}": "blocking_issue"}
            tickets = {"blocked_issue": change.ticket, "blocking_issue": change.value}
            return self._both_ends("issue_dependencies", ends, tickets, change.by)
        return [self._issue_webhook(change, kind, value) for kind, value in acts(change)]

    def _issue_webhook(self, change, kind, value):
        ticket, by, fields = change.ticket, change.by, subject(kind, value)
        if kind == "edit":
            fields["changes"] = {"body": {"from": change.previous}}
        if kind == "open" and (old := ticket.extra.get("moved_from")):
            fields["changes"] = {"old_issue": self.issue(old), "old_repository": self.repository(old.project)}
            by = ticket.extra["moved_by"]
        if is_pull(ticket):
            event, fields["pull_request"] = "pull_request", self.pull(ticket)
        else:
            event, fields["issue"] = "issues", self.issue(ticket)
        return self._webhook(event, ISSUE_ACTIONS[kind], ticket.project, by, fields)

    def _note_webhooks(self, change):
        ticket, action = change.ticket, NOTE_ACTIONS[change.kind]
        kind, note = self.kind_of(ticket, change.value), self.note(ticket, change.value)
        fields = {"changes": {"body": {"from": change.previous}}} if action == "edited" else {}

        def webhook(event, action, **more):
            return self._webhook(event, action, ticket.project, change.by, fields | more)

        if kind == "comment":
            return [webhook("issue_comment", action, issue=self.issue(ticket), comment=note)]
        fields["pull_request"] = self.pull(ticket)
        if kind == "line":
            return [webhook("pull_request_review_comment", action, comment=note)]
        fields["review"] = note | {"state": note["state"].lower(), "body": note["body"] or None}
        if action == "created":
            return [
                webhook("pull_request_review", "submitted"),
                webhook("pull_request_review", "edited", changes={}),
            ]
        return [webhook("pull_request_review", action)]

    def _both_ends(self, event, ends, tickets, by):
        """Each end's repository tells of a link. `ends` maps an action to the end that sends it."""
        issues = {name: self.issue(ticket) for name, ticket in tickets.items()}
        webhooks = []
        for action, near in ends.items():
            (far,) = tickets.keys() - {near}
            fields = issues | {f"{far}_repo": self.repository(tickets[far].project)}
            webhooks.append(self._webhook(event, action, tickets[near].project, by, fields))
        return webhooks if self.links else []

    def _webhook(self, event, action, project, by, fields):
        text = json.dumps(
            {"action": action, **fields, "repository": self.repository(project), "sender": user(by)}
        )
        body = (urlencode({"payload": text}) if self.form_encoded else text).encode()
        headers = {
            "Content-Type": "application/x-www-form-urlencoded" if self.form_encoded else "application/json",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": str(uuid.uuid4()),
            "X-Hub-Signature-256": "sha256=" + hmac.new(SECRET.encode(), body, hashlib.sha256).hexdigest(),
        }
        return headers, body

    def _send(self, *webhooks):
        for webhook in webhooks:
            self.sent.append(webhook)
            if self.hook_url:
                self.dispatch(webhook)
