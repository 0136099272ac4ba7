"""Retrievers find the chunks that match a query.

Three of them search a store, and three refine another retriever's hits. To follow a whole search,
read `pipeline.py`, then `first_stage.py` and `refiners.py`.
"""

from ragkit.retrievers.base import Retriever
from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.pipeline import Mode, Rewrite
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import OnnxReranker, Reranker, SentenceTransformerReranker

__all__ = [
    "DenseRetriever",
    "HybridRetriever",
    "KeywordRetriever",
    "MMRRetriever",
    "MinScoreRetriever",
    "Mode",
    "OnnxReranker",
    "RerankRetriever",
    "Reranker",
    "Retriever",
    "Rewrite",
    "SentenceTransformerReranker",
]
