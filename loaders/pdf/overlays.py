"""Put what was laid over a page where it is seen: filled-in values, corrections and tick boxes.

Such text is drawn after the rest, or is no part of the page's text at all.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise

from ragkit.loaders.pdf.layout import insert_block
from ragkit.loaders.pdf.lines import (
    WIDE_GAP,
    Line,
    bounding_box,
    horizontal_gap,
    is_mid_sentence,
    on_same_row,
)

_Row = list[Line]  # These lines were drawn one after the other, side by side.
_Splitter = Callable[[Line], list[Line]]

_BLANK = re.compile(r"_{2,}|\.{4,}|…{2,}")  # This is a line to write on.
_LABEL_END = re.compile(r"(?:[:?：]|__|\.{4}|……)\Z")
_TICKS = frozenset("☐☒")
_MAX_LABEL_WORDS = 6
_MIN_LABELLED_SHARE = 0.6  # Lines that were drawn together are values if so many have a label.
_MAX_CORRECTION_LINES = 10  # More lines that were drawn together are a column.
_MAX_LINES = 400  # A page with more is a map or a plot.

# These distances are in line heights.
_MIN_SPACE = 0.1
_MAX_SPACE = 0.6
_MAX_PROSE_DISTANCE = 2  # Prose that is further from a value is another column's.
_MAX_HOLE = 4  # Lines that are further apart are sorted as blocks.


def place_overlays(lines: list[Line], added: Mapping[Line, str], split: _Splitter) -> list[Line]:
    """Return lines in drawing order, with each overlay in the line or the place that it stands in.

    Args:
        lines: The page's own lines, in drawing order.
        added: Words that are not among them, each with its text for when it stands alone.
        split: Gives the words of one of `lines`.
    """
    if not added and len(lines) > _MAX_LINES:
        return lines
    rows: list[_Row] = []
    guests: dict[int, list[Line]] = {}  # by row
    alone: list[Line] = []
    for run in _split_where_drawing_goes_up(lines):
        hosts = _find_hosts(run, rows, split) if len(lines) <= _MAX_LINES else {}
        earlier = len(rows)
        for line in run:
            if line in hosts:
                guests.setdefault(hosts[line], []).extend(split(line))
            elif len(run) <= _MAX_CORRECTION_LINES and _fills_hole(line, rows[:earlier]):
                alone.append(line)
            elif len(rows) == earlier or not on_same_row(rows[-1][-1], line):
                rows.append([line])
            elif line.centre < rows[-1][-1].right and _fills_gap(line, rows[-1], split):
                guests.setdefault(len(rows) - 1, []).extend(split(line))
            else:
                rows[-1].append(line)
    for word, text in added.items():
        host = _find_nearest_row(word, rows)
        if host is not None and _has_room(word, rows[host], split):
            guests.setdefault(host, []).append(word)
        elif text:
            alone.append(word._replace(text=text))
    placed = [
        line
        for number, row in enumerate(rows)
        for line in ([_merge(row, guests[number], split)] if number in guests else row)
    ]
    for line in sorted(alone, key=lambda line: (line.top, line.left)):
        placed = insert_block(placed, [line])
    return placed


def _goes_up(before: Line, after: Line) -> bool:
    return after.top + after.bottom < 2 * before.top


def _split_where_drawing_goes_up(lines: list[Line]) -> Iterator[list[Line]]:
    starts = [index for index, pair in enumerate(pairwise(lines), 1) if _goes_up(*pair)]
    return (lines[start:end] for start, end in pairwise([0, *starts, len(lines)]))


def _find_hosts(run: list[Line], rows: Sequence[_Row], split: _Splitter) -> dict[Line, int]:
    """Return the earlier row of each line that fills a gap in one, or is the value of its label."""
    in_gaps, after_labels, sure = dict[Line, int](), dict[Line, int](), 0
    for number, line in enumerate(run if rows else ()):
        if number - len(in_gaps) - sure > (1 - _MIN_LABELLED_SHARE) * len(run):
            return {}
        is_turned = line.height > line.width and len(line.text) > 3
        if is_turned or (host := _find_nearest_row(line, rows)) is None:
            continue
        label = bounding_box(rows[host], rows[host][-1].text)
        if horizontal_gap(label, line) < _MAX_SPACE * line.height:
            if _fills_gap(line, rows[host], split):
                in_gaps[line] = host
        elif label.right < line.left and len(label.text.split()) <= _MAX_LABEL_WORDS:
            after_labels[line] = host
            is_figure = line.text[:2].strip("$€£").isdigit() and not label.text[-1].isdigit()
            sure += is_figure or bool(_LABEL_END.search(label.text))
    if len(in_gaps) + sure >= _MIN_LABELLED_SHARE * len(run):
        return in_gaps | after_labels
    return {}


def _find_nearest_row(line: Line, rows: Sequence[_Row]) -> int | None:
    """Return the row that is level with a line and nearest to it, preferring one on its left."""
    level = [
        (other.left > line.right + other.height, horizontal_gap(other, line), number, other)
        for number, row in enumerate(rows)
        if row[0].top < line.bottom and line.top < row[0].bottom
        for other in row
        if on_same_row(other, line)
    ]
    for _, gap, number, other in sorted(level):
        if gap < _MAX_PROSE_DISTANCE * other.height or not is_mid_sentence(other.text):
            return number
    return None


def _fills_gap(line: Line, row: _Row, split: _Splitter) -> bool:
    is_within = horizontal_gap(bounding_box(row), line) < _MAX_SPACE * line.height
    return is_within and all(_has_room(word, row, split) for word in split(line))


def _has_room(word: Line, row: _Row, split: _Splitter) -> bool:
    """Tell whether a word begins where a row has no word of its own."""
    x = min(word.left + word.height, word.centre)
    printed = (it for line in row for it in split(line) if not _BLANK.search(it.text))
    return not any(it.left < x < it.right for it in printed)


def _fills_hole(line: Line, rows: Sequence[_Row]) -> bool:
    """Tell whether a line stands between two that were drawn one after the other."""
    return any(
        upper.middle < line.top
        and line.bottom < lower.middle < upper.middle + _MAX_HOLE * line.height
        and max(horizontal_gap(upper, line), horizontal_gap(lower, line)) < 0
        for (upper, *_), (lower, *_) in pairwise(rows)
    )


def _merge(row: _Row, guests: list[Line], split: _Splitter) -> Line:
    """Join a row's words and those laid over it, without the blanks that these fill."""
    words = list(guests)
    for word in (word for line in row for word in split(line)):
        if any(horizontal_gap(word, guest) < 0 for guest in guests):
            word = word._replace(text=_BLANK.sub("", word.text))
            if word.text in (".", ","):
                word = word._replace(left=word.right)
        if word.text:
            words.append(word)
    words.sort(key=lambda word: word.left)
    text = words[0].text
    for before, word in pairwise(words):
        gap = abs(word.left - before.right) / (word.height or 1)
        is_seam = (word in guests) != (before in guests) and not {word.text, before.text} & _TICKS
        is_closed_up = word.text in (".", ",") or (is_seam and gap < _MIN_SPACE)
        text += ("" if is_closed_up else " " if gap < _MAX_SPACE else WIDE_GAP) + word.text
    return bounding_box([*row, *guests], text)
