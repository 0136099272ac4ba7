"""Finds the documents that pass a filter: SQL narrows them down, and the filter itself decides.

So no comparison depends on a collation or on PostgreSQL's numbers. Documents that agree in the
fields that a filter names come as one row, and are tested once.
"""

import json
import re
from typing import Any

from ragkit.core.filters import Where, compile_filter, filtered_fields
from ragkit.core.metadata import Metadata, normalize_value
from ragkit.core.text import clean
from ragkit.indexes.postgres.database import Connection

_MOST_OPTIONS = 200  # of an $in on metadata; with more, one scan is quicker than a look-up each


def fields(metadata: Metadata) -> dict[str, list[str]]:
    """The items of each value, as a filter takes one that is no list for a list of one."""
    return {
        name: list(map(_item, value if isinstance(value, list) else [value]))
        for name, value in metadata.items()
    }


def passing(db: Connection, where: Where) -> list[int]:
    """The ids of the documents."""
    passes, named = compile_filter(where), filtered_fields(where)
    names = [name for name in named - {"source"} if clean(name) == name]
    parameters: list[Any] = [*names]
    condition = _narrowing(where, parameters)
    query = f"""
        SELECT {"source" if "source" in named else "''"},
            ARRAY[{", ".join(["fields ->> %s"] * len(names))}]::text[] COLLATE "C", array_agg(id)
        FROM documents WHERE {condition} GROUP BY 1, 2
    """
    found = []
    for source, values, ids in db.execute(query, parameters, binary=True):
        present = (pair for pair in zip(names, values, strict=True) if pair[1] is not None)
        metadata = {name: list(map(json.loads, json.loads(items))) for name, items in present}
        if passes(source, metadata):
            found += ids
    return found


def _item(value: Any) -> str:
    """Equal texts for the values that a filter takes as equal, such as 2 and 2.0."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _narrowing(where: Where, parameters: list[Any]) -> str:
    """A condition that holds for every document that passes, and maybe for others."""
    conditions = ["true"]
    for key, condition in where.items():
        if key == "$and":
            conditions += [_narrowing(part, parameters) for part in condition]
        elif key == "$or":
            options = ["false", *(_narrowing(part, parameters) for part in condition)]
            conditions.append(f"({' OR '.join(options)})")
        else:
            tests = normalize_value(condition, key)
            for name, operand in (tests if isinstance(tests, dict) else {"$eq": tests}).items():
                if indexed := _indexed(key, name, operand):
                    conditions.append(indexed[0])
                    parameters.append(indexed[1])
    return f"({' AND '.join(conditions)})"


def _indexed(key: str, name: str, operand: Any) -> tuple[str, Any] | None:
    if key == "source" and name == "$glob":
        return "starts_with(source, %s)", re.split(r"[*?[]", operand)[0]
    if name not in ("$eq", "$in"):
        return None
    options = operand if name == "$in" else [operand]
    if key == "source":
        return "source = ANY(%s)", [option for option in options if isinstance(option, str)]
    if None in options or len(options) > _MOST_OPTIONS:  # None passes a document without the field
        return None
    return "fields @> ANY(%s::jsonb[])", [json.dumps({clean(key): [_item(o)]}) for o in options]
