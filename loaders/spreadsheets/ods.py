"""ODS is read from its XML, which holds each cell's text as it is shown."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from xml.etree.ElementTree import Element

from ragkit.loaders import limits
from ragkit.loaders.archives import number
from ragkit.loaders.office.odt import open_package
from ragkit.loaders.spreadsheets.number_formats import RoundedText
from ragkit.loaders.spreadsheets.stored import StoredSheet, cell_text
from ragkit.loaders.tables.grid import Merge
from ragkit.loaders.tables.numbers import read_figure

_CELLS = ("table-cell", "covered-table-cell")
_PLAIN_NUMBER = re.compile(r"[-−(]?(?!0\d)[\d.,'’\s]+(E[-+]?\d+)?\)?|-|#+")
_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?)(?:\.\d+)?S")
_MAX_COLUMNS = 16_384
_BYTES_PER_CELL = 32


def read_ods(data: bytes, source: str) -> Iterator[StoredSheet]:
    content = open_package(data, source).xml_without_namespaces("content.xml")
    hidden_styles = {
        style.get("name")
        for style in content.iter("style")
        if style.find("table-properties[@display='false']") is not None
    }
    for table in content.findall("body/spreadsheet/table"):
        sheet = StoredSheet(table.get("name", ""), table.get("style-name") in hidden_styles)
        for start, count, column in _positions(table, "table-column", "number-columns-repeated"):
            if _is_hidden(column):
                sheet.hidden_columns.update(range(start, min(start + count, _MAX_COLUMNS)))
        _read_rows(table, sheet, source)
        yield sheet


def _read_rows(table: Element, sheet: StoredSheet, source: str) -> None:
    allowed, size = limits.current_options().limits, 0
    for start, count, row in _positions(table, "table-row", "number-rows-repeated"):
        cells: list[str] = []
        column = 0
        for cell in (child for child in row if child.tag in _CELLS):
            times = number(cell.get("number-columns-repeated")) or 1
            text = _show(cell) if cell.tag == "table-cell" else ""
            if text and column < _MAX_COLUMNS:
                cells += [""] * (column - len(cells)) + [text] * min(times, _MAX_COLUMNS)
                height, width = (
                    number(cell.get(f"number-{it}-spanned"), 1) for it in ("rows", "columns")
                )
                if height > 1 or width > 1:
                    sheet.merges.append(Merge(start, column, height, width))
            elif cell.get("formula") and not cell.get("value-type"):
                sheet.unsaved_formulas += 1
            column += times
        size += count * sum(_BYTES_PER_CELL + len(text) for text in cells)
        if size > allowed.unpacked_megabytes * 1e6:
            raise allowed.exceeded(source, "unpacked_megabytes")
        for index in range(start, start + count) if cells else ():
            sheet.rows[index] = cells
            if _is_hidden(row):
                sheet.hidden_rows.add(index)


def _positions(table: Element, tag: str, repeat: str) -> Iterator[tuple[int, int, Element]]:
    """Yield each row or column with its index, and the number of times that it is repeated."""
    start = 0
    for element in table.iter(tag):
        count = number(element.get(repeat)) or 1
        yield start, count, element
        start += count


def _is_hidden(element: Element) -> bool:
    return element.get("visibility", "visible") != "visible"


def _show(cell: Element) -> str:
    """Return a cell as it is shown, except that a date is ISO and a plain number has all digits."""
    shown = " ".join(" ".join(map(_paragraph_text, cell.findall("p"))).split())
    with suppress(ValueError, OverflowError):
        if value := cell.get("date-value"):
            return cell_text(datetime.fromisoformat(value))
        if (value := cell.get("value")) and (not shown or _PLAIN_NUMBER.fullmatch(shown)):
            return cell_text(float(value))
        if value and shown:
            return _with_stored_number(shown, float(value))
    if time := _DURATION.fullmatch(cell.get("time-value", "")):
        return f"{time[1]}{time[2]:0>2}:{time[3]:0>2}:{time[4]:0>2}"
    return shown or cell.get("string-value") or cell.get("boolean-value", "").upper()


def _with_stored_number(shown: str, value: float) -> str:
    """Attach a cell's number to its text, if the text is that number rounded."""
    number = float(f"{value * 100:.15g}") if "%" in shown else value
    figure = read_figure(shown) or read_figure(shown, ",")
    if not (figure and 0 < abs(figure.value - number) < 10**-figure.places):
        return shown
    return RoundedText.of(shown, number)


def _paragraph_text(element: Element) -> str:
    if element.tag in ("s", "tab", "line-break"):
        return " "
    inner = (_paragraph_text(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)
