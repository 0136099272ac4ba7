"""The parts in which a long document's records are read, and the joining of those records.

Each part begins with the end of the one before, so a record that a boundary cuts is whole in one
of them. It then comes twice, and the two readings are joined.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise, product
from typing import Any

from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.passages import NumberedPassage, number_passages, split_passage
from ragkit.chains.record_evidence import find_value, leaf_values
from ragkit.core.tokens import estimate_tokens
from ragkit.prompts import Prompt

Part = Sequence[NumberedPassage]

_MAX_OVERLAP_TOKENS = 1000
_OVERLAP_SHARE = 0.3  # of a part. The rest is new text.
_OVERLAP_STEPS = 4  # The overlap is made of about this many pieces, which end with sentences.


def split_into_parts(
    budget: PromptBudget, prompt: Prompt, passages: Sequence[NumberedPassage], reserve: int
) -> Iterator[Part]:
    """Yield the passages of each call: a whole document, or else overlapping parts of one."""
    free = budget.room - reserve - budget.model.count_prompt(budget.fill(prompt, []))
    overlap = max(min(int(_OVERLAP_SHARE * free), _MAX_OVERLAP_TOKENS), 0)
    for _, group in groupby(passages, lambda passage: passage.origin):
        if budget.fits(prompt, whole := number_passages(group), reserve):
            yield whole
            continue
        pieces = budget.sized(prompt, whole, reserve + overlap)
        parts = budget.pack(prompt, pieces, reserve + overlap)
        yield parts[0]
        for before, part in pairwise(parts):
            tail = _tail(before, overlap)
            longer = (_rejoin([*tail[n:], *part], whole) for n in range(len(tail)))
            yield next((it for it in longer if budget.fits(prompt, it, reserve)), part)


def _tail(part: Part, tokens: int) -> list[NumberedPassage]:
    """Return the last pieces of a part, of at most so many tokens together."""
    tail: list[NumberedPassage] = []
    size = max(tokens // _OVERLAP_STEPS, 16)
    for passage in reversed(part):
        for piece in reversed(split_passage(passage, size)):
            if (tokens := tokens - estimate_tokens(piece.text)) < 0:
                return tail
            tail.insert(0, piece)
    return tail


def _rejoin(pieces: Part, passages: Part) -> list[NumberedPassage]:
    """Make one passage of the neighbouring pieces of each of a document's passages."""
    joined = []
    for passage in passages:
        hit = passage.hit
        if own := [it for it in pieces if hit.start <= it.hit.start < hit.end]:
            start, end = own[0].hit.start, own[-1].hit.end
            text = hit.text[start - hit.start : end - hit.start]
            joined.append(replace(own[0], hit=replace(own[0].hit, text=text, end=end)))
    return number_passages(joined)


class _Text:
    """A text in which values are looked for, each only once."""

    def __init__(self, text: str) -> None:
        self._text, self._counts = text, dict[str | float, int]()

    def count(self, value: Any) -> int:
        """Return how often a string or a number stands in the text.

        Any other value never does, nor does 0, which a model writes for a number that it lacks.
        """
        if not value or isinstance(value, bool) or not isinstance(value, str | int | float):
            return 0
        if value not in self._counts:
            self._counts[value] = len(find_value(value, self._text))
        return self._counts[value]


@dataclass(frozen=True)
class Boundary:
    """The texts of two neighbouring parts, and the text that both have.

    Records are JSON values. A value counts only if it stands in its part's text, since a model
    makes one up for a required field that the boundary has cut off.
    """

    before: _Text
    after: _Text
    shared: _Text

    @staticmethod
    def between(before: Part, after: Part) -> "Boundary":
        end = before[-1].hit.end
        shared = (passage.text[: max(end - passage.hit.start, 0)] for passage in after)
        texts = ("\n".join(passage.text for passage in part) for part in (before, after))
        return Boundary(*map(_Text, [*texts, "\n".join(shared)]))

    def match(self, earlier: Sequence[Any], later: Sequence[Any]) -> dict[int, int]:
        """Map the position of each later record that was read before to the earlier one's."""
        pairs: dict[int, int] = {}
        used = Counter[str | float]()
        for old, new, mark in self._candidates(earlier, later):
            is_free = new not in pairs and old not in pairs.values()
            # A document may repeat a record. Only the copies in the shared text were read twice.
            if is_free and used[mark] < self.shared.count(mark):
                pairs[new] = old
                used[mark] += 1
        if earlier and later and not pairs and self._is_continued(earlier[-1], later[0]):
            pairs[0] = len(earlier) - 1
        return pairs

    def join(self, old: Any, new: Any) -> Any:
        """Return one value from two readings of it."""
        if isinstance(old, Mapping) and isinstance(new, Mapping):
            return {
                **old,
                **new,
                **{key: self.join(old[key], new[key]) for key in old if key in new},
            }
        if isinstance(old, list) and isinstance(new, list):
            pairs = self.match(old, new)
            again = {at: new[position] for position, at in pairs.items()}
            kept = [self.join(it, again[n]) if n in again else it for n, it in enumerate(old)]
            return [*kept, *(item for n, item in enumerate(new) if n not in pairs)]
        if self.before.count(old) and self.after.count(new):
            return max(old, new, key=_length)
        if self.before.count(old) or new is None:
            return old
        return new if self.after.count(new) or not old else old

    def _candidates(
        self, earlier: Sequence[Any], later: Sequence[Any]
    ) -> list[tuple[int, int, Any]]:
        """Return the pairs that may be one record, likeliest first, each with its rarest value."""
        found = []
        for (old, a), (new, b) in product(self._in_shared(earlier), self._in_shared(later)):
            agreed = list(self._agreed(a, b))
            if agreed and not self._contradict(a, b):
                mark = min(
                    agreed, key=lambda it: (self.before.count(it) + self.after.count(it), str(it))
                )
                found.append(((a != b, -len(agreed), -old, new), old, new, mark))
        return [(old, new, mark) for _, old, new, mark in sorted(found, key=lambda it: it[0])]

    def _in_shared(self, records: Sequence[Any]) -> list[tuple[int, Any]]:
        return [
            (position, record)
            for position, record in enumerate(records)
            if any(self.shared.count(value) for value in leaf_values(record))
        ]

    def _agreed(self, old: Any, new: Any) -> Iterator[str | float]:
        for a, b in _field_pairs(old, new):
            for pair in product(leaf_values(a), leaf_values(b)):
                if _is_same(*pair) and self.before.count(value := min(pair, key=_length)):
                    yield value

    def _contradict(self, old: Any, new: Any) -> bool:
        return any(
            not _is_same(a, b) and self.before.count(a) and self.after.count(b)
            for a, b in _field_pairs(old, new)
        )

    def _is_continued(self, last: Any, first: Any) -> bool:
        """Tell whether a record longer than the overlap goes on: its rest fills its own gaps."""
        if not isinstance(last, Mapping) or self._contradict(last, first):
            return False
        for a, b in _field_pairs(last, first):
            is_reworded = not (self.before.count(a) or self.after.count(b))
            if is_reworded and a and b and a != b and not isinstance(a, list):
                return False
        return bool(self.join(last, first) != last)


def _field_pairs(old: Any, new: Any) -> Iterator[tuple[Any, Any]]:
    """Yield the two values of each field that both records have, within nested objects too."""
    if isinstance(old, Mapping) and isinstance(new, Mapping):
        for key in old.keys() & new.keys():
            yield from _field_pairs(old[key], new[key])
    else:
        yield old, new


def _is_same(a: Any, b: Any) -> bool:
    """Tell whether two values are equal, or one is some whole words of the other."""
    if isinstance(a, str) and isinstance(b, str) and a != b:
        short, long = sorted((a, b), key=len)
        return short.lower() in long.lower() and bool(find_value(short, long))
    return bool(a == b)


def _length(value: Any) -> int:
    return len(str(value))
