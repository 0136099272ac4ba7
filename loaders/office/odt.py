"""Reads an OpenDocument text, as it shows with all tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import Archive, beside, damaged, number
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.blocks import (
    Block,
    Cell,
    Line,
    Look,
    finished,
    flat,
    margins,
    table,
    write,
)
from ragkit.loaders.office.odt_styles import Counter, Styles

_BLOCKS = ("p", "h", "list", "table")
_UNSEEN = frozenset("annotation tracked-changes ruby-text number desc binary-data".split())
_INLINE = ("p", "h", "span", "a")
_CHARACTERS = {"tab": "\t", "line-break": "\n"}
_WHITE_SPACE = re.compile("[ \t\r\n]+")
_WIDEST_GAP = 100  # in spaces or empty cells: a wider one says no more
_CELL_BYTES = 1000  # about what a cell takes in memory on its way into the text


@dataclass(frozen=True)
class OdtLoader:
    """A note or a text box follows its paragraph. Headers and footers come last."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive = Archive(data, source)
        if _part(archive, "META-INF/manifest.xml").find(".//encryption-data") is not None:
            raise LoadError(
                f"{source} has a password, and ragkit cannot decrypt ODT. "
                "Save a copy without one, or leave it out with .ragkitignore."
            )
        content, styles = archive.bare_xml("content.xml"), _part(archive, "styles.xml")
        if (body := content.find("body/text")) is None:
            raise damaged(source, "it holds no text document")
        builder = Builder()
        write(builder, _Reader(Styles(styles, content), archive).blocks(body))
        pages, reader = (
            styles.findall("master-styles/master-page"),
            _Reader(Styles(styles), archive),
        )
        write(builder, margins(block for page in pages for block in reader.blocks(page)))
        meta = _part(archive, "meta.xml")
        author = meta.findtext("meta/initial-creator") or meta.findtext("meta/creator")
        stated = {"format": "odt", "title": meta.findtext("meta/title"), "author": author}
        return finished(builder, source, stated)


class _Reader:
    def __init__(self, styles: Styles, archive: Archive) -> None:
        self._styles, self._archive = styles, archive
        self._objects: set[str] = set()
        self._note_numbers = count(1)
        self._lists: dict[str | None, Counter] = {}  # by id, and the latest of each style
        self._repeated_bytes = 0

    def blocks(self, container: Element) -> list[Block]:
        return [block for child in _within(container, *_BLOCKS) for block in self._block(child)]

    def _block(self, element: Element, label: str | None = None, indent: int = 0) -> list[Block]:
        if element.tag == "table":
            return table(list(self._rows(element)))
        if element.tag == "list":
            return list(self._items(element, self._counter(element), 1))
        line, level = Line(), self._styles.level(element)
        self._inline(element, line, "plain")
        if label is None and element.tag == "h" and self._styles.is_in_outline(element):
            label = self._styles.outline.label(level, element.get("start-value"))
        return line.blocks(level, label or "", indent)

    def _counter(self, element: Element) -> Counter:
        style = element.get("style-name")
        goes_on = element.get("continue-numbering") == "true"
        earlier = element.get("continue-list") or (f"style {style}" if goes_on else "")
        counter = self._lists.get(earlier) or Counter(self._styles.lists.get(style))
        self._lists[element.get("id")] = self._lists[f"style {style}"] = counter
        return counter

    def _items(self, element: Element, counter: Counter, level: int) -> Iterator[Block]:
        style = self._styles.lists.get(element.get("style-name"))
        for item in element:
            for place, child in enumerate(_within(item, *_BLOCKS)):
                if child.tag == "list":
                    yield from self._items(child, counter, level + 1)
                elif place or item.tag == "list-header":
                    yield from self._block(child, "")
                elif style is None and counter.style is None:
                    yield from self._block(child, None if child.tag == "h" else "-", level - 1)
                else:
                    label = counter.label(level, item.get("start-value"), style)
                    yield from self._block(child, label, level - 1)

    def _rows(self, element: Element) -> Iterator[list[Cell]]:
        for row in _within(element, "table-row"):
            cells: list[Cell] = []
            for cell in _within(row, "table-cell", "covered-table-cell"):
                blocks = self.blocks(cell) if cell.tag == "table-cell" else []
                times = number(cell.get("number-columns-repeated")) or 1
                cells += [blocks] * self._afford(
                    times if blocks else min(times, _WIDEST_GAP), blocks
                )
            if any(cells):
                times = number(row.get("number-rows-repeated")) or 1
                yield from [cells] * self._afford(times, *cells)

    def _afford(self, times: int, *cells: Cell) -> int:
        """A repeat count is a way of packing, so what it unpacks to counts against that limit."""
        if times > 1:
            self._repeated_bytes += times * sum(
                _CELL_BYTES * max(len(cell), 1) + len(flat(cell)) for cell in cells
            )
            allowed = limits.current_options().limits
            if self._repeated_bytes > allowed.unpacked_megabytes * 1e6:
                raise allowed.exceeded(self._archive.source, "unpacked_megabytes")
        return times

    def _inline(self, element: Element, line: Line, outer: Look) -> None:
        if (look := self._styles.look(element, outer)) is None:
            return
        line.add(_WHITE_SPACE.sub(" ", element.text or ""), look)
        for child in element:
            if child.tag == "s":
                line.add(" " * min(number(child.get("c"), 1), _WIDEST_GAP), look)
            elif child.tag in _CHARACTERS:
                line.add(_CHARACTERS[child.tag], look)
            elif child.tag == "note":
                line.add_note(next(self._note_numbers), self.blocks(child))
            elif child.tag == "object":
                self._object(child, line)
            elif child.tag in _BLOCKS:  # in a frame or a shape
                line.after += self._block(child)
            # A shape's title is a tip for screen readers, but within text a title is a field.
            elif _is_seen(child) and (child.tag != "title" or element.tag in _INLINE):
                self._inline(child, line, look)
            line.add(_WHITE_SPACE.sub(" ", child.tail or ""), look)

    def _object(self, element: Element, line: Line) -> None:
        """A formula as it was typed, or the table of a chart or a sheet. Each is read once."""
        name = beside("", f"{element.get('href')}/content.xml")
        if name not in self._objects:
            self._objects.add(name)
            content = _part(self._archive, name)
            if content.tag == "math":
                typed = content.findtext(".//annotation") or "".join(content.itertext())
                line.add(" ".join(typed.split()))
            else:
                line.after += self.blocks(content)


def _part(archive: Archive, name: str) -> Element:
    return archive.bare_xml(name) if name in archive else Element(name)


def _within(element: Element, *tags: str) -> Iterator[Element]:
    """The nearest elements of these kinds, through sections, frames and other wrappers."""
    for child in filter(_is_seen, element):
        if child.tag in tags:
            yield child
        else:
            yield from _within(child, *tags)


def _is_seen(element: Element) -> bool:
    hidden = element.get("display") in ("none", "false") or element.get("is-hidden") == "true"
    return not hidden and element.tag not in _UNSEEN
