"""The one typing of tables, which reads a whole column at a time.

`05/03/2024` and `1,200` can each be read in two ways. Another cell of the column often shows which.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Literal

from ragkit.core.text import fold
from ragkit.loaders.tables.dates import read_date, read_date_number
from ragkit.loaders.tables.numbers import (
    DecimalMark,
    Figure,
    conversion_factor,
    find_ambiguous_number,
    find_decimal_mark,
    read_figure,
    standard_unit,
)

ColumnKind = Literal["text", "number", "date"]
Value = float | str | None

_MIN_SHARE = 0.7  # A column is of a kind if this share of its cells are.
_SAMPLE = 200
_MAX_LABELS = 20_000
_NO_TEXT = frozenset(["", "-", "–", "—", "n/a", "N/A", "#N/A", "null", "NULL", "nan", "NaN"])
_MISSING = re.compile(r"[$€£¥₹]? ?[-–—−?.]* ?%?|#?n\.?/?a\.?|n/?m|null|nan|none|nil|tb[acd]", re.I)
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9]\d{0,14}+)(?:\.\d++)?+)?+\n)*+", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|1\d|2[0-8]) \d\d:\d\d:\d\d(?<!00:00:00)")
_CODE = re.compile(r"^(?:0\d+|\d{16,})$", re.M)
_SEASON = re.compile(r"\d\d(\d\d)[-/](\d\d)")
_ROUND_THOUSANDS = re.compile(r"\.\d\d0\b")
_WHOLE_NUMBER = re.compile(r"^\D*[1-9]\d*\D*$", re.M)
_NAMES_A_DATE = re.compile(r"(?<![a-z])(?:date|datum|fecha)(?![a-z])|(?-i:[a-z]Date)", re.I)


@dataclass(frozen=True)
class Notation:
    """What is known of how a table writes its values, from its file or its other columns.

    Attributes:
        decimal: The decimal mark, for a column that does not show its own.
        likely_decimal: A guess at it, as the comma is in a file with semicolons.
        day_first: Whether `05/03/2024` is in March.
    """

    decimal: DecimalMark | None = None
    likely_decimal: DecimalMark | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class ColumnValues:
    """The value of each text of a column. It is None if the text is empty or of another kind.

    Attributes:
        kind: Whether the values are texts, numbers, or dates in ISO form.
        values: The values, in the order of the texts.
        places: The most decimal places of any number.
        currency, unit: What all the numbers are in.
        units: The unit or currency of each number, if they have several that don't convert.
        shown: What the column's own cells show of the notation.
        ambiguity: How a text was read that could be read in two ways.
    """

    kind: ColumnKind
    values: Sequence[Value]
    places: int = 0
    currency: str = ""
    unit: str = ""
    units: Sequence[str] = ()
    shown: Notation = Notation()
    ambiguity: str = ""


def type_column(
    texts: Sequence[str],
    counts: Sequence[int] | None = None,
    *,
    heading: str = "",
    notation: Notation = Notation(),
) -> ColumnValues:
    """Read a column as numbers or dates, if most of its cells are such, and otherwise as text.

    Args:
        texts: The texts of its cells, or each different one.
        counts: How many cells have each text. One with none does not decide the column's kind.
        heading: The column's name.
        notation: What is known from outside the column.
    """
    column = _Texts(texts, [1] * len(texts) if counts is None else counts)
    typed = _read_numbers(column, notation) or _read_dates(column, notation)
    if typed and typed.kind == "number" and _NAMES_A_DATE.search(heading):
        return _as_dates(typed)
    return typed or _read_texts(column)


def choose_decimal_mark(numbers: str, notation: Notation) -> tuple[DecimalMark, str]:
    """Return the mark of these lines of numbers, and how one was read if the other may be right."""
    shown = find_decimal_mark(numbers)
    return (shown, "") if shown else _guess_decimal_mark(numbers, notation)


def is_missing(text: str) -> bool:
    """Tell whether a cell among numbers or dates says that it has no value, as `n/a` does."""
    return _MISSING.fullmatch(text) is not None


@dataclass(frozen=True)
class _Texts:
    texts: Sequence[str]
    counts: Sequence[int]

    def sample(self) -> "_Texts":
        step = len(self.texts) // _SAMPLE + 1
        return _Texts(self.texts[::step], self.counts[::step])

    def share_read(self, values: Sequence[object]) -> float:
        """Return the share of the filled cells that have a value."""
        read = unread = 0
        for text, count, value in zip(self.texts, self.counts, values, strict=True):
            if value is not None:
                read += count
            elif not is_missing(text):
                unread += count
        return read / (read + unread or 1)


def _read_numbers(column: _Texts, notation: Notation) -> ColumnValues | None:
    sample = column.sample()
    either = [read_figure(it) or read_figure(it, ",") for it in map(_plain_digits, sample.texts)]
    if sample.share_read(either) < _MIN_SHARE / 2:
        return None
    joined = _plain_digits("\n".join(column.texts))
    if _CODE.search(joined):
        return None
    shown = find_decimal_mark(joined)
    decimal, ambiguity = (shown, "") if shown else _guess_decimal_mark(joined, notation)
    texts = [it if it.isascii() else _plain_digits(it) for it in column.texts]
    if decimal == "." and _PLAIN_NUMBERS.fullmatch(f"{joined}\n"):
        places = max(len(text.partition(".")[2]) for text in texts)
        typed = ColumnValues("number", [float(text) if text else None for text in texts], places)
    else:
        typed = _in_one_unit([read_figure(text, decimal) for text in texts], column)
    if column.share_read(typed.values) < _MIN_SHARE:
        return None
    return replace(typed, shown=Notation(decimal=shown), ambiguity=ambiguity)


def _plain_digits(text: str) -> str:
    """Replace full-width digits. A footnote's raised digit must not become one."""
    return re.sub("[\uff01-\uff5e]+", lambda it: unicodedata.normalize("NFKC", it[0]), text)


def _guess_decimal_mark(numbers: str, notation: Notation) -> tuple[DecimalMark, str]:
    """Choose the mark of a column that does not show it, and say if the other may be right."""
    found = find_ambiguous_number(numbers)
    if notation.decimal or not found:
        return notation.decimal or ".", ""
    decimal = notation.likely_decimal or "."
    if found[1] == ",":
        is_plain = decimal == "."
    else:  # Beside 950, 1.200 looks like thousands in any file.
        looks_grouped = _ROUND_THOUSANDS.search(numbers) and _WHOLE_NUMBER.search(numbers)
        is_plain = notation.likely_decimal == "." and not looks_grouped
    figure = read_figure(found[0], decimal)
    return decimal, "" if is_plain or not figure else f"{found[0]} was read as {figure.value:g}"


def _in_one_unit(figures: Sequence[Figure | None], column: _Texts) -> ColumnValues:
    """Convert figures to their most common unit. Where that cannot be done, each keeps its own."""
    seen = Counter[tuple[str, str]]()
    for figure, count in zip(figures, column.counts, strict=True):
        if figure and count and (figure.currency or figure.unit):
            seen[figure.currency, figure.unit] += count
    places = max((figure.places for figure in figures if figure), default=0)
    values = [figure.value if figure else None for figure in figures]
    if not seen:
        return ColumnValues("number", values, places)
    currency, unit = seen.most_common(1)[0][0]
    factors = {it: conversion_factor("".join(it), currency + unit) for it in seen}
    if None in factors.values():
        if len(seen) > 2 and 2 * len(seen) > seen.total() and not currency:
            return ColumnValues("number", [None] * len(figures))  # They are addresses, or the like.
        units = [standard_unit(it.currency + it.unit) if it else "" for it in figures]
        return ColumnValues("number", values, places, units=units)
    for index, figure in enumerate(figures):
        if figure and (factor := factors.get((figure.currency, figure.unit)) or 1) != 1:
            converted = float(Decimal(repr(figure.value)) * factor)
            values[index] = converted
            places = max(places, len(f"{converted:.6f}".rstrip("0").partition(".")[2]))
    return ColumnValues("number", values, places, currency, unit)


def _read_dates(column: _Texts, notation: Notation) -> ColumnValues | None:
    sample = column.sample()
    if sample.share_read([read_date(it) or read_date(it, False) for it in sample.texts]) < 0.5:
        return None
    seasons = [_SEASON.fullmatch(text) for text in sample.texts if text]
    if all(it and int(it[2]) == int(it[1]) + 1 for it in seasons):
        return None
    day_first, month_first = (
        [text if _ISO_DATE.fullmatch(text) else read_date(text, order) for text in column.texts]
        for order in (True, False)
    )
    shares = column.share_read(day_first), column.share_read(month_first)
    if max(shares) < _MIN_SHARE:
        return None
    if shares[0] != shares[1]:
        order = shares[0] > shares[1]
        return ColumnValues(
            "date", day_first if order else month_first, shown=Notation(None, None, order)
        )
    if notation.day_first is not None:
        return ColumnValues("date", day_first if notation.day_first else month_first)
    readings = zip(column.texts, day_first, month_first, strict=True)
    ambiguity = next((f"{text} was read as {a}" for text, a, b in readings if a != b), "")
    return ColumnValues("date", day_first, ambiguity=ambiguity)


def _read_texts(column: _Texts) -> ColumnValues:
    """Give the spellings of a label that repeats, such as `North` and `north.`, one value."""
    has_codes = any(text.isupper() and text != "NA" for text in column.sample().texts)
    empty = _NO_TEXT if has_codes else _NO_TEXT | {"NA"}  # It is also Namibia.
    values = [None if text in empty else text for text in column.texts]
    if len(values) > min(_MAX_LABELS, sum(column.counts)):
        return ColumnValues("text", values)
    usual: dict[str, str] = {}
    for count, text in sorted(zip(column.counts, column.texts, strict=True), reverse=True):
        if count > 1 and len(text) > 2 and text not in empty:
            usual.setdefault(fold(text).rstrip("."), text)
    return ColumnValues("text", [it and usual.get(fold(it).rstrip("."), it) for it in values])


def _as_dates(numbers: ColumnValues) -> ColumnValues:
    """Read numbers as the dates that a spreadsheet stores so, if each is one."""
    dates = [read_date_number(it) if isinstance(it, float) else None for it in numbers.values]
    return (
        ColumnValues("date", dates) if dates.count(None) == numbers.values.count(None) else numbers
    )
