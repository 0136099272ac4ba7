"""These helpers write files atomically and privately, notice changes, and locate ragkit's cache."""

import os
import shutil
import sys
import tempfile
import time
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

OPEN_FILES_ARE_LOCKED = os.name == "nt"  # against being replaced or deleted

_CLOSE_WAIT_SECONDS = 10
_BLOCK_BYTES = 1 << 18
_UNLIMITED = "\\\\?\\"


class FileVersion(NamedTuple):
    """These fields of `stat` change when a file is replaced or written over."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


class TemporaryFolder:
    """This private folder is deleted with the object, but only by the process that made it.

    `tempfile.TemporaryDirectory` is deleted by whichever forked child exits first.
    """

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="ragkit-")).resolve()
        self.delete = weakref.finalize(self, _delete_folder, self.path, os.getpid())


def _delete_folder(path: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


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
        once_closed(lambda: temporary.replace(path))
    finally:
        temporary.unlink(missing_ok=True)


def make_private(path: Path) -> None:
    """Take away all access to a file or folder from everyone but its owner, if that is allowed."""
    with suppress(OSError):  # It may be another user's, or on a drive that has no modes.
        if not path.is_symlink():
            path.chmod(path.stat().st_mode & ~0o077)


def once_closed(change: Callable[[], object]) -> None:
    """Replace or delete a file. On Windows, wait a while if a reader or a scanner has it open."""
    deadline = time.monotonic() + _CLOSE_WAIT_SECONDS * OPEN_FILES_ARE_LOCKED
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            change()
            return
        time.sleep(0.02)
    change()


def file_version(path: Path) -> FileVersion:
    """Return a value that changes when the file is replaced or written over."""
    stat = path.stat()
    return FileVersion(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino)


def crc32(file: BinaryIO, size: int = sys.maxsize) -> int:
    """Return the checksum of a file's next `size` bytes, reading a block at a time."""
    checksum = 0
    while size > 0 and (block := file.read(min(size, _BLOCK_BYTES))):
        checksum, size = zlib.crc32(block, checksum), size - len(block)
    return checksum


def without_length_limit(path: Path) -> Path:
    """Return an absolute path in the form that Windows accepts beyond 259 characters."""
    if os.name != "nt" or (text := str(path)).startswith(_UNLIMITED):
        return path
    return Path(f"{_UNLIMITED}UNC{text[1:]}" if text.startswith("\\\\") else _UNLIMITED + text)


def cache_folder(name: str) -> Path:
    """Return the path of this subfolder of ragkit's cache. It may not exist yet."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "ragkit"
    return Path(os.environ.get("RAGKIT_CACHE") or default).expanduser().resolve() / name
