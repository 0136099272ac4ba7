"""Closes a call's connection when its run is stopped, even if the server has sent nothing yet."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from ragkit.core.cancellation import CancellationToken


@contextmanager
def hanging_up(stop: CancellationToken) -> Iterator[dict[str, Any]]:
    """Gives the `extensions` of a request. Only one that opens a connection shows its socket."""
    with ExitStack() as stack:

        def trace(name: str, details: Mapping[str, Any]) -> None:
            if name.endswith("connect_tcp.complete"):
                # A copy, as TLS takes the first one over.
                copy = stack.enter_context(details["return_value"].get_extra_info("socket").dup())
                stack.enter_context(stop.doing(lambda: _shut(copy)))

        yield {"trace": trace}


def _shut(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
