"""The results of a search and of a question.

The docstrings of these classes are also their descriptions in the server's OpenAPI schema.
"""

from dataclasses import dataclass, field
from typing import Literal

from ragkit.core.metadata import Metadata

CitationStatus = Literal["quoted", "referenced", "inferred", "invalid"]

AnswerKind = Literal["span", "passage", "list", "yes-no", "cell", "computed", "written", "none"]

NOT_FOUND = "The documents don't answer this."
NOT_SURE = "Not sure. Read the source before you rely on this."


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A chunk that a search found. A higher `score` is better.

    `score` orders the hits of one search. `relevance`, from 0 to 1, is the reranker's opinion of
    this chunk alone, so it compares across searches. It is None if the chunk was not reranked.
    `copies` are the other sources that hold the same text.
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
    copies: tuple[str, ...] = ()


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
    """An answer with its evidence. If `abstained`, `hits` holds the nearest passages.

    `confident` tells whether the answer can be taken without reading its source. `kind` tells what
    `text` is: a `span` of a sentence, a whole `passage` or `list`, a `yes-no` with its sentence, a
    table's `cell`, a result that code `computed` by the `calculation`, what a language model has
    `written`, or `none`.
    """

    text: str
    abstained: bool = False
    citations: list[Citation] = field(default_factory=list)
    hits: list[Hit] = field(default_factory=list, repr=False)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()
    confident: bool = False
    kind: AnswerKind = "written"
    calculation: str | None = None

    def __post_init__(self) -> None:
        if self.abstained:
            object.__setattr__(self, "kind", "none")
            object.__setattr__(self, "confident", False)

    def __str__(self) -> str:
        return self.text
