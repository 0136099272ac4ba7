"""A model's files are downloaded from the Hugging Face hub, unless they are in its cache."""

import functools
import hashlib
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ragkit.core.errors import ModelError
from ragkit.http.transport import CERTIFICATE_HINT, is_certificate_error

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
downloads: list[str] = []  # the models whose weights are being downloaded, for a server to show


def download_config(name: str, revision: str | None, files: Sequence[str]) -> Path:
    """Return the folder of a model's configuration and tokenizer, without fetching its weights."""
    from huggingface_hub import snapshot_download
    from huggingface_hub.errors import LocalEntryNotFoundError

    fetch = functools.partial(
        snapshot_download, name, revision=revision, allow_patterns=list(files)
    )
    with suppress(LocalEntryNotFoundError):
        folder = Path(str(fetch(local_files_only=True)))
        is_sound = all([_delete_if_damaged(folder / file) for file in files])  # noqa: C419
        if is_sound and _has_tokenizer(folder) and (folder / "config.json").exists():
            return folder
    try:
        return Path(str(fetch(tqdm_class=_hidden_progress_bar())))
    except Exception as error:  # the hub's, its HTTP client's, or the disk's
        raise _to_model_error(error, name) from error


def download_weights(
    name: str, revision: str, file: str = WEIGHTS_FILE, *, announce: bool = True
) -> Path:
    """Return a safetensors file of the revision whose configuration was downloaded earlier."""
    from huggingface_hub import hf_hub_download

    if (cached := find_cached(name, revision, file)) and _delete_if_damaged(cached):
        return cached
    if announce:
        log.info("Downloading %s. This happens once.", name)
    downloads.append(name)
    try:
        path = Path(hf_hub_download(name, file, revision=revision))
    except Exception as error:
        raise _to_model_error(error, name) from error
    finally:
        downloads.remove(name)
    if not _delete_if_damaged(path):
        raise ModelError(f"The download of {name} arrived damaged, and is deleted. Try again.")
    return path


def file_size(name: str, revision: str, file: str) -> int:
    """Ask the hub for the size of a file, without downloading it."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        return get_hf_file_metadata(hf_hub_url(name, file, revision=revision)).size or 0
    except Exception as error:
        raise _to_model_error(error, name) from error


def cache_folder() -> Path:
    from huggingface_hub.constants import HF_HUB_CACHE

    return Path(HF_HUB_CACHE).absolute()


def find_cached(name: str, revision: str, file: str = WEIGHTS_FILE) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(name, file, revision=revision)
    return Path(cached) if isinstance(cached, str) else None


def _delete_if_damaged(path: Path) -> bool:
    """Tell whether a file of the hub's cache is sound, by the hash that its blob is named after."""
    blob = path.resolve()
    if not (blob.is_file() and re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", blob.name)):
        return True  # Without links, as on Windows, the cache keeps no hash.
    is_git_object = len(blob.name) == 40
    digest = hashlib.sha1(b"blob %d\0" % blob.stat().st_size) if is_git_object else hashlib.sha256()
    with blob.open("rb") as file:
        if hashlib.file_digest(file, lambda: digest).hexdigest() == blob.name:
            return True
    log.warning("%s is damaged, so it is fetched again.", path)
    try:
        blob.unlink()
        path.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(f"{path} is damaged, and cannot be deleted. Delete it.") from error
    return False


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
    if is_certificate_error(error):
        return ModelError(
            f"{name} cannot be downloaded, as the hub's certificate is not trusted. "
            f"{CERTIFICATE_HINT}."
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
