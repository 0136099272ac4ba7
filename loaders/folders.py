"""Reads all the files of a folder, with no index."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.formats import Loader, load
from ragkit.loaders.limits import Limits
from ragkit.loaders.walk import walk

log = logging.getLogger("ragkit")


def load_folder(
    folder: str | os.PathLike[str],
    *,
    loaders: Mapping[str, Loader] | None = None,
    password: str | Sequence[str] | None = None,
    limits: Limits | None = None,
    on_unread: Callable[[str], object] = log.warning,
) -> list[Document]:
    """The files that a sync would read. `on_unread` is told why each other one is left out."""
    listing, documents = walk(Path(folder).expanduser()), []
    for reason in (*listing.unreadable.values(), *listing.skipped.values()):
        on_unread(reason)
    for file in listing.files:
        try:
            documents.append(
                load(
                    file.path, source=file.source, loaders=loaders, password=password, limits=limits
                )
            )
        except LoadError as error:
            on_unread(str(error))
    return documents
