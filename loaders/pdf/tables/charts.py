"""Tell a chart's labels from a table's cells, by the axes, lines and bars among them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from ragkit.loaders.pdf.graphics import Graphics
from ragkit.loaders.pdf.lines import Line, bounding_box, contains, horizontal_gap
from ragkit.loaders.pdf.tables.model import PageTable, density

_TICK_LABEL = re.compile(r"([-−]?)[$€£]?([0-9][0-9,]*(?:\.[0-9]+)?)[%kKM]?(?!\S)")
_YEAR = re.compile(r"(19|20)\d\d")
_MIN_TICKS = 4
_MIN_STROKE_SHARE = 0.15  # A chart has a stroke across this share of its width.
_MIN_BARS = 3
_MIN_TABLE_DENSITY = 0.7  # A chart's labels fill less of a grid.

# These distances are in line heights.
_MAX_TICK_OFFSET = 0.3  # A gridline is level with its label, where a table's rule is between rows.
_MAX_AXIS_DISTANCE = 2
_MIN_PLOT_WIDTH = 5
_MAX_BORDER_DISTANCE = 5
_LABEL_MARGIN = 2  # The labels of the other axis are within this of the plot.


def find_charts(words: Sequence[Line], graphics: Graphics) -> Iterator[Line]:
    """Yield the box of each chart that has an upright scale of numbers, with its labels."""
    if not graphics.horizontals:
        return
    for scale in _find_scales(words):
        box, height = bounding_box(scale), scale[0].height
        gridlines = [
            rule
            for rule in graphics.horizontals
            if rule.width > _MIN_PLOT_WIDTH * height
            and 0 < horizontal_gap(rule, box) < _MAX_AXIS_DISTANCE * height
            and any(abs(rule.middle - it.middle) < _MAX_TICK_OFFSET * height for it in scale)
        ]
        # With no gridlines, the other axis still begins at a label, or the scale's own runs by it.
        axes = [
            rule
            for rule in graphics.verticals
            if 0 < horizontal_gap(rule, box) < height
            and rule.top < scale[0].bottom
            and scale[-1].top < rule.bottom
        ]
        floors = [
            rule
            for rule in graphics.horizontals
            for axis in axes
            if abs(rule.middle - axis.bottom) < 1 and abs(rule.left - axis.left) < 1
            if axis.left > box.right and not _is_crossed(axis, scale, graphics.horizontals)
        ]
        if plot := gridlines or floors:
            whole = bounding_box([box, *plot])
            border = _find_border(whole, _MAX_BORDER_DISTANCE * height, graphics.horizontals)
            yield border or whole._replace(bottom=whole.bottom + _LABEL_MARGIN * height)


def is_chart(table: PageTable, graphics: Graphics) -> bool:
    """Tell whether the words of a would-be table are a chart's labels."""
    box = bounding_box(table.lines)
    strokes = [
        stroke
        for stroke in graphics.strokes
        if contains(box, stroke) and stroke.width < box.width and stroke.top > table.lines[0].middle
    ]
    has_curve = any(stroke.width > _MIN_STROKE_SHARE * box.width for stroke in strokes)
    if has_curve or len(strokes) > 2 * len(table.words):
        return True
    if density(table.rows) >= _MIN_TABLE_DENSITY:
        return False
    fills = [fill for fill in graphics.fills if contains(box, fill)]
    has_bars = _are_bars((it.bottom, it.top) for it in fills) or _are_bars(
        (it.left, it.right) for it in fills
    )
    return has_bars or any(_fall_evenly(column) for column in zip(*table.rows, strict=True))


def _find_border(plot: Line, reach: float, rules: Sequence[Line]) -> Line | None:
    """Return the rectangle that a spreadsheet draws round a chart with its title and legend."""
    near = [
        rule
        for rule in rules
        if 0 < plot.left - rule.left < reach and 0 < rule.right - plot.right < 2 * reach
        if plot.top - reach < rule.middle < plot.bottom + reach
    ]
    is_border = len(near) == 2 and near[0].middle < plot.top and plot.bottom < near[1].middle
    return bounding_box(near) if is_border else None


def _find_scales(words: Sequence[Line]) -> Iterator[list[Line]]:
    """Yield each run of numbers that fall in equal steps, one under the other and evenly spaced."""
    columns: list[list[Line]] = []
    labels = (word for word in words if _TICK_LABEL.fullmatch(word.text))
    for label in sorted(labels, key=lambda label: label.right):
        if columns and label.left < columns[-1][0].right:
            columns[-1].append(label)
        else:
            columns.append([label])
    for column in columns:
        column.sort(key=lambda label: label.top)
        start = 0
        while start + _MIN_TICKS <= len(column):
            end = start + _MIN_TICKS
            while end <= len(column) and _is_scale(column[start:end]):
                end += 1
            if end > start + _MIN_TICKS:
                yield column[start : end - 1]
                start = end - 2
            start += 1


def _is_scale(labels: Sequence[Line]) -> bool:
    distances = [lower.top - upper.top for upper, lower in pairwise(labels)]
    return max(distances) - min(distances) < labels[0].height / 4 and _fall_evenly(labels)


def _is_crossed(axis: Line, scale: Sequence[Line], rules: Sequence[Line]) -> bool:
    """Tell whether a rule runs over or under one of the labels, as a table's does."""
    return any(
        axis.top - 1 < rule.middle < axis.bottom + 1 and rule.left < scale[0].centre < rule.right
        for rule in rules
    )


def _fall_evenly(column: Sequence[Line]) -> bool:
    """Tell whether a column has numbers that fall in equal steps."""
    labels = filter(None, (_TICK_LABEL.match(cell.text) for cell in column))
    numbers = [float(f"{label[1] and '-'}{label[2].replace(',', '')}") for label in labels]
    steps = {round(before - after, 6) for before, after in pairwise(numbers)}
    if len(numbers) < _MIN_TICKS or len(steps) > 1 or steps.pop() <= 0:
        return False
    return not all(_YEAR.fullmatch(f"{number:g}") for number in numbers)


def _are_bars(extents: Iterable[tuple[float, float]]) -> bool:
    """Tell whether several fills, each given by its base and its end, differ only in their ends."""
    ends: dict[int, set[int]] = {}
    for base, end in extents:
        ends.setdefault(round(base), set()).add(round(end))
    return any(len(different) > _MIN_BARS for different in ends.values())
