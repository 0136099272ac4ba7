"""Looks for an extracted record's values in the text that it came from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragkit.chains.citations.build import cite
from ragkit.chains.citations.quotations import find_occurrences
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Citation
from ragkit.core.sentences import sentences_around

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SWAP = str.maketrans(".,", ",.")


def whereabouts(record: Any, call: Sequence[NumberedPassage]) -> Citation:
    """The sentences that hold the most of the record's values. One that occurs once tells most."""
    values = list(_leaves(record))
    found = {passage: [_spans(value, passage.text) for value in values] for passage in call}
    passage = max(call, key=lambda passage: sum(map(bool, found[passage])))
    spans = [each[0] for each in found[passage] if len(each) == 1]
    if not (spans := spans or [each[0] for each in found[passage] if each]):
        return replace(cite(passage.hit, 0, len(passage.text)), status="referenced")
    start, end = min(start for start, _ in spans), max(end for _, end in spans)
    return replace(
        cite(passage.hit, *sentences_around(passage.text, start, end)), status="inferred"
    )


def doubts_about(record: Any, call: Sequence[NumberedPassage]) -> list[str]:
    """A text may be reworded, as a date is. A number should stand there."""
    source, values = call[0].hit.source, list(_leaves(record))
    absent = [value for value in values if not any(_spans(value, p.text) for p in call)]
    if absent == values:
        return [f"None of the values of a record from {source} stands in it. Check that record."]
    numbers = (value for value in absent if not isinstance(value, str))
    return [f"A record from {source} has {n}, which its text does not. Check it." for n in numbers]


def _spans(value: str | float, text: str) -> list[tuple[int, int]]:
    if isinstance(value, str):
        return list(find_occurrences(value, text, any_case=True))
    return [found.span() for found in _NUMBER.finditer(text) if abs(value) in _readings(found[0])]


def _readings(number: str) -> Iterator[float]:
    for form in (number, number.translate(_SWAP)):
        if re.fullmatch(r"(\d+|\d{1,3}(,\d{3})+)(\.\d+)?", form):
            yield float(form.replace(",", ""))


def _leaves(value: Any) -> Iterator[str | float]:
    if isinstance(value, Mapping | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(item)
    elif isinstance(value, str | int | float) and not isinstance(value, bool):
        yield value
