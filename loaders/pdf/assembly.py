"""Join the lines of all pages into one text, with the spans of its pages, tables and headings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from ragkit.core.documents import Heading, Page, Table
from ragkit.loaders.pdf.lines import Line, join_lines
from ragkit.loaders.pdf.structure.cleanup import clean_texts
from ragkit.loaders.pdf.structure.headings import Title
from ragkit.loaders.pdf.tables.model import PageTable

_PAGE_BREAK = "\n\n"
_MAX_CONTINUATION_NOTE = 2  # So many lines, such as "Table 3 (continued)", may head a later part.


@dataclass
class Block:
    """A block is a run of a page's lines: a table, a heading, or the text between them."""

    lines: list[Line]
    table: PageTable | None = None
    level: int = 0
    continues: bool = False  # whether it goes on with the table that ended the page before


@dataclass
class Assembled:
    """This is a whole text with its structure."""

    text: str = ""
    pages: list[Page] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    headings: list[Heading] = field(default_factory=list)


def group_into_blocks(
    lines: Sequence[Line], tables: Sequence[PageTable], titles: Sequence[Title] = ()
) -> list[Block]:
    templates = [
        *(Block(table.lines, table) for table in tables),
        *(Block(list(title.lines), level=title.level) for title in titles),
    ]
    owners = {line: number for number, block in enumerate(templates) for line in block.lines}
    if not owners:
        return [Block(list(lines))] if lines else []
    return [
        Block(list(run)) if number is None else replace(templates[number], lines=list(run))
        for number, run in groupby(lines, owners.get)
    ]


def join_continued_tables(pages: Sequence[list[Block]], running: set[Line]) -> None:
    """Make one table of the parts that end one page and begin the next.

    The repeated header is dropped, and the `running` headers and footers that stood between the
    parts move aside. If other lines part them, the later part gets a copy of the header.
    """

    def is_running(block: Block) -> bool:
        return not block.table and running.issuperset(block.lines)

    for before, after in pairwise(pages):
        end = next((n for n in reversed(range(len(before))) if not is_running(before[n])), None)
        start = next((n for n, block in enumerate(after) if block.table), None)
        if end is None or start is None:
            continue
        upper, lower = before[end].table, after[start].table
        between = [line for block in after[:start] for line in block.lines if line not in running]
        if not (upper and lower and lower.continues(upper)):
            continue
        rows = after[start].lines[lower.header_rows :]
        if not between and rows:
            before.append(before.pop(end))
            del after[start]
            after.insert(0, Block(rows, lower.under_header_of(upper), continues=True))
        elif not lower.header_rows and len(between) <= _MAX_CONTINUATION_NOTE:
            table = lower.under_header_of(upper)
            after[start] = Block(table.lines, table)


def assemble(pages: Sequence[Sequence[Block]]) -> Assembled:
    texts = iter(clean_texts([join_lines(block.lines) for blocks in pages for block in blocks]))
    whole, parts, position = Assembled(), [], 0
    for number, blocks in enumerate(pages, 1):
        filled = [(block, text) for block in blocks if (text := next(texts))]
        parts.append("\n".join(text for _, text in filled))
        whole.pages.append(Page(number, position, position + len(parts[-1])))
        for block, text, start in _with_offsets(filled, position):
            end = start + len(text)
            if block.continues and whole.tables:
                whole.tables[-1] = replace(whole.tables[-1], end=end)
            elif block.table:
                whole.tables.append(Table(start, end, header_rows=block.table.header_rows))
            elif block.level:
                whole.headings.append(Heading(" ".join(text.split()), block.level, start, end))
        position += len(parts[-1]) + len(_PAGE_BREAK)
    whole.text = _PAGE_BREAK.join(parts)
    return whole


def _with_offsets(blocks: list[tuple[Block, str]], start: int) -> Iterator[tuple[Block, str, int]]:
    for block, text in blocks:
        yield block, text, start
        start += len(text) + 1
