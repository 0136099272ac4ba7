"""Leave out the text that nobody sees on a page, such as white text and that under a box.

Colours and boxes only show which text may be hidden. The page is then rendered with that text and
without it, and a letter is hidden if it makes no difference. Most pages need no rendering.
"""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from ragkit.loaders.colours import MIN_LEGIBLE_SIZE, MIN_SEEN_CONTRAST, is_tiny
from ragkit.loaders.pdf import objects
from ragkit.loaders.pdf.native import unchecked
from ragkit.loaders.pdf.objects import Box, Drawn, address_of, overlap
from ragkit.loaders.pdf.text.breaks import split_where_going_back
from ragkit.loaders.pdf.text.doubtful import find_doubtful_text
from ragkit.loaders.pdf.text.text_page import Span, TextPage

if TYPE_CHECKING:
    from numpy.typing import NDArray

# These lengths are in points.
_MAX_RUN_GAP = 6
_FAR_AWAY = 100_000
_MIN_INK_SIDE = 0.2  # A space is flatter, and so is a letter whose font is missing.

_MAX_COPY_DISTANCE = 0.08  # In ems. PDFium takes a letter within 0.07 of its like for a copy.

_MAX_DEPTH = 2  # Each depth takes a rendering.
_MAX_RUNS = 1000  # Text is compared with at most so many later runs, which bounds the time.
_PIXELS_PER_POINT = 2
_MAX_SIDE = 3000  # In pixels.
_MIN_LETTER_PIXELS = 3  # A letter may be drawn a pixel away from its box.
_MIN_INK_SHARE = 0.1  # Ink fills a fifth of a letter's box or more. Less is its neighbour's edge.

# Text under a large picture is its transcript if it is nearly all of the page's text, which spares
# a scan the rendering, or if the picture shows print where some of that text stands.
_MIN_SCAN_SHARE = 0.9
_MIN_PRINT_SHARE = 0.25
_MIN_PRINT_CONTRAST = 32  # Out of 255, within a point. Faded print has more.


class _Trial(NamedTuple):
    """The pictures of a page, with some of its text and with none."""

    with_text: "NDArray[Any]"
    without_text: "NDArray[Any]"
    page_box: Box

    def ink_share(self, box: Box) -> float:
        """Return the share of a box that the text changes. That of no glyph counts as all."""
        after, before = (
            _crop(it, box, self.page_box) for it in (self.with_text, self.without_text)
        )
        change = abs(after - before)
        if not change.size or _shorter_side(box) < _MIN_INK_SIDE:
            return 1
        return float((change.max(axis=2) >= MIN_SEEN_CONTRAST).mean())


class HiddenText:
    """The remover of a page's hidden text, in one step before its text is read and one after.

    Attributes:
        was_found: Whether any has been removed.
    """

    def __init__(self) -> None:
        self.was_found = False
        self._doubtful: dict[int, tuple[_Trial, float]] = {}  # by address, with how far it moved
        self._tiny: set[int] = set()  # addresses

    def remove_objects(self, page: Any, drawn: Sequence[Drawn], covers: Sequence[Box]) -> None:
        """Turn off the text objects that are wholly hidden. `covers` are annotations' boxes.

        PDFium drops a letter that repeats one in the same place, so a hidden letter would take
        its visible copy with it. Text that is partly covered is moved a little for that reason.
        """
        page_box = page.get_bbox()
        flat = (it for it in drawn if it[0] == objects.TEXT and is_tiny(it[2][3] - it[2][1]))
        self._tiny = {address_of(it[1]) for it in flat if is_tiny(_font_size(it))}
        doubtful = [
            (text, doubt)
            for text, doubt in find_doubtful_text(drawn, covers, page_box)
            if overlap(text[2], page_box) and _shorter_side(text[2]) >= _MIN_INK_SIDE
        ]
        under = [text[2] for text, doubt in doubtful if doubt == "under a scan"]
        if not doubtful or len(under) >= _MIN_SCAN_SHARE * sum(
            it[0] == objects.TEXT for it in drawn
        ):
            return
        page.set_rotation(0)
        bare = _render(page, drawn, [])
        if sum(_shows_print(bare, box, page_box) for box in under) > _MIN_PRINT_SHARE * len(under):
            doubtful = [it for it in doubtful if it[1] != "under a scan"]
        depths = _find_depths([text[2] for text, _ in doubtful])
        trials = {}
        for depth in set(depths):
            shown = [text for (text, _), own in zip(doubtful, depths, strict=True) if own == depth]
            trials[depth] = _Trial(_render(page, drawn, shown), bare, page_box)
        for ((_, item, box, nesting), doubt), depth in zip(doubtful, depths, strict=True):
            if trials[depth].ink_share(box):
                shift = _move_aside(item) if doubt != "faint" and not nesting.forms else 0
                self._doubtful[address_of(item)] = trials[depth], shift
            else:
                _turn_off(item)
                self.was_found |= _shorter_side(box) > MIN_LEGIBLE_SIZE

    def remove_letters(self, page: TextPage) -> None:
        """Remove the words that make no mark, or that are too small to read."""
        runs = [
            span
            for span, (text, left, top, right, bottom) in zip(page.spans, page.lines, strict=True)
            if 0 < bottom - top < MIN_LEGIBLE_SIZE and right - left < len(text) * (bottom - top)
        ]
        if self._doubtful or self._tiny:
            runs += (run for span in page.spans for run in self._find_unseen_runs(page, span))
        if runs := [it for it in runs if any(map(str.isalnum, page.text[slice(*it)]))]:
            split_where_going_back(page, [start for start, _ in runs])
            page.remove(runs)
            self.was_found = True

    def _find_unseen_runs(self, page: TextPage, span: Span) -> Iterator[Span]:
        def is_seen(offset: int) -> bool:
            if (address := page.object_at(offset)) not in self._doubtful:
                return address not in self._tiny
            trial, shift = self._doubtful[address]
            left, bottom, right, top = page.ink_box(offset)
            return trial.ink_share((left, bottom - shift, right, top - shift)) >= _MIN_INK_SHARE

        letters = (at for at in range(*span) if not page.text[at].isspace())
        for offsets in (list(run) for seen, run in groupby(letters, is_seen) if not seen):
            yield offsets[0], offsets[-1] + 1


def _find_depths(boxes: Sequence[Box]) -> list[int]:
    """Return how many later texts lie on each one, so that those can be rendered apart from it."""
    runs: list[list[Box]] = []  # Some programs draw each letter of a line on its own.
    for box in boxes:
        last = runs[-1][-1] if runs else None
        if last and max(abs(box[1] - last[1]), abs(box[0] - last[2])) < _MAX_RUN_GAP:
            runs[-1].append(box)
        else:
            runs.append([box])
    later: list[tuple[Box, int]] = []
    for run in reversed(runs):
        left, bottom, right, top = objects.enclose([it for box in run for it in (box[:2], box[2:])])
        inset = (top - bottom) / 4  # Lines that are set close touch each other.
        whole = left, bottom + inset, right, top - inset
        above = [depth for box, depth in later[-_MAX_RUNS:] if overlap(box, whole)]
        later.append((whole, min(max(above, default=-1) + 1, _MAX_DEPTH)))
    return [depth for run, (_, depth) in zip(runs, reversed(later), strict=True) for _ in run]


def _font_size(text: Drawn) -> float:
    """Return an object's font size on the page, in the direction in which it is larger."""
    unchecked("FPDFTextObj_GetFontSize")(text[1], ctypes.byref(size := ctypes.c_float()))
    return size.value * max(map(abs, objects.own_matrix(text[1], text[3].matrix)[:4]))


def _turn_off(text: Any) -> None:
    """Leave an object out of the text. It is moved too, since it would still count as a copy."""
    import pypdfium2.raw as pdfium

    pdfium.FPDFPageObj_SetIsActive(text, False)
    pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, _FAR_AWAY, _FAR_AWAY)


def _move_aside(text: Any) -> float:
    """Raise a text object just enough that PDFium takes no letter for a copy. Return how far."""
    import pypdfium2.raw as pdfium

    pdfium.FPDFTextObj_GetFontSize(text, size := ctypes.c_float())
    shift = _MAX_COPY_DISTANCE * size.value * objects.own_matrix(text, objects.IDENTITY)[3]
    pdfium.FPDFPageObj_Transform(text, 1, 0, 0, 1, 0, shift)
    return shift


def _render(page: Any, drawn: Sequence[Drawn], shown: Sequence[Drawn]) -> "NDArray[Any]":
    """Render a page in colour, with only those of its text objects that are `shown`."""
    texts = [it for it in drawn if it[0] == objects.TEXT]
    _set_active(texts, False)
    _set_active(shown, True)
    with closing(page.render(min(_PIXELS_PER_POINT, _MAX_SIDE / max(page.get_size())))) as bitmap:
        pixels: NDArray[Any] = bitmap.to_numpy().copy()
    _set_active(texts, True)
    return pixels


def _set_active(drawn: Sequence[Drawn], is_active: bool) -> None:
    set_active = unchecked("FPDFPageObj_SetIsActive")
    for _, item, _, _ in drawn:
        set_active(item, is_active)


def _shows_print(pixels: "NDArray[Any]", box: Box, page_box: Box) -> bool:
    """Tell whether a picture has sharp marks where a text begins, and is calmer over or under."""
    left, bottom, _, top = box
    height = top - bottom
    part = _crop(pixels, (left, bottom - height, left + 4 * height, top + height), page_box)
    edges = abs(part[:, 2:] - part[:, :-2])
    rows = edges.sum(axis=(1, 2))
    return not edges.size or (edges.max() >= _MIN_PRINT_CONTRAST and rows.max() > 4 * rows.min())


def _crop(pixels: "NDArray[Any]", box: Box, page_box: Box) -> "NDArray[Any]":
    rows = _to_pixels(box[3], box[1], page_box[3], page_box[1], pixels.shape[0])
    columns = _to_pixels(box[0], box[2], page_box[0], page_box[2], pixels.shape[1])
    return pixels[rows, columns].astype(int)


def _to_pixels(start: float, end: float, first: float, last: float, count: int) -> slice:
    """Return the pixels from `start` to `end`, where `count` of them go from `first` to `last`."""
    scale = count / (last - first)
    middle = scale * ((start + end) / 2 - first)
    half = max(scale * (end - start), _MIN_LETTER_PIXELS) / 2
    return slice(max(round(middle - half), 0), max(round(middle + half), 0))


def _shorter_side(box: Box) -> float:
    return min(box[2] - box[0], box[3] - box[1])
