"""The base of the combine chains, which runs a strategy and checks what its model wrote."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ragkit.answering.pipeline import AnswerPipeline
from ragkit.chains.citations.support import check_answer
from ragkit.chains.combine.budget import PromptBudget, Replies, retry_on_overflow
from ragkit.chains.combine.replies import NOTHING_FOUND, ChainReply
from ragkit.chains.combine.writer import ChainWriter, find_given
from ragkit.chains.passages import NumberedPassage, PassageInput, as_passages
from ragkit.core.answers import Answer, Hit
from ragkit.core.drafts import DraftAnswer
from ragkit.core.errors import ConfigError, ModelError, require_count
from ragkit.core.events import Event, Run, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.core.runs import map_events
from ragkit.core.turns import TurnInput
from ragkit.indexes.analysis.languages import all_english
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.prompts import Prompt
from ragkit.prompts.hub import built_in_prompt
from ragkit.prompts.templates import as_prompt

_DEFAULT_CONCURRENCY = 8
_MAX_KEPT_REPLIES = 10_000
_MIN_RELEVANCE = 1e-3  # a small model answers from anything, so the reranker declines for it


@dataclass(frozen=True)
class CombineResult:
    """What a strategy produced, before its citations are checked."""

    reply: ChainReply
    passages: Sequence[NumberedPassage]  # all of them, as the strategy split and numbered them
    warnings: Sequence[str] = ()


class CombineChain(Runnable[TurnInput, Answer]):
    """The base class of the chains that answer a question from many passages.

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
        """Run the chain's strategy. `draft` calls this, and again if a prompt overflows.

        Args:
            budget: The model, its room and the prompts' values. With no `question` among those,
                the chain is summarising.
            passages: The passages to read, which have no numbers yet.

        Returns:
            The reply that stands as the answer, and the passages with their numbers.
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
        return AnswerPipeline(partial(find_given, self._retriever), ChainWriter(self)).run(input)

    def draft(
        self,
        documents: Iterable[PassageInput | NumberedPassage] | PassageInput,
        values: Mapping[str, Any],
    ) -> Run[tuple[DraftAnswer, list[Hit]]]:
        """Write an answer and check its quotes and figures, streaming its text on the way.

        Args:
            documents: The hits, chunks, documents or texts to read, the best first.
            values: The values for the prompts. With no `question`, the draft is a summary.

        Returns:
            The draft, and the hits as they were split and numbered: `[n]` cites the nth. Any that
            were kept from the model as irrelevant come last.

        Raises:
            ConfigError: A prompt lacks a value.
            LimitError: The model's window is too small for the work.
            ModelError: The model failed, or gave an empty reply.
        """
        streamed = ""

        def record_text(event: Event) -> Iterator[Event]:
            nonlocal streamed
            if isinstance(event, TextDelta):
                streamed += event.text
            yield event

        passages = as_passages(documents)
        relevant = [passage for passage in passages if self._may_read(passage.hit)]
        unread = [passage for passage in passages if not self._may_read(passage.hit)]
        result = CombineResult(NOTHING_FOUND, ())
        if relevant:
            result = yield from map_events(self._combine_resumably(relevant, values), record_text)
        draft = replace(_check_reply(result.reply, values), warnings=result.warnings)
        if not draft.text.startswith(streamed):  # A reply that was streamed was then rejected.
            yield TextDelta(f"\n\n{draft.text}")
        elif rest := draft.text.removeprefix(streamed):
            yield TextDelta(rest)
        return draft, [passage.hit for passage in (*result.passages, *unread)]

    def _may_read(self, hit: Hit) -> bool:
        """Return whether to show the model a hit. Only a chat model gets irrelevant ones."""
        is_relevant = hit.relevance is None or hit.relevance >= _MIN_RELEVANCE
        return is_relevant or self.model.style == "chat"

    def _combine_resumably(
        self, passages: Sequence[NumberedPassage], values: Mapping[str, Any]
    ) -> Run[CombineResult]:
        """Run the strategy. If the model fails, keep its finished replies for the next run."""

        def attempt(budget: PromptBudget) -> Run[CombineResult]:
            budget.is_english = all_english(values.get("question", ""), [passages[0].text])
            result = yield from self.combine(budget, passages)
            if not (budget.received_text and result.reply.text):  # Silence is no decline.
                raise ModelError(
                    f"{self.model.name} gave an empty reply. "
                    "If it reasons first, raise max_tokens=."
                )
            return result

        finished, self._replies_of_failed_run = self._replies_of_failed_run, {}
        try:
            return (yield from retry_on_overflow(self.model, values, attempt, finished))
        except ModelError:
            if len(finished) <= _MAX_KEPT_REPLIES:
                self._replies_of_failed_run = finished
            raise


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


def _check_reply(reply: ChainReply, values: Mapping[str, Any]) -> DraftAnswer:
    """Turn a chain's last reply into a draft."""
    question = values.get("question", "")
    if reply.declined:
        if not question:
            raise ModelError("The model declined to write a summary. Try another.")
        return DraftAnswer(text=reply.text, declined=True)
    return check_answer(reply.text, reply.passages, question, quotes=reply.quotes)
