"""A library's search reads the query, finds chunks, and then reranks and thins them as asked."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from ragkit.core.answers import Hit
from ragkit.core.errors import ConfigError, require_count
from ragkit.core.filters import Where, filtered_fields, intersect_filters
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
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, rerank
from ragkit.retrievers.rerankers import Reranker
from ragkit.retrievers.routing import Route, find_route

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
_MIN_OUTSIDERS, _MAX_OUTSIDERS = 2, 7  # of the candidates, when the query names documents
_OUTSIDER_WEIGHT = 0.95  # for a hit elsewhere that has the names itself
_UNNAMED_PENALTY = 0.55  # off that, for one that lacks them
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
        route: The documents that the query names, if it names any.
        outdated: The files that were left out, since they have changed and the index has not.
    """

    hits: list[Hit]
    query: str
    corrections: dict[str, str] = field(default_factory=dict)
    route: Route | None = None
    outdated: Sequence[str] = ()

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
        # A bad argument or query should not wait for a sync.
        self._thin(KeywordRetriever(self.index))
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
        retriever = self._thin(replace(ranked, route=result.route))
        return replace(result, hits=retriever.retrieve(result.query, self.k, where))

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
            route = find_route(view, query) if self.named_documents else None
            if not (self.exact or route):
                query = spelling.spell_out(view, query)
        return SearchResult([], query, corrections, route)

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
        # A file that was not read has no known metadata, so only its name can rule it out.
        is_by_name = self.where and filtered_fields(self.where) == {"source"}
        searched = status(store, where if is_by_name else self.scope)
        warnings = coverage_warnings(searched, vectors_matter=vectors_matter)
        if self.load_reranker and hits and all(hit.relevance is None for hit in hits):
            warnings.append(_NOT_RERANKED)
        if not hits and where and not status(store, where).documents:
            warnings.append(NO_DOCUMENT_PASSES_FILTER)
        return warnings


@dataclass(frozen=True)
class _RankingRetriever:
    """A retriever that reranks, and favours the query's literals and the documents it names."""

    retriever: Retriever
    reranker: Reranker | None
    route: Route | None = None

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        depth = max(k, _CANDIDATES)
        if (route := self.route) is None:
            return self._rank(query, self.retriever.retrieve(query, depth, where), _CANDIDATES)[:k]
        inside = intersect_filters(where, {"source": {"$in": list(route.sources)}})
        named = self.retriever.retrieve(route.subject, depth, inside)
        found = [] if route.is_filter else self.retriever.retrieve(query, depth, where)
        if route.question == query:  # The names may also be what the passage is about.
            named = _merge(named, [hit for hit in found if hit.source in route.sources])
        others = [hit for hit in found if hit.source not in route.sources]
        rivals = list(filter(route.reaches, others))
        count = min(max(len(rivals), _MIN_OUTSIDERS), _MAX_OUTSIDERS, len(others))
        hits = self._rank(route.question, named, _CANDIDATES - count)
        # Scores of two searches do not compare unless a reranker has put both on its scale.
        top = hits[0].score if hits and hits[0].relevance is None else math.inf
        for hit in self._rank(query, [*rivals, *(it for it in others if it not in rivals)], count):
            weight = _OUTSIDER_WEIGHT - (
                0 if route.reaches(hit) else _UNNAMED_PENALTY * route.strength
            )
            hits.append(replace(hit, score=weight * min(hit.score, top)))
        return sorted(hits, key=lambda hit: -hit.score)[:k]

    def _rank(self, query: str, hits: list[Hit], candidates: int) -> list[Hit]:
        if self.reranker is None or not hits:
            return hits
        labels = [self.route.label(hit.source) if self.route else "" for hit in hits[:candidates]]
        hits = rerank(self.reranker, query, hits, labels)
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


def _merge(first: Sequence[Hit], second: Sequence[Hit]) -> list[Hit]:
    """Join two searches' hits, each with the better of its scores."""
    best = {hit.id: hit for hit in sorted([*first, *second], key=lambda hit: hit.score)}
    return sorted(best.values(), key=lambda hit: -hit.score)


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
