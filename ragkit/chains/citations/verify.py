"""Holds a model's citations against the passages that it was shown, and sets each one's status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ragkit.chains.citations.build import cite
from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.parse import Marker, read_markers
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Citation, CitationStatus
from ragkit.core.sentences import sentence_spans, sentences_around

UNCITED = "The answer is uncited: the model named no passage, and none holds its words."
_YEARS = range(1000, 2200)


def check_citations(
    reply: str, shown: Sequence[NumberedPassage], question: str = "", also_seen: str = ""
) -> tuple[list[Citation], list[str]]:
    """The reply's citations, and a warning for each that fails, or if there are none."""
    passages = {passage.number: passage for passage in shown}
    markers = [
        marker
        for marker in read_markers(reply, [passage.text for passage in shown])
        if not (marker.numbers and all(n in _YEARS and n not in passages for n in marker.numbers))
    ]
    cites = any(marker.numbers for marker in markers)
    ends = [end for _, end in sentence_spans(reply)]
    citations: list[Citation] = []
    for marker in markers:
        if marker.numbers:
            citations += _numbered(marker, passages)
        elif not find_quotation(marker.quotation, f"{question}\n{also_seen}", any_case=True):
            near = [n for m in markers if _in_one_sentence(ends, marker, m) for n in m.numbers]
            citations += _loose(marker, near, passages, infer=not cites)
    if not cites and not any(citation.status == "invalid" for citation in citations):
        found = find_evidence(reply, question, shown)
        citations += (_cite(e.passage, e.start, e.end, "inferred") for e in found)
    settled = {c.number for c in citations if c.status in ("quoted", "invalid")}
    citations = [
        c for c in dict.fromkeys(citations) if c.status != "referenced" or c.number not in settled
    ]
    faults = [_fault(c, passages) for c in citations if c.status == "invalid"]
    return citations, faults if citations else [UNCITED]


def _numbered(marker: Marker, passages: Mapping[int, NumberedPassage]) -> Iterator[Citation]:
    """Of several numbers after one quotation, one that holds it is enough."""
    cited = [passages[number] for number in marker.numbers if number in passages]
    spans = {passage.number: find_quotation(marker.quotation, passage.text) for passage in cited}
    for number in marker.numbers:
        passage = passages.get(number)
        if passage and (span := spans[number]):
            yield _cite(passage, *span, "quoted")
        elif passage and (not marker.quotation or any(spans.values())):
            yield _cite(passage, 0, len(passage.text), "referenced")
        else:
            yield _invalid(marker.quotation, number, passage)


def _loose(
    marker: Marker, near: Sequence[int], passages: Mapping[int, NumberedPassage], *, infer: bool
) -> list[Citation]:
    """A quotation with no number just after it belongs to those of its sentence, or to any."""
    words, candidates = marker.quotation, [passages[n] for n in near or passages if n in passages]
    for passage in candidates:
        if near and (span := find_quotation(words, passage.text)):
            return [_cite(passage, *span, "quoted")]
        if span := find_quotation(words, passage.text, any_case=True):
            return [_cite(passage, *sentences_around(passage.text, *span), "inferred")] * infer
    labels = (f"{p.hit.source} {p.hit.context} {p.hit.location}" for p in passages.values())
    if find_quotation(words, " ".join(labels), any_case=True):
        return []
    return [
        _invalid(words, near[0], passages.get(near[0])) if near else _invalid(words, None, None)
    ]


def _in_one_sentence(sentence_ends: Sequence[int], first: Marker, second: Marker) -> bool:
    start, end = sorted((first.end, second.end))
    return not any(start <= at < end - 1 for at in sentence_ends)


def _cite(passage: NumberedPassage, start: int, end: int, status: CitationStatus) -> Citation:
    return replace(cite(passage.hit, start, end), status=status, number=passage.number)


def _invalid(quotation: str, number: int | None, passage: NumberedPassage | None) -> Citation:
    if passage:
        return replace(_cite(passage, 0, 0, "invalid"), quote=quotation)
    return Citation(
        source="",
        page=None,
        location="",
        start=0,
        end=0,
        quote=quotation,
        status="invalid",
        content_hash="",
        number=number,
    )


def _fault(citation: Citation, passages: Mapping[int, NumberedPassage]) -> str:
    if citation.number is None:
        return f"The answer quotes “{citation.quote}”, which is in none of the passages."
    if citation.number not in passages:
        return f"The answer cites [{citation.number}], a passage that the model was not shown."
    return f"The answer quotes “{citation.quote}”, which is not in passage [{citation.number}]."
