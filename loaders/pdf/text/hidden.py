"""Find the text that nobody sees on a page, such as white text and that under a box.

Colours and boxes only show which text may be hidden. The page is then rendered with that text and
without it, and a letter is hidden if it makes no difference. Most pages need no rendering.
"""

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from ragkit.loaders.pdf import objects
from ragkit.loaders.pdf.native import unchecked
from ragkit.loaders.pdf.objects import Box, Colour, Drawn, Matrix, Nesting, overlap
from ragkit.loaders.pdf.text.breaks import split_where_going_back
from ragkit.loaders.pdf.text.text_page import Span, TextPage

if TYPE_CHECKING:
    from numpy.typing import NDArray

_INVISIBLE_MODE = 3
_RECTANGLE_SEGMENTS = 5
_LAYER_MARK = "OC\0".encode("utf-16-le")

# These are levels of a colour channel, out of 255.
_MAX_FAINT_CONTRAST = 32  # Text that differs less from its ground is rendered to be sure.
_MIN_SEEN_CONTRAST = 10  # The palest watermarks are 5% grey, which is 13.

# These lengths are in points.
_MIN_PATCH_SIDE = 3.5  # What is thinner is a rule, and hides no letter.
_BAND_HEIGHT = 24  # Patches are looked up by bands of this height.
_MIN_LEGIBLE_SIZE = 1.5
_MIN_INK_SIDE = 0.2  # A space is flatter, and so is a letter whose font is missing.

_MAX_COPY_DISTANCE = 0.08  # In ems. PDFium takes a letter within 0.07 of its like for a copy.

_PIXELS_PER_POINT = 2
_MAX_SIDE = 3000  # In pixels.
_MIN_LETTER_PIXELS = 3  # A letter may be drawn a pixel away from its box.
_MIN_INK_SHARE = 0.1  # Ink fills a fifth of a letter's box or more. Less is its neighbour's edge.


class _Patch(NamedTuple):
    """An area that is painted, under text or over it. A picture has no colour."""

    order: float
    box: Box
    colour: Colour | None
    is_solid: bool  # whether it is an opaque rectangle


class _Trial(NamedTuple):
    """The pictures of an area of a page, with some of its text and with none."""

    with_text: "NDArray[Any]"
    without_text: "NDArray[Any]"
    area: Box

    def ink_share(self, box: Box) -> float:
        """Return the share of a box that the text changes. That of no glyph counts as all."""
        left, bottom, right, top = box
        scale = self.with_text.shape[1] / (self.area[2] - self.area[0])
        rows = _to_pixels(self.area[3] - top, self.area[3] - bottom, scale)
        columns = _to_pixels(left - self.area[0], right - self.area[0], scale)
        change = abs(self.with_text[rows, columns].astype(int) - self.without_text[rows, columns])
        if not change.size or min(right - left, top - bottom) < _MIN_INK_SIDE:
            return 1
        return float((change.max(axis=2) >= _MIN_SEEN_CONTRAST).mean())


class HiddenText:
    """The remover of a page's hidden text, in one step before its text is read and one after.

    Attributes:
        was_found: Whether any has been removed.
    """

    def __init__(self) -> None:
        self.was_found = False
        self._doubtful: dict[int, tuple[_Trial, float]] = {}  # by address, with how far it moved

    def remove_objects(self, page: Any, drawn: Sequence[Drawn], covers: Sequence[Box]) -> None:
        """Turn off the text objects that are wholly hidden. `covers` are annotations' boxes.

        PDFium drops a letter that repeats one in the same place, so a hidden letter would take
        its visible copy with it. Text that is partly covered is moved a little for that reason.
        """
        # Covered text is tried apart, since white text may stand in its place.
        groups: dict[bool, list[tuple[Drawn, Box]]] = defaultdict(list)
        for text, box, is_covered in _find_doubtful_text(drawn, covers, page.get_bbox()):
            groups[is_covered].append((text, box))
        if not groups:
            return
        area = _enclose_within([box for it in groups.values() for _, box in it], page.get_bbox())
        texts = [item for kind, item, _ in drawn if kind == objects.TEXT]
        page.set_rotation(0)
        bare = _render(page, area, texts, [])
        trials = [
            _Trial(_render(page, area, texts, [item for (_, item, _), _ in group]), bare, area)
            for group in groups.values()
        ]
        for trial, (is_covered, group) in zip(trials, groups.items(), strict=True):
            for (_, item, nesting), box in group:
                if trial.ink_share(box):
                    shift = _move_aside(item) if is_covered and not nesting.forms else 0
                    self._doubtful[_address(item)] = trial, shift
                else:
                    unchecked("FPDFPageObj_SetIsActive")(item, False)
                    self.was_found = True

    def remove_letters(self, page: TextPage) -> None:
        """Remove the words that make no mark, or that are too small to read."""
        runs = [
            span
            for span, (text, left, top, right, bottom) in zip(page.spans, page.lines, strict=True)
            if 0 < bottom - top < _MIN_LEGIBLE_SIZE and right - left < len(text) * (bottom - top)
        ]
        if self._doubtful:
            runs += (run for span in page.spans for run in self._find_unseen_runs(page, span))
        if runs := [it for it in runs if any(map(str.isalnum, page.text[slice(*it)]))]:
            split_where_going_back(page, [start for start, _ in runs])
            page.remove(runs)
            self.was_found = True

    def _find_unseen_runs(self, page: TextPage, span: Span) -> Iterator[Span]:
        def is_seen(offset: int) -> bool:
            if not (item := page.text_object(offset)) or _address(item) not in self._doubtful:
                return True
            trial, shift = self._doubtful[_address(item)]
            left, bottom, right, top = page.ink_box(offset)
            return trial.ink_share((left, bottom - shift, right, top - shift)) >= _MIN_INK_SHARE

        letters = (at for at in range(*span) if not page.text[at].isspace())
        for offsets in (list(run) for seen, run in groupby(letters, is_seen) if not seen):
            yield offsets[0], offsets[-1] + 1


def _move_aside(text: Any) -> float:
    """Raise a text object just enough that PDFium takes no letter for a copy. Return how far."""
    import pypdfium2.raw as pdfium

    pdfium.FPDFTextObj_GetFontSize(text, size := ctypes.c_float())
    shift = _MAX_COPY_DISTANCE * size.value * objects.own_matrix(text, objects.IDENTITY)[3]
    pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, shift)
    return shift


def _find_doubtful_text(
    drawn: Sequence[Drawn], covers: Sequence[Box], page_box: Box
) -> Iterator[tuple[Drawn, Box, bool]]:
    """Yield each text object that may be hidden, with its box and whether that is by a cover."""
    patches = [*_find_patches(drawn), *(_Patch(math.inf, box, None, False) for box in covers)]
    pictures = [it for it in patches if it.colour is None and it.order < math.inf]
    # A scan's own text may be drawn first, and its picture on top.
    is_scan = 2 * sum(_area(it.box) for it in pictures) > _area(page_box)
    bands = defaultdict(list)
    for patch in patches:
        for band in _bands(patch.box, page_box):
            bands[band].append(patch)
    get_colour, get_mode, count_marks, get_clip, count_clips = map(
        unchecked,
        (
            "FPDFPageObj_GetFillColor",
            "FPDFTextObj_GetTextRenderMode",
            "FPDFPageObj_CountMarks",
            "FPDFPageObj_GetClipPath",
            "FPDFClipPath_CountPaths",
        ),
    )
    channels = red, green, blue, opacity = [ctypes.c_uint() for _ in range(4)]
    addresses = list(map(ctypes.byref, channels))
    for order, (kind, item, nesting) in enumerate(drawn):
        if kind != objects.TEXT or not get_colour(item, *addresses):
            continue
        colour = red.value, green.value, blue.value
        is_clear = opacity.value < _MAX_FAINT_CONTRAST or get_mode(item) == _INVISIBLE_MODE
        is_pale = min(colour) > 255 - _MAX_FAINT_CONTRAST
        is_bound = nesting.forms or count_marks(item) or count_clips(get_clip(item)) > 0
        if not (bands or is_clear or is_pale or is_bound):
            continue
        box = objects.bounds(item, nesting.matrix)
        if not overlap(box, page_box):
            continue
        near = {it for band in _bands(box, page_box) for it in bands.get(band, ())}
        inset = min(box[2] - box[0], box[3] - box[1]) / 4  # The next row's shade may reach a "g".
        core = _enclose_within([box], box, -inset)
        near = {it for it in near if overlap(it.box, core)}
        if is_clear:
            # Over a picture or outlines, it is their transcript, as the OCR layer of a scan is.
            if not is_scan and all(it.is_solid for it in near):
                yield drawn[order], box, False
        elif any(it.order > order and not (is_scan and it in pictures) for it in near):
            yield drawn[order], box, True
        elif _is_faint(colour, core, near) or (is_bound and _may_be_cut(item, box, nesting)):
            yield drawn[order], box, False


def _find_patches(drawn: Sequence[Drawn]) -> Iterator[_Patch]:
    for order, (kind, item, nesting) in enumerate(drawn):
        if kind in (objects.TEXT, objects.FORM):
            continue
        box = left, bottom, right, top = objects.bounds(item, nesting.matrix)
        if min(right - left, top - bottom) <= _MIN_PATCH_SIDE:
            continue
        if kind != objects.PATH:
            yield _Patch(order, box, None, False)
            continue
        segments = unchecked("FPDFPath_CountSegments")(item)
        if objects.draw_mode(item)[0] or segments == 2:  # A broad stroke covers as a box does.
            colour, opacity = objects.fill_colour(item)
            yield _Patch(order, box, colour, segments == _RECTANGLE_SEGMENTS and opacity == 255)


def _is_faint(colour: Colour, box: Box, under: set[_Patch]) -> bool:
    """Tell whether text may have the colour of its ground: any patch down to one that holds it."""
    grounds = []
    for patch in sorted(under, reverse=True, key=lambda patch: patch.order):
        grounds.append(patch.colour or objects.WHITE)
        if patch.is_solid and _enclose_within([box], patch.box, 0) == box:
            break
    else:
        grounds.append(objects.WHITE)
    return any(
        all(abs(a - b) < _MAX_FAINT_CONTRAST for a, b in zip(colour, ground, strict=True))
        for ground in grounds
    )


def _may_be_cut(item: Any, box: Box, nesting: Nesting) -> bool:
    """Tell whether text is on a layer, which may be off, or is wholly outside its clipping path."""
    if any(map(_is_on_layer, (item, *nesting.forms))):
        return True
    clips = [_clip_box(item, nesting.matrix), *map(_clip_box, nesting.forms[:1])]
    return any(clip and not overlap(clip, box) for clip in clips)


def _is_on_layer(item: Any) -> bool:
    import pypdfium2.raw as pdfium

    name, length = (ctypes.c_ushort * 3)(), ctypes.c_ulong()
    for index in range(unchecked("FPDFPageObj_CountMarks")(item)):
        mark = pdfium.FPDFPageObj_GetMark(item, index)
        pdfium.FPDFPageObjMark_GetName(mark, name, ctypes.sizeof(name), length)
        if bytes(name) == _LAYER_MARK:
            return True
    return False


def _clip_box(item: Any, matrix: Matrix = objects.IDENTITY) -> Box | None:
    """Return the box of an object's innermost clipping path, if that is a rectangle."""
    clip = unchecked("FPDFPageObj_GetClipPath")(item)
    last = unchecked("FPDFClipPath_CountPaths")(clip) - 1
    if last < 0 or unchecked("FPDFClipPath_CountPathSegments")(clip, last) != _RECTANGLE_SEGMENTS:
        return None
    corners = (unchecked("FPDFClipPath_GetPathSegment")(clip, last, index) for index in range(4))
    return objects.enclose([objects.segment_end(corner, matrix) for corner in corners])


def _render(page: Any, area: Box, texts: Sequence[Any], shown: Sequence[Any]) -> "NDArray[Any]":
    """Render an area of a page in colour, with only those of its `texts` that are `shown`."""
    set_active = unchecked("FPDFPageObj_SetIsActive")
    for items, is_active in ((texts, False), (shown, True)):
        for item in items:
            set_active(item, is_active)
    left, bottom, right, top = page.get_bbox()
    margins = area[0] - left, area[1] - bottom, right - area[2], top - area[3]
    scale = min(_PIXELS_PER_POINT, _MAX_SIDE / max(area[2] - area[0], area[3] - area[1]))
    with closing(page.render(scale, crop=margins)) as bitmap:
        pixels: NDArray[Any] = bitmap.to_numpy().copy()
    for item in texts:
        set_active(item, True)
    return pixels


def _enclose_within(boxes: Sequence[Box], limit: Box, margin: float = _BAND_HEIGHT) -> Box:
    """Return the box around others, with a margin, as far as it is within `limit`."""
    lefts, bottoms, rights, tops = zip(*boxes, strict=True)
    return (
        max(min(lefts) - margin, limit[0]),
        max(min(bottoms) - margin, limit[1]),
        min(max(rights) + margin, limit[2]),
        min(max(tops) + margin, limit[3]),
    )


def _to_pixels(start: float, end: float, scale: float) -> slice:
    middle, half = scale * (start + end) / 2, max(scale * (end - start), _MIN_LETTER_PIXELS) / 2
    return slice(max(round(middle - half), 0), max(round(middle + half), 0))


def _bands(box: Box, page_box: Box) -> range:
    """Return the numbers of the bands across the page that a box lies in."""
    bottom, top = max(box[1], page_box[1]), min(box[3], page_box[3])
    height = max(_BAND_HEIGHT, (page_box[3] - page_box[1]) / 100)
    return range(int(bottom // height), int(top // height) + 1) if bottom < top else range(0)


def _area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def _address(item: Any) -> int:
    return ctypes.addressof(item.contents)
