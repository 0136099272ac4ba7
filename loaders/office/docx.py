"""A Word document is read from its XML, as it shows with all tracked changes accepted."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, takewhile
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.archives import number
from ragkit.loaders.attachments import load_attachment
from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in, is_tiny
from ragkit.loaders.links import field_address
from ragkit.loaders.office.blocks import (
    MIN_RAISED_HALF_POINTS,
    Block,
    CellBlocks,
    Covered,
    InlineText,
    TextStyle,
    headers_and_footers,
    table_blocks,
    write_blocks,
)
from ragkit.loaders.office.docx_styles import Numbering, Styles, stated_colour
from ragkit.loaders.office.drawings import formula, read_graphic, shape_text
from ragkit.loaders.office.numbering import decode_symbol_font, symbol
from ragkit.loaders.office.ooxml import Package, children, is_on, value

_MAX_COLUMNS = 63  # Word's own limit
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CODE_POINT = re.compile("0*[0-9a-f]{1,5}", re.I)
_HIDDEN = frozenset("del moveFrom pPr rPr sdtPr rt".split())
_WRAPS = frozenset(("wrapSquare", "wrapTight", "wrapTopAndBottom"))  # Text keeps off such a shape.
_TEXT_EFFECTS = frozenset("outline shadow emboss imprint textOutline textFill glow".split())
_HIDDEN_SHAPE = re.compile(r"visibility:\s*hidden")


@dataclass
class _Field:
    """An open field, such as a link, with the index of its first run in the paragraph."""

    first_run: int
    code: str = ""
    shows_result: bool = False


@dataclass(frozen=True)
class DocxLoader:
    """This loads DOCX. A note or text box follows its paragraph, and headers come last."""

    def __call__(self, data: bytes, source: str) -> Document:
        package = Package(data, source)
        part, root = package.main("document")
        names = package.linked(part, "header") + package.linked(part, "footer")
        margins = {name: package.xml(name) for name in names}
        reader = _Reader(package, part)
        reader.find_grounds(root, _page_colour(root, *margins.values()))
        write_blocks(package.builder, reader.blocks(root, part))
        parts = (reader.blocks(margin, name) for name, margin in margins.items())
        write_blocks(
            package.builder, headers_and_footers(block for blocks in parts for block in blocks)
        )
        return package.document("docx")


class _Reader:
    def __init__(self, package: Package, part: str) -> None:
        self._package = package
        self._styles = Styles(package.linked_xml(part, "styles"))
        self._numbering = Numbering(package.linked_xml(part, "numbering"), self._styles)
        self._grounds: dict[Element, str] = {}  # the colour behind each run
        self._note_numbers = count(1)
        self._notes = {
            (f"{note.tag}Reference", note.get("id")): (note, name)
            for name in package.linked(part, "footnotes")[:1] + package.linked(part, "endnotes")[:1]
            for note in package.xml(name)
        }

    def find_grounds(self, container: Element, outer: str) -> None:
        """Find the colour behind each run of the body. That in a text box stays unknown."""
        for element in _find_through_wrappers(container, "tbl", "tr", "tc", "p", "r"):
            if element.tag == "r":
                self._grounds[element] = outer
            else:
                self.find_grounds(element, self._styles.shading(element) or outer)

    def blocks(self, container: Element, part: str) -> list[Block]:
        blocks: list[Block] = []
        line = InlineText()
        for element in _find_through_wrappers(container, "p", "tbl", "altChunk"):
            if element.tag == "p":
                self._inline(element, part, line, [], value(element, "pPr/pStyle"))
                if any(element.find(f"pPr/rPr/{gone}") is not None for gone in ("del", "moveFrom")):
                    continue  # with its end deleted, it runs on into the next
                blocks += line.blocks(self._styles.level(element), *self._numbering.label(element))
            elif element.tag == "tbl":
                blocks += _unfinished(line) + self._table(element, part)
            else:
                blocks += _unfinished(line) + self._read_imported_file(element, part)
            line = InlineText()
        return blocks + _unfinished(line)

    def _table(self, table: Element, part: str) -> list[Block]:
        rows = [row for row in _find_through_wrappers(table, "tr") if row.find("trPr/del") is None]
        header = list(takewhile(lambda row: is_on(value(row, "trPr/tblHeader")), rows))
        return table_blocks([self._cells(row, part) for row in rows], len(header))

    def _cells(self, row: Element, part: str) -> list[CellBlocks]:
        cells: list[CellBlocks] = [()] * min(number(value(row, "trPr/gridBefore")), _MAX_COLUMNS)
        for cell in _find_through_wrappers(row, "tc"):
            if value(cell, "tcPr/vMerge") in ("", "continue"):
                cells.append(Covered.FROM_ABOVE)
            elif value(cell, "tcPr/hMerge") in ("", "continue"):
                cells.append(Covered.FROM_LEFT)
            else:
                cells.append(self.blocks(cell, part))
            span = min(number(value(cell, "tcPr/gridSpan")), _MAX_COLUMNS)
            cells += [Covered.FROM_LEFT] * (span - 1)
        return cells

    def _read_imported_file(self, element: Element, part: str) -> list[Block]:
        """Read the HTML or RTF that a report generator stored whole, for Word to convert."""
        package = self._package
        if not (name := package.take(part, element.get("r:id"))):
            return []
        shown = re.sub(r"\.mht(ml)?$", ".eml", posixpath.basename(name))  # both are MIME
        return load_attachment(
            package.archive.read(name), shown, package.source, package.builder.warnings
        )

    def _inline(
        self, element: Element, part: str, line: InlineText, fields: list[_Field], style: str | None
    ) -> None:
        """Add an element's text to a paragraph of a `style`, within the open `fields`."""
        text_style, first_run = self._text_style(element, style), len(line.runs)
        for child in children(element):
            if child.tag in _HIDDEN:
                continue
            if child.tag == "fldChar":
                line.add(_field(child, fields, line))
            elif child.tag == "instrText" and fields:
                fields[-1].code += child.text or ""
            elif element.tag == "r" and not all(field.shows_result for field in fields):
                continue
            elif text_style is None or _is_hidden_shape(child):
                self._package.builder.hide(" ".join(it.text or "" for it in child.iter("t")))
            elif (text := _text(child, element)) is not None:
                line.add(text, text_style)
            elif child.tag == "docPr":
                line.alt = child.get("descr") or child.get("title", "")
            elif child.tag == "txbxContent":
                line.after += self.blocks(child, part)
            elif child.tag == "txBody":
                line.after.append(shape_text(child, self._package, part))
            elif child.tag in ("relIds", "chart"):
                line.after += read_graphic(child, self._package, part)
            elif note := self._notes.pop((child.tag, child.get("id")), None):
                line.add_note(next(self._note_numbers), self.blocks(*note))
            else:
                self._inline(child, part, line, fields, style)
        if element.tag == "hyperlink":
            line.add_address(self._package.address(part, element.get("r:id")), first_run)
        elif element.tag == "fldSimple":
            line.add_address(field_address(element.get("instr", "")), first_run)

    def _text_style(self, run: Element, paragraph_style: str | None) -> TextStyle | None:
        """Return how a run is set, or None if it is hidden."""
        if run.tag != "r":
            return "plain"
        chain = self._styles.inheritance_chain
        styles = chain(value(run, "rPr/rStyle")) + chain(paragraph_style)
        found = {it.tag: it for own in (*reversed(styles), run) for it in own.iterfind("rPr/*")}
        settings = {name: it.get("val", "") for name, it in found.items()}
        if is_on(settings.get("vanish")):
            return None
        # A space parts words in any colour, and a shape has colours of its own.
        if run.findtext("t", "").strip() and run.find("*//t") is None:
            ground = stated_colour(found.get("highlight")) or stated_colour(found.get("shd"))
            ink = UNKNOWN if found.keys() & _TEXT_EFFECTS else stated_colour(found.get("color"))
            points = number(settings.get("sz")) / 2
            if is_tiny(points) or blends_in(ink, ground or self._grounds.get(run, UNKNOWN)):
                return None
        if is_on(settings.get("strike")) or is_on(settings.get("dstrike")):
            return "struck"
        is_lifted = number(settings.get("position")) >= MIN_RAISED_HALF_POINTS
        return "raised" if is_lifted or settings.get("vertAlign") == "superscript" else "plain"


def _page_colour(*parts: Element) -> str:
    """Return white, unless the page has a colour or a shape that text may stand on."""
    for it in (it for part in parts for it in part.iter()):
        is_backdrop = it.tag == "anchor" and _WRAPS.isdisjoint(child.tag for child in it)
        if is_backdrop or it.tag in ("background", "pict"):
            return UNKNOWN
    return WHITE


def _unfinished(line: InlineText) -> list[Block]:
    """Return the blocks of a paragraph whose end was deleted, if there is one."""
    return line.blocks() if line.runs or line.after else []


def _is_hidden_shape(element: Element) -> bool:
    if element.tag in ("anchor", "inline"):
        return any(is_on(facts.get("hidden")) for facts in element.findall("docPr"))
    return bool(_HIDDEN_SHAPE.search(element.get("style", "")))


def _find_through_wrappers(element: Element, *tags: str) -> Iterator[Element]:
    """Yield the nearest elements with these tags, through content controls and the like."""
    for child in children(element):
        if child.tag in tags:
            yield child
        elif child.tag not in _HIDDEN:
            yield from _find_through_wrappers(child, *tags)


def _text(element: Element, run: Element) -> str | None:
    match element.tag:
        case "t":
            fonts = run.find("rPr/rFonts")
            return decode_symbol_font(
                element.text or "", "" if fonts is None else fonts.get("ascii", "")
            )
        case "sym" | "symEx" if _CODE_POINT.fullmatch(element.get("char", "")):
            code = int(element.attrib["char"], 16)
            is_unicode = code > 0xFF and code >> 8 != 0xF0
            return chr(code) if is_unicode else symbol(code, element.get("font", ""))
        case "oMath":
            return formula(element)
        case "textpath":  # WordArt, and watermarks such as DRAFT
            return element.get("string", "")
    return _CHARACTERS.get(element.tag)


def _field(mark: Element, fields: list[_Field], line: InlineText) -> str:
    """Open or close a field, and return the answer of a form's box or list, if it is one."""
    if mark.get("fldCharType") == "begin":
        fields.append(_Field(len(line.runs)))
    elif fields and mark.get("fldCharType") == "separate":
        fields[-1].shows_result = True
    elif fields:
        closed = fields.pop()
        line.add_address(field_address(closed.code), closed.first_run)
    if (box := mark.find("ffData/checkBox")) is not None:
        checked = value(box, "checked")
        return "☒" if is_on(value(box, "default") if checked is None else checked) else "☐"
    choices = [entry.get("val", "") for entry in mark.findall("ffData/ddList/listEntry")]
    chosen = number(value(mark, "ffData/ddList/result") or value(mark, "ffData/ddList/default"))
    return choices[chosen] if chosen < len(choices) else ""
