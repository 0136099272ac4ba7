"""Find in XLSB's records what calamine omits: number formats, links and hidden parts."""

import struct
from collections.abc import Iterator, Mapping

from ragkit.loaders.office.ooxml import Package
from ragkit.loaders.spreadsheets.number_formats import formats_by_style
from ragkit.loaders.spreadsheets.stored import MAX_COLUMNS, Scan, StoredSheet

# The kinds of record, as MS-XLSB numbers them.
_ROW, _FORMAT, _STYLE, _COLUMNS, _SHEET, _LINK, _CELL_STYLES = 0, 44, 47, 60, 156, 494, 617
_FILLED_CELLS = range(2, 12)
_HIDDEN_ROW, _HIDDEN_COLUMNS = 0x1000, 0x1


def scan_xlsb(package: Package, book: str) -> Iterator[Scan]:
    """Scan each sheet of the workbook whose main part is `book`."""
    styles = b"".join(map(package.archive.read, package.linked(book, "styles")[:1]))
    formats = _read_formats(styles)
    for kind, record in _records(package.archive.read(book)):
        if kind == _SHEET:
            link, end = _string(record, 8)
            if path := package.take(book, link):
                scan = Scan(path, StoredSheet(_string(record, end)[0]))
                _scan_sheet(scan, package, formats)
                yield scan


def _read_formats(styles: bytes) -> dict[int, str]:
    codes, used = dict[int, str](), list[int]()
    for kind, record in _records(styles):
        if kind == _FORMAT:
            codes[struct.unpack_from("<H", record)[0]] = _string(record, 2)[0]
        elif kind == _CELL_STYLES:  # The styles before these are the named ones.
            used.clear()
        elif kind == _STYLE:
            used += struct.unpack_from("<2xH", record)
    return formats_by_style(codes, used)


def _scan_sheet(scan: Scan, package: Package, formats: Mapping[int, str]) -> None:
    row = 0
    for kind, record in _records(package.archive.read(scan.path)):
        if kind in _FILLED_CELLS:
            column, style = struct.unpack_from("<IH", record)
            if style in formats:
                scan.formats[row, column] = formats[style]
        elif kind == _ROW and record:  # Padding with zeros reads as empty records of this kind.
            row, flags = struct.unpack_from("<I6xH", record)
            if flags & _HIDDEN_ROW:
                scan.sheet.hidden_rows.add(row)
        elif kind == _COLUMNS:
            first, last, flags = struct.unpack_from("<II8xH", record)
            if flags & _HIDDEN_COLUMNS:
                scan.sheet.hidden_columns.update(range(first, min(last + 1, MAX_COLUMNS)))
        elif kind == _LINK:
            address = package.address(scan.path, _string(record, 16)[0])
            scan.sheet.links[struct.unpack_from("<I4xI", record)] = address


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        kind, at = _variable_integer(data, at)
        size, at = _variable_integer(data, at)
        yield kind, data[at : at + size]
        at += size


def _variable_integer(data: bytes, at: int) -> tuple[int, int]:
    """Return a number of up to four bytes, which hold seven bits each, and where it ends."""
    value = 0
    for shift in (0, 7, 14, 21):
        value, at = value | (data[at] & 0x7F) << shift, at + 1
        if data[at - 1] < 0x80:
            break
    return value, at


def _string(record: bytes, at: int) -> tuple[str, int]:
    """Return a string and where it ends. One that is absent has the length -1."""
    end = at + 4 + 2 * max(struct.unpack_from("<i", record, at)[0], 0)
    return record[at + 4 : end].decode("utf-16-le", "replace"), end
