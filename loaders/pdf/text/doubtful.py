"""Pick the text objects that may be hidden, by their colours and by what is painted near them."""

import ctypes
import functools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

from ragkit.loaders.pdf import objects
from ragkit.loaders.pdf.native import read_records, unchecked
from ragkit.loaders.pdf.objects import Box, Colour, Drawn, Matrix, Nesting, overlap

Doubt = Literal["faint", "covered", "under a scan"]

_INVISIBLE_MODE = 3
_RECTANGLE_SEGMENTS = 5
_LAYER_MARK = "OC\0".encode("utf-16-le")
_MAX_FAINT_CONTRAST = 32  # Out of 255. Text that differs less from its ground may not show.
_BANDS = 40  # Patches are looked up by so many bands across the page.

# These lengths are in points.
_MIN_PATCH_SIDE = 3.5  # What is thinner is a rule, and hides no letter.
_MAX_RUN_GAP = 8  # Text that follows so closely shares the last object's layer and clipping path.


class _Patch(NamedTuple):
    """An area that is painted, under text or over it. A picture has no colour."""

    order: float
    box: Box
    colour: Colour | None
    is_solid: bool  # whether it is an opaque rectangle


class _Paint:
    """The patches of a page. `covers` are those of its annotations."""

    def __init__(self, drawn: Sequence[Drawn], covers: Sequence[Box], page_box: Box) -> None:
        patches = list(_find_patches(drawn))
        pictures = [patch for patch in patches if patch.colour is None]
        self.is_scan = 2 * sum(_area(picture.box) for picture in pictures) > _area(page_box)
        patches += (_Patch(math.inf, box, None, False) for box in covers)
        self.last_order = max((patch.order for patch in patches), default=-1)
        self._bottom, self._step = page_box[1], (page_box[3] - page_box[1]) / _BANDS or 1
        self._bands: dict[float, list[_Patch]] = defaultdict(list)
        for patch in reversed(patches):
            first, last = ((side - self._bottom) // self._step for side in patch.box[1::2])
            for band in range(_BANDS):
                if first <= band <= last:
                    self._bands[band].append(patch)
        self._colours = {objects.WHITE, *(patch.colour for patch in patches if patch.colour)}

    def has_colour(self, colour: Colour) -> bool:
        """Tell whether the page, or any patch on it, has nearly this colour."""
        return any(_are_alike(colour, own) for own in self._colours)

    def at(self, box: Box) -> list[_Patch]:
        """Return the patches at half the height of a box, from the last one painted."""
        left, bottom, right, top = box
        middle = (bottom + top) / 2
        return [
            patch
            for patch in self._bands.get((middle - self._bottom) // self._step, ())
            if (it := patch.box)[1] < middle < it[3] and it[0] < right and left < it[2]
        ]


def find_doubtful_text(
    drawn: Sequence[Drawn], covers: Sequence[Box], page_box: Box
) -> Iterator[tuple[Drawn, Doubt]]:
    """Yield each text object that may be hidden, and why."""
    paint = _Paint(drawn, covers, page_box)
    orders = [order for order, it in enumerate(drawn) if it[0] == objects.TEXT]
    items = [drawn[order][1] for order in orders]
    fills = read_records(unchecked("FPDFPageObj_GetFillColor"), items, "4I")
    modes = list(map(unchecked("FPDFTextObj_GetTextRenderMode"), items))
    faint = {fill for fill in set(fills) if paint.has_colour(fill[:3])}
    cut = _find_cut_text(drawn, orders, items)
    has_clear = _INVISIBLE_MODE in modes or any(it[3] < _MAX_FAINT_CONTRAST for it in set(fills))
    if not (faint or cut or has_clear or paint.last_order >= 0):
        return
    for order, fill, mode in zip(orders, fills, modes, strict=True):
        box = drawn[order][2]
        if fill[3] < _MAX_FAINT_CONTRAST or mode == _INVISIBLE_MODE:
            # Over a picture or outlines, it is their transcript, as the OCR layer of a scan is.
            if not paint.is_scan and all(patch.is_solid for patch in paint.at(box)):
                yield drawn[order], "faint"
        elif order < paint.last_order and (near := paint.at(box)) and near[0].order > order:
            # A scan's own text may be drawn first, and its picture on top.
            may_be_scan = paint.is_scan and near[0].colour is None and near[0].order < math.inf
            yield drawn[order], "under a scan" if may_be_scan else "covered"
        elif order in cut or (fill in faint and _is_faint(fill[:3], box, paint.at(box))):
            yield drawn[order], "faint"


def _find_cut_text(drawn: Sequence[Drawn], orders: list[int], items: list[Any]) -> set[int]:
    """Return the orders of the text objects that a layer or a clipping path may hide."""
    marks = list(map(unchecked("FPDFPageObj_CountMarks"), items))
    clips = map(unchecked("FPDFPageObj_GetClipPath"), items)
    paths = list(map(unchecked("FPDFClipPath_CountPaths"), clips))
    if not (any(marks) or max(paths, default=0) > 0 or any(it[3].forms for it in drawn)):
        return set()
    cut, last, is_cut = set(), (math.inf,) * 4, False
    for order, mark_count, path_count in zip(orders, marks, paths, strict=True):
        _, item, box, nesting = drawn[order]
        if mark_count or path_count > 0 or nesting.forms:
            if abs(box[0] - last[2]) > _MAX_RUN_GAP or abs(box[1] - last[1]) > _MAX_RUN_GAP:
                is_cut = _may_be_cut(item, box, nesting)
            last = box
            if is_cut:
                cut.add(order)
    return cut


def _find_patches(drawn: Sequence[Drawn]) -> Iterator[_Patch]:
    for order, (kind, item, box, _) in enumerate(drawn):
        if kind in (objects.TEXT, objects.FORM):
            continue
        left, bottom, right, top = box
        if min(right - left, top - bottom) <= _MIN_PATCH_SIDE:
            continue
        if kind != objects.PATH:
            yield _Patch(order, box, None, False)
            continue
        segments = unchecked("FPDFPath_CountSegments")(item)
        if objects.draw_mode(item)[0] or segments == 2:  # A broad stroke covers as a box does.
            colour, opacity = objects.fill_colour(item)
            yield _Patch(order, box, colour, segments == _RECTANGLE_SEGMENTS and opacity == 255)


def _is_faint(colour: Colour, box: Box, under: Sequence[_Patch]) -> bool:
    """Tell whether text may have the colour of its ground: any patch down to one that holds it."""
    for patch in under:
        if _are_alike(colour, patch.colour or objects.WHITE):
            return True
        if patch.is_solid and patch.box[0] <= box[0] and box[2] <= patch.box[2]:
            return False
    return _are_alike(colour, objects.WHITE)


@functools.lru_cache(1024)
def _are_alike(one: Colour, other: Colour) -> bool:
    return all(abs(a - b) < _MAX_FAINT_CONTRAST for a, b in zip(one, other, strict=True))


def _may_be_cut(item: Any, box: Box, nesting: Nesting) -> bool:
    """Tell whether text is on a layer, which may be off, or is wholly outside a clipping path."""
    if _is_on_layer(item) or _is_clipped_away(box, item, nesting.matrix):
        return True
    return bool(nesting.forms) and (
        any(map(_is_on_layer, nesting.forms))
        or _is_clipped_away(box, nesting.forms[0], objects.IDENTITY)
    )


def _is_on_layer(item: Any) -> bool:
    for index in range(unchecked("FPDFPageObj_CountMarks")(item)):
        mark = unchecked("FPDFPageObj_GetMark")(item, ctypes.c_ulong(index))
        name, length = ctypes.create_string_buffer(len(_LAYER_MARK)), ctypes.c_ulong()
        size = ctypes.c_ulong(len(name))
        unchecked("FPDFPageObjMark_GetName")(mark, ctypes.byref(name), size, ctypes.byref(length))
        if name.raw == _LAYER_MARK:
            return True
    return False


def _is_clipped_away(box: Box, item: Any, matrix: Matrix) -> bool:
    """Tell whether an object's innermost clipping path is a rectangle that a box is outside of."""
    clip = unchecked("FPDFPageObj_GetClipPath")(item)
    last = unchecked("FPDFClipPath_CountPaths")(clip) - 1
    if last < 0 or unchecked("FPDFClipPath_CountPathSegments")(clip, last) != _RECTANGLE_SEGMENTS:
        return False
    corners = (unchecked("FPDFClipPath_GetPathSegment")(clip, last, index) for index in (0, 2))
    return not overlap(objects.enclose([objects.segment_end(it, matrix) for it in corners]), box)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
