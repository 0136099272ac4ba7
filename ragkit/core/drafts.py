"""The draft of an answer, which code or a chain writes and `answering.checks` then judges."""

from collections.abc import Sequence
from dataclasses import dataclass

from ragkit.core.answers import NOT_FOUND, AnswerKind, Citation, QueryResult


@dataclass(frozen=True, kw_only=True)
class DraftAnswer:
    """An answer that has not been checked yet, and so does not say whether it is confident.

    Attributes:
        text: The answer in words.
        kind: What the text is, as for `Answer.kind`.
        citations: The words that it rests on.
        declined: Whether its writer found no answer.
        score: Its writer's estimate, from 0 to 1, of the chance that it is right.
        calculation: How a computed figure came about.
        query, table: The SQL that was run, and its result.
        doubts: Faults that its writer found in it. Each is told to the user, and vetoes confidence.
        warnings: Anything else that the user should know.
        is_final: Whether it stands even if it is unsure, since having a language model read
            passages could only do worse.
    """

    text: str = NOT_FOUND
    kind: AnswerKind = "written"
    citations: Sequence[Citation] = ()
    declined: bool = False
    score: float = 0.0
    calculation: str | None = None
    query: str | None = None
    table: QueryResult | None = None
    doubts: Sequence[str] = ()
    warnings: Sequence[str] = ()
    is_final: bool = False
