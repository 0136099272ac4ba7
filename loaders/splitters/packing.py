"""Cut a span of text into pieces within a hard size limit, at the best breaks on offer.

The packer works on offsets alone, so a piece is always an exact slice of its text.
"""

import re
import unicodedata
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, takewhile

from ragkit.core.errors import ConfigError
from ragkit.core.text import trim

Breaks = Iterable[tuple[int, int]]
"""Breaks come in order. Each is the offset at which some text ends, and a strength from 1 up."""

_WORD_END = re.compile(r"(?<=\S)\s")
_WORD_START = re.compile(r"(?<=\s)\S")
# To BERT a "word" of any length over 100 is one unknown token, so tokens alone bound nothing.
_MAX_CHARACTERS_PER_UNIT = 16
# What a break leaves over should be worth a vector of its own: this share of the piece before it.
_MIN_REMAINDER = 0.25


@dataclass(frozen=True)
class SizeLimit:
    """The size and the overlap of pieces, in the unit that `measure` counts."""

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
    """Yield spans that cover all of `text[start:end]` but its white space.

    A span ends at one of `breaks` if one is in reach, else between words, else between characters.
    It fits the limit together with the prefix that `prefix_at` gives for its start.

    Raises:
        ConfigError: The limit cannot hold one of the text's characters.
    """
    start, end = trim(text, start, end)
    inside = ((offset, strength) for offset, strength in breaks if start < offset < end)
    packer = _Packer(text, limit, prefix_at, chain(inside, [(end, 0)]))
    covered = start
    while covered < end:
        new_start, _ = trim(text, covered, end)
        cut = packer.find_cut(start, new_start, end)
        if cut is None and start < new_start:  # The overlap leaves no room for new text.
            start = new_start
            cut = packer.find_cut(start, new_start, end)
        if cut is None:
            raise ConfigError(f"size={limit.size} cannot hold even {text[new_start]!r}. Raise it.")
        yield start, cut
        covered = cut
        start, _ = trim(text, packer.find_overlap_start(start, cut), end)


class _Packer:
    """Choose where each span of one text ends, and where the next begins."""

    def __init__(
        self, text: str, limit: SizeLimit, prefix_at: Callable[[int], str], breaks: Breaks
    ) -> None:
        self._breaks, self._near_breaks = iter(breaks), deque[tuple[int, int]]()
        self._text, self._limit, self._prefix_at = text, limit, prefix_at
        self._prefix, self._budget = "", limit.size

    def find_cut(self, start: int, new_start: int, end: int) -> int | None:
        """Return where the span from `start` should end, or None if nothing fits.

        The text before `new_start` is overlap, so the cut comes after that.
        """
        if (prefix := self._prefix_at(start)) != self._prefix:
            self._prefix, self._budget = prefix, self._limit.size - self._limit.measure(prefix)
        reach = min(end, start + self._budget * _MAX_CHARACTERS_PER_UNIT)
        words = ((match.start(), 0) for match in _WORD_END.finditer(self._text, new_start, reach))
        return (
            self._choose_break(start, end, self._breaks_within(new_start, reach))
            or self._choose_break(start, end, words)
            or self._cut_within_word(start, new_start, reach)
        )

    def find_overlap_start(self, start: int, end: int) -> int:
        """Return the start of the longest tail within the overlap, at a word if it holds one."""
        if not self._limit.overlap:
            return end

        def fits(offset: int) -> bool:
            return self._limit.measure(self._text[offset:end]) <= self._limit.overlap

        starts = range(start + 1, end + 1)
        tail = starts[bisect_left(starts, True, key=fits)]
        words = [word.start() for word in _WORD_START.finditer(self._text, tail, end)]
        return next(filter(fits, words or [tail]), end)

    def _breaks_within(self, after: int, reach: int) -> Breaks:
        """Return the breaks in a range. Only those near it are held, however long the text is."""
        near = self._near_breaks
        while not (near and near[-1][0] > reach) and (point := next(self._breaks, None)):
            near.append(point)
        while near and near[0][0] <= after:
            near.popleft()
        return takewhile(lambda point: point[0] <= reach, near)

    def _choose_break(self, start: int, end: int, breaks: Breaks) -> int | None:
        """Return `end` if it fits, else the strongest break past half the budget, else the last."""
        ranked, size, previous = [], 0, start
        for offset, strength in breaks:
            size += self._limit.measure(self._text[previous:offset])
            if size > self._budget:
                break
            is_half_full = 2 * size >= self._budget
            # Breaks between words have no strength. They just fill the span, whatever is left.
            leaves_scrap = strength > 0 and end - offset < _MIN_REMAINDER * (offset - start)
            is_good = is_half_full and not leaves_scrap
            ranked.append((offset == end, is_good, strength if is_good else 0, offset))
            previous = offset
        # Sizes do not add up exactly for every tokenizer, so the choice is measured whole.
        offsets = (offset for *_, offset in sorted(ranked, reverse=True))
        return next((offset for offset in offsets if self._fits(start, offset)), None)

    def _cut_within_word(self, start: int, new_start: int, reach: int) -> int | None:
        """Return the last offset that fits, keeping an accent with its letter if that can be."""
        ends = range(new_start + 1, reach + 1)
        ends = ends[: bisect_left(ends, True, key=lambda end: not self._fits(start, end))]
        for keep_accents in (True, False):
            for end in reversed(ends):
                before_accent = unicodedata.category(self._text[end : end + 1] or " ")[0] == "M"
                if self._text[end - 1].isspace() or (keep_accents and before_accent):
                    continue
                if self._fits(start, end):
                    return end
        return None

    def _fits(self, start: int, end: int) -> bool:
        return self._limit.measure(self._prefix + self._text[start:end]) <= self._limit.size
