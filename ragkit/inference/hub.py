"""Fetches a model's files from the Hugging Face hub, unless they are in its cache already."""

import logging
from pathlib import Path

from ragkit.core.errors import ModelError

WEIGHTS = "model.safetensors"
DESCRIPTION = (
    "config.json",
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
)

log = logging.getLogger("ragkit")


def fetch_description(name: str) -> Path:
    """The folder of a model's settings and tokenizer. The weights are left until they are used."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    patterns = list(DESCRIPTION)
    try:
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if _has_tokenizer(folder) and (folder / "config.json").exists():
            return folder
    except LocalEntryNotFoundError:
        pass
    try:
        return Path(snapshot_download(name, allow_patterns=patterns, tqdm_class=_no_bar()))
    except Exception as error:  # the hub's, its HTTP client's, or the disk's
        raise _explained(error, name) from error


def fetch_weights(name: str, revision: str) -> Path:
    """The safetensors file that goes with a description fetched earlier."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, WEIGHTS, revision=revision), str):
        return Path(cached)
    log.info("Downloading %s. This happens once.", name)
    try:
        return Path(hf_hub_download(name, WEIGHTS, revision=revision))
    except Exception as error:
        raise _explained(error, name) from error


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("tokenizer.json", "vocab.txt", "merges.txt"))


def _no_bar() -> type:
    """The description is a few small files, whose three bars would only flicker."""
    from tqdm import tqdm

    class NoBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: object, **options: object) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": True})  # type: ignore[call-overload]

    return NoBar


def _explained(error: Exception, name: str) -> ModelError:
    from huggingface_hub.errors import (
        HfHubHTTPError,
        LocalEntryNotFoundError,
        RemoteEntryNotFoundError,
    )

    if isinstance(error, RemoteEntryNotFoundError):
        return ModelError(
            f"{name} has no {WEIGHTS}, and ragkit loads no pickled weights. "
            "Choose a model that has one, or convert it and pass its folder."
        )
    refusal = error if isinstance(error, HfHubHTTPError) else error.__cause__
    if isinstance(refusal, HfHubHTTPError) and refusal.response.status_code in (401, 403, 404):
        return ModelError(
            f"{name} is neither a folder nor a model that huggingface.co will serve "
            f"(HTTP {refusal.response.status_code}). Check the name, or set HF_TOKEN."
        )
    if (
        isinstance(error, OSError)
        and error.errno
        and not isinstance(error, LocalEntryNotFoundError)
    ):
        return ModelError(f"The model {name} cannot be saved: {error}. Make room, or set HF_HOME.")
    return ModelError(
        f"The model {name} is not on this machine, and huggingface.co cannot be reached. "
        f"Run this once with a connection, or run `hf download {name} "
        '--include "*.json" --include "*.txt" --include model.safetensors` on a machine that has '
        "one and copy its ~/.cache/huggingface here."
    )
