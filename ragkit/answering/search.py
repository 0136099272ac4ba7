"""Search a library for a question, and turn the hits into ranked evidence."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from ragkit.answering.comparisons import split_names, split_question
from ragkit.answering.conflicts import set_aside_superseded
from ragkit.answering.evidence import (
    Evidence,
    GetDocument,
    Rerank,
    favour_nearest,
    hits_as_evidence,
    rank_windows,
    score_hits,
)
from ragkit.answering.findings import Findings
from ragkit.answering.follow_ups import search_with_history
from ragkit.answering.near_miss import unmatched_names
from ragkit.answering.question import Question, Word
from ragkit.answering.review.topics import Topic
from ragkit.answering.versions import names_a_version
from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError
from ragkit.core.events import Retrieved, Run
from ragkit.core.filters import intersect_filters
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
_STRONG_RELEVANCE = 0.0  # From here on, the reranker ranks tables and contracts better by itself.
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

    def find_for_a_model(self, turn: Turn) -> Run[Findings]:
        return self.add_nearest((yield from self.find(turn)))

    def add_nearest(self, findings: Findings) -> Findings:
        """Add the chunks that are nearest in meaning. If the evidence is weak, rank by that too.

        Where a question shares few words with its answer, the reranker loses what the embedder
        found. This mends the first few windows, which a model reads, but not the very first.
        """
        if findings.on_topic or not findings.evidence or not (nearest := self._nearest(findings)):
            return findings
        findings = replace(findings, nearest=nearest)
        if findings.evidence[0].relevance >= _STRONG_RELEVANCE:
            return findings
        known = {it.hit.id for it in findings.chunks}
        rerank = self._reranker_for(findings.chunks)
        new = score_hits([it for it in nearest if it.hit.id not in known], _HITS_READ, rerank)
        windows = [*findings.evidence, *rank_windows(new, rerank)]
        evidence, older = set_aside_superseded(favour_nearest(windows, nearest), findings.asked)
        return replace(
            findings,
            chunks=[*findings.chunks, *new],
            evidence=evidence,
            superseded=[*findings.superseded, *older],
        )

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
        return rank_windows(chunks, self._reranker_for(chunks))

    def _reranker_for(self, chunks: Sequence[Evidence]) -> Rerank | None:
        if all(map(_is_records, chunks)) or chunks[0].hit.relevance is None:
            return None
        is_english = all_english(chunks[0].question.in_context, [chunks[0].hit.text])
        return functools.partial(self.rerank, is_english=is_english)

    def _nearest(self, findings: Findings) -> list[Evidence]:
        """Search by meaning alone, in the documents that the question names, if it names any."""
        if self.pipeline.mode != "hybrid" or Query.parse(findings.asked).phrases:
            return []
        route, where = findings.route, self.pipeline.where
        if route:
            where = intersect_filters(where, {"source": {"$in": list(route.sources)}})
        dense = replace(self.pipeline, mode="dense", k=_HITS_READ, where=where, load_reranker=None)
        try:
            hits = dense.search(findings.question.in_context)
        except StoreError:  # There are no vectors yet.
            return []
        return hits_as_evidence(findings.question, hits, findings.get_document, route)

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
