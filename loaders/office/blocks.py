"""The paragraphs, notes and tables of office formats, as they nest, and how they become text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from ragkit.core.documents import Document, Heading
from ragkit.loaders.builder import Builder

Look = Literal["plain", "raised", "struck"]

# Contracts set whole clauses in a heading's style, and a clause is no title for a citation.
_LONGEST_HEADING = 200
_HEADING_STYLE = re.compile(
    "(?:heading|überschrift|titre|título|titolo|encabezado|kop|rubrik|overskrift|otsikko|nadpis"
    "|nagłówek|címsor|başlık|заголовок|επικεφαλίδα|标题|標題|見出し|제목) ?([1-9])|title"
)
_EXPONENT = re.compile(r"[-−+(]?\d|[nx]$")
_NOTE_MARK = re.compile(r"\[\^\d+\]")
_PAGE_NUMBER = re.compile(r"\W*(page\W*)?(\d+\W*)?(of\W*)?(\d+\W*)?", re.I)


@dataclass(frozen=True)
class Paragraph:
    text: str
    level: int = 0  # of a heading
    kind: Literal["prose", "item", "note"] = "prose"


@dataclass(frozen=True)
class Rows:
    cells: Sequence[Sequence[str]]


Block = Paragraph | Rows
Cell = Sequence[Block]


@dataclass
class Line:
    """A paragraph as it is read, and the notes and text boxes that are to follow it."""

    runs: list[tuple[str, Look]] = field(default_factory=list)
    after: list[Block] = field(default_factory=list)

    def add(self, text: str, look: Look = "plain") -> None:
        if text:
            self.runs.append((text, look))

    def add_note(self, number: int, note: Iterable[Block]) -> None:
        """The marks are Markdown's, since a model would take `[1]` for a passage to cite."""
        self.add(f"[^{number}]")
        self.after.append(Paragraph(f"[^{number}]: {flat(note)}", kind="note"))

    def text(self) -> str:
        """With signs for what only type showed, or ten to the sixth would read as 106."""
        parts = []
        for look, runs in groupby(self.runs, key=lambda run: run[1]):
            text = "".join(text for text, _ in runs)
            if look == "raised" and _EXPONENT.match(text):
                text = f"^{text}"
            elif look == "struck" and (words := text.strip()):
                text = text.replace(words, f"~~{words}~~")
            parts.append(text)
        return "".join(parts).replace("\xad", "")

    def blocks(self, level: int = 0, label: str = "", indent: int = 0) -> list[Block]:
        """`label` is the bullet or the number of an item."""
        if not (text := self.text()).strip():
            return self.after
        if label:
            item = f"{'  ' * min(indent, 9)}{label} {text.lstrip()}"
            return [Paragraph(item, level, "item"), *self.after]
        return [Paragraph(text, level), *self.after]


def heading_level(style: str) -> int:
    """By a style's name, in the languages in which Office names it. 0 for any other style."""
    found = _HEADING_STYLE.fullmatch(style.strip().lower())
    return int(found[1] or 1) if found else 0


def flat(blocks: Iterable[Block]) -> str:
    """On one line, as within a cell. A table there has commas between cells, and no bars."""
    texts = (
        block.text
        if isinstance(block, Paragraph)
        else "; ".join(", ".join(filter(None, row)) for row in block.cells if any(row))
        for block in blocks
    )
    return " ".join(" ".join(texts).split())


def table(rows: Sequence[Sequence[Cell]]) -> list[Block]:
    """A table and then its notes, or only what is in it, if it is there to lay out the page."""
    cells = [cell for row in rows for cell in row]
    if all(len(row) < 2 for row in rows) or any(map(_is_section, cells)):
        return [block for cell in cells for block in cell]
    texts = [[flat(b for b in cell if not _is_note(b)) for cell in row] for row in rows]
    return [Rows(texts), *(block for cell in cells for block in cell if _is_note(block))]


def margins(blocks: Iterable[Block]) -> list[Block]:
    """Headers and footers for the end of a document: each line once, and no page numbers."""
    lines = dict.fromkeys(flat([block]) for block in blocks)
    kept = [line for line in lines if not _PAGE_NUMBER.fullmatch(line)]
    return [Paragraph("Headers and footers", 1), Paragraph("\n".join(kept))] if kept else []


def blocks_of(document: Document, below: int = 0) -> Iterator[Block]:
    """A document as a part of another, with its headings that many levels deeper."""
    text, at = document.text, 0
    spans = document.headings, document.tables
    for span in sorted((span for some in spans for span in some), key=lambda span: span.start):
        if span.start >= at:
            yield Paragraph(text[at : span.start])
            if isinstance(span, Heading):
                yield Paragraph(span.title, span.level + below)
            else:
                yield Rows([[line] for line in text[span.start : span.end].split("\n")])
            at = span.end
    yield Paragraph(text[at:])


def write(builder: Builder, blocks: Iterable[Block]) -> None:
    """The items of a list stay together, a line for each."""
    items: list[str] = []
    for block in blocks:
        if isinstance(block, Paragraph) and block.kind == "item" and not _is_heading(block):
            items.append(block.text.rstrip())
            continue
        builder.paragraph("\n".join(items))
        items.clear()
        if isinstance(block, Rows):
            builder.table(block.cells)
        elif _is_heading(block):
            builder.heading(_NOTE_MARK.sub("", block.text), block.level)
        else:
            builder.paragraph(block.text)
    builder.paragraph("\n".join(items))


def finished(builder: Builder, source: str, stated: Mapping[str, str | None]) -> Document:
    """The document, with those of the `stated` facts that are not blank as its metadata."""
    facts = {name: " ".join(fact.split()) for name, fact in stated.items() if fact and fact.strip()}
    if not (document := builder.document(source, facts)).text:
        builder.warnings.append(f"{source} holds no text. Pictures in it are not read.")
        return builder.document(source, facts)
    return document


def _is_heading(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.level > 0 and len(block.text) <= _LONGEST_HEADING


def _is_note(block: Block) -> bool:
    return isinstance(block, Paragraph) and block.kind == "note"


def _is_section(cell: Cell) -> bool:
    """A heading alone in its cell is a column's name."""
    return any(map(_is_heading, cell)) and not all(_is_heading(b) or _is_note(b) for b in cell)
