"""Small GitLab payloads, and an integration connected to a stand-in."""

import json
from datetime import timedelta

from integrations.gitlab import GitLab
from integrations.model import Draft

ANN = {"id": 1, "username": "ann"}
BOB = {"id": 2, "username": "bob"}


def integration(**settings):
    return GitLab("gitlab", GitLab.settings_type.model_validate(settings))


def connect(server, person="crew-bot"):
    return integration(**server.settings(person)).connect(None, None)


def draft(text, **fields):
    return Draft(text=text, marker="aa", **fields)


def item(**fields):
    return {
        "id": 700,
        "iid": 7,
        "title": "Fix it",
        "state": "opened",
        "author_id": ANN["id"],
        "assignee_ids": [],
        "labels": [],
        "confidential": False,
        "updated_at": "2026-01-31 19:03:35 +0100",
        **fields,
    }


def hook(kind, attributes, *, user=ANN, visibility=20, **fields):
    project = {
        "path_with_namespace": "Acme/Core/API",
        "web_url": "https://gitlab.com/Acme/Core/API",
        "visibility_level": visibility,
    }
    return {"object_kind": kind, "user": user, "project": project, "object_attributes": attributes, **fields}


def note(**fields):
    return {"id": 90, "note": "Hello", "noteable_type": "Issue", "author_id": ANN["id"], **fields}


def change(previous, current):
    return {"previous": previous, "current": current}


def parse(payload, event=None):
    gitlab, body = integration(), json.dumps(payload).encode()
    (notification,) = gitlab.parse(gitlab.event_headers(body, event), body)
    return notification


def age(ticket, seconds):
    """Make all that has happened to a ticket older."""
    ticket.created_at -= timedelta(seconds=seconds)
    ticket.updated_at -= timedelta(seconds=seconds)
    for comment in ticket.comments:
        comment.created_at -= timedelta(seconds=seconds)
    for act in ticket.history:
        act.at -= timedelta(seconds=seconds)
    return ticket
