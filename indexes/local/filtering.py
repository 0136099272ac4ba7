"""Finds the documents that pass a filter, decoding no more entries than it must."""

import json
import sqlite3
from collections.abc import Iterator, Mapping

from ragkit.core.filters import Where, compile_filter, filtered_fields, required_sources
from ragkit.core.metadata import normalize_value
from ragkit.indexes.rows import entry_from


def passing(db: sqlite3.Connection, where: Where) -> list[str]:
    """SQL only rules documents out. The filter's own test has the last word."""
    passes = compile_filter(where)
    if named := required_sources(where):
        condition, value = "source = ?", normalize_value(named[0], "A source")
    else:
        condition, value = "instr(entry, ?)", max(_required_texts(where), key=len, default="{")
    query = f"SELECT source, entry FROM documents WHERE {condition}"
    needs_entry = bool(filtered_fields(where) - {"source"})
    return sorted(
        source
        for source, record in db.execute(query, [value])
        if passes(source, entry_from(source, record).metadata if needs_entry else {})
    )


def _required_texts(where: Where) -> Iterator[str]:
    """Strings, in JSON, that stand in the entry of every document that passes."""
    for key, condition in where.items():
        value = condition.get("$eq") if isinstance(condition, Mapping) else condition
        if key == "$and":
            for part in condition:
                yield from _required_texts(part)
        elif key != "source" and isinstance(value, str):
            yield json.dumps(normalize_value(value, key))
