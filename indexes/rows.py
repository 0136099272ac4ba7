"""Both kinds of store encode their rows in these ways."""

import functools
import json
import sqlite3
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from ragkit.core.answers import Hit
from ragkit.indexes.store import DocumentRecord

StoredChunk = tuple[int, int, str, str, bytes, bool, bytes | None]
"""This is a chunk's start, end, context, text and key, whether it is embedded, and its vector."""

_ENCODED_FIELDS = [
    field.name for field in fields(DocumentRecord) if field.name not in ("source", "withheld")
]
_WITHHELD = "ragkit:withheld"  # It goes among the own metadata, so that the format stays.


def encode_record(record: DocumentRecord) -> str:
    """Return the JSON that the `entry` column holds. A release refuses a field that it lacks."""
    values = {name: getattr(record, name) for name in _ENCODED_FIELDS}
    if record.withheld or _WITHHELD in record.own_metadata:
        values["own_metadata"] = {**record.own_metadata, _WITHHELD: record.withheld}
    return json.dumps(values)


def decode_record(source: str, encoded: str) -> DocumentRecord:
    try:
        values = json.loads(encoded)
        values["load_warnings"] = tuple(values["load_warnings"])
        withheld = tuple(values["own_metadata"].pop(_WITHHELD, ()))
        return DocumentRecord(source=source, withheld=withheld, **values)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise sqlite3.DatabaseError(f"the entry of {source} is garbled") from error


def hits_from_rows(rows: Iterable[tuple[Any, ...]], scores: Mapping[int, float]) -> list[Hit]:
    """Build hits, best first. Ties go by source and offset, and never by order of insertion."""
    hits, decode = [], functools.cache(decode_record)
    for id, source, encoded, start, end, page, location, context, text in rows:
        record = decode(source, encoded)
        hit = Hit(
            id=f"{source}#{start}-{end}",
            text=text,
            source=source,
            page=page,
            location=location,
            start=start,
            end=end,
            score=scores[id],
            context=context,
            content_hash=record.content_hash,
            metadata=record.metadata,
        )
        hits.append(hit)
    return sorted(hits, key=lambda hit: (-hit.score, hit.source, hit.start))
