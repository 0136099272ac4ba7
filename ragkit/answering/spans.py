"""The reader points at the few words of a passage that answer a question."""

import re
from collections.abc import Sequence

from ragkit.answering.evidence import Candidate, Evidence
from ragkit.answering.intent import COMPUTED
from ragkit.answering.question import find_years, text_terms
from ragkit.chains.readers import Reader, Span
from ragkit.core.errors import ModelError
from ragkit.core.sentences import sentences_around

_ASKS_FOR_A_NUMBER = re.compile(r"\bhow much\b|\b(percent(age)?|amount|total)\b", re.I)


def read_spans(reader: Reader, evidence: Sequence[Evidence]) -> list[Candidate]:
    """Return the reader's best span of each hit, unless that is a fragment or a run of cells."""
    candidates = []
    for question in dict.fromkeys(item.question.text for item in evidence):
        items = [item for item in evidence if item.question.text == question]
        texts = [item.text(*item.body) for item in items]
        spans = list(reader.read(question, texts))
        if len(spans) != len(texts) or not all(map(_is_valid, spans, texts)):
            raise ModelError(
                f"A reader must give each passage None or a span of its words, "
                f"and {type(reader).__name__} gave {spans}."
            )
        for item, text, span in zip(items, texts, spans, strict=True):
            if span and _is_an_answer(text[span.start : span.end], item):
                candidates.append(_make_candidate(item, text, span))
    return candidates


def _is_valid(span: Span | None, text: str) -> bool:
    if span is None:
        return True
    return span.start >= 0 and span.end <= len(text) and bool(text[span.start : span.end].strip())


def _is_an_answer(words: str, item: Evidence) -> bool:
    return " | " not in words and any(map(str.isalnum, words))


def _make_candidate(item: Evidence, text: str, span: Span) -> Candidate:
    question, words = item.question, " ".join(text[span.start : span.end].split())
    start, end = sentences_around(text, span.start, span.end)
    sentence, offset = text[start:end], item.body[0]
    known = text_terms(sentence) | item.title_terms
    own, asked = text_terms(words), {word.term for word in question.words}
    years = find_years(f"{item.hit.source} {item.hit.context} {item.hit.text}")
    features = {
        "reader": max(min(span.score, 12), -12),
        "reader_is_sure": span.score > 0,
        "relevance": item.relevance,
        "rank": min(item.rank, 4),
        "coverage": question.coverage(item.terms),
        "sentence_coverage": question.coverage(known),
        "repeats_question": len(own & asked) / len(own) if own else 1,
        "is_fragment": words.islower() and words.isalpha(),
        "lacks_number": bool(_ASKS_FOR_A_NUMBER.search(question.text))
        and words.replace(" ", "").isalpha(),
        "in_table": bool(item.document and item.document.table_at(offset + span.start)),
        "year_unchecked": not set(question.years) <= set(years),
        "asks_calculation": question.intent.of(*COMPUTED),
        "asks_more": question.intent.of("how-to", "explanation", "list", "topic", "yes-no"),
    }
    return Candidate("span", words, item, [item.cite(offset + start, offset + end)], features)
