"""The default store is a folder with the catalogue and the two indexes that are derived from it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.indexes.local import checks
from ragkit.indexes.local.database import Catalogue, DamagedIndexError, translate_errors
from ragkit.indexes.local.derived import update_derived_index
from ragkit.indexes.local.keywords import KeywordIndex, KeywordIndexError
from ragkit.indexes.local.locks import file_lock
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.local.vectors import VectorIndex
from ragkit.indexes.local.view import LocalView, QueryCache
from ragkit.indexes.store import Snapshot, Transaction, View

_CATALOGUE = "catalogue.sqlite"
_KEYWORDS = "keywords.tantivy"
_VECTORS = "vectors.faiss"

log = logging.getLogger("ragkit")


def holds_local_index(location: Path) -> bool:
    return (location / _CATALOGUE).exists()


class LocalStore:
    """This implements `Store` on SQLite, tantivy and FAISS."""

    def __init__(self, location: Path) -> None:
        if location.is_file():
            raise StoreError(
                f"{location} is a file, and an index is a folder. Choose another path."
            )
        self._location = location
        self._keywords = KeywordIndex(location / _KEYWORDS)
        self._vectors = VectorIndex(location / _VECTORS)
        self._query_cache, self._saves_in_searches = QueryCache(), True
        with translate_errors(location):
            if not location.exists():
                location.mkdir(parents=True, exist_ok=True)
                (location / ".gitignore").write_text("*\n")  # it holds the documents' text
            elif self._has_keywords() and not holds_local_index(location):
                self._discard_derived()  # their catalogue was moved away, to start afresh
        self._catalogue = Catalogue(location / _CATALOGUE, was_in_use=self._has_keywords)
        # This is the thread with the lock, whose callbacks would deadlock.
        self._writer: int | None = None
        self._derived_lock = threading.Lock()  # held through a view, which takes milliseconds

    def read(self) -> AbstractContextManager[Snapshot]:
        return self._catalogue.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._catalogue.write()

    @contextmanager
    def view(self, where: Where | None, phrases: Sequence[str]) -> Iterator[View]:
        with self._synced_snapshot() as snapshot:
            view = LocalView(
                snapshot, self._keywords, self._vectors, self._query_cache, self._rebuild_keywords
            )
            if where is not None:
                view.filter(where)
            for phrase in phrases:
                view.require(phrase)
            yield view
        if self._vectors.is_unsaved and self._saves_in_searches:
            self._save_vectors()

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        if self._writer == threading.get_ident():
            raise StoreError("The index is in the middle of a change. Use it once that returns.")
        with ExitStack() as stack:
            with translate_errors(self._location):
                stack.enter_context(file_lock(self._location / "write.lock"))
            self._writer = threading.get_ident()
            try:
                yield
            finally:
                self._writer = None

    def flush(self) -> None:
        self._catalogue.flush()
        with self._synced_snapshot() as snapshot:
            if has_vectors := snapshot.backlog().chunks < snapshot.chunk_count():
                update_derived_index(self._vectors, snapshot)
        with self._derived_lock, self._lock_derived_files():
            if has_vectors:
                self._vectors.save()
            else:
                self._vectors.discard()

    def check(self) -> list[str]:
        if problems := self._check_catalogue():
            return problems
        with self._lock_derived_files(), self._catalogue.read() as snapshot:
            for name, kind in ((_KEYWORDS, KeywordIndex), (_VECTORS, VectorIndex)):
                problems += checks.check_derived(name, kind(self._location / name), snapshot)
        return problems

    def compact(self) -> int:
        with self.write_lock():
            if problems := self._check_catalogue():  # a damaged one is left as it is
                raise StoreError(problems[0])
            before = self._size()
            with self._catalogue.write() as transaction:
                transaction.forget_history()
            self._catalogue.vacuum()
            with self._derived_lock:
                self._discard_derived()
            self.flush()
            return max(before - self._size(), 0)

    def close(self) -> None:
        self._catalogue.close()

    def _check_catalogue(self) -> list[str]:
        try:
            with self._catalogue.read() as snapshot:
                return checks.check_catalogue(snapshot)
        except DamagedIndexError as error:
            return [str(error)]

    def _save_vectors(self) -> None:
        """Save a vector index that a search had to build, to spare the next process the work."""
        try:
            with self._derived_lock, self._lock_derived_files():
                self._vectors.save()
        except StoreError as error:
            self._saves_in_searches = False
            log.warning("%s Searches go on, from memory.", error)

    def _has_keywords(self) -> bool:
        return (self._location / _KEYWORDS).exists()

    def _discard_derived(self) -> None:
        with self._lock_derived_files():
            self._keywords.discard()
            self._vectors.discard()

    def _size(self) -> int:
        size = 0
        for path in self._location.rglob("*"):
            with suppress(FileNotFoundError):  # readers' locks come and go
                size += path.lstat().st_size
        return size

    @contextmanager
    def _lock_derived_files(self) -> Iterator[None]:
        with translate_errors(self._location), file_lock(self._location / "derived.lock"):
            yield

    @contextmanager
    def _synced_snapshot(self) -> Iterator[CatalogueSnapshot]:
        """Yield a snapshot, with the keyword index brought to the same generation."""
        with self._derived_lock, ExitStack() as stack:
            self._vectors.refresh()
            snapshot = stack.enter_context(self._catalogue.read())
            if self._keywords.stamp != snapshot.stamp:
                stack.close()
                with self._lock_derived_files():
                    # Taken again under the lock, so that no other process has gone past it.
                    snapshot = stack.enter_context(self._catalogue.read())
                    self._keywords.load()
                    try:
                        update_derived_index(self._keywords, snapshot)
                    except KeywordIndexError:
                        self._keywords.discard()
                        update_derived_index(self._keywords, snapshot)
            yield snapshot

    def _rebuild_keywords(self, snapshot: CatalogueSnapshot) -> None:
        with self._lock_derived_files():
            self._keywords.discard()
            update_derived_index(self._keywords, snapshot)
