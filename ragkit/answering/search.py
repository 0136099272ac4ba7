"""Search a library for a question, and turn the hits into ranked evidence."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ragkit.answering.comparisons import split_names, split_question
from ragkit.answering.conflicts import set_aside_superseded
from ragkit.answering.evidence import Evidence, GetDocument, hits_as_evidence, rank_windows
from ragkit.answering.findings import Findings
from ragkit.answering.follow_ups import search_with_history
from ragkit.answering.near_miss import unmatched_names
from ragkit.answering.question import Question, Word
from ragkit.answering.review.topics import Topic
from ragkit.answering.versions import names_a_version
from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError
from ragkit.core.events import Retrieved, Run
from ragkit.core.turns import Turn
from ragkit.embeddings.embedder import Embedder
from ragkit.indexes.analysis.languages import all_english
from ragkit.loaders.limits import Limits
from ragkit.retrievers.base import Query
from ragkit.retrievers.pipeline import SearchPipeline, SearchResult
from ragkit.retrievers.refiners import score_passages
from ragkit.retrievers.rerankers import DefaultReranker
from ragkit.tables.catalog import Catalog

Rewriter = Callable[[SearchPipeline, str], Run[list[Hit]]]

_HITS_READ = 10  # These hold the answer for 61 of 65 questions, and the best three for 50.
_MIN_ROWS_OF_RECORDS, _MAX_CELL_CHARACTERS = 1000, 25
_HITS_OF_A_SIDE = 3
_PHRASES_DROPPED = "No passage has the exact words in quotes, so they were searched freely."


@dataclass(frozen=True)
class EvidenceSearch:
    """A library's search, with the documents that its hits point into."""

    pipeline: SearchPipeline
    open_catalog: Callable[[], Catalog]
    limits: Limits
    load_embedder: Callable[[], Embedder]
    topic: Topic | None = None
    rewriter: Rewriter | None = None

    def find(self, turn: Turn) -> Run[Findings]:
        """Search for a turn's question, and rank the evidence."""
        self.limits.require_question(turn.text)
        text = self._drop_unmatched_phrases(turn.text)
        question, found = yield from search_with_history(
            text, turn.history, self._search, lambda result: result.hits
        )
        asked, hits, route = found.query, found.hits[: self.pipeline.k], found.route
        yield Retrieved(
            question.in_context if question.text != text or question.earlier else turn.text, hits
        )
        if not question.earlier:
            question = Question(Query.parse(route.question if route else asked).words)
        get_document = (tables := self.open_catalog()).get_document
        chunks = hits_as_evidence(question, found.hits, get_document, route)
        evidence, superseded = set_aside_superseded(self._rank(chunks), asked)
        warnings = [*found.notices, *self.pipeline.warnings_for(hits)]
        findings = Findings(
            asked=asked,
            question=question,
            history=turn.history,
            hits=hits,
            chunks=chunks,
            evidence=evidence,
            superseded=superseded,
            absent=self._find_absent(question, chunks),
            route=route,
            get_document=get_document,
            typed=turn.text,
            tables=tables,
            load_embedder=self.load_embedder,
            warnings=[*warnings, _PHRASES_DROPPED] if hits and text != turn.text else warnings,
        )
        if self.topic:
            return self.topic.focus(findings, self.rerank)
        return replace(findings, sides=self._find_sides(findings))

    def find_by_meaning(self, findings: Findings) -> list[Evidence]:
        """Return the chunks whose vectors are nearest to a question's, whole and in that order.

        Where a question shares no word with its answer, the reranker scores all passages alike,
        and loses what the embedder had found.
        """
        if self.pipeline.mode == "keyword":
            return []
        dense = replace(self.pipeline, mode="dense", k=_HITS_READ, load_reranker=None)
        try:
            hits, route = dense.search(findings.question.in_context), findings.route
        except StoreError:  # There are no vectors yet.
            return []
        hits = [hit for hit in hits if not (route and route.is_explicit) or route.reaches(hit)]
        chunks = hits_as_evidence(findings.question, hits, findings.get_document, route)
        return [it for it in chunks if not any(map(it.overlaps, findings.superseded))]

    def rerank(
        self, question: str, texts: Sequence[str], *, is_english: bool = True
    ) -> list[float] | None:
        """Score texts for a question, or return None if there is no reranker."""
        if not (self.pipeline.load_reranker and texts):
            return None
        reranker = self.pipeline.load_reranker()
        if isinstance(reranker, DefaultReranker):  # A sentence is too little to tell its language.
            reranker = reranker.english if is_english else reranker.multilingual
        return score_passages(reranker, question, texts)

    def _search(self, query: str) -> Run[SearchResult]:
        if self.rewriter:
            return SearchResult((yield from self.rewriter(self.pipeline, query)), query)
        return replace(self.pipeline, k=max(self.pipeline.k, _HITS_READ)).find(query)

    def _rank(self, chunks: Sequence[Evidence]) -> list[Evidence]:
        """Rank the hits' windows. Where a question says whose document, no other answers for it."""
        if chunks and (route := chunks[0].route) and route.is_explicit:
            chunks = [it for it in chunks if route.reaches(it.hit)] or chunks
        if all(map(_is_records, chunks)) or chunks[0].hit.relevance is None:
            return rank_windows(chunks, None)
        is_english = all_english(chunks[0].question.in_context, [chunks[0].hit.text])
        return rank_windows(chunks, functools.partial(self.rerank, is_english=is_english))

    def _find_absent(self, question: Question, chunks: Sequence[Evidence]) -> list[Word]:
        unknown = question.unexplained(frozenset[str]().union(*(it.terms for it in chunks)))
        return [
            w for w in unknown if not names_a_version(w.text) and self.pipeline.is_absent(w.text)
        ]

    def _find_sides(self, findings: Findings) -> list[Evidence]:
        """Search for each thing that a question is on, since one can crowd out the other."""
        if queries := split_question(findings.question.text):
            return self._best_for_each(queries, findings.get_document)
        if not (findings.route or unmatched_names(findings, findings.evidence[:1])):
            return []
        # Two names are two sides only if each has a document of its own.
        sides = self._best_for_each(split_names(findings.question.text), findings.get_document)
        return sides if len({it.hit.source for it in sides}) > 1 else []

    def _best_for_each(self, queries: Sequence[str], get_document: GetDocument) -> list[Evidence]:
        best = []
        for query in queries:
            found = replace(self.pipeline, k=_HITS_OF_A_SIDE).find(query)
            chunks = hits_as_evidence(Question(query), found.hits, get_document, found.route)
            best += set_aside_superseded(self._rank(chunks), query)[0][:1]
        return best

    def _drop_unmatched_phrases(self, text: str) -> str:
        """Return a question without its quotation marks, if no passage has the words in them."""
        query, search = Query.parse(text), replace(self.pipeline, load_reranker=None)
        return query.words if query.phrases and not search.search(text) else text


def _is_records(item: Evidence) -> bool:
    """Tell whether a hit is rows of short cells in a long table, for a query to choose among."""
    is_long = item.table is not None and len(item.table.rows) >= _MIN_ROWS_OF_RECORDS
    return is_long and len(item.text) < _MAX_CELL_CHARACTERS * item.text.count(" | ")
