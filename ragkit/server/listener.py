"""Runs the app in uvicorn, on a socket that is opened first so that a failure is one sentence."""

import errno
import socket

import uvicorn
from fastapi import FastAPI

from ragkit.core.errors import ConfigError


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise ConfigError(f"Port {port} is in use. Choose another with --port.") from error
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise ConfigError(
            f"The server cannot listen on {host}, port {port}: {cause}. Check --host and --port."
        ) from error
    # asyncio sets this only on sockets of its own. Without it, small writes wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


class Server(uvicorn.Server):
    """When it stops, it tells those who wait for an answer. uvicorn would wait with them."""

    def __init__(self, app: FastAPI) -> None:
        super().__init__(
            uvicorn.Config(
                app, log_level="error", access_log=False, ws="none", timeout_graceful_shutdown=1
            )
        )
        self._app = app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._app.state.dismiss_clients()
        await super().shutdown(sockets)
