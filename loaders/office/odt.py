"""An OpenDocument text is read as it shows with all tracked changes accepted."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from xml.etree.ElementTree import Element, tostring

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders import limits
from ragkit.loaders.archives import Archive, damaged_file_error, number, resolve_link
from ragkit.loaders.builder import Builder
from ragkit.loaders.colours import UNKNOWN, WHITE
from ragkit.loaders.html.engines import LexborElement
from ragkit.loaders.html.mathml import formula
from ragkit.loaders.office.blocks import (
    Block,
    CellBlocks,
    Covered,
    InlineText,
    Paragraph,
    TextStyle,
    finish_document,
    flatten,
    headers_and_footers,
    table_blocks,
    write_blocks,
)
from ragkit.loaders.office.odt_styles import ListCounter, Styles

_BLOCKS = ("p", "h", "list", "table")
_HIDDEN = frozenset("annotation tracked-changes ruby-text number desc binary-data".split())
_INLINE = ("p", "h", "span", "a")
_CHARACTERS = {"tab": "\t", "line-break": "\n"}
_WHITE_SPACE = re.compile("[ \t\r\n]+")
_MAX_GAP = 100  # in spaces or empty cells: a wider one says no more
_CELL_BYTES = 1000  # about what a cell takes in memory on its way into the text


@dataclass(frozen=True)
class OdtLoader:
    """This loads ODT. A note or text box follows its paragraph, and headers come last."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive = open_package(data, source)
        content = archive.xml_without_namespaces("content.xml")
        styles = archive.xml_if_present("styles.xml")
        if (body := content.find("body/text")) is None:
            raise damaged_file_error(source, "it holds no text document")
        builder, looks = Builder(), Styles(styles, content)
        ground = _page_colour(looks, styles, content)
        builder.hide(" ".join(looks.remove_unseen_text(body, UNKNOWN, ground)))
        write_blocks(builder, BlockReader(looks, archive, builder).blocks(body))
        pages = styles.findall("master-styles/master-page")
        reader = BlockReader(Styles(styles), archive, builder)
        write_blocks(
            builder, headers_and_footers(block for page in pages for block in reader.blocks(page))
        )
        return finish_document(builder, source, {"format": "odt", **read_metadata(archive)})


def _page_colour(styles: Styles, *parts: Element) -> str:
    """Return white, unless the page has a colour or a shape that text may stand on."""
    for it in (it for part in parts for it in part.iter()):
        if it.tag == "page-layout-properties":
            is_filled = it.get("fill", "none") != "none" or it.find("*[@href]") is not None
            if is_filled or it.get("background-color", "#ffffff") not in ("#ffffff", "transparent"):
                return UNKNOWN
        floats = it.get("anchor-type", "as-char") != "as-char" and it.tag != "graphic-properties"
        if floats and styles.settings(it, "graphic-properties").get("wrap") in (
            None,
            "run-through",
        ):
            return UNKNOWN
    return WHITE


def open_package(data: bytes, source: str) -> Archive:
    """Open an OpenDocument file of any kind, unless it is encrypted."""
    archive = Archive(data, source)
    manifest = "META-INF/manifest.xml"
    if manifest in archive and b"encryption-data" in archive.read(manifest):
        raise LoadError(
            f"{source} has a password, and ragkit cannot decrypt OpenDocument files. "
            "Save a copy without one, or leave it out with .ragkitignore."
        )
    return archive


def read_metadata(archive: Archive) -> dict[str, str | None]:
    meta = archive.xml_if_present("meta.xml")
    author = meta.findtext("meta/initial-creator") or meta.findtext("meta/creator")
    return {"title": meta.findtext("meta/title"), "author": author}


class BlockReader:
    """This reads the paragraphs, lists and tables of a text or a slide."""

    def __init__(self, styles: Styles, archive: Archive, builder: Builder) -> None:
        self._styles, self._archive, self._builder = styles, archive, builder
        self._objects: set[str] = set()
        self._note_numbers = count(1)
        self._lists: dict[str | None, ListCounter] = {}  # by id, and the latest of each style
        self._repeated_bytes = 0

    def blocks(self, container: Element) -> list[Block]:
        return [block for child in self._find(container, *_BLOCKS) for block in self._block(child)]

    def object_blocks(self, frame: Element) -> list[Block]:
        """Read the charts and formulas that a slide's frame holds."""
        line = InlineText()
        for element in frame.findall("object"):
            self._object(element, line)
        return line.blocks()

    def _block(self, element: Element, label: str | None = None, indent: int = 0) -> list[Block]:
        if element.tag == "table":
            header = element.findall("table-header-rows/table-row")
            return table_blocks(list(self._rows(element)), len(header))
        if element.tag == "list":
            return list(self._items(element, self._counter(element), 1))
        line, level = InlineText(), self._styles.level(element)
        self._inline(element, line, "plain")
        if label is None and element.tag == "h" and self._styles.is_in_outline(element):
            label = self._styles.outline.label(level, element.get("start-value"))
        return line.blocks(level, label or "", indent)

    def _counter(self, element: Element) -> ListCounter:
        style = element.get("style-name")
        goes_on = element.get("continue-numbering") == "true"
        earlier = element.get("continue-list") or (f"style {style}" if goes_on else "")
        counter = self._lists.get(earlier) or ListCounter(self._styles.lists.get(style))
        self._lists[element.get("id")] = self._lists[f"style {style}"] = counter
        return counter

    def _items(self, element: Element, counter: ListCounter, level: int) -> Iterator[Block]:
        style = self._styles.lists.get(element.get("style-name"))
        for item in element:
            for place, child in enumerate(self._find(item, *_BLOCKS)):
                if child.tag == "list":
                    yield from self._items(child, counter, level + 1)
                elif place or item.tag == "list-header":
                    yield from self._block(child, "")
                elif style is None and counter.style is None:
                    yield from self._block(child, None if child.tag == "h" else "-", level - 1)
                else:
                    label = counter.label(level, item.get("start-value"), style)
                    yield from self._block(child, label, level - 1)

    def _rows(self, element: Element) -> Iterator[list[CellBlocks]]:
        for row in self._find(element, "table-row"):
            cells: list[CellBlocks] = []
            merged_until = 0
            for cell in self._find(row, "table-cell", "covered-table-cell"):
                times = number(cell.get("number-columns-repeated")) or 1
                if cell.tag == "covered-table-cell":
                    for column in range(len(cells), len(cells) + min(times, _MAX_GAP)):
                        is_across = column < merged_until
                        cells.append(Covered.FROM_LEFT if is_across else Covered.FROM_ABOVE)
                    continue
                merged_until = len(cells) + number(cell.get("number-columns-spanned"))
                blocks = self.blocks(cell)
                blocks = blocks if any(block != Paragraph("") for block in blocks) else []
                times = times if blocks else min(times, _MAX_GAP)
                cells += [blocks] * self._charge_repeats(times, blocks)
            if any(cells):
                times = number(row.get("number-rows-repeated")) or 1
                yield from [cells] * self._charge_repeats(times, *cells)

    def _charge_repeats(self, times: int, *cells: CellBlocks) -> int:
        """Count what a repeat unpacks to against the limit, and return `times`."""
        if times > 1:
            contents = (() if isinstance(cell, Covered) else cell for cell in cells)
            self._repeated_bytes += times * sum(
                _CELL_BYTES * max(len(blocks), 1) + len(flatten(blocks)) for blocks in contents
            )
            allowed = limits.current_options().limits
            if self._repeated_bytes > allowed.unpacked_megabytes * 1e6:
                raise allowed.exceeded(self._archive.source, "unpacked_megabytes")
        return times

    def _inline(self, element: Element, line: InlineText, outer: TextStyle) -> None:
        if (text_style := self._styles.text_style(element, outer)) is None:
            for span in element.findall("span"):  # It may be set to show again.
                if self._styles.settings(span, "text-properties").get("display") == "true":
                    self._inline(span, line, outer)
                    span.text, span[:] = "", []
            self._builder.hide("".join(element.itertext()))
            return
        first_run = len(line.runs)
        line.add(_WHITE_SPACE.sub(" ", element.text or ""), text_style)
        for child in element:
            if child.tag == "s":
                line.add(" " * min(number(child.get("c"), 1), _MAX_GAP), text_style)
            elif child.tag in _CHARACTERS:
                line.add(_CHARACTERS[child.tag], text_style)
            elif child.tag == "note":
                line.add_note(next(self._note_numbers), self.blocks(child))
            elif child.tag == "object":
                self._object(child, line)
            elif child.tag in _BLOCKS:  # in a frame or a shape
                line.after += self._block(child) if self._is_visible(child) else ()
            # A shape's title is its alt text, but within text a title is a field.
            elif child.tag in ("title", "desc") and element.tag not in _INLINE:
                line.alt = child.text or line.alt
            elif self._is_visible(child):
                self._inline(child, line, text_style)
            line.add(_WHITE_SPACE.sub(" ", child.tail or ""), text_style)
        if element.tag == "a":
            line.add_address(element.get("href"), first_run)

    def _object(self, element: Element, line: InlineText) -> None:
        """Read an embedded formula as it was typed, or a chart's or a sheet's table, once each."""
        name = resolve_link("", f"{element.get('href')}/content.xml")
        if name not in self._objects:
            self._objects.add(name)
            content = self._archive.xml_if_present(name)
            if content.tag == "math":
                typed = content.findtext(".//annotation") or formula(
                    LexborElement.parse(tostring(content, "unicode"))
                )
                line.add(" ".join(typed.split()))
            else:
                line.after += self.blocks(content)

    def _find(self, element: Element, *tags: str) -> Iterator[Element]:
        """Yield the nearest elements with these tags, through sections, frames and the like."""
        for child in filter(self._is_visible, element):
            if child.tag in tags:
                yield child
            else:
                yield from self._find(child, *tags)

    def _is_visible(self, element: Element) -> bool:
        """Tell whether an element shows, and count the words of one that its author hid."""
        if element.tag in _HIDDEN:
            return False
        if is_hidden := self._styles.is_hidden(element):
            self._builder.hide(" ".join(element.itertext()))
        return not is_hidden
