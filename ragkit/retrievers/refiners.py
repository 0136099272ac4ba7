"""Retrievers that take another's hits, and reorder, vary or thin them."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import zip_longest

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.documents import with_context
from ragkit.core.errors import ConfigError, LimitError, ModelError, require_count
from ragkit.core.filters import Where
from ragkit.embeddings.diversity import maximal_marginal_relevance, require_diversity
from ragkit.indexes import Searchable
from ragkit.retrievers.base import Retriever, RetrieverStep
from ragkit.retrievers.fusion import min_max_normalize
from ragkit.retrievers.query import Query
from ragkit.retrievers.rerankers import DefaultReranker, NoRerankerError, Reranker

TOO_LONG_TO_RERANK = "The passages are not reranked. %s"

_FIRST_STAGE_WEIGHT = 1 / 3

log = logging.getLogger("ragkit")


@dataclass(frozen=True)
class RerankRetriever(RetrieverStep):
    """Scores run from 0 to 1: the reranker's opinion of each candidate, blended with its first
    score, as a reranker alone can rank worse than the search did. Later hits keep their order.

    So do all of them, with a warning, if the query is too long for the reranker.
    """

    retriever: Retriever
    reranker: Reranker = field(default_factory=DefaultReranker)
    _: KW_ONLY
    candidates: int = 15

    def __post_init__(self) -> None:
        require_count("candidates", self.candidates)

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        hits = self.retriever.retrieve(query, max(k, self.candidates), where)
        if not hits:
            return []
        first = min_max_normalize(
            hits, floor=min(0, *(hit.score for hit in hits[: self.candidates]))
        )
        opinions = self._opinions(Query.parse(query).words, hits[: self.candidates])
        if opinions is None:
            return [replace(hit, score=max(first[hit.id], 0)) for hit in hits[:k]]
        blended = [
            replace(hit, relevance=opinion, score=_blend(opinion or 0, max(first[hit.id], 0)))
            for hit, opinion in zip_longest(hits, opinions)
        ]
        return sorted(blended, key=lambda hit: -hit.score)[:k]

    def _opinions(self, query: str, hits: Sequence[Hit]) -> list[float] | None:
        passages = [with_context(hit.context, hit.text) for hit in hits]
        try:
            opinions = [float(opinion) for opinion in self.reranker.relevance(query, passages)]
        except NoRerankerError:  # it has said why
            return None
        except LimitError as error:
            log.warning(TOO_LONG_TO_RERANK, error)
            return None
        if len(opinions) != len(hits) or not all(0 <= opinion <= 1 for opinion in opinions):
            raise ModelError(
                f"A reranker must give each of the {len(hits)} passages a number from 0 to 1, "
                f"and {type(self.reranker).__name__} gave {opinions}."
            )
        return opinions


def _blend(relevance: float, first: float) -> float:
    # A cross-encoder's probabilities crowd at 0 and 1. The fourth root of the odds spreads them.
    yes, no = relevance**0.25, (1 - relevance) ** 0.25
    return float((1 - _FIRST_STAGE_WEIGHT) * yes / (yes + no) + _FIRST_STAGE_WEIGHT * first)


@dataclass(frozen=True)
class MMRRetriever(RetrieverStep):
    """Maximal marginal relevance: each next hit is good, and unlike those before it.

    `diversity` runs from 0, the order of the scores, to 1. Hits keep their scores.
    """

    retriever: Retriever
    store: Searchable
    _: KW_ONLY
    diversity: float = 0.5
    candidates: int = 20

    def __post_init__(self) -> None:
        require_diversity(self.diversity)

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        require_count("k", k)
        hits = self.retriever.retrieve(query, max(2 * k, self.candidates), where)
        if not hits:
            return []
        with self.store.view() as view:
            stored = view.vectors(hits)
        vectors = np.array(
            [
                self.store.embed_query(with_context(hit.context, hit.text))
                if vector is None
                else vector
                for hit, vector in zip(hits, stored, strict=True)
            ]
        )
        goodness = min_max_normalize(hits, floor=min(0, *(hit.score for hit in hits)))
        chosen = maximal_marginal_relevance(
            vectors, [goodness[hit.id] for hit in hits], k, self.diversity
        )
        return [hits[index] for index in chosen]


@dataclass(frozen=True)
class MinScoreRetriever(RetrieverStep):
    """Leaves out the hits that score under `min_score`, on the scale of the given retriever."""

    retriever: Retriever
    min_score: float

    def __post_init__(self) -> None:
        if not isinstance(self.min_score, int | float):
            raise ConfigError(f"min_score must be a number, not {self.min_score!r}.")

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        return [
            hit for hit in self.retriever.retrieve(query, k, where) if hit.score >= self.min_score
        ]
