"""Cuts a span of text into pieces within a hard limit, at the best breaks on offer.

It works on offsets alone, so a piece is always an exact slice of its text.
"""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from ragkit.core.errors import ConfigError
from ragkit.core.text import trim

Breaks = Sequence[tuple[int, int]]
"""Places to cut, in order: the offset at which some text ends, and how good a cut it is, from 1."""

_WORD_END = re.compile(r"(?<=\S)\s")
_WORD_START = re.compile(r"(?<=\s)\S")
# To BERT a "word" of any length over 100 is one unknown token, so tokens alone bound nothing.
_MOST_CHARACTERS_PER_UNIT = 16


@dataclass(frozen=True)
class SizeLimit:
    measure: Callable[[str], int]
    size: int
    overlap: int = 0


def pack(
    text: str,
    start: int,
    end: int,
    limit: SizeLimit,
    breaks: Breaks = (),
    *,
    prefix_at: Callable[[int], str] = lambda start: "",
) -> Iterator[tuple[int, int]]:
    """Yield spans that cover all but the white space. Each fits the limit after its prefix.

    A span ends at one of `breaks` if one is in reach, else between words, else between characters.
    """
    packer = _Packer(text, limit, prefix_at)
    start, end = trim(text, start, end)
    breaks = [*(found for found in breaks if start < found[0] < end), (end, 0)]
    covered = start
    while covered < end:
        fresh, _ = trim(text, covered, end)
        cut = packer.cut(start, fresh, end, breaks)
        if cut is None and start < fresh:  # the overlap leaves room for nothing new
            start, cut = fresh, packer.cut(fresh, fresh, end, breaks)
        if cut is None:
            raise ConfigError(f"size={limit.size} cannot hold even {text[fresh]!r}. Raise it.")
        yield start, cut
        covered = cut
        start, _ = trim(text, packer.overlap_start(start, cut), end)


class _Packer:
    def __init__(self, text: str, limit: SizeLimit, prefix_at: Callable[[int], str]) -> None:
        self._text, self._limit, self._prefix_at = text, limit, prefix_at
        self._prefix, self._room = "", limit.size

    def cut(self, start: int, fresh: int, end: int, breaks: Breaks) -> int | None:
        """Where the span from `start` should end, which is past `fresh`. None if nothing fits."""
        if (prefix := self._prefix_at(start)) != self._prefix:
            self._prefix, self._room = prefix, self._limit.size - self._limit.measure(prefix)
        reach = min(end, start + self._room * _MOST_CHARACTERS_PER_UNIT)
        first, last = (bisect_right(breaks, at, key=lambda b: b[0]) for at in (fresh, reach))
        words = ((found.start(), 0) for found in _WORD_END.finditer(self._text, fresh, reach))
        return (
            self._best(start, end, breaks[first:last])
            or self._best(start, end, words)
            or self._within_word(start, fresh, reach)
        )

    def overlap_start(self, start: int, end: int) -> int:
        """The longest tail within the overlap, from the start of a word if the tail holds one."""
        if not self._limit.overlap:
            return end

        def fits(at: int) -> bool:
            return self._limit.measure(self._text[at:end]) <= self._limit.overlap

        starts = range(start + 1, end + 1)
        tail = starts[bisect_left(starts, True, key=fits)]
        words = [word.start() for word in _WORD_START.finditer(self._text, tail, end)]
        return next(filter(fits, words or [tail]), end)

    def _best(self, start: int, end: int, breaks: Iterable[tuple[int, int]]) -> int | None:
        """The end if it fits; else the firmest break that half fills the span; else the last."""
        ranked, size, previous = [], 0, start
        for offset, firmness in breaks:
            size += self._limit.measure(self._text[previous:offset])
            if size > self._room:
                break
            half_full = 2 * size >= self._room
            # What a break leaves should be worth a vector of its own. Words just fill up.
            leaves_scrap = firmness and 4 * (end - offset) < offset - start
            worthy = half_full and not leaves_scrap
            ranked.append((offset == end, worthy, firmness if worthy else 0, offset))
            previous = offset
        # Sizes do not add up exactly for every tokenizer, so the choice is measured whole.
        offsets = (offset for *_, offset in sorted(ranked, reverse=True))
        return next((offset for offset in offsets if self._fits(start, offset)), None)

    def _within_word(self, start: int, fresh: int, reach: int) -> int | None:
        ends = range(fresh + 1, reach + 1)
        ends = ends[: bisect_left(ends, True, key=lambda end: not self._fits(start, end))]
        for keeps_accents in (True, False):
            for end in reversed(ends):
                parts_accent = unicodedata.category(self._text[end : end + 1] or " ")[0] == "M"
                if self._text[end - 1].isspace() or (keeps_accents and parts_accent):
                    continue
                if self._fits(start, end):
                    return end
        return None

    def _fits(self, start: int, end: int) -> bool:
        return self._limit.measure(self._prefix + self._text[start:end]) <= self._limit.size
