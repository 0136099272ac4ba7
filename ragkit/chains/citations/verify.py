"""Building citations, and checking them against the passages and documents that they cite."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from ragkit.chains.citations.infer import find_support
from ragkit.chains.citations.parse import Marker, parse_markers
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import Citation, CitationStatus, Hit
from ragkit.core.sentences import sentence_spans, sentences_around

UNCITED = "The answer is uncited: the model named no passage, and none holds its words."
_YEARS = range(1000, 2200)


@dataclass(frozen=True)
class Quote:
    """The words that a constrained model chose from a passage, with that passage's number."""

    text: str
    number: int


def cite(hit: Hit, start: int, end: int) -> Citation:
    """Return a citation that quotes this span of a hit's text."""
    return Citation(
        source=hit.source,
        page=hit.page,
        location=hit.location,
        start=hit.start + start,
        end=hit.start + end,
        quote=hit.text[start:end],
        status="quoted",
        content_hash=hit.content_hash,
    )


def check_citations(
    reply: str,
    shown: Sequence[NumberedPassage],
    question: str = "",
    also_seen: str = "",
    quotes: Sequence[Quote] = (),
) -> tuple[list[Citation], list[str]]:
    """Check a model's citations against the passages that it was shown, and set their statuses.

    Args:
        reply: What the model wrote.
        shown: The passages that the model may cite.
        question: The question. Words quoted from it are no citation.
        also_seen: Other text that the model saw, and may likewise quote without citing.
        quotes: What the model quoted apart from its text.

    Returns:
        The citations, and a warning for each that is invalid, or one if there are none.
    """
    passages = {passage.number: passage for passage in shown}
    markers = [
        marker
        for marker in parse_markers(reply, [passage.text for passage in shown])
        if not _is_year(marker, passages)
    ]
    has_numbers = bool(quotes) or any(marker.numbers for marker in markers)
    sentence_ends = [end for _, end in sentence_spans(reply)]

    citations: list[Citation] = []
    for marker in markers:
        if marker.numbers:
            citations += _check_numbered(marker.quotation, marker.numbers, passages)
        elif not find_quotation(marker.quotation, f"{question}\n{also_seen}", any_case=True):
            neighbours = (m for m in markers if _in_one_sentence(marker, m, sentence_ends))
            nearby = [number for neighbour in neighbours for number in neighbour.numbers]
            citations += _check_unnumbered(marker, nearby, passages, infer=not has_numbers)
    for quote in quotes:
        citations += _check_numbered(quote.text, [quote.number], passages)
    if not has_numbers and not any(citation.status == "invalid" for citation in citations):
        spans = find_support(reply, question, shown)
        citations += (_cite_passage(s.passage, s.start, s.end, "inferred") for s in spans)

    citations = _drop_redundant(citations)
    if not citations:
        return [], [UNCITED]
    return citations, [_describe_invalid(c, passages) for c in citations if c.status == "invalid"]


def _is_year(marker: Marker, passages: Mapping[int, NumberedPassage]) -> bool:
    """Return whether the marker is only a year in brackets, such as `[2020]`."""
    return bool(marker.numbers) and all(n in _YEARS and n not in passages for n in marker.numbers)


def _in_one_sentence(first: Marker, second: Marker, sentence_ends: Sequence[int]) -> bool:
    start, end = sorted((first.end, second.end))
    return not any(start <= sentence_end < end - 1 for sentence_end in sentence_ends)


def _check_numbered(
    quotation: str, numbers: Sequence[int], passages: Mapping[int, NumberedPassage]
) -> Iterator[Citation]:
    """Yield a citation for each number. Only one of their passages need hold the quotation."""
    cited = [passages[number] for number in numbers if number in passages]
    spans = {passage.number: find_quotation(quotation, passage.text) for passage in cited}
    for number in numbers:
        passage = passages.get(number)
        if passage and (span := spans[number]):
            yield _cite_passage(passage, *span, "quoted")
        elif passage and (not quotation or any(spans.values())):
            yield _cite_passage(passage, 0, len(passage.text), "referenced")
        else:
            yield _invalid_citation(quotation, number, passage)


def _check_unnumbered(
    marker: Marker, nearby: Sequence[int], passages: Mapping[int, NumberedPassage], *, infer: bool
) -> list[Citation]:
    """Check a quotation that has no number just after it.

    It belongs to the `nearby` numbers, which are those of its sentence, or else to any passage.
    One that quotes a passage's file name or heading is no citation.
    """
    quotation = marker.quotation
    for passage in [passages[number] for number in nearby or passages if number in passages]:
        if nearby and (span := find_quotation(quotation, passage.text)):
            return [_cite_passage(passage, *span, "quoted")]
        if span := find_quotation(quotation, passage.text, any_case=True):
            if not infer:
                return []
            return [_cite_passage(passage, *sentences_around(passage.text, *span), "inferred")]
    labels = (f"{p.hit.source} {p.hit.context} {p.hit.location}" for p in passages.values())
    if find_quotation(quotation, " ".join(labels), any_case=True):
        return []
    if nearby:
        return [_invalid_citation(quotation, nearby[0], passages.get(nearby[0]))]
    return [_invalid_citation(quotation, None, None)]


def _drop_redundant(citations: Sequence[Citation]) -> list[Citation]:
    """Drop repeats, and bare references to a passage that is also quoted, rightly or wrongly."""
    quoted = {c.number for c in citations if c.status in ("quoted", "invalid")}
    unique = dict.fromkeys(citations)
    return [c for c in unique if c.status != "referenced" or c.number not in quoted]


def _cite_passage(
    passage: NumberedPassage, start: int, end: int, status: CitationStatus
) -> Citation:
    return replace(cite(passage.hit, start, end), status=status, number=passage.number)


def _invalid_citation(
    quotation: str, number: int | None, passage: NumberedPassage | None
) -> Citation:
    """Return a citation that records what the model claimed."""
    if passage:
        return replace(_cite_passage(passage, 0, 0, "invalid"), quote=quotation)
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


def _describe_invalid(citation: Citation, passages: Mapping[int, NumberedPassage]) -> str:
    """Return the warning that says why a citation is invalid."""
    if citation.number is None:
        return f"The answer quotes “{citation.quote}”, which is in none of the passages."
    if citation.number not in passages:
        return f"The answer cites [{citation.number}], a passage that the model was not shown."
    return f"The answer quotes “{citation.quote}”, which is not in passage [{citation.number}]."
