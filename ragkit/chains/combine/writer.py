"""How a chain takes part in the answer pipeline: what it reads, and where that comes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ragkit.answering.evidence import Evidence, hits_as_evidence, rank_windows
from ragkit.answering.findings import Findings
from ragkit.answering.follow_ups import retrieve_for_turn
from ragkit.answering.question import Question, text_terms
from ragkit.answering.tables.model_query import draft_with_model
from ragkit.answering.thoughts import list_items, thoughts_within, whole_thought, widened_thoughts
from ragkit.answering.yes_no import EntailmentModel, follows_from, verdict_of
from ragkit.chains.citations.parse import without_markers
from ragkit.chains.passages import as_passages, from_evidence
from ragkit.core.answers import Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ConfigError, ModelError
from ragkit.core.events import Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.text import readable
from ragkit.core.turns import Turn
from ragkit.llms import Model

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain

_PASSAGES_COMPARED = 10  # So many of a caller's own passages are looked through for conflicts.
# A small model reads so many for each hit that is asked for: 250 words by default. Twice as many
# hold the answer hardly more often.
_SMALL_MODEL_CHARACTERS = 300
_MIN_CHARACTERS, _MAX_CHARACTERS = 500, 2400  # of each passage, for a large model
_CHARACTERS_PER_TOKEN = 3
_ONE_SIDED = "The question is on two things, and the answer lacks a source for one of them."


@dataclass(frozen=True)
class ChainWriter:
    """The writer that has a chain's model draft the answer.

    Attributes:
        entailment: Gives the model that checks a small language model's yes or no.
        characters_per_hit: How much a small model reads for each hit that is asked for.
    """

    chain: "CombineChain"
    entailment: Callable[[], EntailmentModel] | None = None
    characters_per_hit: int = _SMALL_MODEL_CHARACTERS

    @property
    def model(self) -> Model:
        return self.chain.model

    def write(self, findings: Findings, turn: Turn) -> Run[tuple[DraftAnswer, Sequence[Hit]]]:
        values = {**turn.values, "history": list(turn.history), "question": findings.asked}
        values.pop("documents", None)
        if findings.given is not None:
            return (yield from self.chain.draft(findings.given, values))
        if from_table := (yield from draft_with_model(findings, self.model)):
            yield TextDelta(from_table.text)
            return replace(from_table, is_final=True), findings.hits
        passages = [from_evidence(it, n) for n, it in enumerate(self._choose_passages(findings))]
        draft, hits = yield from self.chain.draft(passages, values)
        if draft.declined or not self.model._is_constrained:
            return draft, hits
        if not _cites_each_side(draft, findings.sides):  # A small model makes the other one up.
            is_one_sided = len(draft.citations) < len(findings.sides)
            warnings = [*draft.warnings, _ONE_SIDED] if is_one_sided else draft.warnings
            draft = replace(draft, score=0, warnings=warnings)
        elif findings.question.intent.best == "list" and not _is_whole_list(draft, hits):
            draft = replace(draft, score=0)
        elif verdict_of(draft.text) and findings.is_english:
            draft = self._check_verdict(draft, hits, findings.question.text)
        return draft, hits

    def _choose_passages(self, findings: Findings) -> list[Evidence]:
        evidence, count = [*findings.sides, *findings.evidence], len(findings.hits)
        if self.model.style != "chat" or self.model._is_constrained:
            room = self.characters_per_hit * count
            return thoughts_within(evidence, count, room, kept=len(findings.sides) or 1)
        share = _CHARACTERS_PER_TOKEN * self.model.prompt_room // (2 * count or 1)
        return widened_thoughts(evidence, count, min(max(share, _MIN_CHARACTERS), _MAX_CHARACTERS))

    def _check_verdict(self, draft: DraftAnswer, hits: Sequence[Hit], question: str) -> DraftAnswer:
        """Score a yes or no by entailment, since shared words cannot tell the two apart."""
        true = [it for it in draft.citations if it.status != "invalid"]
        around = (hits[it.number - 1].text for it in true if it.number)
        texts = [readable(text) for text in (*(it.quote for it in true), *around)]
        try:
            model = self.entailment and self.entailment()
        except ModelError as error:
            return replace(draft, score=0, warnings=[f"Yes or no could not be checked. {error}"])
        follows = model and follows_from(without_markers(draft.text), question, texts, model)
        return replace(draft, score=1 if follows else 0)


def _cites_each_side(draft: DraftAnswer, sides: Sequence[Evidence]) -> bool:
    """Tell whether each side of a question has its own citation, in the best passage on it."""
    cited = [{*filter(whole_thought(side).overlaps, draft.citations)} for side in sides]
    return all(cited) and len(set().union(*cited)) >= len(cited)


def _is_whole_list(draft: DraftAnswer, hits: Sequence[Hit]) -> bool:
    """Tell whether one passage has all of a list, and the answer something of each of its items.

    A model that gathers items from several passages has read too little to know them all.
    """
    cited, said = {it.number for it in draft.citations if it.number}, text_terms(draft.text)
    items = [item for number in cited for item in list_items(hits[number - 1].text)]
    shared = frozenset.intersection(*map(text_terms, items)) if len(items) > 1 else frozenset()
    return len(cited) == 1 and all(said & text_terms(item) - shared for item in items)


def find_given(retriever: Runnable[str, Any] | None, turn: Turn) -> Run[Findings]:
    """Take a turn's own `documents` as the findings, or else those of a chain's retriever."""
    question, documents = Question(turn.text), turn.values.get("documents")
    if documents is None and retriever:
        question, documents = yield from retrieve_for_turn(retriever, turn)
    if documents is None:
        raise ConfigError(
            'This chain has no retriever, so pass {"question": ..., "documents": [...]}.'
        )
    passages = as_passages(documents)
    whole = {it.document.source: it.document for it in passages if it.document}
    hits = [passage.hit for passage in passages]
    chunks = hits_as_evidence(question, hits, whole.get)
    return Findings(
        asked=question.in_context,
        question=question,
        hits=hits,
        chunks=chunks,
        evidence=rank_windows(chunks[:_PASSAGES_COMPARED], None),
        get_document=whole.get,
        given=passages,
    )
