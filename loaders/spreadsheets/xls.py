"""XLS is read by xlrd, which gives the number formats and hidden parts that calamine omits."""

import io
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

import xlrd

from ragkit.loaders.spreadsheets.number_formats import format_number
from ragkit.loaders.spreadsheets.stored import StoredSheet, cell_text
from ragkit.loaders.tables.grid import Merge


def read_xls(data: bytes) -> Iterator[StoredSheet]:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    for sheet in book.sheets():
        yield StoredSheet(
            sheet.name,
            is_hidden=bool(sheet.visibility),
            rows={n: [_show(cell, book) for cell in sheet.row(n)] for n in range(sheet.nrows)},
            merges=[
                Merge(top, left, bottom - top, right - left)
                for top, bottom, left, right in sheet.merged_cells
            ],
            hidden_rows={row for row, facts in sheet.rowinfo_map.items() if facts.hidden},
            hidden_columns={column for column, facts in sheet.colinfo_map.items() if facts.hidden},
        )


def _show(cell: Any, book: Any) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return cell_text(cell.value)
    number_format = book.format_map.get(book.xf_list[cell.xf_index].format_key)
    code = (number_format and number_format.format_str) or ""
    if cell.ctype == xlrd.XL_CELL_DATE:
        with suppress(OverflowError, ValueError):
            if cell.value < 1 or "[h" in code.lower():
                return cell_text(timedelta(cell.value)).zfill(8)
            return cell_text(xlrd.xldate_as_datetime(cell.value, book.datemode))
    return format_number(cell.value, code) or cell_text(cell.value)
