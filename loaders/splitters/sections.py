"""Divide a document into sections at its pages and headings."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from ragkit.core.documents import Document, Heading, skip_headings


def sections(document: Document, headings: Iterable[Heading] = ()) -> Iterator[tuple[int, int]]:
    """Return spans that cross no page and none of `headings`.

    A run of headings stays with the text that follows it.
    """
    cuts = {0, len(document.text), *(page.start for page in document.pages)}
    run_end = -1
    for heading in headings:
        if heading.start > run_end:
            cuts.add(heading.start)
            run_end = skip_headings(document, heading.start)
    return pairwise(sorted(cuts))
