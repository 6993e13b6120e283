"""What every request goes through: signing in, finding its issue, paging and conditional replies."""

import hashlib
import json
import re
from dataclasses import replace
from datetime import timedelta
from functools import cache
from urllib.parse import urlencode

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.stand_ins.github.objects import repository_id, stamp
from tests.stand_ins.github.site import Site
from tests.stand_ins.pm_tool import PEOPLE, SECRET, now
from tests.stand_ins.server import Reply, route

APP, APP_ID, INSTALLATION_ID = "other-bot", "7", 70
"""The one GitHub App acts as this person."""


class Problem(Exception):
    def __init__(self, status, message, headers=None):
        self.reply = Reply(status, {"message": message}, headers or {})


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def paged(request, items, render):
    size, page = min(100, int(request.query.get("per_page", 30))), int(request.query.get("page", 1))
    last = -(-len(items) // size)
    links = [
        f'<{request.path}?{urlencode(request.query | {"page": number})}>; rel="{relation}"'
        for relation, number in (("next", page + 1), ("last", last))
    ]
    body = [render(item) for item in items[(page - 1) * size : page * size]]
    return Reply(200, body, {"Link": ", ".join(links)} if page < last else {})


class Gate(Site):
    def app_settings(self):
        """The integration's section of the configuration, for the GitHub App."""
        formats = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
        key = app_key().private_bytes(*formats, serialization.NoEncryption()).decode()
        app = {"app_id": APP_ID, "private_key": key, "installation_id": INSTALLATION_ID}
        return {"url": self.url, "webhook_secret": SECRET, **app}

    def answer(self, request):
        path = request.path.removeprefix("/api/v3")
        with self.lock:
            try:
                reply = super().answer(
                    replace(request, path=self._by_name(path), headers=self._sign_in(request))
                )
            except Problem as problem:
                return problem.reply
        if request.method != "GET" or reply.status != 200:
            return reply
        reply.headers["ETag"] = f'W/"{hashlib.sha256(json.dumps(reply.json).encode()).hexdigest()}"'
        is_current = request.headers.get("if-none-match") == reply.headers["ETag"]
        return Reply(304, None, reply.headers) if is_current else reply

    def caller(self, request):
        return request.headers["caller"]

    def may_write(self, request):
        return PEOPLE[self.caller(request)].member

    def ticket(self, request, project, number):
        ticket = self.numbered.get((project.lower(), int(number)))
        if not ticket:
            raise Problem(404, "Not Found")
        if ticket.state == "deleted":
            raise Problem(410, "This issue was deleted")
        if moved := ticket.extra.get("moved_to"):
            rest = request.path.partition(f"/issues/{number}")[2]
            location = f"{self.url}/repositories/{repository_id(moved.project)}/issues/{moved.number}{rest}"
            raise Problem(
                301 if request.method == "GET" else 307, "Moved Permanently", {"Location": location}
            )
        return ticket

    def listed(self, project):
        return [
            ticket
            for ticket in self.tickets
            if ticket.project == project.lower()
            and ticket.state != "deleted"
            and "moved_to" not in ticket.extra
        ]

    def projects(self):
        return sorted({self.project, *(project for project, _ in self.numbered)})

    @route("GET", "/app")
    def get_app(self, request):
        return {"id": int(APP_ID), "slug": APP}

    @route("POST", r"/app/installations/(\d+)/access_tokens")
    def create_token(self, request, installation):
        if int(installation) != INSTALLATION_ID:
            raise Problem(404, "Not Found")
        return Reply(201, {"token": PEOPLE[APP].token, "expires_at": stamp(now() + timedelta(hours=1))})

    def _by_name(self, path):
        """Redirects name a repository by its id."""
        if not (found := re.match(r"/repositories/(\d+)", path)):
            return path
        project = next(project for project in self.projects() if repository_id(project) == int(found[1]))
        return f"/repos/{project}{path[found.end() :]}"

    def _sign_in(self, request):
        """The request's headers, and the person behind them as `caller`."""
        token = request.headers.get("authorization", "").partition(" ")[2]
        if request.path.removeprefix("/api/v3").startswith("/app"):
            try:
                jwt.decode(token, app_key().public_key(), algorithms=["RS256"], issuer=APP_ID)
            except jwt.InvalidTokenError:
                raise Problem(401, "A JSON web token could not be decoded") from None
            return request.headers
        person = next((person for person in PEOPLE.values() if person.token == token), None)
        if not person:
            raise Problem(401, "Bad credentials")
        if not (person.member or self.public) and "/repos" in request.path:
            raise Problem(404, "Not Found")
        return request.headers | {"caller": person.name}
