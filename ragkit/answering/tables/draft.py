"""The one way from the answer pipeline into the table code."""

from ragkit.answering.evidence import Rerank
from ragkit.answering.findings import Findings
from ragkit.answering.tables.planning import TableQuestion
from ragkit.answering.tables.records import draft_from_records, explain_failure
from ragkit.answering.tables.statements.candidates import draft_from_statements
from ragkit.core.drafts import DraftAnswer

_LIKELY = 0.7  # On a statement, a less likely result from its cells yields to a query.


def draft_from_tables(findings: Findings, rerank: Rerank) -> DraftAnswer | None:
    """Return the likeliest answer from a table, a reason to decline, or None if no table fits."""
    return draft_by_code(findings, TableQuestion(findings), rerank)


def draft_by_code(findings: Findings, asked: TableQuestion, rerank: Rerank) -> DraftAnswer | None:
    """Choose between a query on records and arithmetic on the cells of a statement."""
    queried = draft_from_records(asked)
    is_clear = queried and not queried.doubts and not asked.is_on_a_statement
    if is_clear or not findings.is_english:  # An English question may be on any language's cells.
        return queried
    from_cells = draft_from_statements(findings, rerank)
    if from_cells and any(map(asked.is_in_a_glossary, from_cells.citations)):
        from_cells = None
    if from_cells and not from_cells.declined and (asked.is_on_a_statement or not queried):
        is_outdone = (
            queried and not (queried.doubts or queried.declined) and from_cells.score < _LIKELY
        )
        return queried if is_outdone else from_cells
    return queried or from_cells or explain_failure(asked)
