"""The fastest that this server can take a webhook: check the signature, and keep nothing."""

import hmac
import socket
import sys

import uvicorn
import uvloop


async def app(scope, receive, send):
    body, more = b"", True
    while more:
        message = await receive()
        body, more = body + message["body"], message["more_body"]
    expected = b"sha256=" + hmac.digest(sys.argv[2].encode(), body, "sha256").hex().encode()
    status = 202 if hmac.compare_digest(dict(scope["headers"])[b"x-hub-signature-256"], expected) else 401
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-length", b"2")]})
    await send({"type": "http.response.body", "body": b"{}"})


if __name__ == "__main__":
    config = uvicorn.Config(
        app, lifespan="off", log_level="warning", proxy_headers=False, server_header=False
    )
    uvloop.run(uvicorn.Server(config).serve([socket.socket(fileno=int(sys.argv[1]))]))
