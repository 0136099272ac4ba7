"""Load all the files of a folder, with no index."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.loaders.exclusions import skipped_message
from ragkit.loaders.limits import Limits, make_load_options
from ragkit.loaders.registry import Loader, normalize_loaders, read_file
from ragkit.loaders.secret_files import describe_secret_file
from ragkit.loaders.walk import online_only_message, walk
from ragkit.loaders.workers import WorkerPool
from ragkit.system.cloud import is_online_only

log = logging.getLogger("ragkit")


def load_folder(
    folder: str | os.PathLike[str],
    *,
    loaders: Mapping[str, Loader] | None = None,
    password: str | Sequence[str] | None = None,
    limits: Limits | None = None,
    on_unread: Callable[[str], object] = log.warning,
) -> list[Document]:
    """Load the files of a folder and its subfolders that a sync would read.

    Args:
        folder: The path of the folder.
        loaders: Your own loaders by extension, such as `{".pdf": PdfLoader("pypdf")}`. They go
            before the built-in ones.
        password: A password for encrypted files, or several to try.
        limits: What each file may cost.
        on_unread: It is called with the reason for each file that is skipped or fails. By default
            that is logged as a warning.

    Returns:
        The documents, sorted by source.

    Raises:
        LoadError: The folder itself cannot be read.
        ConfigError: `loaders`, `password` or `limits` is of the wrong type.
    """
    loaders, options = normalize_loaders(loaders), make_load_options(limits, password)
    listing, documents = walk(Path(folder).expanduser()), []
    options = replace(options, ignore_files=listing.ignore_files)
    with closing(WorkerPool()) as workers:
        for file in listing.files:
            if is_online_only(file.status):
                on_unread(online_only_message(file.source))
                continue
            try:
                loader, data, file_metadata = read_file(
                    listing.path_of(file.name), loaders, options.limits
                )
                document = workers.parse(loader, data, file.source, options)
            except LoadError as error:
                on_unread(str(error))
                continue
            if not file.is_wanted and (what := describe_secret_file(document)):
                on_unread(skipped_message(file.source, what))
            else:
                documents.append(replace(document, metadata={**file_metadata, **document.metadata}))
    stubs = map(online_only_message, sorted(listing.stubs))
    for reason in (*listing.unreadable.values(), *listing.skipped.values(), *stubs):
        on_unread(reason)
    return documents
