"""One document at a time, each call improving on the answer so far."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.citations.infer import find_evidence
from ragkit.chains.citations.parse import read_markers
from ragkit.chains.citations.verify import check_citations
from ragkit.chains.combine.base import CombineChain, Outcome, chosen, is_empty
from ragkit.chains.combine.budget import PromptBudget
from ragkit.chains.combine.notes import note_on
from ragkit.chains.combine.replies import (
    REMARK_LENGTH,
    SIGNAL_LENGTH,
    aloud,
    is_signal,
    keeps_answer,
    makes_exception,
)
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import NOT_FOUND
from ragkit.core.errors import LimitError
from ragkit.core.events import Notice, Run
from ragkit.core.runs import without_streaming
from ragkit.llms.factory import ModelChoice
from ragkit.prompts import Prompt


class RefineChain(CombineChain):
    """If a reply says that nothing changes, or declines, code keeps the earlier answer."""

    def __init__(
        self,
        model: ModelChoice,
        retriever: Any = None,
        *,
        prompt: Prompt | str | None = None,
        refine_prompt: Prompt | str | None = None,
    ) -> None:
        super().__init__(model, retriever)
        self.prompt = chosen(prompt, "answer")
        self.refine_prompt = chosen(refine_prompt, "answer-refine", "answer")

    def combine(self, budget: PromptBudget, passages: Sequence[NumberedPassage]) -> Run[Outcome]:
        spare = min(budget.model.reply_room + 16, budget.room // 2)  # for the answer so far
        passages = budget.sized(self.prompt, passages)
        passages = budget.sized(self.refine_prompt, passages, spare, answer="")
        groups = budget.calls(self.refine_prompt, passages, spare, answer="")
        answer, carried, read, shown = "", "", list[NumberedPassage](), list[NumberedPassage]()
        while groups:
            group = self._take(budget, groups, carried)
            read += group
            reply = yield from self._ask(budget, group, answer, carried, last=not groups)
            if text := (yield from _revised(budget, answer, reply, group, last=not groups)):
                answer, carried, shown = text, note_on(budget, text, read).text, list(read)
        return Outcome(answer or NOT_FOUND, passages, shown)

    def _take(
        self, budget: PromptBudget, groups: list[list[NumberedPassage]], answer: str
    ) -> list[NumberedPassage]:
        """The next group, or as much of it as fits beside the answer."""
        group = groups.pop(0)
        count = budget.leading(self.refine_prompt if answer else self.prompt, group, answer=answer)
        if not count:
            raise LimitError(
                f"The answer that {budget.model.name} is refining has outgrown its window. "
                "Cap it with max_tokens=, or use the map-reduce chain."
            )
        groups[:0] = [group[count:]] if group[count:] else []
        return group[:count]

    def _ask(
        self,
        budget: PromptBudget,
        group: Sequence[NumberedPassage],
        answer: str,
        carried: str,
        *,
        last: bool,
    ) -> Run[str]:
        def may_not_stand(opening: str) -> bool:
            return _is_remark(budget, opening) or _is_groundless(answer, opening, group)

        call = budget.ask(self.refine_prompt if answer else self.prompt, group, answer=carried)
        if not last:
            return (yield from without_streaming(call)).text.strip()
        gate = (may_not_stand, REMARK_LENGTH) if answer else (is_signal, SIGNAL_LENGTH)
        return (yield from aloud(call, *gate)).text.strip()


def _revised(
    budget: PromptBudget, answer: str, reply: str, group: Sequence[NumberedPassage], *, last: bool
) -> Run[str]:
    """The new answer, or nothing if the old one stands."""
    if not answer:
        return "" if (is_signal(reply) if last else is_empty(budget, reply)) else reply
    if _is_remark(budget, reply):
        quotes = any(c.status == "quoted" for c in check_citations(reply, group)[0])
        return f"{answer}\n{reply}" if makes_exception(reply) or quotes else ""
    if _is_groundless(answer, reply, group):
        yield Notice(f"A cited answer was kept over a later reply that cites nothing: {reply}")
        return ""
    return reply


def _is_remark(budget: PromptBudget, reply: str) -> bool:
    return is_empty(budget, reply[:REMARK_LENGTH]) or keeps_answer(reply)


def _is_groundless(answer: str, reply: str, group: Sequence[NumberedPassage]) -> bool:
    """A short reply with no support, after a cited answer, is most often a remark in new words."""
    cited, cites = (any(m.numbers for m in read_markers(text, ())) for text in (answer, reply))
    short = len(reply) < REMARK_LENGTH - 20  # all of it was held back
    return cited and short and not cites and not find_evidence(reply, "", group)
