"""Write the address of each link after its words.

That is done once the tables are found, since an address would pass for part of a cell's wording.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ragkit.loaders.links import address_suffix
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line, contains
from ragkit.loaders.pdf.objects import Box
from ragkit.loaders.pdf.text.text_page import TextPage

_PUNCTUATION = ".,;()"


class Address(NamedTuple):
    """The text to add for a link, with the offset and the box of the link's last letter."""

    suffix: str
    offset: int
    letter: Line


def find_addresses(page: TextPage, links: Sequence[tuple[str, Box]]) -> Iterator[Address]:
    """Yield the addresses that a page does not print. A link may have a box for each line."""
    printed = "".join(page.text.replace(LINE_END_HYPHEN, "-").split()) if links else ""
    for address, parts in groupby(links, lambda link: link[0]):
        if address in printed or not address_suffix(printed, address):
            continue
        found = [_find_letters(page, page.to_upright(*box)) for _, box in parts]
        labels = ["".join(letter.text for _, letter in letters) for letters in found]
        if any("/" in label and label.strip(_PUNCTUATION) in address for label in labels):
            continue  # It is printed, but over two pages.
        if suffix := address_suffix("".join(labels), address):
            offset, letter = max(it for letters in found for it in letters)
            if letter.text != LINE_END_HYPHEN:
                yield Address(suffix, offset, letter)


def add_to_text(page: TextPage, addresses: Sequence[Address]) -> None:
    """Add the addresses whose words are still among a page's lines."""
    for suffix, offset, letter in addresses:
        if not page.text[offset].isspace():
            page.replace(offset, offset + 1, letter.text + suffix)


def add_to_cells(cells: Sequence[Line], addresses: Sequence[Address]) -> list[Line]:
    """Return cells, or the entries of a list, each followed by the addresses of its links."""
    return [
        cell._replace(
            text=cell.text + "".join(it.suffix for it in addresses if contains(cell, it.letter))
        )
        for cell in cells
    ]


def _find_letters(page: TextPage, box: Line) -> list[tuple[int, Line]]:
    return [
        (at, letter)
        for span, line in zip(page.spans, page.lines, strict=True)
        if box.top < line.middle < box.bottom
        for at, letter in page.letters(*span).items()
        if contains(box, letter)
    ]
