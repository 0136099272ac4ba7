"""Dates as people write them, read into ISO form."""

import functools
import re
from datetime import date, timedelta

MONTHS = (
    "january february march april may june july august september october november december".split()
)

_TIME = re.compile(
    r"[T, ]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|gmt|[-+]\d\d:?\d\d)?$", re.I
)
_NAME, _DAY = r"(?P<month>[a-z]{3,9})\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = [
    re.compile(_WEEKDAY + form, re.I | re.ASCII)
    for form in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        r"(?P<day>\d\d?)(?P<mark>[-/])(?P<month>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}(?: of |[- /]){_NAME},?[- /](?P<year>\d{{4}}|\d\d)",
        rf"{_NAME} {_DAY},? (?P<year>\d{{4}})",
        rf"{_NAME},?[- /](?P<year>\d{{4}})",
        r"(?P<year>\d{4})[-/](?P<month>\d\d)",
        r"(?P<month>\d\d?)/(?P<year>(?:19|20)\d\d)",
    )
]
_LAST_SHORT_YEAR = 68  # As in POSIX, 69 is 1969.
_SERIAL_EPOCH = date(1899, 12, 30)
_SERIALS = range(18_264, 73_051)  # the years 1950 to 2099


def read_date(text: str, day_first: bool = True) -> str | None:
    """Return a date as `2024-03-05`, with its time if it has one. A month is its first day."""
    time = _TIME.search(text) if ":" in text else None
    day = _read_day(text[: time.start()] if time else text, day_first)
    if not (day and time):
        return day
    hour = int(time[1])
    if time[4]:
        hour = hour % 12 + (12 if time[4].lower() == "pm" else 0)
    return f"{day} {hour:02}:{time[2]}:{time[3] or '00'}".removesuffix(" 00:00:00")


def read_date_number(number: float) -> str | None:
    """Read a spreadsheet's serial number of a day, or a number such as 20240305."""
    if int(number) in _SERIALS:
        return (_SERIAL_EPOCH + timedelta(int(number))).isoformat()
    digits = str(int(number))
    return read_date(f"{digits[:4]}-{digits[4:6]}-{digits[6:]}") if len(digits) == 8 else None


def month_number(name: str) -> int | None:
    """Return the number of a month's English name, which may be cut to three letters or more."""
    name = name.lower()
    fitting = (number for number, month in enumerate(MONTHS, 1) if month.startswith(name))
    return next(fitting, None) if len(name) >= 3 else None


@functools.lru_cache(10_000)
def _read_day(text: str, day_first: bool) -> str | None:
    found = next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    year, day = int(parts["year"]), int(parts.get("day", 1))
    month = int(parts["month"]) if parts["month"].isdigit() else month_number(parts["month"])
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_SHORT_YEAR else 1900
    if "mark" in parts and not day_first:  # Nobody writes the month first with points.
        day, month = month or 0, day
    try:
        return date(year, month or 0, day).isoformat()
    except ValueError:
        return None
