"""Numbers as people write them: with separators, signs, currencies, scales and units."""

import re
from decimal import Decimal
from typing import Literal, NamedTuple

DecimalMark = Literal[".", ","]

CURRENCY_CODES = frozenset(
    "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW MXN NOK NZD PLN RMB RON "
    "RUB SAR SEK SGD THB TRY TWD USD ZAR".split()
)
SCALES = {"k": 3, "thousand": 3, "lakh": 5, "mn": 6, "million": 6, "crore": 7, "bn": 9}
SCALES |= {"billion": 9, "tn": 12, "trillion": 12}
"""The power of ten that a word after a number stands for."""

_SCALES_OF_MONEY = {"m": 6, "mm": 6, "b": 9}  # Without a currency, these may be other units.
_SIZES = {
    "mass": {"mg": "0.001", "g": "1", "kg": "1000", "oz": "28.349523125", "lb": "453.59237"},
    "length": {"mm": "0.001", "cm": "0.01", "m": "1", "km": "1000", "in": "0.0254"}
    | {"ft": "0.3048", "yd": "0.9144", "mi": "1609.344"},
    "volume": {"ml": "0.001", "cl": "0.01", "dl": "0.1", "l": "1", "hl": "100"},
    "time": {"ms": "0.001", "s": "1", "min": "60", "h": "3600", "day": "86400", "week": "604800"},
    "energy": {"wh": "1", "kwh": "1000"},
}
_SPELLINGS = {"gram": "g", "kilogram": "kg", "kilo": "kg", "ounce": "oz", "sec": "s", "hr": "h"}
_SPELLINGS |= {"second": "s", "minute": "min", "hour": "h", "mile": "mi", "feet": "ft"}
_SPELLINGS |= {"metre": "m", "meter": "m", "kilometre": "km", "kilometer": "km", "inch": "in"}
_SPELLINGS |= {"inches": "in", "litre": "l", "liter": "l"}
_UNITS = {
    unit: (quantity, Decimal(size))
    for quantity, sizes in _SIZES.items()
    for unit, size in sizes.items()
}
_SIGNS_OF_CODES = {"EUR": "€", "GBP": "£", "INR": "₹", "USD": "$", "US$": "$"}

CURRENCY = rf"[A-Z]{{0,2}}[$€£¥₹₩₽]|(?:{'|'.join(sorted(CURRENCY_CODES))})(?![a-zA-Z])"
_FIGURE = re.compile(
    rf"(?P<before>[-−–+(\s]*+(?P<currency>{CURRENCY})?[-−–+(\s]*+)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’]*\d|\s(?=\d{3}\b)\d)*+)\.?(?:[eE](?P<exponent>[-+]?\d\d?))?"
    r"(?:st|nd|rd|th)?(?P<minus>-)?(?P<gap>[\s)]*+)"
    rf"(?P<scale>(?i:{'|'.join(SCALES)}|m|mm|b)(?![\w/²³]))?\s*+"
    rf"(?:(?P<late>{CURRENCY})|(?P<unit>%|[°µ]?[^\W\d_]{{1,12}}[²³]?(?:/[^\W_]{{1,5}})?|°))?"
    r"[\s)]*+(?:\^\S+|[*†‡]+|\(\w\)|\[\w{1,3}\])?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:(?:{group}\d{{3}}){{1,4}}"
        rf"|(?:{group}\d\d){{1,5}}{group}\d{{3}})|(?=[{mark}]))(?:[{mark}]\d+)?"
    )
    for mark, group in ((".", r"[,'’\s]"), (",", r"[.'’\s]"))
}
_NOT_A_DIGIT = {mark: re.compile(rf"[^\d{mark}]") for mark in ".,"}
# Each of these shapes is a number in one notation alone.
_SHOWS_MARK = {
    mark: re.compile(
        rf"[{mark}](?:(?:\d\d?|\d{{4,}})(?![\d.,])"
        rf"|(?:(?<=\d{{4}}.)|(?<=[^\d.,]0.)|(?<=[^\d.,].)|(?<=[{group}'’ ]\d{{3}}.))"
        r"\d{3}(?![\d.,]))"
        rf"|[{group}]\d{{2,3}}[{group}]\d{{3}}(?![\d{mark}])"
    )
    for mark, group in (".,", ",.")
}
_EITHER_NOTATION = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?![\d.,])")


class Figure(NamedTuple):
    """A number, the decimal places that it was written with, and its currency or unit."""

    value: float
    places: int = 0
    currency: str = ""
    unit: str = ""


def read_figure(text: str, decimal: DecimalMark = ".") -> Figure | None:
    """Read a cell such as `(1,200.50)`, `EUR 3k` or `25 kg`. A code such as `00120` is none."""
    found = _FIGURE.fullmatch(text)
    if not found or not _DIGITS[decimal].fullmatch(found["digits"]):
        return None
    currency, unit = found["currency"] or found["late"] or "", found["unit"] or ""
    power, scale = int(found["exponent"] or 0), (found["scale"] or "").lower()
    if scale in _SCALES_OF_MONEY and not currency and found["scale"] not in ("M", "B"):
        scale, unit = "", f"{found['scale']} {unit}".strip()
    if unit[:1].isalpha() and not (found["gap"] or scale or is_physical_unit(unit)):
        return None  # It is a code, such as the seat 12C.
    power += SCALES.get(scale) or _SCALES_OF_MONEY.get(scale, 0)
    whole, _, fraction = _NOT_A_DIGIT[decimal].sub("", found["digits"]).partition(decimal)
    value = float(f"{whole or 0}.{fraction or 0}e{power}")
    is_negative = found["minus"] or not set(found["before"]).isdisjoint("-−–(")
    places = max(len(fraction) - power, 0)
    return Figure(-value if is_negative and value else value, places, currency, unit)


def find_decimal_mark(numbers: str) -> DecimalMark | None:
    """Return the decimal mark that most of these numbers show. Each has a line of its own."""
    padded = f"\n\n{numbers}"
    if not _SHOWS_MARK[","].search(padded):
        return "." if _SHOWS_MARK["."].search(padded) else None
    points, commas = (sum(1 for _ in _SHOWS_MARK[mark].finditer(padded)) for mark in ".,")
    return "," if commas > points else "."


def find_ambiguous_number(numbers: str) -> re.Match[str] | None:
    """Find a number such as `1.200`, which either notation reads. Its group is the separator."""
    return _EITHER_NOTATION.search(numbers)


def standard_unit(unit: str) -> str:
    """Return one spelling for all those of a unit or a currency, as `h` for `hours`."""
    lower = unit.lower()
    for spelling in (lower, lower.removesuffix("s")):
        if (short := _SPELLINGS.get(spelling, spelling)) in _UNITS:
            return short
    is_plural = unit.islower() and len(unit) > 3
    return unit.removesuffix("s") if is_plural else _SIGNS_OF_CODES.get(unit, unit)


def is_physical_unit(unit: str) -> bool:
    return standard_unit(unit) in _UNITS


def conversion_factor(unit: str, target: str) -> Decimal | None:
    """Return how many of `target` make one `unit`, or None if they measure different things."""
    unit, target = standard_unit(unit), standard_unit(target)
    if unit == target:
        return Decimal(1)
    if unit in _UNITS and target in _UNITS and _UNITS[unit][0] == _UNITS[target][0]:
        return _UNITS[unit][1] / _UNITS[target][1]
    return None
