"""Answer with no language model: gather candidates from tables and text, and choose one or none."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from ragkit.answering import confidence, near_miss
from ragkit.answering.evidence import Candidate, Evidence, GetDocument, current_document
from ragkit.answering.intent import COMPUTED
from ragkit.answering.overview import give_overview
from ragkit.answering.passages import make_passage, rank_sentences
from ragkit.answering.question import Question, Word
from ragkit.answering.sentences import answer_with_sentence
from ragkit.answering.spans import read_spans
from ragkit.answering.tables.candidates import answer_from_tables
from ragkit.answering.tables.search import find_tables
from ragkit.answering.yes_no import EntailmentModel, settle
from ragkit.chains.passages import as_hit
from ragkit.chains.readers import Reader
from ragkit.core.answers import NOT_FOUND, Answer
from ragkit.core.documents import Chunk
from ragkit.core.errors import ModelError
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes.analysis.languages import all_english
from ragkit.retrievers.pipeline import SearchPipeline, SearchResult
from ragkit.retrievers.rerankers import DefaultReranker, NoRerankerError

# These are chances of being right. docs/how-it-works/overview.md tells how they were chosen.
CONFIDENT = 0.66
_CONFIDENT_UNCALIBRATED = 0.95
_CLEAR = 0.85  # With such a candidate, the remaining hits are not read.
_LIKELY = 0.45
_LIKELY_DESPITE_A_NAME = 0.3
_VERDICT_ALLOWANCE = 0.1
_MIN_CHANCE = 0.19
_MIN_VERDICT = 0.6  # A less likely yes or no is left out, and the passage is given.
_PASSAGE_HANDICAP = 0.45  # A short answer is more useful, so a passage must be this much likelier.

_MAX_HITS_READ = 4
_MAX_PASSAGES = 3
_MAX_RELEVANCE_GAP = 5.0  # in log-odds below the best hit. Reading more answers no better.
_MIN_RELEVANCE = -9.0
_MIN_NON_ENGLISH_RELEVANCE = 0.02  # on XQuAD, 19 in 20 off-topic questions' best hits have less
_WANTS_A_PASSAGE = ("how-to", "yes-no", "topic")
_MIN_INTENT = 0.75  # The reader is spared if the question is this likely to want a passage.
_NOT_COMPUTED = "No table has the figures to compute this from, so this is the closest passage."


@dataclass(frozen=True)
class Models:
    """These load the models that answer. `is_calibrated` is true if they are the defaults."""

    reader: Callable[[], Reader]
    entailment: Callable[[], EntailmentModel]
    embedder: Callable[[], Embedder]
    reader_is_default: bool  # a reader that the user named is trusted with any language
    is_calibrated: bool


@dataclass
class Shortlist:
    """This has the candidates, and the reasons to think that the documents lack the answer."""

    candidates: list[Candidate] = field(default_factory=list)
    near_misses: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def best(self, *families: str) -> Candidate | None:
        chosen = (it for it in self.candidates if confidence.family_of(it) in families)
        return max(chosen, key=confidence.estimate, default=None)

    def chance(self, *families: str) -> float:
        return confidence.estimate(best) if (best := self.best(*families)) else 0


@dataclass(frozen=True)
class Answerer:
    """This answers in the documents' own words, or with what code computes from their tables."""

    models: Models
    search: SearchPipeline
    get_document: GetDocument

    def answer(self, question: Question, found: SearchResult) -> Answer:
        if self.models.reader_is_default and not _is_english(question, found):
            return self.give_sentence(question, found)
        if overview := self._give_overview(question, found):
            return replace(overview, hits=found.hits)
        return replace(self.choose(self.gather(question, found)), hits=found.hits)

    def give_sentence(self, question: Question, found: SearchResult) -> Answer:
        """Answer with the most relevant sentence, which needs no reader and is never confident."""
        is_english = _is_english(question, found)
        reranker = self.search.load_reranker() if self.search.load_reranker else None
        if isinstance(reranker, DefaultReranker):  # a sentence is too little to tell its language
            reranker = reranker.english if is_english else reranker.multilingual
        evidence = self._make_evidence(question, replace(found, runners_up=()))
        floor = 0 if is_english else _MIN_NON_ENGLISH_RELEVANCE
        return replace(answer_with_sentence(reranker, evidence, floor), hits=found.hits)

    def compute(self, question: Question, found: SearchResult) -> Answer | None:
        """Return what code computes from a whole table, if that is likely to be what is asked."""
        evidence = self._make_evidence(question, found)
        if not any(item.document and item.document.tables for item in evidence):
            return None
        shortlist = self._gather_from_tables(evidence, found)
        answer = self.choose(shortlist)
        return answer if answer.calculation and shortlist.chance("table") >= _LIKELY else None

    def _gather_from_tables(self, evidence: Sequence[Evidence], found: SearchResult) -> Shortlist:
        tables = find_tables(evidence, self._of_each_document(evidence, found))
        findings = answer_from_tables(tables, self._rerank)
        shortlist = Shortlist(near_misses=findings.near_misses)
        self._add(shortlist, findings.candidates)
        return shortlist

    def gather(
        self, question: Question, found: SearchResult, *, stops_early: bool = True
    ) -> Shortlist:
        """Collect candidates, the cheapest kinds first, until one is clearly right."""
        evidence = self._make_evidence(question, found)
        shortlist = self._gather_from_tables(evidence, found)
        evidence = evidence[: len(found.hits)]
        floor = max([_MIN_RELEVANCE, *(it.relevance - _MAX_RELEVANCE_GAP for it in evidence)])
        read = [item for item in evidence[:_MAX_HITS_READ] if item.relevance >= floor]
        intent = evidence[0].question.intent if evidence else question.intent
        wants_list = intent.best == "list"
        for batch in () if intent.of(*_WANTS_A_PASSAGE) > _MIN_INTENT else (read[:1], read[1:]):
            if stops_early and shortlist.chance("table", "span") >= _CLEAR:
                break
            spans = read_spans(self.models.reader(), batch) if batch else []
            # The reader does not see a table's columns, so its guess yields to the solver's.
            is_solved = shortlist.chance("table") >= _LIKELY
            self._add(
                shortlist, [it for it in spans if not (is_solved and it.features["in_table"])]
            )
        if stops_early and shortlist.chance("table", "span") >= _CLEAR and not wants_list:
            return shortlist
        sentences = rank_sentences(read[:_MAX_PASSAGES], self._rerank)
        scores = {
            it.evidence.rank: it.features["reader"]
            for it in shortlist.candidates
            if it.kind == "span"
        }
        best_of_each = {it.evidence.rank: it for it in reversed(sentences)}
        passages = [make_passage(it, scores.get(rank)) for rank, it in best_of_each.items()]
        self._add(shortlist, passages)
        if intent.best == "yes-no" and sentences:
            try:
                verdict = settle(self.models.entailment(), sentences)
                self._add(shortlist, [verdict] if verdict else [])
            except ModelError as error:
                shortlist.warnings.append(f"Yes or no could not be settled. {error}")
        return shortlist

    def choose(self, shortlist: Shortlist) -> Answer:
        """Answer with the best candidate, or decline."""
        best = _choose_candidate(shortlist)
        if best is None:
            return Answer(text=NOT_FOUND, abstained=True, warnings=shortlist.near_misses[:1])
        absent = near_miss.find_absent_words(best, self.search.is_absent)
        reason = self._reason_to_decline(best, shortlist, absent)
        if reason or shortlist.chance("table", "span", "passage") < _MIN_CHANCE:
            return Answer(text=NOT_FOUND, abstained=True, warnings=[reason] if reason else [])
        warnings = list(shortlist.warnings)
        if names := [word.text for word in absent if word.is_name]:
            warnings.append(f"None of the passages mentions {' or '.join(names)}.")
        if best.kind == "passage" and best.evidence.question.intent.best in COMPUTED:
            warnings.append(_NOT_COMPUTED)
        chance = confidence.estimate(best)
        if best.kind == "yes-no":  # It is no surer than that its passage is the right one.
            chance = min(chance, shortlist.chance("passage") + _VERDICT_ALLOWANCE)
        is_calibrated = self.models.is_calibrated and best.evidence.hit.relevance is not None
        is_confident = chance >= (CONFIDENT if is_calibrated else _CONFIDENT_UNCALIBRATED)
        is_prose = confidence.family_of(best) in ("passage", "yes-no")
        shown = [best, *(_other_passages(shortlist, best) if is_prose and chance < _CLEAR else ())]
        return Answer(
            text="\n\n".join(candidate.text for candidate in shown),
            citations=[citation for candidate in shown for citation in candidate.citations],
            warnings=warnings,
            confident=is_confident and not warnings,
            kind=best.kind,
            calculation=best.calculation,
        )

    def _reason_to_decline(
        self, best: Candidate, shortlist: Shortlist, absent: Sequence[Word]
    ) -> str:
        """Say why the best candidate is a near miss, if it is one."""
        chance, item = confidence.estimate(best), best.evidence
        if best.features.get("in_table") and shortlist.near_misses:
            return shortlist.near_misses[0]
        is_from_prose = confidence.family_of(best) != "table"
        is_whole = confidence.family_of(best) == "table" and best.features["coverage"] == 1
        if (
            shortlist.near_misses
            and not is_whole
            and chance < (_LIKELY if is_from_prose else CONFIDENT)
        ):
            return shortlist.near_misses[0]
        names = [word.text for word in item.question.unexplained(item.terms) if word.is_name]
        if names and shortlist.chance("table", "span", "passage") < _LIKELY_DESPITE_A_NAME:
            return f"The closest passage does not mention {' or '.join(names)}."
        if not absent:
            return ""
        evidence = list(
            {id(it.evidence): it.evidence for it in (best, *shortlist.candidates)}.values()
        )
        return near_miss.describe_near_miss(evidence, absent, self.models.embedder())

    def _add(self, shortlist: Shortlist, candidates: Sequence[Candidate]) -> None:
        """Add candidates, each with how much of the question no document has at all."""
        for candidate in candidates:
            question = candidate.evidence.question
            absent = near_miss.find_absent_words(candidate, self.search.is_absent)
            missing = question.unexplained(candidate.evidence.terms)
            features = {
                **candidate.features,
                "absent": len(absent) / (len(question.subject) or 1),
                "absent_name": any(word.is_name for word in absent),
                "missing_name": any(word.is_name for word in missing),
            }
            shortlist.candidates.append(replace(candidate, features=features))

    def _make_evidence(self, question: Question, found: SearchResult) -> list[Evidence]:
        hits = [*found.hits, *found.runners_up]
        documents = {it.source: it for it in hits}
        stored = {
            source: current_document(hit, self.get_document) for source, hit in documents.items()
        }
        named = found.naming.sources if found.naming else {}
        questions: dict[str, Question] = {}
        evidence = []
        for rank, hit in enumerate(hits):
            text = question.text if question.earlier else found.question_for(hit)
            names = found.naming.file_names if found.naming and hit.source in named else frozenset()
            asked = questions.setdefault(text, replace(question, text=text, document_names=names))
            evidence.append(Evidence(hit, stored[hit.source], asked, rank, named.get(hit.source)))
        return evidence

    def _of_each_document(
        self, evidence: Sequence[Evidence], found: SearchResult
    ) -> list[Evidence]:
        """Return a piece of each document that the question names, or else of the best hit's."""
        if not (found.naming and evidence):
            return list(evidence[:1])
        best, pieces = evidence[0], []
        for source, place in found.naming.sources.items():
            if (document := self.get_document(source)) and document.tables:
                hit = replace(as_hit(Chunk(document, 0, 1)), relevance=best.hit.relevance)
                pieces.append(replace(best, hit=hit, document=document, named_place=place))
        return pieces

    def _give_overview(self, question: Question, found: SearchResult) -> Answer | None:
        """Say what the named document is about, or the first few if the question names none."""
        rest = Question(found.naming.query) if found.naming else question
        if question.intent.best != "overview" or (rest.subject and not found.naming):
            return None
        sources = list(found.naming.sources) if found.naming else self.search.sources()
        documents = list(filter(None, map(self.get_document, sources[:_MAX_PASSAGES])))
        if sources and not documents:
            return None
        answer = give_overview(documents)
        if len(sources) > _MAX_PASSAGES:
            warning = f"These are {_MAX_PASSAGES} of {len(sources):,} documents. Name one."
            return replace(answer, warnings=[warning])
        return replace(answer, confident=len(sources) == 1)

    def _rerank(self, question: str, texts: Sequence[str]) -> Sequence[float] | None:
        if self.search.load_reranker and texts:
            reranker = self.search.load_reranker()
            if isinstance(reranker, DefaultReranker) and self.models.reader_is_default:
                reranker = reranker.english  # a cell is too little to tell its language
            with suppress(NoRerankerError):
                return reranker.relevance(question, texts)
        return None


def _is_english(question: Question, found: SearchResult) -> bool:
    return all_english(question.in_context, [hit.text for hit in found.hits])


def _choose_candidate(shortlist: Shortlist) -> Candidate | None:
    """Prefer a short answer that is likely to be right, and else the passage."""
    if shortlist.chance("yes-no") >= _MIN_VERDICT:
        return shortlist.best("yes-no")
    short, passage = shortlist.best("table", "span"), shortlist.best("passage")
    if short is None or passage is None:
        return short or passage
    intent, chance = short.evidence.question.intent, confidence.estimate(short)
    handicap = _PASSAGE_HANDICAP
    if short.kind == "span":
        if intent.best in COMPUTED and chance < _LIKELY:  # A stray number is no result.
            return shortlist.best("table") or passage
        if intent.best in ("how-to", "yes-no") or (
            passage.kind == "list" and intent.of("list") > 0.3
        ):
            return passage
        handicap *= 1 - intent.of("explanation", "list", "topic")
    is_doubtful = chance < _MIN_VERDICT and confidence.estimate(passage) - handicap > chance
    return passage if is_doubtful else short


def _other_passages(shortlist: Shortlist, best: Candidate) -> list[Candidate]:
    """Return the passages that are about as likely as the best, and that do not overlap it."""
    passages = [it for it in shortlist.candidates if confidence.family_of(it) == "passage"]
    floor, taken, others = shortlist.chance("passage") / 2, list(best.citations), []
    for passage in sorted(passages, key=confidence.estimate, reverse=True):
        new = passage.citations[0]
        overlaps = any(
            it.source == new.source and it.start < new.end and new.start < it.end for it in taken
        )
        if confidence.estimate(passage) >= floor and not overlaps and len(taken) < _MAX_PASSAGES:
            taken.append(new)
            others.append(passage)
    return others
