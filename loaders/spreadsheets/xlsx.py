"""XLSX and XLSB are read by calamine. What it omits of XLSX is found in the XML.

That is number formats, hidden rows and columns, text boxes, and formulas with no saved result.
"""

import functools
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ragkit.loaders import limits
from ragkit.loaders.archives import Archive, number
from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in
from ragkit.loaders.office.drawings import remove_hidden_shapes, shape_text
from ragkit.loaders.office.ooxml import Package, children, is_on, theme_colours
from ragkit.loaders.spreadsheets.number_formats import COLOUR_CODE, formats_by_style
from ragkit.loaders.spreadsheets.stored import MAX_COLUMNS, Scan, StoredSheet, cell_text
from ragkit.loaders.spreadsheets.xlsb import scan_xlsb
from ragkit.loaders.tables.grid import Merge

# These are patterns because the tree of a large sheet takes many times as long as calamine does.
_CELL = re.compile(
    rb"<(?:\w+:)?c(?=[^<>]*?\sr=[\"']([A-Z]{1,3})(\d{1,9})[\"'])([^<>]*+)(?<!/)>\s*+"
    rb"(<(?:\w+:)?f\b[^<>]*+(?:(?<=/)>|>[^<]*+</[^<>]*+>))?\s*+(?:<(?:\w+:)?v>([^<]*+))?"
)
_CELL_ADDRESS = re.compile(rb"(<(?:\w+:)?c\s(?:[^<>]*?\s)?r=[\"'])([A-Z]{1,3})(\d{1,9})")
_HIDDEN = re.compile(rb"<(?:\w+:)?(row|col)(?=\s)(?=[^<>]*?\shidden=[\"'](?:1|true))([^<>]*+)")
_ATTRIBUTE = re.compile(rb"\s(\w+)=[\"'](\w+)")
# A condition, a table's style, a backdrop or rich text may give a cell other colours than its own.
_RECOLOURED = re.compile(rb"[<:](?:conditionalFormatting|tablePart|picture|rPr)\b")
_THEME_SLOTS = "lt1 dk1 lt2 dk2 accent1 accent2 accent3 accent4 accent5 accent6".split()
_XLSB = "xl/workbook.bin"
_BYTES_PER_PLACE = 32  # calamine lays out the whole rectangle, however empty
_MAX_EMPTY_PLACES = 1_000_000  # A sheet with more has its filled rows and columns moved together.


def read_xlsx(data: bytes, source: str) -> Iterator[StoredSheet]:
    package = Package(data, source)
    is_binary = _XLSB in package.archive
    found = scan_xlsb(package, _XLSB) if is_binary else _scan_sheets(package)
    scans = {scan.sheet.name: scan for scan in found}
    if sparse := [scan for scan in scans.values() if scan.rows]:
        data = _close_gaps(package.archive, sparse)
    with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
        for facts in book.sheets_metadata:
            scan = scans.get(facts.name) or Scan("", StoredSheet(facts.name))
            scan.sheet.is_hidden = facts.visible != SheetVisibleEnum.Visible
            if facts.typ != SheetTypeEnum.ChartSheet:
                cells = book.get_sheet_by_name(
                    facts.name, load_merged_cells=True, load_hyperlinks=not is_binary
                )
                _fill(scan, cells)
                if not is_binary:
                    scan.sheet.links = {link.range[0]: link.target for link in cells.hyperlinks}
            for drawing in package.linked(scan.path, "drawing"):
                _read_text_boxes(scan.sheet, package, drawing)
            yield scan.sheet


def _fill(scan: Scan, cells: CalamineSheet) -> None:
    sheet, (top, left) = scan.sheet, cells.start or (0, 0)
    rows: Sequence[Sequence[object]] = cells.to_python(preserve_errors=True)
    for row, values in enumerate(rows, top):
        if not (scan.rows or scan.formats):
            sheet.rows[row] = [*[""] * left, *map(cell_text, values)]
            continue
        for column, value in enumerate(values, left):
            if value != "":
                place = (scan.rows[row], scan.columns[column]) if scan.rows else (row, column)
                code = scan.formats.get(place)
                sheet.put(*place, sheet.show(value, code) if code else cell_text(value))
    for place in scan.unsaved:
        sheet.put(*place, "")
    sheet.unsaved_formulas = len(scan.unsaved)
    for (top, left), (bottom, right) in cells.merged_cell_ranges:
        sheet.merges.append(Merge(top, left, bottom - top + 1, right - left + 1))


def _read_text_boxes(sheet: StoredSheet, package: Package, part: str) -> None:
    for anchor in children(package.xml(part)):
        sheet.hidden_shapes += remove_hidden_shapes(anchor)
        row = number(anchor.findtext("from/row"))
        for body in anchor.iter("txBody"):
            if text := shape_text(body, package, part).text:
                sheet.boxes.append((row, text))


def _scan_sheets(package: Package) -> Iterator[Scan]:
    archive = package.archive
    if "xl/workbook.xml" not in archive:
        return
    book, styles = archive.xml("xl/workbook.xml"), archive.xml_if_present("xl/styles.xml")
    formats, blanks = _read_formats(styles), _blank_blending_styles(styles, package)
    targets = {
        link.get("Id"): posixpath.join("xl", link.get("Target", "").removeprefix("xl/"))
        for link in archive.xml("xl/_rels/workbook.xml.rels")
    }
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
        if (path := targets.get(link)) and path in archive:
            scan, xml = Scan(path, StoredSheet(sheet.get("name", ""))), archive.read(path)
            is_plain = blanks and not (
                _RECOLOURED.search(xml) or package.linked(path, "pivotTable")
            )
            codes = formats | blanks if is_plain else formats
            _scan_cells(scan, xml, codes, archive.source, _stand_in_result(book))
            _scan_hidden(scan.sheet, xml)
            yield scan


def _stand_in_result(book: Element) -> bytes | None:
    """Return the result that stands for none.

    XlsxWriter cannot calculate. It saves 0 for each formula, and asks for a calculation on loading.
    """
    settings = book.find("{*}calcPr")
    return b"0" if settings is not None and is_on(settings.get("fullCalcOnLoad")) else None


def _read_formats(styles: Element) -> dict[bytes, str]:
    """Return the formats that add to a number's meaning, by the number of the style."""
    formats = styles.iterfind("numFmts/numFmt")
    codes = {number(each.get("numFmtId")): each.get("formatCode", "") for each in formats}
    used = (number(xf.get("numFmtId")) for xf in styles.iterfind("cellXfs/xf"))
    return {b"%d" % style: code for style, code in formats_by_style(codes, used).items()}


def _blank_blending_styles(styles: Element, package: Package) -> dict[bytes, str]:
    """Return a format that shows nothing for each style whose font has the colour of its fill."""
    theme = theme_colours(package.linked_xml("xl/workbook.xml", "theme"))
    named = {("theme", str(n)): theme.get(slot, UNKNOWN) for n, slot in enumerate(_THEME_SLOTS)}
    named["indexed", "9"] = WHITE

    def colour(stated: Element | None) -> str:
        if stated is None or stated.get("tint", "0") not in ("0", "0.0"):
            return UNKNOWN
        return next((named[it] for it in stated.items() if it in named), stated.get("rgb", "")[-6:])

    inks = {str(n): colour(it.find("color")) for n, it in enumerate(styles.iterfind("fonts/*"))}
    grounds = {
        str(n): colour(it.find("fgColor")) if it.get("patternType") == "solid" else WHITE
        for n, fill in enumerate(styles.iterfind("fills/*"))
        for it in fill.iterfind("patternFill")
        if it.get("patternType", "none") in ("none", "solid")
    }
    coloured = [it for it in styles.iter("numFmt") if COLOUR_CODE.search(it.get("formatCode", ""))]
    blanks = {
        b"%d" % n: ";;;"
        for n, xf in enumerate(styles.iterfind("cellXfs/xf"))
        if blends_in(inks.get(xf.get("fontId", ""), ""), grounds.get(xf.get("fillId", "0"), ""))
        and styles.find(f"numFmts/*[@numFmtId='{number(xf.get('numFmtId'))}']") not in coloured
    }
    strings = map(package.archive.read, package.linked("xl/workbook.xml", "sharedStrings"))
    return {} if not blanks or any(map(_RECOLOURED.search, strings)) else blanks


def _scan_cells(
    scan: Scan, xml: bytes, formats: Mapping[bytes, str], source: str, stand_in: bytes | None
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
            scan.unsaved.append(place)
        elif code:
            scan.formats[place] = code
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
            last = min(stated.get(b"max", 0), MAX_COLUMNS)
            sheet.hidden_columns.update(range(max(stated.get(b"min", 1), 1) - 1, last))


def _close_gaps(archive: Archive, sparse: Sequence[Scan]) -> bytes:
    """Return the workbook with the filled rows and columns of these sheets next to each other."""
    scans = {scan.path.lstrip("/").lower(): scan for scan in sparse}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in archive.file_names():
            scan, content = scans.get(name.lower()), archive.read(name)
            copy.writestr(name, _renumber_cells(content, scan) if scan else content)
    return file.getvalue()


def _renumber_cells(xml: bytes, scan: Scan) -> bytes:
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
