"""Remembers what searches ask again and again, until the catalogue changes."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from ragkit.indexes.local.reads import CatalogueSnapshot

T = TypeVar("T")

_MOST = 8  # the chunks that pass a filter take up to 8 MB in a million


class Memo:
    def __init__(self) -> None:
        self._known: dict[object, Any] = {}

    def get(self, snapshot: CatalogueSnapshot, name: str, work_out: Callable[[], T]) -> T:
        key = snapshot.stamp, name
        self._known[key] = self._known.pop(key) if key in self._known else work_out()
        if len(self._known) > _MOST:
            del self._known[next(iter(self._known))]  # the one unused for longest
        return cast(T, self._known[key])
