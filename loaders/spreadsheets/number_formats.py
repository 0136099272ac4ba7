"""Show a number as its format does, if that adds to its meaning: `£900`, `30 days` or `7.5%`.

A format that only rounds or groups the digits is ignored, so that no digit is lost. A library
would give only the text, where a calculation also needs the number in the unit that is shown.
"""

import functools
import math
import operator
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal, localcontext
from typing import Self

# These are the formats that a file names by number alone, and that add to a number's meaning.
_BUILT_IN_FORMATS = {
    5: '"$"#,##0;("$"#,##0)',
    6: '"$"#,##0;("$"#,##0)',
    7: '"$"#,##0.00;("$"#,##0.00)',
    8: '"$"#,##0.00;("$"#,##0.00)',
    9: "0%",
    10: "0.00%",
    42: '"$"#,##0;"$"(#,##0)',
    44: '"$"#,##0.00;"$"(#,##0.00)',
}

_TOKEN = re.compile(r'"[^"]*"|\\.|[_*].|\[[^\[\]]*\]|general|e[-+]|.', re.I | re.S)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) ?(-?\d{1,20}(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")
_NOT_A_PLAIN_NUMBER = re.compile(r"[dmyhs/@]|e[-+]|\[[hms]+\]", re.I)  # dates, fractions, powers
_MEANING = re.compile(r"[^\s()+\-−]")
COLOUR_CODE = re.compile(r"\[[a-z]{3}", re.I)  # as in `[Red]`
_HIDES_TEXT = re.compile(r'(?:[" ]*;){3}[" ]*')
_HIDES_NUMBERS = re.compile(r'(?:[" ]*;)+[" ]*@?|"[ ]*"')
_SCALING_COMMAS = re.compile(r"(?<=[0#?]),+(?=\.|$)")  # Each of these divides by a thousand.
_MAX_CODE_LENGTH = 255  # Excel's own limit


class RoundedText(str):
    """The text of a cell whose format hides digits. `number` has them all, in the unit shown."""

    number: float

    @classmethod
    def of(cls, shown: str, number: float) -> Self:
        text = cls(shown)
        text.number = number
        return text


@dataclass(frozen=True)
class _Section:
    """A section is the format of some values, such as the negative ones.

    `pattern` is what stands for the digits, as in `#,##0.00`. It is `General` for all of them.
    `exponent` is the power of ten by which the number is multiplied: 2 for a percentage.
    """

    prefix: str
    pattern: str
    suffix: str
    exponent: int
    condition: tuple[str, float] | None


def format_number(value: float, code: str) -> str | None:
    """Return a number as it is shown, or None if the format adds nothing to its meaning."""
    if not (sections := _parse(code)) or not math.isfinite(value):
        return None
    section, shows_minus = _choose_section(sections, value)
    if not section.pattern:  # It shows a word in place of the number, or a dash for zero.
        words = (section.prefix + section.suffix).strip()
        return words if any(map(str.isalpha, words)) else None
    number = Decimal(f"{abs(value):.15g}").scaleb(section.exponent)
    digits = _format_digits(number, section.pattern)
    shown = " ".join(
        f"{'-' if shows_minus else ''}{section.prefix}{digits}{section.suffix}".split()
    )
    if number.scaleb(len(digits.partition(".")[2])) == int(re.sub(r"\D", "", digits) or 0):
        return shown
    return RoundedText.of(shown, math.copysign(number, value))


def hides_value(code: str, value: object) -> bool:
    """Tell whether a format shows nothing of a value, as `;;;` does."""
    if isinstance(value, str):
        return bool(_HIDES_TEXT.fullmatch(code))
    return bool(_HIDES_NUMBERS.fullmatch(code))


def formats_by_style(codes: Mapping[int, str], used: Iterable[int]) -> dict[int, str]:
    """Return the formats that change what a cell says, given the format's number for each style."""
    styles = enumerate(codes.get(key) or _BUILT_IN_FORMATS.get(key, "") for key in used)
    return {style: code for style, code in styles if _parse(code) or hides_value(code, 0)}


@functools.lru_cache(1024)
def _parse(code: str) -> tuple[_Section, ...]:
    """Return a format's sections for numbers, or none if it is to be ignored."""
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(code[:_MAX_CODE_LENGTH]):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    parts = [tokens for tokens in parts[:3] if "@" not in tokens]
    if any(_NOT_A_PLAIN_NUMBER.fullmatch(token) for tokens in parts for token in tokens):
        return ()
    sections = tuple(map(_parse_section, parts))
    for section in sections:
        is_identifier = re.match(r"00|[#0?]+[^#0?,.]", section.pattern)  # a postcode, or a phone
        if is_identifier or section.exponent or _MEANING.search(section.prefix + section.suffix):
            return sections
    return ()


def _parse_section(tokens: list[str]) -> _Section:
    places = [n for n, token in enumerate(tokens) if token in _DIGITS or token.lower() == "general"]
    start, end = (places[0], places[-1] + 1) if places else (len(tokens), len(tokens))
    if places and tokens[start - 1 : start] == ["."]:
        start -= 1
    while places and tokens[end : end + 1] in ([","], ["."]):
        end += 1
    prefix, pattern, suffix = (
        "".join(map(_literal, part)) for part in (tokens[:start], tokens[start:end], tokens[end:])
    )
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    condition = (found[1], float(found[2])) if found else None
    unscaled = _SCALING_COMMAS.sub("", pattern.replace(".,", ",."))
    exponent = (2 if "%" in tokens else 0) - 3 * (len(pattern) - len(unscaled))
    return _Section(prefix, unscaled, suffix, exponent, condition)


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, with its locale after a hyphen
        return token[2:-1].partition("-")[0]
    if len(token) > 1 and token[0] in "[_*":  # a colour, a condition or padding
        return ""
    return token[1:] if token.startswith("\\") else token.strip('"')


def _choose_section(sections: tuple[_Section, ...], value: float) -> tuple[_Section, bool]:
    """Return the section for a value, and whether the value needs a minus sign before it."""
    if any(section.condition for section in sections):
        for section in sections:
            sign, bound = section.condition or ("<>", math.nan)
            if _COMPARISONS[sign](value, bound):
                return section, value < 0 and "-" not in section.prefix
    elif value < 0 and len(sections) > 1:
        # Where only its colour shows that a number is negative, the text needs the sign.
        negative = sections[1]
        return negative, (negative.prefix + negative.suffix).strip() == (
            sections[0].prefix + sections[0].suffix
        ).strip()
    elif value == 0 and len(sections) > 2:
        return (sections[2] if set(sections[2].pattern) != {"?"} else sections[0]), False
    return sections[0], value < 0


def _format_digits(number: Decimal, pattern: str) -> str:
    if pattern.lower() == "general":
        return f"{number.normalize():f}"
    whole, _, decimals = pattern.partition(".")
    with localcontext(rounding=ROUND_HALF_UP):
        rounded = f"{number:.{sum(map(decimals.count, _DIGITS))}f}"
    integer, _, fraction = rounded.partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    integer = f"{int(integer):,}" if "," in whole else _fill_places(integer, whole)
    return f"{integer}.{fraction}" if fraction else integer


def _fill_places(digits: str, pattern: str) -> str:
    """Put digits into a pattern such as `000-0000`, from the right."""
    shown = ""
    for place in reversed(pattern):
        if place not in _DIGITS:
            shown = place + shown
        elif digits or place == "0":
            shown, digits = (digits[-1:] or "0") + shown, digits[:-1]
    return digits + shown
