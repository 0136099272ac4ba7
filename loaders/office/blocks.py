"""The office formats are parsed into paragraphs, notes and tables, which then become text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import groupby
from typing import Literal

from ragkit.core.cells import cell_value, iter_rows
from ragkit.core.documents import Document, Heading, Page, Table
from ragkit.loaders.builder import Builder
from ragkit.loaders.links import address_suffix
from ragkit.loaders.tables.grid import Grid, Merge, count_title_rows, drop_top_rows, make_grid
from ragkit.loaders.tables.signs import join_sign_columns
from ragkit.loaders.tables.stacked import split_stacked_rows

TextStyle = Literal["plain", "raised", "struck", "address"]

# LibreOffice may write a superscript as a shift. A smaller one only lines text up with a picture.
MIN_RAISED_HALF_POINTS = 5

# Contracts set whole clauses in a heading's style, and a clause is no title for a citation.
_MAX_HEADING_LENGTH = 200
_HEADING_STYLE = re.compile(
    "(?:heading|überschrift|titre|título|titolo|encabezado|kop|rubrik|overskrift|otsikko|nadpis"
    "|nagłówek|címsor|başlık|заголовок|επικεφαλίδα|标题|標題|見出し|제목) ?([1-9])|title"
)
_EXPONENT = re.compile(r"[-−+(]?\d|[nx]$")
_NOTE_MARK = re.compile(r"\[\^\d+\]")
_PAGE_NUMBER = re.compile(r"\W*(page\W*)?(\d+\W*)?(of\W*)?(\d+\W*)?", re.I)


@dataclass(frozen=True)
class Paragraph:
    """This is a paragraph, which is a heading if it has a `level`.

    One of the kind `section` only names what follows, and is no part of the text. One with
    no text counts only in a table's cell: as an empty line, or for the `alt` text of its picture.
    """

    text: str
    level: int = 0
    kind: Literal["prose", "item", "note", "section"] = "prose"
    alt: str = ""


class Covered(Enum):
    """A place in a table may be covered by a merged cell that begins to its left, or above it."""

    FROM_LEFT = auto()
    FROM_ABOVE = auto()


Block = Paragraph | Grid
CellBlocks = Sequence[Block] | Covered


@dataclass
class InlineText:
    """This collects a paragraph's runs, and the notes and text boxes that are to follow it."""

    runs: list[tuple[str, TextStyle]] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)
    alt: str = ""

    def add(self, text: str, text_style: TextStyle = "plain") -> None:
        if text:
            self.runs.append((text, text_style))

    def add_address(self, address: str | None, first_run: int) -> None:
        """Add the address of a link whose words are the runs from `first_run` on."""
        label = "".join(text for text, _ in self.runs[first_run:])
        self.add(address_suffix(label, address), "address")

    def add_note(self, number: int, note: Iterable[Block]) -> None:
        """Add a note with Markdown's marks, since a model would take `[1]` for a citation."""
        self.add(f"[^{number}]")
        self.after.append(Paragraph(f"[^{number}]: {flatten(note)}", kind="note"))

    def text(self, *, addresses: bool = True) -> str:
        """Return the text, with signs for what only the type showed, such as an exponent."""
        parts = []
        for text_style, runs in groupby(self.runs, key=lambda run: run[1]):
            text = "".join(text for text, _ in runs)
            if text_style == "raised" and _EXPONENT.match(text):
                text = f"^{text}"
            elif text_style == "struck" and (words := text.strip()):
                text = text.replace(words, f"~~{words}~~")
            if addresses or text_style != "address":
                parts.append(text)
        return "".join(parts).replace("\xad", "")

    def blocks(self, level: int = 0, label: str = "", indent: int = 0) -> list[Block]:
        """Return the paragraph and what follows it. `label` is an item's bullet or number."""
        if not (text := self.text(addresses=not level)).strip():
            return self.after or [Paragraph("", alt=self.alt)]
        if label:
            item = f"{'  ' * min(indent, 9)}{label} {text.lstrip()}"
            return [Paragraph(item, level, "item"), *self.after]
        return [Paragraph(text, level), *self.after]


def heading_level(style: str) -> int:
    """Return the level that a style's name implies, in any of Office's languages, or 0."""
    found = _HEADING_STYLE.fullmatch(style.strip().lower())
    return int(found[1] or 1) if found else 0


def flatten(blocks: Iterable[Block]) -> str:
    """Join blocks on one line, as within a cell. A table there gets commas in place of bars."""
    texts = (
        block.text
        if isinstance(block, Paragraph)
        else "; ".join(", ".join(filter(None, row)) for row in block.rows if any(row))
        for block in blocks
    )
    return " ".join(" ".join(texts).split())


def table_blocks(rows: Sequence[Sequence[CellBlocks]], marked_rows: int = 0) -> list[Block]:
    """Return a table and its notes, or only its content if it merely lays out the page.

    `marked_rows` is how many rows the file marks as the header.
    """
    contents = [[() if isinstance(cell, Covered) else cell for cell in row] for row in rows]
    cells = [cell for row in contents for cell in row]
    if all(len(row) < 2 for row in rows) or any(map(_is_section, cells)):
        return [block for cell in cells for block in cell]
    lines = [list(map(_cell_lines, row)) for row in contents]
    texts, merges = split_stacked_rows(lines, list(_find_merges(rows)))
    top = count_title_rows(texts, merges)
    grid = make_grid(texts[top:], drop_top_rows(merges, top), marked_rows=marked_rows - top)
    return [
        *(Paragraph(row[0]) for row in texts[:top]),
        join_sign_columns(grid),
        *(block for cell in cells for block in cell if _is_note(block)),
    ]


def headers_and_footers(blocks: Iterable[Block]) -> list[Block]:
    """Return a section with each distinct header and footer line, without page numbers."""
    lines = dict.fromkeys(flatten([block]) for block in blocks)
    kept = [line for line in lines if not _PAGE_NUMBER.fullmatch(line)]
    return [Paragraph("Headers and footers", 1), Paragraph("\n".join(kept))] if kept else []


def blocks_from_document(document: Document, below: int = 0) -> Iterator[Block]:
    """Yield a document's blocks for use within another, with headings `below` levels deeper.

    Pages become sections, so that a citation still names one.
    """
    text, at = document.text, 0
    pages = document.pages if len(document.pages) > 1 else ()
    spans: list[Page | Heading | Table] = [*pages, *document.headings, *document.tables]
    for span in sorted(spans, key=lambda span: span.start):
        if span.start < at and span.end <= at:  # It lies within a table.
            continue
        yield Paragraph(text[at : span.start])
        at = max(at, span.start) if isinstance(span, Page) else span.end
        if isinstance(span, Page):
            yield Paragraph(document.location_at(span.start), below + 1, "section")
        elif isinstance(span, Heading):
            level = span.level + below + (1 if pages else 0)
            yield Paragraph(span.title, level, "prose" if span.end > span.start else "section")
        else:
            rows = [list(map(cell_value, row)) for row in iter_rows(text, span.start, span.end)]
            yield Grid(rows, span.header_rows, span.caption, span.unit)
    yield Paragraph(text[at:])


def write_blocks(builder: Builder, blocks: Iterable[Block]) -> None:
    """Add blocks to a builder. The items of a list stay together, with a line for each."""
    items: list[str] = []
    for block in filter(_has_text, blocks):
        if isinstance(block, Paragraph) and block.kind == "item" and not _is_heading(block):
            items.append(block.text.rstrip())
            continue
        builder.paragraph("\n".join(items))
        items.clear()
        if isinstance(block, Grid):
            builder.table(block)
        elif block.kind == "section":
            builder.mark_section(block.text, block.level)
        elif _is_heading(block):
            builder.heading(_NOTE_MARK.sub("", block.text), block.level)
        else:
            builder.paragraph(block.text)
    builder.paragraph("\n".join(items))


def finish_document(builder: Builder, source: str, metadata: Mapping[str, str | None]) -> Document:
    """Return the document, with the values of `metadata` that are not blank."""
    values = {
        name: " ".join(value.split()) for name, value in metadata.items() if value and value.strip()
    }
    if not (document := builder.document(source, values)).text:
        builder.warnings.append(f"{source} holds no text. Pictures in it are not read.")
        return builder.document(source, values)
    return document


def _cell_lines(cell: Sequence[Block]) -> str:
    """Return a cell's lines without its notes, or else the alt text of the icon that it shows."""
    blocks = [block for block in cell if not _is_note(block)]
    text = "\n".join(it.text if isinstance(it, Paragraph) else flatten([it]) for it in blocks)
    return text if text.strip() else " ".join(it.alt for it in blocks if isinstance(it, Paragraph))


def _has_text(block: Block) -> bool:
    return isinstance(block, Grid) or bool(block.text)


def _is_heading(block: Block) -> bool:
    return (
        isinstance(block, Paragraph) and block.level > 0 and len(block.text) <= _MAX_HEADING_LENGTH
    )


def _is_note(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.kind == "note"


def _is_section(cell: Sequence[Block]) -> bool:
    """Tell whether a cell holds a heading with text under it. One alone is a column's name."""
    rest = (block for block in cell if not (_is_heading(block) or _is_note(block)))
    return any(map(_is_heading, cell)) and any(map(_has_text, rest))


def _find_merges(rows: Sequence[Sequence[CellBlocks]]) -> Iterator[Merge]:
    def is_covered(row: int, column: int, how: Covered) -> bool:
        return row < len(rows) and column < len(rows[row]) and rows[row][column] is how

    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if isinstance(cell, Covered):
                continue
            height = width = 1
            while is_covered(row + height, column, Covered.FROM_ABOVE):
                height += 1
            while is_covered(row, column + width, Covered.FROM_LEFT):
                width += 1
            if height > 1 or width > 1:
                yield Merge(row, column, height, width)
