"""Collect what a page draws: rules, shaded boxes, small squares, other strokes and pictures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ragkit.loaders.pdf import objects
from ragkit.loaders.pdf.lines import Line
from ragkit.loaders.pdf.native import unchecked
from ragkit.loaders.pdf.objects import Colour, Drawn, Matrix, Point

# These lengths are in points.
_MAX_RULE_THICKNESS = 3.5
_MAX_SLANT = 1  # The ends of a level line differ by no more than this.
_MAX_BREAK = 3  # Pieces of one rule, as at the corners of cells, are no further apart.
_TICK_BOX_SIDES = (5, 18)

_MAX_SEGMENTS = 4000  # A longer path is a drawing, and is not followed.
_CURVE, _MOVE = 1, 2  # PDFium's kinds of segment
_NEARLY_WHITE = 250
_MIN_SHADE = 150  # A fill with a channel below this is dark, as a rule is.


@dataclass
class Graphics:
    """These are the boxes of what a page draws, in the coordinates of its lines.

    Attributes:
        horizontals: Its level rules, each whole although it was drawn in pieces.
        verticals: Its upright rules, likewise.
        fills: Its shaded rectangles.
        squares: The outlines that have the size of a tick box.
        strokes: Its curves and slanted lines.
        dots: Its small filled circles, which may be bullets.
        pictures: Its images.
    """

    horizontals: list[Line] = field(default_factory=list)
    verticals: list[Line] = field(default_factory=list)
    fills: list[Line] = field(default_factory=list)
    squares: list[Line] = field(default_factory=list)
    strokes: list[Line] = field(default_factory=list)
    dots: list[Line] = field(default_factory=list)
    pictures: list[Line] = field(default_factory=list)


def read_graphics(
    drawn: Sequence[Drawn], to_upright: Callable[[float, float, float, float], Line]
) -> Graphics:
    """Return what a page's objects draw. `to_upright` converts the file's coordinates."""
    reader = _Reader(to_upright)
    for kind, item, box, nesting in drawn:
        if kind == objects.PATH:
            reader.read_path(item, to_upright(*box), nesting.matrix)
        elif kind == objects.IMAGE:
            reader.read_image(to_upright(*box))
    found = reader.graphics
    # A narrow column of a shaded row has the shape of a rule, and the colour of the other columns.
    found.verticals += (
        box for box, colour in reader.light_verticals if colour not in reader.shades
    )
    found.horizontals = _join_level_rules(found.horizontals)
    turned = _join_level_rules(list(map(_transpose, found.verticals)))
    found.verticals = list(map(_transpose, turned))
    return found


class _Reader:
    def __init__(self, to_upright: Callable[[float, float, float, float], Line]) -> None:
        self.graphics, self._to_upright = Graphics(), to_upright
        self.shades: set[Colour] = set()
        self.light_verticals: list[tuple[Line, Colour]] = []

    def read_image(self, picture: Line) -> None:
        if not self._add_if_rule(picture):  # Some programs draw a rule as a thin image.
            self.graphics.pictures.append(picture)

    def read_path(self, path: Any, box: Line, matrix: Matrix) -> None:
        count = unchecked("FPDFPath_CountSegments")(path)
        if count <= 5 and box.width >= box.height and self._add_if_rule(box):
            return
        if count > _MAX_SEGMENTS:
            self.graphics.strokes.append(box)
            return
        is_filled, is_stroked = objects.draw_mode(path)
        colour, opacity = objects.fill_colour(path)
        colour = colour if opacity else objects.WHITE
        is_shaded = is_filled and min(colour) < _NEARLY_WHITE
        if count == 5 and not is_stroked:  # This is nearly always a rectangle.
            if box.width <= _MAX_RULE_THICKNESS and min(colour) > _MIN_SHADE:
                self.light_verticals.append((box, colour))
            elif not self._add_if_rule(box):
                self.shades.add(colour)
                if is_shaded:
                    self.graphics.fills.append(box)
            return
        for points, is_curved in _subpaths(path, count, objects.own_matrix(path, matrix)):
            self._add_subpath(points, is_curved, is_shaded, is_stroked)

    def _add_subpath(
        self, points: list[Point], is_curved: bool, is_shaded: bool, is_stroked: bool
    ) -> None:
        box, sides = self._enclose(points), [self._enclose(list(ends)) for ends in pairwise(points)]
        is_slanted = any(min(side.width, side.height) > _MAX_SLANT for side in sides)
        if is_curved and is_shaded and max(box.width, box.height) < _TICK_BOX_SIDES[0]:
            self.graphics.dots.append(box)
        if self._add_if_rule(box) or not (is_shaded or is_stroked):
            return
        shortest, longest = sorted((box.width, box.height))
        is_small = _TICK_BOX_SIDES[0] <= shortest and longest <= _TICK_BOX_SIDES[1]
        if is_curved or is_slanted:
            self.graphics.strokes.append(box)
        elif is_small and longest < 1.2 * shortest and len(sides) > 3 and not is_shaded:
            self.graphics.squares.append(box)
        else:
            if is_shaded:
                self.graphics.fills.append(box)
            for side in sides if is_stroked else ():
                self._add_if_rule(side)

    def _add_if_rule(self, box: Line) -> bool:
        if min(box.width, box.height) > _MAX_RULE_THICKNESS:
            return False
        if box.width >= box.height:
            self.graphics.horizontals.append(box)
        else:
            self.graphics.verticals.append(box)
        return True

    def _enclose(self, points: list[Point]) -> Line:
        return self._to_upright(*objects.enclose(points))


def _subpaths(path: Any, count: int, matrix: Matrix) -> Iterator[tuple[list[Point], bool]]:
    """Yield the points of each subpath, and whether it has a curve."""
    points: list[Point] = []
    is_curved = False
    for index in range(count):
        segment = unchecked("FPDFPath_GetPathSegment")(path, index)
        kind = unchecked("FPDFPathSegment_GetType")(segment)
        if kind == _MOVE and points:
            yield points, is_curved
            points, is_curved = [], False
        points.append(objects.segment_end(segment, matrix))
        is_curved |= kind == _CURVE
    if points:
        yield points, is_curved


def _transpose(box: Line) -> Line:
    return Line("", box.top, box.left, box.bottom, box.right)


def _join_level_rules(pieces: list[Line]) -> list[Line]:
    """Join the pieces that continue each other, and drop the dots that are left. Sort downward."""
    levels: list[list[Line]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if levels and piece.middle - levels[-1][0].middle <= _MAX_SLANT:
            levels[-1].append(piece)
        else:
            levels.append([piece])
    rules: list[Line] = []
    for level in levels:
        first, *others = sorted(level)
        rules.append(first)
        for piece in others:
            if piece.left - rules[-1].right > _MAX_BREAK:
                rules.append(piece)
            elif piece.right > rules[-1].right:
                rules[-1] = rules[-1]._replace(right=piece.right)
    return [rule for rule in rules if rule.width > _MAX_RULE_THICKNESS]
