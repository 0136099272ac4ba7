"""The values of a metadata table, typed as any table's are, but never by a guess."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ragkit.core.metadata import Metadata
from ragkit.loaders.tables.columns import Notation, type_column

Value = str | int | float | bool

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
# A filter compares the value alone, so a month, a time, `3rd` and `5 kg` stay as they are written.
_WHOLE_DATE = re.compile(r"\d+([-/.])\d+\1\d+")
_ENDS_IN_A_WORD = re.compile(r"\d ?(?:[a-z%]|[A-Z]{1,2}\b)")


def parse_value(cell: str) -> Value:
    """Give plain numbers, true and false their types. `00120` and `1,5` stay text."""
    if _NUMBER.fullmatch(cell):
        return float(cell) if "." in cell else int(cell)
    return {"true": True, "false": False}.get(cell.lower(), cell)


def parse_column(cells: Sequence[str]) -> Sequence[Value]:
    """Return a column's amounts as numbers and its dates in ISO form, if just one reading fits."""
    plain = list(map(parse_value, cells))
    if not any(isinstance(value, str) for value in plain):
        return plain
    typed = type_column(cells, notation=Notation(likely_decimal=","))
    if typed.ambiguity or typed.units or not _is_typed_whole(cells):
        return plain
    values = [value for value in typed.values if value is not None]
    return [int(it) if isinstance(it, float) and it.is_integer() else it for it in values]


def column_warnings(table: Mapping[str, Metadata]) -> list[str]:
    """Return a warning for each column that filters would compare wrongly."""
    columns: dict[str, dict[str, object]] = {}
    for source, row in table.items():
        for name, value in row.items():
            columns.setdefault(name, {})[source] = value
    return [warning for item in columns.items() for warning in _warn_of_column(*item)]


def _warn_of_column(name: str, values: Mapping[str, object]) -> Iterable[str]:
    if not (texts := {source: it for source, it in values.items() if isinstance(it, str)}):
        return
    source, text = next(iter(texts.items()))
    kinds = {it: type_column([it]) for it in set(texts.values()) if _is_typed_whole([it])}
    dates = [it for it, typed in kinds.items() if typed.kind == "date" and typed.values != [it]]
    if any(type(value) in (int, float) for value in values.values()):
        yield (
            f"The metadata {name} is a number for some files, but the text {text!r} for {source}, "
            "which no filter on numbers will find. Write it as a plain number."
        )
    elif dates:
        yield (
            f"The metadata {name} stays text, so filters will not compare it as dates: its "
            f"column does not show how to read {min(dates)!r}. Write dates as 2024-03-05."
        )
    elif all(it in kinds and kinds[it].kind == "number" for it in texts.values()) and not all(
        map(_NUMBER.fullmatch, texts.values())
    ):
        yield (
            f"The metadata {name} stays text, which no filter on numbers will find: its column "
            f"does not show how to read {text!r}. Write plain numbers, in one currency."
        )


def _is_typed_whole(cells: Sequence[str]) -> bool:
    """Tell whether every cell is an amount or a day, with nothing in it that its value lacks."""
    typed = type_column(cells)
    if typed.kind == "text" or None in typed.values:
        return False
    if typed.kind == "date":
        return all(map(_WHOLE_DATE.fullmatch, cells))
    return not typed.unit and not any(map(_ENDS_IN_A_WORD.search, cells))
