"""The rules that turn numbers and periods into conditions on rows."""

from dataclasses import replace

from ragkit.loaders.tables.numbers import Figure
from ragkit.tables import expressions
from ragkit.tables.planner.mentions import Mention, Reading, Rewritten, rule
from ragkit.tables.planner.rules.filters import is_asked_for, make_filter
from ragkit.tables.planner.rules.times import period_condition
from ragkit.tables.planner.vocabulary import is_plural
from ragkit.tables.typed import TableColumn

SIGNS = {"above": ">", "below": "<", "at_least": ">=", "at_most": "<=", "equals": "="}
SIGNS |= {"after": ">", "before": "<", "since": ">=", "until": "<=", "or_more": ">="}
SIGNS |= {"or_less": "<="}
COMPARISONS = ("difference", "shortfall", "change", "decrease", "ratio")

_SIZE = "above|below|at_least|at_most|equals"
_TIME = "after|before|since|until"
_MAX_LIMIT = 1_000_000
_OPEN = "or_more|or_less"


@rule("top:top|bottom|first|last|highest|lowest size:number extreme:extreme?")
def limit_after(
    reading: Reading, top: Mention, size: Mention, extreme: Mention | None
) -> Rewritten:
    """Read `top 3`, and `top 3 cheapest`."""
    if not (_is_size(size) and size.is_attached) or (extreme and not top.has("top")):
        return None
    return [size.becomes("limit"), extreme] if extreme else [top, size.becomes("limit")]


@rule("size:number noun:label|subject? extreme:extreme|commonest|rarest")
def limit_before(
    reading: Reading, size: Mention, noun: Mention | None, extreme: Mention
) -> Rewritten:
    """Read `the 3 largest`, `3 customers with the most` and `the second highest`."""
    is_value = size.is_attached and reading.follows(size, "column", "subject", *SIGNS)
    if not _is_size(size) or is_value or not (noun or extreme.is_attached):
        return None
    return [size.becomes("offset" if size.has("ordinal") else "limit"), noun, extreme]


@rule("first:period joint:and|or|to|comma|than|apart second:period")
def shared_year(reading: Reading, first: Mention, joint: Mention, second: Mention) -> Rewritten:
    """Read `January to March 2024` with that year for both."""
    assert first.period
    assert second.period
    if first.period.has_year or not second.period.has_year or second.period.is_whole_years:
        return None
    return [replace(first, period=first.period.in_year(second.period.first.year)), joint, second]


@rule(
    "before:column? no:not? between low:number|period and|to high:number|period after:column?",
    "before:column? no:not? low:number|period to|until high:number|period after:column?",
)
def between(
    reading: Reading,
    before: Mention | None,
    no: Mention | None,
    low: Mention,
    high: Mention,
    after: Mention | None,
) -> Rewritten:
    if reading.all(*COMPARISONS) or not _fits(reading, before, after):
        return None
    named = before or after
    if low.period and high.period and not _is_value_of(named, low, reading):
        start, end = low.period, high.period
        if start.has_year:
            start, end = sorted((start, end.in_year(start.first.year)), key=lambda it: it.first)
        span = replace(low, period=replace(start, last=end.last))
        return _in_period(reading, span, "=", named, no, "bound")
    if not (low.figure and high.figure and (column := _column_for(high, named, reading))):
        return None
    ends = [high.figure._replace(value=low.figure.value), high.figure]
    least, most = sorted(_in_unit(end, column, reading) for end in ends)
    return make_filter(
        low, expressions.between(expressions.field(column), least, most), no, "bound"
    )


@rule(
    f"no:not|without? sign:{_SIZE} number:number noun:subject|label",
    f"no:not|without? number:number noun:subject|label sign:{_OPEN}",
    f"no:not|without? number:number sign:{_OPEN} noun:subject|label",
    f"count noun:subject|label no:not? sign:{_SIZE} number:number",
)
def bound_on_count(
    reading: Reading, no: Mention | None, sign: Mention, number: Mention, noun: Mention
) -> Rewritten:
    """Read `with more than 2 orders`, which is a condition on groups."""
    first = min(noun, sign, number, key=lambda it: it.start)
    has_group = any(it.has("label", "who") for it in reading.before(first))
    is_value = noun.has("label") and noun.own_column.kind == "number" and not noun.has("part")
    if not (has_group and noun.is_attached and number.figure) or is_value or sign.column:
        return None
    count = expressions.count_distinct(noun.value) if noun.has("label") else expressions.ROW_COUNT
    test = expressions.compare(count, SIGNS[sign.operation], number.figure.value)
    return make_filter(number, test, no, "having")


@rule(
    f"total:sum|mean column:measure? no:not? sign:{_SIZE} number:number",
    f"column:measure no:not? sign:{_SIZE} number:number total:sum|mean",
    f"no:not? sign:{_SIZE} number:number column:measure? total:sum|mean",
)
def bound_on_total(
    reading: Reading,
    total: Mention,
    column: Mention | None,
    no: Mention | None,
    sign: Mention,
    number: Mention,
) -> Rewritten:
    """Read `customers whose total amount is above 500`, which is a condition on groups."""
    has_group = any(
        it.has("label", "who") for it in reading.before(min(total, sign, key=lambda it: it.start))
    )
    is_own = total.start < sign.start or not any(it.has("measure") for it in reading.after(total))
    if not (
        has_group and is_own and number.figure and (found := _column_for(number, column, reading))
    ):
        return None
    value = expressions.aggregate(total.operation, expressions.field(found))
    test = expressions.compare(
        value, SIGNS[sign.operation], _in_unit(number.figure, found, reading)
    )
    return make_filter(number, test, no, "having")


@rule(
    f"no:not|without? sign:{_SIZE} before:column number:number",
    f"before:column? no:not|without? sign:{_SIZE}|{_TIME} number:number|period after:column?",
    f"before:column? number:number|period after:column? sign:{_OPEN}",
    f"number:number sign:{_OPEN} after:column",
)
def bound(
    reading: Reading,
    before: Mention | None,
    no: Mention | None,
    sign: Mention,
    number: Mention,
    after: Mention | None,
) -> Rewritten:
    """Read a comparison such as `amount above 100`, `older than 30` or `before March`."""
    is_open_before_its_noun = (
        sign.has("or_more", "or_less")
        and not (before or after)
        and any(it.has("measure") and it.start == sign.end for it in reading.after(sign))
    )
    if not _fits(reading, before, after) or is_open_before_its_noun:
        return None
    named, symbol = before or after, SIGNS[sign.operation]
    is_time = sign.has(*_TIME.split("|")) or (
        named.has("time") if named else sign.has("or_more", "or_less")
    )
    if number.period and (is_time or not number.figure):
        return _in_period(reading, number, symbol, named, no, "bound")
    if not number.is_attached:
        return None  # as in `higher in 2023`
    if named is None and any(
        it.has("label") and not (is_plural(it.text) or reading.follows(it, "which"))
        for it in reading.before(no or sign)[-1:]
    ):
        reading.guess(f"{number.text} was not compared with the column before it, which has texts.")
    if named is None and sign.column in reading.profile.measures:
        named = sign
    elif named is None and (sign.column or sign.has("needs_column")):
        return None  # `older than 30` cannot be told from a date of birth.
    if not (number.figure and (column := _column_for(number, named, reading))):
        return None
    value = _in_unit(number.figure, column, reading)
    test = expressions.compare(expressions.field(column), symbol, value)
    return make_filter(replace(number, operation=symbol), test, no, "bound")


@rule("sign:sign column:measure", "column:measure sign:sign")
def signed(reading: Reading, sign: Mention, column: Mention) -> Rewritten:
    """Read `a negative balance`."""
    return make_filter(
        sign, expressions.compare(column.value, SIGNS[sign.operation], 0), None, "bound"
    )


@rule("before:time? no:not? time:period after:time?")
def period(
    reading: Reading,
    before: Mention | None,
    no: Mention | None,
    time: Mention,
    after: Mention | None,
) -> Rewritten:
    """Read `in March`, `hired in 2015` or `the year 2024`."""
    is_noun = (
        before and before.has("part") and not time.is_attached
    )  # as in `the hottest day in May`
    is_value = time.figure and time.is_attached and reading.follows(time, "subject", "label")
    if is_noun or (is_value and not before) or not _fits(reading, before, after):
        return None
    return _in_period(reading, time, "=", before or after, no, "equal")


@rule("before:column|subject no:not? number:number", "number:number after:column")
def equal(
    reading: Reading,
    before: Mention | None,
    no: Mention | None,
    number: Mention,
    after: Mention | None,
) -> Rewritten:
    """Read `grade 9`, `order 1005` or `8 cylinders`."""
    named = before or after
    if not (named and named.column and number.figure) or named.column.kind == "date":
        return None
    if not _fits(reading, before, after) or (named.has("subject") and not number.is_attached):
        return None
    column = named.column
    if column.kind == "text" and not reading.profile.is_identifier(column):
        return None
    value = number.text if column.kind == "text" else _in_unit(number.figure, column, reading)
    if value not in column.distinct:
        if after or (number.period and not number.is_attached):
            return None
        reading.cost += 0.4
    test = expressions.compare(expressions.field(column), "=", value)
    return make_filter(replace(number, cells=(value,), period=None), test, no, "equal")


@rule("other:equal|unequal joint:and|or|comma last:and|or? number:number")
def another_number(
    reading: Reading, other: Mention, joint: Mention, last: Mention | None, number: Mention
) -> Rewritten:
    """Read the 10 of `grade 9 or 10`."""
    if not (other.figure and number.figure and other.own_column.kind == "number"):
        return None
    value = _in_unit(number.figure, other.own_column, reading)
    test = expressions.compare(expressions.field(other.own_column), "=", value)
    return [other, last or joint, make_filter(replace(number, cells=(value,)), test, None, "equal")]


def _fits(reading: Reading, before: Mention | None, after: Mention | None) -> bool:
    """Tell whether the columns around a number may be the one that it is a value of."""
    if before and after:
        return before.column is after.column
    if before:
        return not (before.has("label", "subject") and is_asked_for(before, reading))
    return after is None or after.is_attached


def _is_size(number: Mention) -> bool:
    figure = number.figure
    is_whole = figure and figure == Figure(int(figure.value)) and 1 <= figure.value <= _MAX_LIMIT
    return bool(is_whole and not number.period)


def _is_value_of(named: Mention | None, number: Mention, reading: Reading) -> bool:
    """Tell whether a number that may be a year is rather a value of the measure next to it."""
    if not (named and named.has("measure") and number.figure):
        return False
    if reading.profile.is_near_its_years(number.figure.value):
        if _spans(named.own_column, number.figure.value):
            reading.guess(f"{number.text} was taken for a year.")
        return False
    return True


def _spans(column: TableColumn, number: float) -> bool:
    return bool(column.distinct) and float(min(column.distinct)) <= number <= float(
        max(column.distinct)
    )


def _in_period(
    reading: Reading, time: Mention, sign: str, named: Mention | None, no: Mention | None, kind: str
) -> Mention | None:
    assert time.period
    profile = reading.profile
    if named and not named.has("time"):
        return None
    columns = [it for it in profile.times if it.kind == "date" or time.period.has_year]
    mentioned = [it.column for it in (named, *reading.mentions) if it and it.column in columns]
    column = next(iter(mentioned or columns), None)
    if (test := period_condition(time.period, sign, column, profile)) is None:
        return None
    if column and not mentioned and len([it for it in columns if it.kind == column.kind]) > 1:
        reading.guess(f"“{time.text}” was compared with the column {column.heading}.")
    return make_filter(replace(time, operation=sign), test, no, f"{kind} dated")


def _column_for(number: Mention, named: Mention | None, reading: Reading) -> TableColumn | None:
    """Choose the column that a number is compared with, by its unit if none is named."""
    assert number.figure
    profile, figure = reading.profile, number.figure
    if named:
        is_identifier = named.has("label") and not named.has("time") and named.text.endswith("s")
        return None if named.own_column.kind != "number" or is_identifier else named.column
    likely = [it for it in profile.measures if profile.factor(figure, it)]
    if figure.currency and not likely:
        likely = [it for it in profile.measures if profile.says(it, "money")]
    if any(it.has("subject") and it.start == number.end for it in reading.after(number)):
        likely = likely or [it for it in profile.measures if profile.says(it, "quantity")]
    likely = likely or profile.measures
    earlier = [it for it in reading.before(number) if it.has("bound", "measure")]
    if earlier and earlier[-1].has("bound") and earlier[-1].column in likely:
        return earlier[-1].column
    mentioned = [it.column for it in reading.all("measure") if it.column in likely]
    spanning = [it for it in likely if _spans(it, figure.value)]
    ranked = [*mentioned, *(spanning if len(spanning) == 1 else []), *profile.amounts]
    if (
        column := next(
            (it for it in ranked if it in likely), likely[0] if len(likely) == 1 else None
        )
    ) is None:
        return None
    if len(likely) > 1 and not (spanning == [column] and column in (*mentioned, *profile.amounts)):
        reading.guess(f"{number.text} was compared with the column {column.heading}.", 0.5)
    return column


def _in_unit(figure: Figure, column: TableColumn, reading: Reading) -> float:
    """Return a number in a column's unit and scale."""
    factor, scale = reading.profile.factor(figure, column), reading.profile.scale_of(column)
    has_own = column.typed.currency or column.typed.unit or column.unit_column
    if factor is None and (figure.unit or (figure.currency and has_own)):
        unit = figure.currency + figure.unit
        reading.guess(f"The column {column.heading} was taken to be in {unit}.")
    if scale > 1 and figure.value > max(scale / 10, *map(float, column.distinct)):
        return figure.value / scale
    return figure.value * (factor or 1)
