"""The front door: a folder or a store of documents, to search and to ask."""

from __future__ import annotations

import copy
import functools
import logging
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ragkit.chains.readers import ReaderChoice, get_reader
from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where, compile_filter, intersect_filters
from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_to_completion
from ragkit.core.text import clean
from ragkit.core.threads import Lazy, thread_count
from ragkit.core.turns import TurnInput
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.indexes.index import Index
from ragkit.indexes.location import locate, open_store
from ragkit.indexes.reports import OnProgress, Status, SyncReport
from ragkit.indexes.status import status, unread_files
from ragkit.indexes.sync import added as edits
from ragkit.indexes.sync.executor import choose_executor
from ragkit.indexes.sync.metadata import MetadataChoice
from ragkit.indexes.sync.phases import EmbedMode, require_embed_mode, sync
from ragkit.inference import defaults
from ragkit.loaders import Limits, Loader, Splitter
from ragkit.loaders.limits import make_load_options
from ragkit.retrievers.base import Search
from ragkit.retrievers.pipeline import NO_DOCUMENT_PASSES_FILTER, Mode, Rewrite, SearchPipeline
from ragkit.retrievers.query import Query
from ragkit.retrievers.rerankers import RerankerChoice, get_reranker

if TYPE_CHECKING:  # a search needs none of these, and start-up is most of its time
    from ragkit.answering.pipeline import AnswerPipeline
    from ragkit.chains.factory import ChainChoice
    from ragkit.llms.factory import ModelChoice

log = logging.getLogger("ragkit")


class Library:
    """The documents of a folder, or those that you add, with their index. Threads may share one.

    Args:
        folder: What `sync` reads. Without one, documents come from `add`.
        index: The folder that the index is kept in, or a `postgresql://` URL. By default,
            `.ragkit` in `folder`.
        embedder, reranker, reader: A model's name or folder, or an object of your own.
        splitter: How documents become chunks.
        loaders: Loaders by extension, such as `{".pdf": PdfLoader("pypdf")}`.
        metadata: Metadata for the files: a function of the source, a dict by source, or the path
            of a CSV or JSON table.
        limits: What one file or one question may cost.
        password: For encrypted files: one, or a list to try. It is never stored.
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
        limits: Limits | None = None,
        password: str | Sequence[str] | None = None,
        threads: int | None = None,
    ) -> None:
        threads = thread_count(threads)
        if isinstance(splitter, str | type) or not (splitter is None or hasattr(splitter, "split")):
            raise ConfigError(f"splitter= takes one such as TokenSplitter(128), not {splitter!r}.")
        terms = make_load_options(limits, password)
        self._limits = terms.limits
        self._folder, location = locate(folder, index, loaders, metadata, terms)
        named = None if embedder is None else get_embedder(embedder, threads=threads)
        self._index = Index(open_store(location), named, splitter, threads)
        self._reranker = Lazy(lambda: get_reranker(reranker, threads))
        self._reader = Lazy(lambda: get_reader(reader or defaults.READER, threads))
        self._reader_is_default = reader is None
        self._scope: Where | None = None
        self._first_sync = threading.RLock()

    @property
    def folder(self) -> Path | None:
        return self._folder.path if self._folder else None

    def sync(
        self,
        *,
        embed: EmbedMode = "all",
        progress: OnProgress | None = None,
        ray: str | None = None,
    ) -> SyncReport:
        """Take in what has changed in the folder: text, keywords and vectors.

        With `embed="quick"`, vectors are added only if that takes about two seconds, and with
        `"none"` not at all. Keywords find a chunk until it has its vector.

        With `ray`, which is `"local"` or a cluster's address, the work is done on Ray's workers.
        """
        require_embed_mode(embed)
        with choose_executor(self._index.executor, ray) as executor:
            return sync(self._index, executor, self._folder, embed, self._scope, progress)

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
        rewrite: Rewrite | None = None,
        model: ModelChoice | None = None,
    ) -> list[Hit]:
        """The `k` best chunks that pass `where` and hold each "phrase in quotes" of the query.

        `diversity`, from 0 to 1, trades score for variety (MMR). `rewrite` has `model` write more
        queries.
        """
        self._limits.require_question(query)
        finder = self._finder(k, mode, where, rerank)
        finder = replace(finder, diversity=diversity, min_score=min_score)
        if rewrite is None and model is None:
            hits = finder.find(query)
        else:
            from ragkit.chains.rewriting import Rewriter

            hits = run_to_completion(Rewriter.of(rewrite, model).find(finder, query))
        if mode == "dense" and (missing := self.status().missing_vectors):
            log.warning("The dense search left out %d chunks that have no vector yet.", missing)
        return hits

    def retriever(self, k: int = 5, **options: Any) -> Runnable[str, list[Hit]]:
        """`search` with these arguments, as a step."""
        return Search(functools.partial(self.search, k=k, **options))

    def ask(
        self,
        question: str,
        *,
        model: ModelChoice | None = None,
        chain: ChainChoice | None = None,
        k: int = 5,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
        rewrite: Rewrite | None = None,
    ) -> Answer:
        """Answer from the `k` best chunks, with checked citations, or say that they don't.

        With no model, the reader picks the documents' own words. With no chain named, a model gets
        the chunks in one call if they fit, and else by map-reduce.
        """
        return self._answering(model, chain, k, mode, where, rerank, rewrite).invoke(question)

    def qa(
        self,
        model: ModelChoice | None = None,
        *,
        chain: ChainChoice | None = None,
        k: int = 5,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
        rewrite: Rewrite | None = None,
    ) -> Runnable[TurnInput, Answer]:
        """`ask` with these arguments, as a step. It also takes a question with its `history`."""
        return self._answering(model, chain, k, mode, where, rerank, rewrite)

    def ask_each(
        self,
        question: str,
        *,
        model: ModelChoice | None = None,
        chain: ChainChoice | None = None,
        k: int = 5,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
        rewrite: Rewrite | None = None,
        verbose: bool = False,
    ) -> Iterator[tuple[str, Answer]]:
        """`ask` every document that passes `where` by itself. Yields `(source, answer)`."""
        from ragkit.answering.each import ask_each

        self._limits.require_question(question)
        Query.parse(question)
        answering = self._answering(model, chain, k, mode, where, rerank, rewrite)
        scope = self.scoped(where) if where else self
        sources = scope.sources()
        for warning in unread_files(scope.status()) + [NO_DOCUMENT_PASSES_FILTER] * bool(
            where and not sources
        ):
            log.warning("%s", warning)
        return ask_each(question, sources, answering, verbose=verbose)

    def add(
        self, documents: Document | Iterable[Document], *, embed: EmbedMode = "all"
    ) -> SyncReport:
        """Store documents, each in place of any that has its source. `embed` is as for `sync`."""
        return edits.add_documents(self._index, documents, self._scope, embed)

    def sources(self, where: Where | None = None) -> list[str]:
        """The sources of the documents that pass `where`, in order."""
        self._sync_if_new()
        with self._index.store.read() as snapshot:
            return snapshot.sources(intersect_filters(self._scope, where))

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
        scoped._scope = intersect_filters(self._scope, copy.deepcopy(where))
        return scoped

    def status(self) -> Status:
        """What the index holds and lacks. It does not look at the folder."""
        return status(self._index.store, self._scope)

    def check(self) -> list[str]:
        """Verify the whole index, changing nothing. Gives a sentence for each piece of damage."""
        self._require_whole("check")
        return self._index.store.check()

    def compact(self) -> int:
        """Drop what is unused, so that removed text is in no file. Gives the bytes freed."""
        self._require_whole("compact")
        return self._index.store.compact()

    def close(self) -> None:
        self._index.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _require_whole(self, verb: str) -> None:
        if self._scope is not None:
            raise ConfigError(f"{verb}() is for the whole index. Call it outside the scope.")

    def _finder(self, k: int, mode: Mode, where: Where | None, rerank: bool) -> SearchPipeline:
        reranker = self._reranker if rerank else None
        return SearchPipeline(self._index, self._sync_if_new, self._scope, k, mode, where, reranker)

    def _answering(
        self,
        model: ModelChoice | None,
        chain: ChainChoice | None,
        k: int,
        mode: Mode,
        where: Where | None,
        rerank: bool,
        rewrite: Rewrite | None,
    ) -> AnswerPipeline:
        from ragkit.answering.pipeline import AnswerPipeline, ExtractiveAnswerer

        finder, combine, rewriter = self._finder(k, mode, where, rerank), None, None
        if model is not None or chain is not None or rewrite is not None:
            from ragkit.chains.factory import get_chain
            from ragkit.chains.rewriting import Rewriter

            combine = get_chain(chain, model)
            rewriter = Rewriter.of(rewrite, combine.model if combine else None) if rewrite else None
        extract = ExtractiveAnswerer(self._reader, self._reader_is_default, finder.reranker)
        return AnswerPipeline(finder, rewriter, self._stored, extract, combine, self._limits)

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
