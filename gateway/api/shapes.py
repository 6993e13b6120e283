"""What the API's requests and lists have in common."""

from collections.abc import Callable, Sequence
from secrets import token_hex
from typing import Annotated, Any, Generic, TypeVar

from litestar import Request as AnyRequest
from litestar.di import NamedDependency
from litestar.params import QueryParameter, SkipValidation
from msgspec import Struct

from crew.principal import write_id
from crew.services import Services as CrewServices
from gateway.auth import Caller

T = TypeVar("T")

Request = AnyRequest[Caller, Any, Any]
Services = NamedDependency[SkipValidation[CrewServices]]
Limit = Annotated[int, QueryParameter(ge=1, le=1000)]
NumberCursor = Annotated[int | None, QueryParameter(ge=0, le=10**15)]
StreamCursor = Annotated[str | None, QueryParameter(pattern=r"^[1-9][0-9]{0,17}-[0-9]{1,18}\Z")]


class Body(Struct, forbid_unknown_fields=True):
    """A misspelt field is an error, not something to ignore."""


class Page(Struct, Generic[T]):
    items: list[T]
    total: int
    next: str | None


def page_of(items: list[T], total: int, limit: int, cursor_of: Callable[[T], str | None]) -> Page[T]:
    """From up to `limit + 1` items: the extra one shows that there is a next page."""
    return Page(items[:limit], total, cursor_of(items[limit - 1]) if len(items) > limit else None)


def slice_of(everything: Sequence[T], limit: int, cursor: int | None) -> Page[T]:
    end = (cursor or 0) + limit
    return Page(
        list(everything[cursor or 0 : end]), len(everything), str(end) if end < len(everything) else None
    )


def request_id(request: Request, body: Body) -> str:
    """Names a write, so that repeating a request with its `Idempotency-Key` does nothing more."""
    return write_id(
        request.user.name, request.url.path, request.headers.get("idempotency-key") or token_hex(16), body
    )
