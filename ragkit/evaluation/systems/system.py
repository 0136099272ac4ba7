"""A system under test implements this protocol."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Protocol

from ragkit.core.answers import Hit
from ragkit.evaluation.datasets.corpus import Corpus


@dataclass(frozen=True)
class Passage:
    """A passage is a piece of a document that a system retrieved.

    Attributes:
        source: The document's id.
        text: The passage, in the document's own words.
        score: Its score, where higher is better.
        page: Its page, counted from 1.
        start: The offset of `text` in the document. Without it, the text is looked for there.
    """

    source: str
    text: str
    score: float
    _: KW_ONLY
    page: int | None = None
    start: int | None = None


Results = Mapping[str, float] | Iterable[tuple[str, float]] | Iterable[Passage] | Iterable[Hit]


class System(Protocol):
    """A system indexes a corpus and searches it.

    It may also have `index_bytes`, and `ask(question)`, which returns an `Answer`, a text, or None
    to decline.
    """

    def index(self, corpus: Corpus, /) -> object:
        """Index the corpus. This is called once, and timed."""

    def search(self, query: str, k: int, /) -> Results:
        """Search the corpus.

        Args:
            query: The question's text.
            k: The number of results. If they hold too few different units, it is asked for more.

        Returns:
            The best results, as scores by the ids of the corpus's units, or as passages.
        """
