"""This module decides which folder a library reads and where its index is kept."""

import os
from collections.abc import Mapping
from pathlib import Path

from ragkit.core.errors import ConfigError
from ragkit.indexes.local.migrations import DEFAULT_INDEX as DEFAULT_INDEX
from ragkit.indexes.local.store import LocalStore, holds_local_index
from ragkit.indexes.postgres.url import DatabaseUrl, is_url, parse_url, refuse_url
from ragkit.indexes.store import Store
from ragkit.indexes.sync.metadata import MetadataChoice, require_metadata_choice
from ragkit.indexes.sync.source_folder import Folder
from ragkit.loaders import Loader
from ragkit.loaders.limits import LoadOptions
from ragkit.loaders.registry import normalize_loaders
from ragkit.loaders.walk import require_folder

Location = Path | DatabaseUrl


def locate(
    folder: str | os.PathLike[str] | None,
    index: str | os.PathLike[str] | None,
    loaders: Mapping[str, Loader] | None,
    metadata: MetadataChoice | None,
    options: LoadOptions,
) -> tuple[Folder | None, Location]:
    """Return the folder to read, if any, and the index's location, both as absolute paths."""
    location = None if index is None else parse_location(index)
    refuse_url(folder, "The folder is for documents. Give a database's URL as index=.")
    if folder is None:
        if location is None:
            raise ConfigError("A library needs a folder to read, or index= to keep what you add.")
        if loaders or metadata:
            raise ConfigError("loaders= and metadata= are for a folder's files. Pass the folder.")
        return None, location
    path = Path(folder).expanduser()
    require_folder(path)
    require_metadata_choice(metadata)
    path = path.resolve()
    if (
        isinstance(location, Path)
        and location.is_relative_to(path)
        and (location == path or _holds_documents(location))
    ):
        raise ConfigError(f"{index} is a folder of documents. Give the index a folder of its own.")
    if isinstance(metadata, str | os.PathLike):
        metadata = Path(metadata).expanduser().resolve()
    location = location or path / DEFAULT_INDEX
    own_files = location if isinstance(location, Path) else None
    return Folder(path, own_files, normalize_loaders(loaders), metadata, options), location


def parse_location(index: str | os.PathLike[str]) -> Location:
    """Return the absolute path or the database URL that `index=` names."""
    if not isinstance(index, str | os.PathLike):
        raise ConfigError(
            "index= takes the path of a folder or a postgresql:// URL, not an object of type "
            f"{type(index).__name__}. To search a store of your own, pass it to a retriever."
        )
    if index == "":  # As a path, that would be the current folder.
        raise ConfigError("The index's location is empty. Is it from a variable that is not set?")
    return parse_url(index) if is_url(index) else Path(index).expanduser().resolve()


def open_store(location: Location) -> Store:
    if isinstance(location, Path):
        return LocalStore(location)
    from ragkit.indexes.postgres.store import PostgresStore

    return PostgresStore(location)


def holds_index(location: Location) -> bool:
    if isinstance(location, Path):
        return holds_local_index(location)
    from ragkit.indexes.postgres import store

    return store.holds_index(location)


def _holds_documents(location: Path) -> bool:
    return any(location.glob("[!.]*")) and not holds_index(location)
