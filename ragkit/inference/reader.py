"""An extractive reader points at the words of a passage that answer a question."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from ragkit.core.errors import ConfigError
from ragkit.core.text import trim
from ragkit.inference import defaults
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.encoder import Precision, shared_encoder
from ragkit.inference.pairs import pair_windows
from ragkit.system.threads import thread_count

if TYPE_CHECKING:
    from tokenizers import Encoding

_MAX_SPAN_TOKENS = 40
_WORD = re.compile(r"\S+")


@dataclass(frozen=True)
class Span:
    """A span is the part of a passage that a reader takes for the answer.

    Attributes:
        start: The offset of its first character in the passage.
        end: The offset after its last character.
        score: The log-odds of this answer against there being none.
    """

    start: int
    end: int
    score: float


@runtime_checkable
class Reader(Protocol):
    """A reader is any object that finds the answer to a question within passages."""

    def read(self, question: str, passages: Sequence[str]) -> Sequence[Span | None]:
        """Find the best answer in each passage.

        Args:
            question: The question.
            passages: The texts to read.

        Returns:
            For each passage, its best span or None.
        """


ReaderChoice = Reader | str | os.PathLike[str]


class OnnxReader:
    """This reader runs a question-answering model on ragkit's own engine, with no PyTorch.

    Args:
        model: The model's name on the Hugging Face hub, or its folder. Only one that was trained
            on unanswerable questions too, as in SQuAD 2.0, declines well.
        precision: `"int8"`, which is faster, or `"float32"`.
        threads: How many cores to use. By default, all that this process may.

    Raises:
        ModelError: The model cannot be fetched, or this engine cannot run it.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] = defaults.READER,
        *,
        precision: Precision = "int8",
        threads: int | None = None,
    ) -> None:
        self._encoder = shared_encoder(Checkpoint.find(model), "span", precision)
        self._threads = thread_count(threads)

    def read(self, question: str, passages: Sequence[str]) -> list[Span | None]:
        """Find the best answer in each passage. A long one is read in overlapping windows.

        Args:
            question: The question.
            passages: The texts to read.

        Returns:
            For each passage, its best span, or None if it has no words.

        Raises:
            LimitError: The question is too long for the model.
        """
        # The model never saw line breaks or indentation in training.
        flat = [" ".join(passage.split()) for passage in passages]
        windows = [pair_windows(self._encoder, " ".join(question.split()), text) for text in flat]
        logits = iter(self._encoder.run([w for each in windows for w in each], self._threads))
        found = []
        for passage, each in zip(passages, windows, strict=True):
            spans = filter(None, [_best_span(window, next(logits)) for window in each])
            best = max(spans, key=lambda span: span.score, default=None)
            found.append(best and _restore_offsets(best, passage))
        return found


def get_reader(model: ReaderChoice, threads: int | None) -> Reader:
    """Return the reader that a name, a folder or an object stands for."""
    if isinstance(model, str | os.PathLike):
        return OnnxReader(model, threads=threads)
    if not isinstance(model, Reader):
        raise ConfigError(
            f"A {type(model).__name__} is not a reader. Pass a model's name or folder, "
            "or an object with read(question, passages)."
        )
    return model


def _best_span(window: "Encoding", logits: NDArray[np.float32]) -> Span | None:
    """Return the window's best span of whole words, as the tokenizer divides them."""
    tokens = np.flatnonzero([sequence == 1 for sequence in window.sequence_ids])
    if not tokens.size:
        return None
    new_word = np.diff(np.array(window.word_ids)[tokens].astype(int)) != 0
    starts, ends = tokens[np.append(True, new_word)], tokens[np.append(new_word, True)]
    lengths = ends[None, :] - starts[:, None]
    scores = logits[starts, 0][:, None] + logits[ends, 1][None, :]
    scores[(lengths < 0) | (lengths >= _MAX_SPAN_TOKENS)] = -np.inf
    row, column = divmod(int(scores.argmax()), len(ends))
    start, end = window.offsets[starts[row]][0], window.offsets[ends[column]][1]
    score = float(scores[row, column] - logits[0].sum())  # the first token stands for no answer
    return Span(start, end, score) if start < end and np.isfinite(score) else None


def _restore_offsets(span: Span, passage: str) -> Span | None:
    """Map a span of the passage with single spaces back to the passage as it is."""
    origins = [at for word in _WORD.finditer(passage) for at in range(word.start(), word.end() + 1)]
    start, end = trim(passage, origins[span.start], min(origins[span.end - 1] + 1, len(passage)))
    end = start + len(passage[start:end].rstrip(",;: "))
    return Span(start, end, span.score) if start < end else None
