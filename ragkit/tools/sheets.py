"""Reads CSV and spreadsheet files as tables whose columns SQL can add up."""

import csv
import datetime
import io
import re
import statistics
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ragkit.core.errors import LoadError
from ragkit.loaders.decoding import decode
from ragkit.tools.columns import Column, typed_column

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.I)


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: Mapping[str, Column]
    remark: str


def read_sheets(path: Path, decimal: str | None) -> Iterator[Sheet]:
    is_workbook = path.suffix.lower() in _WORKBOOKS
    for name, rows, semicolons in _workbook(path) if is_workbook else _text_table(path):
        if rows := [row for row in rows if any(cell != "" for cell in row)]:
            yield _sheet(name, rows, decimal == "," if decimal else semicolons, bool(decimal))


def _workbook(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _filled(book.get_sheet_by_name(name)) for name in book.sheet_names}
    except (CalamineError, OSError) as error:
        raise LoadError(f"{path} cannot be read: {error}. Save it anew as XLSX or CSV.") from error
    return [(path.stem if len(sheets) == 1 else name, rows, False) for name, rows in sheets.items()]


def _filled(sheet: Any) -> list[list[Any]]:
    """A label that is merged over several rows belongs to each. A number must count once."""
    rows = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merged = [row for row in rows[top : bottom + 1] if left < len(row)]
        for row in merged if merged and isinstance(merged[0][left], str) else ():
            row[left] = merged[0][left]
    return rows


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value.strip() if isinstance(value, str) else value


def _text_table(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"):
        raise LoadError(f"{path} is no table. Name CSV, Excel, ODS or SQLite files.")
    text = re.sub(r"\Asep=.\r?\n", "", decode(path.read_bytes(), str(path)).text)

    def rows(separator: str, source: str, strict: bool = False) -> list[list[str]]:
        reader = csv.reader(io.StringIO(source, newline=None), delimiter=separator, strict=strict)
        return [[cell.strip() for cell in row] for row in reader]

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in rows(separator, text[:50_000]) if len(row) > 1)
        return max(widths.values(), default=0)

    try:
        separator = max("\t;|,", key=evenness)  # on a tie, commas are more likely within cells
        if separator == "," and "," not in text.partition("\n")[0] and _is_one_column(text):
            separator = "\t"
        return [(path.stem, rows(separator, text, strict=True), separator == ";")]
    except csv.Error as error:
        raise LoadError(f"{path} is not well-formed CSV: {error}. Check its quotes.") from error


def _is_one_column(text: str) -> bool:
    """Under a lone heading, the commas of `1,50` or of `Smith, John` part no cells."""
    return all(
        re.fullmatch(r"-?[\d.]+,\d+|[^,]*(, [^,]*)*", line) for line in text.splitlines()[1:]
    )


def _sheet(name: str, rows: list[list[Any]], decimal_comma: bool, sure: bool) -> Sheet:
    top, width = _header_row(rows[:20]), max(map(len, rows))
    header, *body = ([*row, *[""] * (width - len(row))] for row in rows[top:])
    remarks = [" ".join(str(cell) for row in rows[:top] for cell in row if cell != "")]
    labels = (next(str(cell) for cell in row if cell != "") for row in body)
    if totals := sorted(set(filter(_TOTAL.fullmatch, labels))):
        remarks.append(f"Leave the rows labelled {' or '.join(totals)} out of any sum or count.")
    columns, taken = {}, set[str]()
    for number, heading in enumerate(map(str, header)):
        cells = [row[number] for row in body]
        if heading or any(cell != "" for cell in cells):
            label = unique(identifier(heading) or f"column_{number + 1}", taken)
            column = typed_column(cells, decimal_comma=decimal_comma, sure=sure)
            lost = heading * (label.replace("_", " ") != heading.lower().replace("_", " "))
            columns[label] = replace(column, remark=", ".join(filter(None, [lost, column.remark])))
    return Sheet(name, columns, " ".join(filter(None, remarks)))


def _header_row(rows: Sequence[Sequence[Any]]) -> int:
    """The first that reaches most of the way across. A title stops short, on the left."""
    reaches = [max(n for n, cell in enumerate(row, 1) if cell != "") for row in rows]
    margin = min(next(n for n, cell in enumerate(row) if cell != "") for row in rows)
    usual = statistics.median_high(reaches) - margin
    return next(n for n, reach in enumerate(reaches) if 3 * (reach - margin) >= 2 * usual)


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_").lower()


def unique(name: str, taken: set[str]) -> str:
    chosen, number = name, 1
    while chosen in taken:
        chosen = f"{name}_{(number := number + 1)}"
    taken.add(chosen)
    return chosen
