"""Middleware for access checks, size limits, metrics and logging."""

import asyncio
import base64
import hmac
import ipaddress
import json
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shiyi.core.errors import log

STALL_SECONDS = 20

# Label Studio sends its events without the password, and they are only acknowledged.
_OPEN_PATHS = {"/", "/health", "/docs", "/openapi.json", "/webhook"}
# Label Studio sends all selected tasks at once, with their annotations and predictions.
_TASKS_PATH, _TASKS_BYTES = "/predict", 64 * 2**20
# Label Studio does not show error replies, so these are logged too.
_LOGGED_STATUSES = {400, 401, 403, 408, 413, 422, 499, 503}
# The names by which Docker's and Podman's containers reach their host. No site can own them.
_CONTAINER_HOSTS = {"host.docker.internal", "host.containers.internal"}


class Gate:
    """ASGI middleware that refuses unauthorised or oversized requests before reading the body.

    Args:
        hosts: The names allowed in the Host and Origin headers, besides this machine's own. The
            headers are not checked if this is None or if a token is required.
        observe: Called with each request's route, status and duration in seconds.
    """

    def __init__(
        self,
        app: ASGIApp,
        token: str | None,
        hosts: Collection[str] | None,
        max_bytes: int,
        observe: Callable[[str, int, float], None] | None = None,
    ) -> None:
        self._app, self._token, self._max_bytes, self._observe = app, token, max_bytes, observe
        self._hosts = None if token or hosts is None else {host_name(host) for host in hosts} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status, received, unfinished = time.monotonic(), 500, 0, True
        max_bytes = max(self._max_bytes, _TASKS_BYTES if scope["path"] == _TASKS_PATH else 0)

        async def receive_within_limit() -> Message:
            nonlocal received, unfinished
            try:
                message = await asyncio.wait_for(receive(), STALL_SECONDS if unfinished else None)
            except TimeoutError:
                detail = (
                    f"the request body stalled for {STALL_SECONDS} seconds; send the request again"
                )
                raise HTTPException(408, detail, {"Connection": "close"}) from None
            unfinished = message.get("more_body", False)
            if (received := received + len(message.get("body", b""))) > max_bytes:
                raise HTTPException(413, _too_large(max_bytes))
            return message

        async def send_noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            if status in _LOGGED_STATUSES and "body" in message:
                log.warning(
                    f"refused a request ({status}): {json.loads(message['body'])['detail']}"
                )
            await send(message)

        try:
            answer = self._refusal(scope, max_bytes) or self._app
            return await answer(scope, receive_within_limit, send_noting_status)
        finally:
            if self._observe:
                # Count by route, since clients can send any number of distinct paths.
                route = getattr(scope.get("route"), "path", "other")
                self._observe(route, status, time.monotonic() - started)

    def _refusal(self, scope: Scope, max_bytes: int) -> Response | None:
        headers = Headers(scope=scope)
        if self._hosts is not None and (foreign := _foreign_header(headers, self._hosts)):
            detail = (
                f"the request's {foreign.title()} header {headers.get(foreign, '')[:100]!r} is not "
                "allowed. Behind a proxy, set SHIYI_TOKEN, or pass the proxy's name to `shiyi "
                "serve --allow-host`"
            )
            return JSONResponse({"detail": detail}, 403)
        if self._token and scope["path"] not in _OPEN_PATHS:
            offered = _offered_token(headers.get("authorization", ""))
            if not hmac.compare_digest(offered, self._token.encode()):
                detail = (
                    "the access token is missing or wrong; send it in the header 'Authorization: "
                    "Bearer TOKEN', or as the password of basic authentication"
                )
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > max_bytes:
            return JSONResponse({"detail": _too_large(max_bytes)}, 413)
        return None


def host_name(address: str) -> str:
    """Return the lower-case host name from a Host header or a URL, or "" if there is none."""
    with suppress(ValueError):
        return urlsplit(address if "://" in address else f"//{address}").hostname or ""
    return ""


def _foreign_header(headers: Headers, allowed: Collection[str]) -> str | None:
    """Return which header, "host" or "origin", names a site that is not allowed, or None.

    This stops a page on another site from calling a local server, even by DNS rebinding.
    """
    host, origin = headers.get("host", "localhost"), headers.get("origin")
    name = host_name(host)
    is_local = name == "localhost" or name in _CONTAINER_HOSTS
    with suppress(ValueError):
        is_local = ipaddress.ip_address(name).is_loopback
    if not (is_local or name in allowed):
        return "host"
    if origin is None or origin == f"http://{host}" or host_name(origin) in allowed:
        return None
    return "origin"


def _too_large(max_bytes: int) -> str:
    return f"the request body is over the limit of {max_bytes:,} bytes; send less at a time"


def _offered_token(authorization: str) -> bytes:
    """Return an Authorization header's bearer token, or its password (for Label Studio)."""
    scheme, _, credentials = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).partition(b":")[2]
    return credentials.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
