"""From a webhook's bytes to a typed payload, and the signature scheme that several tools share."""

import codecs
import hmac
from typing import TypeVar

import msgspec

from integrations.errors import NotJson, Unreadable

T = TypeVar("T")


class AnyObject(msgspec.Struct):
    """Decodes from every JSON object, and from nothing else."""


def decode(body: bytes, shape: type[T]) -> T:
    """Read the fields that `shape` names and skip the rest. Raises `NotJson` or `Unreadable`."""
    try:
        return msgspec.json.decode(body.removeprefix(codecs.BOM_UTF8), type=shape)
    except msgspec.ValidationError as error:
        if shape is AnyObject:
            raise NotJson("The body is JSON, but not an object.") from error
        decode(body, AnyObject)  # Decoding stopped at the mismatch; the rest may not be JSON at all.
        raise Unreadable(str(error)) from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise NotJson(f"The body is not JSON: {error}.") from error
    except RecursionError as error:
        raise NotJson("The body is nested too deeply.") from error


def hub_signature(secret: str, body: bytes) -> str:
    """The WebSub signature of a body: `sha256=` and its HMAC in hex."""
    return "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()


def matches(given: str | None, expected: str) -> bool:
    """Compare a header with a secret value in constant time."""
    return given is not None and hmac.compare_digest(given.encode(), expected.encode())
