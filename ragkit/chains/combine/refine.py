"""The refine chain: one document at a time, each of which may improve the answer so far."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragkit.chains.citations.infer import find_support
from ragkit.chains.citations.parse import parse_markers
from ragkit.chains.combine.base import CombineChain, CombineResult, resolve_prompt
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.calls import ask, stream_answer, stream_unless
from ragkit.chains.combine.notes import Note, make_note
from ragkit.chains.combine.replies import NOTHING_FOUND, REMARK_CHARS, ChainReply, parse_reply
from ragkit.chains.passages import NumberedPassage
from ragkit.core.errors import LimitError
from ragkit.core.events import Notice, Run
from ragkit.core.runs import without_streaming
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt

_MARKER_TOKENS = 16  # allowed for the passage numbers that code adds to the answer so far
_SHORT_REPLY_CHARS = REMARK_CHARS - 20  # all of such a reply was held back from the stream


class RefineChain(CombineChain):
    """A chain that answers from the first document, and refines that with each of the others.

    If a reply declines, or says that nothing changes, code keeps the earlier answer. The chain
    takes `{"question": ..., "documents": [...]}` or, with a retriever, just the question.

    Args:
        model: The language model, or its name.
        retriever: A retriever, step or function that finds the documents for a question.
        prompt: The prompt that is used until there is an answer. By default, the built-in `answer`.
        refine_prompt: The prompt for later calls, which also gets the `{answer}` so far. By
            default, the built-in `answer-refine`.

    Raises:
        ConfigError: A prompt does not use `{context}`, or `refine_prompt` does not use `{answer}`.
    """

    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        prompt: Prompt | str | None = None,
        refine_prompt: Prompt | str | None = None,
    ) -> None:
        super().__init__(model, retriever)
        self.prompt = resolve_prompt(prompt, "answer")
        self.refine_prompt = resolve_prompt(refine_prompt, "answer-refine", "answer")

    def combine(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[CombineResult]:
        """Refine the answer with each document in turn, and stream the last call."""
        reply_room = budget.model.reply_room + budget.form_tokens(self.refine_prompt)
        answer_room = min(reply_room + _MARKER_TOKENS, budget.room // 2)
        passages = budget.sized(self.prompt, passages)
        passages = budget.sized(self.refine_prompt, passages, answer_room, answer="")
        pending = budget.pack_by_origin(self.refine_prompt, passages, answer_room, answer="")

        answer = NOTHING_FOUND
        note: Note | None = None  # the answer as the next call is shown it
        while pending:
            group = self._pop_group(budget, pending, note)
            reply = yield from self._ask(budget, group, note, is_last=not pending)
            if note:
                answer = yield from _revise(answer, note, reply, group)
            elif reply.informative or (reply.declined and not pending):
                answer = reply
            if answer.informative:
                note = make_note(budget, answer)
        return CombineResult(answer, passages)

    def _pop_group(
        self, budget: PromptBudget, pending: list[list[NumberedPassage]], note: Note | None
    ) -> list[NumberedPassage]:
        """Take the next group, or as much of it as fits beside the answer so far."""
        group = pending.pop(0)
        if note:
            count = budget.count_fitting(self.refine_prompt, group, answer=note.text)
        else:
            count = budget.count_fitting(self.prompt, group)
        if not count:
            raise LimitError(
                f"The answer that {budget.model.name} is refining has outgrown its window. "
                "Cap it with max_tokens=, or use the map-reduce chain."
            )
        if count < len(group):
            pending.insert(0, group[count:])
        return group[:count]

    def _ask(
        self,
        budget: PromptBudget,
        group: Sequence[NumberedPassage],
        note: Note | None,
        *,
        is_last: bool,
    ) -> Run[ChainReply]:
        """Make one call. The last is streamed, unless its reply may not replace the answer."""
        call = ask(budget, self.refine_prompt if note else self.prompt, group, earlier=note)
        if not is_last:
            return without_streaming(call)
        if not note:
            return stream_answer(call)

        def may_be_rejected(opening: str) -> bool:
            reply = parse_reply(opening, group, is_summary=budget.is_summary, is_revision=True)
            return reply.declined or reply.keeps_answer or _is_unsupported(note, reply, group)

        return stream_unless(call, may_be_rejected, REMARK_CHARS)


def _revise(
    answer: ChainReply, note: Note, reply: ChainReply, group: Sequence[NumberedPassage]
) -> Run[ChainReply]:
    """Return the answer as a later reply leaves it: the same, added to, or replaced."""
    if reply.declined or not reply.informative:
        return answer
    if reply.keeps_answer:
        text = f"{answer.text}\n{reply.text}"
        return replace(reply, text=text, quotes=answer.quotes, keeps_answer=False)
    if _is_unsupported(note, reply, group):
        yield Notice(f"A cited answer was kept over a later reply that cites nothing: {reply.text}")
        return answer
    return reply


def _is_unsupported(note: Note, reply: ChainReply, group: Sequence[NumberedPassage]) -> bool:
    """Return whether a short reply with no support follows a cited answer.

    Such a reply is most often a remark in words that `parse_reply` does not know.
    """
    return (
        _cites_a_passage(note)
        and len(reply.text) < _SHORT_REPLY_CHARS
        and not _cites_a_passage(reply)
        and not find_support(reply.text, "", group)
    )


def _cites_a_passage(said: Note | ChainReply) -> bool:
    return bool(said.quotes) or any(marker.numbers for marker in parse_markers(said.text, ()))
