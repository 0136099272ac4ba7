"""Read a page's annotations with PDFium: its links, and what is painted over it."""

import ctypes
from dataclasses import dataclass, field
from typing import Any

from ragkit.loaders.pdf.native import unchecked
from ragkit.loaders.pdf.objects import Box, enclose

# These are PDFium's numbers.
_LINK = 2
_ENTRIES = frozenset((3, 20))  # typed-on text and form fields
_COVERS = frozenset((3, 5, 6, 7, 13, 15))  # typed-on text, boxes, ovals, polygons, stamps and ink
_ADDRESS_ACTION = 3


@dataclass
class Annotations:
    """What a page's annotations add to it, with boxes in the file's coordinates.

    Attributes:
        links: The address of each link that leads out of the file, with its box.
        covers: The boxes of those that may hide text.
        has_entries: Whether there are form fields or typed-on text.
    """

    links: list[tuple[str, Box]] = field(default_factory=list)
    covers: list[Box] = field(default_factory=list)
    has_entries: bool = False


def read_annotations(page: Any) -> Annotations:
    """Return what the annotations of a PDFium page add to it."""
    found = Annotations()
    get, get_kind, close = map(
        unchecked, ("FPDFPage_GetAnnot", "FPDFAnnot_GetSubtype", "FPDFPage_CloseAnnot")
    )
    for index in range(unchecked("FPDFPage_GetAnnotCount")(page.raw)):
        annotation = get(page.raw, index)
        kind = get_kind(annotation)
        if kind == _LINK and (address := _read_address(page, annotation)):
            found.links.append((address, _read_box(annotation)))
        elif kind in _COVERS:
            found.covers.append(_read_box(annotation))
        found.has_entries |= kind in _ENTRIES
        close(annotation)
    return found


def _read_address(page: Any, annotation: Any) -> str:
    action = unchecked("FPDFLink_GetAction")(unchecked("FPDFAnnot_GetLink")(annotation))
    if unchecked("FPDFAction_GetType")(action) != _ADDRESS_ACTION:
        return ""
    import pypdfium2.raw as pdfium

    address = ctypes.create_string_buffer(pdfium.FPDFAction_GetURIPath(page.pdf, action, None, 0))
    pdfium.FPDFAction_GetURIPath(page.pdf, action, address, len(address))
    return address.value.decode(errors="replace")


def _read_box(annotation: Any) -> Box:
    sides = (ctypes.c_float * 4)()
    unchecked("FPDFAnnot_GetRect")(annotation, ctypes.byref(sides))
    return enclose([(sides[0], sides[1]), (sides[2], sides[3])])
