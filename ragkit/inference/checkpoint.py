"""A checkpoint is a model's files, from the hub or a folder, and a cache for its graphs."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.inference import hub
from ragkit.inference.cache import is_cached, is_damaged, write_cache_file
from ragkit.system.files import cache_folder

HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*(?:@\w[\w.-]*)?", re.ASCII)  # with any revision
COMMIT = re.compile("[0-9a-f]{40}")
_CACHE_VERSION = 1  # raise it when a graph or a tokenizer is built differently

log = logging.getLogger("ragkit")


class UnsupportedModelError(ModelError):
    """A checkpoint is valid, but is not of a kind that ragkit builds a graph for."""


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint locates a model's files.

    Attributes:
        name: The hub's name, or `local:FOLDER@HASH`. It is the same on every machine, and is never
            a path.
        folder: The folder of the model's configuration and tokenizer.
        cache: The folder of the graphs that are built from it.
        revision: The hub's commit, or None for a folder.
    """

    name: str
    folder: Path
    cache: Path
    revision: str | None = None

    @staticmethod
    def find(
        model: str | os.PathLike[str], files: Sequence[str] = hub.CONFIG_FILES
    ) -> "Checkpoint":
        """Open the folder of this name if there is one, and otherwise the model on the hub."""
        path = Path(model).expanduser()
        if path.is_dir():
            return Checkpoint.from_folder(path.resolve())
        if not isinstance(model, str) or not HUB_NAME.fullmatch(model):
            raise ModelError(f"{model} is neither a folder nor a model's name. Check the path.")
        return Checkpoint.from_hub(model, files)

    @staticmethod
    def from_folder(folder: Path) -> "Checkpoint":
        """Open a saved model, and name it by a hash of its files."""
        for name in ("config.json", hub.WEIGHTS_FILE):
            if not (folder / name).is_file():
                raise ModelError(f"{folder} holds no {name}. Pass the folder of a saved model.")
        digest = hashlib.sha256()
        for name in (*hub.EMBEDDER_FILES, hub.WEIGHTS_FILE):
            if (folder / name).is_file():
                with (folder / name).open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        fingerprint = digest.hexdigest()[:16]
        return Checkpoint(
            f"local:{folder.name}@{fingerprint}", folder, cache_entry(f"local--{fingerprint}")
        )

    @staticmethod
    def from_hub(model: str, files: Sequence[str] = hub.CONFIG_FILES) -> "Checkpoint":
        """Open `NAME` or `NAME@REVISION` of the hub, downloading its configuration if need be.

        The configuration is copied to ragkit's cache, as importing the hub's client costs 0.3 s.
        """
        name, commit = model.partition("@")[0], _resolve_commit(model, files)
        cache = _entry_of_commit(name, commit)
        checkpoint = Checkpoint(name, cache, cache, commit)
        present = [file for file in files if is_cached(cache / file)]
        absent = [file for file in files if is_cached(cache / f"{file}.absent")]
        if any(is_damaged(cache / file) for file in present):
            log.warning("The cached files of %s are damaged, so they are fetched again.", name)
        elif _read_commit(cache) and hub.is_whole(files, present, absent):
            return checkpoint
        snapshot = hub.download_config(name, commit, files)
        for file in files:
            if (snapshot / file).exists():
                write_cache_file(cache / file, (snapshot / file).read_bytes())
            else:
                write_cache_file(cache / f"{file}.absent")
                (cache / file).unlink(missing_ok=True)
        write_cache_file(cache / "revision", commit.encode())
        return checkpoint

    def weights_path(self) -> Path:
        """Return the path of the safetensors file, downloading it if need be."""
        if self.revision is None:
            return self.folder / hub.WEIGHTS_FILE
        return hub.download_weights(self.name, self.revision)

    def read_json(self, file: str) -> Any:
        """Return the content of one of the model's JSON files, or an empty dict if it is absent."""
        try:
            return json.loads((self.folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise ModelError(
                f"{self.folder / file} is not valid JSON: {error}. Fetch the model again."
            ) from error


def cache_entry(entry: str) -> Path:
    return cache_folder(f"models-{_CACHE_VERSION}") / entry


def find_hub_entry(model: str) -> Path | None:
    """Return where a model of the hub is cached, or None if only the hub can tell its commit."""
    commit = _known_commit(model)
    return _entry_of_commit(model.partition("@")[0], commit) if commit else None


def _entry_of_commit(name: str, commit: str) -> Path:
    entry = _hub_entry(f"{name}@{commit}")
    is_first_used = not entry.exists() and _read_commit(_hub_entry(name)) == commit
    return _hub_entry(name) if is_first_used else entry


def _known_commit(model: str) -> str | None:
    revision = model.partition("@")[2]
    return revision if COMMIT.fullmatch(revision) else _read_commit(_hub_entry(model))


def _hub_entry(model: str) -> Path:
    return cache_entry(model.replace("/", "--"))


def _read_commit(entry: Path) -> str | None:
    path = entry / "revision"
    return path.read_text() if is_cached(path) and not is_damaged(path) else None


def _resolve_commit(model: str, files: Sequence[str]) -> str:
    """Return a model's commit. On each machine, a branch or tag stays what it was at first use."""
    name, _, revision = model.partition("@")
    entry = _hub_entry(model)
    if commit := _known_commit(model):
        return commit
    for checksum in entry.rglob("*.crc32"):  # What is left there may be of another commit.
        with suppress(OSError):  # A cache that cannot be written is reported below.
            checksum.unlink()
    commit = hub.download_config(name, revision or None, files).name
    write_cache_file(entry / "revision", commit.encode())
    return commit
