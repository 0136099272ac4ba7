"""Packs a loader, a splitter or an embedder for a Ray worker, and says which one cannot go.

ragkit's own models go by name, and are loaded there. A hosted embedder's key never goes.
"""

import io
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn, TypeVar

import ray
import ray.cloudpickle

from ragkit.core.errors import ConfigError, ModelError, RagkitError
from ragkit.core.tokens import estimate_tokens
from ragkit.embeddings.embedder import Embedder
from ragkit.embeddings.hosted import OllamaEmbedder, OpenAIEmbedder
from ragkit.embeddings.onnx import OnnxEmbedder
from ragkit.embeddings.sentence_transformer import SentenceTransformerEmbedder
from ragkit.inference.encoder import Precision

E = TypeVar("E", bound=Embedder)

cloudpickle: Any = ray.cloudpickle  # it has no annotations

HOSTED = (OllamaEmbedder, OpenAIEmbedder)


@dataclass(frozen=True)
class Parcel:
    what: str
    content: bytes = field(repr=False)

    def open(self) -> Any:
        try:
            return cloudpickle.loads(self.content)
        except RagkitError as error:
            raise type(error)(f"On a Ray worker: {error}") from error
        except Exception as error:
            raise ConfigError(
                f"A Ray worker cannot load {self.what} ({type(error).__name__}: {error}). "
                "Install its module on every machine of the cluster, or sync without Ray."
            ) from error


def pack(part: object, what: str, *, for_gpu: bool = False) -> Parcel:
    """`for_gpu` moves a model from ragkit's own engine to PyTorch. The two count as one."""

    class Packer(cloudpickle.CloudPickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            return _recipe(value, for_gpu) or super().reducer_override(value)

    content = io.BytesIO()
    try:
        Packer(content).dump(part)
    except RagkitError:
        raise
    except Exception as error:
        raise ConfigError(
            f"Ray cannot send {what} to its workers ({type(error).__name__}: {error}). Have it "
            "make its locks, connections and models on first use, or sync without Ray."
        ) from error
    return Parcel(what, content.getvalue())


def _recipe(value: object, for_gpu: bool) -> tuple[Any, ...] | None:
    """A function and its arguments, which make one of ragkit's embedders again."""
    if type(value) is OnnxEmbedder:
        checkpoint, name = value._encoder.checkpoint, value.name
        model = os.fspath(checkpoint.folder) if name.startswith("local:") else name
        if for_gpu:
            return _on_gpu, (model, name)
        return _on_onnx, (model, name, value._encoder._precision)
    if type(value) is SentenceTransformerEmbedder:
        name = value.name
        model = value._model.tokenizer.name_or_path if name.startswith("local:") else name
        return _on_pytorch, (model, name, value._batch_size)
    if isinstance(value, HOSTED) and type(value) in HOSTED:
        return _Counter, (value.name, value.max_tokens)
    return None


def _on_onnx(model: str, name: str, precision: Precision) -> Embedder:
    return _named(OnnxEmbedder(model, precision=precision, threads=1), name)


def _on_pytorch(model: str, name: str, batch_size: int = 32) -> Embedder:
    device = None if ray.get_gpu_ids() else "cpu"
    return _named(SentenceTransformerEmbedder(model, device=device, batch_size=batch_size), name)


def _on_gpu(model: str, name: str) -> Embedder:
    try:
        import torch
    except ImportError as error:
        raise ConfigError("There is no PyTorch. Install ragkit's `transformers` extra.") from error
    if not torch.cuda.is_available():
        raise ConfigError("PyTorch finds no GPU. Install a build of it that has CUDA.")
    return _on_pytorch(model, name)


def _named(embedder: E, name: str) -> E:
    if embedder.name != name:
        raise ModelError(f"The model's folder holds {embedder.name}, not {name}. Copy it again.")
    return embedder


@dataclass(frozen=True)
class _Counter:
    """All that a worker needs of a hosted embedder."""

    name: str
    max_tokens: int

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def embed_documents(self, texts: Sequence[str]) -> NoReturn:
        raise ConfigError(
            f"{self.name} is not sent to Ray's workers, as its key would go too. "
            "Pass it as the embedder itself, or sync without Ray."
        )
