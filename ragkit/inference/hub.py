"""A model's files are downloaded from the Hugging Face hub, unless they are in its cache."""

import hashlib
import logging
import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.http.transport import CERTIFICATE_HINT, is_certificate_error
from ragkit.inference.progress import Preparation, preparing

WEIGHTS_FILE = "model.safetensors"
CONFIG_FILES = (
    "config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
)
# A local embedder is named by a hash of these, in this order.
EMBEDDER_FILES = (
    CONFIG_FILES[0],
    "config_sentence_transformers.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    *CONFIG_FILES[1:],
)
_VOCABULARIES = ({"tokenizer.json"}, {"vocab.txt"}, {"vocab.json", "merges.txt"})  # any one will do
_DOWNLOAD_PATTERNS = ("*.json", "*.txt", "*.jinja", "model*.safetensors")

log = logging.getLogger("ragkit")


def download_config(name: str, revision: str | None, files: Sequence[str]) -> Path:
    """Return the folder, named by its commit, with each of these files that the model has."""
    from huggingface_hub import HfApi, snapshot_download

    if folder := _find_whole_snapshot(name, revision, files):
        return folder
    try:
        # If the hub fails, `snapshot_download` alone would return whatever part is cached.
        listed = HfApi().model_info(name, revision=revision).siblings or ()
        snapshot = snapshot_download(
            name, revision=revision, allow_patterns=list(files), tqdm_class=_hidden_progress_bar()
        )
    except Exception as error:  # the hub's, its HTTP client's, or the disk's
        raise _to_model_error(error, name, revision) from error
    folder, wanted = Path(str(snapshot)), [it.rfilename for it in listed if it.rfilename in files]
    if missing := [file for file in wanted if not (folder / file).exists()]:
        raise ModelError(f"The download of {name} broke off before {missing[0]}. Try again.")
    return folder


def is_whole(files: Collection[str], present: Collection[str], absent: Collection[str]) -> bool:
    """Tell whether each file is either present, or known to be no part of the model."""
    unknown = set(files).difference(present, absent)
    if any(vocabulary.issubset(present) for vocabulary in _VOCABULARIES):
        unknown = unknown.difference(*_VOCABULARIES)
    return not unknown


def _find_whole_snapshot(name: str, revision: str | None, files: Sequence[str]) -> Path | None:
    """Return the cached folder, unless it may be a part, as other programs fetch file by file."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

    try:
        snapshot = snapshot_download(
            name, revision=revision, allow_patterns=list(files), local_files_only=True
        )
    except LocalEntryNotFoundError:
        return None
    folder = Path(str(snapshot))
    present = [it for it in files if _delete_if_damaged(folder / it) and (folder / it).exists()]
    # The cache marks each file that was asked for in vain, and may have the list of all files.
    marks = {file: try_to_load_from_cache(name, file, revision=folder.name) for file in files}
    absent = {file for file, mark in marks.items() if not isinstance(mark, str | None)}
    with suppress(CachedRepoTreeNotFoundError):
        absent = set(files) - {it.path for it in get_cached_repo_tree(name, revision=folder.name)}
    return folder if is_whole(files, present, absent) else None


def download_weights(
    name: str, revision: str, file: str = WEIGHTS_FILE, *, scratch: Path | None = None
) -> Path:
    """Return a safetensors file of the revision whose configuration was downloaded earlier.

    With `scratch`, a file that the hub's cache lacks goes there, unannounced.
    """
    from huggingface_hub import hf_hub_download

    if (cached := find_cached(name, revision, file)) and _delete_if_damaged(cached):
        return cached
    if not scratch:
        log.info("Downloading %s. This happens once.", name)
    try:
        with preparing(name, "downloading") as progress:
            bar = _reporting_progress_bar(progress)
            path = Path(
                hf_hub_download(name, file, revision=revision, cache_dir=scratch, tqdm_class=bar)
            )
    except Exception as error:
        raise _to_model_error(error, name, revision) from error
    if not _delete_if_damaged(path):
        raise ModelError(f"The download of {name} arrived damaged, and is deleted. Try again.")
    return path


def file_size(name: str, revision: str, file: str) -> int:
    """Ask the hub for the size of a file, without downloading it."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    try:
        return get_hf_file_metadata(hf_hub_url(name, file, revision=revision)).size or 0
    except Exception as error:
        raise _to_model_error(error, name, revision) from error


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


def _hidden_progress_bar() -> type:
    """Return a tqdm class that shows nothing: the bars of a few small files would only flicker."""
    from tqdm import tqdm

    class HiddenProgressBar(tqdm):  # type: ignore[type-arg]
        def __init__(self, *args: object, **options: object) -> None:
            options.pop("name", None)
            super().__init__(*args, **options | {"disable": True})  # type: ignore[call-overload]

    return HiddenProgressBar


def _reporting_progress_bar(progress: Preparation) -> Any:
    """Return the hub's tqdm class, made to add one file's bytes to a download's progress."""
    from huggingface_hub.utils.tqdm import tqdm

    before = progress.done

    class ReportingProgressBar(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            self._bytes = options.get("initial") or 0  # A bar that is not shown does not count.
            progress.total = max(progress.total, options.get("total") or 0)
            super().__init__(*args, **options)  # type: ignore[no-untyped-call]

        def update(self, n: float | None = 1) -> bool | None:
            self._bytes += int(n or 0)
            progress.done = max(progress.done, before + self._bytes)  # A file may have two bars.
            return super().update(n or 0)

    return ReportingProgressBar


def _to_model_error(error: Exception, name: str, revision: str | None) -> ModelError:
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
    status = http_error.response.status_code if isinstance(http_error, HfHubHTTPError) else 0
    model = f"{name}@{revision}" if revision else name
    if status in (401, 403, 404):
        return ModelError(
            f"{model} is neither a folder nor a model that huggingface.co will serve (HTTP "
            f"{status}). Check the name{' and the revision' if revision else ''}, or set HF_TOKEN."
        )
    if status == 429:
        return ModelError(
            f"{model} cannot be downloaded now, as huggingface.co limits the rate of requests "
            "(HTTP 429). Try again in a few minutes, or set HF_TOKEN for a higher limit."
        )
    if status >= 500:
        return ModelError(
            f"{model} cannot be downloaded now, as huggingface.co failed (HTTP {status}). "
            "Try again later."
        )
    if (
        isinstance(error, OSError)
        and error.errno
        and not isinstance(error, LocalEntryNotFoundError)
    ):
        return ModelError(f"The model {name} cannot be saved: {error}. Make room, or set HF_HOME.")
    options = [f"--revision {revision}"] if revision else []
    options += (f'--include "{pattern}"' for pattern in _DOWNLOAD_PATTERNS)
    return ModelError(
        f"The model {name} is not on this machine, or not whole, and huggingface.co cannot be "
        f"reached. Run this once with a connection, or run `hf download {name} "
        f"{' '.join(options)}` on a machine that has one and copy its ~/.cache/huggingface here."
    )
