"""The gateway's ASGI application: webhooks at the door, and Litestar for all else."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

from litestar import Litestar, get
from litestar.connection import ASGIConnection
from litestar.di import Provide
from litestar.middleware import AbstractAuthenticationMiddleware, AuthenticationResult, DefineMiddleware
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, SecurityScheme
from litestar.types import ASGIApp

from crew.services import Services
from gateway import problems, webhooks
from gateway.api import agents, deliveries, issues, status
from gateway.auth import Tokens

LARGEST_REQUEST = 8_000_000


class _Authentication(AbstractAuthenticationMiddleware):
    def __init__(self, app: ASGIApp, tokens: Tokens) -> None:
        super().__init__(app, exclude_http_methods=[])
        self._tokens = tokens

    async def authenticate_request(
        self, connection: ASGIConnection[Any, Any, Any, Any]
    ) -> AuthenticationResult:
        return AuthenticationResult(self._tokens.caller(connection.headers.get("authorization", "")), None)


def create_app(services: Services, admin_token: str) -> Callable[..., Awaitable[None]]:
    @get("/healthz", exclude_from_auth=True, include_in_schema=False)
    async def is_alive() -> dict[str, str]:
        return {"status": "ok"}

    @get("/readyz", exclude_from_auth=True, include_in_schema=False)
    async def is_ready() -> dict[str, str]:
        await services.store.check()
        return {"status": "ok"}

    api = Litestar(
        [is_alive, is_ready, *deliveries.HANDLERS, *agents.HANDLERS, *issues.HANDLERS, *status.HANDLERS],
        dependencies={"services": Provide(lambda: services, sync_to_thread=False)},
        middleware=[DefineMiddleware(_Authentication, tokens=Tokens(services.crew, admin_token))],
        exception_handlers={Exception: problems.respond},
        request_max_body_size=LARGEST_REQUEST,
        logging_config=None,
        openapi_config=OpenAPIConfig(
            title="Leadhand",
            version=version("leadhand"),
            use_handler_docstrings=True,
            render_plugins=[JsonRenderPlugin()],
            components=Components(security_schemes={"token": SecurityScheme(type="http", scheme="bearer")}),
            security=[{"token": []}],
        ),
    )
    door = webhooks.Webhooks(services.crew, services.notifications)

    async def app(scope: Any, receive: Any, send: Any) -> None:
        await (door if scope["path"].startswith(webhooks.PREFIX) else api)(scope, receive, send)

    return app
