"""An index in a folder: the catalogue, and the two indexes that are derived from it."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import TypeVar

from ragkit.core.answers import Hit
from ragkit.core.errors import StoreError
from ragkit.core.filters import Where, compile_filter
from ragkit.embeddings.embedder import Vectors
from ragkit.indexes import terms
from ragkit.indexes.catalogue import Catalogue, explained
from ragkit.indexes.catalogue_reads import CatalogueSnapshot
from ragkit.indexes.derived import catch_up
from ragkit.indexes.keywords import KeywordIndex, KeywordIndexError
from ragkit.indexes.locks import holding
from ragkit.indexes.searchable import View
from ragkit.indexes.store import Snapshot, Transaction
from ragkit.indexes.vectors import VectorIndex

_CATALOGUE = "catalogue.sqlite"

T = TypeVar("T")


def holds_index(location: Path) -> bool:
    return (location / _CATALOGUE).exists()


class LocalStore:
    def __init__(self, location: Path) -> None:
        if location.is_file():
            raise StoreError(
                f"{location} is a file, and an index is a folder. Choose another path."
            )
        with explained(location):
            if not location.exists():
                location.mkdir(parents=True, exist_ok=True)
                (location / ".gitignore").write_text("*\n")  # it holds the documents' text
        self._location = location
        self._catalogue = Catalogue(location / _CATALOGUE)
        self._keywords = KeywordIndex(location / "keywords.tantivy")
        self._vectors = VectorIndex(location / "vectors.faiss")
        self._writer: int | None = None  # a callback of this thread would wait for itself
        self._derived_lock = threading.Lock()  # held through a view, which takes milliseconds

    def read(self) -> AbstractContextManager[Snapshot]:
        return self._catalogue.read()

    def write(self) -> AbstractContextManager[Transaction]:
        return self._catalogue.write()

    @contextmanager
    def view(self, where: Where | None, phrases: Sequence[str]) -> Iterator[View]:
        passes = compile_filter(where)
        with self._current() as snapshot:
            allowed = None
            if where is not None:
                sources = [e.source for e in snapshot.entries() if passes(e.source, e.metadata)]
                allowed = snapshot.chunk_ids(sources)
            view = _LocalView(
                snapshot, self._keywords, self._vectors, allowed, self._rebuild_keywords
            )
            for phrase in phrases:
                view.require(phrase)
            yield view
            if self._vectors.rebuilt:
                with self._files():
                    self._vectors.save()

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
            if snapshot.backlog().chunks < snapshot.chunk_count():
                catch_up(self._vectors, snapshot)
                with self._files():
                    self._vectors.save()
            else:
                (self._location / "vectors.faiss").unlink(missing_ok=True)

    def close(self) -> None:
        self._catalogue.close()

    def _files(self) -> AbstractContextManager[None]:
        return holding(self._location / "derived.lock")

    @contextmanager
    def _current(self) -> Iterator[CatalogueSnapshot]:
        """A snapshot that the keyword index agrees with."""
        with self._derived_lock, ExitStack() as stack:
            snapshot = stack.enter_context(self._catalogue.read())
            if self._keywords.stamp != snapshot.stamp:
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


class _LocalView:
    def __init__(
        self,
        snapshot: CatalogueSnapshot,
        keywords: KeywordIndex,
        vectors: VectorIndex,
        allowed: list[int] | None,
        rebuild_keywords: Callable[[CatalogueSnapshot], None],
    ) -> None:
        self._snapshot, self._keywords, self._vectors = snapshot, keywords, vectors
        self._allowed = allowed
        self._rebuild_keywords = rebuild_keywords

    def require(self, phrase: str) -> None:
        """Narrow the view: the keyword index names the candidates, and their text decides."""
        if required := terms.all_terms(phrase):
            candidates = self._mended(lambda: self._keywords.holding_all(required))
        else:
            candidates = self._snapshot.chunk_ids(None)
        if self._allowed is not None:
            candidates = list(set(candidates).intersection(self._allowed))
        holds = terms.phrase_test(phrase)
        self._allowed = [id for id, text in self._snapshot.chunk_texts(candidates) if holds(text)]

    def by_keywords(self, query: str, k: int) -> list[Hit]:
        scores = self._mended(lambda: self._keywords.search(query, k, self._allowed))
        return self._snapshot.hits(scores)

    def by_vector(self, vector: Vectors, k: int) -> list[Hit]:
        catch_up(self._vectors, self._snapshot)
        return self._snapshot.hits(self._vectors.search(vector, k, self._allowed))

    def vectors(self, hits: Sequence[Hit]) -> list[Vectors | None]:
        return [self._snapshot.vector(hit) for hit in hits]

    def vector_share(self) -> float:
        if not (missing := self._snapshot.backlog().chunks):
            return 1.0
        if self._allowed is None:
            return 1 - missing / self._snapshot.chunk_count()
        return 1 - self._snapshot.unembedded_count(self._allowed) / max(len(self._allowed), 1)

    def _mended(self, search: Callable[[], T]) -> T:
        """Damage to the keyword index may first show in a search."""
        try:
            return search()
        except KeywordIndexError:
            self._rebuild_keywords(self._snapshot)
            return search()
