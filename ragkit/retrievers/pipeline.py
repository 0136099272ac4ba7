"""A library's search reads the query, finds chunks, and then reranks and thins them as asked."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError, require_count
from ragkit.core.filters import Where, intersect_filters
from ragkit.core.text import clean
from ragkit.indexes.analysis.languages import ENGLISH
from ragkit.indexes.analysis.literals import literal_terms
from ragkit.indexes.analysis.terms import ChunkText
from ragkit.indexes.index import Index
from ragkit.indexes.status import coverage_warnings, outdated_warnings, status
from ragkit.indexes.sync.following import FolderFollower
from ragkit.retrievers import spelling
from ragkit.retrievers.base import Query, Retriever
from ragkit.retrievers.copies import CopyMergingRetriever
from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.named_documents import Naming, find_named_documents
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import Reranker

Mode = Literal["hybrid", "keyword", "dense"]
"""A search finds chunks by their words (`keyword`), their meaning (`dense`) or both (`hybrid`)."""

Rewrite = Literal["queries", "hypothetical", "two-hop"]
"""A language model helps a search with other wordings, a guessed answer or a second query."""

NO_DOCUMENT_PASSES_FILTER = "No document passes the filter. Check its names and values."

_NOT_RERANKED = "The reranker could not judge this search, so a better passage may be missed."
_FIRST_STAGES: dict[str, Callable[[Index], Retriever]] = {
    "hybrid": HybridRetriever,
    "keyword": KeywordRetriever,
    "dense": DenseRetriever,
}
_CANDIDATES = 15  # as many as the reranker judges; twenty gain only 0.002 on SQuAD
_OUTSIDERS = 4  # of the candidates, when the query names documents
_OUTSIDER_WEIGHT = 0.8
_MIN_RELEVANCE = 0.005
_LITERAL_WEIGHT = 0.3
_LONG_NUMBER = re.compile(r"(?<![\d.,/-])(?!19\d\d|20\d\d)\d{4,}(?![\d/-]|[.,]\d)")
_RRF_DEPTH = 50  # how many hits of each query reciprocal rank fusion takes
_RRF_OFFSET = 10  # the higher this is, the less a first place counts


@dataclass(frozen=True)
class SearchResult:
    """This is what a search found, and how it read its query.

    Attributes:
        hits: The hits, best first.
        query: The query with its typing errors corrected.
        corrections: The correction of each mistyped word.
        naming: The documents that the query names, if it names any.
        runners_up: The next hits. A table's rows rank low, since they are mostly figures.
        outdated: The files that were left out, since they have changed and the index has not.
    """

    hits: list[Hit]
    query: str
    corrections: dict[str, str] = field(default_factory=dict)
    naming: Naming | None = None
    runners_up: Sequence[Hit] = ()
    outdated: Sequence[str] = ()

    def question_for(self, hit: Hit) -> str:
        """Return the query as it is put to a hit, which in a named document lacks that name."""
        is_named = self.naming is not None and hit.source in self.naming.sources
        return Query.parse(self.naming.query if self.naming and is_named else self.query).words

    @property
    def notices(self) -> list[str]:
        changes = ", ".join(f'"{new}" for "{old}"' for old, new in self.corrections.items())
        notices = [f"The search took {changes}, which no document has."] if changes else []
        return notices + outdated_warnings(self.outdated)


@dataclass(frozen=True)
class SearchPipeline:
    """A search pipeline holds every setting of a search, apart from the query."""

    index: Index
    follower: FolderFollower
    scope: Where | None
    k: int
    mode: Mode
    where: Where | None
    load_reranker: Callable[[], Reranker] | None  # None turns reranking off
    diversity: float | None = None
    min_score: float | None = None
    exact: bool = False
    named_documents: bool = True

    def __post_init__(self) -> None:
        require_count("k", self.k)
        if self.mode not in _FIRST_STAGES:
            raise ConfigError(f"mode is 'hybrid', 'keyword' or 'dense', not {self.mode!r}.")

    def search(self, query: str, rewrites: Sequence[str] = ()) -> list[Hit]:
        return self.find(query, rewrites).hits

    def find(self, query: str, rewrites: Sequence[str] = ()) -> SearchResult:
        """Search. Rewrites add candidates, but the reranker judges by the query."""
        self._thin(_Found([]))  # A bad argument or query should not wait for a sync.
        words = Query.parse(query).words

        def run(current: Where | None) -> SearchResult:
            search = replace(self, where=intersect_filters(self.where, current))
            return search._find_in_index(query, rewrites)

        result, outdated = self.follower.search(words, run, uses_vectors=self.mode != "keyword")
        return replace(result, outdated=outdated)

    def _find_in_index(self, query: str, rewrites: Sequence[str]) -> SearchResult:
        retriever = _FIRST_STAGES[self.mode](self.index)
        if rewrites:
            retriever = _MultiQueryRetriever(retriever, rewrites)
        if not self.exact:
            retriever = CopyMergingRetriever(retriever)
        ranked = _RankingRetriever(retriever, self.load_reranker() if self.load_reranker else None)
        phrases, query = Query.parse(query).phrases, clean(query)
        where = intersect_filters(self.scope, self.where)
        result = self._read_query(query, where, phrases)
        retriever = self._thin(replace(ranked, naming=result.naming))
        depth = self.k if self.diversity is not None else max(self.k, min(2 * self.k, _CANDIDATES))
        hits = retriever.retrieve(result.query, depth, where)
        return replace(result, hits=hits[: self.k], runners_up=hits[self.k :])

    def sources(self) -> list[str]:
        return self.follower.sources(intersect_filters(self.scope, self.where))

    def is_absent(self, word: str) -> bool:
        """Tell whether no document that is searched has a word."""
        with self.index.view(intersect_filters(self.scope, self.where)) as view:
            return not view.by_keywords(word, 1)

    def _read_query(self, query: str, where: Where | None, phrases: Sequence[str]) -> SearchResult:
        if self.mode == "dense":
            return SearchResult([], query)
        with self.index.view(where) as view:
            corrections = {} if self.exact or phrases else spelling.correct_typos(view, query)
            query = spelling.apply_corrections(query, corrections)
            naming = find_named_documents(view, query) if self.named_documents else None
            if not (self.exact or naming):
                query = spelling.spell_out(view, query)
        return SearchResult([], query, corrections, naming)

    def _thin(self, retriever: Retriever) -> Retriever:
        if self.min_score is not None:
            retriever = MinScoreRetriever(retriever, self.min_score)
        if self.diversity is not None:
            retriever = MMRRetriever(retriever, self.index, diversity=self.diversity)
        return retriever

    def warnings_for(self, hits: Sequence[Hit]) -> list[str]:
        """Return each reason why the search that gave these hits may have missed something."""
        store, where = self.index.store, intersect_filters(self.scope, self.where)
        vectors_matter = self.mode != "keyword"
        warnings = coverage_warnings(status(store, self.scope), vectors_matter=vectors_matter)
        if self.load_reranker and hits and all(hit.relevance is None for hit in hits):
            warnings.append(_NOT_RERANKED)
        if not hits and where and not status(store, where).documents:
            warnings.append(NO_DOCUMENT_PASSES_FILTER)
        return warnings


@dataclass(frozen=True)
class _RankingRetriever:
    """This retriever reranks, favours the query's literals, and keeps to the named documents.

    Another document has a chance only with a passage that itself has the name.
    """

    retriever: Retriever
    reranker: Reranker | None
    naming: Naming | None = None

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        depth = max(k, _CANDIDATES)
        if (naming := self.naming) is None:
            return self._rank(query, self.retriever.retrieve(query, depth, where), _CANDIDATES)[:k]
        inside = intersect_filters(where, {"source": {"$in": list(naming.sources)}})
        others = [
            hit
            for hit in self.retriever.retrieve(query, depth, where)
            if hit.source not in naming.sources and naming.is_mentioned_in(hit)
        ]
        named = self.retriever.retrieve(naming.query, depth, inside)
        hits = self._rank(naming.query, named, _CANDIDATES)
        # If the named documents have nothing on the subject, the name may have been a subject too.
        is_relevant = any(hit.relevance is None or hit.relevance > _MIN_RELEVANCE for hit in hits)
        best = hits[0].score if is_relevant else 1
        for hit in self._rank(query, others, _OUTSIDERS):
            hits.append(replace(hit, score=_OUTSIDER_WEIGHT * min(hit.score, best)))
        return sorted(hits, key=lambda hit: -hit.score)[:k]

    def _rank(self, query: str, hits: list[Hit], candidates: int) -> list[Hit]:
        if self.reranker is None:
            return hits
        reranking = RerankRetriever(_Found(hits), self.reranker, candidates=candidates)
        hits = reranking.retrieve(query, len(hits) or 1)
        # A reranker sees little difference between clause 4.2 and clause 2.4.
        if not (wanted := {*literal_terms(query), *_LONG_NUMBER.findall(query)}):
            return hits

        def blend(hit: Hit) -> Hit:
            found = wanted.intersection(
                ChunkText(0, hit.source, ENGLISH, hit.context, hit.text).words()
            )
            score = (1 - _LITERAL_WEIGHT) * hit.score + _LITERAL_WEIGHT * len(found) / len(wanted)
            return replace(hit, score=score)

        return sorted(map(blend, hits), key=lambda hit: -hit.score)


@dataclass(frozen=True)
class _Found:
    """This retriever gives the hits that an earlier step has found."""

    hits: list[Hit]

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        return self.hits[:k]


@dataclass(frozen=True)
class _MultiQueryRetriever:
    """This retriever merges the hits of a query and its rewrites by reciprocal rank fusion.

    Scores run from 0 to 1.
    """

    retriever: Retriever
    rewrites: Sequence[str]

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        queries = [query, *map(Query.parse(query).with_words, self.rewrites)]
        hits: dict[str, Hit] = {}
        scores: dict[str, float] = defaultdict(float)
        for wording in queries:
            for rank, hit in enumerate(self.retriever.retrieve(wording, max(k, _RRF_DEPTH), where)):
                hits[hit.id] = hit
                scores[hit.id] += _RRF_OFFSET / (_RRF_OFFSET + rank) / len(queries)
        best = sorted(hits.values(), key=lambda hit: -scores[hit.id])[:k]
        return [replace(hit, score=scores[hit.id]) for hit in best]
