"""Turns a `where` filter into a test of a document's source and metadata."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata, normalize_value

Where = Mapping[str, Any]
Filter = Callable[[str, Metadata], bool]
_Test = Callable[[Any], bool]

_ORDERS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_PERIOD = re.compile(r"\d{4}(-\d\d){0,2}")
_OPPOSITES = {"$ne": "$eq", "$nin": "$in"}
_OPERATORS = ", ".join(["$eq", "$in", *_OPPOSITES, *_ORDERS, "$glob"])


def intersect_filters(first: Where | None, second: Where | None) -> Where | None:
    """The filter that passes what both pass."""
    if first is None or second is None:
        return second if first is None else first
    return {"$and": [first, second]}


def compile_filter(where: Where | None) -> Filter:
    """Check a filter and return its test. None passes everything."""
    if where is None:
        return lambda source, metadata: True
    if not isinstance(where, Mapping):
        raise ConfigError(f'A filter must be a dict such as {{"year": 2020}}, not {where!r}.')
    clauses = [_clause(key, condition) for key, condition in where.items()]
    return lambda source, metadata: all(clause(source, metadata) for clause in clauses)


def required_sources(where: Where) -> list[str] | None:
    """The one source that a valid filter can pass, if it says so. That spares testing the rest."""
    if isinstance(source := where.get("source"), str):
        return [source]
    return next(filter(None, map(required_sources, where.get("$and", ()))), None)


def filtered_fields(where: Where) -> set[str]:
    """The metadata that a valid filter looks at, and `source` if it looks at that."""
    parts = [*where.get("$and", ()), *where.get("$or", ())]
    return set(where).union(*map(filtered_fields, parts)) - {"$and", "$or"}


def _clause(key: str, condition: Any) -> Filter:
    if key in ("$and", "$or"):
        if not isinstance(condition, list | tuple) or None in condition:
            raise ConfigError(f"{key} takes a list of filters, not {condition!r}.")
        parts = [compile_filter(part) for part in condition]
        combine = all if key == "$and" else any
        return lambda source, metadata: combine(part(source, metadata) for part in parts)
    if not isinstance(key, str) or key.startswith("$"):
        raise ConfigError(f"A filter's key is a metadata name, source, $and or $or, not {key!r}.")

    condition = normalize_value(condition, f"The filter on {key!r}")
    if not isinstance(condition, dict):
        condition = {"$eq": condition}
    if not condition:
        raise ConfigError(f"The filter on {key!r} is empty. Give a value, or one of {_OPERATORS}.")
    tests = [_test(key, name, operand) for name, operand in condition.items()]

    def passes(source: str, metadata: Metadata) -> bool:
        value = source if key == "source" else metadata.get(key)
        return all(test(value) for test in tests)

    return passes


def _test(key: str, name: str, operand: Any) -> _Test:
    """A list in the metadata, such as tags, passes when one of its items does."""
    test = _item_test(key, _OPPOSITES.get(name, name), operand)
    wanted = name not in _OPPOSITES
    return lambda value: any(map(test, value if isinstance(value, list) else [value])) == wanted


def _item_test(key: str, name: str, operand: Any) -> _Test:
    if name == "$eq":
        expected = "one value (for several, use $in)"
        if not isinstance(operand, list | dict):
            return lambda value: _kind(value) is _kind(operand) and value == operand
    elif name == "$in":
        expected = "a list of values"
        if isinstance(operand, list) and not any(isinstance(v, list | dict) for v in operand):
            options = {(_kind(option), option) for option in operand}
            return lambda value: (
                not isinstance(value, list | dict) and (_kind(value), value) in options
            )
    elif name in _ORDERS:
        expected = "a number, text or a date"
        if isinstance(operand, str) and _PERIOD.fullmatch(operand):
            order, digits = _ORDERS[name], len(operand)  # noon on a day is not after that day
            return lambda value: isinstance(value, str) and order(value[:digits], operand)
        if _kind(operand) in (float, str):
            return lambda value: _kind(value) is _kind(operand) and _ORDERS[name](value, operand)
    elif name == "$glob":
        expected = "a pattern such as 'leases/*'"
        if isinstance(operand, str):
            return lambda value: isinstance(value, str) and fnmatchcase(value, operand)
    else:
        raise ConfigError(f"The filter on {key!r} has {name!r}. Use one of {_OPERATORS}.")
    raise ConfigError(f"The filter on {key!r} needs {expected}, not {operand!r}.")


def _kind(value: object) -> type:
    """Values compare only within a kind, so True is not 1, and 2020 is not "2020"."""
    return float if type(value) is int else type(value)
