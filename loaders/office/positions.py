"""Tell from where the shapes of a slide stand which a person sees, and in which order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple, TypeVar

from ragkit.core.errors import LoadError

T = TypeVar("T")
_Read = Callable[[str], bytes]  # gives a picture by its name

_OVERLAP_ALLOWED = 0.1  # Boxes are drawn by hand, and overlap by up to this share of their size.


class Box(NamedTuple):
    """A box is a shape's place on its slide. `top` grows downward."""

    left: float
    top: float
    right: float
    bottom: float

    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def contains(self, other: "Box") -> bool:
        is_as_wide = self.left <= other.left and other.right <= self.right
        return is_as_wide and self.top <= other.top and other.bottom <= self.bottom

    def touches(self, other: "Box") -> bool:
        is_beside = other.right < self.left or self.right < other.left
        return not (is_beside or other.bottom < self.top or self.bottom < other.top)


def find_unseen(
    shapes: Sequence[tuple[Box | None, bool, str, T]], slide: Box | None, read: _Read
) -> Iterator[T]:
    """Yield the shapes that lie off a slide, or wholly under an opaque one.

    Each shape is given with its box, whether its fill is opaque, and the name of any picture that
    fills it, from the back to the front. A picture on most of a slide may be of the slide itself,
    with its transcript under it, so it covers nothing.
    """
    covers: list[tuple[Box, str]] = []
    hides = cache(lambda picture: not picture or _is_opaque_picture(read, picture))
    for box, is_opaque, picture, shape in reversed(shapes):
        if box is None:
            continue
        is_covered = any(cover.contains(box) and hides(name) for cover, name in covers)
        if is_covered or (slide and not slide.touches(box)):
            yield shape
        elif is_opaque or (picture and slide and 2 * box.area() <= slide.area()):
            covers.append((box, "" if is_opaque else picture))


def _is_opaque_picture(read: _Read, name: str) -> bool:
    """Tell whether a picture is a JPEG, or a PNG with no transparent colour."""
    with suppress(LoadError):
        if (data := read(name)).startswith(b"\x89PNG"):
            return data[25:26] in (b"\0", b"\2", b"\3") and b"tRNS" not in data  # no alpha channel
        return data.startswith(b"\xff\xd8\xff")
    return False


def stands_clear(box: Box | None, painted: Iterable[Box | None]) -> bool:
    """Tell whether a shape is known to touch none that paints, so that the slide is its ground."""
    return box is not None and not any(other is None or other.touches(box) for other in painted)


def sort_by_position(shapes: Sequence[tuple[Box | None, T]]) -> list[T]:
    """Order shapes by recursive XY cut. Those with no known place come first, as they are given.

    The widest gap is cut first, so what stands close together, such as a plan and its price, is
    read together.
    """
    ordered = [shape for box, shape in shapes if box is None]
    pending = [[(box, shape) for box, shape in shapes if box is not None]]
    while pending:
        group = pending.pop()
        if cut := _cut_at_widest_gap(group):
            pending += reversed(cut)
        else:
            group.sort(key=lambda placed: (placed[0].top, placed[0].left))
            ordered += (shape for _, shape in group)
    return ordered


def _cut_at_widest_gap(group: list[tuple[Box, T]]) -> list[list[tuple[Box, T]]]:
    """Return the shapes before and after the widest gap, or nothing if no gap parts them."""
    widest, halves = -float("inf"), []
    for axis in (1, 0):  # On a tie, rows go before columns.
        ordered = sorted(group, key=lambda placed: placed[0][axis])
        reach, allowed = -float("inf"), 0.0
        for index, (box, _) in enumerate(ordered):
            start, end = box[axis], box[axis + 2]
            overlap = _OVERLAP_ALLOWED * (end - start)
            if index and start - reach > widest and start - reach >= -min(allowed, overlap):
                widest, halves = start - reach, [ordered[:index], ordered[index:]]
            if end > reach:
                reach, allowed = end, overlap
    return halves
