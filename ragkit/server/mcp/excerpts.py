"""What the MCP tools give an agent: spans of documents, each of a size that its window can take."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.answers import Citation, CitationStatus, Hit
from ragkit.core.documents import Document, Page
from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata

_PART = 8000  # characters: nearly any printed page is one part
_ALL_PASSAGES = 40_000  # characters: the default splitter's chunks are whole, even 20 of them
_MOST_VALUES, _LONGEST_VALUE = 20, 200


@dataclass(frozen=True, kw_only=True)
class Place:
    """`start` and `end` count characters of the whole document. `page` counts from 1."""

    source: str
    page: int | None
    location: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class Passage(Place):
    """`metadata` has the document's short values, which `where` can test."""

    text: str
    score: float
    relevance: float | None
    metadata: Metadata


@dataclass(frozen=True, kw_only=True)
class Quote(Place):
    """`number` is the [n] in the answer. An `invalid` quote is not in the document."""

    quote: str
    status: CitationStatus
    number: int | None


@dataclass(frozen=True, kw_only=True)
class Onward:
    """The arguments of the `read_page` call that goes on from here."""

    source: str
    page: int | None
    start: int


@dataclass(frozen=True, kw_only=True)
class Part(Place):
    """`length` and `page_count` are the whole document's. `next` is null at its end."""

    text: str
    length: int
    page_count: int
    next: Onward | None
    warnings: list[str]


def passages(hits: Sequence[Hit], warnings: list[str]) -> list[Passage]:
    """Adds a warning for each that is cut."""
    return [
        Passage(
            source=hit.source,
            page=hit.page,
            location=hit.location,
            start=hit.start,
            end=hit.start + len(text := _within(hit.text, len(hits), hit, warnings)),
            text=text,
            score=round(hit.score, 4),
            relevance=hit.relevance and round(hit.relevance, 4),
            metadata=_short_values(hit.metadata),
        )
        for hit in hits
    ]


def quotes(citations: Sequence[Citation], warnings: list[str]) -> list[Quote]:
    """Adds a warning for each that is cut."""
    return [
        Quote(
            source=citation.source,
            page=citation.page,
            location=citation.location,
            quote=(quote := _within(citation.quote, len(citations), citation, warnings)),
            start=citation.start,
            end=citation.end if citation.status == "invalid" else citation.start + len(quote),
            status=citation.status,
            number=citation.number,
        )
        for citation in citations
    ]


def part_of(document: Document, number: int | None, start: int | None) -> Part:
    """From `start`, or the top of the page, to the end of that page or as far as a part goes."""
    source, text = document.source, document.text
    page, *later = _pages_from(document, number, start or 0)
    first, last = (page.start, page.end) if number else (0, len(text))
    start = page.start if start is None else start
    if not first <= start <= last:
        raise ConfigError(f"start must be from {first} to {last} there. Leave it out to begin.")
    end = _cut(text, start, max(start, page.end), _PART)
    number, onward = page.number if document.pages else None, None
    if end < page.end:
        onward = Onward(source=source, page=number, start=end)
    elif later:
        onward = Onward(source=source, page=later[0].number, start=later[0].start)
    return Part(
        source=source,
        page=number,
        location=document.location_at(start, end),
        start=start,
        end=end,
        text=text[start:end],
        length=len(text),
        page_count=len(document.pages),
        next=onward,
        warnings=list(document.warnings[:3]),
    )


def _pages_from(document: Document, number: int | None, offset: int) -> Sequence[Page]:
    """From the page of that number, or else at that offset. A text with no pages counts as one."""
    pages = document.pages or [Page(1, 0, len(document.text))]
    numbers = [page.number for page in pages]
    number = number or document.page_at(offset) or numbers[0]
    if number not in numbers:
        span = f"the pages {numbers[0]} to {numbers[-1]}"
        has = span if document.pages else "no pages. Leave page out"
        raise ConfigError(f"There is no page {number}: {document.source} has {has}.")
    return pages[numbers.index(number) :]


def _within(text: str, among: int, place: Hit | Citation, warnings: list[str]) -> str:
    end = _cut(text, 0, len(text), min(_ALL_PASSAGES // among, _PART))
    if end < len(text):
        rest = place.start + end
        warnings.append(f"A passage of {place.source} is cut. read_page goes on at start={rest}.")
    return text[:end]


def _cut(text: str, start: int, end: int, most: int) -> int:
    """After a paragraph, a line or a word, if one ends in the last quarter."""
    if end - start <= most:
        return end
    for gap in ("\n\n", "\n", " "):
        if (found := text.rfind(gap, start + most * 3 // 4, start + most)) >= 0:
            return found + len(gap)
    return start + most


def _short_values(metadata: Metadata) -> Metadata:
    short = [
        pair
        for pair in metadata.items()
        if len(json.dumps(pair, ensure_ascii=False)) <= _LONGEST_VALUE
    ]
    return dict(short[:_MOST_VALUES])
