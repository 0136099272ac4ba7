"""Say what a document is about, from its own title, headings and most central sentences."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from ragkit.answering.findings import Findings
from ragkit.core.answers import Citation
from ragkit.core.documents import Document, skip_headings
from ragkit.core.drafts import DraftAnswer
from ragkit.core.sentences import sentence_spans
from ragkit.core.text import trim
from ragkit.indexes.analysis.terms import claim_terms
from ragkit.loaders.splitters.sections import sections
from ragkit.tables.catalog import Catalog, is_spreadsheet
from ragkit.tables.descriptions import summarize_table
from ragkit.tables.provenance import cite_header, cite_span
from ragkit.tables.typed import TypedTable

_MAX_DOCUMENTS = 3
_MAX_TABLES = 10
_AUTHOR = frozenset(claim_terms("authors wrote written"))
_A_DOCUMENT = frozenset(claim_terms("document paper report article book"))
_TITLE_BLOCK_CHARACTERS = 600
_MAX_HEADINGS = 12
_SENTENCE_WORDS = (5, 60)
_MAX_OVERLAP = 0.5  # A sentence that shares more of its terms with a chosen one says the same.
_OPENING_BONUS = 0.5  # A document tends to say what it is about at its start.
_MIN_SENTENCES_READ = 150  # A long document is judged by its first fifth.


def draft_overview(findings: Findings, sources: Callable[[], list[str]]) -> DraftAnswer | None:
    """Answer a question on a document as a whole: what it is about, or who wrote it."""
    question, route = findings.question, findings.route
    subject = {word.term for word in question.subject} - (route.terms if route else set())
    asks_author = bool(subject & _AUTHOR) and subject <= _AUTHOR | _A_DOCUMENT
    if not asks_author and (question.intent.best != "overview" or (subject and not route)):
        return None
    named = list(route.sources) if route else sources()
    documents = list(filter(None, map(findings.get_document, named[:_MAX_DOCUMENTS])))
    if not documents or (asks_author and len(named) > 1):
        return None
    if asks_author:
        return _give_title_block(documents[0])
    if len(named) > _MAX_DOCUMENTS:
        doubt = f"These are {_MAX_DOCUMENTS} of {len(named):,} documents. Name one."
        return replace(give_overview(documents, catalog=findings.tables), doubts=[doubt])
    return replace(
        give_overview(documents, catalog=findings.tables), score=1.0 if len(named) == 1 else 0.0
    )


def _give_title_block(document: Document) -> DraftAnswer | None:
    """Quote a first page down to its first prose, since its authors stand there with no label."""
    if not document.pages:
        return None
    start, end = trim(document.text, 0, min(document.pages[0].end, _TITLE_BLOCK_CHARACTERS))
    citation = cite_span(
        document, *trim(document.text, start, document.text.rfind("\n", start, end + 1))
    )
    return (
        DraftAnswer(text=citation.quote, kind="passage", citations=[citation], is_final=True)
        if citation.quote
        else None
    )


def give_overview(
    documents: Sequence[Document], sentences: int = 3, catalog: Catalog | None = None
) -> DraftAnswer:
    """Return an overview of each document in its own words, or of a spreadsheet by its ranges."""
    parts, citations = list[str](), list[Citation]()
    for document in documents:
        if tables := _tables_of(document, catalog):
            parts += map(summarize_table, tables[:_MAX_TABLES])
            citations += (citation for it in tables[:_MAX_TABLES] for citation in cite_header(it))
            continue
        spans = _central_sentences(document, sentences)
        quoted = " ".join(" ".join(document.text[start:end].split()) for start, end in spans)
        lines = [_title(document), _outline(document), quoted]
        parts.append("\n".join(filter(None, lines)))
        citations += (cite_span(document, *span) for span in spans)
    if not citations:
        return DraftAnswer(declined=True)
    return DraftAnswer(text="\n\n".join(parts), citations=citations, kind="passage", is_final=True)


def holds_only_records(document: Document) -> bool:
    """Tell whether a document is a spreadsheet with no sentences for a model to summarise."""
    tables = _tables_of(document)
    return bool(tables) and not any(table.has_prose for table in tables)


def _tables_of(document: Document, catalog: Catalog | None = None) -> list[TypedTable]:
    """Return the tables of a spreadsheet, and none for any other document."""
    catalog = catalog or Catalog(list, lambda source: None)
    tables = document.tables if is_spreadsheet(document.source) else ()
    return [typed for table in tables for typed in catalog.typed(document, table)]


def _title(document: Document) -> str:
    title = document.metadata.get("title")
    if isinstance(title, str) and not any(map(str.isalpha, title)):  # a serial number
        title = None
    if not isinstance(title, str) and document.headings and not document.headings[0].start:
        title = document.headings[0].title
    return f"{title} ({document.source})" if isinstance(title, str) else document.source


def _outline(document: Document) -> str:
    """List the outermost level of headings that has several."""
    for level in sorted({heading.level for heading in document.headings}):
        titles = list(dict.fromkeys(it.title for it in document.headings if it.level == level))
        if len(titles) > 1:
            more = (
                f"; and {len(titles) - _MAX_HEADINGS} more" if len(titles) > _MAX_HEADINGS else ""
            )
            return f"Sections: {'; '.join(titles[:_MAX_HEADINGS])}{more}."
    return ""


def _central_sentences(document: Document, count: int) -> list[tuple[int, int]]:
    """Return the sentences that are nearest to the TF-IDF centroid of all, in their order."""
    spans = _find_sentences(document)
    bags = [set(claim_terms(document.text[start:end])) for start, end in spans]
    counts = Counter(term for bag in bags for term in bag)
    weights = {term: n * math.log((len(bags) + 1) / n) ** 2 for term, n in counts.items()}

    def centrality(index: int) -> float:
        bonus = 1 + _OPENING_BONUS / (1 + index / 10)
        return bonus * sum(weights[term] for term in bags[index]) / (len(bags[index]) + 5)

    chosen: list[int] = []
    for index in sorted(range(len(spans)), key=centrality, reverse=True):
        limit = _MAX_OVERLAP * len(bags[index])
        if len(chosen) < count and all(len(bags[index] & bags[other]) <= limit for other in chosen):
            chosen.append(index)
    return [spans[index] for index in sorted(chosen)]


def _find_sentences(document: Document) -> list[tuple[int, int]]:
    """Return whole sentences of prose or, in a document with none, its first lines."""
    spans: list[tuple[int, int]] = []
    for start, end in sections(document, document.headings):
        start, end = trim(document.text, min(skip_headings(document, start), end), end)
        spans += ((start + a, start + b) for a, b in sentence_spans(document.text[start:end]))
    shortest, longest = _SENTENCE_WORDS
    prose = [
        (start, end)
        for start, end in spans
        if document.text[end - 1] in ".!。" and not document.text[start].islower()
        if shortest <= len(document.text[start:end].split()) <= longest
        or not document.text[start:end].isascii()
        if document.table_at(start) is None
    ]
    return prose[: max(_MIN_SENTENCES_READ, len(prose) // 5)] or spans[:3]
