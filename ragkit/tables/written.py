"""Run a query that a language model wrote, and check it against the question and the cells."""

import difflib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ConfigError
from ragkit.core.text import fold
from ragkit.tables.display import format_result, format_value
from ragkit.tables.engine import Database, quote_value
from ragkit.tables.execution import (
    MAX_GROUPS_KEPT,
    MAX_ROWS_KEPT,
    SCORE_WITH_A_DOUBT,
    count_rows,
    shorten,
)
from ragkit.tables.parsed import ParsedQuery
from ragkit.tables.planner.mentions import Mention
from ragkit.tables.provenance import cite_header, cite_rows, describe_use

_SCORE = 0.9
_MAX_CELLS_COMPARED = 5000


def run_written(sql: str, database: Database, mentions: Sequence[Mention]) -> DraftAnswer:
    """Run a model's query. `mentions` are what code takes the question's phrases to stand for.

    Raises:
        ConfigError: The query has a fault that its writer may mend.
        LimitError: It takes too long.
    """
    query = ParsedQuery(sql, database.tables)
    if name := query.ungrouped_column():
        raise ConfigError(f"It has {name} beside an aggregate, but no GROUP BY.")
    result = database.query(query.sql, MAX_GROUPS_KEPT if query.grouped_by else MAX_ROWS_KEPT)
    _require_real_cells(query)
    used = query.find_rows(database)
    doubts = [*_find_omissions(query, mentions), *_doubt_columns(query)]
    uses = " and ".join(describe_use(table, len(rows)) for table, rows in used.items())
    draft = DraftAnswer(
        kind="computed",
        score=SCORE_WITH_A_DOUBT if doubts else _SCORE,
        calculation=f"{query.words}. From {uses}." if uses else f"{query.words}.",
        query=query.sql,
        doubts=doubts,
    )
    if all(value is None for row in result.rows for value in row):
        return replace(draft, declined=True, doubts=(), warnings=["The query found no rows."])
    if result.rows == [[0]]:
        draft = replace(draft, doubts=[*doubts, "The query found no rows."])
    outputs, unit = query.outputs(result.columns), query.tables[0].unit
    shown = [
        [format_value(value, output, unit) for output, value in zip(outputs, row, strict=True)]
        for row in result.rows
    ]
    header, count = [it.words for it in outputs], count_rows(query.sql, result, database)
    citations = [it for table, rows in used.items() for it in cite_rows(table, rows)]
    return replace(
        draft,
        text=format_result(header, shown, len(header), count),
        citations=citations or cite_header(query.tables[0]),
        table=shorten(replace(result, columns=header, texts=shown, grouped_by=query.grouped_by)),
    )


def _require_real_cells(query: ParsedQuery) -> None:
    """Refuse a text that no cell has, since it would silently match nothing."""
    for column, text in query.compared_texts():
        cells = list(map(str, column.distinct))
        if text not in cells and text.lower() not in map(str.lower, cells):
            near = difflib.get_close_matches(text, cells[:_MAX_CELLS_COMPARED], 3, 0.4)
            hint = f" It has {', '.join(map(quote_value, near))}." if near else ""
            raise ConfigError(f"No {column.name} is {quote_value(text)}.{hint}")


def _find_omissions(query: ParsedQuery, mentions: Sequence[Mention]) -> Iterator[str]:
    """Yield a doubt for each cell, number or negation that the question and the query differ in."""
    literals = [fold(literal).strip("%") for literal in query.literals]
    numbers = {float(it) for it in re.findall(r"\d+(?:\.\d+)?", " ".join(literals))}
    for mention in mentions:
        if mention.has("cell") and not mention.doubt:
            wanted = {fold(mention.text), *(fold(str(cell)) for cell in mention.cells)}
            is_there = not wanted.isdisjoint(literals)
        elif mention.has("number") and mention.figure:
            is_there = not numbers.isdisjoint({abs(mention.figure.value) + it for it in (0, -1)})
        elif mention.has("period"):
            is_there = any(it.kind == "date" or it.holds_years for it in query.columns) and bool(
                numbers
            )
        elif mention.has("column") and not mention.doubt and mention.has("measure"):
            is_there = mention.column in query.columns
        else:
            is_there = query.can_negate or not mention.has("not", "without")
        if not is_there:
            yield f"The query does not seem to use “{mention.text}”."
    named = {fold(str(it)) for mention in mentions for it in (mention.text, *mention.cells)}
    for column, text in query.compared_texts():
        if fold(text) not in named:
            yield f"The query tests {column.heading} for “{text}”, which the question does not say."
    if query.is_compound:
        yield "The result joins the rows of several queries, so see which is which."
    if unclear := [it.text for it in mentions if it.doubt or it.has("unknown", "unplaced")]:
        listed = ", ".join(f"“{word}”" for word in unclear)
        yield f"The table has no {listed}, so check that the query means what you do."


def _doubt_columns(query: ParsedQuery) -> Iterator[str]:
    names = {column.name for column in query.columns}
    for column in query.columns:
        yield from column.doubts
        if column.unit_column and column.unit_column not in names:
            yield f"The column {column.heading} has several units or currencies, taken as one."
    yield from (doubt for table in query.tables for doubt in table.doubts)
