"""Reads all the files of a folder, with no index."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.limits import Limits, make_load_options
from ragkit.loaders.registry import Loader, normalize_loaders, read_file
from ragkit.loaders.walk import walk
from ragkit.loaders.workers import WorkerPool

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
    chosen, terms = normalize_loaders(loaders), make_load_options(limits, password)
    listing, documents = walk(Path(folder).expanduser()), []
    with closing(WorkerPool()) as workers:
        for file in listing.files:
            try:
                loader, data, facts = read_file(listing.root / file.name, chosen, terms.limits)
                document = workers.parse(loader, data, file.source, terms)
            except LoadError as error:
                on_unread(str(error))
            else:
                documents.append(replace(document, metadata={**facts, **document.metadata}))
    for reason in (*listing.unreadable.values(), *listing.skipped.values()):
        on_unread(reason)
    return documents
