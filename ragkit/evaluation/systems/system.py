"""The seam for a system under test."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from ragkit.core.answers import Hit
from ragkit.evaluation.datasets.corpus import Corpus


@dataclass(frozen=True)
class Passage:
    """A piece of the document `source`. A higher `score` is better, and `page` counts from 1.

    `start` is the offset of `text` in the document. Without it, the text is looked for there.
    """

    source: str
    text: str
    score: float
    _: KW_ONLY
    page: int | None = None
    start: int | None = None


Results = Mapping[str, float] | Iterable[tuple[str, float]] | Iterable[Passage] | Iterable[Hit]


class System(Protocol):
    """It may also have `index_bytes`, and `ask(question)`, which gives an `Answer` or a text, or
    None to decline.
    """

    def index(self, corpus: Corpus, /) -> object:
        """Called once, and timed."""

    def search(self, query: str, k: int, /) -> Results:
        """The `k` best, as scores by the ids of the corpus's units, or as passages.

        If `k` passages hold too few different units, it is asked again for more.
        """
