"""Answer with a whole passage: a clause, a how-to with its command, or a list."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.answering.evidence import Candidate, Evidence, log_odds
from ragkit.answering.intent import COMPUTED
from ragkit.answering.question import text_terms
from ragkit.answering.tables.candidates import Rerank
from ragkit.core.sentences import Break, sentence_breaks, sentence_spans
from ragkit.core.text import trim

_ITEM = r"[ \t]*(?:[-*+•◦▪‣]|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})[.)])\s"
_LIST = re.compile(
    rf"(?:^{_ITEM}.*+"
    rf"(?:\n(?!{_ITEM})(?:[ \t]+\S|[a-z(]).*+)*+"  # the item's wrapped lines
    r"(?:\n(?:[ \t]*+\n(?:[ \t]+\S.*+\n+)*)?|\Z))+",  # and its indented paragraphs
    re.M,
)
_LIST_ITEM = re.compile(rf"^{_ITEM}", re.M)
_CODE = re.compile(r"\s*(```.*?(?:```|\Z)|(?:(?:>>>|[$>]) .*?(?:\n|\Z))+)", re.S)

_MAX_SENTENCES = 14  # of one hit, for the reranker to judge
_MAX_LEAD_WORDS = 25  # A passage begins with its paragraph, if the best sentence is near that.
_MAX_LENGTH = 1200
_MAX_LIST_LENGTH = 4000
_MIN_LENGTH = 150  # A shorter passage takes in what follows.
_HIT_WEIGHT = 0.6  # of a hit's relevance, beside that of its sentence
_RANK_PENALTY = 0.7


@dataclass(frozen=True)
class Sentence:
    """This is a sentence of a hit, with the reranker's log-odds that it answers the question."""

    evidence: Evidence
    start: int
    end: int
    relevance: float

    @property
    def text(self) -> str:
        return " ".join(self.evidence.text(self.start, self.end).split())

    @property
    def score(self) -> float:
        own, hit = self.relevance, self.evidence
        return (1 - _HIT_WEIGHT) * own + _HIT_WEIGHT * hit.relevance - _RANK_PENALTY * hit.rank


def rank_sentences(evidence: Sequence[Evidence], rerank: Rerank) -> list[Sentence]:
    """Return the sentences of these hits, best first."""
    sentences = []
    for item in evidence:
        offset, text, question = item.body[0], item.text(*item.body), item.question
        coverage = {
            it: question.coverage(text_terms(text[slice(*it)])) for it in sentence_spans(text)
        }
        spans = sorted(coverage, key=lambda span: -coverage[span])[:_MAX_SENTENCES]
        scores = rerank(question.in_context, [" ".join(text[a:b].split()) for a, b in spans])
        odds = map(log_odds, scores) if scores else (12 * coverage[span] - 9 for span in spans)
        for (start, end), relevance in zip(spans, odds, strict=True):
            sentences.append(Sentence(item, offset + start, offset + end, relevance))
    return sorted(sentences, key=lambda sentence: -sentence.score)


def make_passage(sentence: Sentence, reader_score: float | None) -> Candidate:
    """Return the passage around a sentence. It is a list if the sentence introduces one."""
    item, question = sentence.evidence, sentence.evidence.question
    wants_list = question.intent.of("list") > 0.3
    items = _find_list(sentence, anywhere=wants_list)
    start, end = items or _find_paragraph(sentence)
    text = item.text(start, end)
    features = {
        "relevance": item.relevance,
        "sentence_relevance": sentence.relevance,
        "rank": min(item.rank, 4),
        "coverage": question.coverage(item.terms),
        "passage_coverage": question.coverage(text_terms(text) | item.title_terms),
        "reader": max(min(-4 if reader_score is None else reader_score, 8), -12),
        "is_named": item.named_place is not None,
        "is_list": bool(items) and wants_list,
        "in_table": bool(item.document and item.document.table_at(sentence.start)),
        "asks_calculation": question.intent.of(*COMPUTED, "largest", "smallest"),
        "asks_fact": question.intent.of("fact", "how-many"),
    }
    return Candidate("list" if items else "passage", text, item, [item.cite(start, end)], features)


def _limit(item: Evidence, start: int, length: int) -> int:
    """Return how far a passage may run: past its hit, but not past the next heading."""
    if item.document is None:
        return item.hit.end
    later = (heading.start for heading in item.document.headings if heading.start > start)
    return min(next(later, len(item.document.text)), start + length)


def _find_list(sentence: Sentence, *, anywhere: bool) -> tuple[int, int] | None:
    """Return the span of the list that a sentence introduces or, if `anywhere`, is in or near."""
    item = sentence.evidence
    base = item.body[0]
    text = item.text(base, _limit(item, sentence.start, _MAX_LIST_LENGTH))
    start, end = sentence.start - base, sentence.end - base
    for found in _LIST.finditer(text):
        if found.end() <= start or len(_LIST_ITEM.findall(found[0])) < 2:
            continue
        between = text[end : found.start()].strip()
        introduces = found.start() >= end and not between and text[start:end].endswith(":")
        if introduces or (anywhere and len(between) < _MIN_LENGTH):
            first, last = trim(text, min(start, found.start()), found.end())
            return base + first, base + last
        break
    return None


def _find_paragraph(sentence: Sentence) -> tuple[int, int]:
    """Return the span from a sentence, or its paragraph's start, to the passage's end."""
    item = sentence.evidence
    base = item.body[0]
    text = item.text(base, max(_limit(item, sentence.start, 2 * _MAX_LENGTH), sentence.end))
    start, end = sentence.start - base, sentence.end - base
    breaks = [*sentence_breaks(text, 0, len(text)), (len(text), Break.PARAGRAPH)]
    opening = max((at for at, kind in breaks if at <= start and kind >= Break.BLOCK), default=0)
    if len(text[opening:start].split()) <= _MAX_LEAD_WORDS:
        start = opening
    for at, kind in (it for it in breaks if it[0] >= end):
        if at - start > _MAX_LENGTH:
            break
        end = at
        # What ends in no full stop leads into a command, an example or a list.
        is_complete = text[:at].rstrip("\"')*_”’")[-1:] in ".!?" or text[:at].endswith("```")
        is_long_enough = end - start >= _MIN_LENGTH or kind == Break.PARAGRAPH
        in_code = text.count("```", start, at) % 2
        if kind >= Break.BLOCK and is_complete and is_long_enough and not in_code:
            if (code := _CODE.match(text, at)) and code.end() - start <= _MAX_LENGTH:
                end = code.end()
            break
    start, end = trim(text, start, end)
    return base + start, base + end
