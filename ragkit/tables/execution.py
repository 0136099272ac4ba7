"""Run a plan, and give its result with all that is needed to check it."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ragkit.core.answers import QueryResult
from ragkit.core.drafts import DraftAnswer
from ragkit.tables import expressions
from ragkit.tables.display import align, format_result, format_value
from ragkit.tables.engine import Database
from ragkit.tables.expressions import Expression
from ragkit.tables.plan import Plan
from ragkit.tables.provenance import MAX_ROWS_CITED, cite_header, cite_rows, describe_use
from ragkit.tables.typed import TableColumn, TypedTable

MAX_ROWS_KEPT = 100
"""An answer holds so many rows of its result. Its query gives the rest."""

MAX_GROUPS_KEPT = 400
"""Of a grouped result it holds more, so that a chart has every day of a year."""

_MAX_CHARACTERS_KEPT = 20_000
_NEAREST_ROWS = 5
_MAX_TIES = 100
_MAX_YEARS_NAMED = 4
# Estimates of the chance of being right. docs/how-it-works/benchmarks.md has the measured ones.
_SCORE = 0.95
SCORE_WITH_A_DOUBT = 0.55
_SCORE_OF_A_LAST_RESORT = 0.45


def run_plan(plan: Plan, database: Database, rivals: Sequence[Plan] = ()) -> DraftAnswer:
    """Run a plan. If a rival plan for the same words gives another answer, that is a doubt."""
    other = _differing_rival(plan, rivals, database)
    plan, tie = _with_ties(_with_units_apart(_without_repeats(plan, database), database), database)
    result = database.query(plan.sql, MAX_GROUPS_KEPT if plan.grouped_by else MAX_ROWS_KEPT)
    used = _count(database, _unranked(plan).select("1"))
    doubts = [*plan.doubts, *plan.table.doubts, *(d for it in plan.columns for d in it.doubts)]
    if other:
        doubts.append(
            f"The question may also mean this, which gives another result: {other.words}."
        )
    if used != 1:
        doubts.append(plan.doubt_on_many_rows if used else plan.doubt_on_no_rows)
    doubts = list(dict.fromkeys(filter(None, doubts)))
    score = SCORE_WITH_A_DOUBT if doubts else _SCORE
    draft = DraftAnswer(
        kind="computed",
        score=_SCORE_OF_A_LAST_RESORT if plan.is_last_resort else score,
        calculation=f"{plan.words}. From {describe_use(plan.table, used)}.",
        query=plan.sql,
        doubts=doubts,
        warnings=[*filter(None, [tie]), *_years_warning(plan, database)],
    )
    answers = [row[0] if len(row) == 1 or not plan.lists_rows else "" for row in result.rows[:2]]
    if not plan.tests_rows and answers in ([], [None]) and not (plan.groups and answers):
        return replace(draft, declined=True, warnings=[_why_nothing(plan, used)], doubts=())
    rows = _rows_to_cite(plan, result, database)
    header = [output.words for output in plan.outputs]
    is_cell = plan.lists_rows and len(rows) == 1 and len(plan.asked) == 1 and not plan.order
    texts = _as_texts(plan, result, rows)
    return replace(
        draft,
        text=_in_words(plan, texts, count_rows(plan.sql, result, database)),
        kind="cell" if is_cell and not plan.tests_rows else "computed",
        citations=cite_rows(plan.table, rows) or cite_header(plan.table),
        table=shorten(replace(result, columns=header, texts=texts, grouped_by=plan.grouped_by)),
    )


def show_nearest_rows(
    table: TypedTable, cells: Sequence[tuple[TableColumn, Sequence[str | float]]], offset: int
) -> DraftAnswer:
    """Show the header, and the rows with most of these cells, or else those from an offset on."""
    matches = np.zeros(table.row_count)
    for column, values in cells:
        matches += np.array([value in values for value in column.typed.values])[column.codes]
    if matches.any():
        rows = np.flatnonzero(matches == matches.max())[:_NEAREST_ROWS].tolist()
    else:
        first = int(np.searchsorted(table.parts[0].ends, offset)) if len(table.parts) == 1 else 0
        rows = list(range(first, table.row_count)[:_NEAREST_ROWS])
    lines = [[column.text(row) for column in table.columns] for row in rows]
    text = "\n".join(align([[column.heading for column in table.columns], *lines]))
    return DraftAnswer(
        text=text, kind="passage", citations=cite_rows(table, rows) or cite_header(table)
    )


def shorten(result: QueryResult) -> QueryResult:
    """Drop a result's last rows while it is too long for an answer."""
    rows, length = [], 0
    for row in result.rows:
        if (length := length + len(str(row))) > _MAX_CHARACTERS_KEPT:
            break
        rows.append(row)
    truncated = result.truncated or len(rows) < len(result.rows)
    return replace(result, rows=rows, texts=result.texts[: len(rows)], truncated=truncated)


def count_rows(sql: str, result: QueryResult, database: Database) -> int:
    """Return how many rows a query gives, of which `result` has the first."""
    return _count(database, sql) if result.truncated else len(result.rows)


def _count(database: Database, sql: str) -> int:
    return database.integers(f"SELECT COUNT(*) FROM ({sql})")[0]


def _differing_rival(plan: Plan, rivals: Sequence[Plan], database: Database) -> Plan | None:
    @functools.cache
    def answer(sql: str, width: int) -> list[list[object]]:
        return [list(row[:width]) for row in database.query(sql, MAX_ROWS_KEPT).rows]

    def answer_of(each: Plan) -> list[list[object]]:
        return answer(each.sql, len(each.within) + len(each.asked))

    return next((rival for rival in rivals if answer_of(rival) != answer_of(plan)), None)


def _unranked(plan: Plan) -> Plan:
    """Return the plan of all the rows that pass its conditions."""
    return replace(plan, groups=(), having=(), order=None, limit=None)


def _without_repeats(plan: Plan, database: Database) -> Plan:
    """Give a value once if every row that was asked about has it, as a product's price."""
    if not plan.lists_rows or plan.order or plan.tests_rows or len(plan.shown) > 2:
        return plan
    once = replace(plan, distinct=True, shown=())
    is_repeated = len(database.query(once.sql, 2).rows) == 1 < len(database.query(plan.sql, 2).rows)
    return once if is_repeated and plan.asked[0].columns[0].kind == "number" else plan


def _with_units_apart(plan: Plan, database: Database) -> Plan:
    """Give each currency or unit its own result, since they cannot be added up or compared."""
    for column in (it for it in plan.columns if it.unit_column):
        unit = expressions.field(plan.table.column(column.unit_column))
        units = database.query(_unranked(plan).select(f"DISTINCT {unit.sql}"), 2).rows
        if len(units) < 2 or unit in plan.groups:
            continue
        is_compared = any(column in it.columns for it in (*plan.where, *plan.having))
        is_ranked = plan.order and column in plan.order.key.columns
        if is_compared or is_ranked or any(it.style == "percent" for it in plan.outputs):
            doubt = f"The column {column.heading} has several units or currencies, compared as one."
            plan = replace(plan, doubts=[*plan.doubts, doubt])
        if plan.lists_rows:
            plan = replace(plan, shown=[*plan.shown, unit])
        elif any(column in it.columns for it in plan.outputs):
            plan = replace(
                plan, asked=[*plan.groups, unit, *plan.asked], groups=[*plan.groups, unit]
            )
    return plan


def _with_ties(plan: Plan, database: Database) -> tuple[Plan, str]:
    """Lengthen a ranking by the rows that tie with its last, and say so."""
    if not (plan.order and plan.limit) or plan.within:
        return plan, ""
    key = plan.order.key
    longer = replace(plan, limit=plan.offset + plan.limit + _MAX_TIES, offset=0)
    keys = [value for (value,) in database.query(longer.select(key.sql)).rows if value is not None]
    end = plan.offset + plan.limit
    if not keys[plan.offset :]:
        return replace(plan, limit=0), ""
    if plan.offset and len(set(keys[:end])) < len(keys[:end]):
        plan = replace(plan, doubts=[*plan.doubts, "There is a tie before that place."])
    tied = keys[end:].count(keys[:end][-1])
    if tied == _MAX_TIES:
        return replace(
            plan, doubts=[*plan.doubts, f"Over {_MAX_TIES} rows tie by {key.words}."]
        ), ""
    limit = len(keys[plan.offset : end]) + tied
    return replace(plan, limit=limit), f"There is a tie by {key.words}." if tied else ""


def _years_warning(plan: Plan, database: Database) -> list[str]:
    """Say so if a month with no year has rows of several."""
    for test in (it for it in plan.where if it.sql.startswith("STRFTIME('%m")):
        year = f"DISTINCT SUBSTR({expressions.field(test.columns[0]).sql}, 1, 4)"
        years = sorted(str(it) for (it,) in database.query(_unranked(plan).select(year)).rows)
        if len(years) > 1:
            named = (
                ", ".join(years) if len(years) <= _MAX_YEARS_NAMED else f"{years[0]} to {years[-1]}"
            )
            return [f"The rows are of several years: {named}. Name a year to have only that one."]
    return []


def _why_nothing(plan: Plan, used: int) -> str:
    if not used and (where := expressions.all_of(plan.where).words):
        return f"There is no row where {where}."
    if plan.having:
        return f"For none is it so that {expressions.all_of(plan.having).words}."
    if plan.asked[0].style == "percent":
        return "There is no percentage of a figure that is missing, zero or negative."
    return f"There is no value for {plan.asked[0].words}."


def _rows_to_cite(plan: Plan, result: QueryResult, database: Database) -> list[int]:
    """Return the first rows that the result shows or, if it has groups, that those groups have."""
    most = max(MAX_ROWS_CITED, MAX_ROWS_KEPT)
    if not plan.lists_rows:
        where = list(plan.where)
        if (plan.limit or plan.having) and not plan.counts_groups:
            for index, output in enumerate(plan.outputs):
                labels = [it for row in result.rows if (it := row[index]) is not None]
                if labels and not output.is_aggregate:
                    where.append(expressions.is_among(output, labels))
        plan = replace(_unranked(plan), where=where)
    plan = replace(plan, limit=min(most, most if plan.limit is None else plan.limit))
    return [rowid - 1 for rowid in database.integers(plan.select("_rowid_"))]


def _as_texts(plan: Plan, result: QueryResult, rows: Sequence[int]) -> list[list[str]]:
    outputs, table = plan.outputs, plan.table

    def show(output: Expression, value: str | float | None, place: int) -> str:
        if plan.lists_rows and output.is_column:  # A cell is shown as it is written.
            column = output.columns[0]
            is_scaled = table.unit and column.kind == "number" and not column.holds_years
            if not (is_scaled and value is not None):
                return column.text(rows[place])
            output = replace(output, sql="")
        return format_value(value, output, table.unit)

    return [
        [show(output, value, place) for output, value in zip(outputs, row, strict=True)]
        for place, row in enumerate(result.rows)
    ]


def _in_words(plan: Plan, texts: Sequence[Sequence[str]], count: int) -> str:
    if plan.tests_rows and not texts:
        return "No."
    header = [it.words for it in plan.outputs]
    text = format_result(header, texts, len({*plan.within, *plan.asked}), count)
    return f"Yes.\n{text}" if plan.tests_rows else text
