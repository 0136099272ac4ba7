"""Answer by a query that code plans, on the table of records that fits the question best."""

from dataclasses import replace

from ragkit.answering.tables.planning import TableQuestion
from ragkit.core.drafts import DraftAnswer
from ragkit.tables.execution import run_plan, show_nearest_rows
from ragkit.tables.plan import Plan
from ragkit.tables.planner.planner import Planned
from ragkit.tables.provenance import cite_header, describe_source
from ragkit.tables.unions import is_a_series

_AS_FITTING = 0.25  # Another table whose plan costs only so much more may be the one that is meant.


def draft_from_records(asked: TableQuestion) -> DraftAnswer | None:
    """Run the plan that fits best. If another table fits as well and differs, that is a doubt."""
    if not asked.understood:
        return None
    best, *others = asked.understood
    draft = _run(best, asked)
    others = [it for it in others if it.table.is_unpivoted == best.table.is_unpivoted]
    for other in (it for it in others if it.cost - best.cost <= _AS_FITTING):
        rival = _run(other, asked)
        if draft.declined:
            draft = rival
        elif rival.table and draft.table and rival.table.rows != draft.table.rows:
            doubt = f"The result is another for {describe_source(other.table)}. Name the table."
            return replace(draft, doubts=[*draft.doubts, doubt])
    return draft


def explain_failure(asked: TableQuestion) -> DraftAnswer | None:
    """Name the words that stopped the plan, and show the nearest rows in place of a figure."""
    planned = asked.nearest
    if not (planned and asked.is_on_records) or planned.table.has_prose:
        return None
    source = describe_source(planned.table)
    if not planned.table.row_count:
        return DraftAnswer(declined=True, warnings=[f"There are no rows in {source}."])
    if names := _absent_names(planned):
        return DraftAnswer(declined=True, warnings=[f"There is no {names} in {source}."])
    if not any(it.column and not it.doubt for it in planned.mentions) and planned.not_understood:
        reason = f"The question has no word of the columns or cells of {source}."
        return DraftAnswer(declined=True, warnings=[reason])
    words = ", ".join(f"“{word}”" for word in dict.fromkeys(planned.not_understood))
    doubt = (
        f"Not understood for {source}: {words or 'the question'}. So nothing was computed. "
        "Use the table's own words, or ask a language model."
    )
    cells = [(it.own_column, it.cells) for it in planned.mentions if it.has("cell")]
    draft = show_nearest_rows(planned.table, cells, asked.findings.evidence[0].start)
    return replace(draft, doubts=[doubt])


def _run(planned: Planned, asked: TableQuestion) -> DraftAnswer:
    table = planned.table
    if planned.plan is None:
        headings = ", ".join(column.heading for column in table.columns)
        text = f"{len(table.columns)} columns: {headings}"
        calculation = f"The header of {describe_source(table)}."
        return DraftAnswer(
            text=text,
            kind="computed",
            citations=cite_header(table),
            score=1,
            calculation=calculation,
        )
    return run_plan(
        _with_union_doubt(planned.plan), asked.catalog.database([table]), planned.rivals
    )


def _with_union_doubt(plan: Plan) -> Plan:
    """Doubt a result from several files, unless they are parted by time or the plan parts them."""
    table = plan.table
    if len(table.parts) == 1 or table.columns[-1] in plan.columns or is_a_series(table):
        return plan
    doubt = f"The rows of {describe_source(table)} were taken together. Name one to have only it."
    return replace(plan, doubts=[*plan.doubts, doubt])


def _absent_names(planned: Planned) -> str:
    """Return the unknown words that are names, or that would make a known label another one."""
    mentions, names = planned.mentions, []
    for word in mentions:
        qualifies = any(it.has("partial") and it.start == word.end for it in mentions)
        is_name = word.start > 0 and not word.text.islower() and word.text[0].isalpha()
        if word.has("unknown", "unplaced") and (qualifies or is_name):
            names.append(word.text)
    return " ".join(names)
