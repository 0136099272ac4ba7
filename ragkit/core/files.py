"""Writes a file so that it is wholly old or wholly new, whenever the process dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple


class FileVersion(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a scratch file that takes the place of `path` once it is complete and on disk."""
    scratch = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with scratch.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def file_version(path: Path) -> FileVersion:
    """It changes when the file is replaced, or written over."""
    status = path.stat()
    return FileVersion(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def cache_folder(name: str) -> Path:
    """A part of ragkit's cache. It may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "ragkit"
    return Path(os.environ.get("RAGKIT_CACHE") or default).expanduser().resolve() / name
