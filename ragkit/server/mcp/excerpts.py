"""Cut hits and citations into excerpts that fit an agent's context."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.answers import Citation, CitationStatus, Hit
from ragkit.core.metadata import Metadata
from ragkit.tools.documents.excerpts import Excerpt
from ragkit.tools.paging import find_cut

MAX_EXCERPT_CHARACTERS = 8000  # nearly any printed page fits
_MAX_REPLY_CHARACTERS = 40_000  # the default splitter's chunks stay whole, even 20 of them
_MAX_METADATA_ENTRIES = 20
_MAX_ENTRY_CHARACTERS = 200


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


def _truncate(text: str, origin: Hit | Citation, count: int, warnings: list[str]) -> str:
    """Cut a text to its share of a reply that has `count` of them, and warn if it was longer."""
    limit = min(_MAX_REPLY_CHARACTERS // count, MAX_EXCERPT_CHARACTERS)
    end = find_cut(text, 0, len(text), limit)
    if end < len(text):
        rest = origin.start + end
        warnings.append(f"A passage of {origin.source} is cut. read_page goes on at start={rest}.")
    return text[:end]


def _trim_metadata(metadata: Metadata) -> Metadata:
    """Return the first few entries of the metadata, leaving out the long ones."""
    short = [
        entry
        for entry in metadata.items()
        if len(json.dumps(entry, ensure_ascii=False)) <= _MAX_ENTRY_CHARACTERS
    ]
    return dict(short[:_MAX_METADATA_ENTRIES])
