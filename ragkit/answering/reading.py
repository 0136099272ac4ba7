"""Read the best evidence closely: its whole thoughts, the reader's span, and how well they fit."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ragkit.answering.clauses import is_in_a_title
from ragkit.answering.confidence import estimate
from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings
from ragkit.answering.question import has_term, text_terms
from ragkit.answering.thoughts import best_thoughts, is_heading, is_list
from ragkit.core.errors import ModelError
from ragkit.core.sentences import sentences_around
from ragkit.core.text import readable
from ragkit.inference.reader import Reader, Span
from ragkit.loaders.tables.dates import MONTHS

_THOUGHTS = 3
_THOUGHTS_READ = 2
_READER_WEIGHT = 0.2  # of the reader's log-odds in the choice between those, beside their scores
_MAX_ODDS = 10.0  # Beyond these log-odds, a model's score tells no more.
_MAX_MARGIN = 6.0
# A reason is a whole sentence. A question of two parts, or that ends in a pair, has two answers.
_ASKS_FOR_MORE = re.compile(
    r"\b(why|reasons?|and (who|what|when|where|which|how))\b|(?-i:\b[a-z]+ and [a-z]+\??$)", re.I
)
# A span that is one item of several is not the whole answer.
_ITEM = r"(?!(?:for|in|on|at|by|to|with|as|but|which|who|when|where|if) )(?:[^\s,]+ ){0,4}[^\s,]+"
_ITEM_BEFORE = re.compile(rf", {_ITEM},? (and|or) (an? |the )?\Z")
_DATE_BEFORE = re.compile(rf"\b({'|'.join(MONTHS)})( \d\d?)?,? \Z", re.I)  # nor is a part of a date
_ITEM_AFTER = re.compile(rf"(, {_ITEM})+,? (and|or) ")


@dataclass(frozen=True)
class Reading:
    """The best evidence, read closely.

    Attributes:
        thoughts: The best whole thoughts.
        span: The few words of the first that answer the question, or "".
        sentence: The sentence that has those words, or else most of the question's.
        features: What `confidence.estimate` judges the first thought and its span by.
    """

    thoughts: Sequence[Evidence]
    span: str
    sentence: Evidence
    features: Mapping[str, float]

    def estimate(self, model: str) -> float:
        """Return a chance, by the regression for evidence that a reader has read, or has not."""
        return estimate(model if "reader" in self.features else f"unread-{model}", self.features)


def read_evidence(findings: Findings, reader: Reader | None) -> Reading:
    """Grow the best windows into thoughts, and have a reader point at the answer in them."""
    thoughts, question = best_thoughts(findings.evidence, _THOUGHTS), findings.question
    spans = _find_spans(reader, thoughts[:_THOUGHTS_READ]) if reader else []
    scores = [max(min(it.score, _MAX_ODDS), -_MAX_ODDS) if it else -_MAX_ODDS for it in spans]
    if len(scores) > 1:
        gain = _READER_WEIGHT * (scores[1] - scores[0])
        thoughts[1] = replace(thoughts[1], score=thoughts[1].score + gain)
        if thoughts[1].score > thoughts[0].score:
            thoughts[:2], spans, scores = thoughts[1::-1], spans[::-1], scores[::-1]
    best, features = thoughts[0], _describe_fit(findings, thoughts)
    reading = Reading(thoughts, "", best.key_sentences()[0], features)
    if not spans:
        return reading

    words = [it.text[s.start : s.end] if s else "" for s, it in zip(spans, thoughts, strict=False)]
    own, asked = text_terms(words[0]), {word.term for word in question.words}
    agrees = len(words) > 1 and not own.isdisjoint(text_terms(words[1]))
    features |= {
        "reader": scores[0],
        "reader_on_fact": scores[0] * features["asks_fact"],
        "best_reader": max(scores),
        "rival": max(scores[1], 0) if len(scores) > 1 and not agrees else 0,
    }
    wants_more = question.intent.of("how-to", "yes-no") > 0.6 or _ASKS_FOR_MORE.search(
        question.text
    )
    if not spans[0] or wants_more or is_list(best.text) or (own and own <= asked):
        return reading
    start, end = sentences_around(best.text, spans[0].start, spans[0].end)
    sentence = replace(best, start=best.start + start, end=best.start + end)
    before, after = best.text[start : spans[0].start], best.text[spans[0].end : end]
    if _ITEM_BEFORE.search(before) or _ITEM_AFTER.match(after):
        return reading
    if words[0].isdigit() and _DATE_BEFORE.search(before) and "year" not in asked:
        return reading
    features |= {
        "sentence_coverage": question.coverage(sentence.terms),
        "repeats_question": len(own & asked) / len(own) if own else 1,
    }
    return replace(reading, span=readable(" ".join(words[0].split())), sentence=sentence)


def _describe_fit(findings: Findings, thoughts: Sequence[Evidence]) -> dict[str, float]:
    """Describe how well the first thought fits the question, and how far it stands out."""
    best, question, windows = thoughts[0], findings.question, findings.evidence
    # A word that most of the windows have does not tell which of them answers.
    counts = {w: sum(has_term(it.terms, w.term) for it in windows) for w in question.subject}
    rarity = {word: math.log((len(windows) + 1) / (count + 0.5)) for word, count in counts.items()}
    missing = sum(rarity[word] for word in question.unexplained(best.terms))
    return {
        "relevance": best.relevance,
        "irrelevance": max(-best.relevance, 0),
        "hit_relevance": findings.chunks[0].relevance,
        "margin": min([_MAX_MARGIN, *(best.score - it.score for it in thoughts[1:])]),
        "rank": math.log(1 + best.rank),
        "coverage": question.coverage(best.terms),
        "missing_share": missing / (sum(rarity.values()) or 1),
        "has_absent": bool(findings.absent),
        "subject_length": math.log(1 + len(question.subject)),
        "asks_fact": question.intent.of("fact", "how-many"),
        "asks_more": question.intent.of("how-to", "explanation", "list", "yes-no"),
    }


def _find_spans(reader: Reader, thoughts: Sequence[Evidence]) -> list[Span | None]:
    """Return the best span of each thought, unless that is a heading or a run of cells."""
    labels = [f"{it.names}: " if it.names else "" for it in thoughts]
    texts = [label + it.text for label, it in zip(labels, thoughts, strict=True)]
    spans = list(reader.read(thoughts[0].question.text, texts))
    if len(spans) != len(texts) or not all(map(_is_valid, spans, texts)):
        raise ModelError(
            f"A reader must give each passage None or a span of its words, "
            f"and {type(reader).__name__} gave {spans}."
        )
    kept: list[Span | None] = []
    for span, label, thought in zip(spans, labels, thoughts, strict=True):
        span = span and Span(span.start - len(label), span.end - len(label), span.score)
        kept.append(span if span and _can_answer(span, thought.text) else None)
    return kept


def _is_valid(span: Span | None, text: str) -> bool:
    if span is None:
        return True
    return span.start >= 0 and span.end <= len(text) and bool(text[span.start : span.end].strip())


def _can_answer(span: Span, text: str) -> bool:
    words, (top, *rest) = text[span.start : span.end], text.split("\n", 1)
    earliest = len(top) if rest and is_heading(top) and not rest[0][:1].islower() else 0
    if is_in_a_title(text, span.start, span.end):
        return False
    return span.start >= earliest and " | " not in words and any(map(str.isalnum, words))
