"""Whether a delivery came from the site."""

from uuid import uuid4

from integrations.payload import hub_signature, matches
from integrations.protocol import Headers

SIGNATURE = "x-hub-signature"
DELIVERY = "x-atlassian-webhook-identifier"
STATIC_SECRET = "x-leadhand-secret"
"""Automation rules can't sign, so they send the secret itself in this header."""


def verify(secret: str, headers: Headers, body: bytes) -> bool:
    if SIGNATURE in headers:
        return matches(headers[SIGNATURE], hub_signature(secret, body))
    return matches(headers.get(STATIC_SECRET), secret)


def sign(secret: str, body: bytes) -> dict[str, str]:
    return {
        "content-type": "application/json",
        SIGNATURE: hub_signature(secret, body),
        DELIVERY: str(uuid4()),
    }
