"""Another thread can cancel a run here while the run is blocked, and so yields no event."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

current_cancellation: contextvars.ContextVar["CancellationToken | None"] = contextvars.ContextVar(
    "cancellation", default=None
)


class CancellationToken:
    """A request to cancel a run, and the callbacks that interrupt what the run is waiting for."""

    def __init__(self) -> None:
        self.requested = False
        self._callbacks: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def request(self) -> None:
        """Cancel the run, and interrupt its waits."""
        with self._lock:
            self.requested = True
            for callback in self._callbacks:
                callback()

    @contextmanager
    def governing(self) -> Iterator[None]:
        """Make this the current token within the block, and cancel it when the block ends.

        Whatever the run still waits for on other threads therefore ends with the block.
        """
        previous = current_cancellation.set(self)
        try:
            yield
        finally:
            current_cancellation.reset(previous)
            self.request()

    @contextmanager
    def doing(self, callback: Callable[[], object]) -> Iterator[None]:
        """Call `callback` on a cancellation within the block, or at once if one came before."""
        with self._lock:
            self._callbacks.append(callback)
            if self.requested:
                callback()
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)
