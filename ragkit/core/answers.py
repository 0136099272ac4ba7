"""The results of a search and of a question.

The docstrings of these classes are also their descriptions in the server's OpenAPI schema.
"""

from dataclasses import dataclass, field
from typing import Literal

from ragkit.core.metadata import Metadata

CitationStatus = Literal["quoted", "referenced", "inferred", "invalid"]

NOT_FOUND = "The documents don't answer this."


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A chunk that a search found. A higher `score` is better.

    `score` orders the hits of one search. `relevance`, from 0 to 1, is the reranker's opinion of
    this chunk alone, so it compares across searches. It is None if the chunk was not reranked.
    """

    id: str
    text: str
    source: str
    page: int | None = None
    location: str = ""
    start: int
    end: int
    score: float
    relevance: float | None = None
    context: str = ""
    content_hash: str = ""
    metadata: Metadata = field(default_factory=dict, hash=False)


@dataclass(frozen=True, kw_only=True)
class Citation:
    """The words that an answer rests on: `quote` is the document's text from `start` to `end`.

    Only if `invalid` it is not: then it is what the model claimed. `number` is the `[n]` that
    stands for this passage in a model's answer.
    """

    source: str
    page: int | None
    location: str
    start: int
    end: int
    quote: str
    status: CitationStatus
    content_hash: str
    number: int | None = None


@dataclass(frozen=True, kw_only=True)
class Usage:
    """What an answer cost in calls to a language model. The reader makes none.

    If `estimated`, a server did not tell its token counts.
    """

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            calls=self.calls + other.calls,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            estimated=self.estimated or other.estimated,
        )


@dataclass(frozen=True, kw_only=True)
class Answer:
    """An answer with its evidence. If `abstained`, `hits` holds the nearest passages."""

    text: str
    abstained: bool = False
    citations: list[Citation] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()

    def __str__(self) -> str:
        return self.text
