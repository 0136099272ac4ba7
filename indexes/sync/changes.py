"""Tell whether a file or a folder has changed, where possible without opening anything."""

import functools
import hashlib
import os
import re
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path

from ragkit.indexes.store import DocumentRecord
from ragkit.indexes.sync.source_folder import Folder
from ragkit.loaders.registry import file_facts
from ragkit.loaders.walk import File, Listing, walk
from ragkit.system.cloud import icloud_stub, is_online_only
from ragkit.system.files import without_length_limit

# An edit can keep a file's size and mtime, but not its ctime. On Windows that is only the time of
# creation, so there a full sync hashes every file.
HAS_CHANGE_TIME = os.name != "nt"
# Some clocks tick only every two seconds, so a file this fresh can change and leave no trace.
_MIN_FILE_AGE_NS = 2_000_000_000
_MAX_REHASHED_BYTES = 20_000_000  # With no ctime, each search hashes its hits' files up to this.
_SECOND_NS = 1_000_000_000
_ESCAPED_BYTE = re.compile(r"\\x([89a-f][0-9a-f])")


@dataclass
class FolderState:
    """A summary of a folder's listing, which differs once any of its files does."""

    identity: str | None
    files: int = 0
    checksum: int = 0  # comparable only within one process
    seconds: float = field(default=0, compare=False)  # how long the listing took

    def add_rules(self, listing: Listing) -> None:
        """Count the ignore files in, since they also decide what is read of an archive."""
        self.checksum ^= hash(frozenset(listing.ignore_files.items()))

    def add(self, file: File) -> None:
        status = file.status
        self.files += 1
        self.checksum ^= hash(
            (file.name, file.is_wanted, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        )


def look_at_folder(folder: Folder) -> FolderState:
    """List a folder, and return its state."""
    state, started = FolderState(folder.identity()), time.monotonic()
    listing = walk(folder.path, list(filter(None, [folder.index_location])))
    state.add_rules(listing)
    for file in listing.files:
        state.add(file)
    state.seconds = time.monotonic() - started
    return state


def signature(folder: Folder, status: os.stat_result, now_ns: int) -> str:
    """Return a text that changes with a file, or "" if its times cannot be trusted yet."""
    changed = status.st_ctime_ns if HAS_CHANGE_TIME else status.st_mtime_ns
    if now_ns - changed < _MIN_FILE_AGE_NS:
        return ""
    inode = 0 if folder.is_shared else status.st_ino
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {inode}"


def is_copy_of(stored_signature: str, status: os.stat_result) -> bool:
    """Tell whether a file is another than the one of a signature, with its size and its mtime."""
    if not stored_signature:
        return False
    size, mtime, _, inode = map(int, stored_signature.split()[:4])
    # Sync clients keep only the whole seconds of an mtime.
    times = {mtime, status.st_mtime_ns}
    is_same_time = times <= {max(times), max(times) // _SECOND_NS * _SECOND_NS}
    return size == status.st_size and is_same_time and inode != status.st_ino


def has_changed(folder: Folder, record: DocumentRecord) -> bool:
    """Tell whether a document's file is known to be gone, or to have other bytes."""
    if record.origin != "file":
        return False
    path = _path_of(folder, record.source)
    try:
        status = path.lstat()
        current = signature(folder, status, time.time_ns())
        is_telling = HAS_CHANGE_TIME or status.st_size > _MAX_REHASHED_BYTES
        if current and is_telling and record.signature.startswith(f"{current} "):
            return False
        if not stat.S_ISREG(status.st_mode) or status.st_size != record.file_metadata["size"]:
            return True
        if is_online_only(status):
            return file_facts(status) != record.file_metadata
        file_hash = _settled_hash(path, current) if current and is_telling else _hash(path)
        return file_hash != record.file_hash
    except OSError:
        return is_deleted(folder, record.source)


def is_deleted(folder: Folder, source: str) -> bool:
    """Tell whether a file is gone. Those of a folder that is gone may only be unmounted."""
    path = _path_of(folder, source)
    try:
        path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return folder.path.is_dir() and not os.path.lexists(icloud_stub(path))
    except (OSError, ValueError):
        pass
    return False


def _path_of(folder: Folder, source: str) -> Path:
    """Return a source's path. A source has escapes for the bytes of a name that are not text."""
    root = without_length_limit(folder.path)
    name = _ESCAPED_BYTE.sub(lambda byte: chr(0xDC00 + int(byte[1], 16)), source)
    return root / (source if name == source or os.path.lexists(root / source) else name)


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.lru_cache(maxsize=1024)
def _settled_hash(path: Path, signature: str) -> str:
    """Hash a file once for each of its signatures."""
    return _hash(path)
