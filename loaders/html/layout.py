"""A page is laid out as text, with a blank line between blocks and a line for each row."""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from ragkit.core.cells import format_row
from ragkit.core.documents import Heading, Table
from ragkit.core.text import trim
from ragkit.loaders import limits
from ragkit.loaders.builder import count_words
from ragkit.loaders.html.controls import form_value, icon_label
from ragkit.loaders.html.engines import Element
from ragkit.loaders.html.mathml import formula
from ragkit.loaders.html.roles import is_aside, is_gutter, is_left_out, is_unseen
from ragkit.loaders.html.tables import TableState
from ragkit.loaders.links import address_suffix
from ragkit.loaders.office.numbering import numeral

_Children = Iterator[Element | str]

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(
    "address article aside blockquote caption center details div dl fieldset figcaption figure "
    "footer form header hr legend main nav ol p pre section summary table td th ul".split()
).union(_HEADINGS)
# The tags that end an element, if its own end tag is missing.
_ENDED_BY = dict.fromkeys(("td", "th"), ("td", "th", "tr")) | {
    tag: (tag,) for tag in ("tr", "li", "p")
}
_SITE = re.compile(r"https?://[^/]+/")
_EXPONENT = re.compile(r"(?!(st|nd|rd|th|er|re|e|TM)$)[-−+(]?\w")
_STRUCK = re.compile(r"text-decoration(-line)?\s*:[^;]*line-through", re.I)
_SPACE, _LINE, _BLANK_LINE = 1, 2, 3


class LaidOut(NamedTuple):
    """A page's text and its structure, and how many hidden words it is without."""

    text: str
    headings: list[Heading]
    tables: list[Table]
    hidden_words: int


def lay_out(root: Element, hidden: Set[int]) -> LaidOut:
    """Lay out a page without its menus and scripts, and the elements whose keys are `hidden`."""
    page = _Layout(root)
    stack, deepest = [page.visit(root)], limits.current_options().limits.depth
    while stack:  # not recursion: unclosed tags nest thousands deep
        child = next(stack[-1], None)
        if child is None:
            stack.pop()
        elif isinstance(child, str):
            page.write(child.replace("\xad", ""))
        elif child.key in hidden:
            stack.append(page.leave_out(child))
        elif not is_unseen(child):
            # To judge an element is to look through it, which would take minutes at every depth.
            stack.append(
                page.visit_if_content(child) if len(stack) < deepest else page.visit(child)
            )
    text = "".join(page.parts)
    spans = ((level, *trim(text, start, end)) for level, start, end in page.headings)
    headings = [Heading(" ".join(text[a:b].split()), n, a, b) for n, a, b in spans if a < b]
    return LaidOut(text, headings, page.tables, page.hidden_words)


class _ListMarkers:
    """This numbers or bullets a list's items, as a browser does."""

    def __init__(self, ordered: Element | None = None) -> None:
        self._like = None if ordered is None else ordered.attributes.get("type") or "1"
        self._next = 1 if ordered is None else _integer(ordered, "start", 1)

    def mark(self, item: Element) -> str:
        if self._like is None:
            return "-"
        number = _integer(item, "value", self._next)
        self._next = number + 1
        return f"{numeral(number, item.attributes.get('type') or self._like)}."


def _integer(element: Element, attribute: str, default: int) -> int:
    found = re.match(r"\s*([-+]?[0-9]{1,10})", element.attributes.get(attribute) or "")
    return int(found[1]) if found else default


class _Layout:
    """This collects a page's text while its elements are visited."""

    def __init__(self, root: Element) -> None:
        self._page_size = len(root.text())
        own = root.select("link[rel=canonical], base[href]")
        site = _SITE.match(own.attributes.get("href") or "") if own else None
        self._site = (site[0],) if site else ()
        self._addresses: set[str] = set()
        self.hidden_words = 0
        self.parts: list[str] = []
        self.headings: list[tuple[int, int, int]] = []
        self.tables: list[Table] = []
        self._length = 0
        self._gap = 0  # This white space goes before the next text.
        self._joins_previous = False  # the next text belongs to the bullet or term before it
        self._one_line = 0  # how many cells and headings are open
        self._verbatim = 0  # how many <pre> are
        self._code_start = 0
        self._in_heading = False
        self._asides = 0  # how many side boxes and headings are, within which nothing is a heading
        self._table = TableState()
        self._markers = _ListMarkers()
        self._icons: list[str] = []  # the labels of those in the latest cell

    def visit_if_content(self, element: Element) -> _Children:
        """Visit an element, unless it is no part of the content."""
        is_cell = element.tag in ("td", "th") and self._table.is_data(element)
        # A class such as "footer" styles a total. Only a page laid out by table has menus here.
        if (
            is_cell
            and not is_gutter(element)
            and (self._table.plain or not element.select("a[href]"))
        ):
            return self.visit(element)
        return iter(()) if is_left_out(element, self._page_size) else self.visit(element)

    def leave_out(self, element: Element) -> _Children:
        """Count a hidden element's words, and keep a cell's place so that its row stays in line."""
        if not (is_unseen(element) or is_left_out(element, self._page_size)):
            self.hidden_words += count_words(element.text())
        if element.tag in ("td", "th") and self._table.is_data(element):
            self._start_cell(element)
        # BeautifulSoup puts the later cells, rows and paragraphs inside one that was never closed.
        later = _ENDED_BY.get(element.tag, ())
        return (it for it in element.children() if not isinstance(it, str) and it.tag in later)

    def visit(self, element: Element) -> _Children:
        """Yield an element's children, and lay out around them what its tag calls for."""
        tag = element.tag
        if tag == "br":
            self._require_gap(max(self._gap + 1, _LINE))
        elif tag in ("td", "th") and self._table.is_data(element):
            yield from self._cell(element)
        elif tag == "tr":
            yield from self._row(element)
        elif tag in ("li", "dt", "dd"):
            yield from self._item(element)
        elif tag in _HEADINGS and not (self._one_line or self._asides):
            yield from self._heading(element)
        elif tag in _BLOCKS:
            yield from self._block(element)
        else:
            yield from self._inline(element)

    def write(self, text: str) -> None:
        if self._verbatim and not self._one_line:
            text = text.lstrip("\n") if self._length == self._code_start else text
            kept = text.rstrip("\n")
            if kept:
                self._add(kept)
            if kept != text:
                self._gap = max(self._gap, _SPACE) + len(text) - len(kept)
            return
        if text[:1].isspace():
            self._require_gap(_SPACE)
        if words := " ".join(text.split()):
            self._add(words)
            self._gap = _SPACE if text[-1].isspace() else 0

    def _inline(self, element: Element) -> _Children:
        """Mark what only the type showed, or else 10<sup>6</sup> would read as 106."""
        if self._one_line and (label := icon_label(element)):
            self._icons.append(label)
        if element.tag == "svg":
            yield from (f" {it.text()} " for it in element.select_all("text"))
        elif element.tag.rpartition(":")[2] == "math":
            yield formula(element)
        elif element.tag in ("input", "select"):
            yield "" if self._verbatim else f" {form_value(element)} "
        elif element.tag == "a":
            yield from self._link(element)
        elif element.tag in ("s", "strike") or _STRUCK.search(
            element.attributes.get("style") or ""
        ):
            yield from ("~~", *element.children(), "~~ ")
        else:
            if element.tag == "sup" and _EXPONENT.match(element.text()):
                yield "^"
            elif element.tag == "sub" and element.text().strip().isdigit():
                self._repair_fraction()
            yield from element.children()

    def _link(self, element: Element) -> _Children:
        """Add the address of another site at its first link, unless that is code or a title."""
        parts, start = self.parts, len(self.parts)
        yield from element.children()
        address = element.attributes.get("href") or ""
        if self._verbatim or self._in_heading or address in self._addresses:
            return
        suffix = address_suffix("".join(parts[start:]).strip(), address)
        if suffix and not address.startswith(self._site) and not element.select("code"):
            self._addresses.add(address)
            gap, self._gap = self._gap, 0
            yield suffix
            self._gap = gap

    def _repair_fraction(self) -> None:
        """Remove the caret from a <sup> once a slash and a <sub> show it to be a numerator."""
        if len(self.parts) < 3:
            return
        caret, above, slash = self.parts[-3:]
        if caret.strip() == "^" and above.isdigit() and slash.strip() in ("/", "\u2044", "\u2215"):
            follows_whole = len(self.parts) > 3 and self.parts[-4][-1:].isalnum()
            self.parts[-3] = caret[:-1] or (" " if follows_whole else "")
            self._length += len(self.parts[-3]) - len(caret)

    def _block(self, element: Element) -> _Children:
        outer = self._table, self._markers, self._asides, self._verbatim
        self._asides += is_aside(element)
        gap = _LINE if self._verbatim else _BLANK_LINE  # highlighters put each line in a <div>
        if element.tag == "pre":
            self._verbatim, self._code_start = self._verbatim + 1, self._length
        elif element.tag == "table":
            self._table = TableState(element, self._table)
        elif element.tag == "ol":
            self._markers = _ListMarkers(element)
        elif element.tag == "ul":
            self._markers = _ListMarkers()
        yield from self._visit_with_gap(gap, element)
        if element.tag == "pre":
            self._gap = min(self._gap, _BLANK_LINE)
        elif element.tag == "table" and self._table.plain:
            self._write_table(element)
        self._table, self._markers, self._asides, self._verbatim = outer

    def _visit_with_gap(self, gap: int, element: Element) -> _Children:
        self._require_gap(gap)
        yield from element.children()
        self._joins_previous = False
        self._require_gap(gap)

    def _write_table(self, element: Element) -> None:
        """Write a table of data, now that the texts of all its cells are known."""
        titles, grid = self._table.finish()
        for title in filter(None, titles):
            self._add(title)
            self._require_gap(_LINE)
        lines = list(map(format_row, grid.rows))
        if text := "\n".join(filter(None, lines)):
            self._add(text)
        if "\n" in text and any(any(row[1:]) for row in grid.rows) and not self._one_line:
            caption = element.select("caption")
            table = Table(
                self._length - len(text),
                self._length,
                header_rows=sum(map(bool, lines[: grid.header_rows])),
                caption=" ".join(caption.text().split()) if caption else "",
            )
            self.tables.append(table)
        self._require_gap(_BLANK_LINE)

    def _row(self, element: Element) -> _Children:
        self._table.start_row(element)
        # BeautifulSoup puts a row inside the cell before it, if that was never closed.
        open_cells, self._one_line = self._one_line, 0
        yield from self._visit_with_gap(_LINE, element)
        self._one_line = open_cells

    def _start_cell(self, element: Element) -> tuple[int, int]:
        """Place a cell, and return its row and column. In a layout table, write its bars."""
        previous = self._table.column
        row, column = self._table.place(element)
        for _ in range(0 if self._table.plain else column - previous):
            self._gap = max(self._gap, _SPACE)
            self._add("|")
            self._gap = _SPACE
        return row, column

    def _cell(self, element: Element) -> _Children:
        """Visit a cell. In a table of data its text is set aside until the table's end."""
        table, place = self._table, self._start_cell(element)
        page = self.parts, self._length, self._gap, self._joins_previous
        outer_icons, self._icons = self._icons, []
        if table.plain:
            self.parts = []
        self._one_line += 1
        yield from element.children()
        self._one_line -= 1
        if table.plain:
            table.fill(*place, "".join(self.parts), " ".join(self._icons))
            self.parts, self._length, self._gap, self._joins_previous = page
        self._icons = outer_icons

    def _item(self, element: Element) -> _Children:
        self._require_gap(_BLANK_LINE if element.tag == "dt" else _LINE)
        if element.tag == "dd":
            self._joins_previous = True
        elif (
            element.tag == "li"
            and (bullet := self._markers.mark(element))
            and element.text().strip()
        ):
            self._add(bullet)
            self._gap, self._joins_previous = _SPACE, True
        yield from self._visit_with_gap(0, element)
        self._require_gap(_LINE)

    def _heading(self, element: Element) -> _Children:
        self._require_gap(_BLANK_LINE)
        start = self._length
        self._one_line, self._asides = self._one_line + 1, self._asides + 1
        self._in_heading = True
        yield from element.children()
        self._in_heading = False
        self._one_line, self._asides = self._one_line - 1, self._asides - 1
        self.headings.append((_HEADINGS[element.tag], start, self._length))
        self._require_gap(_BLANK_LINE)

    def _require_gap(self, gap: int) -> None:
        widest = _BLANK_LINE
        if self._one_line or self._joins_previous:
            # A table of data tells by a cell's lines whether it holds several rows.
            widest = _LINE if self._table.plain and not self._joins_previous else _SPACE
        self._gap = max(self._gap, min(gap, widest))

    def _add(self, text: str) -> None:
        if self.parts:
            text = (" " if self._gap == _SPACE else "\n" * (self._gap - _SPACE)) + text
        self.parts.append(text)
        self._length += len(text)
        self._gap, self._joins_previous = 0, False
