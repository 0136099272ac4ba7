"""A metadata table gives values by path, as JSON or as CSV with a `source` or `path` column."""

import csv
import io
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata, normalize_metadata
from ragkit.loaders.text.decoding import decode

MetadataTable = dict[str, dict[str, Any]]

_KEY_COLUMNS = ("source", "path")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}", re.ASCII)


def read_metadata_table(path: Path) -> MetadataTable:
    """Return the metadata of each source that the table names."""
    try:
        decoded = decode(path.read_bytes(), str(path))
        if decoded.warnings and "\ufffd" in decoded.text:
            raise ValueError("some bytes are not UTF-8, so save it again")
        text = decoded.text
        rows = json.loads(text) if path.suffix.lower() == ".json" else _csv_rows(text)
        if not isinstance(rows, dict):
            raise ValueError('it must be an object such as {"a.pdf": {"year": 2020}}')
    except OSError as error:
        raise ConfigError(f"The metadata table {path} cannot be read: {error.strerror}.") from error
    except (ValueError, csv.Error) as error:
        raise ConfigError(f"The metadata table {path} is faulty: {error}.") from error
    return {as_source(key): normalize_metadata(row, key) for key, row in rows.items()}


def mixed_column_warnings(table: Mapping[str, Metadata]) -> list[str]:
    """Return a warning for each column of numbers that has text too, such as `1,200` or `n/a`."""
    cells = [(source, *cell) for source, row in table.items() for cell in row.items()]
    numeric = {name for _, name, value in cells if type(value) in (int, float)}
    odd = {n: (source, value) for source, n, value in cells if n in numeric and type(value) is str}
    return [
        f"The metadata {name} is a number for some files, but the text {value!r} for {source}, "
        "which no filter on numbers will find. Write it as a plain number."
        for name, (source, value) in odd.items()
    ]


def as_source(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./")


def parse_value(cell: str) -> str | int | float | bool:
    """Give plain numbers, true and false their types. `00120` and `1,5` stay text."""
    if _NUMBER.fullmatch(cell):
        return float(cell) if "." in cell else int(cell)
    return {"true": True, "false": False}.get(cell.lower(), cell)


def _csv_rows(text: str) -> MetadataTable:
    for separator in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        for index, (_, names) in enumerate(rows):  # a title may stand above the header
            lowered = [name.lower() for name in names]
            if len(names) > 1 and (key := next((k for k in _KEY_COLUMNS if k in lowered), None)):
                if separator == ";":
                    _refuse_ambiguous_numbers(rows[index + 1 :])
                return _rows_by_source(names, lowered.index(key), rows[index + 1 :])
    raise ValueError("it needs a header row with a column named source or path, and one more")


def _refuse_ambiguous_numbers(rows: list[tuple[int, list[str]]]) -> None:
    """Refuse `1.200` in a file with semicolons, where a point may separate thousands."""
    for line, cells in rows:
        for cell in filter(_THOUSANDS.fullmatch, cells):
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
        table[source] = {names[column]: parse_value(cell) for column, cell in filled.items()}
    return table
