"""Find the statements that may answer a question: those of the hits, and any with its row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings
from ragkit.answering.question import Question, label_terms
from ragkit.core.cells import row_spans
from ragkit.core.documents import Document, Table
from ragkit.loaders.tables.captions import is_only_a_unit
from ragkit.retrievers.names import find_years
from ragkit.tables.catalog import is_spreadsheet
from ragkit.tables.reading import read_header

_MAX_OF_HITS = 8
_NEAR_A_HIT = 200  # In characters. A hit may be only the sentence that introduces a table.
_MAX_BY_LABEL = 5  # in each document
_RANK_BY_LABEL = 2  # Such a table counts as much as the third hit.
_MAX_ROWS_SCANNED = 200
_MAX_LABEL_LENGTH = 120
_MAX_STATEMENT_CHARACTERS = 500_000
_MAX_OTHER_CHARACTERS = 20_000


def is_statement(document: Document, table: Table) -> bool:
    """Tell whether a table's columns are periods or, in a report, its rows have no heading."""
    corner, *headings = read_header(document, table)[1] or [""]
    periods = sum(bool(find_years(heading)) for heading in headings)
    if is_spreadsheet(document.source):
        return 0 < len(headings) <= 2 * periods
    return bool(periods or not corner or find_years(corner) or is_only_a_unit(corner))


def find_tables(findings: Findings) -> list[tuple[Evidence, Table]]:
    """Return the tables whose cells may answer, each with its evidence.

    A search ranks the prose about a figure above the statement that has it, since that is mostly
    other figures. So a document's tables are also looked through for a row with the right label.
    """
    evidence = _current_chunks(findings)
    found: dict[tuple[str, int], tuple[Evidence, Table]] = {}
    for item in evidence:
        for table in item.document.tables if item.document else ():
            if (
                table.start < item.hit.end + _NEAR_A_HIT
                and item.hit.start < table.end
                and len(found) < _MAX_OF_HITS
            ):
                found.setdefault((item.hit.source, table.start), (item, table))
    for item in _of_each_document(evidence, findings):
        for _, table in _find_by_label(item):
            hit = replace(item.hit, context="", start=table.start, end=table.end)
            found.setdefault(
                (hit.source, table.start), (replace(item, hit=hit, rank=_RANK_BY_LABEL), table)
            )
    return [
        (it, table)
        for it, table in found.values()
        if it.document and _has_entries(it.document, table)
    ]


def _has_entries(document: Document, table: Table) -> bool:
    """Tell whether a table's cells may be picked by their labels. A list of records is queried."""
    size = table.end - table.start
    if is_statement(document, table):
        return size <= _MAX_STATEMENT_CHARACTERS
    return size <= _MAX_OTHER_CHARACTERS and not is_spreadsheet(document.source)


def _current_chunks(findings: Findings) -> list[Evidence]:
    """Return the hits that no other version supersedes, in the named documents if any are."""
    route, old = findings.route, {it.hit.source for it in findings.superseded}
    question = replace(
        findings.question, document_names=route.file_name_terms if route else frozenset()
    )
    if len(question.years) > 1:
        old = set()  # Each year may be in a report of its own.
    chunks = [replace(it, question=question) for it in findings.chunks if it.hit.source not in old]
    return [it for it in chunks if route and route.reaches(it.hit)] or chunks


def _of_each_document(chunks: Sequence[Evidence], findings: Findings) -> Iterator[Evidence]:
    """Yield a piece of each document that the question names, or else of the best hit's."""
    for best in chunks[:1]:
        for source in findings.route.sources if findings.route else [best.hit.source]:
            if (document := findings.get_document(source)) and document.tables:
                hit = replace(best.hit, source=source, content_hash=document.content_hash)
                yield replace(best, hit=hit, document=document)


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
