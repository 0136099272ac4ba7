"""Build the header of a table that has no grid of rules, from the lines above its body."""

import re
from collections.abc import Sequence

from ragkit.loaders.pdf.lines import Line
from ragkit.loaders.pdf.tables.columns import (
    Column,
    covered_columns,
    nearest_column,
    split_at_columns,
)
from ragkit.loaders.pdf.tables.model import EMPTY, make_cell
from ragkit.loaders.pdf.tables.phrases import Phrase, Row

_FINAL_YEAR = re.compile(r"\d{4}\Z")

# These distances are in line heights.
_MAX_UNDERLINE_DISTANCE = 0.9
_MAX_OFF_CENTRE = 1.5
_MAX_RAGGED_EDGE = 0.3


def build_header(
    lines: Sequence[Row], columns: Sequence[Column], rules: Sequence[Line]
) -> list[list[Line]]:
    """Return a row for each level of names over several columns, and one of the columns' own."""
    lines = [split_at_columns(line, columns) for line in lines]
    # Each column has a stack of cells. A cell is a span of columns, and its phrases.
    stacks: list[list[tuple[range, list[Phrase]]]] = [[] for _ in columns]
    for number, line in enumerate(lines):
        below = [phrase for lower in lines[number + 1 :] for phrase in lower]
        for phrase, span in zip(
            line, _find_spans(line, below, columns, rules, is_first=number == 0), strict=True
        ):
            for stack in (stacks[column] for column in span):
                if stack and stack[-1][0] == span:
                    stack[-1][1].append(phrase)
                else:
                    stack.append((span, [phrase]))
    depth = max(map(len, stacks), default=0)
    rows = [[EMPTY] * len(columns) for _ in range(depth)]
    for column, stack in enumerate(stacks):
        for level, (span, phrases) in enumerate(stack):
            is_own_name = len(span) == 1 and level == len(stack) - 1
            rows[-1 if is_own_name else level][column] = make_cell(phrases)
    return rows


def _find_spans(
    line: Row,
    below: Sequence[Phrase],
    columns: Sequence[Column],
    rules: Sequence[Line],
    *,
    is_first: bool,
) -> list[range]:
    """Return the columns that each phrase of a header's line names."""
    spans = []
    for box in (phrase.box for phrase in line):
        covered = covered_columns(box, columns) or [nearest_column(box, columns)]
        spans.append(range(covered[0], covered[-1] + 1))
    named_below = {nearest_column(phrase.box, columns) for phrase in below}
    is_alone = len(line) == 1 and (is_first or all(it.box.text[-1].isdigit() for it in below))
    for index, phrase in enumerate(line):
        if spans[index].start == 0:
            spans[index] = spans[index][:1]
            continue
        if not named_below - {0}:
            underlined = _underlined_span(phrase.box, line, columns, rules)
            spans[index] = underlined if underlined and len(line) > 1 else spans[index]
            continue
        if is_flush_with_next_line(phrase.box, below) and len(spans[index]) == 1:
            continue
        start = spans[index - 1].stop if index else 1
        stop = spans[index + 1].start if index + 1 < len(line) else len(columns)
        room = range(max(min(start, spans[index].start), 1), max(stop, spans[index].stop))
        spans[index] = (
            _underlined_span(phrase.box, line, columns, rules)
            or _repeating_span(index, line, below, columns)
            or _centred_span(phrase.box, spans[index], room, columns, is_alone=is_alone)
        )
    return spans


def is_flush_with_next_line(box: Line, below: Sequence[Phrase]) -> bool:
    """Tell whether a phrase is a line of a wrapped name that is aligned on the right."""
    return any(
        abs(it.box.right - box.right) < _MAX_RAGGED_EDGE * box.height
        and it.box.top - box.bottom < _MAX_RAGGED_EDGE * box.height
        and not _FINAL_YEAR.search(it.box.text)
        for it in below
    )


def _underlined_span(
    box: Line, line: Row, columns: Sequence[Column], rules: Sequence[Line]
) -> range | None:
    """Return the columns that a rule under a phrase alone runs over."""
    for rule in rules:
        is_below = box.middle < rule.middle < box.bottom + _MAX_UNDERLINE_DISTANCE * box.height
        above = [it for it in line if rule.left < it.box.centre < rule.right]
        if is_below and [it.box for it in above] == [box]:
            under = [n for n, it in enumerate(columns) if rule.left < it.centre < rule.right]
            if under and under[0] > 0 and (len(under) > 1 or rule.width > box.width + box.height):
                return range(under[0], under[-1] + 1)
    return None


def _repeating_span(
    index: int, line: Row, below: Sequence[Phrase], columns: Sequence[Column]
) -> range | None:
    """Return a phrase's share of the columns, if the names below repeat once for each phrase."""
    names = [""] * len(columns)
    for phrase in below:
        names[nearest_column(phrase.box, columns)] += phrase.box.text
    groups = [it for it in line if nearest_column(it.box, columns) > 0]
    if len(groups) < 2 or len({it.box.text for it in groups}) < len(groups):
        return None
    for width in range((len(columns) - 1) // len(groups), 1, -1):
        first = len(columns) - width * len(groups)
        if (
            names[first:] == names[first : first + width] * len(groups)
            and len(set(names[first:])) > 1
        ):
            start = first + width * groups.index(line[index])
            return range(start, start + width)
    return None


def _centred_span(
    box: Line, own: range, room: range, columns: Sequence[Column], *, is_alone: bool
) -> range:
    """Return the widest run of columns within `room` that a phrase is centred over."""

    def offset(span: range) -> float:
        return abs((columns[span.start].left + columns[span[-1]].right) / 2 - box.centre)

    is_over_one = len(own) == 1 and columns[own.start].left < box.centre < columns[own.start].right
    if is_over_one and not (is_alone and offset(room) < box.height and box.width > 2 * box.height):
        return own  # It is the first line of that column's own name.
    spans = [
        range(start, stop)
        for start in range(room.start, own.start + 1)
        for stop in range(own.stop, room.stop + 1)
    ]
    centred = [span for span in spans if offset(span) < _MAX_OFF_CENTRE * box.height]
    return max(centred, key=lambda span: (len(span), -offset(span)), default=own)
