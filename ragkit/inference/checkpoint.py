"""A model's files, from the hub or a local folder, and the cache of what is built from them."""

import hashlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.core.files import atomic_write, cache_folder
from ragkit.inference import hub

HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_CACHE_LAYOUT = 1  # raise it when a graph or a tokenizer is built differently


class UnsupportedModelError(ModelError):
    """A checkpoint is sound, but is not of a kind that ragkit builds a graph for."""


@dataclass(frozen=True)
class Checkpoint:
    """`name` is the hub's, or `local:FOLDER@HASH`: the same on every machine, and never a path."""

    name: str
    folder: Path
    cache: Path

    @staticmethod
    def find(model: str | os.PathLike[str]) -> "Checkpoint":
        """A folder if there is one of that name, else a model of the hub."""
        path = Path(model).expanduser()
        if path.is_dir():
            return Checkpoint.local(path.resolve())
        if not isinstance(model, str) or not HUB_NAME.fullmatch(model):
            raise ModelError(f"{model} is neither a folder nor a model's name. Check the path.")
        return Checkpoint.from_hub(model)

    @staticmethod
    def local(folder: Path) -> "Checkpoint":
        for name in ("config.json", hub.WEIGHTS):
            if not (folder / name).is_file():
                raise ModelError(f"{folder} holds no {name}. Pass the folder of a saved model.")
        digest = hashlib.sha256()
        for name in (*hub.DESCRIPTION, hub.WEIGHTS):
            if (folder / name).is_file():
                with (folder / name).open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        stamp = digest.hexdigest()[:16]
        return Checkpoint(f"local:{folder.name}@{stamp}", folder, _cache(f"local--{stamp}"))

    @staticmethod
    def from_hub(name: str) -> "Checkpoint":
        """Keeps its own copy of the settings, as importing the hub's client costs 0.3 s."""
        cache = _cache(name.replace("/", "--"))
        if not (cache / "revision").exists():
            snapshot = hub.fetch_description(name)
            for file in hub.DESCRIPTION:
                if (snapshot / file).exists():
                    save(cache / file, (snapshot / file).read_bytes())
            save(cache / "revision", snapshot.name.encode())
        return Checkpoint(name, cache, cache)

    def weights(self) -> Path:
        """The safetensors file, downloaded if need be."""
        if self.folder != self.cache:
            return self.folder / hub.WEIGHTS
        return hub.fetch_weights(self.name, (self.cache / "revision").read_text())

    def settings(self, file: str) -> Any:
        """The content of one of the model's JSON files, or an empty dict if it has none such."""
        try:
            return json.loads((self.folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise ModelError(
                f"{self.folder / file} is not valid JSON: {error}. Fetch the model again."
            ) from error


def save(path: Path, *parts: bytes) -> None:
    """Write one file of the cache."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.writelines(parts)
    except OSError as error:
        raise ModelError(
            f"The model cache {path.parent} cannot be written: {error.strerror}. "
            "Set RAGKIT_CACHE to a folder that can."
        ) from error


def _cache(entry: str) -> Path:
    return cache_folder(f"models-{_CACHE_LAYOUT}") / entry
