"""Webhook signatures. GitHub signs the body as sent, form-encoded or not."""

from uuid import uuid4

from integrations.payload import hub_signature, matches
from integrations.protocol import Headers

SIGNATURE = "x-hub-signature-256"
DELIVERY = "x-github-delivery"


def verify(secret: str, headers: Headers, body: bytes) -> bool:
    """Whether the SHA-256 signature fits. The legacy SHA-1 header is never enough."""
    return matches(headers.get(SIGNATURE), hub_signature(secret, body))


def sign(secret: str | None, body: bytes) -> dict[str, str]:
    signature = {SIGNATURE: hub_signature(secret, body)} if secret else {}
    return {"content-type": "application/json", DELIVERY: str(uuid4()), **signature}
