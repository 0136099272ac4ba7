"""The check of an answer whose model was told what code had computed from a table."""

from dataclasses import replace

from ragkit.chains.citations.figures import states_figure
from ragkit.chains.citations.support import check_answer
from ragkit.chains.citations.verify import UNCITED
from ragkit.chains.combine.replies import ChainReply
from ragkit.core.drafts import DraftAnswer

COMPUTED = "computed by code"  # the key, among a chain's values, of the draft that was told


def check_computed(reply: ChainReply, question: str, computed: DraftAnswer) -> DraftAnswer | None:
    """Return a draft that rests on the computed result, or None if the reply does not state it."""
    if not _states_result(reply.text, computed):
        return None
    results = f"{computed.text} {computed.calculation}"
    draft = check_answer(reply.text, reply.passages, question, quotes=reply.quotes, results=results)
    return replace(
        draft,
        citations=[*draft.citations, *computed.citations],
        score=computed.score,
        calculation=computed.calculation,
        doubts=[doubt for doubt in draft.doubts if doubt != UNCITED],
    )


def _states_result(text: str, computed: DraftAnswer) -> bool:
    """Tell whether a text has a result's figure, or the name that an extreme begins with."""
    if computed.text[:1].isalpha():
        return computed.text.partition(",")[0] in text
    return states_figure(text, computed.text)
