"""This module opens the server's socket, and runs the app on it in uvicorn.

The socket is opened before anything else, so that a failure to listen is a one-line error.
"""

import asyncio
import errno
import socket

import uvicorn
from fastapi import FastAPI
from uvicorn.protocols.http.h11_impl import H11Protocol

from ragkit.core.errors import ConfigError

_IDLE_SECONDS = 15


def listen(host: str, port: int) -> socket.socket:
    """Open a listening socket, or raise a `ConfigError` that names the flag to change."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} is in use. Choose another with --port.") from error
        cause = (error.strerror or str(error)).partition(" (while")[0]  # Python adds the address
        raise ConfigError(
            f"The server cannot listen on {host}, port {port}: {cause}. Check --host and --port."
        ) from error
    # asyncio sets this only on sockets of its own. Without it, small writes wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def format_url(listener: socket.socket) -> str:
    """Return the URL at which this machine reaches the socket."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    elif ":" in host:
        host = f"[{host}]"
    return f"http://{host}:{port}"


class _ClosingProtocol(H11Protocol):
    """uvicorn keeps a connection for ever if it sends no request, or only the start of one."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.loop.call_later(_IDLE_SECONDS, self._close_if_idle, None)

    def _close_if_idle(self, finished_before: object) -> None:
        """Close the connection if no request has been under way since the last check."""
        if self.cycle is finished_before:
            self.transport.close()
        elif not self.transport.is_closing():
            finished = self.cycle if self.cycle.response_complete else None
            self.loop.call_later(_IDLE_SECONDS, self._close_if_idle, finished)


class AppServer(uvicorn.Server):
    """This server fails the requests under way when it stops. Plain uvicorn would wait for them."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                http=_ClosingProtocol,
                log_level="error",
                access_log=False,
                ws="none",
                timeout_graceful_shutdown=1,
            )
        )
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.abort_requests()
        await super().shutdown(sockets)
