"""Reads CSV and spreadsheet files as tables whose columns SQL can add up."""

import csv
import datetime
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit.core.errors import LoadError
from ragkit.loaders.decoding import decode

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NO_VALUE = {"na", "n/a", "#n/a", "null", "nan", "-"}  # only among numbers: NA is also Namibia
_AMOUNT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[$€£¥]?) ?(?P<digits>[\d.,]+(?:[eE][-+]?\d+)?)\s?(?P<after>[%€]?)"
)
_POINT = re.compile(r"(0|[1-9]\d{0,14}|[1-9]\d{0,2}(,\d{3})+)(\.\d+)?([eE][-+]\d+)?")
_SWAP = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    values: Sequence[Any]
    remark: str = ""


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: Sequence[Column]
    title: str  # whatever stood above the header


def read_sheets(path: Path) -> Iterator[Sheet]:
    is_workbook = path.suffix.lower() in _WORKBOOKS
    for name, rows, decimal_comma in _workbook(path) if is_workbook else _text_table(path):
        rows = [row for row in rows if any(cell != "" for cell in row)]
        if rows:
            yield _sheet(name, rows, decimal_comma)


def _workbook(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    except (CalamineError, OSError) as error:
        raise LoadError(f"{path} cannot be read: {error}. Save it anew as XLSX or CSV.") from error
    return [
        (path.stem if len(sheets) == 1 else name, [[_cell(c) for c in row] for row in rows], False)
        for name, rows in sheets.items()
    ]


def _cell(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return int(value)
    return value.strip() if isinstance(value, str) else value


def _text_table(path: Path) -> list[tuple[str, list[list[Any]], bool]]:
    text = re.sub(r"\Asep=.\r?\n", "", decode(path.read_bytes(), str(path)).text)

    def rows(separator: str, source: str, strict: bool = False) -> list[list[str]]:
        reader = csv.reader(io.StringIO(source, newline=None), delimiter=separator, strict=strict)
        return [[cell.strip() for cell in row] for row in reader]

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in rows(separator, text[:50_000]) if len(row) > 1)
        return max(widths.values(), default=0)

    try:
        separator = max("\t;|,", key=evenness)  # on a tie, commas are more likely within cells
        return [(path.stem, rows(separator, text, strict=True), separator == ";")]
    except csv.Error as error:
        raise LoadError(f"{path} is not well-formed CSV: {error}. Check its quotes.") from error


def _sheet(name: str, rows: list[list[Any]], decimal_comma: bool) -> Sheet:
    filled = [sum(cell != "" for cell in row) for row in rows[:20]]
    top = next(
        n
        for n, count in enumerate(filled)
        if count > min(1, max(filled) - 1) and 2 * count >= max(filled)
    )
    width = max(map(len, rows))
    header, *body = ([*row, *[""] * (width - len(row))] for row in rows[top:])
    columns, taken = [], set[str]()
    for number, heading in enumerate(header):
        values = [row[number] for row in body]
        if heading != "" or any(value != "" for value in values):
            label = unique(identifier(str(heading)) or f"column_{number + 1}", taken)
            columns.append(_column(label, values, decimal_comma))
    title = " ".join(str(cell) for row in rows[:top] for cell in row if cell != "")
    return Sheet(name, columns, title)


def _column(name: str, values: Sequence[Any], decimal_comma: bool) -> Column:
    """Numbers if all its values are, in one unit and one notation. `00120` is no number."""
    blank = [value == "" or str(value).lower() in _NO_VALUE for value in values]
    given = [value for value, is_blank in zip(values, blank, strict=True) if not is_blank]
    for comma in (decimal_comma, not decimal_comma):
        amounts = [_amount(value, comma) for value in given]
        if given and None not in amounts and len(units := {a[1] for a in amounts if a}) == 1:
            numbers = iter(amount[0] for amount in amounts if amount)
            typed = [None if is_blank else next(numbers) for is_blank in blank]
            return Column(name, "REAL", typed, f"in {unit}" if (unit := units.pop()) else "")
    numeric = sum(bool(re.search(r"\d[.,]\d|^\W?[1-9]\d*\W?$", str(value))) for value in given)
    remark = "some values are not plain numbers: clean them before arithmetic"
    texts = [None if value == "" else str(value) for value in values]
    return Column(name, "TEXT", texts, remark if 2 * numeric > len(given) else "")


def _amount(value: Any, decimal_comma: bool) -> tuple[float, str] | None:
    if not isinstance(value, str):
        return value, ""
    if not (found := _AMOUNT.fullmatch(value)):
        return None
    digits = found["digits"].translate(_SWAP) if decimal_comma else found["digits"]
    if not _POINT.fullmatch(digits):
        return None
    return float(found["sign"] + digits.replace(",", "")), found["before"] + found["after"]


def identifier(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_").lower()


def unique(name: str, taken: set[str]) -> str:
    chosen, number = name, 1
    while chosen in taken:
        chosen = f"{name}_{(number := number + 1)}"
    taken.add(chosen)
    return chosen
