"""XLS is read by xlrd, which gives the number formats and hidden parts that calamine omits."""

import io
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

import xlrd

from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in
from ragkit.loaders.office.ole import read_workbook_stream, workbook_records
from ragkit.loaders.spreadsheets.number_formats import COLOUR_CODE
from ragkit.loaders.spreadsheets.stored import StoredSheet, cell_text
from ragkit.loaders.tables.grid import Merge

_BEGIN, _END, _OBJECT, _TEXT, _CONTINUE, _DRAWING = 0x809, 0x0A, 0x5D, 0x1B6, 0x3C, 0xEC
_WORKSHEET, _COMMENT = b"\x10\0", b"\x19\0"  # a kind of sheet, and a kind of object
_ANCHOR = b"\x10\xf0\x12\0\0\0"  # heads the cells between which a shape stands
# A condition, a backdrop, a table or a pivot table may give a cell other colours than its own.
_RECOLOURING = (0x1B0, 0x879, 0xE9, 0x872, 0x878, 0xB0)
_EXACT_COLOURS = 0x87D  # of a style, for which xlrd gives only the nearest in the palette


def read_xls(data: bytes) -> Iterator[StoredSheet]:
    book = xlrd.open_workbook(
        file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
    )
    workbook = read_workbook_stream(data) if book.biff_version == 80 else b""
    boxes, blanks = _find_text_boxes(workbook), _find_blending_styles(book, workbook)
    recoloured = {index for index, kind, _ in _sheet_records(workbook) if kind in _RECOLOURING}
    for index, sheet in enumerate(book.sheets()):
        stored = StoredSheet(
            sheet.name,
            is_hidden=bool(sheet.visibility),
            merges=[
                Merge(top, left, bottom - top, right - left)
                for top, bottom, left, right in sheet.merged_cells
            ],
            hidden_rows={row for row, facts in sheet.rowinfo_map.items() if facts.hidden},
            hidden_columns={column for column, facts in sheet.colinfo_map.items() if facts.hidden},
            boxes=boxes.get(index, []),
            links={
                (link.frowx, link.fcolx): link.url_or_path
                for link in sheet.hyperlink_list
                if link.type == "url"
            },
        )
        unseen = set() if index in recoloured else blanks
        for row in range(sheet.nrows):
            stored.rows[row] = [
                stored.show(cell.value, ";;;")
                if cell.xf_index in unseen and (row, column) not in sheet.rich_text_runlist_map
                else _show(cell, book, stored)
                for column, cell in enumerate(sheet.row(row))
            ]
        yield stored


def _find_blending_styles(book: Any, workbook: bytes) -> set[int]:
    """Return the numbers of the styles whose font has the colour of their fill."""
    palette = {key: bytes(rgb).hex() for key, rgb in book.colour_map.items() if rgb}
    inks = {font.font_index: palette.get(font.colour_index, UNKNOWN) for font in book.font_list}
    exact = (it for kind, it in workbook_records(workbook) if kind == _EXACT_COLOURS)
    rounded, found = {int.from_bytes(it[14:16], "little") for it in exact}, set()
    for index, style in enumerate(book.xf_list if workbook else ()):
        fill, code = style.background, book.format_map.get(style.format_key)
        ground = UNKNOWN if fill.fill_pattern else WHITE
        if fill.fill_pattern == 1 and index not in rounded:  # solid
            ground = palette.get(fill.pattern_colour_index, UNKNOWN)
        is_coloured = code and COLOUR_CODE.search(code.format_str or "")
        if blends_in(inks.get(style.font_index, UNKNOWN), ground) and not is_coloured:
            found.add(index)
    return found


def _show(cell: Any, book: Any, sheet: StoredSheet) -> str:
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return cell_text(bool(cell.value))
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return str(xlrd.error_text_from_code.get(cell.value, "#ERROR"))
    style = book.xf_list[cell.xf_index] if 0 <= cell.xf_index < len(book.xf_list) else None
    number_format = style and book.format_map.get(style.format_key)
    code = (number_format and number_format.format_str) or ""
    if cell.ctype == xlrd.XL_CELL_DATE:
        with suppress(OverflowError, ValueError):
            if cell.value < 1 or "[h" in code.lower():
                return cell_text(timedelta(cell.value)).zfill(8)
            return cell_text(xlrd.xldate_as_datetime(cell.value, book.datemode))
    return sheet.show(cell.value, code)


def _find_text_boxes(workbook: bytes) -> dict[int, list[tuple[int, str]]]:
    """Return each text box's row and text by its sheet's index. xlrd keeps only comments."""
    boxes = defaultdict[int, list[tuple[int, str]]](list)
    records, row, is_comment = _sheet_records(workbook), 0, False
    for sheet, kind, record in records:
        if kind == _DRAWING and _ANCHOR in record:
            row = int.from_bytes(record.partition(_ANCHOR)[2][6:8], "little")
        elif kind == _OBJECT:
            is_comment = record[4:6] == _COMMENT
        elif kind == _TEXT and not is_comment:
            text, size = b"", 2 * int.from_bytes(record[10:12], "little")
            while len(text) < size and (more := next(records, None)) and more[1] == _CONTINUE:
                is_wide, piece = any(more[2][:1]), more[2][1:]
                text += piece if is_wide else piece.decode("latin-1").encode("utf-16-le")
            if text:
                boxes[sheet].append((row, text.decode("utf-16-le", "replace")))
    return boxes


def _sheet_records(workbook: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Yield the worksheets' own records, each as its sheet's index, its kind and its content."""
    open_kinds: list[bytes] = []  # A chart begins and ends within its sheet.
    sheet = -1
    for kind, record in workbook_records(workbook):
        if kind == _BEGIN:
            open_kinds.append(record[2:4])
            if open_kinds == [_WORKSHEET]:
                sheet += 1
        elif kind == _END:
            del open_kinds[-1:]
        elif open_kinds == [_WORKSHEET]:
            yield sheet, kind, record
