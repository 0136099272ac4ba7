"""Every combine chain gathers passages, runs its strategy, checks the citations and answers."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.support import check_answer
from ragkit.chains.combine.budget import PromptBudget, Replies, retry_on_overflow
from ragkit.chains.combine.replies import declines, is_no_answer
from ragkit.chains.follow_ups import retrieve_for_turn, standalone_question
from ragkit.chains.passages import NumberedPassage, as_passages, number_passages
from ragkit.core.answers import NOT_FOUND, Answer
from ragkit.core.errors import ConfigError, ModelError, require_count
from ragkit.core.events import Event, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker, map_events
from ragkit.core.turns import Turn, TurnInput
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts import Prompt
from ragkit.prompts.hub import built_in_prompt
from ragkit.prompts.templates import as_prompt

_DEFAULT_CONCURRENCY = 8
_MIN_SHARE_OF_BEST = 0.02
COMPUTED = (
    "computed by code"  # This key of a chain's values holds an Answer that the model was told.
)
_MAX_KEPT_REPLIES = 10_000
_MAX_WORDS_OF_STOCK_DECLINE = 3  # A table may well have a cell that says "N/A" or "not stated".
_MIN_RELEVANCE = 1e-3  # a small model answers from anything, so the reranker declines for it


@dataclass(frozen=True)
class CombineResult:
    """This is what a strategy produced, before its citations are checked."""

    text: str
    passages: Sequence[NumberedPassage]  # all of them, as the strategy split and numbered them
    shown: Sequence[NumberedPassage]  # those that the text may cite
    warnings: Sequence[str] = ()
    forced_quotes: bool = False


class CombineChain(Runnable[TurnInput, Answer]):
    """This is the base class of the chains that answer a question from many passages.

    Use it to annotate a value that may be a `StuffChain`, `MapReduceChain`, `RefineChain` or
    `MapRerankChain`.

    A chain takes `{"question": ..., "documents": [...]}` or, with a retriever, just the question.
    With a `history` key, a follow-up is first rewritten as a standalone question. Any other key is
    a value for the prompts.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        concurrency: The most calls to make at once. By default, the model's own limit, or 8.
    """

    def __init__(
        self, model: ModelChoice, retriever: Any = None, *, concurrency: int | None = None
    ) -> None:
        self.model = as_model(model)
        self._retriever = None if retriever is None else Runnable.of(retriever)
        self.concurrency = concurrency_for(self.model.concurrency, concurrency)
        self._replies_of_failed_run: Replies = {}

    @abstractmethod
    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Run the chain's strategy. `conclude` calls this, and again if a prompt overflows.

        Args:
            budget: The model, its room and the prompts' values. With no `question` among those,
                the chain is summarising.
            passages: The passages to read, which have no numbers yet.

        Returns:
            The model's text, with the passages that it may cite.
        """

    def run(self, input: TurnInput, /) -> Run[Answer]:
        """Answer a question, yielding events on the way.

        Args:
            input: A dict with `question` and `documents` or, with a retriever, just the question.

        Returns:
            The answer, with checked citations.

        Raises:
            ConfigError: There are no `documents` and no retriever, or a prompt lacks a value.
            LimitError: The model's window is too small for the work.
            ModelError: The model failed, or gave an empty reply.
        """
        turn, tracker = Turn.of(input), UsageTracker()
        values = {**turn.values, "history": list(turn.history)}
        documents = values.pop("documents", None)
        if documents is None and self._retriever is None:
            raise ConfigError(
                'This chain has no retriever, so pass {"question": ..., "documents": [...]}.'
            )
        if self.model.style == "chat":  # Another model would garble a follow-up.
            question = yield from tracker.watch(standalone_question(turn, self.model))
            turn = replace(turn, text=question, history=())
        question = turn.text
        if documents is None and self._retriever:
            documents = yield from tracker.watch(retrieve_for_turn(self._retriever, turn))
        values["question"] = question
        return (yield from self.conclude(as_passages(documents), values, tracker))

    def conclude(
        self, passages: Sequence[NumberedPassage], values: Mapping[str, Any], tally: UsageTracker
    ) -> Run[Answer]:
        """Answer from passages that are already gathered. This is the second half of `run`.

        Args:
            passages: The passages to read.
            values: The values for the prompts. With no `question`, the answer is a summary.
            tally: The usage and warnings of the run so far, which the answer includes.

        Returns:
            The answer, with checked citations.
        """
        streamed = False

        def watch_for_text(event: Event) -> Iterator[Event]:
            nonlocal streamed
            streamed = streamed or isinstance(event, TextDelta)
            yield event

        passages, unread = self._split_off_irrelevant(passages)
        if self._should_call_model(passages):
            finished, self._replies_of_failed_run = self._replies_of_failed_run, {}
            attempts = retry_on_overflow(
                self.model, values, lambda budget: self._combine_or_fail(budget, passages), finished
            )
            try:
                result = yield from tally.watch(map_events(attempts, watch_for_text))
            except ModelError:
                if len(finished) <= _MAX_KEPT_REPLIES:  # The same input then goes on from here.
                    self._replies_of_failed_run = finished
                raise
        else:
            result = CombineResult(NOT_FOUND, number_passages(passages), ())
        answer = _build_answer(result, values, tally)
        answer = replace(answer, hits=[*answer.hits, *(passage.hit for passage in unread)])
        if not streamed:
            yield TextDelta(answer.text)
        return answer

    def _combine_or_fail(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Run the strategy. An empty reply is an error: it is not the same as finding nothing."""
        result = yield from self.combine(budget, passages)
        if not (budget.received_text and result.text.strip()):
            raise ModelError(
                f"{self.model.name} gave an empty reply. If it reasons first, raise max_tokens=."
            )
        return replace(result, forced_quotes=budget.forced_quotes)

    def _split_off_irrelevant(
        self, passages: Sequence[NumberedPassage]
    ) -> tuple[Sequence[NumberedPassage], Sequence[NumberedPassage]]:
        """Keep far less relevant hits from a constrained model, which they slow and mislead."""
        best = max((passage.hit.relevance or 0 for passage in passages), default=0)
        if not (best and self.model._is_constrained):
            return passages, ()
        floor = _MIN_SHARE_OF_BEST * best
        low = [p for p in passages if p.hit.relevance is not None and p.hit.relevance < floor]
        return [passage for passage in passages if passage not in low], low

    def _should_call_model(self, passages: Sequence[NumberedPassage]) -> bool:
        """Return whether to ask the model. Only a chat model is trusted with irrelevant hits."""
        relevances = (passage.hit.relevance for passage in passages)
        if any(relevance is None or relevance >= _MIN_RELEVANCE for relevance in relevances):
            return True
        return bool(passages) and self.model.style == "chat"


def concurrency_for(model_limit: int | None, requested: int | None) -> int:
    """Return how many calls to make at once: the caller's number, the model's or the default."""
    if requested is not None:
        require_count("concurrency", requested)
    return requested or model_limit or _DEFAULT_CONCURRENCY


def resolve_prompt(prompt: Prompt | str | None, default: str, *required: str) -> Prompt:
    """Return the caller's prompt, or else the built-in one that is named `default`.

    The caller's prompt must use `{context}` and each of the `required` variables.
    """
    if prompt is None:
        return built_in_prompt(default)
    prompt = as_prompt(prompt)
    for name in ("context", *required):
        if name not in prompt.input_variables:
            raise ConfigError(f"This prompt must use {{{name}}}, as the built-in {default!r} does.")
    return prompt


def says_nothing(budget: PromptBudget, reply: str, passages: Sequence[NumberedPassage]) -> bool:
    """Return whether a reply is blank or only declines, and so has nothing to pass on."""
    if not reply.strip():
        return True
    if "question" in budget.values:
        return declines(reply, wholly=True) and not _is_stated_in(passages, reply)
    return is_no_answer(reply)  # a summary may well say what its documents do not cover


def _is_stated_in(passages: Sequence[NumberedPassage], reply: str) -> bool:
    """Tell whether what sounds like a decline is a statement that a passage makes too."""
    is_sentence = len(reply.split()) > _MAX_WORDS_OF_STOCK_DECLINE and not is_no_answer(reply)
    return is_sentence and bool(find_evidence(reply, "", passages))


def _build_answer(
    result: CombineResult, values: Mapping[str, Any], tracker: UsageTracker
) -> Answer:
    """Decide whether the model abstained, and check what it wrote if it did not."""
    text, question = result.text.strip(), values.get("question", "")
    if is_no_answer(text):
        text = NOT_FOUND
    if text == NOT_FOUND and not question:
        raise ModelError("The model declined to write a summary. Try another.")
    is_decline = bool(question) and declines(text) and not _is_stated_in(result.shown, text)
    if text == NOT_FOUND or is_decline:
        answer = Answer(text=text, abstained=True)
    else:
        computed, forced = values.get(COMPUTED), result.forced_quotes
        answer = check_answer(text, result.shown, question, computed=computed, had_to_quote=forced)
    return replace(
        answer,
        hits=[passage.hit for passage in result.passages],
        warnings=[*answer.warnings, *result.warnings, *tracker.warnings],
        usage=tracker.usage,
    )
