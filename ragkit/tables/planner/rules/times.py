"""Turn a period into a condition on a table's dates, or on its columns of years and months."""

import re
from dataclasses import replace
from datetime import timedelta

from ragkit.tables import expressions
from ragkit.tables.engine import quote_name, quote_value
from ragkit.tables.expressions import WEEKDAYS, Expression
from ragkit.tables.planner.periods import Period, months_in
from ragkit.tables.planner.profile import Profile
from ragkit.tables.typed import TableColumn

_IN_WORDS = {"=": "in", ">": "after", "<": "before", ">=": "in or after", "<=": "in or before"}
_MAX_LABELS = 500


def period_condition(
    period: Period, sign: str, column: TableColumn | None, profile: Profile
) -> Expression | None:
    """Return whether a row's time is in a period, or before or after it, if the table can tell."""
    if column and column.kind == "date":
        return _on_dates(period, sign, column)
    if period.weekdays:
        return _on_labels([WEEKDAYS[day][:3].lower() for day in period.weekdays], profile)
    if not period.is_whole_months:
        return None
    tests = []
    if period.has_year:
        tests.append(_on_years(period, sign if period.is_whole_years else "=", column, profile))
    if not period.is_whole_years:
        spans_years = period.first.year != period.last.year or (period.has_year and sign != "=")
        tests.append(None if spans_years else _on_months(period, sign, profile))
    return None if None in tests else expressions.all_of(list(filter(None, tests)))


def _on_dates(period: Period, sign: str, column: TableColumn) -> Expression:
    name, field = quote_name(column.name), expressions.field(column)
    if period.weekdays:
        test = expressions.is_among(expressions.date_part(column, "weekday"), period.weekdays)
        days = " or ".join(WEEKDAYS[day] for day in period.weekdays)
        return replace(test, words=f"{column.heading} is a {days}")
    words = f"{column.heading} is {_IN_WORDS[sign]} {period.words}"
    if period.first == period.last:
        words = words.replace(" is in ", " is on ")
    if period.has_year:
        value, first, after = name, str(period.first), str(period.last + timedelta(1))
        lower, upper = f"{value} >= {quote_value(first)}", f"{value} < {quote_value(after)}"
        tests = {">": f"{value} >= {quote_value(after)}", "<": f"{value} < {quote_value(first)}"}
    else:
        size = 2 if period.is_whole_months else 5
        value = f"STRFTIME({quote_value('%m-%d'[:size])}, {name})"
        first, last = (quote_value(f"{day:%m-%d}"[:size]) for day in (period.first, period.last))
        if first == last and sign == "=":
            return expressions.condition(f"{value} = {first}", words, field)
        lower, upper = f"{value} >= {first}", f"{value} <= {last}"
        tests = {">": f"{value} > {last}", "<": f"{value} < {first}"}
    wraps = period.first > period.last  # as from November to February
    tests |= {
        ">=": lower,
        "<=": upper,
        "=": f"({lower} OR {upper})" if wraps else f"{lower} AND {upper}",
    }
    return expressions.condition(tests[sign], words, field)


def _on_years(
    period: Period, sign: str, column: TableColumn | None, profile: Profile
) -> Expression | None:
    first, last = period.first.year, period.last.year
    if column is None:
        years = [str(year) for year in range(1900, 2101) if _passes(year, sign, first, last)]
        return _on_labels(years, profile)
    field = expressions.field(column)
    if sign == "=" and first != last:
        return expressions.between(field, first, last)
    return expressions.compare(field, sign, last if sign in (">", "<=") else first)


def _on_months(period: Period, sign: str, profile: Profile) -> Expression | None:
    months = [it for it in range(1, 13) if _passes(it, sign, period.first.month, period.last.month)]
    for column in profile.columns:
        if 0 < len(column.distinct) <= _MAX_LABELS:
            covered = {it: _months_in(it, column, profile) for it in column.distinct}
            if all(covered.values()) and all(
                own <= set(months) or own.isdisjoint(months) for own in covered.values()
            ):
                chosen = [value for value, own in covered.items() if own <= set(months)]
                return _is_among(column, chosen, period.words)
    return None


def _months_in(value: str | float, column: TableColumn, profile: Profile) -> set[int]:
    """Return the months that a cell stands for. A number is one only under such a heading."""
    if not isinstance(value, str):
        sizes = {"month": 1, "quarter": 3}
        size = next((sizes[word] for word in profile.words[column] if word in sizes), 0)
        return (
            set(range(int(value - 1) * size + 1, int(value) * size + 1)) if value <= 12 else set()
        )
    return months_in(value)


def _on_labels(wanted: list[str], profile: Profile) -> Expression | None:
    """Find a column whose labels each name a year or a weekday, and choose the wanted ones."""
    pattern = (
        r"(?<!\d)(?:19|20)\d\d"
        if wanted[:1] and wanted[0].isdigit()
        else r"^(?:sun|mon|tue|wed|thu|fri|sat)"
    )
    for column in profile.cells:
        if 0 < len(column.distinct) <= _MAX_LABELS:
            found = {it: re.findall(pattern, str(it).lower()) for it in column.distinct}
            if all(len(own) == 1 for own in found.values()):
                return _is_among(
                    column, [it for it, own in found.items() if own[0] in wanted], wanted[0]
                )
    return None


def _is_among(column: TableColumn, values: list[str | float], asked: str) -> Expression:
    return expressions.is_among(expressions.field(column), values or [asked])


def _passes(value: int, sign: str, first: int, last: int) -> bool:
    tests = {">": value > last, "<": value < first, ">=": value >= first, "<=": value <= last}
    within = first <= value <= last if first <= last else not last < value < first
    return tests.get(sign, within)
