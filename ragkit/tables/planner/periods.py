"""The times that a question names, such as `March`, `Q1 2024` or `the 1990s`."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta

from ragkit.loaders.tables.dates import MONTHS, month_number, read_date
from ragkit.tables.planner.vocabulary import Vocabulary, name_words, normalize, phrases

_YEAR = re.compile(r"1[0-9]\d\d|2[01]\d\d")
_DECADE = re.compile(r"(\d{3}0) ?s")
_DAY = re.compile(r"(\d\d?)(?:st|nd|rd|th)?")
_NUMBERED_MONTH = re.compile(r"(?:19|20)\d\d[-_.]?(0[1-9]|1[0-2])(?!\d)")
_PART_OF_A_YEAR = re.compile(r"([qh])([1-4])")
_MAX_WORDS = 3
_LEAP_YEAR = 2000
_MONTHS_IN = {"year": 12, "quarter": 3, "month": 1}


@dataclass(frozen=True)
class Period:
    """A span of days. Without a year, it is that span in every year.

    Attributes:
        first, last: Its first and its last day.
        has_year: Whether its year is known.
        weekdays: The days of the week that it is, from 0 for Sunday, in place of a span.
        doubt: Why it may be another span.
    """

    first: date = date(_LEAP_YEAR, 1, 1)
    last: date = date(_LEAP_YEAR, 12, 31)
    has_year: bool = True
    weekdays: tuple[int, ...] = ()
    doubt: str = ""

    @property
    def is_whole_months(self) -> bool:
        return self.first.day == 1 and (self.last + timedelta(1)).day == 1 and not self.weekdays

    @property
    def is_whole_years(self) -> bool:
        return self.is_whole_months and (self.first.month, self.last.month) == (1, 12)

    @property
    def words(self) -> str:
        ends = [self._name(day) for day in (self.first, self.last)]
        return " to ".join(dict.fromkeys(ends))

    def in_year(self, year: int) -> "Period":
        """Return this span in one year, unless it has its own."""
        if self.has_year or self.weekdays:
            return self
        first, last = (_same_day_in(year, day) for day in (self.first, self.last))
        return replace(self, first=first, last=last, has_year=True)

    def _name(self, day: date) -> str:
        parts = [
            "" if self.is_whole_months else str(day.day),
            "" if self.is_whole_years else MONTHS[day.month - 1].capitalize(),
            str(day.year) if self.has_year else "",
        ]
        return " ".join(filter(None, parts))


def read_period(text: str, vocabulary: Vocabulary, latest: date | None = None) -> Period | None:
    """Return the time that a phrase names, if it is all one. `latest` is the table's last day."""
    typed = normalize(text).split()
    words = [word for word in typed if word not in vocabulary.links - {"s"}]
    if not 0 < len(words) <= _MAX_WORDS or (words[0], words[-1]) != (typed[0], typed[-1]):
        return None
    if len(words) == 3 and (day := _read_day(text)):
        return day
    if len(words) == 2 and _YEAR.fullmatch(words[0]) and not (words[1].isdigit() and " " in text):
        words = [MONTHS[int(words[1]) - 1] if _is_month_number(words[1]) else words[1], words[0]]
    if _YEAR.fullmatch(words[-1]):
        rest = _read_within_a_year(words[:-1], vocabulary)
        return rest.in_year(int(words[-1])) if rest and rest.first <= rest.last else None
    if decade := _DECADE.fullmatch(" ".join(words)):
        return Period(date(int(decade[1]) or 1, 1, 1), date(int(decade[1]) + 9, 12, 31))
    return (
        _read_weekdays(" ".join(words), vocabulary)
        or _read_relative(words, vocabulary, latest)
        or _read_within_a_year(words, vocabulary)
    )


def months_in(label: str) -> set[int]:
    """Return the months that a label such as `Feb`, `Q1` or `sales-2024-02.csv` stands for."""
    if numbered := _NUMBERED_MONTH.search(label):
        return {int(numbered[1])}
    words = name_words(label)
    for part in filter(None, map(_PART_OF_A_YEAR.fullmatch, words)):
        length = 3 if part[1] == "q" else 6
        return set(range(length * (int(part[2]) - 1) + 1, length * int(part[2]) + 1))
    return set(filter(None, map(month_number, words)))


def _is_month_number(word: str) -> bool:
    return len(word) == 2 and word.isdigit() and 1 <= int(word) <= 12


def _read_day(text: str) -> Period | None:
    readings = list(dict.fromkeys(filter(None, (read_date(text, it) for it in (True, False)))))
    if not readings:
        return None
    day = date.fromisoformat(readings[0][:10])
    doubt = f"{text} was read as {day}." if len(readings) > 1 else ""
    return Period(day, day, doubt=doubt)


def _read_within_a_year(words: list[str], vocabulary: Vocabulary) -> Period | None:
    if not words:
        return Period(has_year=False)
    if len(words) == 1 and (month := month_number(words[0])):
        return _months(month, 1)
    if len(words) == 1 and (season := vocabulary.time["seasons"].get(words[0])):
        period = replace(_months(season[0], 1), last=_months(season[1], 1).last)
        return replace(period, doubt=f"“{words[0]}” was taken to mean {period.words}.")
    if len(words) == 1 and (part := _PART_OF_A_YEAR.fullmatch(words[0])):
        return _part_of_a_year(int(part[2]), 3 if part[1] == "q" else 6)
    if len(words) != 2:
        return None
    ordinals = vocabulary.ordinals
    number = ordinals.index(words[0]) + 1 if words[0] in ordinals else _day_number(words[0])
    if number and vocabulary.time_units.get(words[1]) == "quarter":
        return _part_of_a_year(number, 3)
    if number and words[1] == vocabulary.time["half"]:
        return _part_of_a_year(number, 6)
    for name, digits in (words, words[::-1]):
        month, day = month_number(name), _day_number(digits)
        if month and day and day <= _months(month, 1).last.day:
            return Period(date(_LEAP_YEAR, month, day), date(_LEAP_YEAR, month, day), False)
    return None


def _read_weekdays(phrase: str, vocabulary: Vocabulary) -> Period | None:
    named = {name: (number,) for number, name in enumerate(phrases(vocabulary.time["weekdays"]))}
    days: tuple[int, ...] = named.get(phrase.removesuffix("s"), ())
    if phrase in phrases(vocabulary.time["weekend"]):
        days = (6, 0)
    elif phrase in phrases(vocabulary.time["workdays"]):
        days = (1, 2, 3, 4, 5)
    return Period(has_year=False, weekdays=days) if days else None


def _read_relative(words: list[str], vocabulary: Vocabulary, latest: date | None) -> Period | None:
    """Read `last month` or `past 3 years`, from today or, if that is earlier, the table's end."""
    step, length = (
        vocabulary.time["relative"].get(words[0]),
        _MONTHS_IN.get(vocabulary.time_units.get(words[-1], "")),
    )
    count = _day_number(words[1]) or vocabulary.cardinals.get(words[1]) if len(words) == 3 else 1
    if len(words) < 2 or step is None or not (length and count):
        return None

    def number_of(day: date) -> int:
        return (day.year * 12 + day.month - 1) // length

    def numbered(number: int) -> Period:
        year, month = divmod(max(number * length, 12), 12)
        return _months(month + 1, length).in_year(year)

    last = min(number_of(date.today()) + step, number_of(latest or date.max))
    period = replace(numbered(last), first=numbered(last - count + 1).first)
    return replace(period, doubt=f"“{' '.join(words)}” was taken to mean {period.words}.")


def _day_number(word: str) -> int | None:
    return int(found[1]) if (found := _DAY.fullmatch(word)) else None


def _part_of_a_year(number: int, months: int) -> Period | None:
    return _months((number - 1) * months + 1, months) if number * months <= 12 else None


def _months(first: int, count: int) -> Period:
    years, month = divmod(first - 1 + count, 12)
    last = date(_LEAP_YEAR + years, month + 1, 1) - timedelta(1)
    return Period(date(_LEAP_YEAR, first, 1), last, has_year=False)


def _same_day_in(year: int, day: date) -> date:
    if (day.month, day.day) == (2, 29):
        return date(year, 3, 1) - timedelta(1)
    return day.replace(year=year)
