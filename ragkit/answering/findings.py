"""What was found for a question, which a writer drafts from and the checks judge by."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from ragkit.answering.evidence import Evidence, GetDocument
from ragkit.answering.question import Question, Word
from ragkit.core.answers import Hit
from ragkit.core.messages import Message
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes.analysis.languages import all_english
from ragkit.retrievers.routing import Route

if TYPE_CHECKING:
    from ragkit.tables.catalog import Catalog


@dataclass(frozen=True)
class OnTopic:
    """The evidence on a topic, the best first, and what it was found by."""

    found_by: Literal["title", "example", "relevance"]
    evidence: Sequence[Evidence]


@dataclass(frozen=True, kw_only=True)
class Findings:
    """The result of searching for a question.

    Attributes:
        asked: The question as it stands by itself, with all its names.
        question: The same, as it is put to the evidence.
        history: The conversation before it.
        hits: The best hits, as many as were asked for.
        chunks: Each of the hits that were looked through, whole.
        evidence: Their windows, best first, without those that another version supersedes.
        superseded: The windows that were left out for that reason.
        nearest: For a language model, the chunks that are nearest in meaning, in that order.
        absent: The words of its subject that no document has.
        sides: For a comparison or a question of two parts, the best window on each.
        on_topic: For a question that only names a topic, the evidence that is on it.
        route: The documents that the question names, if any.
        get_document: Finds a stored document by its source.
        warnings: What the search changed, or could not see.
        given: The passages that a caller handed to a chain, which reads those as they are.
        typed: The question in the user's own words, which a query must account for.
        tables: The tables that may be queried.
        load_embedder: Gives the model by which a word is compared with a table's in meaning.
    """

    asked: str
    question: Question
    history: Sequence[Message] = ()
    hits: Sequence[Hit]
    chunks: Sequence[Evidence]
    evidence: Sequence[Evidence]
    superseded: Sequence[Evidence] = ()
    nearest: Sequence[Evidence] = ()
    absent: Sequence[Word] = ()
    sides: Sequence[Evidence] = ()
    on_topic: OnTopic | None = None
    route: Route | None = None
    get_document: GetDocument = lambda source: None
    warnings: Sequence[str] = ()
    given: Sequence[Any] | None = None
    typed: str = ""
    tables: "Catalog | None" = None
    load_embedder: Callable[[], Embedder] | None = None

    @property
    def is_english(self) -> bool:
        return all_english(self.question.in_context, [hit.text for hit in self.hits[:1]])
