"""Builds the notifications of a project's history, with no tool's payloads in the way."""

import itertools
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from crew.delivery import Arrival, hear
from crew.reports import stored_report
from integrations.model import Account, Comment, Issue, Status
from integrations.notification import Event, ExternalNotification, Link
from tests.rig import team

START = datetime(2026, 1, 1, tzinfo=UTC)


def account(name, member=True, bot=False):
    return Account(id=str(sum(name.encode())), name=name, member=member, bot=bot)


HUMAN, COLLEAGUE = account("founder"), account("colleague")
STRANGER = account("stranger", member=None)
API, LEAD, CREW_BOT = account("api-bot"), account("lead-bot"), account("crew-bot")
DEPENDABOT, CI = account("dependabot", bot=True), account("ci", bot=True)


def config(**unit):
    """`lead` and `api` have accounts, and `web` has none. The integration only receives."""
    settings = {"kind": "github", "webhook_secret": "s", "account": "crew-bot", "bots": ["ci"]}
    accounts = {handle: {"gh": f"{handle}-bot"} for handle in ("api", "lead")} | {
        "founder": {"gh": "founder"}
    }
    return team({"gh": settings}, ["gh:acme/api"], accounts=accounts, **unit)


class History:
    """Each act takes a minute, changes the issue and returns the notification of it."""

    def __init__(self):
        self.issues = {}
        self._clock = (START + timedelta(minutes=n) for n in itertools.count())
        self._ids = map(str, itertools.count(1))

    def _act(self, number, event, by, changes=None, **details):
        at = next(self._clock)
        self.issues[number] = issue = replace(self.issues[number], updated_at=at, **changes or {})
        return ExternalNotification(event=event, issue=issue, actor=by, occurred_at=at, **details)

    def open(self, number, body="", by=HUMAN, repository="acme/api", **fields):
        defaults = {"title": "A title", "status": Status.OPEN, "assignees": (), "labels": (), "author": by}
        self.issues[number] = Issue(
            key=f"gh:{repository}#{number}", id=f"i{number}", body=body, **defaults | fields
        )
        return self._act(number, Event.CREATED, by)

    def assign(self, number, who, by=HUMAN):
        assignees = (*(other for other in self.issues[number].assignees if other != who), who)
        return self._act(number, Event.ASSIGNED, by, {"assignees": assignees}, assigned=(who,))

    def unassign(self, number, who, by=HUMAN):
        assignees = tuple(other for other in self.issues[number].assignees if other != who)
        return self._act(number, Event.UPDATED, by, {"assignees": assignees}, unassigned=(who,))

    def label(self, number, label, by=HUMAN):
        return self._act(
            number, Event.UPDATED, by, {"labels": (*self.issues[number].labels, label)}, labelled=(label,)
        )

    def unlabel(self, number, label, by=HUMAN):
        labels = tuple(other for other in self.issues[number].labels if other != label)
        return self._act(number, Event.UPDATED, by, {"labels": labels}, unlabelled=(label,))

    def edit(self, number, body, by=HUMAN):
        previous = self.issues[number].body
        return self._act(number, Event.UPDATED, by, {"body": body}, text_edited=True, previous_text=previous)

    def comment(self, number, text="Hello", by=HUMAN, event=Event.COMMENTED):
        return self._act(number, event, by, comment=Comment(id=next(self._ids), body=text, author=by))

    def edit_comment(self, number, original, text, by=HUMAN):
        return self._act(number, Event.UPDATED, by, comment=replace(original.comment, body=text))

    def close(self, number, by=HUMAN, status=Status.CLOSED):
        return self._act(number, Event.RESOLVED, by, {"status": status})

    def reopen(self, number, by=HUMAN):
        return self._act(number, Event.REOPENED, by, {"status": Status.OPEN})

    def delete(self, number, by=HUMAN):
        return ExternalNotification(event=Event.DELETED, issue=self.issues[number], actor=by)

    def link(self, number, blocker, present=True):
        return self._act(number, Event.UPDATED, HUMAN, link=Link(Issue(key=key(blocker)), present))

    def request_review(self, number, who, by=HUMAN):
        return self._act(number, Event.REVIEW_REQUESTED, by, reviewers=(who,))

    def fail_check(self, number, commit):
        issue = Issue(key=key(number), pull_request=True)
        return ExternalNotification(
            event=Event.CHECK_FAILED, issue=issue, commit=commit, summary="Tests failed"
        )

    def transfer(self, number, new_key, new_id=None):
        old = self.issues[number]
        changes = {"key": new_key, "id": new_id or old.id}
        return self._act(number, Event.UPDATED, HUMAN, changes, moved_from=Issue(key=old.key, id=old.id))


def key(number):
    return f"gh:acme/api#{number}"


async def tell(rig, *notifications):
    """Deliver each in turn, and return the last one's record."""
    for notification in notifications:
        arrival = Arrival("gh", [hear(rig.crew, "gh", notification)])
        result = await rig.services.notifications.submit(arrival)
    return stored_report(await rig.store.intake.delivery(result.delivery))


async def woken(rig, notification):
    """Whom this one delivery wakes, and why."""
    report = await tell(rig, notification)
    return {
        recipient.agent: recipient.reason
        for notice in report.notifications
        for recipient in notice.recipients
    }
