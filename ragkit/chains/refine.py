"""One document at a time, each call improving on the answer so far."""

from collections.abc import Sequence
from typing import Any

from ragkit.chains.budget import Budget
from ragkit.chains.combine import CombineChain, Outcome, chosen, is_empty
from ragkit.chains.extractive import NOT_FOUND
from ragkit.chains.markers import read_markers
from ragkit.chains.notes import note_on
from ragkit.chains.passages import Passage
from ragkit.chains.replies import REMARK_LENGTH, SIGNAL_LENGTH, aloud, is_signal, keeps_answer
from ragkit.core.errors import LimitError
from ragkit.core.events import Run
from ragkit.core.runs import quietly
from ragkit.llms.choice import ModelChoice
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

    def combine(self, budget: Budget, passages: Sequence[Passage]) -> Run[Outcome]:
        spare = min(budget.model.reply_room + 16, budget.room // 2)  # for the answer so far
        passages = budget.sized(self.prompt, passages)
        passages = budget.sized(self.refine_prompt, passages, spare, answer="")
        groups = budget.calls(self.refine_prompt, passages, spare, answer="")
        answer, carried, shown = "", "", list[Passage]()
        while groups:
            group = self._take(budget, groups, carried)
            shown += group
            if text := (yield from self._step(budget, group, carried, last=not groups)):
                answer, carried = text, note_on(budget, text, shown).text
        return Outcome(answer or NOT_FOUND, passages, shown)

    def _take(self, budget: Budget, groups: list[list[Passage]], answer: str) -> list[Passage]:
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

    def _step(
        self, budget: Budget, group: Sequence[Passage], answer: str, *, last: bool
    ) -> Run[str]:
        """The new answer, or nothing if the old one stands."""

        def is_remark(text: str) -> bool:
            opening = text[:REMARK_LENGTH]
            return is_empty(budget, opening) or keeps_answer(opening) if answer else is_signal(text)

        call = budget.ask(self.refine_prompt if answer else self.prompt, group, answer=answer)
        patience = REMARK_LENGTH if answer else SIGNAL_LENGTH
        reply = yield from aloud(call, is_remark, patience) if last else quietly(call)
        text = reply.text.strip()
        if not answer:
            return "" if (is_signal(text) if last else is_empty(budget, text)) else text
        cited = {number for marker in read_markers(text, ()) for number in marker.numbers}
        adds = not is_signal(text) and cited.intersection(passage.number for passage in group)
        return text if adds or not is_remark(text) else ""
