"""A data set is a corpus with its questions, and what is known to be right for each."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from ragkit.core.errors import require_count
from ragkit.evaluation.datasets.corpus import Corpus

Kind = Literal["beir", "squad", "hotpotqa", "folder"]


@dataclass(frozen=True)
class Question:
    """This is a question with its labels.

    Attributes:
        id: Its id within the set.
        text: What is asked.
        relevant: The grade of each judged unit, by its id. From 1 up, a unit is relevant.
        answers: The right answers, if they are known.
        unanswerable: Whether it should be declined.
        paragraph: For an unanswerable question, the one paragraph known not to answer it.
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
    """This is a corpus with its questions.

    Attributes:
        name: The name that reports show.
        kind: `beir`, `squad`, `hotpotqa` or `folder`.
        corpus: What is searched.
        questions: What is asked.
        split: The split of a BEIR set.
        labelled_by: The models that wrote questions, as in `model:NAME`.
        notes: What a reader of the scores should know about the set.
    """

    name: str
    kind: Kind
    corpus: Corpus = field(repr=False)
    questions: Sequence[Question] = field(repr=False)
    split: str | None = None
    labelled_by: Sequence[str] = ()
    notes: Sequence[str] = ()

    def sample(self, count: int, seed: int = 0) -> "Dataset":
        """Draw a sample of the questions.

        Args:
            count: The most questions to keep.
            seed: The seed of the draw.

        Returns:
            A data set with those questions and the whole corpus.
        """
        require_count("count", count)
        if count >= len(self.questions):
            return self
        note = f"A sample of {count:,} of the {len(self.questions):,} questions, with seed {seed}."
        chosen = random.Random(seed).sample(list(self.questions), count)
        return replace(self, questions=chosen, notes=(*self.notes, note))
