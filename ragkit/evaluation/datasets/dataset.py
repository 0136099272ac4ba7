"""A corpus with its questions, and what is known to be right for each."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from ragkit.core.errors import require_count
from ragkit.evaluation.datasets.corpus import Corpus

Kind = Literal["beir", "squad", "hotpotqa", "folder"]


@dataclass(frozen=True)
class Question:
    """`relevant` gives the grade of each judged unit by its id. From 1 up, a unit is relevant.

    An `unanswerable` question should be declined. If it has a `paragraph`, then that alone is known
    not to answer it.
    """

    id: str
    text: str
    relevant: Mapping[str, int] = field(default_factory=dict, hash=False)
    answers: Sequence[str] = ()
    _: KW_ONLY
    unanswerable: bool = False
    paragraph: str | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """`labelled_by` names the models that wrote questions, as in `model:NAME`.

    `notes` tells what a reader of the scores should know about the set.
    """

    name: str
    kind: Kind
    corpus: Corpus = field(repr=False)
    questions: Sequence[Question] = field(repr=False)
    split: str | None = None
    labelled_by: Sequence[str] = ()
    notes: Sequence[str] = ()

    def sample(self, count: int, seed: int = 0) -> "Dataset":
        """The whole corpus, with at most `count` of the questions."""
        require_count("count", count)
        if count >= len(self.questions):
            return self
        note = f"A sample of {count:,} of the {len(self.questions):,} questions, with seed {seed}."
        chosen = random.Random(seed).sample(list(self.questions), count)
        return replace(self, questions=chosen, notes=(*self.notes, note))
