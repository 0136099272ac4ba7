"""Read the figure in a cell, and write a result with its currency and its scale."""

import functools
import re
from dataclasses import dataclass

_FIGURE = re.compile(
    r"(?P<before>[-−–+(\s]*(?P<currency>[A-Z]{0,2}[$€£¥₹])?[-−–+(\s]*)"
    r"(?P<digits>\d{1,3}(?:[, ]\d{3})+(?:\.\d+)?|\d{1,3}(?:\.\d{3})*,\d\d?|\d*\.?\d+)"
    r"[\s)]*(?P<unit>%|[$€£¥₹]|[A-Za-z]{1,8})?[\s)]*(?:\^\S+|\*+|\(\w\))?"
)
_DASH = re.compile(r"[$€£¥₹]?\s*[-–—−]+\s*%?")
_DECIMAL_COMMA = re.compile(r".*,\d\d?")
_SCALES = {
    "thousand": re.compile(r"thousand|['’‘$€£]\s?000|(?<![\d,.])000s", re.I),
    "million": re.compile(r"million|[$€£]\s?['’]?(m|mm|mn)\b", re.I),
    "billion": re.compile(r"billion|[$€£]\s?(b|bn)\b", re.I),
}
_CURRENCY_SIGN = re.compile(r"[$€£¥₹]")
_CURRENCY_NAME = re.compile(r"\b(?:euros|dollars|pounds|francs|yen|USD|EUR|GBP|CHF|JPY)\b", re.I)


@dataclass(frozen=True)
class Figure:
    value: float
    currency: str = ""
    unit: str = ""  # such as `%` or `kg`


@dataclass(frozen=True)
class Unit:
    """A unit is what stands before and after a number, as in `$` and ` million`."""

    before: str = ""
    after: str = ""

    def format(self, value: float) -> str:
        sign = "-" if round(value, 4) < 0 else ""
        return f"{sign}{self.before}{format_number(abs(value))}{self.after}"


PERCENT = Unit("", "%")


@functools.lru_cache(20_000)
def read_figure(text: str) -> Figure | None:
    """Return a cell's figure. A dash stands for zero, and parentheses for a minus sign."""
    text = text.replace("\\", "").strip("* ")
    if _DASH.fullmatch(text):
        return Figure(0, unit="%" if "%" in text else "")
    if not (found := _FIGURE.fullmatch(text)):
        return None
    digits = found["digits"]
    if _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    value, unit = float(re.sub("[, ]", "", digits)), found["unit"] or ""
    sign = -1 if set(found["before"]) & set("-−–(") else 1
    if _CURRENCY_SIGN.fullmatch(unit):
        return Figure(sign * value, unit)
    return Figure(sign * value, found["currency"] or "", unit)


def find_unit(figure: Figure, currency: str, statements: list[str]) -> Unit:
    """Return a figure's unit, from its own signs and the first of `statements` that has a scale."""
    if figure.unit:
        return Unit(figure.currency, figure.unit if figure.unit == "%" else f" {figure.unit}")
    currency = figure.currency or currency
    for statement in statements:
        for scale, pattern in _SCALES.items():
            if pattern.search(statement):
                currency = currency or "".join(_CURRENCY_SIGN.findall(statement)[:1])
                names = [] if currency else _CURRENCY_NAME.findall(statement)[:1]
                return Unit(currency, " ".join(["", scale, *names]))
    return Unit(currency)


def format_number(value: float) -> str:
    """Write a number with two decimals at most, or with four if it is less than one."""
    return f"{value:,.{4 if abs(value) < 1 else 2}f}".rstrip("0").rstrip(".")


def format_operand(value: float) -> str:
    """Write a number for a calculation, with all its digits, so that it can be run again."""
    return f"({value:.15g})" if value < 0 else f"{value:.15g}"
