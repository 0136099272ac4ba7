"""Models load through sentence-transformers by choice, for other architectures, and on GPUs."""

import functools
import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar

from ragkit.core.errors import ConfigError, ModelError
from ragkit.inference import hub
from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError
from ragkit.system.openmp import reserve_for_pytorch

ModelClass = Literal["SentenceTransformer", "CrossEncoder"]
NameOrPath = str | os.PathLike[str]
OnnxModel = TypeVar("OnnxModel")
TorchModel = TypeVar("TorchModel")

_INSTALL_HINT = "Install ragkit with its `transformers` extra."

lock = threading.Lock()
"""A model's tokenizer keeps its truncation as state, so two threads cannot use it at once."""


def on_best_engine(
    model: NameOrPath,
    load_onnx: Callable[[NameOrPath], OnnxModel],
    load_torch: Callable[[NameOrPath], TorchModel],
) -> OnnxModel | TorchModel:
    """Load a model on ragkit's own engine if that can run it, and otherwise on PyTorch.

    A name that begins with `st:` always loads on PyTorch.
    """
    if isinstance(model, str) and model.startswith("st:"):
        return load_torch(model.removeprefix("st:"))
    try:
        return load_onnx(model)
    except UnsupportedModelError as error:
        if find_spec("sentence_transformers") is None:
            raise ConfigError(f"{error} {_INSTALL_HINT}") from error
        return load_torch(model)


def load(model_class: ModelClass, model: NameOrPath, device: str | None) -> Any:
    """Return this process's one copy of a model. It is downloaded only if it is not cached."""
    reserve_for_pytorch(os.fspath(model))
    folder = Path(model).expanduser()
    with lock:
        return _load_cached(
            model_class, str(folder.resolve()) if folder.is_dir() else os.fspath(model), device
        )


@functools.cache
def _load_cached(model_class: ModelClass, model: str, device: str | None) -> Any:
    try:
        import sentence_transformers
    except ImportError as error:
        raise ConfigError(f"{model} needs sentence-transformers. {_INSTALL_HINT}") from error

    revision = None
    if not Path(model).is_dir():
        files = hub.EMBEDDER_FILES if model_class == "SentenceTransformer" else hub.CONFIG_FILES
        checkpoint = Checkpoint.find(model, files)
        model, revision = checkpoint.name, checkpoint.revision
        hub.download_config(model, revision, files)  # It would take a part for the whole.
    build = functools.partial(
        getattr(sentence_transformers, model_class),
        model,
        revision=revision,
        device=device,
        model_kwargs={"use_safetensors": True},
    )
    try:
        try:
            loaded = build(local_files_only=True)
        except (OSError, ValueError):
            loaded = build()
    except (OSError, ValueError, RuntimeError, AssertionError) as error:
        raise ModelError(
            f"sentence-transformers cannot load {model}: {str(error).splitlines()[0]} "
            f"Check the name and the device. Offline, fetch it first with `hf download {model}`."
        ) from error
    loaded.tokenizer.split_special_tokens = True  # "[SEP]" in a document is ordinary text
    return loaded
