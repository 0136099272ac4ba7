"""Read a page, a section or a table of a document, in parts that fit a model's context."""

import difflib
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Heading, Page
from ragkit.core.text import fold, pluralize, trim
from ragkit.tools.paging import NextCall, find_cut, shorten
from ragkit.tools.tool import ToolError

_MAX_DOCUMENT_WARNINGS = 3
_MAX_HEADER_LENGTH = 1000
_MAX_LOCATION_LENGTH = 300
_MAX_HEADINGS_NAMED = 5


@dataclass(frozen=True, kw_only=True)
class Excerpt:
    """A span of a document.

    `start` and `end` count characters of the whole document. `page` counts from 1.
    """

    source: str
    page: int | None
    location: str
    start: int
    end: int


@dataclass(frozen=True, kw_only=True)
class PageExcerpt(Excerpt):
    """A part of a document's text. `length` and `page_count` are the whole document's.

    `pages` has the spans of the pages that the text is on. If it begins in a table, `context` has
    that table's caption, unit and header. `next` has the arguments that read on, or is null.
    """

    text: str
    context: str
    pages: list[Page]
    length: int
    page_count: int
    next: NextCall | None
    warnings: list[str]


def read_page(document: Document, number: int | None, start: int | None, limit: int) -> PageExcerpt:
    """Read from `start`, or from the top of the page, towards the end of that page."""
    page, *later_pages = pages_from(document, number, start or 0)
    first, last = (page.start, page.end) if number else (0, len(document.text))
    start = page.start if start is None else start
    _require_within(start, first, last)
    number = page.number if document.pages else None
    excerpt = _read_span(document, start, max(start, page.end), limit, {"page": number})
    if not excerpt.next and later_pages:
        following = later_pages[0]
        next_call: NextCall = {"source": document.source, "page": following.number}
        excerpt = replace(excerpt, next=next_call | {"start": following.start})
    return replace(excerpt, page=number)


def read_section(document: Document, heading: str, start: int, limit: int) -> PageExcerpt:
    """Read under a heading, with its subsections. `start` also chooses among equal headings."""
    sections = [(it.start, section_end(document, it)) for it in _find_headings(document, heading)]
    first, last = next((it for it in sections if it[0] <= start < it[1]), sections[0])
    _require_within(start or first, first, last)
    _, end = trim(document.text, start or first, last)
    excerpt = _read_span(document, start or first, end, limit, {"heading": heading})
    if len(sections) > 1 and not start:
        others = ", ".join(str(it) for it, _ in sections[1 : _MAX_HEADINGS_NAMED + 1])
        excerpt.warnings.append(
            f"This is the first of {len(sections):,} such sections. Others have start={others}."
        )
    return excerpt


def read_table(document: Document, number: int, start: int, limit: int) -> PageExcerpt:
    """Read the table that has this number in the outline."""
    if not 1 <= number <= len(document.tables):
        tables = pluralize(len(document.tables), "table")
        raise ToolError(f"{document.source} has {tables}, and so no number {number}.")
    table = document.tables[number - 1]
    _require_within(start or table.start, table.start, table.end)
    return _read_span(document, start or table.start, table.end, limit, {"number": number})


def pages_from(document: Document, number: int | None, offset: int = 0) -> Sequence[Page]:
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
        raise ToolError(f"There is no page {number}: {document.source} has {available}.")
    return pages[numbers.index(number) :]


def section_end(document: Document, heading: Heading) -> int:
    """Return where the next heading of the same or an outer level begins."""
    index = bisect_right(document.headings, heading.start, key=lambda it: it.start)
    later = (document.headings[at] for at in range(index, len(document.headings)))
    return next((it.start for it in later if it.level <= heading.level), len(document.text))


def locate(document: Document, start: int, end: int) -> str:
    """Describe a span's place for people. A heading may be of any length, so it is cut."""
    return shorten(document.location_at(start, end), _MAX_LOCATION_LENGTH)


def document_warnings(document: Document) -> list[str]:
    """Return the first things that a document's loader could not read, or had to guess."""
    return [str(warning) for warning in document.warnings[:_MAX_DOCUMENT_WARNINGS]]


def table_context(document: Document, offset: int) -> str:
    """Return the caption and unit of the table at an offset, and its header if that is above."""
    if not (table := document.table_at(offset)):
        return ""
    header = islice(row_spans(document.text, table.start, table.end), table.header_rows)
    title = " ".join(filter(None, [table.name, table.caption, table.unit]))
    lines = [title, *(document.text[start:end] for start, end in header if end <= offset)]
    return shorten("\n".join(filter(None, lines)), _MAX_HEADER_LENGTH)


def _read_span(
    document: Document, start: int, stop: int, limit: int, arguments: NextCall
) -> PageExcerpt:
    """Read from `start` towards `stop`. `arguments` name the span, for the call that goes on."""
    end = find_cut(document.text, start, stop, limit)
    return PageExcerpt(
        source=document.source,
        page=document.page_at(start),
        location=locate(document, start, end),
        start=start,
        end=end,
        text=document.text[start:end],
        context=table_context(document, start),
        pages=[it for it in document.pages if max(it.start, start) < min(it.end, end)],
        length=len(document.text),
        page_count=len(document.pages),
        next={"source": document.source, **arguments, "start": end} if end < stop else None,
        warnings=document_warnings(document),
    )


def _require_within(start: int, first: int, last: int) -> None:
    if not first <= start <= last:
        raise ToolError(f"start must be from {first} to {last} there. Leave it out to begin.")


def _find_headings(document: Document, name: str) -> list[Heading]:
    """Return the headings with the shortest title that has these words.

    The name may also be a path, as in a passage's location: `Leave > Parental`.
    """
    if not document.headings:
        raise ToolError(f"{document.source} has no headings. Use read_page.")
    wanted = fold(name).strip("# ")
    titles = {heading: fold(heading.title) for heading in document.headings}
    found = [it for it, title in titles.items() if wanted and wanted in title]
    found = found or [it for it in titles if _path_of(document, it).endswith(f" > {wanted}")]
    if not found:
        as_written = {title: it.title for it, title in titles.items()}
        similar = [as_written[it] for it in difflib.get_close_matches(wanted, as_written)]
        nearest = f" The nearest: {shorten('; '.join(similar), _MAX_LOCATION_LENGTH)}."
        raise ToolError(
            f"{document.source} has no such heading. show_outline lists those it has."
            + (nearest if similar else "")
        )
    best = min((titles[it] for it in found), key=len)
    return [it for it in found if titles[it] == best]


def _path_of(document: Document, heading: Heading) -> str:
    return "".join(f" > {fold(title)}" for title in document.headings_at(heading.start))
