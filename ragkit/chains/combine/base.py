"""What the combine chains share: gather passages, run a strategy, check it, build the Answer."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ragkit.chains.citations.verify import check_citations
from ragkit.chains.combine.budget import PromptBudget, retry_on_overflow
from ragkit.chains.combine.replies import declines, is_signal
from ragkit.chains.follow_ups import standalone_question
from ragkit.chains.passages import NumberedPassage, as_passages, number_passages
from ragkit.core.answers import NOT_FOUND, Answer
from ragkit.core.errors import ConfigError, ModelError, require_count
from ragkit.core.events import Event, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker, map_events, without_streaming
from ragkit.core.turns import Turn, TurnInput
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts import Prompt
from ragkit.prompts.hub import built_in_prompt
from ragkit.prompts.templates import as_prompt

_CONCURRENCY = 8
_LEAST_RELEVANCE = 1e-3  # a small model answers from anything, so the reranker declines for it


@dataclass(frozen=True)
class Outcome:
    """A strategy's text, all the passages as it numbered them, and those that the text may cite."""

    text: str
    passages: Sequence[NumberedPassage]
    shown: Sequence[NumberedPassage]
    warnings: Sequence[str] = ()


class CombineChain(Runnable[TurnInput, Answer]):
    """Takes `{"question": ..., "documents": [...]}`, or with a retriever, just the question.

    With `history`, a follow-up is first made a full question. Any other key is a value for the
    prompts.
    """

    def __init__(
        self, model: ModelChoice, retriever: Any = None, *, concurrency: int | None = None
    ) -> None:
        self.model = as_model(model)
        self._retriever = None if retriever is None else Runnable.of(retriever)
        self.concurrency = concurrency_for(self.model.concurrency, concurrency)

    @abstractmethod
    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        """The strategy. With no question among the budget's values, it is summarising."""

    def run(self, input: TurnInput, /) -> Run[Answer]:
        turn, tally = Turn.of(input), UsageTracker()
        values = {**turn.values, "history": list(turn.history)}
        if (documents := values.pop("documents", None)) is None and self._retriever is None:
            raise ConfigError(
                'This chain has no retriever, so pass {"question": ..., "documents": [...]}.'
            )
        question = yield from tally.watch(standalone_question(turn, self.model))
        if documents is None and self._retriever:
            documents = yield from tally.watch(without_streaming(self._retriever.run(question)))
        return (
            yield from self.conclude(as_passages(documents), values | {"question": question}, tally)
        )

    def conclude(
        self, passages: Sequence[NumberedPassage], values: Mapping[str, Any], tally: UsageTracker
    ) -> Run[Answer]:
        streamed = False

        def noting(event: Event) -> Iterator[Event]:
            nonlocal streamed
            streamed = streamed or isinstance(event, TextDelta)
            yield event

        outcome = Outcome(NOT_FOUND, number_passages(passages), ())
        if self._worth_a_call(passages):
            work = retry_on_overflow(
                self.model, values, lambda budget: self._heard(budget, passages)
            )
            outcome = yield from tally.watch(map_events(work, noting))
        answer = _checked(outcome, values.get("question", ""), tally)
        if not streamed:
            yield TextDelta(answer.text)
        return answer

    def _heard(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        """Silence is not the same as finding nothing."""
        outcome = yield from self.combine(budget, passages)
        if not (any(budget.said) and outcome.text.strip()):
            raise ModelError(
                f"{self.model.name} gave an empty reply. If it reasons first, raise max_tokens=."
            )
        return outcome

    def _worth_a_call(self, passages: Sequence[NumberedPassage]) -> bool:
        opinions = [passage.hit.relevance for passage in passages]
        hopeful = any(opinion is None or opinion >= _LEAST_RELEVANCE for opinion in opinions)
        return hopeful or (bool(passages) and self.model.style == "chat")


def concurrency_for(of_model: int | None, given: int | None) -> int:
    if given is not None:
        require_count("concurrency", given)
    return given or of_model or _CONCURRENCY


def chosen(prompt: Prompt | str | None, default: str, *needed: str) -> Prompt:
    """The caller's prompt, if it has a place for what the chain gives, or else the built-in one."""
    if prompt is None:
        return built_in_prompt(default)
    prompt = as_prompt(prompt)
    if lacking := [name for name in ("context", *needed) if name not in prompt.input_variables]:
        raise ConfigError(
            f"This prompt must use {{{lacking[0]}}}, as the built-in {default!r} does."
        )
    return prompt


def is_empty(budget: PromptBudget, text: str) -> bool:
    """Whether a step's reply has nothing to pass on."""
    return not text.strip() or (
        declines(text, wholly=True) if "question" in budget.values else is_signal(text)
    )


def _checked(outcome: Outcome, question: str, tally: UsageTracker) -> Answer:
    text, warnings = outcome.text.strip(), [*outcome.warnings, *tally.warnings]
    text = NOT_FOUND if is_signal(text) else text
    if text == NOT_FOUND and not question:
        raise ModelError("The model declined to write a summary. Try another.")
    abstained = text == NOT_FOUND or (bool(question) and declines(text))
    citations, faults = ([], []) if abstained else check_citations(text, outcome.shown, question)
    return Answer(
        text=text,
        abstained=abstained,
        citations=citations,
        hits=[passage.hit for passage in outcome.passages],
        warnings=[*faults, *warnings],
        usage=tally.usage,
    )
