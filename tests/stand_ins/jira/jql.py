"""As much of JQL as the client has reason to send. Anything else is a `ValueError`."""

import re

from tests.stand_ins.jira.site import millis

_QUERY = re.compile(r'project = "(\w+)"(?: AND (.+?))?(?: ORDER BY (key|updated) (ASC|DESC))?')


def select(jql, tickets, person):
    if not (query := _QUERY.fullmatch(jql)):
        raise ValueError(jql)
    project, condition, order, direction = query.groups()
    test = _test(condition, person) if condition else lambda ticket: True
    found = [ticket for ticket in tickets if ticket.project == project and test(ticket)]
    found.sort(key=lambda t: t.updated_at if order == "updated" else t.number, reverse=direction != "ASC")
    return found


def _test(condition, person):
    if either := re.fullmatch(r"\((.+) OR (.+)\)", condition):
        one, other = (_test(part, person) for part in either.groups())
        return lambda ticket: one(ticket) or other(ticket)
    if since := re.fullmatch(r"updated >= (\d+)", condition):
        return lambda ticket: millis(ticket.updated_at) >= int(since[1])
    if text := re.fullmatch(r'text ~ "([\w ]+)"', condition):
        return lambda ticket: set(text[1].lower().split()) <= _words(ticket)
    if condition == "statusCategory != 3":
        return lambda ticket: ticket.state == "open"
    if condition == "creator = currentUser()":
        return lambda ticket: ticket.author == person
    raise ValueError(condition)


def _words(ticket):
    texts = [ticket.title, ticket.body, *(note.body for note in ticket.comments)]
    return set(re.findall(r"\w+", " ".join(texts).lower()))
