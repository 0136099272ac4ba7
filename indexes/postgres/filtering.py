"""SQL narrows down the documents that match a filter, and the filter itself decides.

No comparison therefore depends on a collation or on PostgreSQL's numbers. Documents that agree in
the fields that a filter names come as one row, and are tested once.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ragkit.core.filters import Where, compile_filter, filtered_fields
from ragkit.core.metadata import Metadata, normalize_value
from ragkit.core.text import clean, spellings
from ragkit.indexes.postgres.database import Connection

_MAX_IN_OPTIONS = 200  # With more options in an $in, one scan is faster than a look-up for each.


def fields(metadata: Metadata) -> dict[str, list[str]]:
    """Return each metadata value as a list of items, which is how a filter sees it."""
    return {
        name: list(map(_canonical_json, value if isinstance(value, list) else [value]))
        for name, value in metadata.items()
    }


def matching_documents(db: Connection, where: Where) -> list[int]:
    """Return the ids of the documents that match a filter."""
    passes, named = compile_filter(where), filtered_fields(where)
    names = [name for name in named - {"source"} if clean(name) == name]
    parameters: list[Any] = [*names]
    condition = _sql_prefilter(where, parameters)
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


def _canonical_json(value: Any) -> str:
    """Encode a value so that those that a filter takes as equal, such as 2 and 2.0, agree."""
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _sql_prefilter(where: Where, parameters: list[Any]) -> str:
    """Return a condition that holds for every document that matches, and maybe for others."""
    conditions = ["true"]
    for key, condition in where.items():
        if key == "$and":
            conditions += [_sql_prefilter(part, parameters) for part in condition]
        elif key == "$or":
            options = ["false", *(_sql_prefilter(part, parameters) for part in condition)]
            conditions.append(f"({' OR '.join(options)})")
        else:
            tests = normalize_value(condition, key)
            for name, operand in (tests if isinstance(tests, dict) else {"$eq": tests}).items():
                if indexed := _indexed_condition(key, name, operand):
                    conditions.append(indexed[0])
                    parameters.append(indexed[1])
    return f"({' AND '.join(conditions)})"


def _indexed_condition(key: str, name: str, operand: Any) -> tuple[str, Any] | None:
    if key == "source" and name == "$glob":
        return "starts_with(source, %s)", re.split(r"[*?[]|.?[^\0-\x7f]", operand)[0]
    if name not in ("$eq", "$in"):
        return None
    given = operand if name == "$in" else [operand]
    options = [it for one in given for it in (spellings(one) if isinstance(one, str) else [one])]
    if key == "source":
        return "source = ANY(%s)", [option for option in options if isinstance(option, str)]
    if (
        None in options or len(options) > _MAX_IN_OPTIONS
    ):  # None passes a document without the field
        return None
    return "fields @> ANY(%s::jsonb[])", [
        json.dumps({clean(key): [_canonical_json(o)]}) for o in options
    ]


@dataclass(frozen=True)
class SearchScope:
    """These are the ids that a view may return, where None allows all.

    Its SQL conditions take `parameters`.
    """

    documents: frozenset[int] | None = None
    chunks: frozenset[int] | None = None

    @property
    def is_all(self) -> bool:
        return self.documents is None and self.chunks is None

    def in_documents(self, ids: Iterable[int]) -> "SearchScope":
        return SearchScope(_intersect(self.documents, ids), self.chunks)

    def in_chunks(self, ids: Iterable[int]) -> "SearchScope":
        return SearchScope(self.documents, _intersect(self.chunks, ids))

    @cached_property
    def parameters(self) -> dict[str, str]:
        """These are the ids as array literals, which are much faster than the driver's arrays."""
        lists = {"documents": self.documents, "chunks": self.chunks}
        return {name: f"{{{str(sorted(ids or ()))[1:-1]}}}" for name, ids in lists.items()}

    @property
    def row_condition(self) -> str:
        """This is the SQL condition for a row of `chunks`."""
        conditions = ["true"]
        if self.documents is not None:
            conditions.append("chunks.document = ANY(%(documents)s::bigint[])")
        if self.chunks is not None:
            conditions.append("chunks.id = ANY(%(chunks)s::bigint[])")
        return " AND ".join(conditions)

    def id_condition(self, column: str) -> str:
        return (
            "true"
            if self.is_all
            else f"{column} IN (SELECT id FROM chunks WHERE {self.row_condition})"
        )


def _intersect(known: frozenset[int] | None, ids: Iterable[int]) -> frozenset[int]:
    return frozenset(ids) if known is None else known.intersection(ids)
