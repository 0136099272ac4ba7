"""A checkpoint is a model's files, from the hub or a folder, and a cache for its graphs."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.inference import hub
from ragkit.inference.cache import is_cached, is_damaged, write_cache_file
from ragkit.system.files import cache_folder

HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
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
    """

    name: str
    folder: Path
    cache: Path

    @staticmethod
    def find(model: str | os.PathLike[str]) -> "Checkpoint":
        """Open the folder of this name if there is one, and otherwise the model on the hub."""
        path = Path(model).expanduser()
        if path.is_dir():
            return Checkpoint.from_folder(path.resolve())
        if not isinstance(model, str) or not HUB_NAME.fullmatch(model):
            raise ModelError(f"{model} is neither a folder nor a model's name. Check the path.")
        return Checkpoint.from_hub(model)

    @staticmethod
    def from_folder(folder: Path) -> "Checkpoint":
        """Open a saved model, and name it by a hash of its files."""
        for name in ("config.json", hub.WEIGHTS_FILE):
            if not (folder / name).is_file():
                raise ModelError(f"{folder} holds no {name}. Pass the folder of a saved model.")
        digest = hashlib.sha256()
        for name in (*hub.CONFIG_FILES, hub.WEIGHTS_FILE):
            if (folder / name).is_file():
                with (folder / name).open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        fingerprint = digest.hexdigest()[:16]
        return Checkpoint(
            f"local:{folder.name}@{fingerprint}", folder, cache_entry(f"local--{fingerprint}")
        )

    @staticmethod
    def from_hub(name: str, files: Sequence[str] = hub.CONFIG_FILES) -> "Checkpoint":
        """Open a model of the hub, downloading its configuration if need be.

        The configuration is copied to ragkit's cache, as importing the hub's client costs 0.3 s.
        """
        cache = cache_entry(name.replace("/", "--"))
        checkpoint, revision = Checkpoint(name, cache, cache), cache / "revision"
        if not is_cached(revision) or is_damaged(revision):
            checkpoint._copy_config(None, files)
        elif any(is_damaged(cache / file) for file in files):
            log.warning("The cached files of %s are damaged, so they are fetched again.", name)
            checkpoint._copy_config(revision.read_text(), files)
        return checkpoint

    def _copy_config(self, revision: str | None, files: Sequence[str]) -> None:
        snapshot = hub.download_config(self.name, revision, files)
        for file in files:
            if (snapshot / file).exists():
                write_cache_file(self.cache / file, (snapshot / file).read_bytes())
        write_cache_file(self.cache / "revision", snapshot.name.encode())

    def weights_path(self) -> Path:
        """Return the path of the safetensors file, downloading it if need be."""
        if self.folder != self.cache:
            return self.folder / hub.WEIGHTS_FILE
        return hub.download_weights(self.name, (self.cache / "revision").read_text())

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
