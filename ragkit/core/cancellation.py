"""Lets a run be stopped from another thread while it waits, and so has no event to stop at."""

import contextvars
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

current_cancellation: contextvars.ContextVar["CancellationToken | None"] = contextvars.ContextVar(
    "stop", default=None
)


class CancellationToken:
    def __init__(self) -> None:
        self.requested = False
        self._actions: list[Callable[[], object]] = []
        self._lock = threading.Lock()

    def request(self) -> None:
        with self._lock:
            self.requested = True
            for action in self._actions:
                action()

    @contextmanager
    def governing(self) -> Iterator[None]:
        """Around the run. What it still waits for on other threads ends with this block."""
        token = current_cancellation.set(self)
        try:
            yield
        finally:
            current_cancellation.reset(token)
            self.request()

    @contextmanager
    def doing(self, action: Callable[[], object]) -> Iterator[None]:
        """Around a wait. `action` ends it, at once if the stop has come already."""
        with self._lock:
            self._actions.append(action)
            if self.requested:
                action()
        try:
            yield
        finally:
            with self._lock:
                self._actions.remove(action)
