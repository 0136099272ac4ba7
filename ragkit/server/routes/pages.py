"""The routes under /api/page: a document's text around a span, and a PDF's page as a picture."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from ragkit.core.documents import Document, Page
from ragkit.core.errors import LoadError, StoreError
from ragkit.library import Library
from ragkit.loaders.pdf.highlights import Rectangle
from ragkit.server.routes import rendering as drawing
from ragkit.server.routes.originals import original_pdf

_LONGEST_LINE = 300  # a window grows by at most this, to begin and end with a line


class _Naming(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str = Field(description="The document, as a hit or a citation names it.")
    content_hash: str = Field("", description="A hit's or a citation's, to tell if it is stale.")


class PageRequest(_Naming):
    page: int | None = Field(None, ge=1, description="Default: the page where the span begins.")
    start: int = Field(0, ge=0, description="Where the span begins, in code points.")
    end: int | None = Field(None, ge=0, description="Where it ends. Default: at its start.")
    around: int = Field(
        4000, ge=0, le=1_000_000, description="With no pages: code points to each side of the span."
    )


class PictureRequest(_Naming):
    page: int = Field(ge=1, description="Counts from 1.")


@dataclass(frozen=True)
class Span:
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class PageView:
    """A page, or a window on a document that has none. Offsets are in the whole document.

    `text` runs from `start` to `end`, of `length` in all. `highlight` is the part of the span that
    lies within it, and `rectangles` are where that stands on the picture. `note` says why a picture
    or a highlight is missing.
    """

    source: str
    content_hash: str
    location: str
    page: int | None
    page_count: int
    start: int
    end: int
    length: int
    text: str
    highlight: Span | None
    has_picture: bool = False
    rectangles: list[Rectangle] = field(default_factory=list)
    note: str | None = None


def router(library: Library, folder: Path | None) -> APIRouter:
    routes = APIRouter(prefix="/api/page")
    png: dict[str, Any] = {"content": {"image/png": {}}}

    @routes.get("")
    def page(asked: Annotated[PageRequest, Query()]) -> PageView:
        """Show where a span stands: the text of its page and, for a PDF, its rectangles."""
        document = _indexed(library, asked.source)
        if _is_stale(asked, document):
            note = f"{_rewritten(document)} This is its text now, with nothing highlighted."
            return replace(_text_view(document, _nearest(asked, document)), note=note)
        view = _text_view(document, asked)
        if view.page is None or not _is_pdf(document):
            return replace(view, note=_note_on_attachment(document, asked.start))
        span = view.highlight or Span(view.start, view.start)
        start, end = span.start - view.start, span.end - view.start
        read = partial(original_pdf, library, folder, document)
        try:
            rectangles = drawing.rectangles(view.source, read, view.page, view.text, start, end)
        except LoadError as error:
            return replace(view, note=f"{error}, so this is the text from the index.")
        view = replace(view, has_picture=True, rectangles=rectangles)
        if view.highlight and not rectangles:
            return replace(view, note="The words could not be placed on the picture of the page.")
        return view

    @routes.get("/picture", response_class=Response, responses={200: png})
    def picture(asked: Annotated[PictureRequest, Query()]) -> Response:
        """Draw a page of a PDF, as a PNG whose longer side is 2,000 pixels."""
        document = _indexed(library, asked.source)
        if _is_stale(asked, document):
            raise HTTPException(404, f"{_rewritten(document)} Ask for its page again.")
        if not _is_pdf(document):
            raise HTTPException(404, f"{document.source} is not a PDF, so it has no pictures.")
        number = _numbered(document, asked.page).number
        read = partial(original_pdf, library, folder, document)
        try:
            return Response(drawing.picture(document.source, read, number), media_type="image/png")
        except LoadError as error:
            raise HTTPException(404, f"{error}, so there is no picture.") from error

    return routes


def _indexed(library: Library, source: str) -> Document:
    try:
        return library.document(source)
    except StoreError as error:
        if library.sources({"source": source}):  # the index is at fault, not the request
            raise
        raise HTTPException(404, f"{source} is not in the index. It may be gone.") from error


def _is_pdf(document: Document) -> bool:
    return document.metadata.get("format") == "pdf"


def _is_stale(asked: _Naming, document: Document) -> bool:
    return bool(asked.content_hash) and asked.content_hash != document.content_hash


def _rewritten(document: Document) -> str:
    return f"{document.source} has changed since that passage was found."


def _nearest(asked: PageRequest, document: Document) -> PageRequest:
    """For offsets into an older text: about the same place, and no span."""
    page = asked.page if any(it.number == asked.page for it in document.pages) else None
    start = min(asked.start, len(document.text))
    return asked.model_copy(update={"page": page, "start": start, "end": None})


def _note_on_attachment(document: Document, offset: int) -> str | None:
    """A mail has each attachment under a heading that is its name."""
    names = [it for it in document.headings_at(offset) if it.lower().endswith(".pdf")]
    if names and document.metadata.get("format") == "eml":
        return f"{names[-1]} is attached to a mail, so this is the text from the index."
    return None


def _numbered(document: Document, number: int) -> Page:
    if found := next((page for page in document.pages if page.number == number), None):
        return found
    count = len(document.pages) or "no pages"
    raise HTTPException(404, f"{document.source} has no page {number}. It has {count}.")


def _text_view(document: Document, asked: PageRequest) -> PageView:
    text, span = document.text, Span(asked.start, asked.start if asked.end is None else asked.end)
    if not span.start <= span.end <= len(text):
        raise HTTPException(
            400, f"start and end must be in order, and at most {len(text)} for {document.source}."
        )
    number = asked.page or document.page_at(span.start)
    if number is None:
        start, end = _window(text, span, asked.around)
        location = document.location_at(span.start, span.end)
    else:
        page = _numbered(document, number)
        start, end, location = page.start, page.end, document.location_at(page.start)
    within = Span(max(span.start, start), min(span.end, end))
    return PageView(
        source=document.source,
        content_hash=document.content_hash,
        location=location,
        page=number,
        page_count=len(document.pages),
        start=start,
        end=end,
        length=len(text),
        text=text[start:end],
        highlight=within if within.start < within.end else None,
    )


def _window(text: str, span: Span, around: int) -> tuple[int, int]:
    start, end = max(span.start - around, 0), min(span.end + around, len(text))
    before = text.rfind("\n", max(start - _LONGEST_LINE, 0), start)
    after = text.find("\n", end, end + _LONGEST_LINE)
    return (start if before < 0 else before + 1), (end if after < 0 else after)
