"""Holds a model's citations against the passages that it was shown, and sets each one's status."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from ragkit.chains.attribution import find_evidence
from ragkit.chains.citations import cite
from ragkit.chains.markers import Marker, read_markers
from ragkit.chains.passages import Passage
from ragkit.chains.quotations import find
from ragkit.core.answers import Citation, CitationStatus
from ragkit.core.sentences import sentences_around

UNCITED = "The answer is uncited: the model named no passage, and none holds its words."
_YEARS = range(1000, 2200)


def check_citations(
    reply: str, shown: Sequence[Passage], question: str = "", also_seen: str = ""
) -> tuple[list[Citation], list[str]]:
    """The reply's citations, and a warning for each that fails, or if there are none."""
    passages = {passage.number: passage for passage in shown}
    markers = [
        marker
        for marker in read_markers(reply, [passage.text for passage in shown])
        if not (marker.numbers and all(n in _YEARS and n not in passages for n in marker.numbers))
    ]
    cites = any(marker.numbers for marker in markers)
    citations: list[Citation] = []
    for marker in markers:
        if marker.numbers:
            citations += _numbered(marker, passages)
        elif not find(marker.quotation, f"{question}\n{also_seen}", any_case=True):
            citations += _loose(marker.quotation, shown, infer=not cites)
    if not cites and not any(citation.status == "invalid" for citation in citations):
        found = find_evidence(reply, question, shown)
        citations += (_cite(e.passage, e.start, e.end, "inferred") for e in found)
    citations = list(dict.fromkeys(citations))
    faults = [_fault(c, passages) for c in citations if c.status == "invalid"]
    return citations, faults if citations else [UNCITED]


def _numbered(marker: Marker, passages: Mapping[int, Passage]) -> Iterator[Citation]:
    """Of several numbers after one quotation, one that holds it is enough."""
    cited = [passages[number] for number in marker.numbers if number in passages]
    spans = {passage.number: find(marker.quotation, passage.text) for passage in cited}
    for number in marker.numbers:
        passage = passages.get(number)
        if passage and (span := spans[number]):
            yield _cite(passage, *span, "quoted")
        elif passage and (not marker.quotation or any(spans.values())):
            yield _cite(passage, 0, len(passage.text), "referenced")
        else:
            yield _invalid(marker.quotation, number, passage)


def _loose(quotation: str, shown: Sequence[Passage], *, infer: bool) -> list[Citation]:
    """Words in quotation marks, with no number after them, must still stand in some passage."""
    for passage in shown:
        if span := find(quotation, passage.text, any_case=True):
            return [_cite(passage, *sentences_around(passage.text, *span), "inferred")] * infer
    labels = " ".join(f"{p.hit.source} {p.hit.context} {p.hit.location}" for p in shown)
    return [] if find(quotation, labels, any_case=True) else [_invalid(quotation, None, None)]


def _cite(passage: Passage, start: int, end: int, status: CitationStatus) -> Citation:
    return replace(cite(passage.hit, start, end), status=status, number=passage.number)


def _invalid(quotation: str, number: int | None, passage: Passage | None) -> Citation:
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


def _fault(citation: Citation, passages: Mapping[int, Passage]) -> str:
    if citation.number is None:
        return f"The answer quotes “{citation.quote}”, which is in none of the passages."
    if citation.number not in passages:
        return f"The answer cites [{citation.number}], a passage that the model was not shown."
    return f"The answer quotes “{citation.quote}”, which is not in passage [{citation.number}]."
