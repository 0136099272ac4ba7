"""How a chain takes part in the answer pipeline: what it reads, and where that comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ragkit.answering.evidence import hits_as_evidence, rank_windows
from ragkit.answering.findings import Findings
from ragkit.answering.follow_ups import retrieve_for_turn
from ragkit.answering.question import Question
from ragkit.answering.tables.model_query import draft_with_model
from ragkit.answering.thoughts import as_passage_hits
from ragkit.chains.passages import as_passages
from ragkit.core.answers import Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ConfigError
from ragkit.core.events import Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.turns import Turn
from ragkit.llms import Model

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain

_PASSAGES_COMPARED = 10  # So many of a caller's own passages are looked through for conflicts.
_SMALL_MODEL_CHARACTERS = 500  # of each passage. More would slow a small model, and mislead it.
_MAX_CHARACTERS = 2400
_CHARACTERS_PER_TOKEN = 3


@dataclass(frozen=True)
class ChainWriter:
    """The writer that has a chain's model draft the answer."""

    chain: "CombineChain"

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
            return from_table, findings.hits
        count = len(findings.hits)
        hits = as_passage_hits([*findings.sides, *findings.evidence], count, self._room(count))
        return (yield from self.chain.draft(hits, values))

    def _room(self, count: int) -> int:
        """Return how many characters of its section each piece of evidence may bring."""
        if self.model.style != "chat" or self.model._is_constrained:
            return _SMALL_MODEL_CHARACTERS
        share = _CHARACTERS_PER_TOKEN * self.model.prompt_room // (2 * count or 1)
        return min(max(share, _SMALL_MODEL_CHARACTERS), _MAX_CHARACTERS)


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
