"""Draft an answer with no language model: the best evidence itself, or a table's figure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ragkit.answering.checks import CONFIDENT
from ragkit.answering.conflicts import open_conflicts
from ragkit.answering.evidence import Evidence
from ragkit.answering.findings import Findings, OnTopic
from ragkit.answering.intent import COMPUTED
from ragkit.answering.near_miss import describe_other_kind, describe_other_party, unmatched_names
from ragkit.answering.overview import draft_overview
from ragkit.answering.question import Question
from ragkit.answering.reading import Reading, read_evidence
from ragkit.answering.search import EvidenceSearch
from ragkit.answering.tables.draft import draft_from_tables
from ragkit.answering.thoughts import is_list, whole_thought
from ragkit.answering.versions import prevails
from ragkit.answering.yes_no import EntailmentModel, denies, settle
from ragkit.core.answers import Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import LimitError, ModelError
from ragkit.core.events import Run, TextDelta
from ragkit.core.text import readable
from ragkit.core.turns import Turn
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes.analysis.languages import language_of
from ragkit.inference.reader import Reader
from ragkit.retrievers.names import WORD

_MAX_PASSAGES = 3
_MEASURED_LANGUAGES = ("german", "russian", "spanish")
_NEAR, _NEAR_WITH_A_SPAN = 0.42, 0.3  # cosines by the default embedder. Unrelated texts have 0.1.
# A further passage is shown if its score is this near the best one's, in log-odds.
_NARROW_GAP, _WIDE_GAP = 2.0, 7.0
_CLEAR_RELEVANCE = 4.0
_MIN_RELEVANCE = -10.0  # The reranker gives about -11 to a passage on another subject.

# These are probabilities. docs/how-it-works/benchmarks.md tells how they were chosen.
_MIN_ANSWERABLE = 0.6
_MIN_SPAN = 0.4
_LIKELY_TABLE, _POSSIBLE_TABLE = 0.45, 0.2
_TITLED_CLAUSE = 0.95  # the one clause whose title is all that the question says
_UNCALIBRATED = 0.9  # the share of its chance that counts, with another reader or reranker


@dataclass(frozen=True)
class ExtractiveWriter:
    """The writer that answers in the documents' own words, or from their tables.

    Attributes:
        reader_is_default: Whether the reader knows only English.
        is_calibrated: Whether the reader and the reranker are those that the weights fit.
        selects_by: For a question that asks which documents do something, that thing.
    """

    search: EvidenceSearch
    reader: Callable[[], Reader]
    entailment: Callable[[], EntailmentModel]
    embedder: Callable[[], Embedder]
    reader_is_default: bool
    is_calibrated: bool
    selects_by: str = ""
    model: None = None

    def write(self, findings: Findings, turn: Turn) -> Run[tuple[DraftAnswer, Sequence[Hit]]]:
        try:
            draft = draft_overview(findings, self.search.pipeline.sources) or self._draft(findings)
        except LimitError as error:
            raise LimitError(f"{error} Or ask a language model: --model, or model=.") from error
        is_reranked = findings.hits and findings.hits[0].relevance is not None
        if not (draft.query or (self.is_calibrated and is_reranked)):
            draft = replace(draft, score=draft.score * _UNCALIBRATED)
        yield TextDelta(draft.text)
        return draft, findings.hits

    def read(self, findings: Findings) -> Reading:
        """Read the evidence. Where the reader lacks the language, the reranker picks a sentence."""
        if findings.is_english or not self.reader_is_default:
            return read_evidence(findings, self.reader())
        reading = read_evidence(findings, None)
        best, *others = reading.thoughts
        if is_list(best.text) or "```" in best.text:
            return reading
        sentences, question = best.sentences(), findings.question.in_context
        scores = self.search.rerank(question, [it.text for it in sentences], is_english=False)
        sentence = sentences[scores.index(max(scores))] if scores else reading.sentence
        return replace(reading, thoughts=[sentence, *others])

    def draft_from_text(self, findings: Findings, reading: Reading) -> DraftAnswer:
        """Decline, or give the best thought: only its span, if that is all there is to say."""
        best, features = reading.thoughts[0], reading.features
        if len(findings.sides) > 1:
            sides = list(map(whole_thought, findings.sides))
            return _quote([best, *sides] if features["coverage"] == 1 else [*sides, best])
        if declined := self._decline(findings, reading):
            return declined
        if rivals := open_conflicts(best, findings.evidence, findings.asked):
            later = [it for it in rivals if prevails(it, best, findings.asked)]
            return _quote([*later, best.key_sentences()[0], *rivals])
        if findings.is_english and findings.question.intent.best == "yes-no":
            return self._draft_yes_or_no(reading)
        chance = reading.estimate("passage")
        if reading.span and (span_chance := reading.estimate("span")) >= _MIN_SPAN:
            chance = min(span_chance, chance)
            leads = [] if chance >= CONFIDENT else _near_best(reading, _NARROW_GAP)[1:]
            citations = _quote([reading.sentence, *leads]).citations
            return DraftAnswer(text=reading.span, kind="span", citations=citations, score=chance)
        # Where there is a reader, it must agree. With none, the language must be a measured one.
        if features.get("reader", 0) < 0 or not (
            "reader" in features or language_of(best.hit.text) in _MEASURED_LANGUAGES
        ):
            chance = 0
        shown = _near_best(reading, _NARROW_GAP if chance >= CONFIDENT else _WIDE_GAP)
        return replace(_quote(shown), score=chance)

    def _decline(self, findings: Findings, reading: Reading) -> DraftAnswer | None:
        """Decline if the evidence is of another party or kind, or if none is on the subject."""
        if findings.is_english and (  # In other languages, a capital need not mark a name.
            reason := describe_other_party(findings, reading.thoughts[0])
            or describe_other_kind(reading.thoughts, findings.absent, self.embedder)
        ):
            return DraftAnswer(declined=True, warnings=[reason], is_final=True)
        if reading.estimate("answerable") >= _MIN_ANSWERABLE or self._is_reworded(
            findings, reading
        ):
            return None
        return DraftAnswer(declined=True)

    def _is_reworded(self, findings: Findings, reading: Reading) -> bool:
        """Tell whether evidence that lacks the question's words still has its meaning."""
        best = reading.thoughts[0]
        if not findings.is_english or unmatched_names(findings, [best]):
            return False
        vectors = np.asarray(self.embedder().embed_documents([findings.question.text, best.text]))
        has_span = reading.features.get("reader", 0) > 0
        return bool(vectors[0] @ vectors[1] >= (_NEAR_WITH_A_SPAN if has_span else _NEAR))

    def _draft_yes_or_no(self, reading: Reading) -> DraftAnswer:
        """Begin with yes or no if that is clear. Passages alone leave it open, so are not sure."""
        draft = _quote(_near_best(reading, _WIDE_GAP))
        try:
            verdict = settle(reading.thoughts[0], self.entailment)
        except ModelError as error:
            return replace(draft, warnings=[f"Yes or no could not be settled. {error}"])
        if verdict is None:
            return draft
        text, chance = verdict
        citations = draft.citations[:1] if chance >= CONFIDENT else draft.citations
        return DraftAnswer(text=text, kind="yes-no", citations=citations, score=chance)

    def _draft_on_topic(self, findings: Findings, on_topic: OnTopic) -> DraftAnswer:
        """Give the clause that has the topic as its title, or else a lead."""
        if not (evidence := on_topic.evidence):
            return DraftAnswer(declined=True)
        if on_topic.found_by == "example" or (on_topic.found_by == "title" and len(evidence) > 1):
            return _quote(evidence)
        findings = replace(findings, evidence=evidence)
        draft = self.draft_from_text(findings, self.read(findings))
        if on_topic.found_by == "relevance":
            return draft
        clause = replace(_quote(evidence), score=_TITLED_CLAUSE)
        is_exact = draft.kind == "span" and draft.score >= CONFIDENT
        return replace(clause, text=draft.text, kind="span") if is_exact else clause

    def _draft(self, findings: Findings) -> DraftAnswer:
        if not (findings.evidence and WORD.search(findings.asked)):
            return DraftAnswer(declined=True)
        if self.selects_by:
            return _select(findings.evidence[0], self.selects_by)
        from_table = draft_from_tables(findings, self.search.rerank)
        is_sure = from_table and not from_table.declined and from_table.score >= CONFIDENT
        if from_table and is_sure and findings.question.intent.best != "yes-no":
            return from_table
        if findings.on_topic:
            from_text = self._draft_on_topic(findings, findings.on_topic)
        else:
            from_text = self.draft_from_text(findings, self.read(findings))
        return from_table if from_table and _wins(from_table, from_text, findings) else from_text


def _wins(from_table: DraftAnswer, from_text: DraftAnswer, findings: Findings) -> bool:
    """Tell whether a table's figure, or its reason to decline, goes before what the text gives."""
    # The reader and the reranker do not see a table's columns, so their guess in one yields.
    in_table = findings.evidence[0].touched_table is not None
    if from_text.kind == "yes-no" and from_text.score >= from_table.score:
        return False
    if from_table.declined or from_table.kind == "passage":
        return in_table or from_text.score < _LIKELY_TABLE
    if findings.question.intent.best in COMPUTED:
        return True
    if from_table.score >= _LIKELY_TABLE and (in_table or from_text.kind != "span"):
        return True
    return from_table.score >= max(from_text.score, _POSSIBLE_TABLE)


def _select(window: Evidence, predicate: str) -> DraftAnswer:
    """Give the sentence by which a document does what is asked, or decline if it does not."""
    question = Question(predicate)
    sentence = replace(window, question=question).key_sentences()[0]
    is_on_subject = question.coverage(sentence.terms) == 1 or window.relevance > _CLEAR_RELEVANCE
    if is_on_subject and not denies(predicate, sentence.text):
        return _quote([sentence])
    return DraftAnswer(declined=True)


def _near_best(reading: Reading, gap: float) -> list[Evidence]:
    best, *others = reading.thoughts
    if best.route and best.route.identity(best.hit.source):  # Another party's clause is no lead.
        others = [it for it in others if best.route.reaches(it.hit)]
    near = (it for it in others if it.score >= best.score - gap)
    return [
        best,
        *(it for it in near if it.relevance > _MIN_RELEVANCE and _shares_a_word(it, best)),
    ]


def _shares_a_word(lead: Evidence, best: Evidence) -> bool:
    """Tell whether a lead has some word of the question, unless the best has none either."""
    return bool(lead.question.coverage(lead.terms)) or not best.question.coverage(best.terms)


def _quote(thoughts: Sequence[Evidence]) -> DraftAnswer:
    """Give the first few thoughts that differ, each whole. A table's rows get their header."""
    shown: list[Evidence] = []
    for thought in thoughts:
        if len(shown) < _MAX_PASSAGES and not any(map(thought.overlaps, shown)):
            shown.append(thought)
    return DraftAnswer(
        text="\n\n".join(readable(f"{it.header}\n{it.text}") for it in shown),
        kind="list" if is_list(shown[0].text) else "passage",
        citations=[it.cite() for it in shown],
    )
