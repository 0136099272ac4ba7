"""Find the tables that may answer a question: those of the hits, and those with a row for it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragkit.answering.evidence import Evidence
from ragkit.answering.question import Question, label_terms
from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Table

_MAX_OF_HITS = 8
_NEAR_A_HIT = 200  # In characters. A hit may be only the sentence that introduces a table.
_MAX_BY_LABEL = 5  # in each document
_RANK_BY_LABEL = 2  # Such a table counts as much as the third hit.
_MAX_ROWS_SCANNED = 200
_MAX_LABEL_LENGTH = 120


def find_tables(
    evidence: Sequence[Evidence], named: Sequence[Evidence]
) -> list[tuple[Evidence, Table]]:
    """Return tables with their evidence. `named` has a piece of each document to look through.

    A search ranks the prose about a figure above the statement that has it, since that is mostly
    other figures. So a document's tables are also looked through for a row with the right label.
    """
    found: dict[tuple[str, int], tuple[Evidence, Table]] = {}
    for item in evidence:
        for table in item.document.tables if item.document else ():
            if (
                table.start < item.hit.end + _NEAR_A_HIT
                and item.hit.start < table.end
                and len(found) < _MAX_OF_HITS
            ):
                found.setdefault((item.hit.source, table.start), (item, table))
    for item in named:
        for _, table in _find_by_label(item):
            hit = replace(item.hit, context="", start=table.start, end=table.end)
            found.setdefault(
                (hit.source, table.start), (replace(item, hit=hit, rank=_RANK_BY_LABEL), table)
            )
    return list(found.values())


def _find_by_label(item: Evidence) -> Iterator[tuple[Document, Table]]:
    if (document := item.document) is None or not item.question.subject:
        return
    fits = {table: _best_fit(document, table, item.question) for table in document.tables}
    best = max(fits.values(), default=0)
    tables = [table for table, fit in fits.items() if fit == best > 0.5]
    # Of tables that fit equally, the longest is the full statement, and not a segment's.
    for table in sorted(tables, key=lambda table: table.start - table.end)[:_MAX_BY_LABEL]:
        yield document, table


def _best_fit(document: Document, table: Table, question: Question) -> float:
    """Return how well the best label fits: 1 if it has the question's subject and nothing else."""
    allowed, best = {"total", *(word.term for word in question.words)}, 0.0
    rows = row_spans(document.text, table.start, table.end)
    for (start, end), _ in zip(rows, range(_MAX_ROWS_SCANNED), strict=False):
        label = (
            document.text[start : min(end, start + _MAX_LABEL_LENGTH)]
            .lstrip("| ")
            .partition("|")[0]
        )
        if (terms := label_terms(label)) and not allowed.isdisjoint(terms):
            share = sum(term in allowed for term in terms) / len(terms)
            best = max(best, share * question.coverage(terms))
    return best
