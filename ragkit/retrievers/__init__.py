"""Retrievers: three that search a store, and three that refine another retriever's hits."""

from ragkit.retrievers.base import Retriever
from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import OnnxReranker, Reranker, SentenceTransformerReranker

__all__ = [
    "DenseRetriever",
    "HybridRetriever",
    "KeywordRetriever",
    "MMRRetriever",
    "MinScoreRetriever",
    "OnnxReranker",
    "RerankRetriever",
    "Reranker",
    "Retriever",
    "SentenceTransformerReranker",
]
