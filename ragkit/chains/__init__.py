"""Chains turn passages into an answer, a summary or records, with a language model."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.chains.combine.base import CombineChain
    from ragkit.chains.combine.map_reduce import MapReduceChain
    from ragkit.chains.combine.map_rerank import MapRerankChain
    from ragkit.chains.combine.refine import RefineChain
    from ragkit.chains.combine.stuff import StuffChain
    from ragkit.chains.extract import ExtractChain, Extraction, Record
    from ragkit.chains.llm import LLMChain
    from ragkit.chains.passages import PassageInput
    from ragkit.chains.summarize import SummarizeChain
    from ragkit.inference.reader import OnnxReader, Reader, Span
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.chains.combine.base": ["CombineChain"],
            "ragkit.chains.llm": ["LLMChain"],
            "ragkit.chains.passages": ["PassageInput"],
            "ragkit.chains.combine.map_reduce": ["MapReduceChain"],
            "ragkit.chains.combine.map_rerank": ["MapRerankChain"],
            "ragkit.inference.reader": ["OnnxReader", "Reader", "Span"],
            "ragkit.chains.extract": ["ExtractChain", "Extraction", "Record"],
            "ragkit.chains.combine.refine": ["RefineChain"],
            "ragkit.chains.combine.stuff": ["StuffChain"],
            "ragkit.chains.summarize": ["SummarizeChain"],
        },
    )

__all__ = [
    "CombineChain",
    "ExtractChain",
    "Extraction",
    "LLMChain",
    "MapReduceChain",
    "MapRerankChain",
    "OnnxReader",
    "PassageInput",
    "Reader",
    "Record",
    "RefineChain",
    "Span",
    "StuffChain",
    "SummarizeChain",
]
