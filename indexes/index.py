"""A store with its embedder and its splitter: documents go in, and searchable chunks come out."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

from ragkit.core.documents import Chunk, Document, with_context
from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where
from ragkit.core.text import counted
from ragkit.core.threads import Once, thread_count
from ragkit.embeddings.embedder import Embedder, Vectors, unit_vectors
from ragkit.indexes import settings
from ragkit.indexes.executor import Executor, LocalExecutor
from ragkit.indexes.reports import OnProgress, Progress
from ragkit.indexes.searchable import View
from ragkit.indexes.store import Entry, KeyedChunk, Store, Transaction, chunk_key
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
        self.executor: Executor = LocalExecutor(thread_count(threads))
        self._named_embedder, self._named_splitter = embedder, splitter
        self._embedder = Once(
            lambda: embedder or settings.stored_embedder(self.settings(), threads)
        )
        # A batch is about a second's work, which is all that an interruption loses.
        self._batch_size = 32 * thread_count(threads)
        if embedder is not None:
            settings.require_same_embedder(self.settings(), embedder.name)

    def settings(self) -> dict[str, Any]:
        with self.store.read() as snapshot:
            return snapshot.settings()

    def embed_query(self, query: str) -> Vectors:
        embedder, stored = self._embedder(), self.settings()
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
        setting = settings.splitter_setting(
            self.settings(), self._named_splitter, self._named_embedder
        )
        return Splitting(self._named_splitter, setting, self._embedder)

    def keyed(self, chunks: Iterable[Chunk]) -> list[KeyedChunk]:
        count_tokens = self._embedder().count_tokens
        keyed = {}
        for chunk in chunks:
            text = with_context(chunk.context, chunk.text)
            keyed[chunk.start, chunk.end] = KeyedChunk(chunk, chunk_key(text), count_tokens(text))
        return list(keyed.values())

    def put(
        self,
        transaction: Transaction,
        entry: Entry,
        document: Document,
        chunks: Sequence[KeyedChunk],
    ) -> Entry:
        """Store a document, with a warning on its entry if the embedder will not see all of it."""
        embedder = self._embedder()
        settings.require_same_embedder(transaction.settings(), embedder.name)
        transaction.set_settings({"embedder": settings.embedder_setting(embedder)})
        window = embedder.max_tokens
        warning = ""
        if overlong := sum(chunk.tokens > window for chunk in chunks):
            warning = (
                f"{entry.source} has {counted(overlong, 'chunk')} over the embedder's {window} "
                "tokens, and only keywords find what lies beyond. Split it smaller."
            )
        entry = replace(entry, split_warning=warning)
        transaction.put(entry, document, chunks)
        return entry

    def embed_missing(
        self, sources: Collection[str] | None = None, progress: OnProgress | None = None
    ) -> int:
        """Give vectors to the chunks that lack one. Return how many texts were embedded.

        It needs no writer's lock, as a vector is right for its key whatever else has changed.
        """
        with self.store.read() as snapshot:
            total = snapshot.backlog(sources).chunks
        texts = done = 0
        while True:
            if progress and total:
                progress(Progress("embedding", done, max(done, total)))
            with self.store.read() as snapshot:
                batch = snapshot.pending(self._batch_size, sources)
            if not batch:
                return texts
            embedder = self._embedder()
            vectors = self.executor.embed(embedder, list(batch.values()))
            with self.store.write() as transaction:
                stored = transaction.settings()
                settings.require_same_embedder(stored, embedder.name)
                settings.require_same_width(stored, vectors.shape[1])
                transaction.set_settings({"dimensions": vectors.shape[1]})
                done += transaction.put_vectors(list(batch), vectors)
            texts += len(batch)


class Splitting:
    """One writer's use of the splitter, which is loaded only if there is something to split."""

    def __init__(
        self, named: Splitter | None, setting: dict[str, Any], embedder: Once[Embedder]
    ) -> None:
        self.setting = setting
        self.name = settings.as_text(setting)
        self._splitter = Once(lambda: settings.ready_splitter(named, setting, embedder()))

    def split(self, document: Document) -> list[Chunk]:
        chunks = list(self._splitter().split(document))
        for chunk in chunks:
            if not isinstance(chunk, Chunk) or chunk.document.text != document.text:
                raise ConfigError(
                    f"The splitter {self.name} must give spans of the document that it was "
                    "handed, as Chunk(document, start, end)."
                )
        return chunks
