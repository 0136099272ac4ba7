"""ODS is read from its XML, which holds each cell's text as it is shown."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from xml.etree.ElementTree import Element

from ragkit.loaders import limits
from ragkit.loaders.archives import number
from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in
from ragkit.loaders.office.odt import open_package
from ragkit.loaders.office.odt_styles import Styles
from ragkit.loaders.spreadsheets.number_formats import RoundedText
from ragkit.loaders.spreadsheets.stored import MAX_COLUMNS, StoredSheet, cell_text
from ragkit.loaders.tables.grid import Merge
from ragkit.loaders.tables.numbers import read_figure

_CELLS = ("table-cell", "covered-table-cell")
_PLAIN_NUMBER = re.compile(r"[-−(]?(?!0\d)[\d.,'’\s]+(E[-+]?\d+)?\)?|-|#+")
_DURATION = re.compile(r"(-?)PT(\d{1,9})H(\d\d?)M(\d\d?)(?:\.\d+)?S")
_BYTES_PER_CELL = 32


def read_ods(data: bytes, source: str) -> Iterator[StoredSheet]:
    archive = open_package(data, source)
    content = archive.xml_without_namespaces("content.xml")
    shared = archive.xml_if_present("styles.xml")
    styles, formats = Styles(shared, content), (*shared.iter("number"), *content.iter("number"))
    divisors = sorted({1} | {number(it.get("display-factor")) or 1 for it in formats})
    for table in content.findall("body/spreadsheet/table"):
        is_hidden = styles.settings(table, "table-properties").get("display") == "false"
        sheet = StoredSheet(table.get("name", ""), is_hidden)
        if table.find("conditional-formats") is None:
            sheet.hidden_cells += _empty_blending_cells(table, styles)
        for start, count, column in _positions(table, "table-column", "number-columns-repeated"):
            if _is_hidden(column):
                sheet.hidden_columns.update(range(start, min(start + count, MAX_COLUMNS)))
        for shapes in table.findall("shapes"):  # These are anchored to the page, and to no row.
            _read_text_boxes(shapes, 0, sheet)
        _read_rows(table, sheet, source, divisors)
        yield sheet


def _empty_blending_cells(table: Element, styles: Styles) -> int:
    """Empty the cells whose font has the colour of their ground, and count them."""
    cells = [
        cell
        for cell in table.iterfind(".//table-cell[p]")
        if blends_in(*styles.colours(cell, UNKNOWN, WHITE))
        and all(it.tag == "p" and not len(it) for it in cell)
        and not cell.get("value", "").startswith("-")  # Its format may make it red.
    ]
    for cell in cells:
        del cell[:]
        cell.attrib = {name: it for name, it in cell.items() if name.startswith("number-")}
    return len(cells)


def _read_rows(table: Element, sheet: StoredSheet, source: str, divisors: Sequence[int]) -> None:
    allowed, size = limits.current_options().limits, 0
    for start, count, row in _positions(table, "table-row", "number-rows-repeated"):
        cells: list[str] = []
        column = 0
        for cell in (child for child in row if child.tag in _CELLS):
            times = number(cell.get("number-columns-repeated")) or 1
            text = _show(cell, divisors) if cell.tag == "table-cell" else ""
            _read_text_boxes(cell, start, sheet)
            if text is None:
                sheet.hidden_cells += times
            elif text and column < MAX_COLUMNS:
                for link in cell.findall("p//a"):
                    sheet.links[start, column] = link.get("href")
                cells += [""] * (column - len(cells)) + [text] * min(times, MAX_COLUMNS)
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


def _read_text_boxes(holder: Element, row: int, sheet: StoredSheet) -> None:
    for shape in (child for child in holder if child.tag not in ("p", "annotation")):
        if text := "\n".join(map(_paragraph_text, shape.iter("p"))).strip():
            if shape.get("display") == "none" or shape.get("layer") == "hidden":
                sheet.hidden_shapes += 1
            else:
                sheet.boxes.append((row, text))


def _show(cell: Element, divisors: Sequence[int]) -> str | None:
    """Return a cell as it is shown, except that a date is ISO and a plain number has all digits.

    Return None if its format hides its value.
    """
    paragraphs = cell.findall("p")
    shown = " ".join(" ".join(map(_paragraph_text, paragraphs)).split())
    has_value = cell.get("value", "0") != "0" or cell.get("string-value", "").strip()
    if paragraphs and not shown and cell.get("style-name") and has_value:
        return None
    with suppress(ValueError, OverflowError):
        if value := cell.get("date-value"):
            return cell_text(datetime.fromisoformat(value))
        if value := cell.get("value"):
            return _show_number(shown, float(value), divisors)
    if time := _DURATION.fullmatch(cell.get("time-value", "")):
        return f"{time[1]}{time[2]:0>2}:{time[3]:0>2}:{time[4]:0>2}"
    return shown or cell.get("string-value") or cell.get("boolean-value", "").upper()


def _show_number(shown: str, value: float, divisors: Sequence[int]) -> str:
    """Attach a cell's number to its text, if that is the number rounded, and perhaps divided.

    `divisors` are those of the file's formats, such as 1,000 for a number shown in thousands.
    """
    is_plain = not shown or _PLAIN_NUMBER.fullmatch(shown)
    for divisor in () if is_plain and len(divisors) == 1 else divisors:
        exact = float(f"{value * (100 if '%' in shown else 1) / divisor:.15g}")
        for figure in filter(None, (read_figure(shown), read_figure(shown, ","))):
            if abs(abs(figure.value) - abs(exact)) < 10**-figure.places:
                if is_plain and divisor == 1:
                    return cell_text(value)
                is_whole = figure == read_figure(shown) and abs(figure.value) == abs(exact)
                return shown if is_whole else RoundedText.of(shown, exact)
    return cell_text(value) if is_plain else shown


def _paragraph_text(element: Element) -> str:
    if element.tag in ("s", "tab", "line-break"):
        return " "
    inner = (_paragraph_text(child) + (child.tail or "") for child in element)
    return (element.text or "") + "".join(inner)
