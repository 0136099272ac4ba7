"""Cross-encoders, which read a query and a passage together and say how well they match."""

import functools
import logging
import os
from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from ragkit.core.errors import ConfigError, ModelError
from ragkit.core.threads import Lazy, thread_count
from ragkit.indexes.analysis.languages import all_english
from ragkit.inference import defaults, pytorch
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.encoder import Precision, shared_encoder
from ragkit.inference.pairs import pair_windows

log = logging.getLogger("ragkit")


@runtime_checkable
class Reranker(Protocol):
    def relevance(self, query: str, passages: Sequence[str]) -> Sequence[float]:
        """For each passage, the probability that it answers the query."""


RerankerChoice = Reranker | str | os.PathLike[str]


class OnnxReranker:
    """A cross-encoder on ragkit's own engine. A long passage scores as its best window."""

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
        windows = [pair_windows(self._encoder, query, passage) for passage in passages]
        logits = iter(self._encoder.run([w for each in windows for w in each], self._threads))
        return [max(_probability(next(logits)) for _ in each) for each in windows]


class SentenceTransformerReranker:
    """A cross-encoder of any architecture, on any device. Needs the `transformers` extra."""

    def __init__(
        self, model: str | os.PathLike[str] = defaults.RERANKER, *, device: str | None = None
    ) -> None:
        self._model = pytorch.load("CrossEncoder", model, device)

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        pairs = [(query, passage) for passage in passages]
        with pytorch.lock:
            logits = self._model.predict(pairs, activation_fn=lambda x: x, show_progress_bar=False)
        return [_probability(row) for row in logits]


class NoRerankerError(ModelError):
    """The default for this language cannot be had, and the search should go on without it."""


class DefaultReranker:
    """The English cross-encoder for English, and a larger, multilingual one for the rest."""

    def __init__(self, threads: int | None = None) -> None:
        self.multilingual = _Multilingual(threads)
        self._english = Lazy(lambda: OnnxReranker(defaults.RERANKER, threads=threads))

    def relevance(self, query: str, passages: Sequence[str]) -> list[float]:
        suited = self._english() if all_english(query, passages) else self.multilingual
        return suited.relevance(query, passages)


class _Multilingual:
    """A machine that was set up offline may lack it, and can still search."""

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
    if model is None:
        return DefaultReranker(threads)
    if isinstance(model, str | os.PathLike):
        own = functools.partial(OnnxReranker, threads=threads)
        return pytorch.on_best_engine(model, own, SentenceTransformerReranker)
    if not isinstance(model, Reranker):
        raise ConfigError(
            f"A {type(model).__name__} is not a reranker. Pass a model's name or folder, "
            "or an object with relevance(query, passages)."
        )
    return model


def _probability(logits: ArrayLike) -> float:
    """Of the last class, against the others or, where there is only one, against zero."""
    *others, last = np.ravel(logits).astype(float)
    return float(np.exp(last - np.logaddexp.reduce([*(others or [0.0]), last])))
