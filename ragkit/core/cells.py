"""A table's text has a line for each row. This module writes the lines, and parses them.

Loaders put ` | ` between cells, and escape a bar that stands alone within a cell. A Markdown table
stays as it was typed, and is known by the rule under its first row.
"""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, takewhile

from ragkit.core.text import trim

_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_SEPARATOR = re.compile(r"(?<![^ \n])\|(?![^ \n])")
_MARKDOWN_SEPARATOR = re.compile(r"(?<!\\)\|")
_MARKDOWN_RULE = re.compile(r"[>\s]*+[|:\s]*+-[-|:\s]*+")
_MARKDOWN_MARKUP = re.compile(r"\\(?=[^\w\s])|\*\*|`")
_QUOTE_MARKS = re.compile(r"[> \t]*")


@dataclass(frozen=True)
class Cell:
    """A cell of a table is a span of its document's text.

    Attributes:
        text: The document's text from `start` to `end`. It is empty for an empty cell.
        start: The offset of its first character.
        end: The offset after its last character.
        row: Its row, counted from 0 with the header rows first.
        column: Its column, counted from 0.
    """

    text: str
    start: int
    end: int
    row: int
    column: int


def format_row(cells: Sequence[str]) -> str:
    """Write a row as one line. An empty cell keeps its place, unless only empty ones follow."""
    texts = [_escape(" ".join(cell.split())) for cell in cells]
    while texts and not texts[-1]:
        texts.pop()
    return " ".join(" | ".join(texts).split())


def is_rule(line: str) -> bool:
    """Tell whether a line is only dashes and bars, like the one under a Markdown table's header."""
    return _MARKDOWN_RULE.fullmatch(line) is not None


def has_separator(line: str) -> bool:
    """Tell whether a line has a bar between cells."""
    return _SEPARATOR.search(line) is not None


def split_context(context: str) -> tuple[str, str]:
    """Split a chunk's context into its titles and the header rows of its table, which come last."""
    lines = context.split("\n")
    count = len(list(takewhile(has_separator, reversed(lines))))
    return "\n".join(lines[: len(lines) - count]), "\n".join(lines[len(lines) - count :])


def row_spans(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each row of the table in `text[start:end]`.

    Markdown's rule is no row, and neither is the blank line between two pages.
    """
    lines = _LINE.finditer(text, start, end)
    top = list(islice(lines, 2))
    if _is_markdown(text, start, end):
        del top[1]
    return (line.span() for line in chain(top, lines))


def iter_rows(
    text: str, start: int, end: int, only: Container[int] | None = None
) -> Iterator[list[Cell]]:
    """Yield the cells of each row of a table, without the empty cells that its line leaves out."""
    split = _split_markdown_row if _is_markdown(text, start, end) else _split_row
    for row, (row_start, row_end) in enumerate(row_spans(text, start, end)):
        if only is None or row in only:
            spans = (trim(text, *span) for span in split(text, row_start, row_end))
            yield [Cell(text[a:b], a, b, row, column) for column, (a, b) in enumerate(spans)]


def iter_texts(text: str, start: int, end: int) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the span of each row of a table with its cells' texts, faster than `iter_rows`."""
    is_markdown = _is_markdown(text, start, end)
    for row_start, row_end in row_spans(text, start, end):
        line = text[row_start:row_end]
        cells = line.split(" | ")
        if is_markdown:
            spans = _split_markdown_row(text, row_start, row_end)
            cells = [_MARKDOWN_MARKUP.sub("", text[a:b]).strip() for a, b in spans]
        elif len(cells) != line.count("|") + 1:
            cells = [cell.strip().replace("\\|", "|") for cell in _SEPARATOR.split(line)]
        yield row_start, row_end, cells


def read_grid(
    text: str, start: int, end: int, only: Container[int] | None = None
) -> list[list[Cell]]:
    """Return a table's rows, or `only` some, each filled up with empty cells to the same width."""
    rows = list(iter_rows(text, start, end, only))
    width = max(map(len, rows), default=0)
    for row in rows:
        at, number = row[-1].end, row[-1].row
        row += [Cell("", at, at, number, column) for column in range(len(row), width)]
    return rows


def cell_value(cell: Cell) -> str:
    """Return a cell's text as its author wrote it, with no escape before a bar."""
    return cell.text.replace("\\|", "|")


def _escape(cell: str) -> str:
    return _SEPARATOR.sub(r"\\|", cell) if "|" in cell else cell


def _is_markdown(text: str, start: int, end: int) -> bool:
    second = next(islice(_LINE.finditer(text, start, end), 1, None), None)
    return second is not None and is_rule(second[0])


def _split_row(text: str, start: int, end: int) -> list[tuple[int, int]]:
    return _split_at(_SEPARATOR, text, start, end)


def _split_markdown_row(text: str, start: int, end: int) -> list[tuple[int, int]]:
    if marks := _QUOTE_MARKS.match(text, start, end):
        start = marks.end()
    spans = _split_at(_MARKDOWN_SEPARATOR, text, start, end)
    if len(spans) > 1 and spans[0] == (start, start):
        del spans[0]
    if len(spans) > 1 and spans[-1] == (end, end):
        del spans[-1]
    return spans


def _split_at(separator: re.Pattern[str], text: str, start: int, end: int) -> list[tuple[int, int]]:
    bars = [bar.start() for bar in separator.finditer(text, start, end)]
    return list(zip([start, *(bar + 1 for bar in bars)], [*bars, end], strict=True))
