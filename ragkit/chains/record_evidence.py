"""An extracted record is cited and checked by finding its values in the text that it came from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragkit.chains.citations.figures import number_values
from ragkit.chains.citations.quotations import find_occurrences
from ragkit.chains.citations.verify import cite
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Citation
from ragkit.core.sentences import sentences_around

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


def cite_record(record: Any, passages: Sequence[NumberedPassage]) -> Citation:
    """Cite the sentences that hold the most of a record's values.

    Values that occur only once are preferred, as they show which record is meant.
    """
    values = list(leaf_values(record))
    found = {passage: [find_value(value, passage.text) for value in values] for passage in passages}
    passage = max(passages, key=lambda passage: sum(map(bool, found[passage])))
    spans = [each[0] for each in found[passage] if len(each) == 1]
    if not (spans := spans or [each[0] for each in found[passage] if each]):
        return replace(cite(passage.hit, 0, len(passage.text)), status="referenced")
    start, end = min(start for start, _ in spans), max(end for _, end in spans)
    return replace(
        cite(passage.hit, *sentences_around(passage.text, start, end)), status="inferred"
    )


def check_record(record: Any, passages: Sequence[NumberedPassage]) -> list[str]:
    """Return a warning for each number that the passages lack, or one if they lack every value.

    A missing string gets no warning of its own, since a model may reword it, as it does a date.
    """
    source, values = passages[0].hit.source, list(leaf_values(record))
    absent = [value for value in values if not any(find_value(value, p.text) for p in passages)]
    if absent == values:
        return [f"None of the values of a record from {source} stands in it. Check that record."]
    numbers = (value for value in absent if not isinstance(value, str))
    return [f"A record from {source} has {n}, which its text does not. Check it." for n in numbers]


def find_value(value: str | float, text: str) -> list[tuple[int, int]]:
    """Return the spans at which a string or a number stands in a text."""
    if isinstance(value, str):
        return list(find_occurrences(value, text, any_case=True))
    return [
        found.span() for found in _NUMBER.finditer(text) if abs(value) in number_values(found[0])
    ]


def leaf_values(value: Any) -> Iterator[str | float]:
    """Yield the strings and numbers within a JSON value."""
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from leaf_values(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
