"""Uploaded files go into the served folder, whole or not at all, and only they can be deleted."""

import asyncio
import errno
import filecmp
import hashlib
import os
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from starlette.exceptions import HTTPException

from ragkit.core.filters import compile_filter
from ragkit.library import Library
from ragkit.loaders.exclusions import describe_package_folder
from ragkit.loaders.ignore_rules import IGNORE_FILE, IgnoreRules

_RECORDS = ".ragkit-uploads"  # It holds files on their way, and a record of each that arrived.
_MAX_SILENT_SECONDS = 30
# Windows forbids these, or reads them as a drive, a device or another file's name.
_BAD_NAME = re.compile(
    r'^$|[\x00-\x1f\x7f\\:*?"<>|]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)|^[^.]{1,6}~\d',
    re.I,
)
_STATUS_BY_ERRNO = {errno.ENAMETOOLONG: 400, errno.ENOTDIR: 409, errno.EISDIR: 409}


class Uploads:
    """This writes and deletes files in a library's folder. Its errors are HTTP replies."""

    def __init__(self, library: Library, folder: Path, max_megabytes: int) -> None:
        self.max_megabytes = max_megabytes
        self._library, self._folder = library, folder
        self._delete_leftovers()

    async def save(
        self, source: str, body: AsyncIterator[bytes], size: int, *, overwrite: bool
    ) -> None:
        """Store a request's body, whose header claims `size` bytes, as the file of a source."""
        with _explaining_errors(source):
            path = await asyncio.to_thread(self._resolve, source)
            await asyncio.to_thread(self._refuse_if_ignored, source)
            self._require_within_limit(source, size)
            may_be_a_repeat = self.is_uploaded(source) and path.stat().st_size == size
            if path.exists() and not (overwrite or may_be_a_repeat):
                raise FileExistsError
            (self._folder / _RECORDS).mkdir(exist_ok=True)
            partial = self._folder / _RECORDS / f"{os.urandom(8).hex()}.part"
            with _holding(partial):
                await self._receive(source, body, partial)
                await asyncio.to_thread(self._publish, source, partial, overwrite)

    def delete(self, source: str) -> None:
        with _explaining_errors(source):
            path = self._resolve(source)
            if not path.exists():
                raise HTTPException(404, f"{source} is not in the folder.")
            if not self.is_uploaded(source):
                raise HTTPException(
                    403, f"{source} is not a file that was uploaded. Delete it from the folder."
                )
            path.unlink()
            self._record_of(source).unlink(missing_ok=True)

    def is_uploaded(self, source: str) -> bool:
        """Tell whether a file is still as it was uploaded, and not one that has taken its place."""
        with suppress(OSError, ValueError):
            return self._record_of(source).read_text() == _version(self._folder / source)
        return False

    def _resolve(self, source: str) -> Path:
        names = source.split("/")
        if any(name.startswith(".") or _BAD_NAME.search(name) for name in names):
            raise HTTPException(
                400,
                f"{source!r} cannot be a file's name here. No part may be empty, begin with a dot "
                'or be reserved on Windows, or have one of \\ : * ? " < > |. Rename the file.',
            )
        path = self._folder.joinpath(*names)
        if Path(os.path.realpath(path)) != path or path.is_symlink():
            raise HTTPException(403, f"{source} leads through a link. Choose another name.")
        index = self._library._location
        if isinstance(index, Path) and path.is_relative_to(index):
            raise HTTPException(403, f"{source} is within the index. Choose another name.")
        if not self._is_in_scope(source, path):
            raise HTTPException(403, f"{source} is outside this server's filter. Rename the file.")
        return path

    def _refuse_if_ignored(self, source: str) -> None:
        """Refuse a file that a sync would pass over, since nobody could then see or delete it."""
        rules, prefix, names = IgnoreRules(), "", source.split("/")
        for depth, name in enumerate(names, 1):
            if (ignore_file := self._folder / prefix / IGNORE_FILE).exists():
                rules = rules.with_file(ignore_file, prefix)
            prefix += name if depth == len(names) else f"{name}/"
            if name.startswith("~$"):
                what = "Office's mark of an open document, and no document itself"
            elif (is_ignored := rules.is_ignored(prefix)) is None:
                what = describe_package_folder(str(self._folder / prefix))
            else:
                what = f"listed in the folder's {IGNORE_FILE}" if is_ignored else ""
            if what:
                raise HTTPException(400, f"{prefix} is {what}, so it would never be read.")

    def _delete_leftovers(self) -> None:
        """Delete the parts of uploads that a server was receiving when it was killed."""
        for partial in (self._folder / _RECORDS).glob("*.part"):
            with suppress(OSError, Timeout), _holding(partial):
                pass

    def _is_in_scope(self, source: str, path: Path) -> bool:
        """A scoped server changes only its own documents, and adds only files that it will show."""
        if not (scope := self._library._scope) or self._library.sources({"source": source}):
            return True
        return compile_filter(scope)(source, {}) and (self.is_uploaded(source) or not path.exists())

    async def _receive(self, source: str, body: AsyncIterator[bytes], partial: Path) -> None:
        with partial.open("xb") as file:
            while (
                part := await asyncio.wait_for(anext(body, None), _MAX_SILENT_SECONDS)
            ) is not None:
                self._require_within_limit(source, file.tell() + len(part))
                file.write(part)
            file.flush()
            await asyncio.to_thread(os.fsync, file.fileno())

    def _publish(self, source: str, partial: Path, overwrite: bool) -> None:
        path, version = self._resolve(source), _version(partial)  # A link may have come since.
        path.parent.mkdir(parents=True, exist_ok=True)
        if self.is_uploaded(source) and filecmp.cmp(partial, path, shallow=False):
            return  # A client sends a file again when it has missed the reply.
        if overwrite:
            partial.replace(path)
        else:
            _rename_unless_taken(partial, path)
        self._record_of(source).write_text(version)

    def _record_of(self, source: str) -> Path:
        return self._folder / _RECORDS / hashlib.sha256(source.encode()).hexdigest()

    def _require_within_limit(self, source: str, size: int) -> None:
        if size > self.max_megabytes * 1_000_000:
            raise HTTPException(
                413, f"{source} is over {self.max_megabytes} MB. --max-upload-mb raises the limit."
            )


@contextmanager
def _holding(partial: Path) -> Iterator[None]:
    """Lock a file on its way, to tell other servers that it is no leftover, and then delete it."""
    lock = partial.with_suffix(".lock")
    held = FileLock(lock, blocking=False)
    held.acquire()
    try:
        yield
    finally:
        partial.unlink(missing_ok=True)
        held.release()
        lock.unlink(missing_ok=True)


def _rename_unless_taken(partial: Path, path: Path) -> None:
    try:
        path.hardlink_to(partial)  # Unlike a rename, this fails if another writer was first.
    except OSError:  # The name is taken, or the file system has no hard links.
        if path.exists():
            raise FileExistsError from None
        partial.rename(path)


def _version(path: Path) -> str:
    stat = path.lstat()
    return f"{stat.st_size} {stat.st_mtime_ns}"


@contextmanager
def _explaining_errors(source: str) -> Iterator[None]:
    try:
        yield
    except FileExistsError:
        message = f"{source} is in the folder already. Rename the file, or ask to overwrite that."
        raise HTTPException(409, message) from None
    except TimeoutError:
        raise HTTPException(408, f"The upload of {source} stalled. Send it again.") from None
    except OSError as error:
        status = _STATUS_BY_ERRNO.get(error.errno or 0, 503)
        message = f"{source} cannot be changed: {error.strerror}. The folder is as it was."
        raise HTTPException(status, message) from error
