"""These helpers write files atomically, notice changed files, and locate ragkit's cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple


class FileVersion(NamedTuple):
    """These fields of `stat` change when a file is replaced or written over."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file that replaces `path` once it is complete and on disk.

    `path` is therefore wholly old or wholly new, whenever the process dies.
    """
    temporary = path.with_name(f"{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def file_version(path: Path) -> FileVersion:
    """Return a value that changes when the file is replaced or written over."""
    stat = path.stat()
    return FileVersion(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


def cache_folder(name: str) -> Path:
    """Return the path of this subfolder of ragkit's cache. It may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "ragkit"
    return Path(os.environ.get("RAGKIT_CACHE") or default).expanduser().resolve() / name
