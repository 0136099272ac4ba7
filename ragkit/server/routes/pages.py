"""These routes, under /api/page, give the text around a span, and a PDF's page as a picture."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from ragkit.core.documents import Document, Page
from ragkit.core.errors import LoadError, StoreError
from ragkit.library import Library
from ragkit.loaders.pdf.viewer.highlights import Rectangle
from ragkit.server import rendering
from ragkit.server.routes.table_views import TableView, table_views

_MAX_LINE_CHARACTERS = 300  # a window grows by at most this at each end, to hold whole lines


class _DocumentRequest(BaseModel):
    """These fields name a document, and the version of it that the client has seen."""

    model_config = ConfigDict(extra="forbid")

    source: str = Field(description="The document, as a hit or a citation names it.")
    content_hash: str = Field("", description="A hit's or a citation's, to tell if it is stale.")


class PageRequest(_DocumentRequest):
    page: int | None = Field(None, ge=1, description="Default: the page where the span begins.")
    start: int = Field(0, ge=0, description="Where the span begins, in code points.")
    end: int | None = Field(None, ge=0, description="Where it ends. Default: at its start.")
    around: int = Field(
        4000, ge=0, le=1_000_000, description="With no pages: code points to each side of the span."
    )


class PictureRequest(_DocumentRequest):
    page: int = Field(ge=1, description="Counts from 1.")


@dataclass(frozen=True)
class CharacterRange:
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class PageView:
    """A page, or a window on a document that has none. Offsets are in the whole document.

    `text` runs from `start` to `end`, of `length` in all. `highlight` is the part of the span that
    lies within it, and `rectangles` are where that stands on the picture. `note` says why a picture
    or a highlight is missing. `tables` has the cells of the rows within `text`.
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
    highlight: CharacterRange | None
    tables: list[TableView]
    has_picture: bool = False
    rectangles: list[Rectangle] = field(default_factory=list)
    note: str | None = None


def create_router(library: Library, folder: Path | None) -> APIRouter:
    """Create the routes for a page's text and its picture. The PDF files are in `folder`."""
    router = APIRouter(prefix="/api/page")
    png: dict[str, Any] = {"content": {"image/png": {}}}

    @router.get("")
    def page(query: Annotated[PageRequest, Query()]) -> PageView:
        """Show where a span stands: the text of its page and, for a PDF, its rectangles."""
        document = _get_document(library, query.source)
        if _is_stale(query, document):
            note = f"{_describe_change(document)} This is its text now, with nothing highlighted."
            return replace(
                _build_text_view(document, _adapt_stale_request(query, document)), note=note
            )
        view = _build_text_view(document, query)
        if view.page is None or not _is_pdf(document):
            return replace(view, note=_explain_attachment(document, query.start))
        span = view.highlight or CharacterRange(view.start, view.start)
        start, end = span.start - view.start, span.end - view.start
        read_pdf = partial(rendering.read_indexed_pdf, library, folder, document)
        try:
            rectangles = rendering.locate_highlight(
                view.source, read_pdf, view.page, view.text, start, end
            )
        except LoadError as error:
            return replace(view, note=f"{error}, so this is the text from the index.")
        view = replace(view, has_picture=True, rectangles=rectangles)
        if view.highlight and not rectangles:
            return replace(view, note="The words could not be placed on the picture of the page.")
        return view

    @router.get("/picture", response_class=Response, responses={200: png})
    def picture(query: Annotated[PictureRequest, Query()]) -> Response:
        """Draw a page of a PDF, as a PNG whose longer side is 2,000 pixels."""
        document = _get_document(library, query.source)
        if _is_stale(query, document):
            raise HTTPException(404, f"{_describe_change(document)} Ask for its page again.")
        if not _is_pdf(document):
            raise HTTPException(404, f"{document.source} is not a PDF, so it has no pictures.")
        number = _get_page(document, query.page).number
        read_pdf = partial(rendering.read_indexed_pdf, library, folder, document)
        try:
            return Response(
                rendering.render_picture(document.source, read_pdf, number), media_type="image/png"
            )
        except LoadError as error:
            raise HTTPException(404, f"{error}, so there is no picture.") from error

    return router


def _get_document(library: Library, source: str) -> Document:
    """Return the indexed document, or reply 404 if there is none."""
    try:
        return library.document(source)
    except StoreError as error:
        if library.sources({"source": source}):  # the index is at fault, not the request
            raise
        raise HTTPException(404, f"{source} is not in the index. It may be gone.") from error


def _is_pdf(document: Document) -> bool:
    return document.metadata.get("format") == "pdf"


def _is_stale(query: _DocumentRequest, document: Document) -> bool:
    return bool(query.content_hash) and query.content_hash != document.content_hash


def _describe_change(document: Document) -> str:
    return f"{document.source} has changed since that passage was found."


def _adapt_stale_request(query: PageRequest, document: Document) -> PageRequest:
    """Adapt a request made for an older version of the text: about the same place, and no span."""
    has_page = any(page.number == query.page for page in document.pages)
    page = query.page if has_page else None
    start = min(query.start, len(document.text))
    return query.model_copy(update={"page": page, "start": start, "end": None})


def _explain_attachment(document: Document, offset: int) -> str | None:
    """Return why there is no picture, if the offset is in a PDF that is attached to a mail.

    A mail's text has each attachment under a heading that is the attachment's name.
    """
    names = [title for title in document.headings_at(offset) if title.lower().endswith(".pdf")]
    if names and document.metadata.get("format") == "eml":
        return f"{names[-1]} is attached to a mail, so this is the text from the index."
    return None


def _get_page(document: Document, number: int) -> Page:
    """Return the page with this number, or reply 404 if there is none."""
    for page in document.pages:
        if page.number == number:
            return page
    count = len(document.pages) or "no pages"
    raise HTTPException(404, f"{document.source} has no page {number}. It has {count}.")


def _build_text_view(document: Document, query: PageRequest) -> PageView:
    """Return the requested page's text, or a window around the span if there are no pages."""
    text = document.text
    span = CharacterRange(query.start, query.start if query.end is None else query.end)
    if not span.start <= span.end <= len(text):
        raise HTTPException(
            400, f"start and end must be in order, and at most {len(text)} for {document.source}."
        )
    number = query.page or document.page_at(span.start)
    if number is None:
        start, end = _find_window(text, span, query.around)
        location = document.location_at(span.start, span.end)
    else:
        page = _get_page(document, number)
        start, end, location = page.start, page.end, document.location_at(page.start)
    visible = CharacterRange(max(span.start, start), min(span.end, end))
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
        tables=list(table_views(document, start, end)),
        highlight=visible if visible.start < visible.end else None,
    )


def _find_window(text: str, span: CharacterRange, around: int) -> tuple[int, int]:
    """Return the offsets of `around` characters to each side of the span, grown to whole lines."""
    start, end = max(span.start - around, 0), min(span.end + around, len(text))
    before = text.rfind("\n", max(start - _MAX_LINE_CHARACTERS, 0), start)
    after = text.find("\n", end, end + _MAX_LINE_CHARACTERS)
    return (start if before < 0 else before + 1), (end if after < 0 else after)
