"""This module draws each system's quality against its latency, as SVG."""

import math
from collections.abc import Iterator
from html import escape

from ragkit.core.text import printable
from ragkit.evaluation.report.tables import Systems, label

_WIDTH, _HEIGHT = 860, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 68, 836, 20, 344
_LETTER, _LINE = 8.5, 17  # about the room that a label takes
_COLOURS = 6

_LabelBox = tuple[float, float, float]  # a label's left, right and baseline


def plot(systems: Systems, metric: str) -> str:
    """Return the plot, or "" if no system was timed."""
    timed = {name: each for name, each in systems.items() if each["latency_median_ms"]}
    if not timed:
        return ""
    logs = {name: math.log10(each["latency_median_ms"]) for name, each in timed.items()}
    fastest, slowest = math.floor(min(logs.values()) - 0.1), math.ceil(max(logs.values()) + 0.1)
    ticks = _axis_ticks([end for each in timed.values() for end in each["intervals"][metric]])

    def to_x(log: float) -> float:
        return round(_LEFT + (_RIGHT - _LEFT) * (log - fastest) / (slowest - fastest), 1)

    def to_y(value: float) -> float:
        return round(_BOTTOM - (_BOTTOM - _TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

    parts = []
    for level in ticks:
        parts.append(f'<path class="grid" d="M{_LEFT} {to_y(level)}H{_RIGHT}"/>')
        parts.append(_svg_text(f"{level:.2f}", _LEFT - 10, to_y(level) + 4, "end"))
    for power in range(fastest, slowest + 1):
        time = f"{10**power:g} ms" if power < 3 else f"{10 ** (power - 3)} s"
        parts.append(f'<path class="grid" d="M{to_x(power)} {_TOP}V{_BOTTOM}"/>')
        parts.append(_svg_text(time, to_x(power), _BOTTOM + 20, "middle"))
    caption = "median latency of a search, on a log scale"
    parts.append(_svg_text(caption, (_LEFT + _RIGHT) / 2, _HEIGHT - 10, "middle"))
    upright = _svg_text(label(metric), -(_TOP + _BOTTOM) / 2, 16, "middle")
    parts.append(f'<g transform="rotate(-90)">{upright}</g>')

    points = {name: (to_x(logs[name]), to_y(each[metric])) for name, each in timed.items()}
    taken: list[_LabelBox] = [(x - 6, x + 6, y + 4) for x, y in points.values()]
    for number, (name, (x, y)) in enumerate(points.items()):
        low, high = map(to_y, timed[name]["intervals"][metric])
        taken.append(box := next(b for b in _label_positions(name, x, y) if _is_free(b, taken)))
        edge, anchor = (box[0], "start") if box[0] > x else (box[1], "end")
        parts.append(
            f'<g class="point c{number % _COLOURS}">'
            f'<path d="M{x} {low}V{high}M{x - 4} {low}h8M{x - 4} {high}h8"/>'
            f'<circle cx="{x}" cy="{y}" r="5.5"/>{_svg_text(name, edge, box[2], anchor)}</g>'
        )
    return (
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="{label(metric)} against latency">\n' + "\n".join(parts) + "\n</svg>"
    )


def _axis_ticks(values: list[float]) -> list[float]:
    """Return round numbers that enclose the values."""
    low, high = 100 * min(values), 100 * max(values)
    step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    if first == last:
        first, last = (first - 1, last) if first else (0, 1)
    return [level * step / 100 for level in range(first, last + 1)]


def _label_positions(name: str, x: float, y: float) -> Iterator[_LabelBox]:
    """Yield the places where a point's label may go, the nearest first."""
    width, shift = _LETTER * len(name), 0
    while True:
        for baseline in (y + 4 + shift, y + 4 - shift):
            for left in (x + 11, x - 11 - width):
                if shift > _HEIGHT or (left > _LEFT and left + width < _WIDTH and baseline > 12):
                    yield left, left + width, baseline
        shift += _LINE


def _is_free(box: _LabelBox, taken: list[_LabelBox]) -> bool:
    left, right, baseline = box
    return all(right < a or b < left or abs(baseline - other) >= _LINE - 3 for a, b, other in taken)


def _svg_text(text: str, x: float, y: float, anchor: str) -> str:
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}">{escape(printable(text))}</text>'
