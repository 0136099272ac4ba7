"""The default store is a folder with the catalogue and the two indexes that are derived from it."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.indexes.local import checks
from ragkit.indexes.local.database import Catalogue
from ragkit.indexes.local.errors import DamagedIndexError, translate_errors
from ragkit.indexes.local.locks import file_lock, note_holder
from ragkit.indexes.local.migrations import migrate_files
from ragkit.indexes.local.searchers import KEYWORDS, DerivedIndexes
from ragkit.indexes.local.view import LocalView, QueryCache
from ragkit.indexes.store import Snapshot, Transaction, View
from ragkit.loaders.exclusions import CATALOGUE


def holds_local_index(location: Path) -> bool:
    """Tell whether a folder holds an index. Raise StoreError if it is another user's."""
    catalogue = location / CATALOGUE
    if not _may_read(catalogue):
        raise StoreError(
            f"The index {location} is private to its owner. Have them share it, as with "
            "`chmod -R g+rwX`, or keep your own elsewhere, with --index or index=."
        )
    return catalogue.exists()


def _may_read(path: Path) -> bool:
    try:
        path.stat()
    except OSError as error:
        return not isinstance(error, PermissionError)
    return os.access(path, os.R_OK)


class LocalStore:
    """This implements `Store` on SQLite, tantivy and FAISS."""

    def __init__(self, location: Path) -> None:
        if location.is_file():
            raise StoreError(
                f"{location} is a file, and an index is a folder. Choose another path."
            )
        self._location = location
        has_keywords = (location / KEYWORDS).exists
        with translate_errors(location):
            if not location.exists():
                location.mkdir(mode=0o700, parents=True, exist_ok=True)
                (location / ".gitignore").write_text("*\n")  # it holds the documents' text
            elif not holds_local_index(location) and has_keywords():
                DerivedIndexes(location).discard()  # Their catalogue was moved away, to start anew.
        self._catalogue = Catalogue(location / CATALOGUE, was_in_use=has_keywords)
        is_read_only = self._catalogue.connections.is_read_only
        if not is_read_only:
            with suppress(DamagedIndexError):  # `check` reports it
                migrate_files(location, self._catalogue)
        self._derived = DerivedIndexes(location, is_read_only=is_read_only)
        self._query_cache = QueryCache()
        # This is the process and thread with the lock, whose callbacks would deadlock.
        self._writer: tuple[int, int] | None = None

    def read(self) -> AbstractContextManager[Snapshot]:
        return self._catalogue.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._catalogue.write()

    @contextmanager
    def view(self, where: Where | None, phrases: Sequence[str]) -> Iterator[View]:
        with self._derived.open(self._catalogue) as (snapshot, searchers):
            view = LocalView(snapshot, searchers, self._query_cache)
            if where is not None:
                view.filter(where)
            for phrase in phrases:
                view.require(phrase)
            yield view
        self._derived.save_after_search()

    @contextmanager
    def write_lock(self, wait: float | None = None) -> Iterator[None]:
        writer = os.getpid(), threading.get_ident()
        if self._writer == writer:
            raise StoreError("The index is in the middle of a change. Use it once that returns.")
        self._catalogue.require_writable()
        with ExitStack() as stack:
            with translate_errors(self._location):
                stack.enter_context(file_lock(self._location / "write.lock", wait))
            stack.enter_context(self._catalogue.connections.pinned())
            self._writer = writer
            try:
                yield
            finally:
                self._writer = None

    def announce_writer(self) -> None:
        note_holder(self._location / "write.lock")

    def erase_removed(self) -> None:
        self._catalogue.erase_removed()

    def flush(self) -> None:
        self._catalogue.flush()
        self._derived.save(self._catalogue)

    def check(self) -> list[str]:
        return self._check_catalogue() or self._derived.check(self._catalogue)

    def compact(self) -> int:
        with self.write_lock():
            self.announce_writer()
            if problems := self._check_catalogue():  # a damaged one is left as it is
                raise StoreError(problems[0])
            before = self._size()
            with self._catalogue.write() as transaction:
                transaction.forget_history()
            self._catalogue.vacuum()
            self._derived.discard()
            self.flush()
            return max(before - self._size(), 0)

    def close(self) -> None:
        self._catalogue.close()
        self._derived.close()

    def _check_catalogue(self) -> list[str]:
        try:
            with self._catalogue.read() as snapshot:
                return checks.check_catalogue(snapshot)
        except DamagedIndexError as error:
            return [str(error)]

    def _size(self) -> int:
        size = 0
        for path in self._location.rglob("*"):
            with suppress(FileNotFoundError):  # readers' locks come and go
                size += path.lstat().st_size
        return size
