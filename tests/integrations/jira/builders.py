"""Small payloads, and clients on the stand-ins."""

import json

from integrations.jira import Jira
from integrations.model import Draft, IssueType, split_key

SITE = "https://jira.example.com/tracker"
WHEN = "2024-07-31T14:38:13.985+0700"


def jira(**settings):
    return Jira("jira", Jira.settings_type.model_validate({"url": SITE, "webhook_secret": "s3", **settings}))


def connect(server, person="crew-bot", **settings):
    return jira(**{**server.settings(person), **settings}).connect(None, None)


def draft(text="Hello", **fields):
    return Draft(text=text, marker="aa11", **fields)


def create(client, type=IssueType.TASK, parent=None, project="ENG"):
    return split_key(client.create(project, "A\ntitle", draft(), type, parent).key)[1]


def status(name, category):
    return {"id": "7", "name": name, "statusCategory": {"key": category}}


def issue(**fields):
    return {"id": "10001", "key": "ENG-1", "fields": {"status": status("To Do", "new"), **fields}}


def note(**fields):
    address = f"{SITE}/rest/api/2/issue/10001/comment/55"
    return {"self": address, "id": "55", "body": "Hi", "created": WHEN, "updated": WHEN, **fields}


def item(field, old=None, new=None, **more):
    return {"field": field, "from": old, "fromString": old, "to": new, "toString": new, **more}


def parse(payload, **settings):
    (notification,) = jira(**settings).parse({}, json.dumps(payload).encode())
    return notification


def hook(event, settings=None, **payload):
    return parse({"webhookEvent": event, **payload}, **settings or {})


def updated(*items, **fields):
    return hook("jira:issue_updated", issue=issue(**fields), changelog={"items": items})
