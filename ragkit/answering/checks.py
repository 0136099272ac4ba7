"""The checks that turn a draft into an answer. Any of them can veto, whatever the draft's score."""

from collections.abc import Sequence
from dataclasses import replace

from ragkit.answering.conflicts import find_conflicts, open_conflicts
from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings
from ragkit.answering.near_miss import unmatched_names
from ragkit.answering.question import NEGATION, has_term, text_terms
from ragkit.answering.versions import is_marked_old
from ragkit.core.answers import Answer, Citation, Hit
from ragkit.core.documents import Document
from ragkit.core.drafts import DraftAnswer
from ragkit.core.runs import UsageTracker

# The chance of being right from which an answer is confident. docs/how-it-works/benchmarks.md
# tells how it was chosen.
CONFIDENT = 0.85


def check_draft(
    draft: DraftAnswer, hits: Sequence[Hit], tracker: UsageTracker, findings: Findings | None = None
) -> Answer:
    """Check a draft against what was found, and decide whether the answer is confident."""
    citations, doubts, conflicts = list(draft.citations), list(draft.doubts), list[Citation]()
    if findings and not draft.declined:
        citations = [verify_citation(it, findings.get_document(it.source)) for it in citations]
        cited = _cited_evidence(draft, findings)
        # A query has accounted for each name, however far down its rows stand.
        if names := cited and not draft.query and unmatched_names(findings, cited):
            doubts.append(f"The answer's source is not about {' or '.join(names)}.")
        for anchor in () if findings.sides else cited:
            if unsettled := open_conflicts(
                anchor, [*findings.superseded, *findings.evidence], findings.asked
            ):
                doubts.append("The documents disagree, and do not show that this one holds.")
            for rival in (*unsettled, *find_conflicts(anchor, findings.superseded)):
                if all(it.source != rival.hit.source for it in conflicts):
                    conflicts.append(rival.cite())
        doubts += _unmet_conditions(draft, findings)
        if not conflicts and any(is_marked_old(it) and not it.hit.copies for it in cited):
            doubts.append("The answer's source is an old version, a draft or a quoted mail.")
    is_quoted_truly = all(citation.status != "invalid" for citation in citations)
    found = findings.warnings if findings else ()
    return Answer(
        text=draft.text,
        abstained=draft.declined,
        citations=citations,
        hits=list(hits),
        warnings=[*dict.fromkeys(doubts), *draft.warnings, *tracker.warnings, *found],
        usage=tracker.usage,
        confident=draft.score >= CONFIDENT and is_quoted_truly and not doubts,
        kind=draft.kind,
        calculation=draft.calculation,
        conflicts=conflicts,
        query=draft.query,
        table=draft.table,
    )


def verify_citation(citation: Citation, document: Document | None) -> Citation:
    """Check a quote against its document, and give it the page and heading of its own words.

    If the document has been replaced since the search, the citation stays as its chunk gave it.
    """
    is_exact = citation.status in ("quoted", "inferred")
    if not (is_exact and document and document.content_hash == citation.content_hash):
        return citation
    if document.text[citation.start : citation.end] != citation.quote:
        return replace(citation, status="invalid")
    return replace(
        citation,
        page=document.page_at(citation.start),
        location=document.location_at(citation.start, citation.end),
    )


def _unmet_conditions(draft: DraftAnswer, findings: Findings) -> list[str]:
    """Name what a question turns on that a likely answer from prose does not have."""
    if draft.score < CONFIDENT or draft.kind in ("cell", "computed"):
        return []
    absent = findings.absent
    if draft.kind == "written":  # A model may have put the asker's word into the documents' own.
        absent = [it for it in absent if it.is_name or has_term(text_terms(draft.text), it.term)]
    if absent:
        return [f"No document has the word {' or '.join(it.text for it in absent)}."]
    is_dropped = NEGATION.search(findings.question.text) and not any(
        NEGATION.search(citation.quote) for citation in draft.citations
    )
    return ['The question has a "not", and the source has none.'] if is_dropped else []


def _cited_evidence(draft: DraftAnswer, findings: Findings) -> list[Evidence]:
    """Return the best window under each citation that the answer rests on.

    In an answer from prose, the further citations are only other leads.
    """
    has_leads = draft.kind in ("span", "passage", "list", "yes-no") and not findings.sides
    known = (*findings.sides, *findings.evidence, *findings.superseded, *findings.chunks)
    cited = []
    for citation in draft.citations[:1] if has_leads else draft.citations:
        under = [it for it in known if it.overlaps(citation)]
        cited += under[:1] or [it for it in findings.chunks if it.hit.source == citation.source][:1]
    return list(dict.fromkeys(cited))
