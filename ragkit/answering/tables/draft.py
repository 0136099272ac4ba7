"""The one way from the answer pipeline into the table code."""

from collections.abc import Iterator
from dataclasses import replace

from ragkit.answering.confidence import estimate
from ragkit.answering.evidence import Evidence, Rerank
from ragkit.answering.findings import Findings
from ragkit.answering.tables.candidates import answer_from_tables
from ragkit.answering.tables.search import find_tables
from ragkit.core.drafts import DraftAnswer

_LIKELY = 0.66  # A less likely candidate yields to what another table lacks.


def draft_from_tables(findings: Findings, rerank: Rerank) -> DraftAnswer | None:
    """Return the likeliest answer from a table, a reason to decline, or None if no table fits."""
    names = findings.route.file_name_terms if findings.route else frozenset()
    question = replace(findings.question, document_names=names)
    old = {it.hit.source for it in findings.superseded}
    chunks = [replace(it, question=question) for it in findings.chunks if it.hit.source not in old]
    if findings.route and (named := [it for it in chunks if findings.route.reaches(it.hit)]):
        chunks = named
    tables = find_tables(chunks, list(_of_each_document(chunks, findings)))
    found = answer_from_tables(tables, rerank)
    chances = [estimate("table", it.features) for it in found.candidates]
    best = found.candidates[chances.index(max(chances))] if chances else None
    is_whole = best is not None and best.features["coverage"] == 1
    if found.near_misses and not is_whole and max(chances, default=0) < _LIKELY:
        return DraftAnswer(declined=True, warnings=found.near_misses[:1])
    if best is None:
        return None
    return DraftAnswer(
        text=best.text,
        kind=best.kind,
        citations=best.citations,
        score=max(chances),
        calculation=best.calculation,
    )


def _of_each_document(chunks: list[Evidence], findings: Findings) -> Iterator[Evidence]:
    """Yield a piece of each document that the question names, or else of the best hit's."""
    for best in chunks[:1]:
        for source in findings.route.sources if findings.route else [best.hit.source]:
            if (document := findings.get_document(source)) and document.tables:
                hit = replace(best.hit, source=source, content_hash=document.content_hash)
                yield replace(best, hit=hit, document=document)
