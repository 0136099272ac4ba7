"""List the objects that a PDFium page draws, and measure them in the file's coordinates."""

import ctypes
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ragkit.loaders.pdf.native import unchecked

Box = tuple[float, float, float, float]  # left, bottom, right and top
Point = tuple[float, float]
Colour = tuple[int, ...]
Matrix = tuple[float, float, float, float, float, float]

TEXT, PATH, IMAGE, SHADING, FORM = range(1, 6)  # PDFium's numbers
WHITE = (255, 255, 255)

IDENTITY: Matrix = (1, 0, 0, 1, 0, 0)
_MAX_OBJECTS = 50_000  # A page with more is a map or a plot, and its drawing is not read.
_MAX_FORM_DEPTH = 8


class Nesting(NamedTuple):
    """The forms around an object, with the matrix from the innermost one to the page."""

    forms: Sequence[Any] = ()
    matrix: Matrix = IDENTITY


Drawn = tuple[int, Any, Nesting]  # An object is its kind, its handle and its nesting.


def list_objects(page: Any) -> list[Drawn]:
    """Return a page's objects in drawing order, each form followed by its own."""
    count = unchecked("FPDFPage_CountObjects")(page.raw)
    if count > _MAX_OBJECTS:
        return []
    return list(_walk("FPDFPage_GetObject", page.raw, count, Nesting()))


def _walk(getter: str, holder: Any, count: int, nesting: Nesting) -> Iterator[Drawn]:
    get, get_kind = unchecked(getter), unchecked("FPDFPageObj_GetType")
    for index in range(count):
        kind = get_kind(item := get(holder, index))
        yield kind, item, nesting
        if kind == FORM and len(nesting.forms) < _MAX_FORM_DEPTH:
            inner = min(unchecked("FPDFFormObj_CountObjects")(item), _MAX_OBJECTS)
            own = Nesting([*nesting.forms, item], own_matrix(item, nesting.matrix))
            yield from _walk("FPDFFormObj_GetObject", item, inner, own)


def lift_text_out_of_forms(objects: Sequence[Drawn]) -> None:
    """Give marked text in forms the page's coordinates. The page can then no longer be rendered.

    PDFium leaves a form's matrix out of the boxes of letters that a mark spells out, as Chromium's
    ligatures and Arabic letters are.
    """
    import pypdfium2.raw as pdfium

    inner = [(item, nesting) for kind, item, nesting in objects if kind == TEXT and nesting.forms]
    if any(pdfium.FPDFPageObj_CountMarks(item) for item, _ in inner):
        for item, nesting in inner:
            pdfium.FPDFPageObj_Transform(item, *nesting.matrix)
        for form in (item for kind, item, _ in objects if kind == FORM):
            pdfium.FPDFPageObj_SetMatrix(form, pdfium.FS_MATRIX(*IDENTITY))


def bounds(item: Any, matrix: Matrix) -> Box:
    """Return an object's box on the page. `matrix` is that of its nesting."""
    sides = left, bottom, right, top = [ctypes.c_float() for _ in range(4)]
    unchecked("FPDFPageObj_GetBounds")(item, *map(ctypes.byref, sides))
    if matrix is IDENTITY:
        return left.value, bottom.value, right.value, top.value
    return enclose([transform(x.value, y.value, matrix) for x in sides[::2] for y in sides[1::2]])


def fill_colour(item: Any) -> tuple[Colour, int]:
    """Return an object's red, green and blue, and its opacity, each up to 255."""
    channels = [ctypes.c_uint() for _ in range(4)]
    unchecked("FPDFPageObj_GetFillColor")(item, *map(ctypes.byref, channels))
    *colour, opacity = (channel.value for channel in channels)
    return tuple(colour), opacity


def draw_mode(path: Any) -> tuple[bool, bool]:
    """Return whether a path is filled, and whether it is stroked."""
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    unchecked("FPDFPath_GetDrawMode")(path, ctypes.byref(fill), ctypes.byref(stroke))
    return bool(fill.value), bool(stroke.value)


def segment_end(segment: Any, matrix: Matrix) -> Point:
    x, y = ctypes.c_float(), ctypes.c_float()
    unchecked("FPDFPathSegment_GetPoint")(segment, ctypes.byref(x), ctypes.byref(y))
    return transform(x.value, y.value, matrix)


def own_matrix(item: Any, outer: Matrix) -> Matrix:
    """Return the matrix from an object's own coordinates to the page's."""
    own = (ctypes.c_float * 6)()
    unchecked("FPDFPageObj_GetMatrix")(item, ctypes.byref(own))
    a, b, c, d, e, f = own
    linear = (*outer[:4], 0, 0)
    return (*transform(a, b, linear), *transform(c, d, linear), *transform(e, f, outer))


def transform(x: float, y: float, matrix: Matrix) -> Point:
    a, b, c, d, e, f = matrix
    return a * x + c * y + e, b * x + d * y + f


def enclose(points: Sequence[Point]) -> Box:
    xs, ys = zip(*points, strict=True)
    return min(xs), min(ys), max(xs), max(ys)


def overlap(one: Box, other: Box) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
