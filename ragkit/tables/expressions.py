"""Parts of a query, each both in SQL and in words. Values go in only as quoted literals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ragkit.tables.engine import quote_name, quote_value
from ragkit.tables.typed import TableColumn

Style = Literal["column", "fraction", "count", "percent", "plain", "month", "weekday"]

WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday".split()

_MAX_VALUES_IN_WORDS = 6
_COMPARISONS = {">": "above", "<": "below", ">=": "at least", "<=": "at most", "=": ""}
_FUNCTIONS = {
    "sum": ("SUM", "Total"),
    "mean": ("AVG", "Average"),
    "median": ("MEDIAN", "Median"),
    "deviation": ("STDDEV", "Standard deviation of"),
    "highest": ("MAX", "Highest"),
    "lowest": ("MIN", "Lowest"),
}
_DATE_PARTS = {
    "year": "YEAR({0})",
    "quarter": "YEAR({0}) || '-Q' || QUARTER({0})",
    "month": "SUBSTR({0}, 1, 7)",
    "week": "DATE({0}, 'weekday 0', '-6 days')",
    "day": "DATE({0})",
    "weekday": "CAST(STRFTIME('%w', {0}) AS INTEGER)",
    "hour": "CAST(STRFTIME('%H', {0}) AS INTEGER)",
}


@dataclass(frozen=True)
class Expression:
    """A value or a condition of a query.

    Attributes:
        sql: It in SQL.
        words: It in words, which also head its column in a result.
        columns: The columns that it reads. The first gives its currency or unit.
        style: How its values are shown. A `fraction` is in its column's unit, with more decimals.
        is_aggregate: Whether it has one value for many rows.
        operand: The value whose different values it counts.
    """

    sql: str
    words: str
    columns: tuple[TableColumn, ...] = ()
    style: Style = "column"
    is_aggregate: bool = False
    operand: "Expression | None" = None

    @property
    def is_column(self) -> bool:
        return len(self.columns) == 1 and self.sql == quote_name(self.columns[0].name)


ROW_COUNT = Expression("COUNT(*)", "Count", style="count", is_aggregate=True)
ROW_NUMBER = Expression("_rowid_", "place in the table", style="plain")


def field(column: TableColumn) -> Expression:
    return Expression(quote_name(column.name), column.heading, (column,))


def date_part(column: TableColumn, part: str) -> Expression:
    """Return the year, the month or the like in which a column's dates fall."""
    styles: dict[str, Style] = {"month": "month", "weekday": "weekday"}
    sql = _DATE_PARTS[part].format(quote_name(column.name))
    return Expression(sql, part.capitalize(), (column,), styles.get(part, "plain"))


def aggregate(function: str, value: Expression) -> Expression:
    sql, words = _FUNCTIONS[function]
    if value.columns[0].kind == "date":
        words = {"highest": "Latest", "lowest": "Earliest"}[function]
    style = value.style if function in ("sum", "highest", "lowest") else "fraction"
    label = (
        value.words if value.words.lower().startswith(words.lower()) else f"{words} {value.words}"
    )
    return Expression(f"{sql}({value.sql})", label, value.columns, style, True)


def count_filled(value: Expression) -> Expression:
    return Expression(
        f"COUNT({value.sql})", f"Count of {value.words}", value.columns, "count", True
    )


def count_distinct(value: Expression) -> Expression:
    words = f"Count of different {value.words}"
    return Expression(f"COUNT(DISTINCT {value.sql})", words, value.columns, "count", True, value)


def only_where(total: Expression, condition: Expression) -> Expression:
    """Return an aggregate of only the rows that pass a condition."""
    return replace(
        total,
        sql=f"{total.sql} FILTER (WHERE {condition.sql})",
        words=f"{total.words} where {condition.words}",
        columns=total.columns + condition.columns,
    )


def calculate(
    template: str, words: str, operands: Sequence[Expression], style: Style
) -> Expression:
    """Return arithmetic on aggregates, which stand in `template` as `{0}` and `{1}`."""
    columns = tuple(column for operand in operands for column in operand.columns)
    return Expression(template.format(*(it.sql for it in operands)), words, columns, style, True)


def compare(value: Expression, sign: str, bound: str | float | Expression) -> Expression:
    if not isinstance(bound, Expression):
        bound = Expression(quote_value(bound), _value_in_words(bound))
    words = " ".join(filter(None, [value.words, "is", _COMPARISONS[sign], bound.words]))
    return condition(f"{value.sql} {sign} {bound.sql}", words, value, bound)


def between(value: Expression, least: float, most: float) -> Expression:
    low, high = quote_value(least), quote_value(most)
    words = f"{value.words} is from {low} to {high}"
    return condition(f"{value.sql} BETWEEN {low} AND {high}", words, value)


def is_among(value: Expression, choices: Sequence[str | float]) -> Expression:
    if len(choices) == 1:
        return compare(value, "=", choices[0])
    shown = list(map(_value_in_words, choices))
    if len(choices) > _MAX_VALUES_IN_WORDS + 1:
        shown[_MAX_VALUES_IN_WORDS:] = [f"{len(choices) - _MAX_VALUES_IN_WORDS:,} others"]
    sql = f"{value.sql} IN ({', '.join(map(quote_value, choices))})"
    return condition(sql, f"{value.words} is {', '.join(shown[:-1])} or {shown[-1]}", value)


def has_text(value: Expression, text: str, place: str) -> Expression:
    """Return whether a value `contains`, `starts` with or `ends` with a text."""
    escaped = text.replace("!", "!!").replace("%", "!%").replace("_", "!_")
    pattern = {"contains": "%{}%", "starts": "{}%", "ends": "%{}"}[place].format(escaped)
    sql = f"{value.sql} LIKE {quote_value(pattern)}" + " ESCAPE '!'" * (escaped != text)
    verb = place if place == "contains" else f"{place} with"
    return condition(sql, f"{value.words} {verb} “{text}”", value)


def is_empty(value: Expression) -> Expression:
    return condition(f"{value.sql} IS NULL", f"{value.words} is empty", value)


def negate(test: Expression, *, keeps_empty: bool) -> Expression:
    """Return the opposite condition. With `keeps_empty`, a row with no value passes it."""
    is_simple = test.words.count(" is ") == 1
    words = test.words.replace(" is ", " is not ") if is_simple else f"not ({test.words})"
    has_gaps = keeps_empty and any(it.has_gaps for it in test.columns)
    sql = f"({test.sql}) IS NOT TRUE" if has_gaps else f"NOT ({test.sql})"
    return replace(test, sql=sql, words=words)


def any_of(tests: Sequence[Expression]) -> Expression:
    if len(tests) == 1:
        return tests[0]
    sql, words = " OR ".join(it.sql for it in tests), " or ".join(it.words for it in tests)
    return condition(f"({sql})", f"either {words}", *tests)


def all_of(tests: Sequence[Expression]) -> Expression:
    sql, words = (
        " AND ".join(it.sql for it in tests),
        " and ".join(it.words for it in tests if it.words),
    )
    return condition(sql, words, *tests)


def subquery(value: Expression, table: str, where: Expression | None = None) -> Expression:
    """Return one value of the whole table, or of the rows that pass a condition."""
    sql = f"SELECT {value.sql} FROM {quote_name(table)}" + (f" WHERE {where.sql}" if where else "")
    words = f"the {value.words}" + (f" where {where.words}" if where else "")
    return Expression(f"({sql})", words, value.columns)


def condition(sql: str, words: str, *parts: Expression) -> Expression:
    columns = tuple(column for part in parts for column in part.columns)
    return Expression(sql, words, columns, is_aggregate=any(it.is_aggregate for it in parts))


def _value_in_words(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.15g}"
