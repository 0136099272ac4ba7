"""CSV and TSV are read whatever their separator, with every value as it was typed."""

import functools
import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.loaders.builder import Builder
from ragkit.loaders.spreadsheets.sheets import Sheet, add_sheet
from ragkit.loaders.tables.grid import LazyRows
from ragkit.loaders.text.decoding import decode

_COMMON_SEPARATORS = "\t;|,"  # on a tie, it is the commas that stand within cells
_RARE_SEPARATORS = "\x1f\x01^~:"  # these must part every row alike
_DECIMAL_MARKS = {",": ".", ";": ","}  # what a separator suggests
_SAMPLE_SIZE = 100_000
_DECLARED = re.compile(r'"?sep=(.)"?[,;\t ]*(\n|\Z)', re.I)
_COLUMN_OF_DECIMALS = re.compile(r"[^,\n]++(\n++-?[\d.]++(,\d++)?)++\s*+")
_FORCED_TEXT = re.compile(r'="([^"]*)"')  # how exports keep Excel from dropping leading zeros


@dataclass(frozen=True)
class CsvLoader:
    """This loads CSV or TSV as a table.

    Args:
        separator: The character between cells. By default a `sep=` line names it, or the rows show
            it.

    Raises:
        ConfigError: The separator is not one character.
    """

    separator: str | None = None

    def __post_init__(self) -> None:
        given = self.separator
        if given is not None and not (isinstance(given, str) and re.fullmatch('[^"\r\n]', given)):
            raise ConfigError(f"A separator is one character, such as ';', not {given!r}.")

    def __call__(self, data: bytes, source: str) -> Document:
        decoded, builder = decode(data, source), Builder()
        builder.warnings += decoded.warnings
        add_sheet(builder, read_delimited(decoded.text, source, self.separator))
        return builder.document(source, {"format": "csv", **decoded.metadata})


def read_delimited(text: str, source: str, separator: str | None = None) -> Sheet:
    """Parse a decoded text into a sheet, without empty rows or an empty margin on the left."""
    separator = separator or find_separator(text)
    declared = _DECLARED.match(text)
    starts, numbers, margin, warnings = array("q"), array("q"), len(text), list[str]()
    for number, row in enumerate(_rows(text, separator, declared.end() if declared else 0), 1):
        if any(row.cells):
            starts.append(row.start)
            numbers.append(number)
            margin = margin and min(margin, next(n for n, cell in enumerate(row.cells) if cell))
        # Most TSV is written with no quoting at all.
        if row.has_stray_quote and separator != "\t" and not warnings:
            warnings.append(
                f"Row {number} of {source} has a quotation mark that does not enclose its cell. "
                "Such marks are read as text, so check that the row's cells are parted rightly."
            )
    rows = LazyRows(starts, lambda start: next(_rows(text, separator, start)).cells[margin:])
    return Sheet("", rows, numbers, warnings=warnings, decimal=_DECIMAL_MARKS.get(separator, ""))


def find_separator(text: str) -> str:
    """Return the separator that gives most rows the same width, or a line end for one column."""
    if declared := _DECLARED.match(text):
        return declared[1]
    sample = text if len(text) <= _SAMPLE_SIZE else text[: text.find("\n", _SAMPLE_SIZE) + 1]
    sample = sample or text
    if _COLUMN_OF_DECIMALS.fullmatch(sample) and not re.search("[\t;|]", sample):
        return "\n"
    scores = {}
    for separator in filter(sample.__contains__, _COMMON_SEPARATORS + _RARE_SEPARATORS):
        rows = [(it.cells, it.has_stray_quote) for it in _rows(sample, separator) if any(it.cells)]
        widths = Counter(
            len(cells) for cells, has_stray_quote in rows if len(cells) > 1 and not has_stray_quote
        )
        same_width = max(widths.values(), default=0)
        if separator in _COMMON_SEPARATORS or same_width == len(rows) > 1:
            scores[separator] = same_width + sum(len(cells) > 1 for cells, _ in rows)
    return max(scores, key=scores.__getitem__) if any(scores.values()) else "\n"


class _Row(NamedTuple):
    start: int
    cells: list[str]
    has_stray_quote: bool


def _rows(text: str, separator: str, start: int = 0) -> Iterator[_Row]:
    """Yield the rows from an offset on.

    The csv module refuses a long cell, and lets one stray quote swallow the rows after it.
    """
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        if '"' in (line := text[start:end]):
            row, end = _read_quoted_row(text, separator, start)
        else:
            cells = line.removesuffix("\n").split(separator)
            row = _Row(start, [cell.strip() for cell in cells], False)
        yield row
        start = end


def _read_quoted_row(text: str, separator: str, start: int) -> tuple[_Row, int]:
    """Read a row whose quoted cells may span lines, and return it with its end."""
    cells, has_stray_quote = [], False
    for found in _cell_pattern(separator).finditer(text, start):
        quoted, bare, end = found.groups()
        value = (bare if quoted is None else quoted.replace('""', '"')).strip()
        has_stray_quote |= quoted is None and value.startswith('"')
        forced = _FORCED_TEXT.fullmatch(value)
        cells.append(forced[1] if forced else value)
        if end in ("\n", ""):
            break
    return _Row(start, cells, has_stray_quote), found.end()


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    ends = f"{re.escape(separator)}\n"
    pad = "" if separator == " " else " *+"
    return re.compile(rf'(?:{pad}"((?:[^"]++|"")*+)"{pad}|([^{ends}]*+))([{ends}]|\Z)')
