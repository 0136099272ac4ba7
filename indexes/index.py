"""An index joins a store to its embedder and splitter, to make documents searchable."""

import functools
import math
import time
from collections.abc import Collection, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from itertools import chain
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.core.filters import Where
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.embeddings.factory import get_embedder
from ragkit.indexes import settings
from ragkit.indexes.analysis.languages import choose_multilingual_embedder
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.store import DocumentRecord, Store, Transaction, View, chunk_key
from ragkit.indexes.sync.chunker import ChunkedDocument, Chunker
from ragkit.indexes.sync.executor import Executor, LocalExecutor, batches, iter_records, zip_results
from ragkit.loaders import Splitter
from ragkit.system.threads import thread_count


class Index:
    """This is the `Searchable` behind a library. It takes from the store what was not named."""

    def __init__(
        self,
        store: Store,
        embedder: Embedder | None,
        splitter: Splitter | None = None,
        threads: int | None = None,
    ) -> None:
        self.store = store
        self.executor = LocalExecutor(thread_count(threads))
        self._named_embedder, self._named_splitter = embedder, splitter
        self._load = functools.cache(functools.partial(_load_embedder, embedder, threads))
        if embedder is not None:
            self._embedder(self.settings())

    def settings(self) -> dict[str, Any]:
        with self.store.read() as snapshot:
            return snapshot.settings()

    def embed_query(self, query: str) -> Vectors:
        stored = self.settings()
        embedder = self._embedder(stored)
        vector = unit_vectors(embedder.embed_query(query), 1, embedder.name).ravel()
        settings.require_same_dimensions(stored, len(vector))
        return vector

    def view(
        self, where: Where | None = None, phrases: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        return self.store.view(where, phrases)

    def chunker(self) -> Chunker:
        """Return a chunker for the current settings. Call it with the write lock held."""
        stored = self.settings()
        setting = settings.splitter_setting(stored, self._named_splitter, self._named_embedder)
        return Chunker(self._named_splitter, setting, lambda: self._embedder(stored))

    def switch_to_multilingual(self, texts: Iterable[str]) -> bool:
        """Switch to the embedder that suits these texts, unless one was named or has made vectors.

        Documents that were split by the old embedder's tokenizer are marked to be split again. The
        result tells whether the switch was made.
        """
        if self._named_embedder or not settings.can_switch_embedder(self.settings()):
            return False
        try:
            embedder = self._load(choose_multilingual_embedder(texts), None)
        except ModelError as error:
            raise ModelError(
                f"Most of the text is not English, and needs a multilingual embedder. {error} "
                "Or name another, with embedder= or --embedder."
            ) from error
        with self.store.write() as transaction:
            if not settings.can_switch_embedder(transaction.settings()):
                return False
            transaction.set_settings(settings.embedder_settings(embedder))
            for record in iter_records(transaction):
                if record.splitter:
                    transaction.put_record(replace(record, splitter="for another embedder"))
        return True

    def put(
        self, transaction: Transaction, documents: Sequence[tuple[DocumentRecord, ChunkedDocument]]
    ) -> None:
        """Store chunked documents, and record the embedder that their chunks were sized for."""
        if not documents:
            return
        embedder = self._embedder(transaction.settings())
        named = {"embedder_named": True} if self._named_embedder else {}
        transaction.set_settings(settings.embedder_settings(embedder) | named)
        for record, split in documents:
            transaction.put(split.update_record(record), split.document, split.chunks)

    def embed_missing(
        self,
        executor: Executor,
        sources: Collection[str] | None,
        progress: OnProgress | None,
        *,
        first: Sequence[str] = (),
        seconds: float = math.inf,
    ) -> int:
        """Embed the chunks that lack a vector, and return how many texts were embedded.

        It needs no write lock, because a vector is right for its key whatever else has changed.
        The texts in `first` go before the others, and no batch is begun after `seconds`.
        """
        deadline = time.monotonic() + seconds
        with self.store.read() as snapshot:
            total = snapshot.backlog(sources).chunks
        texts = done = 0
        if progress and total:
            progress(Progress("embedding", 0, total))
        while True:
            with self.store.read() as snapshot:
                if not snapshot.pending(1, sources):
                    return texts
            with closing(self._embed_pending(executor, sources, first)) as stored:
                for batch, chunks in stored:
                    texts, done = texts + batch, done + chunks
                    if progress and total:
                        progress(Progress("embedding", done, max(done, total)))
                    if time.monotonic() >= deadline:
                        return texts

    def _embed_pending(
        self, executor: Executor, sources: Collection[str] | None, first: Sequence[str]
    ) -> Generator[tuple[int, int], None, None]:
        """Embed and store batches, yielding the number of texts and of chunks in each."""
        embedder, in_flight = self._embedder(self.settings()), set[bytes]()
        size = executor.batch_size(embedder)
        leading = map(dict, batches({chunk_key(text): text for text in first}.items(), size))
        pending = chain(leading, self._pending_batches(size, sources, in_flight))
        work = zip_results(
            pending, lambda it: executor.embed(([*b.values()] for b in it), embedder)
        )
        with closing(work):
            for batch, vectors in work:
                with self.store.write() as transaction:
                    stored = transaction.settings()
                    recorded = settings.embedder_settings(embedder)
                    if settings.embedder_settings(self._embedder(stored)) != recorded:
                        return  # another sync has chosen the embedder or its revision meanwhile
                    settings.require_same_dimensions(stored, vectors.shape[1])
                    transaction.set_settings(recorded | {"dimensions": vectors.shape[1]})
                    embedded_chunks = transaction.put_vectors(list(batch), vectors)
                in_flight.difference_update(batch)
                yield len(batch), embedded_chunks

    def _pending_batches(
        self, size: int, sources: Collection[str] | None, in_flight: set[bytes]
    ) -> Iterator[dict[bytes, str]]:
        """Yield batches of texts by key, skipping the keys in `in_flight` and adding to them."""
        while True:
            with self.store.read() as snapshot:  # those in flight come first, so look past them
                texts = snapshot.pending(size + 2 * len(in_flight), sources)
            if not (new := [(key, text) for key, text in texts.items() if key not in in_flight]):
                return
            in_flight.update(key for key, _ in new)
            yield from map(dict, batches(new, size))

    def _embedder(self, stored: Mapping[str, Any]) -> Embedder:
        """Return the embedder that gives the index's vectors, or refuse one that does not."""
        named = self._named_embedder
        name = named.name if named else settings.stored_embedder(stored)
        if named:
            settings.require_same_name(stored, name)
        embedder = self._load(name, settings.stored_revision(stored))
        settings.require_same_name(stored, embedder.name)
        settings.require_same_revision(stored, embedder)
        return embedder


def _load_embedder(
    named: Embedder | None, threads: int | None, name: str, revision: str | None
) -> Embedder:
    """Return the caller's embedder, or else the one of this name, at the index's revision."""
    if revision is None:
        return named or get_embedder(name, threads=threads)
    try:
        if named:
            return settings.at_revision(named, revision)
        return get_embedder(f"{name}@{revision}", threads=threads)
    except ModelError as error:
        raise ModelError(
            f"The index needs revision {revision} of {name}, which made its vectors. {error} "
            "Or make a new index (index=, or --index)."
        ) from error
