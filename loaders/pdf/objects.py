"""List the objects that a PDFium page draws, and measure them in the file's coordinates."""

import ctypes
from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple

from ragkit.loaders.pdf.native import read_records, unchecked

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


Drawn = tuple[int, Any, Box, Nesting]  # An object is its kind, handle, box on the page and nesting.


def list_objects(page: Any) -> list[Drawn]:
    """Return a page's objects in drawing order, each form followed by its own."""
    count = unchecked("FPDFPage_CountObjects")(page.raw)
    if count > _MAX_OBJECTS:
        return []
    return _list("FPDFPage_GetObject", page.raw, count, Nesting())


def _list(getter: str, holder: Any, count: int, nesting: Nesting) -> list[Drawn]:
    items = list(map(unchecked(getter), repeat(holder), range(count)))
    kinds = list(map(unchecked("FPDFPageObj_GetType"), items))
    boxes = read_records(unchecked("FPDFPageObj_GetBounds"), items)
    if nesting.forms:
        boxes = [
            enclose([transform(x, y, nesting.matrix) for x in box[::2] for y in box[1::2]])
            for box in boxes
        ]
    own = list(zip(kinds, items, boxes, repeat(nesting), strict=False))
    if FORM not in kinds or len(nesting.forms) == _MAX_FORM_DEPTH:
        return own
    drawn: list[Drawn] = []
    for kind, item, box, _ in own:
        drawn.append((kind, item, box, nesting))
        if kind == FORM:
            inner = min(unchecked("FPDFFormObj_CountObjects")(item), _MAX_OBJECTS)
            within = Nesting([*nesting.forms, item], own_matrix(item, nesting.matrix))
            drawn += _list("FPDFFormObj_GetObject", item, inner, within)
    return drawn


def lift_text_out_of_forms(objects: Sequence[Drawn]) -> None:
    """Give marked text in forms the page's coordinates. The page can then no longer be rendered.

    PDFium leaves a form's matrix out of the boxes of letters that a mark spells out, as Chromium's
    ligatures and Arabic letters are.
    """
    import pypdfium2.raw as pdfium

    inner = [
        (item, nesting) for kind, item, _, nesting in objects if nesting.forms and kind == TEXT
    ]
    if any(pdfium.FPDFPageObj_CountMarks(item) for item, _ in inner):
        for item, nesting in inner:
            pdfium.FPDFPageObj_Transform(item, *nesting.matrix)
        for form in (item for kind, item, _, _ in objects if kind == FORM):
            pdfium.FPDFPageObj_SetMatrix(form, pdfium.FS_MATRIX(*IDENTITY))


def address_of(item: Any) -> int:
    """Return what tells an object from others, since its handles are not equal."""
    return ctypes.addressof(item.contents)


def fill_colour(item: Any) -> tuple[Colour, int]:
    """Return an object's red, green and blue, and its opacity, each up to 255."""
    ((*colour, opacity),) = read_records(unchecked("FPDFPageObj_GetFillColor"), [item], "4I")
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
