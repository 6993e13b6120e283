"""What an act did, from its changelog entry or its comment. Webhooks and polls share this."""

from integrations.jira.reader import Reader, account
from integrations.jira.shapes import Fields, Item, Note, Ticket, User, moment
from integrations.jira.wiki import unmark
from integrations.model import Account, Issue
from integrations.notification import Event, ExternalNotification

_PARENT_FIELDS = ("parent", "issueparentassociation", "epic link")


def changed(reader: Reader, ticket: Ticket, issue: Issue, items: list[Item]) -> ExternalNotification:
    """The act that made these changes, without its actor and time. `issue` is the ticket, read."""
    # `field` is localized and its case varies, but Data Center gives no `fieldId`.
    by_field = {(name or "").lower(): item for item in items for name in (item.name, item.field_id)}
    act = ExternalNotification(event=Event.UPDATED, issue=issue)
    if item := by_field.get("assignee"):
        act.assigned = _assignee(item.new, item.new_text, ticket.fields)
        act.unassigned = _assignee(item.old, item.old_text, ticket.fields)
    if item := by_field.get("labels"):
        before, after = _labels(item.old_text), _labels(item.new_text)
        act.labelled = tuple(label for label in after if label not in before)
        act.unlabelled = tuple(label for label in before if label not in after)
    if item := by_field.get("description"):
        act.text_edited, act.previous_text = True, unmark(item.old_text or "")[0]
    if (item := by_field.get("key")) and item.old_text:
        act.moved_from = Issue(key=reader.key(item.old_text), id=issue.id)
    act.orphaned = any(by_field[name].cleared for name in _PARENT_FIELDS if name in by_field)
    turn = _turn(by_field.get("status"), by_field.get("resolution"), ticket.fields)
    act.event = turn or (Event.ASSIGNED if act.assigned else Event.UPDATED)
    return act


def commented(
    reader: Reader, note: Note, ticket: Ticket | None, act: ExternalNotification, *, edited: bool
) -> ExternalNotification:
    """`act` with the comment in it. Its time is the comment's own, so that twins and polls agree."""
    maybe_desk = ticket is None or ticket.fields.service_desk
    act.comment = reader.comment(note, ticket.key if ticket else None, maybe_desk=maybe_desk)
    act.event = Event.UPDATED if edited else Event.COMMENTED
    writer = (note.update_author if edited else None) or note.author
    act.actor = account(writer, maybe_desk=maybe_desk) or act.actor
    act.occurred_at = moment(note.updated if edited else note.created) or act.occurred_at
    return act


def _turn(status: Item | None, resolution: Item | None, fields: Fields) -> Event | None:
    """Whether the issue was resolved or reopened, as far as the entry shows.

    It lacks the old status's category, so the resolution tells Open to Done from Resolved to Closed.
    """
    if fields.status is None:
        return None
    if fields.status.category != "done":
        return Event.REOPENED if resolution and resolution.cleared else None
    if resolution:
        return Event.RESOLVED if not resolution.cleared and (status or not resolution.old) else None
    arrived = status is not None and str(status.new) == str(fields.status.id)
    return Event.RESOLVED if arrived and not fields.resolution else None


def _assignee(identity: int | str | None, display: str | None, fields: Fields) -> tuple[Account, ...]:
    """An entry has only an id, which on Data Center is not the name. The snapshot may have both."""
    if not identity:
        return ()
    user = fields.assignee
    known = user if isinstance(user, User) and identity in (user.account_id, user.key, user.name) else None
    return (account(known, maybe_desk=fields.service_desk) or Account(id=str(identity), display=display),)


def _labels(text: str | None) -> dict[str, None]:
    return dict.fromkeys((text or "").strip('"').split())
