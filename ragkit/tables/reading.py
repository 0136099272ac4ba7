"""Read a document's table into typed columns, without the rows that are no data."""

import itertools
import re
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ragkit.core.cells import iter_texts
from ragkit.core.documents import Document, Table
from ragkit.core.text import unique_name
from ragkit.loaders.tables.columns import Notation, choose_decimal_mark, type_column
from ragkit.loaders.tables.grid import Rows, is_amount
from ragkit.loaders.tables.numbers import CURRENCY, DecimalMark, Figure, read_figure, standard_unit
from ragkit.tables.header import MAX_HEADER_ROWS, column_names, extend_header
from ragkit.tables.totals import find_totals, is_total_label
from ragkit.tables.typed import (
    Indexes,
    RowSpans,
    TableColumn,
    TypedTable,
    label_column,
    sql_name,
)

_ROWS_PER_BLOCK = 2000
_MAX_TEXTS_REMEMBERED = 100_000
_DECIMAL_MARKS: tuple[DecimalMark, ...] = (".", ",")
_UNTYPED = type_column([])
_NOTE = re.compile(r"\W*$|.*:|\W|(?:\S+ ){3}")
_CURRENCY = re.compile(CURRENCY)
_NAMES_UNITS = re.compile(r"units?(?: of measure)?|uom", re.I)
_NAMES_A_COUNT = re.compile(r"quantity|qty|count|units|number|\bid\b|\bno\b|year", re.I)
_MIN_SHARE_LEFT_BLANK = 0.25  # Labels that are written once leave at least so many rows blank.


@dataclass(frozen=True)
class _Body:
    """Columns of texts, and the spans of their rows."""

    columns: Sequence[TableColumn]
    spans: RowSpans

    def take(self, rows: Indexes) -> "_Body":
        columns = [replace(column, codes=column.codes[rows]) for column in self.columns]
        return _Body(columns, self.spans.take(rows))

    def without(self, rows: Sequence[int] | Indexes) -> "_Body":
        return self.take(np.delete(np.arange(len(self.spans)), rows)) if len(rows) else self

    def filled_cells(self) -> Indexes:
        return np.asarray(np.count_nonzero([column.codes for column in self.columns], axis=0))


def read_table(
    document: Document, table: Table, decimal: DecimalMark | None = None
) -> list[TypedTable]:
    """Type a table, which gives several if they stand side by side. They have no names yet."""
    is_workbook = bool(table.name)  # Its numbers are written here, whatever the user's language.
    notation = Notation(None if is_workbook else decimal, likely_decimal_mark(table))
    return [_type_table(body, notation) for body in _split_at_gaps(_read_body(document, table))]


def read_header(document: Document, table: Table) -> tuple[int, list[str]]:
    """Return how many rows a table's header has, and the heading of each column."""
    lines = iter_texts(document.text, table.start, table.end)
    top = [cells for _, _, cells in itertools.islice(lines, 2 * MAX_HEADER_ROWS + 1)]
    width = max(map(len, top), default=0)
    top = [[*row, *[""] * (width - len(row))] for row in top]
    is_only_a_header = len(top) == 1 and not any(map(is_amount, top[0]))
    count = 1 if is_only_a_header else extend_header(top, table.header_rows)
    return count, [" ".join(names) for names in column_names(top[:count], width)]


def read_figures(rows: Rows, table: Table) -> tuple[list[list[Figure | None]], list[str]]:
    """Return each cell's figure, with any doubt, for a table whose rows differ in their units."""
    texts = [list(row) for row in rows]
    for row, column, number in table.unrounded:
        texts[row][column] = unround(texts[row][column], number)
    numbers = "\n".join(text for row in texts for text in row[1:] if is_amount(text))
    decimal, ambiguity = choose_decimal_mark(numbers, Notation(None, likely_decimal_mark(table)))
    doubts = [f"The table's figures can be read in two ways, and {ambiguity}."] if ambiguity else []
    return [[read_figure(text, decimal) for text in row] for row in texts], doubts


def likely_decimal_mark(table: Table) -> DecimalMark | None:
    return next((mark for mark in _DECIMAL_MARKS if mark == table.decimal), None)


class _ColumnReader:
    """A column's cells so far, as codes of their texts. A text that repeats is held once."""

    def __init__(self, empty_rows: int) -> None:
        self.texts, self.codes = [""], array("i", [0]) * empty_rows
        self._known = {"": 0}

    def extend(self, cells: Sequence[str]) -> None:
        if len(self._known) > _MAX_TEXTS_REMEMBERED:  # So many seldom repeat, and take much memory.
            self._known = {"": 0}
        new = [text for text in dict.fromkeys(cells) if text not in self._known]
        self._known.update(zip(new, itertools.count(len(self.texts))))
        self.texts += new
        self.codes.extend(map(self._known.__getitem__, cells))


def _read_body(document: Document, table: Table) -> _Body:
    """Read the rows under the header, a block at a time."""
    top, headings = read_header(document, table)
    lines = itertools.islice(iter_texts(document.text, table.start, table.end), top, None)
    starts, ends, readers = array("q"), array("q"), [_ColumnReader(0) for _ in headings]
    while block := list(itertools.islice(lines, _ROWS_PER_BLOCK)):
        cells = list(itertools.zip_longest(*(row for _, _, row in block), fillvalue=""))
        readers += (_ColumnReader(len(starts)) for _ in cells[len(readers) :])
        for reader, texts in itertools.zip_longest(readers, cells):
            reader.extend(texts or [""] * len(block))
        starts.extend(start for start, _, _ in block)
        ends.extend(end for _, end, _ in block)
    columns = [
        TableColumn("", heading or "", reader.texts, _UNTYPED, np.array(reader.codes, np.int32))
        for reader, heading in itertools.zip_longest(readers, headings)
    ]
    numbers = np.arange(top, top + len(starts))
    spans = RowSpans(document, table, np.array(starts), np.array(ends), numbers)
    return _Body([_with_stored_numbers(it, n, top, table) for n, it in enumerate(columns)], spans)


def _with_stored_numbers(column: TableColumn, index: int, top: int, table: Table) -> TableColumn:
    """Write out the digits that a workbook's format hides, so that results are the workbook's."""
    stored = [(row - top, it) for row, at, it in table.unrounded if at == index and row >= top]
    if not stored:
        return column
    texts, codes = list(column.texts), column.codes.copy()
    for row, number in stored:
        codes[row] = len(texts)
        texts.append(unround(column.text(row), number))
    return replace(column, texts=texts, codes=codes)


def unround(text: str, number: float) -> str:
    """Put a cell's stored number in the place of the digits that it shows."""
    digits = np.format_float_positional(abs(number), trim="-")
    return re.sub(r"\d(?:[\d.,'’\s]*\d)?", digits, text, count=1)


def _split_at_gaps(body: _Body) -> Iterator[_Body]:
    """Yield the tables that stand side by side. One table may have a blank column too."""
    runs = itertools.groupby(body.columns, key=lambda it: bool(it.heading or it.codes.any()))
    tables: list[list[TableColumn]] = []
    gap = 0
    for is_filled, run in runs:
        columns = list(run)
        if not is_filled:
            gap = len(columns)
        elif tables and not _stands_apart(tables[-1], columns, gap):
            tables[-1] += columns
        else:
            tables.append(columns)
    for columns in tables:
        part = _Body(columns, body.spans)
        yield part.without(np.flatnonzero(part.filled_cells() == 0))


def _stands_apart(left: Sequence[TableColumn], right: Sequence[TableColumn], gap: int) -> bool:
    if min(len(left), len(right)) < 2 or not all(column.heading for column in right):
        return False
    has_labels = any(map(str.isalpha, "".join(right[0].texts[:3])))
    is_as_long = np.array_equal(left[0].codes > 0, right[0].codes > 0)
    return has_labels and (gap > 1 or not is_as_long or left[0].heading == right[0].heading)


def _type_table(body: _Body, notation: Notation) -> TypedTable:
    body = _lift_sections(_without_notes(_without_repeated_headers(body)))
    body = _Body(_type_columns(body.columns, notation), body.spans)
    totals = find_totals(body.columns)
    body = body.without(list(totals.labels))
    taken: set[str] = set()
    columns = [
        replace(
            column,
            name=unique_name(sql_name(column.heading) or f"column_{number}", taken),
            heading=column.heading or f"Column {number}",
        )
        for number, column in enumerate(body.columns, 1)
    ]
    columns = _with_unit_columns([*map(_fill_down, columns[:1]), *columns[1:]], taken)
    return TypedTable("", columns, [body.spans], list(totals.labels.values()), totals.doubts)


def _without_repeated_headers(body: _Body) -> _Body:
    repeats = np.full(len(body.spans), len(body.columns) > 1)
    for column in body.columns:
        if not repeats.any() or column.heading not in column.texts:
            return body
        repeats &= np.array([text == column.heading for text in column.texts])[column.codes]
    return body.without(np.flatnonzero(repeats))


def _without_notes(body: _Body) -> _Body:
    """Drop the last rows if each is only a remark, such as `Source: the ledger`."""
    filled, first, end = body.filled_cells(), body.columns[0], len(body.spans)
    while end and len(body.columns) > 1 and filled[end - 1] == 1 and first.text(end - 1):
        if not _NOTE.match(first.text(end - 1)):
            break
        end -= 1
    return body.without(range(end, len(body.spans))) if end else body


def _lift_sections(body: _Body) -> _Body:
    """Turn rows that only name the section below them into a column."""
    first = body.columns[0]
    is_label = (body.filled_cells() == 1) & (first.codes > 0)
    if len(body.columns) < 2 or not is_label[:1].any() or 2 * is_label.sum() > len(is_label):
        return body
    labels = np.flatnonzero(is_label)
    if len(labels) < 2 and not first.text(0).endswith(":"):
        return body  # It may be a record that lacks its values.
    texts = ["", *(first.text(row).rstrip(":") for row in labels.tolist())]
    sections = label_column("", "Section", texts, np.cumsum(is_label))
    return _Body([*body.columns, sections], body.spans).without(labels)


def _type_columns(columns: Sequence[TableColumn], notation: Notation) -> list[TableColumn]:
    """Type each column. One that can be read in two ways follows the others, if they agree."""

    def typed(column: TableColumn, notation: Notation) -> TableColumn:
        counts = np.bincount(column.codes, minlength=len(column.texts))
        for code in set(column.codes[-MAX_HEADER_ROWS:].tolist()):
            if is_total_label(column.texts[code]):
                counts[code] = 0
        values = type_column(
            column.texts, counts.tolist(), heading=column.heading, notation=notation
        )
        return replace(column, typed=values)

    columns = [typed(column, notation) for column in columns]
    marks = {column.typed.shown.decimal for column in columns} - {None}
    orders = {column.typed.shown.day_first for column in columns} - {None}
    shown = replace(
        notation,
        decimal=marks.pop() if len(marks) == 1 else notation.decimal,
        day_first=orders.pop() if len(orders) == 1 else None,
    )
    return [typed(it, shown) if it.typed.ambiguity else it for it in columns]


def _fill_down(column: TableColumn) -> TableColumn:
    """Repeat labels that are written only in the first row of their group."""
    blank = column.codes == 0
    if column.kind != "text" or blank[:1].all() or blank.mean() < _MIN_SHARE_LEFT_BLANK:
        return column
    if not column.is_unique:
        return column
    last_label = np.maximum.accumulate(np.where(blank, 0, np.arange(len(blank))))
    guess = f"An empty cell in the column {column.heading} was taken to repeat the one above it."
    return replace(column, codes=column.codes[last_label], guess=guess)


def _with_unit_columns(columns: Sequence[TableColumn], taken: set[str]) -> list[TableColumn]:
    """Tie each column of figures in several units or currencies to a column that gives them."""
    stated = next(filter(_gives_units, columns), None)
    tied, added = [], []
    for column in columns:
        if column.typed.units:
            name = unique_name(f"{column.name}_unit", taken)
            units = column.typed.units
            added.append(label_column(name, f"{column.heading} unit", units, column.codes))
            column = replace(column, unit_column=name)
        elif (
            stated and column.kind == "number" and not (column.typed.currency or column.typed.unit)
        ):
            is_count = _NAMES_A_COUNT.search(column.heading) is not None
            has_own_currency = _CURRENCY.search(column.heading) is not None
            if _NAMES_UNITS.fullmatch(stated.heading) or not (is_count or has_own_currency):
                column = replace(column, unit_column=stated.name)
        tied.append(column)
    return tied + added


def _gives_units(column: TableColumn) -> bool:
    if column.kind != "text" or not 1 < len(column.distinct) < 200:
        return False
    labels = list(map(str, column.distinct))
    if _NAMES_UNITS.fullmatch(column.heading):
        return all(len(standard_unit(it)) <= 6 and not any(map(str.isdigit, it)) for it in labels)
    return "currenc" in column.heading.lower() or all(map(_CURRENCY.fullmatch, labels))
