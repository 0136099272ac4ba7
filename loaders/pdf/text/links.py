"""Write the address of each link after its words."""

from collections.abc import Sequence
from itertools import groupby

from ragkit.loaders.links import address_suffix
from ragkit.loaders.pdf.lines import LINE_END_HYPHEN, Line, contains
from ragkit.loaders.pdf.objects import Box
from ragkit.loaders.pdf.text.text_page import TextPage


def add_addresses(page: TextPage, links: Sequence[tuple[str, Box]]) -> None:
    """Add the addresses that a page does not print. A link may have a box for each of its lines."""
    printed = "".join(page.text.replace(LINE_END_HYPHEN, "-").split()) if links else ""
    for address, parts in groupby(links, lambda link: link[0]):
        if not address_suffix(printed, address):
            continue
        letters = [it for _, box in parts for it in _find_letters(page, page.to_upright(*box))]
        label = "".join(letter.text for _, letter in letters)
        if suffix := address_suffix(label, address):
            at, last = max(letters)
            if last.text == LINE_END_HYPHEN:  # The rest of the word is on the next page.
                continue
            page.replace(at, at + 1, last.text + suffix)


def _find_letters(page: TextPage, box: Line) -> list[tuple[int, Line]]:
    return [
        (at, letter)
        for span, line in zip(page.spans, page.lines, strict=True)
        if box.top < line.middle < box.bottom
        for at, letter in page.letters(*span).items()
        if contains(box, letter)
    ]
