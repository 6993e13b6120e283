"""Small payloads, and an integration to read them."""

import json
from datetime import timedelta

from integrations.github import GitHub
from integrations.github.settings import GitHubSettings
from integrations.model import Draft


def github(**settings):
    return GitHub("github", GitHubSettings.model_validate(settings))


def connect(settings):
    return github(**settings).connect(None, None)


def draft(text="Hello", **fields):
    return Draft(text=text, marker="aa", **fields)


def user(login):
    return {"login": login, "id": sum(login.encode())}


def repository(name="Acme/API", *, private=False):
    return {"id": 1, "full_name": name, "private": private}


def issue(**fields):
    return {"id": 70, "number": 7, "state": "open", "user": user("author"), **fields}


def payload(action, *, by="sender", **fields):
    return json.dumps({"action": action, "repository": repository(), "sender": user(by), **fields}).encode()


def parse(event, action, **fields):
    (notification,) = github().parse({"x-github-event": event}, payload(action, **fields))
    return notification


def drain(client, cursor, project="acme/api"):
    """Poll until there is no more. Returns the notifications and the cursor."""
    page = client.poll(project, cursor)
    later, cursor = drain(client, page.cursor, project) if page.more else ([], page.cursor)
    return page.notifications + later, cursor


def age(ticket, seconds):
    """Move a ticket and all that has happened to it into the past."""
    times = [(ticket, "created_at"), (ticket, "updated_at"), *((change, "at") for change in ticket.history)]
    times += [(note, field) for note in ticket.comments for field in ("created_at", "updated_at")]
    for owner, field in times:
        if time := getattr(owner, field):
            setattr(owner, field, time - timedelta(seconds=seconds))
    return ticket
