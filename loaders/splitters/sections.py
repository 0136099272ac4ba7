"""Divides a document at its pages and headings, and tells what each part stands under."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import pairwise

from ragkit.core.documents import Document, Heading
from ragkit.loaders.splitters.packing import Limit


def sections(document: Document, headings: Iterable[Heading] = ()) -> Iterator[tuple[int, int]]:
    """Spans that cross no page and none of `headings`. A run of headings stays with its text."""
    cuts = {0, len(document.text), *(page.start for page in document.pages)}
    run_end = -1
    for heading in headings:
        if heading.start > run_end:
            cuts.add(heading.start)
            run_end = document.past_headings(heading.start)
    return pairwise(sorted(cuts))


def context(document: Document, offset: int, limit: Limit) -> str:
    """The title and the headings above an offset, in a quarter of a chunk's size at most."""
    title = document.metadata.get("title")
    path = [title.strip()] if isinstance(title, str) and title.strip() else []
    path = list(dict.fromkeys([*path, *document.headings_at(offset)]))
    while len(path) > 1 and limit.measure(" > ".join(path)) > limit.size // 4:
        del path[len(path) > 2]  # the title and the nearest heading say the most
    return shortened(" > ".join(path), limit.size // 4, limit)


def shortened(text: str, room: int, limit: Limit) -> str:
    """As many of its first words as fit in `room`."""
    words = text[: limit.size * 8].split()

    def overflows(count: int) -> bool:
        return limit.measure(" ".join(words[:count])) > room

    if not overflows(len(words)):
        return " ".join(words)
    return " ".join(words[: bisect_left(range(1, len(words)), True, key=overflows)])
