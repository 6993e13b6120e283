"""Who is who: our own account, logins by id, and membership."""

from contextlib import suppress
from urllib.parse import quote

from msgspec import Struct

from integrations.errors import Missing
from integrations.github.api import Api
from integrations.github.shapes import Repository, User
from integrations.model import Account, Standing


class App(Struct):
    slug: str


class Permission(Struct):
    permission: str
    role_name: str | None = None
    user: User | None = None


class People:
    def __init__(self, api: Api, app: Api | None) -> None:
        """`app` signs in as the App itself, where `api` is one of its installations."""
        self._api = api
        self._app = app
        self._me: Account | None = None
        self._logins: dict[str | None, str] = {}

    def me(self) -> Account:
        if self._me is None:
            self._me = self._bot(self._app) if self._app else self._api.get("/user", User).account()
        return self._me

    def _bot(self, app: Api) -> Account:
        """An installation may not ask `/user`. It writes as a bot named after the App."""
        login = f"{app.get('/app', App).slug}[bot]"
        with suppress(Missing):
            return self._api.get(f"/users/{quote(login)}", User).account()
        return User(login).account()

    def login(self, account: Account) -> str:
        if account.name:
            return account.name
        if account.id not in self._logins:
            self._logins[account.id] = self._api.get(f"/user/{quote(str(account.id), safe='')}", User).login
        return self._logins[account.id]

    def standing(self, repository: Repository, account: Account) -> Standing:
        is_bot = bool(account.bot) or (account.name or "").endswith("[bot]")
        with suppress(Missing):
            path = f"/repos/{repository.full_name}/collaborators/{quote(self.login(account), safe='')}"
            found = self._api.get(f"{path}/permission", Permission)
            is_bot = is_bot or bool(found.user and found.user.account().bot)
            if found.permission == "none":
                return Standing(member=False, bot=is_bot)
            if not repository.private and (found.role_name or found.permission) == "read":
                # Everyone may read a public repository, so ask outright. An outsider is `Missing`.
                return Standing(member=self._api.request("GET", path).status == 204, bot=is_bot)
            return Standing(member=True, bot=is_bot)
        return Standing(member=False, bot=is_bot)
