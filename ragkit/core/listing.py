"""Find and order documents by name, as a file manager does."""

import re
from collections.abc import Iterable

from ragkit.core.text import fold, without_accents

_DIGITS = re.compile(r"(\d{1,18})")


def source_order(source: str) -> tuple[list[str | int], str]:
    """Return a key that ignores case and accents, and puts `Lease 2` before `Lease 10`."""
    parts = _DIGITS.split(_plain(source))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], source


def find_sources(sources: Iterable[str], words: str) -> list[str]:
    """Return the sources that have all of some words, in order."""
    wanted = _plain(words).split()
    found = (source for source in sources if all(word in _plain(source) for word in wanted))
    return sorted(found, key=source_order)


def _plain(text: str) -> str:
    return without_accents(fold(text))
