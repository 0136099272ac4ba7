"""A metadata table gives values by path, as JSON or as CSV with a `source` or `path` column."""

import json
import re
from pathlib import Path
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.metadata import normalize_metadata
from ragkit.loaders.metadata_columns import parse_column
from ragkit.loaders.spreadsheets.delimited import find_separator, read_delimited
from ragkit.loaders.text.decoding import decode

MetadataTable = dict[str, dict[str, Any]]

_KEY_COLUMNS = ("source", "path")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}", re.ASCII)


def read_metadata_table(path: Path) -> MetadataTable:
    """Return the metadata of each source that the table names."""
    try:
        decoded = decode(path.read_bytes(), str(path))
        if decoded.warnings and "\ufffd" in decoded.text:
            raise ValueError("some bytes are not UTF-8, so save it again")
        text = decoded.text
        rows = json.loads(text) if path.suffix.lower() == ".json" else _csv_rows(text, str(path))
        if not isinstance(rows, dict):
            raise ValueError('it must be an object such as {"a.pdf": {"year": 2020}}')
    except OSError as error:
        raise ConfigError(f"The metadata table {path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise ConfigError(f"The metadata table {path} is faulty: {error}.") from error
    return {as_source(key): normalize_metadata(row, key) for key, row in rows.items()}


def as_source(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./")


def _csv_rows(text: str, source: str) -> MetadataTable:
    sheet = read_delimited(text, source, separator := find_separator(text))
    rows = list(zip(sheet.numbers, map(list, sheet.rows), strict=True))
    if sheet.warnings:
        raise ValueError(sheet.warnings[0].rstrip("."))
    for index, (_, names) in enumerate(rows):  # a title may stand above the header
        lowered = [name.lower() for name in names]
        if len(names) > 1 and (key := next((k for k in _KEY_COLUMNS if k in lowered), None)):
            table = _type_columns(_rows_by_source(names, lowered.index(key), rows[index + 1 :]))
            if separator == ";":
                _refuse_ambiguous_numbers(rows[index + 1 :], table)
            return table
    raise ValueError("it needs a header row with a column named source or path, and one more")


def _type_columns(table: MetadataTable) -> MetadataTable:
    for name in {name for row in table.values() for name in row}:
        rows = [row for row in table.values() if name in row]
        for row, value in zip(rows, parse_column([row[name] for row in rows]), strict=True):
            row[name] = value
    return table


def _refuse_ambiguous_numbers(rows: list[tuple[int, list[str]]], table: MetadataTable) -> None:
    """Refuse `1.200` in a file with semicolons, unless its column shows that it is 1200."""
    fractions = {value for row in table.values() for value in row.values() if type(value) is float}
    for line, cells in rows:
        for cell in filter(_THOUSANDS.fullmatch, cells):
            if float(cell) in fractions:
                raise ValueError(
                    f"{cell} on line {line} may be {float(cell)} or {cell.replace('.', '')}, "
                    "so write it as one of those, or with a fourth decimal"
                )


def _rows_by_source(names: list[str], key: int, rows: list[tuple[int, list[str]]]) -> MetadataTable:
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise ValueError(f"it has two columns named {twice[0]}")
    table: MetadataTable = {}
    for line, cells in rows:
        filled = {column: cell for column, cell in enumerate(cells) if cell}
        if not filled:
            continue
        if key not in filled:
            raise ValueError(f"line {line} names no file")
        source = as_source(filled.pop(key))
        if source in table:
            raise ValueError(f"line {line} names {source} a second time")
        if any(column >= len(names) or not names[column] for column in filled):
            raise ValueError(f"line {line} has a cell under no column name")
        table[source] = {names[column]: cell for column, cell in filled.items()}
    return table
