"""Rerankers are cross-encoders, which read a query with a passage and score how well they match."""

import functools
import logging
import os
from collections.abc import Sequence
from itertools import chain
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ragkit.core.errors import ConfigError, ModelError
from ragkit.indexes.analysis.languages import all_english
from ragkit.inference import defaults, pytorch
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.encoder import Precision, shared_encoder
from ragkit.inference.pairs import pair_windows
from ragkit.system.threads import Lazy, thread_count

log = logging.getLogger("ragkit")


@runtime_checkable
class Reranker(Protocol):
    """A reranker is any object that scores passages for a query."""

    def relevance(self, query: str, passages: Sequence[str]) -> Sequence[float]:
        """Score how well each passage answers a query.

        Args:
            query: The question or search words.
            passages: The texts to judge.

        Returns:
            For each passage, the probability that it answers the query, from 0 to 1.
        """


RerankerChoice = Reranker | str | os.PathLike[str]


class OnnxReranker:
    """This reranker runs a cross-encoder on ragkit's own engine, with no PyTorch.

    Args:
        model: The model's name on the Hugging Face hub, or its folder.
        precision: `"int8"`, which is faster, or `"float32"`.
        threads: How many cores to use. By default, all that this process may.

    Raises:
        ModelError: The model cannot be fetched, or this engine cannot run it.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.RERANKER,
        *,
        precision: Precision = "int8",
        threads: int | None = None,
    ) -> None:
        self._encoder = shared_encoder(Checkpoint.find(model), "score", precision)
        self._threads = thread_count(threads)

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        """Score how well each passage answers a query. A long one scores as its best window.

        Args:
            query: The question or search words.
            passages: The texts to judge.

        Returns:
            For each passage, the probability that it answers the query.

        Raises:
            LimitError: The query is too long for the model.
        """
        windows_by_passage = [pair_windows(self._encoder, query, passage) for passage in passages]
        all_windows = list(chain.from_iterable(windows_by_passage))
        logits = iter(self._encoder.run(all_windows, self._threads))
        return [max(_probability(next(logits)) for _ in windows) for windows in windows_by_passage]


class SentenceTransformerReranker:
    """This reranker runs a cross-encoder of any architecture on any device, with PyTorch.

    Args:
        model: The model's name on the Hugging Face hub, or its folder.
        device: A PyTorch device, such as `"cuda"`. By default, sentence-transformers picks one.

    Raises:
        ConfigError: The `transformers` extra is not installed.
        ModelError: The model cannot be fetched or loaded.
    """

    def __init__(
        self, model: str | os.PathLike[str] = defaults.RERANKER, *, device: str | None = None
    ) -> None:
        self._model = pytorch.load("CrossEncoder", model, device)

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        """Score how well each passage answers a query.

        Args:
            query: The question or search words.
            passages: The texts to judge.

        Returns:
            For each passage, the probability that it answers the query.
        """
        pairs = [(query, passage) for passage in passages]
        with pytorch.lock:
            logits = self._model.predict(pairs, activation_fn=lambda x: x, show_progress_bar=False)
        return [_probability(row) for row in logits]


class NoRerankerError(ModelError):
    """The default reranker for this language is unavailable, and the search goes on without it."""


class DefaultReranker:
    """This reranker uses an English model for English, and a multilingual one otherwise."""

    def __init__(self, threads: int | None = None) -> None:
        self.multilingual = _MultilingualReranker(threads)
        self._english = Lazy(lambda: OnnxReranker(defaults.RERANKER, threads=threads))

    @property
    def english(self) -> Reranker:
        return self._english()

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        reranker = self._english() if all_english(query, passages) else self.multilingual
        return reranker.relevance(query, passages)


class _MultilingualReranker:
    """This reranker warns once if its model is unavailable, and then raises NoRerankerError.

    A machine that was set up offline may lack the model, and must still be able to search.
    """

    def __init__(self, threads: int | None) -> None:
        self._model = Lazy(lambda: OnnxReranker(defaults.MULTILINGUAL_RERANKER, threads=threads))
        self._failure: str | None = None

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        if self._failure is None:
            try:
                return self._model().relevance(query, passages)
            except ModelError as error:
                self._failure = str(error)
                log.warning("Passages in other languages are not reranked. %s", error)
        raise NoRerankerError(self._failure)


def get_reranker(model: RerankerChoice | None, threads: int | None) -> Reranker:
    """Return the reranker that a name, a folder or an object stands for, or else the default."""
    if model is None:
        return DefaultReranker(threads)
    if isinstance(model, str | os.PathLike):
        onnx_reranker = functools.partial(OnnxReranker, threads=threads)
        return pytorch.on_best_engine(model, onnx_reranker, SentenceTransformerReranker)
    if not isinstance(model, Reranker):
        raise ConfigError(
            f"A {type(model).__name__} is not a reranker. Pass a model's name or folder, "
            "or an object with relevance(query, passages)."
        )
    return model


def _probability(logits: ArrayLike) -> float:
    """Return the softmax probability of the last class, or the sigmoid of a single logit."""
    *others, last = np.ravel(logits).astype(float)
    return float(np.exp(last - np.logaddexp.reduce([*(others or [0.0]), last])))
