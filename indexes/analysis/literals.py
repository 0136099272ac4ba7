"""Find the terms that mean something only as a whole: numbers, versions, dates and `C#`.

Cut into words, `4.2` is the same as `2.4`, and `4,875` is not `4875`.
"""

import re
from collections.abc import Iterator

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<year>[12]\d{3})(?!\d)"
_WRITTEN_DATES = (
    re.compile(rf"\b{_MONTH}\s{_DAY},?\s{_YEAR}"),
    re.compile(rf"(?<!\d){_DAY}[\s-](?:of )?{_MONTH},?[\s-]{_YEAR}"),
)
_HAS_YEAR = re.compile(r"[12]\d{3}")
_PARTED_NUMBER = re.compile(r"\d++(?:[.,/-]\d++)+")
_YEAR_FIRST = re.compile(r"([12]\d{3})([./-])(\d\d?)\2(\d\d?)")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2([12]\d{3})")
_GROUPED = re.compile(r"(\d{1,3}(?:,\d{3})+)(?:\.(\d+))?|(\d{1,3}(?:\.\d{3})+),(\d\d)")
_DOTTED = re.compile(r"\d+(?:\.\d+)+")
_LANGUAGE_NAME = re.compile(r"\b[a-z](?:#|\+\+)(?!\w)")


def literal_terms(text: str) -> list[str]:
    """Return a text's literals, each in one spelling. `3/4/2025` gives both of its dates."""
    text = text.lower()
    found = [term for number in _PARTED_NUMBER.findall(text) for term in _read_number(number)]
    if _HAS_YEAR.search(text):
        for date in (date for pattern in _WRITTEN_DATES for date in pattern.finditer(text)):
            found.append(_iso(date["year"], _MONTHS.index(date["month"]) + 1, date["day"]))
    return found + (_LANGUAGE_NAME.findall(text) if "#" in text or "++" in text else [])


def without_days_and_months(query: str) -> str:
    """Leave only the year of each date in figures. Its other parts would match other dates."""
    return _YEAR_LAST.sub(r"\4", _YEAR_FIRST.sub(r"\1", query))


def _read_number(number: str) -> Iterator[str]:
    if date := _YEAR_FIRST.fullmatch(number):
        yield _iso(date[1], date[3], date[4])
    elif date := _YEAR_LAST.fullmatch(number):
        yield from {_iso(date[4], date[3], date[1]), _iso(date[4], date[1], date[3])}
        yield from _DOTTED.findall(number)
    elif amount := _GROUPED.fullmatch(number):
        whole = re.sub(r"\D", "", amount[1] or amount[3])
        decimals = amount[2] or amount[4] or ""
        yield from [whole, f"{whole}.{decimals}"] if decimals.strip("0") else [whole]
    else:
        yield from _DOTTED.findall(number)


def _iso(year: str, month: int | str, day: str) -> str:
    return f"{year}-{int(month):02}-{int(day):02}"
