"""Hits become evidence, and the evidence gives candidates, of which one may become the answer."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from ragkit.answering.question import Question, text_terms
from ragkit.core.answers import AnswerKind, Citation, Hit
from ragkit.core.documents import Document, skip_headings
from ragkit.core.text import trim
from ragkit.indexes.analysis.terms import file_name_words

GetDocument = Callable[[str], Document | None]  # finds a stored document by its source


@dataclass(frozen=True)
class Evidence:
    """This is a hit with its document, and the question as it is put to that.

    `document` is None if it is too large to load, or has been replaced since the search.
    """

    hit: Hit
    document: Document | None
    question: Question
    rank: int
    named_place: int | None = None  # which of the question's names its document has, from 0

    @functools.cached_property
    def body(self) -> tuple[int, int]:
        """This is the hit's span without the headings that it begins with, which never answer."""
        if self.document is not None:
            start, end = trim(
                self.document.text,
                min(skip_headings(self.document, self.hit.start), self.hit.end),
                self.hit.end,
            )
            if start < end:
                return start, end
        return self.hit.start, self.hit.end

    @functools.cached_property
    def title_terms(self) -> set[str]:
        """These are the terms of the document's name, and of the headings over the hit."""
        headings = self.text(self.hit.start, self.body[0])
        return text_terms(f"{file_name_words(self.hit.source)}\n{self.hit.context}\n{headings}")

    @functools.cached_property
    def terms(self) -> set[str]:
        return self.title_terms | text_terms(self.hit.text)

    @property
    def relevance(self) -> float:
        """This is the reranker's log-odds or, with none, a guess from the question's words."""
        if self.hit.relevance is None:
            return 12 * self.question.coverage(self.terms) - 9
        return log_odds(self.hit.relevance)

    def text(self, start: int, end: int) -> str:
        if self.document is not None:
            return self.document.text[start:end]
        return self.hit.text[start - self.hit.start : end - self.hit.start]

    def cite(self, start: int, end: int) -> Citation:
        hit, document = self.hit, self.document
        return Citation(
            source=hit.source,
            page=document.page_at(start) if document else hit.page,
            location=document.location_at(start, end) if document else hit.location,
            start=start,
            end=end,
            quote=self.text(start, end),
            status="quoted",
            content_hash=hit.content_hash,
        )


@dataclass(frozen=True)
class Candidate:
    """A candidate is a possible answer, with the features by which its confidence is judged."""

    kind: AnswerKind
    text: str
    evidence: Evidence
    citations: Sequence[Citation]
    features: Mapping[str, float]
    calculation: str | None = None


def current_document(hit: Hit, get_document: GetDocument) -> Document | None:
    document = get_document(hit.source)
    return document if document and document.content_hash == hit.content_hash else None


def log_odds(probability: float) -> float:
    return math.log(max(probability, 1e-9) / max(1 - probability, 1e-9))
