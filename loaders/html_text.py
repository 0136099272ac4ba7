"""Lays a page out as text: a blank line between blocks, a line for each row, code as written."""

import re
from collections.abc import Iterator

from ragkit.core.documents import Heading
from ragkit.core.text import trim
from ragkit.loaders.html_engines import Element

_UNSEEN = frozenset("title script style template svg iframe object select datalist rp".split())
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_BLOCKS = frozenset(
    "address article aside blockquote caption center details div dl fieldset figcaption "
    "figure footer form header hr legend main nav ol p pre section summary table ul".split()
).union(_HEADINGS)
_NAVIGATION = re.compile(r"nav(bar|igation|header|footer)?|breadcrumbs?|headerlink")
_ASIDE = re.compile(r"aside|blockquote|figure|admonition|note|tip|important|caution|warning")
_CONTENT = "main, article, [role=main]"
_LAYOUT = "table, h1, h2, h3"  # a cell that holds one of these lays out the page: it is not data
_SPACE, _LINE, _BLANK_LINE = 1, 2, 3
_GAPS = ("", " ", "\n", "\n\n")


def lay_out(root: Element) -> tuple[str, list[Heading]]:
    """The text of a page without its menus and scripts, and its headings."""
    page = _Layout(len(root.text()))
    stack = [page.visit(root)]
    while stack:  # not recursion: unclosed tags nest thousands deep
        child = next(stack[-1], None)
        if child is None:
            stack.pop()
        elif isinstance(child, str):
            page.write(child)
        else:
            stack.append(page.visit(child))
    text = "".join(page.parts)
    spans = ((level, *trim(text, start, end)) for level, start, end in page.headings)
    return text, [
        Heading(" ".join(text[a:b].split()), level, a, b) for level, a, b in spans if a < b
    ]


def _names(element: Element) -> list[str]:
    """What an element calls itself: its tag, role and classes."""
    role, classes = (element.attributes.get(name) or "" for name in ("role", "class"))
    return [element.tag, role, *classes.split()]


class _Layout:
    def __init__(self, page_size: int) -> None:
        self.parts: list[str] = []
        self.headings: list[tuple[int, int, int]] = []
        self._page_size = page_size
        self._length = 0
        self._gap = 0  # what is owed before the next text
        self._glued = False  # the next text belongs to the bullet or term before it
        self._one_line = 0  # how many cells and headings are open
        self._verbatim = 0  # how many <pre> are
        self._asides = 0  # how many boxes are, whose headings head no more than the box
        self._cells = 0  # how many cells the row has had

    def visit(self, element: Element) -> Iterator[Element | str]:
        """Yields an element's children, doing around them what its tag calls for."""
        tag = element.tag
        if tag in _UNSEEN or self._is_furniture(element):
            return
        if tag == "br":
            self._owe(max(self._gap + 1, _LINE))
        elif tag in ("td", "th") and not element.select(_LAYOUT):
            yield from self._cell(element)
        elif tag == "tr":
            # BeautifulSoup puts a row inside the cell before it, if that was never closed.
            self._cells, open_cells, self._one_line = 0, self._one_line, 0
            yield from self._between(_LINE, element)
            self._one_line = open_cells
        elif tag in ("li", "dt", "dd"):
            yield from self._item(element)
        elif tag in _HEADINGS and not (self._one_line or self._asides):
            yield from self._heading(element)
        elif tag in _BLOCKS or tag in ("td", "th"):
            aside = any(map(_ASIDE.fullmatch, _names(element)))
            self._asides += aside
            self._verbatim += tag == "pre"
            yield from self._between(_BLANK_LINE, element)
            self._verbatim -= tag == "pre"
            self._asides -= aside
        else:
            if tag == "sup" and element.text().strip("-−").isdigit():
                self._add("^")  # else 10<sup>6</sup> would read as 106
            yield from element.children()

    def write(self, text: str) -> None:
        if self._verbatim and not self._one_line:
            text = text.lstrip("\n") if self._gap > _SPACE or not self.parts else text
            kept = text.rstrip("\n")
            if kept:
                self._add(kept)
            if kept != text:
                self._gap = min(max(self._gap, _SPACE) + len(text) - len(kept), _BLANK_LINE)
            return
        if text[:1].isspace():
            self._owe(_SPACE)
        if words := " ".join(text.split()):
            self._add(words)
            self._gap = _SPACE if text[-1].isspace() else 0

    def _is_furniture(self, element: Element) -> bool:
        attributes = element.attributes
        if not attributes and element.tag != "nav":
            return False
        hidden = "hidden" in attributes and attributes["hidden"] != "until-found"
        if not hidden and not any(map(_NAVIGATION.fullmatch, _names(element))):
            return False
        # An unclosed <nav> swallows the page, which must not go with it.
        return not element.select(_CONTENT) and len(element.text()) < self._page_size * 0.8

    def _between(self, gap: int, element: Element) -> Iterator[Element | str]:
        self._owe(gap)
        yield from element.children()
        self._glued = False
        self._owe(gap)

    def _cell(self, element: Element) -> Iterator[Element | str]:
        if self._cells:
            self._gap = max(self._gap, _SPACE)
            self._add("|")
            self._gap = _SPACE
        self._cells += 1
        self._one_line += 1
        yield from element.children()
        self._one_line -= 1

    def _item(self, element: Element) -> Iterator[Element | str]:
        if element.tag == "li":
            self._owe(_LINE)
            if element.text().strip():
                self._add("-")
                self._gap, self._glued = _SPACE, True
        elif element.tag == "dt":
            self._owe(_BLANK_LINE)
        else:
            self._owe(_LINE)
            self._glued = True
        yield from element.children()
        self._glued = False
        self._owe(_LINE)

    def _heading(self, element: Element) -> Iterator[Element | str]:
        self._owe(_BLANK_LINE)
        start = self._length
        self._one_line += 1
        yield from element.children()
        self._one_line -= 1
        self.headings.append((_HEADINGS[element.tag], start, self._length))
        self._owe(_BLANK_LINE)

    def _owe(self, gap: int) -> None:
        widest = _SPACE if self._one_line or self._glued else _BLANK_LINE
        self._gap = max(self._gap, min(gap, widest))

    def _add(self, text: str) -> None:
        if self.parts:
            text = _GAPS[self._gap] + text
        self.parts.append(text)
        self._length += len(text)
        self._gap, self._glued = 0, False
