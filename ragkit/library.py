"""The front door: a folder or a store of documents, to search and to ask."""

import copy
import logging
import os
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from ragkit.chains.extractive import extract_answer
from ragkit.chains.readers import ReaderChoice, get_reader
from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where, both, compile_filter
from ragkit.core.text import clean
from ragkit.core.threads import Once, thread_count
from ragkit.embeddings.choice import EmbedderChoice, get_embedder
from ragkit.indexes import edits
from ragkit.indexes.folder import Folder
from ragkit.indexes.given_metadata import MetadataChoice, require_metadata_choice
from ragkit.indexes.index import Index
from ragkit.indexes.local import LocalStore, holds_index
from ragkit.indexes.reports import OnProgress, Status, SyncReport
from ragkit.indexes.status import gaps, status
from ragkit.indexes.sync import Embed, sync
from ragkit.inference import defaults
from ragkit.loaders import Loader, Splitter
from ragkit.loaders.formats import by_extension
from ragkit.loaders.walk import require_folder
from ragkit.retrievers import (
    DenseRetriever,
    HybridRetriever,
    KeywordRetriever,
    MinScoreRetriever,
    MMRRetriever,
    RerankRetriever,
    Retriever,
)
from ragkit.retrievers.query import Query
from ragkit.retrievers.rerankers import RerankerChoice, get_reranker

Mode = Literal["hybrid", "keyword", "dense"]

DEFAULT_INDEX = ".ragkit"
NONE_PASSES = "No document passes the filter. Check its names and values."
_FIRST_STAGES: dict[str, Callable[[Index], Retriever]] = {
    "hybrid": HybridRetriever,
    "keyword": KeywordRetriever,
    "dense": DenseRetriever,
}

log = logging.getLogger("ragkit")


class Library:
    """The documents of a folder, or those that you add, with their index. Threads may share one.

    Args:
        folder: What `sync` reads. Without one, documents come from `add`.
        index: The folder that the index is kept in. By default, `.ragkit` in `folder`.
        embedder, reranker, reader: A model's name or folder, or an object of your own.
        splitter: How documents become chunks.
        loaders: Loaders by extension, such as `{".pdf": PdfLoader("pypdf")}`.
        metadata: Metadata for the files: a function of the source, a dict by source, or the path
            of a CSV or JSON table.
        threads: How many cores to use. By default, all that this process may.

    The index remembers its embedder, splitter and loaders, so they need naming only once.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        *,
        index: str | os.PathLike[str] | None = None,
        embedder: EmbedderChoice | None = None,
        splitter: Splitter | None = None,
        reranker: RerankerChoice | None = None,
        reader: ReaderChoice | None = None,
        loaders: Mapping[str, Loader] | None = None,
        metadata: MetadataChoice | None = None,
        threads: int | None = None,
    ) -> None:
        threads = thread_count(threads)
        if isinstance(splitter, str | type) or not (splitter is None or hasattr(splitter, "split")):
            raise ConfigError(f"splitter= takes one such as TokenSplitter(128), not {splitter!r}.")
        self._folder, location = _locate(folder, index, loaders, metadata)
        named = None if embedder is None else get_embedder(embedder, threads=threads)
        self._index = Index(LocalStore(location), named, splitter, threads)
        self._reranker = Once(lambda: get_reranker(reranker or defaults.RERANKER, threads))
        self._reader = Once(lambda: get_reader(reader or defaults.READER, threads))
        self._scope: Where | None = None
        self._first_sync = threading.RLock()

    def sync(self, *, embed: Embed = "all", progress: OnProgress | None = None) -> SyncReport:
        """Take in what has changed in the folder: text, keywords and vectors.

        With `embed="quick"`, vectors are added only if that takes about two seconds, and with
        `"none"` not at all. Keywords find a chunk until it has its vector.
        """
        return sync(self._index, self._folder, embed, self._scope, progress)

    def search(
        self,
        query: str,
        k: int = 5,
        *,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
        diversity: float | None = None,
        min_score: float | None = None,
    ) -> list[Hit]:
        """The `k` best chunks that pass `where` and hold each "phrase in quotes" of the query.

        `diversity`, from 0 to 1, trades score for variety (MMR).
        """
        retriever = self._retriever(mode, rerank)
        if min_score is not None:
            retriever = MinScoreRetriever(retriever, min_score)
        if diversity is not None:
            retriever = MMRRetriever(retriever, self._index, diversity=diversity)
        self._sync_if_new()
        hits = retriever.retrieve(query, k, both(self._scope, where))
        if mode == "dense" and (missing := self.status().missing_vectors):
            log.warning("The dense search left out %d chunks that have no vector yet.", missing)
        return hits

    def ask(
        self,
        question: str,
        *,
        k: int = 5,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
    ) -> Answer:
        """Answer from the `k` best chunks, with a checked citation, or say that they don't."""
        asked, retriever = Query.parse(question), self._retriever(mode, rerank)
        self._sync_if_new()
        where = both(self._scope, where)
        warnings = gaps(self.status(), vectors_matter=mode != "keyword")
        hits = retriever.retrieve(question, k, where)
        if asked.phrases and not hits and (hits := retriever.retrieve(asked.words, k, where)):
            warnings.append(
                "No passage has the exact words in quotes, so they were searched freely."
            )
        if not hits and where and not self.scoped(where).status().documents:
            warnings.append(NONE_PASSES)
        answer = extract_answer(asked.words, hits, self._reader(), self._stored)
        return replace(answer, warnings=[*answer.warnings, *warnings])

    def add(self, documents: Document | Iterable[Document]) -> SyncReport:
        """Store and embed documents. Each replaces any that has its source."""
        return edits.add_documents(self._index, documents, self._scope)

    def remove(self, source: str | None = None, *, where: Where | None = None) -> int:
        """Remove a document, or those that pass a filter. Return how many went.

        A file that is still in the folder comes back with the next sync.
        """
        return edits.remove(self._index, source, where, self._scope)

    def document(self, source: str) -> Document:
        """A document as it was indexed, with the text that hits and citations point into."""
        self._sync_if_new()
        source = clean(os.fspath(source))
        with self._index.store.read() as snapshot:
            entries, document = snapshot.entries([source]), snapshot.document(source)
        if document is None or not compile_filter(self._scope)(source, entries[0].metadata):
            raise StoreError(f"There is no document {source!r}. Give the source as a hit gives it.")
        return replace(document, metadata=entries[0].metadata)

    def scoped(self, where: Where) -> Self:
        """The same library, able to see and change only the documents that pass `where`.

        It shares this one's index: closing either closes both.
        """
        if not where:
            raise ConfigError('A scope needs a filter, such as {"customer": "acme"}.')
        compile_filter(where)
        scoped = copy.copy(self)
        scoped._scope = both(self._scope, copy.deepcopy(where))
        return scoped

    def status(self) -> Status:
        """What the index holds and lacks. It does not look at the folder."""
        return status(self._index.store, self._scope)

    def close(self) -> None:
        self._index.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _retriever(self, mode: Mode, rerank: bool) -> Retriever:
        if mode not in _FIRST_STAGES:
            raise ConfigError(f"mode is 'hybrid', 'keyword' or 'dense', not {mode!r}.")
        retriever = _FIRST_STAGES[mode](self._index)
        return RerankRetriever(retriever, self._reranker()) if rerank else retriever

    def _stored(self, source: str) -> Document | None:
        with self._index.store.read() as snapshot:
            return snapshot.document(source)

    def _sync_if_new(self) -> None:
        with self._first_sync:
            if self._folder is None:
                return
            synced = self._index.settings().get("folder")
            if synced is None or self._folder.identity() not in (None, synced):
                self.sync(embed="quick")


def _locate(
    folder: str | os.PathLike[str] | None,
    index: str | os.PathLike[str] | None,
    loaders: Mapping[str, Loader] | None,
    metadata: MetadataChoice | None,
) -> tuple[Folder | None, Path]:
    """The folder to read, if any, and where the index is. Both survive a change of directory."""
    location = None if index is None else Path(index).expanduser().resolve()
    if folder is None:
        if location is None:
            raise ConfigError("A library needs a folder to read, or index= to keep what you add.")
        if loaders or metadata:
            raise ConfigError("loaders= and metadata= are for a folder's files. Pass the folder.")
        return None, location
    path = Path(folder).expanduser()
    require_folder(path)
    require_metadata_choice(metadata)
    path = path.resolve()
    if (
        location
        and location.is_relative_to(path)
        and (location == path or _holds_documents(location))
    ):
        raise ConfigError(f"{index} is a folder of documents. Give the index a folder of its own.")
    if isinstance(metadata, str | os.PathLike):
        metadata = Path(metadata).expanduser().resolve()
    location = location or path / DEFAULT_INDEX
    return Folder(path, location, by_extension(loaders), metadata), location


def _holds_documents(location: Path) -> bool:
    return any(location.glob("[!.]*")) and not holds_index(location)
