"""This module decides which requests reach the routes, and sets the replies' security headers."""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ragkit.core.errors import ConfigError
from ragkit.server.responses import error_response

_MAX_BODY_BYTES = 1_000_000
_MAX_BODY_SECONDS = 30
_PUBLIC_PATHS = re.compile(r"/|/static/[\w.-]+|/docs|/openapi\.json")  # these hold no data
_HOST_HEADER = re.compile(r"(?:\[([^\]]+)\]|([^:]+))(?::\d+)?")
# A container reaches this machine's loopback by these names. No site can own one under .internal.
_CONTAINER_HOSTS = ("host.docker.internal", "host.containers.internal")
_ORIGIN = re.compile(r"[a-z][a-z+.-]*://[^/*\s@]+")
_JSON_CONTENT_TYPE = re.compile(r"application/json\s*(;|$)", re.I)
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; "
    "object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def is_loopback(host: str) -> bool:
    """Return whether a host name or an IP address is this machine's loopback."""
    try:
        return ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def validate_access_options(token: str | None, hosts: Collection[str]) -> None:
    """Raise a `ConfigError` for a token or a host name that no request could match."""
    if token is not None and not (isinstance(token, str) and re.fullmatch("[!-~]+", token)):
        raise ConfigError("A token is one or more ASCII letters, digits and signs, with no space.")
    if isinstance(hosts, str) or any("/" in host or host.count(":") == 1 for host in hosts):
        raise ConfigError('hosts= takes a list of bare names, such as ["docs.example.com"].')


def normalize_origins(origins: Collection[str]) -> list[str]:
    """Return origins as browsers send them, or raise a `ConfigError` for one that is not."""
    normalized = [origin.lower().removesuffix("/") for origin in origins]
    if isinstance(origins, str) or not all(map(_ORIGIN.fullmatch, normalized)):
        raise ConfigError(
            'Name each origin by its scheme, host and any port, as in ["http://localhost:3000"].'
        )
    return normalized


class GuardMiddleware:
    """This ASGI middleware checks each request's host, origin, token and body.

    It also turns any error that no route expected into a reply with no traceback.
    """

    def __init__(
        self, app: ASGIApp, *, token: str | None, hosts: Collection[str], origins: Collection[str]
    ) -> None:
        self._app, self._origins = app, origins
        self._token = token
        self._hosts = {host.lower() for host in hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                headers = MutableHeaders(scope=message)
                for name, value in _SECURITY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            headers = Headers(scope=scope)
            self._check_host(headers, scope)
            _check_origin(headers, self._origins)
            self._check_token(headers, scope)
            if not _is_upload(scope):  # That route streams its body, within limits of its own.
                receive = _replay_body(await _read_body(Request(scope, receive)), receive)
            await self._app(scope, receive, send_with_headers)
        except Exception as error:
            if started:
                raise
            await error_response(error)(scope, receive, send_with_headers)

    def _check_host(self, headers: Headers, scope: Scope) -> None:
        """Refuse an unknown `Host`, to stop DNS rebinding.

        Any web page can point a name of its own at loopback. It cannot know the token, so with a
        token and no list of hosts, every name is accepted.
        """
        if self._token and not self._hosts:
            return
        match = _HOST_HEADER.fullmatch(headers.get("host", "").lower())
        name = (match[1] or match[2]) if match else ""
        if name in self._hosts:
            return
        if not (is_loopback(name) or name in _CONTAINER_HOSTS):
            remedy = (
                "add the name to hosts="
                if self._hosts
                else "give the server a token (leave out --no-token, or pass token=)"
            )
            raise HTTPException(
                403,
                f"This server does not answer to the host {name!r}. Use localhost, or {remedy}.",
            )
        address, port = scope.get("server") or ("", None)
        if port and not (self._token or is_loopback(address)):
            raise HTTPException(403, "Beyond loopback, this server needs token= or hosts=.")

    def _check_token(self, headers: Headers, scope: Scope) -> None:
        """Refuse a request for data that lacks the bearer token, if the server has one."""
        if self._token is None or _PUBLIC_PATHS.fullmatch(_route_path(scope)):
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = hmac.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        if not (matches and scheme.lower() == "bearer"):
            raise HTTPException(
                401,
                "The token is missing or wrong. Send the header Authorization: Bearer TOKEN, with "
                "the token that the server printed or was given.",
                {"WWW-Authenticate": "Bearer"},
            )


def _check_origin(headers: Headers, allowed: Collection[str]) -> None:
    """Refuse a request that another site's page has sent."""
    host, origin = headers.get("host", "").lower(), headers.get("origin")
    if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}", *allowed):
        raise HTTPException(
            403, f"A page from {origin} may not call this server. Allow it with --allow-origin."
        )


async def _read_body(request: Request) -> bytes:
    """Read the JSON body, and count its bytes as they come, as a chunked one has no length."""
    too_large = HTTPException(413, f"The body is over {_MAX_BODY_BYTES:,} bytes. Send less.")
    if int(request.headers.get("content-length", 0)) > _MAX_BODY_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(_MAX_BODY_SECONDS):
            async for part in request.stream():
                body += part
                if len(body) > _MAX_BODY_BYTES:
                    raise too_large
    except TimeoutError:
        raise HTTPException(
            408, f"The body took over {_MAX_BODY_SECONDS} seconds to come."
        ) from None
    if body and not _JSON_CONTENT_TYPE.match(request.headers.get("content-type", "")):
        raise HTTPException(415, "Send the body with the header Content-Type: application/json.")
    return bytes(body)


def _replay_body(body: bytes, receive: Receive) -> Receive:
    """Return a `receive` that gives the app the body that has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


def _route_path(scope: Scope) -> str:
    return str(scope["path"]).removeprefix(scope.get("root_path", ""))


def _is_upload(scope: Scope) -> bool:
    return scope["method"] == "PUT" and _route_path(scope).startswith("/api/documents/")
