"""A data set is a corpus with its questions, and what is known to be right for each."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal

from ragkit.core.answers import Citation
from ragkit.core.errors import require_count
from ragkit.core.filters import Where
from ragkit.core.messages import Role
from ragkit.evaluation.datasets.corpus import Corpus

Kind = Literal["beir", "squad", "hotpotqa", "folder"]


@dataclass(frozen=True)
class Place:
    """This is where a question's evidence stands: a document, a page of it, or a span."""

    source: str
    page: int | None = None
    span: tuple[int, int] | None = None

    def is_met_by(self, citation: Citation) -> bool:
        if citation.source != self.source:
            return False
        if self.span:
            return citation.start < self.span[1] and self.span[0] < citation.end
        return self.page in (None, citation.page)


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
        kind: What it asks for, such as `yes-no` or `arithmetic`, if that is labelled.
        where: The filter on the documents that it is asked of.
        history: The conversation before it, as the role and the text of each message.
        must: Groups of texts. A right answer holds one text of each group.
        parts: The parts of its answer, of which a right one has all.
        evidence: Where the answer stands.
    """

    id: str
    text: str
    relevant: Mapping[str, int] = field(default_factory=dict, hash=False)
    answers: Sequence[str] = ()
    _: KW_ONLY
    unanswerable: bool = False
    paragraph: str | None = field(default=None, repr=False)
    kind: str = ""
    where: Where | None = field(default=None, hash=False)
    history: Sequence[tuple[Role, str]] = field(default=(), repr=False)
    must: Sequence[Sequence[str]] = field(default=(), repr=False)
    parts: Sequence[str] = field(default=(), repr=False)
    evidence: Sequence[Place] = field(default=(), repr=False, compare=False)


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
