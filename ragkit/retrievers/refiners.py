"""These retrievers take another retriever's hits, and rerank, diversify or filter them."""

import logging
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import zip_longest

import numpy as np

from ragkit.core.answers import Hit
from ragkit.core.documents import with_context
from ragkit.core.errors import ConfigError, LimitError, ModelError, require_count
from ragkit.core.filters import Where
from ragkit.embeddings.diversity import cosine_floor, maximal_marginal_relevance, require_diversity
from ragkit.indexes import Searchable
from ragkit.retrievers.base import Query, Retriever, RetrieverStep
from ragkit.retrievers.first_stage import min_max_normalize
from ragkit.retrievers.rerankers import DefaultReranker, NoRerankerError, Reranker

_FIRST_STAGE_WEIGHT = 1 / 3  # a reranker alone can rank worse than the first stage did
# A cross-encoder's probabilities crowd at 0 and 1. The fourth root of the odds spreads them.
_ODDS_EXPONENT = 0.25

log = logging.getLogger("ragkit")


@dataclass(frozen=True)
class RerankRetriever(RetrieverStep):
    """This retriever reorders another's best hits with a cross-encoder.

    A hit's new score blends the reranker's relevance with its first score, as a reranker alone can
    rank worse than the search did.

    Args:
        retriever: The retriever that finds the candidates.
        reranker: The model that judges them. By default it suits the language of the text.
        candidates: How many of the best hits are reranked. Later hits keep their order.

    Raises:
        ConfigError: `candidates` is not a whole number of at least 1.
    """

    retriever: Retriever
    reranker: Reranker = field(default_factory=DefaultReranker)
    _: KW_ONLY
    candidates: int = 15

    def __post_init__(self) -> None:
        require_count("candidates", self.candidates)

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find candidates, and rerank them.

        If the query is too long for the reranker, the hits keep their order and a warning is
        logged.

        Args:
            query: The words to search for.
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits, best first, with scores from 0 to 1. Those that were reranked have a
            `relevance`.

        Raises:
            ConfigError: The query is blank, or `k` or `where` is not valid.
            ModelError: The reranker did not give each passage a number from 0 to 1.
        """
        require_count("k", k)
        hits = self.retriever.retrieve(query, max(k, self.candidates), where)
        labels = [""] * min(self.candidates, len(hits))
        return rerank(self.reranker, query, hits, labels)[:k] if hits else []


def rerank(reranker: Reranker, query: str, hits: Sequence[Hit], labels: Sequence[str]) -> list[Hit]:
    """Reorder as many of the first hits as have a label, which the reranker reads before each."""
    candidates = hits[: len(labels)]
    normalized = min_max_normalize(hits, floor=min(0, *(hit.score for hit in candidates)))
    first_scores = {hit_id: max(score, 0) for hit_id, score in normalized.items()}
    passages = [
        with_context(label, with_context(hit.context, hit.text))
        for label, hit in zip(labels, candidates, strict=True)
    ]
    relevances = score_passages(reranker, Query.parse(query).words, passages)
    if relevances is None:
        return [replace(hit, score=first_scores[hit.id]) for hit in hits]
    blended = [
        replace(hit, relevance=relevance, score=_blend(relevance or 0, first_scores[hit.id]))
        for hit, relevance in zip_longest(hits, relevances)
    ]
    return sorted(blended, key=lambda hit: -hit.score)


def score_passages(reranker: Reranker, query: str, passages: Sequence[str]) -> list[float] | None:
    """Return the relevance of each passage, or None if the reranker cannot judge this search."""
    try:
        scores = [float(score) for score in reranker.relevance(query, passages)]
    except NoRerankerError:  # the reranker has already logged why
        return None
    except LimitError as error:
        log.warning("The passages are not reranked. %s", error, extra={"too_long_to_rerank": True})
        return None
    if len(scores) != len(passages) or not all(0 <= score <= 1 for score in scores):
        raise ModelError(
            f"A reranker must give each of the {len(passages)} passages a number from 0 to 1, "
            f"and {type(reranker).__name__} gave {scores}."
        )
    return scores


def _blend(relevance: float, first_score: float) -> float:
    """Return the weighted mean of a hit's spread-out relevance and its first-stage score."""
    yes, no = relevance**_ODDS_EXPONENT, (1 - relevance) ** _ODDS_EXPONENT
    return float((1 - _FIRST_STAGE_WEIGHT) * yes / (yes + no) + _FIRST_STAGE_WEIGHT * first_score)


@dataclass(frozen=True)
class MMRRetriever(RetrieverStep):
    """This retriever picks hits by maximal marginal relevance: each is good, and unlike the others.

    Args:
        retriever: The retriever that finds the candidates.
        store: The store that holds the candidates' vectors.
        diversity: From 0, which keeps the order of the scores, to 1, which seeks only variety.
        candidates: How many hits to choose among. At least `2 * k` are fetched.

    Raises:
        ConfigError: `diversity` is not from 0 to 1.
    """

    retriever: Retriever
    store: Searchable
    _: KW_ONLY
    diversity: float = 0.5
    candidates: int = 20

    def __post_init__(self) -> None:
        require_diversity(self.diversity)

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find candidates, and pick a varied few.

        Args:
            query: The words to search for.
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits in the order that they were picked. They keep their scores.

        Raises:
            ConfigError: The query is blank, or `k` or `where` is not valid.
        """
        require_count("k", k)
        hits = self.retriever.retrieve(query, max(2 * k, self.candidates), where)
        if not hits:
            return []
        with self.store.view() as view:
            stored_vectors = view.vectors(hits)
        vectors = []
        for hit, vector in zip(hits, stored_vectors, strict=True):
            if vector is None:
                vector = self.store.embed_query(with_context(hit.context, hit.text))
            vectors.append(vector)
        floor = cosine_floor(rows := np.array(vectors))  # The scores may be cosines too.
        scores = min_max_normalize(hits, floor=min(floor, *(hit.score for hit in hits)))
        picked = maximal_marginal_relevance(
            rows, [scores[hit.id] for hit in hits], k, self.diversity, floor
        )
        return [hits[index] for index in picked]


@dataclass(frozen=True)
class MinScoreRetriever(RetrieverStep):
    """This retriever leaves out the hits of another that score too low.

    Args:
        retriever: The retriever that finds the hits.
        min_score: The lowest score to keep, on that retriever's scale.

    Raises:
        ConfigError: `min_score` is not a number.
    """

    retriever: Retriever
    min_score: float

    def __post_init__(self) -> None:
        if not isinstance(self.min_score, int | float):
            raise ConfigError(f"min_score must be a number, not {self.min_score!r}.")

    def retrieve(self, query: str, k: int = 5, where: Where | None = None) -> list[Hit]:
        """Find the best hits, and keep those that score at least `min_score`.

        Args:
            query: The words to search for.
            k: The most hits to return.
            where: A filter on each document's metadata and `source`.

        Returns:
            The hits that are left, in their order.
        """
        hits = self.retriever.retrieve(query, k, where)
        return [hit for hit in hits if hit.score >= self.min_score]
