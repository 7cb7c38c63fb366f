"""Who may ask the server what, how often, and how much."""

import hmac
import os
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crimescape.errors import InputError
from crimescape.reporting.maps.live import tile_url

LOOPBACK = ("127.0.0.1", "localhost", "::1")
REQUESTS_A_SECOND, BURST = 500, 2000  # for each token, and for all requests without one
MOST_BODY_BYTES = 10 * 2**20
MOST_UPLOAD_BYTES = 2**30
MOST_QUERY_BYTES = 8192
UPLOAD_PATH = "/api/upload"


@dataclass(frozen=True)
class Tokens:
    """The write token also reads."""

    read: str
    write: str

    @classmethod
    def from_environment(cls) -> "Tokens":
        read, write = (
            os.environ.get(name) or secrets.token_urlsafe(24)
            for name in ("CRIMESCAPE_READ_TOKEN", "CRIMESCAPE_TOKEN")
        )
        if read == write:
            raise InputError(
                "CRIMESCAPE_READ_TOKEN must differ from CRIMESCAPE_TOKEN, which can write."
            )
        return cls(read, write)

    def role_of(self, authorization: str) -> str | None:
        scheme, _, token = authorization.partition(" ")
        matching = (
            role
            for role in ("write", "read")
            if hmac.compare_digest(token.strip().encode(), getattr(self, role).encode())
        )
        return next(matching, None) if scheme.lower() == "bearer" else None


class Guard:
    """Checks every request before any of its body is read."""

    def __init__(self, app: ASGIApp, tokens: Tokens, hosts: Sequence[str]) -> None:
        self._app, self._tokens = app, tokens
        self._hosts = {host.lower() for host in (*LOOPBACK, *hosts)}
        self._allowance: dict[str | None, tuple[float, float]] = {}
        tiles = urlsplit(tile_url())
        self._headers = {
            # Plotly styles its figures inline; scripts come from this server alone.
            "Content-Security-Policy": (
                "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
                f"connect-src 'self'; img-src 'self' data: {tiles.scheme}://{tiles.netloc}; "
                "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
            ),
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "strict-origin",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        limit, received = MOST_UPLOAD_BYTES if scope["path"] == UPLOAD_PATH else MOST_BODY_BYTES, 0
        too_large = HTTPException(
            413, f"The body is over the limit of {limit >> 20} MB. Send it in parts."
        )

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(self._headers)
                headers.setdefault("Cache-Control", "no-store")
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._refusal(scope, headers) or (
            too_large if int(headers.get("content-length", 0)) > limit else None
        )
        answer = (
            JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            if refusal
            else self._app
        )
        await answer(scope, receive_within_limit, send_with_headers)

    def _refusal(self, scope: Scope, headers: Headers) -> HTTPException | None:
        host = headers.get("host", "").lower()
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if name not in self._hosts:
            return HTTPException(
                400, "This host name is not allowed. Start the server with --allow-host."
            )
        if headers.get("origin", f"//{host}").lower().partition("//")[2] != host:
            return HTTPException(403, "Requests from other sites are refused.")
        if len(scope["query_string"]) > MOST_QUERY_BYTES:
            return HTTPException(414, f"The query is over the limit of {MOST_QUERY_BYTES} bytes.")
        role = scope["role"] = self._tokens.role_of(headers.get("authorization", ""))
        if not self._within_rate(role):
            return HTTPException(
                429,
                f"Over {REQUESTS_A_SECOND} requests a second. Send larger batches.",
                {"Retry-After": "1"},
            )
        if role is None and scope["path"].startswith("/api"):
            return HTTPException(
                401,
                "Send a token as `Authorization: Bearer TOKEN`.",
                {"WWW-Authenticate": "Bearer"},
            )
        if role != "write" and scope["method"] not in {"GET", "HEAD"}:
            return HTTPException(403, "This needs the write token.")
        return None

    def _within_rate(self, role: str | None) -> bool:
        now = time.monotonic()
        left, then = self._allowance.get(role, (BURST, now))
        left = min(BURST, left + (now - then) * REQUESTS_A_SECOND)
        self._allowance[role] = (max(left - 1, 0), now)
        return left >= 1
