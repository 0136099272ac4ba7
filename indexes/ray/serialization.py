"""This module serializes a loader, splitter or embedder for Ray, and names any that it cannot.

ragkit's own models are sent by name, and loaded on the worker. A hosted embedder's key is never
sent.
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

cloudpickle: Any = ray.cloudpickle  # The module has no type annotations.

HOSTED_EMBEDDERS = (OllamaEmbedder, OpenAIEmbedder)


@dataclass(frozen=True)
class Serialized:
    """This is a pickled object, with a label such as "the loader pdf" to name it in errors."""

    label: str
    content: bytes = field(repr=False)

    def load(self) -> Any:
        try:
            return cloudpickle.loads(self.content)
        except RagkitError as error:
            raise type(error)(f"On a Ray worker: {error}") from error
        except Exception as error:
            raise ConfigError(
                f"A Ray worker cannot load {self.label} ({type(error).__name__}: {error}). "
                "Install its module on every machine of the cluster, or sync without Ray."
            ) from error


def serialize(part: object, label: str, *, for_gpu: bool = False) -> Serialized:
    """Pickle a part of the pipeline, or raise a ConfigError that names it.

    With `for_gpu`, a model on ragkit's own engine is loaded with PyTorch instead. The two count as
    the same embedder.
    """

    class ModelPickler(cloudpickle.CloudPickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> Any:
            return _reduce_embedder(value, for_gpu) or super().reducer_override(value)

    content = io.BytesIO()
    try:
        ModelPickler(content).dump(part)
    except RagkitError:
        raise
    except Exception as error:
        raise ConfigError(
            f"Ray cannot send {label} to its workers ({type(error).__name__}: {error}). Have it "
            "make its locks, connections and models on first use, or sync without Ray."
        ) from error
    return Serialized(label, content.getvalue())


def _reduce_embedder(value: object, for_gpu: bool) -> tuple[Any, ...] | None:
    """Return the function and arguments that rebuild one of ragkit's embedders, or else None."""
    if type(value) is OnnxEmbedder:
        checkpoint, name = value._encoder.checkpoint, value.name
        model = os.fspath(checkpoint.folder) if value.revision is None else _pinned_name(value)
        if for_gpu:
            return _load_on_gpu, (model, name)
        return _load_onnx, (model, name, value._encoder._precision)
    if type(value) is SentenceTransformerEmbedder:
        name = value.name
        model = (
            value._model.tokenizer.name_or_path if value.revision is None else _pinned_name(value)
        )
        return _load_pytorch, (model, name, value._batch_size)
    if isinstance(value, HOSTED_EMBEDDERS) and type(value) in HOSTED_EMBEDDERS:
        return _HostedEmbedderStandIn, (value.name, value.max_tokens)
    return None


def _pinned_name(embedder: OnnxEmbedder | SentenceTransformerEmbedder) -> str:
    return f"{embedder.name}@{embedder.revision}"


def _load_onnx(model: str, name: str, precision: Precision) -> Embedder:
    return _check_name(OnnxEmbedder(model, precision=precision, threads=1), name)


def _load_pytorch(model: str, name: str, batch_size: int = 32) -> Embedder:
    device = None if ray.get_gpu_ids() else "cpu"
    return _check_name(
        SentenceTransformerEmbedder(model, device=device, batch_size=batch_size), name
    )


def _load_on_gpu(model: str, name: str) -> Embedder:
    try:
        import torch
    except ImportError as error:
        raise ConfigError("There is no PyTorch. Install ragkit's `transformers` extra.") from error
    if not torch.cuda.is_available():
        raise ConfigError("PyTorch finds no GPU. Install a build of it that has CUDA.")
    return _load_pytorch(model, name)


def _check_name(embedder: E, name: str) -> E:
    """Return the embedder, if the worker has loaded the same model as this process."""
    if embedder.name != name:
        raise ModelError(f"The model's folder holds {embedder.name}, not {name}. Copy it again.")
    return embedder


@dataclass(frozen=True)
class _HostedEmbedderStandIn:
    """This stands in for a hosted embedder on a worker, which only needs to count tokens."""

    name: str
    max_tokens: int

    def count_tokens(self, text: str) -> int:
        return estimate_tokens(text)

    def embed_documents(self, texts: Sequence[str]) -> NoReturn:
        raise ConfigError(
            f"{self.name} is not sent to Ray's workers, as its key would go too. "
            "Pass it as the embedder itself, or sync without Ray."
        )
