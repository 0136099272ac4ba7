"""A model's files are downloaded from the Hugging Face hub, unless they are in its cache."""

import logging
from pathlib import Path

from ragkit.core.errors import ModelError

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILES = (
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


def download_config(name: str) -> Path:
    """Return the folder of a model's configuration and tokenizer, without fetching its weights."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    patterns = list(CONFIG_FILES)
    try:
        folder = Path(snapshot_download(name, allow_patterns=patterns, local_files_only=True))
        if _has_tokenizer(folder) and (folder / "config.json").exists():
            return folder
    except LocalEntryNotFoundError:
        pass
    try:
        return Path(
            snapshot_download(name, allow_patterns=patterns, tqdm_class=_hidden_progress_bar())
        )
    except Exception as error:  # the hub's, its HTTP client's, or the disk's
        raise _to_model_error(error, name) from error


def download_weights(name: str, revision: str) -> Path:
    """Return the safetensors file of the revision whose configuration was downloaded earlier."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(name, WEIGHTS_FILE, revision=revision), str):
        return Path(cached)
    log.info("Downloading %s. This happens once.", name)
    try:
        return Path(hf_hub_download(name, WEIGHTS_FILE, revision=revision))
    except Exception as error:
        raise _to_model_error(error, name) from error


def _has_tokenizer(folder: Path) -> bool:
    return any((folder / name).exists() for name in ("tokenizer.json", "vocab.txt", "merges.txt"))


def _hidden_progress_bar() -> type:
    """Return a tqdm class that shows nothing: the bars of a few small files would only flicker."""
    from tqdm import tqdm

    class HiddenProgressBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: object, **options: object) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": True})  # type: ignore[call-overload]

    return HiddenProgressBar


def _to_model_error(error: Exception, name: str) -> ModelError:
    """Convert a failed download's error to a ModelError that names the cause and the remedy."""
    from huggingface_hub.errors import (
        HfHubHTTPError,
        LocalEntryNotFoundError,
        RemoteEntryNotFoundError,
    )

    if isinstance(error, RemoteEntryNotFoundError):
        return ModelError(
            f"{name} has no {WEIGHTS_FILE}, and ragkit loads no pickled weights. "
            "Choose a model that has one, or convert it and pass its folder."
        )
    http_error = error if isinstance(error, HfHubHTTPError) else error.__cause__
    if isinstance(http_error, HfHubHTTPError) and http_error.response.status_code in (
        401,
        403,
        404,
    ):
        return ModelError(
            f"{name} is neither a folder nor a model that huggingface.co will serve "
            f"(HTTP {http_error.response.status_code}). Check the name, or set HF_TOKEN."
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
