"""A store with its embedder and its splitter: documents go in, and searchable chunks come out."""

import functools
from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from typing import Any

from ragkit.core.errors import ModelError
from ragkit.core.filters import Where
from ragkit.core.threads import thread_count
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.embeddings.factory import get_embedder
from ragkit.indexes import settings
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.searchable import View
from ragkit.indexes.store import Entry, Store, Transaction
from ragkit.indexes.sync.batches import alongside, batches
from ragkit.indexes.sync.executor import Executor, LocalExecutor
from ragkit.indexes.sync.splitting import Split, Splitting
from ragkit.inference import defaults
from ragkit.loaders import Splitter


class Index:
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
        self._load = functools.cache(functools.partial(get_embedder, threads=threads))
        if embedder is not None:
            settings.require_same_embedder(self.settings(), embedder.name)

    def settings(self) -> dict[str, Any]:
        with self.store.read() as snapshot:
            return snapshot.settings()

    def embed_query(self, query: str) -> Vectors:
        stored = self.settings()
        embedder = self._embedder(stored)
        settings.require_same_embedder(stored, embedder.name)
        vector = unit_vectors(embedder.embed_query(query), 1, embedder.name).ravel()
        settings.require_same_width(stored, len(vector))
        return vector

    def view(
        self, where: Where | None = None, phrases: Sequence[str] = ()
    ) -> AbstractContextManager[View]:
        return self.store.view(where, phrases)

    def splitting(self) -> "Splitting":
        """The splitter as it stands now. Ask for it as the sole writer."""
        stored = self.settings()
        setting = settings.splitter_setting(stored, self._named_splitter, self._named_embedder)
        return Splitting(self._named_splitter, setting, lambda: self._embedder(stored))

    def turn_multilingual(self) -> bool:
        """Take the multilingual embedder, unless one was named or has made vectors already.

        What the other one's tokenizer has split is marked, to be split again.
        """
        if self._named_embedder or not settings.is_open_to_change(self.settings()):
            return False
        try:
            embedder = self._load(defaults.MULTILINGUAL_EMBEDDER)
        except ModelError as error:
            raise ModelError(
                f"Most of the text is not English, and needs a multilingual embedder. {error} "
                "Or name another, with embedder= or --embedder."
            ) from error
        with self.store.write() as transaction:
            if not settings.is_open_to_change(transaction.settings()):
                return False
            transaction.set_settings({"embedder": settings.embedder_setting(embedder)})
            for sources in batches(transaction.sources()):
                for entry in transaction.entries(sources):
                    if entry.splitter:
                        transaction.put_entry(replace(entry, splitter="for another embedder"))
        return True

    def put(self, transaction: Transaction, documents: Sequence[tuple[Entry, Split]]) -> None:
        if not documents:
            return
        stored = transaction.settings()
        embedder = self._embedder(stored)
        settings.require_same_embedder(stored, embedder.name)
        named = {"embedder_named": True} if self._named_embedder else {}
        transaction.set_settings({"embedder": settings.embedder_setting(embedder), **named})
        for entry, split in documents:
            transaction.put(split.described(entry), split.document, split.chunks)

    def embed_missing(
        self, executor: Executor, sources: Collection[str] | None, progress: OnProgress | None
    ) -> int:
        """Give vectors to the chunks that lack one. Return how many texts were embedded.

        It needs no writer's lock, as a vector is right for its key whatever else has changed.
        """
        with self.store.read() as snapshot:
            total = snapshot.backlog(sources).chunks
        texts = done = 0
        if progress and total:
            progress(Progress("embedding", 0, total))
        while True:
            with self.store.read() as snapshot:
                if not snapshot.pending(1, sources):
                    return texts
            with closing(self._embed_round(executor, sources)) as stored:
                for batch, chunks in stored:
                    texts, done = texts + batch, done + chunks
                    if progress and total:
                        progress(Progress("embedding", done, max(done, total)))

    def _embed_round(
        self, executor: Executor, sources: Collection[str] | None
    ) -> Generator[tuple[int, int], None, None]:
        """For each batch that is stored: how many texts it had, and how many chunks gained."""
        embedder, taken = self._embedder(self.settings()), set[bytes]()
        pending = self._pending(executor.batch_size(embedder), sources, taken)
        work = alongside(pending, lambda it: executor.embed(([*b.values()] for b in it), embedder))
        with closing(work):
            for batch, vectors in work:
                with self.store.write() as transaction:
                    stored = transaction.settings()
                    if self._embedder(stored).name != embedder.name:
                        return  # another sync has made the index multilingual meanwhile
                    settings.require_same_embedder(stored, embedder.name)
                    settings.require_same_width(stored, vectors.shape[1])
                    transaction.set_settings({"dimensions": vectors.shape[1]})
                    gained = transaction.put_vectors(list(batch), vectors)
                taken.difference_update(batch)
                yield len(batch), gained

    def _pending(
        self, size: int, sources: Collection[str] | None, taken: set[bytes]
    ) -> Iterator[dict[bytes, str]]:
        """Batches of texts by key. They join `taken`, and are not given again while in it."""
        while True:
            with self.store.read() as snapshot:  # those in flight come first, so look past them
                texts = snapshot.pending(size + 2 * len(taken), sources)
            if not (fresh := [(key, text) for key, text in texts.items() if key not in taken]):
                return
            taken.update(key for key, _ in fresh)
            yield from map(dict, batches(fresh, size))

    def _embedder(self, stored: Mapping[str, Any]) -> Embedder:
        return self._named_embedder or self._load(settings.stored_embedder(stored))
