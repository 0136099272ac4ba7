"""Reads the PDF that a document was made from, if it is still the file that was indexed."""

import hashlib
import os
import re
from pathlib import Path

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError
from ragkit.library import Library

_MEGABYTES = 250  # a file is held in memory while its page is drawn
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def original_pdf(library: Library, folder: Path | None, document: Document) -> bytes:
    """The very bytes that were indexed. Otherwise a LoadError says why not."""
    source = document.source
    with library._index.store.read() as snapshot:
        entry = next(iter(snapshot.entries([source])), None)
    if folder is None or (entry and entry.origin == "added"):
        raise LoadError(f"{source} was added as text, with no file")
    changed = LoadError(f"{source} has changed since it was indexed")
    if entry is None or entry.content_hash != document.content_hash:
        raise changed
    data = _read_within(folder.resolve(), source)
    if hashlib.sha256(data).hexdigest() != entry.file_hash:
        raise changed
    return data


def _read_within(root: Path, source: str) -> bytes:
    """An index may come from anywhere, so its sources are not trusted to stay in the folder."""
    path = _path_of(root, source)
    try:
        if not (path.is_relative_to(root) and path.resolve() == path and path.is_file()):
            raise LoadError(f"{source} is no longer a file in the folder")
        if path.stat().st_size > _MEGABYTES * 1_000_000:
            raise LoadError(f"{source} is over {_MEGABYTES} MB, too large to draw")
        return path.read_bytes()
    except (OSError, RuntimeError) as error:  # the second is for a loop of links
        raise LoadError(f"{source} cannot be read from the folder") from error


def _path_of(root: Path, source: str) -> Path:
    r"""In a source, `\xe9` stands for a byte that is not UTF-8, unless a file is so named."""
    if os.path.lexists(root / source):
        return root / source
    name = _ESCAPED_BYTE.sub(lambda found: bytes([int(found[1], 16)]), source.encode())
    return root / os.fsdecode(name)
