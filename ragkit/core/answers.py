"""The results of a search and of a question.

The docstrings of these classes are also their descriptions in the server's OpenAPI schema.
"""

from dataclasses import dataclass, field
from typing import Literal

from ragkit.core.metadata import Metadata

CitationStatus = Literal["quoted", "referenced", "inferred", "invalid"]

AnswerKind = Literal["span", "passage", "list", "yes-no", "cell", "computed", "written", "none"]

NOT_FOUND = "The documents don't answer this."
SAYS_OTHERWISE = "Says otherwise"
NOT_SURE = "Not sure. Read the source before you rely on this."


@dataclass(frozen=True, kw_only=True)
class Hit:
    """A hit is a chunk that a search found.

    Attributes:
        id: What tells the chunk from the index's others.
        text: The document's text from `start` to `end`, which count code points.
        source: The document's name. For a file, it is its path within the folder.
        page: The page, counted from 1, or None if the document has no pages.
        location: The place in words for people, such as `p. 12` or `Leave > Parental`.
        score: Higher is better. With no reranker, it is BM25 in keyword mode, the cosine in dense
            mode, and from 0 to 1 in hybrid mode. It orders the hits of one search.
        relevance: The reranker's opinion of this chunk alone, from 0 to 1, which compares across
            searches. It is None if the chunk was not reranked.
        context: The headings above the chunk, and the header of its table.
        content_hash: The SHA-256 of the document's text, to tell whether the offsets still apply.
        metadata: The document's metadata.
        copies: The other sources that hold the same text.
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
    """A citation is the words that an answer rests on.

    Attributes:
        source, page, location, content_hash: These are as for a `Hit`.
        quote: The document's text from `start` to `end`. If the citation is invalid, it is what
            the model claimed.
        status: It is `quoted` if code found the quotation, `referenced` if a model cited a passage
            and quoted nothing, `inferred` if it cited nothing, and `invalid` if it misquoted.
        number: The `[n]` that stands for this passage in a model's answer.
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
    """This is what an answer cost in calls to a language model. The reader makes none.

    Attributes:
        calls, input_tokens, output_tokens: The totals over all calls.
        estimated: Whether a server did not tell its token counts.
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
class QueryResult:
    """The rows that a query on tables gave.

    Attributes:
        columns: The name of each column.
        rows: The values of each row. A date is a text in ISO form, and an empty cell is None.
        truncated: Whether the query gave more rows than these.
        texts: In an answer, the same rows as it writes them, with their currencies and units.
        grouped_by: In an answer, the indexes of the columns whose values name each row's group.
    """

    columns: list[str]
    rows: list[list[str | int | float | None]]
    truncated: bool = False
    texts: list[list[str]] = field(default_factory=list, compare=False, repr=False)
    grouped_by: list[int] = field(default_factory=list, compare=False, repr=False)


@dataclass(frozen=True, kw_only=True)
class Answer:
    """An answer comes with its evidence, and says whether it is sure.

    Attributes:
        text: The answer in words.
        abstained: Whether the documents were found not to answer the question.
        citations: The words that the answer rests on.
        hits: The passages that it was drawn from or, if it abstained, the nearest ones.
        warnings: What a reader should know, such as files that could not be searched.
        usage: What it cost in calls to a language model.
        confident: Whether it can be taken without reading its source.
        kind: What `text` is: a `span` of a sentence, a whole `passage` or `list`, a `yes-no` with
            its sentence, a table's `cell`, a result that code `computed`, what a language model
            has `written`, or `none`.
        calculation: How a computed figure came about.
        conflicts: The passages that say otherwise, such as an older version's.
        query: The SQL that was run on a table. `calculation` says the same in words.
        table: The first rows of its result.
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
    conflicts: list[Citation] = field(default_factory=list)
    query: str | None = None
    table: QueryResult | None = None

    def __post_init__(self) -> None:
        if self.abstained:
            object.__setattr__(self, "kind", "none")
            object.__setattr__(self, "confident", False)

    def __str__(self) -> str:
        return self.text
