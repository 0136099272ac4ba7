"""CSV and spreadsheet files are read as tables whose columns SQL can add up."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ragkit.core.errors import LoadError
from ragkit.loaders.spreadsheets.delimited import find_separator, read_delimited
from ragkit.loaders.spreadsheets.sheets import header_index
from ragkit.loaders.spreadsheets.stored import cell_text
from ragkit.loaders.text.decoding import decode
from ragkit.tools.columns import Column, infer_column

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_TOTAL = re.compile(r"(grand |sub-?)?totals?:?|sum:?", re.I)


@dataclass(frozen=True)
class SqlTable:
    name: str
    columns: Mapping[str, Column]
    remark: str


def read_sheets(path: Path, decimal: str | None) -> Iterator[SqlTable]:
    is_workbook = path.suffix.lower() in _WORKBOOKS
    for name, rows, semicolons in (
        _read_workbook(path) if is_workbook else _read_delimited_file(path)
    ):
        if rows := [row for row in rows if any(cell != "" for cell in row)]:
            yield _make_sheet(name, rows, decimal == "," if decimal else semicolons, bool(decimal))


def _read_workbook(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: _read_rows(book.get_sheet_by_name(name)) for name in book.sheet_names}
    except (CalamineError, OSError) as error:
        raise LoadError(f"{path} cannot be read: {error}. Save it anew as XLSX or CSV.") from error
    return [(path.stem if len(sheets) == 1 else name, rows, False) for name, rows in sheets.items()]


def _read_rows(sheet: Any) -> list[list[Any]]:
    """Read a sheet, repeating a label that is merged over rows. A number must count only once."""
    rows = [[_cell(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        merged = [row for row in rows[top : bottom + 1] if left < len(row)]
        for row in merged if merged and re.search(r"[^\W\d]", str(merged[0][left])) else ():
            row[left] = merged[0][left]
    return rows


def _cell(value: Any) -> Any:
    """Convert a cell. A fraction stays a number, since its text could be read in two notations."""
    return value if isinstance(value, float) and not value.is_integer() else cell_text(value)


def _read_delimited_file(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    if path.suffix.lower() not in ("", ".csv", ".tsv", ".tab", ".txt", ".dat", ".psv"):
        raise LoadError(f"{path} is no table. Name CSV, Excel, ODS or SQLite files.")
    text = decode(path.read_bytes(), str(path)).text
    table = read_delimited(text, str(path), separator := find_separator(text))
    if table.warnings:  # a reader can see past a row that is parted wrongly, and a sum cannot
        raise LoadError(table.warnings[0])
    return [(path.stem, list(map(list, table.rows)), separator == ";")]


def _make_sheet(
    name: str, rows: list[list[Any]], decimal_comma: bool, is_certain: bool
) -> SqlTable:
    top, width = header_index(rows), max(map(len, rows))
    header, *body = ([*row, *[""] * (width - len(row))] for row in rows[top:])
    remarks = [" ".join(str(cell) for row in rows[:top] for cell in row if cell != "")]
    labels = (next(str(cell) for cell in row if cell != "") for row in body)
    if totals := sorted(set(filter(_TOTAL.fullmatch, labels))):
        remarks.append(f"Leave the rows labelled {' or '.join(totals)} out of any sum or count.")
    columns, taken = {}, set[str]()
    for number, heading in enumerate(map(str, header)):
        cells = [row[number] for row in body]
        if heading or any(cell != "" for cell in cells):
            label = unique_name(sql_identifier(heading) or f"column_{number + 1}", taken)
            column = infer_column(cells, decimal_comma=decimal_comma, is_certain=is_certain)
            is_renamed = label.replace("_", " ") != heading.lower().replace("_", " ")
            original = heading if is_renamed else ""
            columns[label] = replace(
                column, remark=", ".join(filter(None, [original, column.remark]))
            )
    return SqlTable(name, columns, " ".join(filter(None, remarks)))


def sql_identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_").lower()


def unique_name(name: str, taken: set[str]) -> str:
    chosen, number = name, 1
    while chosen in taken:
        chosen = f"{name}_{(number := number + 1)}"
    taken.add(chosen)
    return chosen
