"""GitLab's two proofs of origin: a secret token sent as it is, and a signature."""

import base64
import hmac
import time
import uuid

from integrations.gitlab.settings import GitLabSettings
from integrations.payload import matches
from integrations.protocol import Headers

MAX_SKEW = 300
"""Seconds between a signature's timestamp and our clock, past which it counts as a replay."""


def verify(settings: GitLabSettings, headers: Headers, body: bytes) -> bool:
    """A signature that we can check decides. Without one the secret token does."""
    try:
        if settings.signing_key and "webhook-signature" in headers:
            return _is_signed(settings.signing_key, headers, body)
        secret = settings.webhook_secret
        return secret is not None and matches(headers.get("x-gitlab-token"), secret.get_secret_value())
    except (ValueError, OverflowError):  # A timestamp that is no number, or a header that is no text.
        return False


def sign(settings: GitLabSettings, body: bytes) -> dict[str, str]:
    delivery = str(uuid.uuid4())
    headers = {"idempotency-key": delivery}
    if settings.signing_key:
        timestamp = str(int(time.time()))
        headers["webhook-id"] = delivery
        headers["webhook-timestamp"] = timestamp
        headers["webhook-signature"] = _signature(settings.signing_key, delivery, timestamp, body)
    elif settings.webhook_secret:
        headers["x-gitlab-token"] = settings.webhook_secret.get_secret_value()
    return headers


def delivery_id(headers: Headers) -> str | None:
    # Never X-Gitlab-Event-UUID, which different events of one chain share.
    return headers.get("webhook-id") or headers.get("idempotency-key") or None


def _is_signed(key: bytes, headers: Headers, body: bytes) -> bool:
    timestamp = headers.get("webhook-timestamp", "")
    if abs(time.time() - int(timestamp)) > MAX_SKEW:
        return False
    expected = _signature(key, headers.get("webhook-id", ""), timestamp, body)
    return any(matches(given, expected) for given in headers["webhook-signature"].split())


def _signature(key: bytes, delivery: str, timestamp: str, body: bytes) -> str:
    digest = hmac.digest(key, f"{delivery}.{timestamp}.".encode() + body, "sha256")
    return "v1," + base64.b64encode(digest).decode()
