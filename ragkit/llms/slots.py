"""Limits how many calls to a model are under way at once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Slots:
    """A thread needs only one slot. Else a call made while it reads a stream would wait forever."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._holders: set[threading.Thread] = set()

    @contextmanager
    def taken(self) -> Iterator[None]:
        if (thread := threading.current_thread()) in self._holders:
            yield
            return
        with self._free:
            self._holders.add(thread)
            try:
                yield
            finally:
                self._holders.discard(thread)
