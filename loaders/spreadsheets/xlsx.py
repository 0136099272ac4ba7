"""XLSX and XLSB are read by calamine. What it omits of XLSX is found in the XML.

That is number formats, errors, hidden rows and columns, and formulas with no saved result.
"""

import functools
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from python_calamine import CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ragkit.loaders import limits
from ragkit.loaders.archives import Archive, number
from ragkit.loaders.office.ooxml import is_on
from ragkit.loaders.spreadsheets.number_formats import BUILT_IN_FORMATS, adds_meaning, format_number
from ragkit.loaders.spreadsheets.stored import StoredSheet, cell_text
from ragkit.loaders.tables.grid import Merge

# These are patterns because the tree of a large sheet takes many times as long as calamine does.
_CELL = re.compile(
    rb"<(?:\w+:)?c(?=[^<>]*?\sr=[\"']([A-Z]{1,3})(\d{1,9})[\"'])([^<>]*+)(?<!/)>\s*+"
    rb"(<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+</[^<>]*+>))?\s*+(?:<(?:\w+:)?v>([^<]*+))?"
)
_CELL_ADDRESS = re.compile(rb"(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=[\"'])([A-Z]{1,3})(\d{1,9})")
_HIDDEN = re.compile(rb"<(?:\w+:)?(row|col)(?=\s)(?=[^<>]*?\shidden=[\"'](?:1|true))([^<>]*+)")
_ATTRIBUTE = re.compile(rb"\s(\w+)=[\"'](\w+)")
_NUMBER = re.compile(rb"-?\d{1,30}(\.\d{1,30})?([eE][-+]?\d\d?)?")
_MAX_COLUMNS = 16_384
_BYTES_PER_PLACE = 32  # calamine lays out the whole rectangle, however empty
_MAX_EMPTY_PLACES = 1_000_000  # A sheet with more has its filled rows and columns moved together.


@dataclass
class _Scan:
    """A scan is what a sheet's XML shows. `shown` has some cells' texts, by row and column."""

    path: str
    sheet: StoredSheet
    shown: dict[tuple[int, int], str] = field(default_factory=dict)
    rows: Sequence[int] = ()  # Only a sparse sheet lists its filled rows and columns.
    columns: Sequence[int] = ()


def read_xlsx(data: bytes, source: str) -> Iterator[StoredSheet]:
    archive = Archive(data, source)
    scans = {scan.sheet.name: scan for scan in _scan_sheets(archive)}
    if sparse := [scan for scan in scans.values() if scan.rows]:
        data = _close_gaps(archive, sparse)
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        for facts in book.sheets_metadata:
            scan = scans.get(facts.name) or _Scan("", StoredSheet(facts.name))
            scan.sheet.is_hidden = facts.visible != SheetVisibleEnum.Visible
            _fill(scan, book.get_sheet_by_name(facts.name))
            yield scan.sheet


def _fill(scan: _Scan, cells: CalamineSheet) -> None:
    sheet, (top, left) = scan.sheet, cells.start or (0, 0)
    for row, values in enumerate(cells.to_python(), top):
        if not scan.rows:
            sheet.rows[row] = [*[""] * left, *map(cell_text, values)]
            continue
        for column, value in enumerate(values, left):
            if value != "":
                sheet.put(scan.rows[row], scan.columns[column], cell_text(value))
    for place, text in scan.shown.items():
        sheet.put(*place, text)
    for (top, left), (bottom, right) in cells.merged_cell_ranges or ():
        sheet.merges.append(Merge(top, left, bottom - top + 1, right - left + 1))


def _scan_sheets(archive: Archive) -> Iterator[_Scan]:
    if "xl/workbook.xml" not in archive:
        return
    book, formats = archive.xml("xl/workbook.xml"), _read_formats(archive)
    targets = {
        link.get("Id"): posixpath.join("xl", link.get("Target", "").removeprefix("xl/"))
        for link in archive.xml("xl/_rels/workbook.xml.rels")
    }
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if (path := targets.get(link)) and path in archive:
            scan, xml = _Scan(path, StoredSheet(sheet.get("name", ""))), archive.read(path)
            _scan_cells(scan, xml, formats, archive.source, _stand_in_result(book))
            _scan_hidden(scan.sheet, xml)
            yield scan


def _stand_in_result(book: Element) -> bytes | None:
    """Return the result that stands for none.

    XlsxWriter cannot calculate. It saves 0 for each formula, and asks for a calculation on loading.
    """
    settings = book.find("{*}calcPr")
    return b"0" if settings is not None and is_on(settings.get("fullCalcOnLoad")) else None


def _read_formats(archive: Archive) -> dict[bytes, str]:
    """Return the formats that add to a number's meaning, by the number of the style."""
    if "xl/styles.xml" not in archive:
        return {}
    styles = archive.xml("xl/styles.xml")
    codes = BUILT_IN_FORMATS | {
        number(each.get("numFmtId")): each.get("formatCode", "")
        for each in styles.iterfind("{*}numFmts/{*}numFmt")
    }
    used = (codes.get(number(xf.get("numFmtId")), "") for xf in styles.iterfind("{*}cellXfs/{*}xf"))
    return {b"%d" % style: code for style, code in enumerate(used) if adds_meaning(code)}


def _scan_cells(
    scan: _Scan, xml: bytes, formats: Mapping[bytes, str], source: str, stand_in: bytes | None
) -> None:
    rows, columns, count = set[int](), set[int](), 0
    for cell in _CELL.finditer(xml):
        letters, digits, attributes, formula, value = cell.groups()
        place = int(digits) - 1, _column_index(letters)
        rows.add(place[0])
        columns.add(place[1])
        count += 1
        stated = dict(_ATTRIBUTE.findall(attributes))
        code, kind = formats.get(stated.get(b"s", b"0")), stated.get(b"t", b"n")
        if formula and kind != b"str" and (not value or value == stand_in):
            scan.sheet.unsaved_formulas += 1
            scan.shown[place] = ""
        elif value and kind == b"e":
            scan.shown[place] = value.decode(errors="replace")
        elif code and kind == b"n" and _NUMBER.fullmatch(value or b""):
            scan.shown[place] = format_number(float(value), code) or cell_text(float(value))
    if rows and (max(rows) + 1) * (max(columns) + 1) - count > _MAX_EMPTY_PLACES:
        scan.rows, scan.columns = sorted(rows), sorted(columns)
    allowed = limits.current_options().limits
    places = len(rows) * (max(columns, default=0) + 1)
    if places * _BYTES_PER_PLACE > allowed.unpacked_megabytes * 1e6:
        raise allowed.exceeded(source, "unpacked_megabytes")


def _scan_hidden(sheet: StoredSheet, xml: bytes) -> None:
    for tag, attributes in _HIDDEN.findall(xml) if b"hidden=" in xml else ():
        stated = {name: number(value.decode()) for name, value in _ATTRIBUTE.findall(attributes)}
        if tag == b"row":
            sheet.hidden_rows.add(stated.get(b"r", 0) - 1)
        else:
            last = min(stated.get(b"max", 0), _MAX_COLUMNS)
            sheet.hidden_columns.update(range(max(stated.get(b"min", 1), 1) - 1, last))


def _close_gaps(archive: Archive, sparse: Sequence[_Scan]) -> bytes:
    """Return the workbook with the filled rows and columns of these sheets next to each other."""
    scans = {scan.path.lstrip("/").lower(): scan for scan in sparse}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.file_names():
            scan, content = scans.get(name.lower()), archive.read(name)
            copy.writestr(name, _renumber_cells(content, scan) if scan else content)
    return file.getvalue()


def _renumber_cells(xml: bytes, scan: _Scan) -> bytes:
    rows = {row: new for new, row in enumerate(scan.rows)}
    columns = {column: new for new, column in enumerate(scan.columns)}

    def renumber(cell: re.Match[bytes]) -> bytes:
        # A cell that was not scanned is empty, and calamine drops it wherever it is.
        row, column = rows.get(int(cell[3]) - 1, 0), columns.get(_column_index(cell[2]), 0)
        return b"%s%s%d" % (cell[1], _column_letters(column), row + 1)

    return _CELL_ADDRESS.sub(renumber, xml)


@functools.lru_cache(1024)
def _column_index(letters: bytes) -> int:
    return functools.reduce(lambda total, letter: total * 26 + letter - 64, letters, 0) - 1


def _column_letters(index: int) -> bytes:
    higher, last = divmod(index, 26)
    return (_column_letters(higher - 1) if higher else b"") + bytes([65 + last])
