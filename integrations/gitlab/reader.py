"""The reads that the client and polling share."""

import time
from collections.abc import Iterator
from urllib.parse import quote

from integrations.errors import Missing
from integrations.gitlab.api import Api
from integrations.gitlab.references import ISSUE, Ref, Site, from_text, project_path
from integrations.gitlab.shapes import Note, Project, Row, User, View
from integrations.model import Account, Issue

VISIBILITY_SECONDS = 30
"""How long a project's visibility is remembered. It decides who counts as a member."""
MAX_MOVES = 10


class Reader:
    def __init__(self, site: Site, api: Api) -> None:
        self.site = site
        self.api = api
        self._views: dict[str, tuple[float, View]] = {}
        self._users: dict[str, User] = {}

    def project(self, name: str) -> Project:
        project = self.api.get(project_path(name), Project)
        self._views[name] = time.monotonic() + VISIBILITY_SECONDS, View(self.site, project.public)
        return project

    def view(self, project: str) -> View:
        if project not in self._views or self._views[project][0] < time.monotonic():
            self.project(project)
        return self._views[project][1]

    def row(self, ref: Ref) -> Row:
        return self.api.get(ref.path, Row)

    def snapshot(self, row: Row, links: list[Row] | None = None) -> Issue:
        """The issue, with its blockers if its links are given."""
        issue = self.view(row.ref.project).snapshot(row)
        if links is not None:
            blockers = (link.ref for link in links if link.link_type == "is_blocked_by")
            issue.blocked_by = tuple(map(self.site.key, blockers))
        return issue

    def links(self, ref: Ref) -> list[Row]:
        return self.api.get(f"{ref.path}/links", list[Row]) if ref.sigil == ISSUE else []

    def notes(self, ref: Ref, order_by: str = "created_at") -> Iterator[Note]:
        """Comments and system notes, newest first."""
        return self.api.pages(f"{ref.path}/notes", list[Note], order_by=order_by, sort="desc")

    def follow(self, row: Row) -> Row:
        """The issue that this one has become by being moved, or itself."""
        for _ in range(MAX_MOVES):
            if not row.moved_to_id:
                return row
            row = self._copy_of(row)
        raise Missing(f"{row.ref} was moved more than {MAX_MOVES} times.")

    def _copy_of(self, row: Row) -> Row:
        # Only administrators may read an issue by its id. For others, a system note names the copy.
        for note in self.notes(row.ref):
            if note.system and note.body.startswith("moved to "):
                ref = from_text(note.body.removeprefix("moved to "), row.ref.project)
                if ref and (copy := self.row(ref)).id == row.moved_to_id:
                    return copy
        raise Missing(f"{row.ref} was moved to a project that the token can't see.")

    def user_id(self, account: Account) -> str:
        if account.id:
            return account.id
        name = (account.name or "").lower()
        if f"@{name}" not in self._users:
            # A blank name lists every user.
            listed = self.api.get("/users", list[User], username=name)
            if not (user := next((user for user in listed if user.username.lower() == name), None)):
                raise Missing(f"GitLab has no user named {name}.")
            self._users[f"@{name}"] = user
        return str(self._users[f"@{name}"].id)

    def user(self, account: Account) -> User:
        """The account's own page, which alone says whether it is a bot."""
        number = self.user_id(account)
        if number not in self._users:
            self._users[number] = self.api.get(f"/users/{quote(number, safe='')}", User)
        return self._users[number]
