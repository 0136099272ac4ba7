"""Keep typed tables and their databases from one question to the next."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from ragkit.system.forks import ForkSafeLock

T = TypeVar("T")

_MAX_CHARACTERS_KEPT = 200_000_000
_MAX_ENTRIES_KEPT = 500
_MIN_ENTRIES_KEPT = 4  # what one question uses, however long its table is


class TableCache:
    """Typed tables and their databases, kept for the next question. The least used go first."""

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._lock = ForkSafeLock()

    def get(self, key: Hashable, size: int, build: Callable[[], T]) -> T:
        """Return what was built for a key. `size` is the characters of text that it stands for."""
        with self._lock:
            if key not in self._entries:
                self._entries[key] = build(), size
            self._entries.move_to_end(key)
            value: T = self._entries[key][0]
            while len(self._entries) > _MIN_ENTRIES_KEPT and (
                len(self._entries) > _MAX_ENTRIES_KEPT
                or sum(size for _, size in self._entries.values()) > _MAX_CHARACTERS_KEPT
            ):
                self._entries.popitem(last=False)
            return value

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
