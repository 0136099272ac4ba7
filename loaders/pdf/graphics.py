"""Collect what a page draws: rules, shaded boxes, small squares, other strokes and pictures."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from ragkit.loaders.pdf.lines import Line

_Point = tuple[float, float]
_Colour = tuple[int, ...]
_Matrix = tuple[float, float, float, float, float, float]
_IDENTITY: _Matrix = (1, 0, 0, 1, 0, 0)

# These lengths are in points.
_MAX_RULE_THICKNESS = 3.5
_MAX_SLANT = 1  # The ends of a level line differ by no more than this.
_MAX_BREAK = 3  # Pieces of one rule, as at the corners of cells, are no further apart.
_TICK_BOX_SIDES = (5, 18)

_MAX_SEGMENTS = 4000  # A longer path is a drawing, and is not followed.
_MAX_OBJECTS = 50_000  # A page with more is a map or a plot, and its drawing is not read.
_MAX_FORM_DEPTH = 8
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
        pictures: Its images.
    """

    horizontals: list[Line] = field(default_factory=list)
    verticals: list[Line] = field(default_factory=list)
    fills: list[Line] = field(default_factory=list)
    squares: list[Line] = field(default_factory=list)
    strokes: list[Line] = field(default_factory=list)
    pictures: list[Line] = field(default_factory=list)


def read_graphics(page: Any, to_upright: Callable[[float, float, float, float], Line]) -> Graphics:
    """Return what a PDFium page draws. `to_upright` converts a box from the file's coordinates."""
    reader = _Reader(to_upright)
    if (count := reader.pdfium.FPDFPage_CountObjects(page.raw)) <= _MAX_OBJECTS:
        reader.read_objects(reader.pdfium.FPDFPage_GetObject, page.raw, count, _IDENTITY, 0)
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
        import pypdfium2.raw

        self.pdfium, self.graphics, self._to_upright = pypdfium2.raw, Graphics(), to_upright
        self.shades: set[_Colour] = set()
        self.light_verticals: list[tuple[Line, _Colour]] = []
        self._floats = [ctypes.c_float() for _ in range(4)]
        self._colour = [ctypes.c_uint() for _ in range(4)]

    def read_objects(
        self, get: Callable[[Any, int], Any], holder: Any, count: int, matrix: _Matrix, depth: int
    ) -> None:
        pdfium = self.pdfium
        get_type, text = pdfium.FPDFPageObj_GetType, pdfium.FPDF_PAGEOBJ_TEXT
        for index in range(count):
            if (kind := get_type(item := get(holder, index))) == text:
                continue
            if kind == pdfium.FPDF_PAGEOBJ_PATH:
                self._read_path(item, matrix)
            elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                picture = self._bounds(item, matrix)
                if not self._add_if_rule(picture):  # Some programs draw a rule as a thin image.
                    self.graphics.pictures.append(picture)
            elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _MAX_FORM_DEPTH:
                inner = min(pdfium.FPDFFormObj_CountObjects(item), _MAX_OBJECTS)
                own = self._matrix(item, matrix)
                self.read_objects(pdfium.FPDFFormObj_GetObject, item, inner, own, depth + 1)

    def _read_path(self, path: Any, matrix: _Matrix) -> None:
        box, count = self._bounds(path, matrix), self.pdfium.FPDFPath_CountSegments(path)
        if count <= 5 and box.width >= box.height and self._add_if_rule(box):
            return
        if count > _MAX_SEGMENTS:
            self.graphics.strokes.append(box)
            return
        fill_mode, is_stroked = ctypes.c_int(), ctypes.c_int()
        self.pdfium.FPDFPath_GetDrawMode(path, fill_mode, is_stroked)
        colour = self._fill_colour(path)
        is_shaded = bool(fill_mode.value) and min(colour) < _NEARLY_WHITE
        if count == 5 and not is_stroked.value:  # This is nearly always a rectangle.
            if box.width <= _MAX_RULE_THICKNESS and min(colour) > _MIN_SHADE:
                self.light_verticals.append((box, colour))
            elif not self._add_if_rule(box):
                self.shades.add(colour)
                if is_shaded:
                    self.graphics.fills.append(box)
            return
        for points, is_curved in self._subpaths(path, count, self._matrix(path, matrix)):
            self._add_subpath(points, is_curved, is_shaded, bool(is_stroked.value))

    def _add_subpath(
        self, points: list[_Point], is_curved: bool, is_shaded: bool, is_stroked: bool
    ) -> None:
        box, sides = self._enclose(points), [self._enclose(list(ends)) for ends in pairwise(points)]
        is_slanted = any(min(side.width, side.height) > _MAX_SLANT for side in sides)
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

    def _subpaths(
        self, path: Any, count: int, matrix: _Matrix
    ) -> Iterator[tuple[list[_Point], bool]]:
        """Yield the points of each subpath, and whether it has a curve."""
        pdfium, (x, y, _, _) = self.pdfium, self._floats
        points: list[_Point] = []
        is_curved = False
        for index in range(count):
            segment = pdfium.FPDFPath_GetPathSegment(path, index)
            kind = pdfium.FPDFPathSegment_GetType(segment)
            if kind == pdfium.FPDF_SEGMENT_MOVETO and points:
                yield points, is_curved
                points, is_curved = [], False
            pdfium.FPDFPathSegment_GetPoint(segment, x, y)
            points.append(_transform(x.value, y.value, matrix))
            is_curved |= kind == pdfium.FPDF_SEGMENT_BEZIERTO
        if points:
            yield points, is_curved

    def _fill_colour(self, path: Any) -> _Colour:
        self.pdfium.FPDFPageObj_GetFillColor(path, *self._colour)
        *channels, opacity = (channel.value for channel in self._colour)
        return tuple(channels) if opacity else (255, 255, 255)

    def _bounds(self, item: Any, matrix: _Matrix) -> Line:
        left, bottom, right, top = self._floats
        self.pdfium.FPDFPageObj_GetBounds(item, left, bottom, right, top)
        if matrix is _IDENTITY:
            return self._to_upright(left.value, bottom.value, right.value, top.value)
        corners = (left.value, bottom.value), (right.value, top.value)
        return self._enclose([_transform(x, y, matrix) for x, y in corners])

    def _enclose(self, points: list[_Point]) -> Line:
        xs, ys = zip(*points, strict=True)
        return self._to_upright(min(xs), min(ys), max(xs), max(ys))

    def _matrix(self, item: Any, outer: _Matrix) -> _Matrix:
        """Return the matrix from an object's own coordinates to the page's."""
        own = self.pdfium.FS_MATRIX()
        self.pdfium.FPDFPageObj_GetMatrix(item, own)
        linear = (*outer[:4], 0, 0)
        return (
            *_transform(own.a, own.b, linear),
            *_transform(own.c, own.d, linear),
            *_transform(own.e, own.f, outer),
        )


def _transform(x: float, y: float, matrix: _Matrix) -> _Point:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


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
