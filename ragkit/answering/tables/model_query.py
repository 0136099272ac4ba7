"""Have a language model write the query for a question that code is not sure of."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from ragkit.answering.checks import CONFIDENT
from ragkit.answering.findings import Findings
from ragkit.answering.tables.draft import draft_by_code
from ragkit.answering.tables.planning import TableQuestion
from ragkit.answering.tables.records import explain_failure
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ConfigError, LimitError
from ragkit.core.events import Run
from ragkit.core.messages import Message, as_messages
from ragkit.core.runs import without_streaming
from ragkit.llms import Model
from ragkit.prompts.hub import built_in_prompt
from ragkit.tables.descriptions import define_for_a_model
from ragkit.tables.engine import without_fence
from ragkit.tables.planner.mentions import Mention
from ragkit.tables.planner.planner import Planned
from ragkit.tables.typed import TableColumn, TypedTable

_MAX_TABLES = 5
_MAX_LABELS = 6
_TRIES = 2
_GOOD_GUESS = 0.5  # A small model is not asked to better code's plan with such a score.
_COMPUTING = ("count", "sum", "mean", "median", "share", "extreme", "difference", "change", "ratio")
# One statement, with FROM before WHERE. A semicolon or a blank line ends it, and so any comment.
_ONE_SELECT = r"""start: SQL
SQL: /(SELECT|WITH) ([^;`\n]+\n?)+[;\n]?/ & ~/SELECT [^F]*WHERE[^`]*/"""


def draft_with_model(findings: Findings, model: Model) -> Run[DraftAnswer | None]:
    """Answer from a table by code or by a model's query, or return None to have passages read."""
    asked = TableQuestion(findings)
    by_code = draft_by_code(findings, asked, lambda question, texts: None)
    if by_code and by_code.score >= CONFIDENT and not (by_code.doubts or by_code.declined):
        return by_code
    planned = asked.understood[0] if asked.understood and not asked.is_on_a_statement else None
    if not (asked.is_on_records or (planned and by_code and by_code.query)):
        return None
    planned = planned or min(asked.tried, key=lambda it: it.cost)
    if planned.table.has_prose and not any(it.has(*_COMPUTING) for it in planned.mentions):
        return None
    has_result = by_code and by_code.table and not by_code.declined
    if by_code and has_result and by_code.score >= _GOOD_GUESS and model._is_constrained:
        return by_code
    written = yield from _write_query(asked, planned, model)
    if written is None or (written.declined and has_result):
        return by_code or explain_failure(asked) or DraftAnswer(declined=True)
    return _with_second_opinion(written, by_code) if by_code and has_result else written


def _write_query(asked: TableQuestion, planned: Planned, model: Model) -> Run[DraftAnswer | None]:
    """Run the model's query. If it has a fault, tell the model that and try once more."""
    from ragkit.tables.written import run_written

    tables = _choose_tables(asked, planned)
    text = _define(tables, asked, not model._is_constrained)
    while len(tables) > 1 and model.count_tokens(text) > model.prompt_room // 2:
        text = _define(tables := tables[:-1], asked, not model._is_constrained)
    values = {"tables": text, "question": asked.findings.typed}
    mentions = _mentions_on(tables, asked, planned)
    messages = list(as_messages(built_in_prompt("table-query").for_model(model).invoke(values)))
    writer = model._with_short_replies()
    if model._traits().enforces == "grammar":
        writer = writer._held_to(grammar=_ONE_SELECT)
    for _ in range(_TRIES if model.style == "chat" else 1):
        reply = yield from without_streaming(writer.run(messages))
        try:
            return run_written(without_fence(reply.text), asked.catalog.database(tables), mentions)
        except (ConfigError, LimitError) as error:
            messages += [
                Message("assistant", reply.text),
                Message("user", f"{error} Write it again."),
            ]
    return None


def _choose_tables(asked: TableQuestion, planned: Planned) -> list[TypedTable]:
    """Return the most fitting table, and those that have something else of the question."""
    explained = {it.start for it in planned.mentions if it.column or it.has("subject")}
    others = (
        it.table
        for it in asked.tried
        if any(
            (m.column or m.has("subject")) and not m.doubt and m.start not in explained
            for m in it.mentions
        )
    )
    tables = [planned.table, *others]
    return list(dict.fromkeys([*tables, *asked.catalog.joining(tables)]))[:_MAX_TABLES]


def _mentions_on(
    tables: Sequence[TypedTable], asked: TableQuestion, planned: Planned
) -> list[Mention]:
    """Return a question's mentions. One that the first table lacks may be another's."""
    linked = [
        mention
        for other in asked.tried
        for mention in other.mentions
        if other.table in tables and mention.has("cell", "column", "subject") and not mention.doubt
    ]

    def meaning(word: Mention) -> Mention:
        is_unclear = word.doubt or word.has("unknown", "unplaced")
        return next((it for it in linked if is_unclear and it.start <= word.start < it.end), word)

    return list(map(meaning, planned.mentions))


def _define(tables: Sequence[TypedTable], asked: TableQuestion, shows_labels: bool) -> str:
    """Define tables with the cells that the question names, and say how they join."""
    named: dict[TableColumn, list[str | float]] = defaultdict(list)
    for mention in (it for planned in asked.tried for it in planned.mentions if it.has("cell")):
        named[mention.own_column] += mention.cells
    if shows_labels:
        for column in (it for table in tables for it in table.columns if it.kind == "text"):
            named[column] += column.distinct if len(column.distinct) <= _MAX_LABELS else ()
    joins = (
        f"-- JOIN ON {first.name}.{it.name} = {second.name}.{other.name}"
        for first, second in combinations(tables, 2)
        for it in first.columns
        for other in second.columns
        if _are_joined(it, other)
    )
    return "\n".join([*(define_for_a_model(table, named) for table in tables), *joins])


def _are_joined(first: TableColumn, second: TableColumn) -> bool:
    """Tell whether two columns have one name, and one of them is a key to the other's values."""
    is_key = first.name == second.name and (first.is_unique or second.is_unique)
    return is_key and not set(first.distinct).isdisjoint(second.distinct)


def _with_second_opinion(written: DraftAnswer, by_code: DraftAnswer) -> DraftAnswer:
    """Doubt a model's result if code's best guess is another."""
    assert written.table
    assert by_code.table
    ours, theirs = ({row[0] for row in it.rows} for it in (by_code.table, written.table))
    if ours == theirs:
        return written
    doubt = f"The question may also mean this, which gives another result: {by_code.calculation}"
    return replace(written, doubts=[*written.doubts, doubt])
