"""This module opens the server's socket, and runs the app on it in uvicorn.

The socket is opened before anything else, so that a failure to listen is a one-line error.
"""

import errno
import socket

import uvicorn
from fastapi import FastAPI

from ragkit.core.errors import ConfigError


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


class AppServer(uvicorn.Server):
    """This server fails the requests under way when it stops. Plain uvicorn would wait for them."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=1
            )
        )
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.abort_requests()
        await super().shutdown(sockets)
