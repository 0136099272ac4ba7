"""Every loader fills in a table the same way: merged cells, header rows, caption and unit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from ragkit.core.cells import iter_rows, row_spans
from ragkit.core.documents import Document, Table, skip_headings

Rows = Sequence[Sequence[str]]

_MAX_HEADER_ROWS = 5
SAMPLE_ROWS = 30  # enough of a table's top to tell its header from its data
_MAX_CAPTION_LENGTH = 250
_MAX_TITLE_WORDS = 12
_LINES_ABOVE = 4  # such as a company, a title, a period and a unit

_YEAR = re.compile(r"(19|20)\d\d(\.0|\s*[-–/]\s*(\d\d){1,2})?(\s*(\(\w\)|\^\S+|\*+))?")
_AMOUNT = re.compile(r"[-−–+(\s]*([A-Z]{0,2}[$€£¥₹]\s*)?[-−–+(\s]*\.?\d[\d\s.,'’]*[)\s]*[%€£x]?\)?")
_CAPTION_LABEL = re.compile(
    r"(table|tab\.|tableau|tabelle|tabla|tabella|tabela|tabel|tabell|exhibit|таблица|表|표)"
    r"\s*([A-Z]{0,3}[-.]?\d[\w.-]*+|[IVX]+\b)\s*+(?![a-z])",
    re.I,
)
_SCALE = r"(?:thousand|million|billion|trillion|lakh|crore)"
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|AUD|CAD|SEK|NOK|DKK))"
_UNIT = re.compile(
    rf"\b{_SCALE}s\b|\bin {_SCALE}\b|\bin (?:per ?cent\b|%)"
    rf"|{_CURRENCY} ?(?:['’‘]?000s?|{_SCALE}|m|mn|bn|k)\b(?![.,]\d)|(?<!\S)['’‘]000s?\b",
    re.I,
)
_UNIT_IN_A_SENTENCE = re.compile(rf"\bin (?:{_CURRENCY} ?)?{_SCALE}s\b(?: of (?:[A-Z.]+ )?\w+)?")
_PARENTHESES = re.compile(r"[(\[]([^()\[\]]{1,150})[)\]]")
_MARKUP = "#*_> \t"


@dataclass(frozen=True)
class Merge:
    """A merged cell covers `rows` by `columns` places, and its text is in the top left one."""

    row: int
    column: int
    rows: int = 1
    columns: int = 1


@dataclass(frozen=True)
class Grid:
    """A grid is a table's cell texts by row and column, with its merged cells filled in."""

    rows: Rows
    header_rows: int = 1
    caption: str = ""


def make_grid(
    rows: Rows, merges: Sequence[Merge] = (), *, header_rows: int | None = None, caption: str = ""
) -> Grid:
    """Fill in a table's merged cells, and find its header.

    A cell that is merged downward is repeated in each row. One that is merged across is repeated
    only in the header, where it names each column under it. In the body it would count twice.

    Args:
        rows: The texts by row and column, with empty ones in the places that a merge covers.
        merges: The merged cells.
        header_rows: How many rows the file marks as its header, or None if it marks none.
        caption: The caption, if the file marks one.
    """
    if header_rows is None:
        header_rows = count_header_rows(rows, merges)
    filled = list(rows)
    for merge in merges:
        _repeat_merged_cell(filled, merge, header_rows)
    if not merges:
        for upper in reversed(range(min(header_rows, len(filled)) - 1)):
            filled[upper] = _spread_group_names(filled[upper], filled[upper + 1])
    return Grid(filled, header_rows, caption)


def count_header_rows(rows: Rows, merges: Sequence[Merge] = ()) -> int:
    """Infer how many of a table's first rows name its columns."""
    rows = rows[:SAMPLE_ROWS]
    if len(rows) < 2 or _starts_with_data(rows):
        return 0
    count = 1
    while count < min(_MAX_HEADER_ROWS, len(rows) - 1) and _continues_header(rows, count, merges):
        count += 1
    return count


def is_amount(cell: str) -> bool:
    """Tell whether a cell holds a figure. A year is no amount, since it often names a column."""
    cell = cell.strip()
    return len(cell) < 40 and bool(_AMOUNT.fullmatch(cell)) and not _YEAR.fullmatch(cell)


def describe_tables(document: Document) -> Document:
    """Give each table the caption and unit that the text around it states, if it has none yet."""
    if not document.tables:
        return document
    described, floor = [], 0
    for table in document.tables:
        above = list(islice(_lines_above(document.text, floor, table.start), _LINES_ABOVE))
        caption = table.caption or _find_caption(document, table, above)
        lines = [caption, *(line for _, line in above)]
        unit = table.unit or _unit_in_header(document.text, table) or _unit_in_lines(lines)
        described.append(replace(table, caption=caption, unit=unit))
        floor = table.end
    return replace(document, tables=described)


def _repeat_merged_cell(rows: list[Sequence[str]], merge: Merge, header_rows: int) -> None:
    if merge.row >= len(rows) or not (text := _cell(rows[merge.row], merge.column)):
        return
    for number in range(merge.row, min(merge.row + merge.rows, len(rows))):
        # A merge may run far past the filled cells, and so names only columns that have data.
        across = merge.columns if number < header_rows else 1
        end = min(merge.column + across, max(merge.column + 1, *map(len, rows[:SAMPLE_ROWS])))
        row = [*rows[number], *[""] * (end - len(rows[number]))]
        row[merge.column : end] = [text] * (end - merge.column)
        rows[number] = row


def _spread_group_names(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Repeat a header cell over the gaps to its right, for a format that cannot merge cells."""
    spread = [*upper, *[""] * (len(lower) - len(upper))]
    for column in range(2, len(lower)):
        if not spread[column] and lower[column] and lower[column - 1]:
            spread[column] = spread[column - 1]
    return spread


def _starts_with_data(rows: Rows) -> bool:
    """Tell whether the first row is data: a label with its value, or figures over figures."""
    first = [cell.strip() for cell in rows[0]]
    if all(row and row[0].rstrip().endswith(":") for row in rows[:2]):
        return True
    if not first or not first[0]:
        return False
    values = [cell for n, cell in enumerate(first) if cell and _has_figures(rows[1:], n)]
    # Columns that are numbered 1, 2, 3 are named by those numbers.
    counting = [str(n) for n in range(len(values) + 1)]
    if len(values) > 2 and values in (counting[1:], counting[:-1]):
        return False
    return bool(values) and all(map(is_amount, values))


def _has_figures(rows: Rows, column: int) -> bool:
    return any(is_amount(_cell(row, column)) for row in rows)


def _continues_header(rows: Rows, number: int, merges: Sequence[Merge]) -> bool:
    row, previous = rows[number], rows[number - 1]
    named = [column for column, cell in enumerate(row) if column and cell.strip()]
    if not named or any(map(is_amount, row)):
        return False
    for merge in merges:
        is_over_columns = merge.columns > 1 and merge.row + merge.rows == number
        if is_over_columns and sum(0 <= n - merge.column < merge.columns for n in named) > 1:
            return True
    # Otherwise it must stand over figures, and under a row that left some of its columns unnamed.
    over_figures = [column for column in named if _has_figures(rows[number + 1 :], column)]
    if 2 * len(over_figures) <= len(named):
        return False
    return not row[0].strip() or any(not _cell(previous, column).strip() for column in named)


def _cell(row: Sequence[str], column: int) -> str:
    return row[column] if column < len(row) else ""


def _lines_above(text: str, floor: int, end: int) -> Iterator[tuple[int, str]]:
    """Yield the start and the words of each line between two offsets, from the last one up."""
    while end > floor:
        start = max(text.rfind("\n", floor, end) + 1, floor)
        if line := text[start:end].strip().strip(_MARKUP):
            yield start, line
        end = start - 1


def _find_caption(document: Document, table: Table, above: Sequence[tuple[int, str]]) -> str:
    """Take a numbered caption from above or below a table, or else the line that introduces it."""
    page = document.page_at(table.start)
    lines = [(at, line) for at, line in above if document.page_at(at) == page]
    for count, (_, line) in enumerate(lines, 1):
        if _CAPTION_LABEL.match(line):  # it may be wrapped over the lines that follow
            whole = " ".join(part for _, part in reversed(lines[:count]))
            return (whole if len(whole) <= _MAX_CAPTION_LENGTH else line)[:_MAX_CAPTION_LENGTH]
    if below := _caption_below(document, table):
        return below
    for at, line in lines:
        if _is_only_a_unit(line):
            continue
        # Elsewhere a heading names a section. On a page, it is also how a table's title is set.
        if not document.pages and skip_headings(document, at) > at:
            return ""
        is_title = len(line.split()) <= _MAX_TITLE_WORDS and line[-1] not in ".,;!?。"
        introduces = line.endswith(":") and len(line) <= _MAX_CAPTION_LENGTH
        return line.rstrip(": ") if (is_title or introduces) and not line[0].islower() else ""
    return ""


def _caption_below(document: Document, table: Table) -> str:
    """Return a numbered caption just under a table, unless another table follows it directly."""
    text = document.text
    following = list(islice(row_spans(text, table.end, min(table.end + 1000, len(text))), 3))
    if not following or any(document.table_at(start) for start, _ in following):
        return ""
    line = text[slice(*following[0])].strip(_MARKUP)
    return line[:_MAX_CAPTION_LENGTH] if _CAPTION_LABEL.match(line) else ""


def _unit_in_header(text: str, table: Table) -> str:
    """Find a unit that holds for all columns: one in the corner, or one that fills a header row."""
    for row in islice(iter_rows(text, table.start, table.end), table.header_rows):
        if unit := _unit_in(row[0].text):
            return unit
        values = {cell.text for cell in row[1:] if cell.text}
        if len(values) == 1 and _is_only_a_unit(value := values.pop()):
            return _unit_in(value)
    return ""


def _unit_in_lines(lines: Sequence[str]) -> str:
    """Find a unit in the lines above a table, going up as far as the end of a sentence."""
    for line in lines:
        if unit := _unit_in(line):
            return unit
        if line.endswith("."):
            break
    return ""


def _unit_in(line: str) -> str:
    if not _UNIT.search(line):
        return ""
    for found in _PARENTHESES.finditer(line):
        if _UNIT.search(found[1]):
            return " ".join(found[1].split())
    if _is_only_a_unit(line):
        return line.strip(_MARKUP).rstrip(".:")
    stated = _UNIT_IN_A_SENTENCE.search(line)
    return stated[0] if stated else ""


def _is_only_a_unit(line: str) -> bool:
    """Tell whether a line is like `(in thousands, except per share data)` or `Amounts in £m`."""
    line = line.strip(_MARKUP).rstrip(".:")
    if not (unit := _UNIT.search(line)):
        return False
    if _PARENTHESES.fullmatch(line):
        return True
    before, after = line[: unit.start()], line[unit.end() :].partition(",")[0]
    return "(" not in line and len(before.split()) <= 3 and len(after.split()) <= 3
