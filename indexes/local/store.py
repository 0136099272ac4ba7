"""An index in a folder: the catalogue, and the two indexes that are derived from it."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.indexes.local import checks
from ragkit.indexes.local.database import Catalogue
from ragkit.indexes.local.derived import catch_up
from ragkit.indexes.local.errors import DAMAGED, explained
from ragkit.indexes.local.keywords import KeywordIndex, KeywordIndexError
from ragkit.indexes.local.locks import holding
from ragkit.indexes.local.reads import CatalogueSnapshot
from ragkit.indexes.local.vectors import VectorIndex
from ragkit.indexes.local.view import LocalView
from ragkit.indexes.memo import Memo
from ragkit.indexes.searchable import View
from ragkit.indexes.store import Snapshot, Transaction

_CATALOGUE = "catalogue.sqlite"
_KEYWORDS = "keywords.tantivy"
_VECTORS = "vectors.faiss"

log = logging.getLogger("ragkit")


def holds_index(location: Path) -> bool:
    return (location / _CATALOGUE).exists()


class LocalStore:
    def __init__(self, location: Path) -> None:
        if location.is_file():
            raise StoreError(
                f"{location} is a file, and an index is a folder. Choose another path."
            )
        self._location = location
        self._keywords = KeywordIndex(location / _KEYWORDS)
        self._vectors = VectorIndex(location / _VECTORS)
        self._memo, self._saves_in_searches = Memo(), True
        with explained(location):
            if not location.exists():
                location.mkdir(parents=True, exist_ok=True)
                (location / ".gitignore").write_text("*\n")  # it holds the documents' text
            elif self._has_keywords() and not holds_index(location):
                self._discard_derived()  # their catalogue was moved away, to start afresh
        self._catalogue = Catalogue(location / _CATALOGUE, was_in_use=self._has_keywords)
        self._writer: int | None = None  # a callback of this thread would wait for itself
        self._derived_lock = threading.Lock()  # held through a view, which takes milliseconds

    def read(self) -> AbstractContextManager[Snapshot]:
        return self._catalogue.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._catalogue.write()

    @contextmanager
    def view(self, where: Where | None, phrases: Sequence[str]) -> Iterator[View]:
        with self._current() as snapshot:
            view = LocalView(
                snapshot, self._keywords, self._vectors, self._memo, self._rebuild_keywords
            )
            if where is not None:
                view.filter(where)
            for phrase in phrases:
                view.require(phrase)
            yield view
        if self._vectors.is_unsaved and self._saves_in_searches:
            self._save_for_others()

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        if self._writer == threading.get_ident():
            raise StoreError("The index is in the middle of a change. Use it once that returns.")
        with ExitStack() as stack:
            with explained(self._location):
                stack.enter_context(holding(self._location / "write.lock"))
            self._writer = threading.get_ident()
            try:
                yield
            finally:
                self._writer = None

    def settle(self) -> None:
        self._catalogue.flush()
        with self._current() as snapshot:
            if has_vectors := snapshot.backlog().chunks < snapshot.chunk_count():
                catch_up(self._vectors, snapshot)
        with self._derived_lock, self._files():
            if has_vectors:
                self._vectors.save()
            else:
                self._vectors.discard()

    def check(self) -> list[str]:
        if faults := self._catalogue_faults():
            return faults
        with self._files(), self._catalogue.read() as snapshot:
            for name, kind in ((_KEYWORDS, KeywordIndex), (_VECTORS, VectorIndex)):
                faults += checks.derived_faults(name, kind(self._location / name), snapshot)
        return faults

    def compact(self) -> int:
        with self.sole_writer():
            if faults := self._catalogue_faults():  # a damaged one is left as it is
                raise StoreError(faults[0])
            before = self._size()
            with self._catalogue.write() as transaction:
                transaction.forget_history()
            self._catalogue.rewrite()
            with self._derived_lock:
                self._discard_derived()
            self.settle()
            return max(before - self._size(), 0)

    def close(self) -> None:
        self._catalogue.close()

    def _catalogue_faults(self) -> list[str]:
        try:
            with self._catalogue.read() as snapshot:
                return checks.catalogue_faults(snapshot)
        except StoreError as error:
            if DAMAGED not in str(error):
                raise
            return [str(error)]

    def _save_for_others(self) -> None:
        """A search that had to build the vector index spares the next process that, if it can."""
        try:
            with self._derived_lock, self._files():
                self._vectors.save()
        except StoreError as error:
            self._saves_in_searches = False
            log.warning("%s Searches go on, from memory.", error)

    def _has_keywords(self) -> bool:
        return (self._location / _KEYWORDS).exists()

    def _discard_derived(self) -> None:
        with self._files():
            self._keywords.discard()
            self._vectors.discard()

    def _size(self) -> int:
        size = 0
        for path in self._location.rglob("*"):
            with suppress(FileNotFoundError):  # readers' locks come and go
                size += path.lstat().st_size
        return size

    @contextmanager
    def _files(self) -> Iterator[None]:
        with explained(self._location), holding(self._location / "derived.lock"):
            yield

    @contextmanager
    def _current(self) -> Iterator[CatalogueSnapshot]:
        """A snapshot that the keyword index agrees with."""
        with self._derived_lock, ExitStack() as stack:
            self._vectors.refresh()
            snapshot = stack.enter_context(self._catalogue.read())
            if self._keywords.stamp != snapshot.stamp:
                stack.close()
                with self._files():
                    # Taken again under the lock, so that no other process has gone past it.
                    snapshot = stack.enter_context(self._catalogue.read())
                    self._keywords.load()
                    try:
                        catch_up(self._keywords, snapshot)
                    except KeywordIndexError:
                        self._keywords.discard()
                        catch_up(self._keywords, snapshot)
            yield snapshot

    def _rebuild_keywords(self, snapshot: CatalogueSnapshot) -> None:
        with self._files():
            self._keywords.discard()
            catch_up(self._keywords, snapshot)
