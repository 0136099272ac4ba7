"""Retrievers: three that search a store, and three that refine another retriever's hits."""

from ragkit.retrievers.first_stage import DenseRetriever, HybridRetriever, KeywordRetriever
from ragkit.retrievers.refiners import MinScoreRetriever, MMRRetriever, RerankRetriever
from ragkit.retrievers.rerankers import OnnxReranker, Reranker, SentenceTransformerReranker
from ragkit.retrievers.retriever import Retriever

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
