"""Write rows as CSV or XLSX, so that no text runs as a spreadsheet's formula."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ragkit.core.text import printable, shorten

Rows = Sequence[Sequence[str | float | None]]

FORMATS = {  # by extension, with their media types
    "csv": "text/csv",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_MAX_CELL_CHARACTERS = 32_767  # Excel calls a workbook with a longer cell damaged.
_NARROWEST, _WIDEST = 10, 60  # in characters
_ROWS_MEASURED = 200
_NOT_IN_XML = dict.fromkeys([0xFFFE, 0xFFFF, *range(0xD800, 0xE000)], "\ufffd")
_NEGATIVE = re.compile(r"-[$€£¥₹]?\d[\d.,]*%?")  # A spreadsheet takes this for a number.
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")


def format_spreadsheet(extension: str, title: str, rows: Rows) -> bytes:
    """Return the file of a header and its rows, in one of the `FORMATS`."""
    if extension == "xlsx":
        return _format_xlsx(title, rows)
    return format_csv(rows).encode("utf-8-sig", "replace")  # Excel needs the byte order mark.


def format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return rows as CSV, with an apostrophe before text that would run as a formula."""
    file = io.StringIO()
    csv.writer(file).writerows(map(_escape_cell, row) for row in rows)
    return file.getvalue()


def cell_text(cell: object) -> str:
    """Return a text as it is, None as an empty text, and any other value as JSON."""
    if isinstance(cell, str | None):
        return cell or ""
    return json.dumps(cell, ensure_ascii=False)


def _escape_cell(cell: object) -> str:
    text = printable(cell_text(cell))
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE.fullmatch(cell)
    return f"'{text}" if is_formula else text


def _format_xlsx(title: str, rows: Rows) -> bytes:
    """Return a workbook of one sheet, whose first row is its header and stays in view."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    for number, column in enumerate(zip(*rows[:_ROWS_MEASURED], strict=True), 1):
        width = max(len(str(value or "")) for value in column) + 2
        sheet.column_dimensions[get_column_letter(number)].width = min(
            max(width, _NARROWEST), _WIDEST
        )
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)

    def to_cell(value: str | float | None, is_header: bool) -> Any:
        if not isinstance(value, str):
            return value
        cell = WriteOnlyCell(sheet, _storable(value))
        cell.data_type, cell.alignment = "s", wrapped
        cell.quotePrefix = True  # It also stays a text when someone edits it.
        if is_header:
            cell.font = bold
        return cell

    for number, row in enumerate(rows):
        sheet.append([to_cell(value, number == 0) for value in row])
    book.save(file := io.BytesIO())
    return file.getvalue()


def _storable(text: str) -> str:
    return shorten(printable(text).translate(_NOT_IN_XML), _MAX_CELL_CHARACTERS)
