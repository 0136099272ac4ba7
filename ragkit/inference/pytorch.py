"""Loads models through sentence-transformers: by choice, for other architectures, and on GPUs."""

import functools
import os
import threading
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeVar

from ragkit.core.errors import ConfigError, ModelError
from ragkit.inference.checkpoint import UnsupportedModelError

Kind = Literal["SentenceTransformer", "CrossEncoder"]
Name = str | os.PathLike[str]
Own = TypeVar("Own")
Other = TypeVar("Other")

_REMEDY = "Install ragkit with its `transformers` extra."

lock = threading.Lock()
"""A model's tokenizer keeps its truncation as state, so two threads cannot use it at once."""


def on_best_engine(
    model: Name, own: Callable[[Name], Own], other: Callable[[Name], Other]
) -> Own | Other:
    """ragkit's own engine if it can run the model and the name does not begin with `st:`."""
    if isinstance(model, str) and model.startswith("st:"):
        return other(model.removeprefix("st:"))
    try:
        return own(model)
    except UnsupportedModelError as error:
        if find_spec("sentence_transformers") is None:
            raise ConfigError(f"{error} {_REMEDY}") from error
        return other(model)


def load(kind: Kind, model: Name, device: str | None) -> Any:
    """This process's one copy of a model. The network is tried only if the cache lacks it."""
    folder = Path(model).expanduser()
    with lock:
        return _load(kind, str(folder.resolve()) if folder.is_dir() else os.fspath(model), device)


@functools.cache
def _load(kind: Kind, model: str, device: str | None) -> Any:
    try:
        import sentence_transformers
    except ImportError as error:
        raise ConfigError(f"{model} needs sentence-transformers. {_REMEDY}") from error

    build = functools.partial(
        getattr(sentence_transformers, kind),
        model,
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
