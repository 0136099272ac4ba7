"""Lays a page out as text: a blank line between blocks, a line for each row, code as written."""

import re
from collections.abc import Iterator

from ragkit.core.documents import Heading, Table
from ragkit.core.text import trim
from ragkit.loaders import limits
from ragkit.loaders.html.engines import Element
from ragkit.loaders.html.roles import is_aside, is_gutter, is_hidden, is_left_out, is_unseen
from ragkit.loaders.html.tables import Grid
from ragkit.loaders.office.numbering import numeral

_Children = Iterator[Element | str]

_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(
    "address article aside blockquote caption center details div dl fieldset figcaption figure "
    "footer form header hr legend main nav ol p pre section summary table td th ul".split()
).union(_HEADINGS)
_MATH_SIGNS = {"mfrac": "/", "msup": "^", "msub": "_"}
_EXPONENT = re.compile(r"(?!(st|nd|rd|th|er|re|e|TM)$)[-−+(]?\w")
_SPACE, _LINE, _BLANK_LINE = 1, 2, 3


def lay_out(root: Element) -> tuple[str, list[Heading], list[Table]]:
    """The text of a page without its menus and scripts, with its headings and its tables."""
    page = _Layout(root)
    stack, deepest = [page.visit(root)], limits.current_options().limits.depth
    while stack:  # not recursion: unclosed tags nest thousands deep
        child = next(stack[-1], None)
        if child is None:
            stack.pop()
        elif isinstance(child, str):
            page.write(child.replace("\xad", ""))
        elif not is_unseen(child):
            # To judge an element is to look through it, which would take minutes at every depth.
            stack.append(page.judge(child) if len(stack) < deepest else page.visit(child))
    text = "".join(page.parts)
    spans = ((level, *trim(text, start, end)) for level, start, end in page.headings)
    headings = [Heading(" ".join(text[a:b].split()), n, a, b) for n, a, b in spans if a < b]
    return text, headings, [Table(*trim(text, *span)) for span in page.tables]


class _Bullets:
    """The marks of a list's items, as a browser counts them."""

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
    def __init__(self, root: Element) -> None:
        self._page_size = len(root.text())
        self._controlled = {
            target
            for control in root.select_all("[aria-controls]")
            for target in (control.attributes.get("aria-controls") or "").split()
        }
        self._heading_end = -1
        self.parts: list[str] = []
        self.headings: list[tuple[int, int, int]] = []
        self.tables: list[tuple[int, int]] = []
        self._length = 0
        self._gap = 0  # what is owed before the next text
        self._glued = False  # the next text belongs to the bullet or term before it
        self._one_line = 0  # how many cells and headings are open
        self._verbatim = 0  # how many <pre> are
        self._code_start = 0
        self._asides = 0  # how many side boxes and headings are, within which nothing is a heading
        self._table = Grid()
        self._bullets = _Bullets()

    def judge(self, element: Element) -> _Children:
        """Visits an element, unless it is no part of the content."""
        if element.tag in ("td", "th") and self._table.is_data(element) and not is_gutter(element):
            if is_hidden(element):
                if element.attributes.get("id") not in self._controlled:
                    return self._empty_cell(element)
                return self.visit(element)
            # A class such as "footer" styles a total. Only a page laid out by table has menus here.
            if self._table.plain or not element.select("a[href]"):
                return self.visit(element)
        # An accordion hides each answer until its question is clicked.
        is_answer = self._length == self._heading_end and element.tag in _BLOCKS
        opens = is_answer or element.attributes.get("id") in self._controlled
        if is_left_out(element, self._page_size, opens=opens):
            return iter(())
        return self._answer(element) if is_answer and is_hidden(element) else self.visit(element)

    def visit(self, element: Element) -> _Children:
        """Yields an element's children, doing around them what its tag calls for."""
        tag = element.tag
        if tag == "br":
            self._owe(max(self._gap + 1, _LINE))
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
        if tag in _HEADINGS:
            self._heading_end = self._length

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
            self._owe(_SPACE)
        if words := " ".join(text.split()):
            self._add(words)
            self._gap = _SPACE if text[-1].isspace() else 0

    def _inline(self, element: Element) -> _Children:
        """Marks what only type showed, or 10<sup>6</sup> would read as 106."""
        if element.tag in _MATH_SIGNS:
            operands = (child for child in element.children() if not isinstance(child, str))
            for position, operand in enumerate(operands):
                yield from (_MATH_SIGNS[element.tag] * bool(position), operand)
        elif element.tag in ("s", "strike"):
            yield from ("~~", *element.children(), "~~ ")
        else:
            if element.tag == "sup" and _EXPONENT.match(element.text()):
                yield "^"
            elif element.tag == "sub" and element.text().strip().isdigit():
                self._mend_fraction()
            yield from element.children()

    def _mend_fraction(self) -> None:
        """Only the <sub> after a slash shows that the <sup> before it was no exponent."""
        if len(self.parts) < 3:
            return
        caret, above, slash = self.parts[-3:]
        if caret.strip() == "^" and above.isdigit() and slash.strip() in ("/", "\u2044", "\u2215"):
            follows_whole = len(self.parts) > 3 and self.parts[-4][-1:].isalnum()
            self.parts[-3] = caret[:-1] or " " * follows_whole
            self._length += len(self.parts[-3]) - len(caret)

    def _answer(self, element: Element) -> _Children:
        yield from self.visit(element)
        self._heading_end = self._length  # the answer may go on in the next hidden block

    def _block(self, element: Element) -> _Children:
        outer = self._table, self._bullets, self._asides, self._verbatim
        self._asides += is_aside(element)
        gap = _LINE if self._verbatim else _BLANK_LINE  # highlighters put each line in a <div>
        if element.tag == "pre":
            self._verbatim, self._code_start = self._verbatim + 1, self._length
        elif element.tag == "table":
            self._table = Grid(element, self._table)
        elif element.tag == "ol":
            self._bullets = _Bullets(element)
        elif element.tag == "ul":
            self._bullets = _Bullets()
        yield from self._between(gap, element)
        if element.tag == "pre":
            self._gap = min(self._gap, _BLANK_LINE)
        elif element.tag == "table" and self._table.plain and len(rows := self._table.rows) > 1:
            start, end = min(rows)[0], rows[-1][1]
            if not self.tables or self.tables[-1][1] <= start:
                self.tables.append((start, end))
        self._table, self._bullets, self._asides, self._verbatim = outer

    def _between(self, gap: int, element: Element) -> _Children:
        self._owe(gap)
        yield from element.children()
        self._glued = False
        self._owe(gap)

    def _row(self, element: Element) -> _Children:
        self._table.start_row()
        # BeautifulSoup puts a row inside the cell before it, if that was never closed.
        open_cells, self._one_line, start = self._one_line, 0, self._length
        yield from self._between(_LINE, element)
        self._table.end_row(start, self._length)
        self._one_line = open_cells

    def _empty_cell(self, element: Element) -> _Children:
        """Keeps the place of a cell that is left out, so that the later ones keep their columns."""
        self._start_cell(element)
        # BeautifulSoup puts the later cells and rows inside a cell that was never closed.
        for child in element.children():
            if not isinstance(child, str) and child.tag in ("td", "th", "tr"):
                yield child

    def _start_cell(self, element: Element) -> None:
        for _ in range(self._table.bars_before(element)):
            self._gap = max(self._gap, _SPACE)
            self._add("|")
            self._gap = _SPACE

    def _cell(self, element: Element) -> _Children:
        self._start_cell(element)
        self._one_line += 1
        yield from element.children()
        self._one_line -= 1

    def _item(self, element: Element) -> _Children:
        self._owe(_BLANK_LINE if element.tag == "dt" else _LINE)
        if element.tag == "dd":
            self._glued = True
        elif (
            element.tag == "li"
            and (bullet := self._bullets.mark(element))
            and element.text().strip()
        ):
            self._add(bullet)
            self._gap, self._glued = _SPACE, True
        yield from self._between(0, element)
        self._owe(_LINE)

    def _heading(self, element: Element) -> _Children:
        self._owe(_BLANK_LINE)
        start = self._length
        self._one_line, self._asides = self._one_line + 1, self._asides + 1
        yield from element.children()
        self._one_line, self._asides = self._one_line - 1, self._asides - 1
        self.headings.append((_HEADINGS[element.tag], start, self._length))
        self._owe(_BLANK_LINE)

    def _owe(self, gap: int) -> None:
        widest = _SPACE if self._one_line or self._glued else _BLANK_LINE
        self._gap = max(self._gap, min(gap, widest))

    def _add(self, text: str) -> None:
        if self.parts:
            text = (" " if self._gap == _SPACE else "\n" * (self._gap - _SPACE)) + text
        self.parts.append(text)
        self._length += len(text)
        self._gap, self._glued = 0, False
