"""A `where` filter is compiled here to a predicate on a document's source and metadata."""

import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.metadata import Metadata, normalize_value
from ragkit.core.text import clean, composed, spellings

Where = Mapping[str, Any]
"""A filter on source and metadata, such as `{"year": {"$gte": 2020}}`."""

Filter = Callable[[str, Metadata], bool]
_Predicate = Callable[[Any], bool]

_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
_DATE_PREFIX = re.compile(r"\d{4}(-\d\d){0,2}")
_MAX_DEPTH = 128
_NEGATIONS = {"$ne": "$eq", "$nin": "$in"}
_OPERATORS = ", ".join(["$eq", "$in", *_NEGATIONS, *_COMPARISONS, "$glob"])


def intersect_filters(first: Where | None, second: Where | None) -> Where | None:
    """Return a filter that matches what both filters match."""
    if first is None or second is None:
        return second if first is None else first
    return {"$and": [first, second]}


def compile_filter(where: Where | None) -> Filter:
    """Validate a filter and return its predicate. None matches every document."""
    if where is None:
        return lambda source, metadata: True
    _require_shallow(where)
    return _compile(where)


def _require_shallow(where: object) -> None:
    level = [where]
    for _ in range(2 * _MAX_DEPTH):  # Each filter within another is a dict in a list.
        containers = {id(it): it for it in level if isinstance(it, Mapping | list | tuple)}.values()
        level = [v for it in containers for v in (it.values() if isinstance(it, Mapping) else it)]
        if not level:
            return
    raise ConfigError(
        f"The filter is nested more than {_MAX_DEPTH} deep. Put its parts side by side, in one "
        "$and, $or or $in."
    )


def _compile(where: Where) -> Filter:
    if not isinstance(where, Mapping):
        raise ConfigError(f'A filter must be a dict such as {{"year": 2020}}, not {where!r}.')
    clauses = [_compile_clause(key, condition) for key, condition in where.items()]
    if len(clauses) == 1:
        return clauses[0]
    return lambda source, metadata: all(clause(source, metadata) for clause in clauses)


def _compile_any(parts: Sequence[Where]) -> Filter:
    """Compile `$or`. A part that needs a field to have one value is tried only where it has."""
    by_value: dict[str, dict[object, list[Filter]]] = {}
    others = []
    for part in parts:
        test = _compile(part)
        if fixed := next(_fixed_values(part), None):
            by_value.setdefault(fixed[0], {}).setdefault(fixed[1], []).append(test)
        else:
            others.append(test)

    def passes(source: str, metadata: Metadata) -> bool:
        for key, tests in by_value.items():
            for item in _items(source if key == "source" else metadata.get(key)):
                likely = () if isinstance(item, list | dict) else tests.get(item, ())
                if any(test(source, metadata) for test in likely):
                    return True
        return any(test(source, metadata) for test in others)

    return passes


def _fixed_values(where: Where) -> Iterator[tuple[str, object]]:
    """Yield each field that a valid filter requires to have one value, with that value."""
    for key, condition in where.items():
        if key == "$and":
            yield from (pair for part in condition for pair in _fixed_values(part))
        elif key != "$or" and (not isinstance(condition, Mapping) or "$eq" in condition):
            value = condition["$eq"] if isinstance(condition, Mapping) else condition
            yield key, _items(normalize_value(value, key))[0]


def _items(value: Any) -> list[Any]:
    """Return a value as the list of items that are compared, with each text composed."""
    items = value if isinstance(value, list) else [value]
    return [composed(item) if isinstance(item, str) else item for item in items]


def required_sources(where: Where) -> list[str] | None:
    """Return the spellings of the one source that a valid filter requires, or None.

    The caller then need not test the other documents.
    """
    if isinstance(source := where.get("source"), str):
        return spellings(clean(source))
    for part in where.get("$and", ()):
        if sources := required_sources(part):
            return sources
    return None


def filtered_fields(where: Where) -> set[str]:
    """Return the metadata keys that a valid filter reads, with `source` if it reads that."""
    parts = [*where.get("$and", ()), *where.get("$or", ())]
    return set(where).union(*map(filtered_fields, parts)) - {"$and", "$or"}


def _compile_clause(key: str, condition: Any) -> Filter:
    """Compile one key of a filter: `$and`, `$or`, `source` or the name of a metadata field."""
    if key in ("$and", "$or"):
        if not isinstance(condition, list | tuple) or None in condition:
            raise ConfigError(f"{key} takes a list of filters, not {condition!r}.")
        if key == "$or":
            return _compile_any(condition)
        parts = [_compile(part) for part in condition]
        return lambda source, metadata: all(part(source, metadata) for part in parts)
    if not isinstance(key, str) or key.startswith("$"):
        raise ConfigError(f"A filter's key is a metadata name, source, $and or $or, not {key!r}.")

    condition = normalize_value(condition, f"The filter on {key!r}")
    if not isinstance(condition, dict):
        condition = {"$eq": condition}
    if not condition:
        raise ConfigError(f"The filter on {key!r} is empty. Give a value, or one of {_OPERATORS}.")
    tests = [_compile_operator(key, name, operand) for name, operand in condition.items()]

    def passes(source: str, metadata: Metadata) -> bool:
        value = source if key == "source" else metadata.get(key)
        return all(test(value) for test in tests)

    return passes


def _compile_operator(key: str, name: str, operand: Any) -> _Predicate:
    """Compile one operator. A list in the metadata, such as tags, matches if any item does."""
    operand = _items(operand) if isinstance(operand, list) else _items(operand)[0]
    test = _compile_item_test(key, _NEGATIONS.get(name, name), operand)

    def matches(value: Any) -> bool:
        found = any(map(test, _items(value)))
        return not found if name in _NEGATIONS else found

    return matches


def _compile_item_test(key: str, name: str, operand: Any) -> _Predicate:
    """Compile an operator that is not a negation to a test of a single value."""
    operand_type = _comparable_type(operand)
    if name == "$eq":
        expected = "one value (for several, use $in)"
        if not isinstance(operand, list | dict):
            return lambda value: _comparable_type(value) is operand_type and value == operand
    elif name == "$in":
        expected = "a list of values"
        if isinstance(operand, list) and not any(isinstance(v, list | dict) for v in operand):
            options = {(_comparable_type(option), option) for option in operand}
            return lambda value: (
                not isinstance(value, list | dict) and (_comparable_type(value), value) in options
            )
    elif name in _COMPARISONS:
        expected = "a number, text or a date"
        compare = _COMPARISONS[name]
        if isinstance(operand, str) and _DATE_PREFIX.fullmatch(operand):
            length = len(operand)  # the value is cut to this, as noon on a day is not after it
            return lambda value: isinstance(value, str) and compare(value[:length], operand)
        if operand_type in (float, str):
            return lambda value: _comparable_type(value) is operand_type and compare(value, operand)
    elif name == "$glob":
        expected = "a pattern such as 'leases/*'"
        if isinstance(operand, str):
            return lambda value: isinstance(value, str) and fnmatchcase(value, operand)
    else:
        raise ConfigError(f"The filter on {key!r} has {name!r}. Use one of {_OPERATORS}.")
    raise ConfigError(f"The filter on {key!r} needs {expected}, not {operand!r}.")


def _comparable_type(value: object) -> type:
    """Return the type within which a value compares: True is not 1, and 2020 is not "2020"."""
    return float if type(value) is int else type(value)
