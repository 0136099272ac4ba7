"""This module cuts documents, hits and citations into excerpts that fit an agent's context."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.answers import Citation, CitationStatus, Hit
from ragkit.core.documents import Document, Page
from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata

_MAX_EXCERPT_CHARACTERS = 8000  # nearly any printed page fits
_MAX_REPLY_CHARACTERS = 40_000  # the default splitter's chunks stay whole, even 20 of them
_MAX_METADATA_ENTRIES = 20
_MAX_ENTRY_CHARACTERS = 200
_MAX_DOCUMENT_WARNINGS = 3


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """An excerpt is a span of a document.

    `start` and `end` count characters of the whole document. `page` counts from 1.
    """

    source: str
    page: int | None
    location: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class PassageExcerpt(Excerpt):
    """`metadata` has the document's short values, which `where` can test."""

    text: str
    score: float
    relevance: float | None
    metadata: Metadata


@dataclass(frozen=True, kw_only=True)
class QuoteExcerpt(Excerpt):
    """`number` is the [n] in the answer. An `invalid` quote is not in the document."""

    quote: str
    status: CitationStatus
    number: int | None


@dataclass(frozen=True, kw_only=True)
class NextCall:
    """The arguments of the `read_page` call that goes on from here."""

    source: str
    page: int | None
    start: int


@dataclass(frozen=True, kw_only=True)
class PageExcerpt(Excerpt):
    """`length` and `page_count` are the whole document's. `next` is null at its end."""

    text: str
    length: int
    page_count: int
    next: NextCall | None
    warnings: list[str]


def excerpt_hits(hits: Sequence[Hit], warnings: list[str]) -> list[PassageExcerpt]:
    """Return an excerpt of each hit, and add to `warnings` for each one that is truncated."""
    excerpts = []
    for hit in hits:
        text = _truncate(hit.text, hit, len(hits), warnings)
        excerpts.append(
            PassageExcerpt(
                source=hit.source,
                page=hit.page,
                location=hit.location,
                start=hit.start,
                end=hit.start + len(text),
                text=text,
                score=round(hit.score, 4),
                relevance=None if hit.relevance is None else round(hit.relevance, 4),
                metadata=_trim_metadata(hit.metadata),
            )
        )
    return excerpts


def excerpt_citations(citations: Sequence[Citation], warnings: list[str]) -> list[QuoteExcerpt]:
    """Return an excerpt of each citation, and add to `warnings` for each one that is truncated."""
    excerpts = []
    for citation in citations:
        quote = _truncate(citation.quote, citation, len(citations), warnings)
        excerpts.append(
            QuoteExcerpt(
                source=citation.source,
                page=citation.page,
                location=citation.location,
                quote=quote,
                start=citation.start,
                end=citation.end if citation.status == "invalid" else citation.start + len(quote),
                status=citation.status,
                number=citation.number,
            )
        )
    return excerpts


def excerpt_page(document: Document, number: int | None, start: int | None) -> PageExcerpt:
    """Return the text from `start`, or from the top of the page, to the end of that page.

    A long page is cut short. Either way, `next` says where to go on.
    """
    source, text = document.source, document.text
    page, *later_pages = _get_pages_from(document, number, start or 0)
    first, last = (page.start, page.end) if number else (0, len(text))
    start = page.start if start is None else start
    if not first <= start <= last:
        raise ConfigError(f"start must be from {first} to {last} there. Leave it out to begin.")
    end = _find_cut(text, start, max(start, page.end), _MAX_EXCERPT_CHARACTERS)
    number = page.number if document.pages else None
    next_call = None
    if end < page.end:
        next_call = NextCall(source=source, page=number, start=end)
    elif later_pages:
        next_call = NextCall(source=source, page=later_pages[0].number, start=later_pages[0].start)
    return PageExcerpt(
        source=source,
        page=number,
        location=document.location_at(start, end),
        start=start,
        end=end,
        text=text[start:end],
        length=len(text),
        page_count=len(document.pages),
        next=next_call,
        warnings=list(document.warnings[:_MAX_DOCUMENT_WARNINGS]),
    )


def _get_pages_from(document: Document, number: int | None, offset: int) -> Sequence[Page]:
    """Return the page with this number, or else the one at this offset, and all pages after it.

    A document with no pages counts as one page.
    """
    pages = document.pages or [Page(1, 0, len(document.text))]
    numbers = [page.number for page in pages]
    number = number or document.page_at(offset) or numbers[0]
    if number not in numbers:
        if document.pages:
            available = f"the pages {numbers[0]} to {numbers[-1]}"
        else:
            available = "no pages. Leave page out"
        raise ConfigError(f"There is no page {number}: {document.source} has {available}.")
    return pages[numbers.index(number) :]


def _truncate(text: str, origin: Hit | Citation, count: int, warnings: list[str]) -> str:
    """Cut a text to its share of a reply that has `count` of them, and warn if it was longer."""
    limit = min(_MAX_REPLY_CHARACTERS // count, _MAX_EXCERPT_CHARACTERS)
    end = _find_cut(text, 0, len(text), limit)
    if end < len(text):
        rest = origin.start + end
        warnings.append(f"A passage of {origin.source} is cut. read_page goes on at start={rest}.")
    return text[:end]


def _find_cut(text: str, start: int, end: int, limit: int) -> int:
    """Return where to end `text[start:end]` so that it has at most `limit` characters.

    The cut follows a paragraph, a line or a word, if one ends in the last quarter of the limit.
    """
    if end - start <= limit:
        return end
    for separator in ("\n\n", "\n", " "):
        position = text.rfind(separator, start + limit * 3 // 4, start + limit)
        if position >= 0:
            return position + len(separator)
    return start + limit


def _trim_metadata(metadata: Metadata) -> Metadata:
    """Return the first few entries of the metadata, leaving out the long ones."""
    short = [
        entry
        for entry in metadata.items()
        if len(json.dumps(entry, ensure_ascii=False)) <= _MAX_ENTRY_CHARACTERS
    ]
    return dict(short[:_MAX_METADATA_ENTRIES])
