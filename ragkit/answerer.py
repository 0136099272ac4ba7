"""Put together the pipeline that answers: by code, by a language model, or by both in turn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from ragkit.answering.extractive import ExtractiveWriter
from ragkit.answering.pipeline import AnswerPipeline
from ragkit.answering.review.topics import Topic
from ragkit.answering.search import EvidenceSearch
from ragkit.answering.yes_no import EntailmentModel
from ragkit.core.answers import Answer
from ragkit.core.runnable import Runnable
from ragkit.core.turns import TurnInput
from ragkit.embeddings.factory import get_embedder
from ragkit.inference import defaults
from ragkit.inference.reader import ReaderChoice, get_reader
from ragkit.loaders import Limits
from ragkit.retrievers.pipeline import Rewrite, SearchPipeline
from ragkit.system.threads import Lazy
from ragkit.tables.catalog import Catalog

if TYPE_CHECKING:  # an answer by code needs neither
    from ragkit.chains.factory import ChainChoice
    from ragkit.llms.factory import ModelChoice


class Answerer:
    """The maker of a library's answer pipelines, with the small models that they share."""

    def __init__(
        self, reader: ReaderChoice | None, reranker_is_default: bool, limits: Limits, threads: int
    ) -> None:
        self.word_embedder = Lazy(lambda: get_embedder(defaults.EMBEDDER, threads=threads))
        self._reader = Lazy(lambda: get_reader(reader or defaults.READER, threads))
        self._entailment = Lazy(lambda: EntailmentModel(threads))
        self._reader_is_default = reader is None
        self._is_calibrated = reader is None and reranker_is_default
        self._limits = limits

    def pipeline(
        self,
        retrieval: SearchPipeline,
        open_catalog: Callable[[], Catalog],
        model: ModelChoice | None,
        chain: ChainChoice | None,
        rewrite: Rewrite | None,
        topic: Topic | None,
    ) -> Runnable[TurnInput, Answer]:
        """Return the step that answers from a search and a catalog of tables."""
        search = EvidenceSearch(retrieval, open_catalog, self._limits, self.word_embedder, topic)
        models = self._reader, self._entailment, self.word_embedder
        by_code = ExtractiveWriter(search, *models, self._reader_is_default, self._is_calibrated)
        if model is None and chain is None and rewrite is None:
            return AnswerPipeline(search.find, by_code)
        from ragkit.chains.auto import AutoPipeline
        from ragkit.chains.combine.writer import ChainWriter
        from ragkit.chains.factory import get_chain
        from ragkit.chains.rewriting import QueryRewriter

        combine = get_chain(chain, model)
        if rewrite:
            rewriter = QueryRewriter.of(rewrite, combine.model if combine else None)
            search = replace(search, rewriter=rewriter.search)
        assert combine is not None  # A rewrite with no model has been refused.
        by_model = ChainWriter(combine, self._entailment)
        if combine.model._is_auto:
            first = AnswerPipeline(search.find, by_code)
            return AutoPipeline(first, by_model, search.add_nearest)
        return AnswerPipeline(search.find_for_a_model, by_model)
