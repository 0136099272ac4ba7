"""Give the cells of a metadata table their types, a whole column at a time.

`05/03/2024` and `1,200` can each be read in two ways. Another cell of the column often shows which.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date
from functools import partial

from ragkit.core.metadata import Metadata

Value = str | int | float | bool

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?", re.ASCII)
_CURRENCY = re.compile(r"[A-Z]{0,2}[$€£¥₹]|\b(?:USD|EUR|GBP|CHF|JPY|CNY|INR|AUD|CAD|SEK|NOK|DKK)\b")
_DATE = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4})", re.ASCII)
_YEAR_FIRST = re.compile(r"(\d{4})([/.-])(\d{1,2})\2(\d{1,2})", re.ASCII)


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
    readings = _readings(cells)
    has_one_currency = len({sign for cell in cells for sign in _CURRENCY.findall(cell)}) < 2
    return readings.pop() if len(readings) == 1 and has_one_currency else plain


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
    if any(type(value) in (int, float) for value in values.values()):
        yield (
            f"The metadata {name} is a number for some files, but the text {text!r} for {source}, "
            "which no filter on numbers will find. Write it as a plain number."
        )
    elif odd := next((it for it in texts.values() if _DATE.fullmatch(it)), None):
        yield (
            f"The metadata {name} stays text, so filters will not compare it as dates: its "
            f"column does not show how to read {odd!r}. Write dates as 2024-03-05."
        )
    elif all(_read_amount(it, ".") or _read_amount(it, ",") for it in texts.values()) and not all(
        map(_NUMBER.fullmatch, texts.values())
    ):
        yield (
            f"The metadata {name} stays text, which no filter on numbers will find: its column "
            f"does not show how to read {text!r}. Write plain numbers, in one currency."
        )


def _readings(cells: Sequence[str]) -> set[tuple[Value, ...]]:
    """Return each different way in which all of these cells can be read."""
    readers: list[Callable[[str], Value | None]] = [
        partial(_read_amount, decimal="."),
        partial(_read_amount, decimal=","),
        partial(_read_date, day_first=True),
        partial(_read_date, day_first=False),
    ]
    attempts = (tuple(v for v in map(read, cells) if v is not None) for read in readers)
    return {values for values in attempts if len(values) == len(cells)}


def _read_amount(cell: str, decimal: str) -> Value | None:
    bare = _CURRENCY.sub("", cell, count=1).strip().replace("−", "-")
    if bare.startswith("(") and bare.endswith(")"):
        bare = f"-{bare[1:-1].strip()}"
    group = f"[{'.' if decimal == ',' else ','}'’\xa0\u202f]"
    grouped = rf"-?(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}({group}\d{{3}}){{1,4}})([{decimal}]\d+)?"
    if not re.fullmatch(grouped, bare, re.ASCII):
        return None
    return parse_value(re.sub(group, "", bare).replace(decimal, "."))


def _read_date(cell: str, day_first: bool) -> str | None:
    with suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(cell):
            return date(int(found[1]), int(found[3]), int(found[4])).isoformat()
        if found := _DATE.fullmatch(cell):
            first, second = int(found[1]), int(found[3])
            # Nobody writes the month first with points.
            day, month = (first, second) if day_first or found[2] == "." else (second, first)
            return date(int(found[4]), month, day).isoformat()
    return None
