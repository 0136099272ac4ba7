"""XLSX, XLSB, XLS and ODS workbooks are read with each sheet as a heading and a table."""

import io
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, damaged_file_error
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.ole import decrypt_if_needed
from ragkit.loaders.spreadsheets.sheets import Sheet, add_sheet, make_sheet
from ragkit.loaders.spreadsheets.workbook_xml import Extras, read_extras

if TYPE_CHECKING:
    from python_calamine import CalamineSheet


@dataclass(frozen=True)
class WorkbookLoader:
    """This loads a workbook. Formulas give their saved results, and hidden parts are read."""

    def __call__(self, data: bytes, source: str) -> Document:
        data, builder = decrypt_if_needed(data, source), Builder()
        for sheet in read_workbook(data, source):
            if sheet.rows:
                builder.heading(sheet.name, 1)
            add_sheet(builder, sheet)
        return builder.document(source, {"format": _format(data, source)})


def read_workbook(data: bytes, source: str) -> list[Sheet]:
    """Return every sheet in order. One that is empty, or only a chart, has no rows."""
    from python_calamine import CalamineWorkbook, PasswordError

    data = decrypt_if_needed(data, source)
    is_xlsx = _format(data, source) == "xlsx"
    extras = read_extras(Archive(data, source)) if is_xlsx else {}
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            return [
                _sheet(book.get_sheet_by_name(name), extras.get(name, Extras()))
                for name in book.sheet_names
            ]
    except PasswordError as error:
        raise LoadError(
            f"{source} needs a password, of a kind that ragkit cannot use. Save a copy without one."
        ) from error
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Rust's
            raise
        raise damaged_file_error(source, error) from error


def cell_text(value: object) -> str:
    """Format a value, with ISO dates and the 15 digits that a spreadsheet keeps."""
    match value:
        case bool():
            return str(value).upper()
        case float() if value.is_integer() and abs(value) < 1e16:
            return str(int(value))
        case float():
            return f"{value:.15g}"
        case datetime():
            rounded = min(value, datetime.max - timedelta(seconds=1)) + timedelta(seconds=0.5)
            return rounded.isoformat(" ", "seconds").removesuffix(" 00:00:00")
        case date() | time():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value).strip()


def _sheet(cells: "CalamineSheet", extras: Extras) -> Sheet:
    top, left = cells.start or (0, 0)
    rows = [list(map(cell_text, row)) for row in cells.to_python()]
    for (row, column), text in extras.shown.items():
        if 0 <= row - top < len(rows) and 0 <= column - left < len(rows[row - top]):
            rows[row - top][column - left] = text
    return make_sheet(cells.name, rows, first=top + 1, warnings=extras.warnings)


def _format(data: bytes, source: str) -> str:
    if not data.startswith(b"PK"):
        return "xls"
    archive = Archive(data, source)  # which refuses one that unpacks past the limit
    if "content.xml" in archive:
        return "ods"
    return "xlsb" if "xl/workbook.bin" in archive else "xlsx"
