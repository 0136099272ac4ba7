"""Make hard cases by code, from a question whose answer is known.

The old answer to each is wrong, or may be, so it must not be confident. There is no end to such
cases, and none of them is a phrasing to tune to.
"""

import random
from collections.abc import Iterator
from dataclasses import replace

from ragkit.evaluation import Question
from ragkit.retrievers.names import find_names

PARTIES = ("Veltrane", "Orsmond", "Quillfeather", "Brantwick", "Halvorsk")
CONDITIONS = ("for beekeepers", "during a monsoon", "aboard a submarine", "for falconers")


def hard_cases(question: Question, rng: random.Random) -> Iterator[Question]:
    """Yield the question without its evidence, of another party, and under an unknown condition."""
    if question.unanswerable or question.history:
        return
    unanswerable = replace(question, unanswerable=True, answers=(), must=(), evidence=())
    if sources := [place.source for place in question.evidence if not place.span]:
        # Another document may have the answer too, so this one is still graded by its words.
        yield replace(question, where={"source": {"$nin": sources}})
    if names := find_names(question.text):
        yield replace(unanswerable, text=question.text.replace(names[0].text, rng.choice(PARTIES)))
    yield replace(unanswerable, text=f"{question.text.rstrip('?. ')} {rng.choice(CONDITIONS)}?")
