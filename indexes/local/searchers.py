"""The derived indexes are shared by a process's threads, and each view gets searchers of its own.

Locks are held only while an index catches up with the catalogue, so searches run side by side.
"""

import copy
import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from ragkit.core.errors import StoreError
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.local import checks
from ragkit.indexes.local.database import Catalogue
from ragkit.indexes.local.derived import update_derived_index
from ragkit.indexes.local.errors import translate_errors
from ragkit.indexes.local.keywords import KeywordIndex, KeywordIndexError, KeywordSearcher
from ragkit.indexes.local.locks import file_lock
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids
from ragkit.indexes.local.vectors import VectorIndex, scan_catalogue
from ragkit.system import forks
from ragkit.system.files import TemporaryFolder
from ragkit.system.openmp import can_load_faiss

T = TypeVar("T")
KEYWORDS = "keywords.tantivy"
VECTORS = "vectors.faiss"

log = logging.getLogger("ragkit")


class DerivedIndexes:
    """This keeps the keyword and vector indexes of one catalogue.

    The locks are taken in this order: the keywords', the files', and the vectors'.
    """

    def __init__(self, location: Path, *, is_read_only: bool = False) -> None:
        self._location = self._writable = location
        self._private_copy = None
        if is_read_only:  # tantivy writes a lock file even to read.
            self._private_copy = TemporaryFolder()
            self._writable = self._private_copy.path
            with suppress(OSError):  # What cannot be copied is rebuilt.
                _copy_files(location / KEYWORDS, self._writable / KEYWORDS)
        self._keywords = KeywordIndex(self._writable / KEYWORDS)
        self._vectors = VectorIndex(location / VECTORS)
        self._keywords_lock, self._vectors_lock = forks.ForkSafeLock(), forks.ForkSafeLock()
        self._saves_in_searches = not is_read_only

    @contextmanager
    def open(self, catalogue: Catalogue) -> Iterator[tuple[CatalogueSnapshot, "Searchers"]]:
        """Yield a snapshot, with searchers of the same generation."""
        with forks.postponed(), ExitStack() as stack:
            with self._keywords_lock:
                with self._vectors_lock:
                    self._vectors.refresh()
                    vectors = copy.copy(self._vectors)
                snapshot = stack.enter_context(catalogue.read())
                if self._keywords.stamp != snapshot.stamp:
                    stack.close()
                    with self._files_lock():
                        # Taken again under the lock, so that no other process has gone past it.
                        snapshot = stack.enter_context(catalogue.read())
                        self._update_keywords(snapshot)
                searchers = Searchers(self, snapshot, self._keywords.searcher, vectors)
            with closing(searchers):
                yield snapshot, searchers

    def update_vectors(self, earlier: VectorIndex, snapshot: CatalogueSnapshot) -> VectorIndex:
        """Return the vectors at a snapshot, given a copy from just before it was taken."""
        with self._vectors_lock:
            stamp = self._vectors.stamp
            if stamp in (None, earlier.stamp) or (stamp and snapshot.descends_from(stamp)):
                update_derived_index(self._vectors, snapshot)
                return copy.copy(self._vectors)
        update_derived_index(earlier, snapshot)  # A later view has taken the shared ones past it.
        return earlier

    def rebuild_keywords(self, snapshot: CatalogueSnapshot) -> KeywordSearcher:
        with self._keywords_lock, self._files_lock():
            self._keywords.discard()
            update_derived_index(self._keywords, snapshot)
            return self._keywords.searcher

    def save(self, catalogue: Catalogue) -> None:
        """Bring both indexes up to date on disk."""
        with self.open(catalogue) as (snapshot, searchers):
            has_vectors = snapshot.backlog().chunks < snapshot.chunk_count()
            if has_vectors and can_load_faiss():
                searchers.vectors()
        with self._files_lock(), self._vectors_lock:
            if has_vectors:
                self._vectors.save()
            else:
                self._vectors.discard()

    def save_after_search(self) -> None:
        """Save a vector index that a search had to build, to spare the next process the work."""
        if self._vectors.is_unsaved and self._saves_in_searches:
            try:
                with self._files_lock(), self._vectors_lock:
                    self._vectors.save()
            except StoreError as error:
                self._saves_in_searches = False
                log.warning("%s Searches go on, from memory.", error)

    def check(self, catalogue: Catalogue) -> list[str]:
        keywords = KeywordIndex(self._writable / KEYWORDS)
        vectors = VectorIndex(self._location / VECTORS) if can_load_faiss() else None
        with self._files_lock(), catalogue.read() as snapshot:
            return [
                *checks.check_derived(KEYWORDS, keywords, snapshot),
                *(checks.check_derived(VECTORS, vectors, snapshot) if vectors else ()),
            ]

    def discard(self) -> None:
        with forks.postponed(), self._keywords_lock, self._files_lock(), self._vectors_lock:
            self._keywords.discard()
            self._vectors.discard()

    def close(self) -> None:
        with self._keywords_lock, self._vectors_lock:
            self._keywords.close()
            self._vectors.clear()
        if self._private_copy:
            self._private_copy.delete()

    def _update_keywords(self, snapshot: CatalogueSnapshot) -> None:
        self._keywords.load()
        try:
            update_derived_index(self._keywords, snapshot)
        except KeywordIndexError:
            self._keywords.discard()
            update_derived_index(self._keywords, snapshot)

    @contextmanager
    def _files_lock(self) -> Iterator[None]:
        lock = file_lock(self._writable / "derived.lock")
        with forks.postponed(), translate_errors(self._location), lock:
            yield


class Searchers:
    """These search the derived indexes as they were at one snapshot."""

    def __init__(
        self,
        shared: DerivedIndexes,
        snapshot: CatalogueSnapshot,
        keywords: KeywordSearcher,
        vectors: VectorIndex,
    ) -> None:
        self._shared, self._snapshot = shared, snapshot
        self._keywords: KeywordSearcher | None = keywords
        self._vectors = vectors

    def with_keywords(self, search: Callable[[KeywordSearcher], T]) -> T:
        """Run a search, rebuilding the keyword index first if the search finds it damaged."""
        if self._keywords is None:
            raise StoreError("This view has ended. Search it within its `with` block.")
        with suppress(KeywordIndexError):
            return search(self._keywords)
        self._keywords = None
        self._keywords = self._shared.rebuild_keywords(self._snapshot)
        return search(self._keywords)

    def nearest(self, vector: Vectors, k: int, allowed: Ids | None) -> dict[int, float]:
        """Return the cosines of the `k` nearest among the allowed chunks, by id."""
        if not can_load_faiss():
            return scan_catalogue(self._snapshot, vector, k, allowed)
        return self.vectors().search(self._snapshot, vector, k, allowed)

    def vectors(self) -> VectorIndex:
        """Return the vector index. It is loaded only now, since a keyword search needs no FAISS."""
        if self._vectors.stamp != self._snapshot.stamp:
            self._vectors = self._shared.update_vectors(self._vectors, self._snapshot)
        return self._vectors

    def close(self) -> None:
        self._keywords = None
        self._vectors.clear()


def _copy_files(source: Path, target: Path) -> None:
    """Copy a folder's files without their permissions, so that the copies can be replaced."""
    target.mkdir()
    for file in source.iterdir():
        shutil.copyfile(file, target / file.name)
