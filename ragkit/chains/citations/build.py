"""Builds a citation from a hit, and checks one against its document."""

from dataclasses import replace

from ragkit.core.answers import Citation, Hit
from ragkit.core.documents import Document


def cite(hit: Hit, start: int, end: int) -> Citation:
    """Quote a span of a hit's text."""
    return Citation(
        source=hit.source,
        page=hit.page,
        location=hit.location,
        start=hit.start + start,
        end=hit.start + end,
        quote=hit.text[start:end],
        status="quoted",
        content_hash=hit.content_hash,
    )


def checked(citation: Citation, document: Document | None) -> Citation:
    """Hold the quote against the document, and give it the page and heading of its own words.

    If the document has been replaced since the search, the citation stands as its chunk gave it.
    """
    if document is None or document.content_hash != citation.content_hash:
        return citation
    if document.text[citation.start : citation.end] != citation.quote:
        return replace(citation, status="invalid")
    page, location = (
        document.page_at(citation.start),
        document.location_at(citation.start, citation.end),
    )
    return replace(citation, page=page, location=location)
