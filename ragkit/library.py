"""`Library` is where users start: it indexes documents, searches them and answers from them."""

from __future__ import annotations

import copy
import functools
import inspect
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from ragkit.core.answers import Answer, Hit, QueryResult
from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where, compile_filter, intersect_filters
from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_to_completion
from ragkit.core.text import clean
from ragkit.core.turns import TurnInput
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.indexes.index import Index
from ragkit.indexes.location import locate, open_store
from ragkit.indexes.reports import OnProgress, Status, SyncReport
from ragkit.indexes.status import status, unread_files
from ragkit.indexes.sync import added
from ragkit.indexes.sync.executor import choose_executor, iter_records
from ragkit.indexes.sync.following import FolderFollower
from ragkit.indexes.sync.metadata import MetadataChoice
from ragkit.indexes.sync.pipeline import EmbedMode, require_embed_mode
from ragkit.inference.reader import ReaderChoice
from ragkit.loaders import Limits, Loader, Splitter
from ragkit.loaders.limits import make_load_options
from ragkit.retrievers.base import Query, SearchStep
from ragkit.retrievers.pipeline import NO_DOCUMENT_PASSES_FILTER, Mode, Rewrite, SearchPipeline
from ragkit.retrievers.rerankers import RerankerChoice, get_reranker
from ragkit.system.threads import Lazy, thread_count
from ragkit.tables.cache import TableCache

if TYPE_CHECKING:  # a search needs none of these, and start-up is most of its time
    from ragkit.answerer import Answerer
    from ragkit.answering.review.cells import CellAsker
    from ragkit.answering.review.table import Review
    from ragkit.answering.review.topics import Topic
    from ragkit.chains.factory import ChainChoice
    from ragkit.llms.factory import ModelChoice
    from ragkit.tables.catalog import Catalog

_MAX_CHARACTERS_LOADED = 10_000_000

log = logging.getLogger("ragkit")


class Library:
    """A library holds the documents of a folder, or those that you add, with their index.

    Searches and answers follow the folder's files as they change. Threads may share one.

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
        named_documents: Whether a search favours the documents that its query names, as by a
            file name, a title or a company.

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
        named_documents: bool = True,
    ) -> None:
        threads = thread_count(threads)
        if isinstance(splitter, str | type) or not (splitter is None or hasattr(splitter, "split")):
            raise ConfigError(f"splitter= takes one such as TokenSplitter(128), not {splitter!r}.")
        load_options = make_load_options(limits, password)
        self._limits = load_options.limits
        self._folder, self._location = locate(folder, index, loaders, metadata, load_options)
        named = None if embedder is None else get_embedder(embedder, threads=threads)
        self._index = Index(open_store(self._location), named, splitter, threads)
        self._reranker = Lazy(lambda: get_reranker(reranker, threads))
        self._answerer = Lazy(lambda: _answerer(reader, reranker is None, self._limits, threads))
        self._named_documents = named_documents
        self._scope: Where | None = None
        self._follower = FolderFollower(self._index, self._folder)
        self._tables = TableCache()

    @property
    def folder(self) -> Path | None:
        """This is the folder that `sync` reads, or None if the documents come from `add`."""
        return self._folder.path if self._folder else None

    def sync(
        self,
        *,
        embed: EmbedMode = "all",
        progress: OnProgress | None = None,
        ray: str | None = None,
    ) -> SyncReport:
        """Bring the index up to date with the folder: its text, keywords and vectors.

        Args:
            embed: `"all"` embeds every new chunk, `"quick"` does so only if it takes about two
                seconds, and `"none"` embeds nothing. Keywords find a chunk until it has a vector.
            progress: A function that is told how far the sync has come.
            ray: `"local"` or a cluster's address, to do the work on Ray's workers.

        Returns:
            What was added, changed and removed, and which files could not be read.

        Raises:
            StoreError: The index cannot be written, or is not this folder's.
        """
        require_embed_mode(embed)
        with choose_executor(self._index.executor, ray) as executor:
            return self._follower.sync(executor, embed, progress)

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
        exact: bool = False,
    ) -> list[Hit]:
        """Find the chunks that best match a query.

        Args:
            query: The words to search for. Every hit contains each "phrase in quotes".
            k: The most hits to return.
            mode: Whether to search by keywords, by vectors (`"dense"`) or by both (`"hybrid"`).
            where: A filter on each document's metadata and `source`.
            rerank: Whether a cross-encoder reorders the best hits.
            diversity: From 0 to 1, how much score to trade for variety (MMR).
            min_score: The lowest score to keep.
            rewrite: How `model` helps the search by writing more queries.
            model: The language model for `rewrite`, or its name.
            exact: Whether to take the words as typed, and give each copy of a text its own hit.
                Otherwise a typing error is corrected, with a warning in the log.

        Returns:
            The hits, best first.

        Raises:
            ConfigError: The query is blank, or an argument is not valid.
            LimitError: The query is longer than the limits allow.
        """
        self._limits.require_question(query)
        pipeline = self._search_pipeline(k, mode, where, rerank)
        pipeline = replace(pipeline, diversity=diversity, min_score=min_score, exact=exact)
        if rewrite is None and model is None:
            result = pipeline.find(query)
            hits = result.hits
            for notice in result.notices:
                log.warning("%s", notice)
        else:
            from ragkit.chains.rewriting import QueryRewriter

            hits = run_to_completion(QueryRewriter.of(rewrite, model).search(pipeline, query))
        if mode == "dense" and (missing := self.status().missing_vectors):
            log.warning("The dense search left out %d chunks that have no vector yet.", missing)
        return hits

    def retriever(self, k: int = 5, **options: Any) -> Runnable[str, list[Hit]]:
        """Make a step that searches, for a pipe or a chain.

        Args:
            k: The most hits to return.
            **options: Any other arguments of `search`.

        Returns:
            A step from a query to its hits.

        Raises:
            ConfigError: An option is unknown, or not valid.
        """
        known = [name for name in inspect.signature(self.search).parameters if name != "query"]
        if unknown := [name for name in options if name not in known]:
            raise ConfigError(
                f"retriever() has no option {unknown[0]}. It takes {', '.join(known)}."
            )
        self._search_pipeline(k, options.get("mode", "hybrid"), None, False)  # checks k and mode
        return SearchStep(functools.partial(self.search, k=k, **options))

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
        """Answer a question with checked citations, or say that the documents don't answer it.

        Args:
            question: The question.
            model: A language model, or its name. With none, the answer is in the documents' own
                words. With `auto`, a model is asked only if that answer is not confident.
            chain: How the model reads the hits. By default it gets them in one call if they fit,
                and else by map-reduce.
            k: How many chunks to answer from.
            mode: Whether to search by keywords, by vectors (`"dense"`) or by both (`"hybrid"`).
            where: A filter on each document's metadata and `source`.
            rerank: Whether a cross-encoder reorders the best hits.
            rewrite: How the model helps the search by writing more queries.

        Returns:
            The answer, with its citations and the hits that it was drawn from.

        Raises:
            ConfigError: The question is blank, or an argument is not valid.
            LimitError: The question is too long.
            ModelError: A model could not be loaded, or its call failed.
        """
        return self._answer_pipeline(model, chain, k, mode, where, rerank, rewrite).invoke(question)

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
        """Make a step that answers questions. The arguments are those of `ask`.

        Returns:
            A step that takes a question, or a dict with `input` and `history`, and can stream.
        """
        return self._answer_pipeline(model, chain, k, mode, where, rerank, rewrite)

    @overload
    def ask_each(self, question: str, **options: Any) -> Review[Answer]: ...

    @overload
    def ask_each(
        self, question: list[str] | tuple[str, ...], **options: Any
    ) -> Review[list[Answer]]: ...

    def ask_each(  # type: ignore[misc]  # The overloads leave the options to this signature.
        self,
        question: str | Sequence[str],
        *,
        model: ModelChoice | None = None,
        chain: ChainChoice | None = None,
        k: int = 5,
        mode: Mode = "hybrid",
        where: Where | None = None,
        rerank: bool = True,
        rewrite: Rewrite | None = None,
        verbose: bool = False,
    ) -> Review[Any]:
        """Put a question, or a list of them, to each document that passes `where`, by itself.

        The arguments are those of `ask`. With `verbose`, each step is logged.

        Returns:
            An iterator of each source with its answer, or with a list of one for each question.
            Its `save` writes them as CSV or XLSX.
        """
        from ragkit.answering.review.table import Review

        questions: list[Any] = list(question) if isinstance(question, list | tuple) else [question]
        self._require_questions(questions)
        asker = self._cell_asker(model, chain, k, mode, rerank, rewrite, verbose)
        scope = self.scoped(where) if where else self
        sources = self._follower.sources(where)
        for warning in unread_files(scope.status()):
            log.warning("%s", warning)
        if where and not sources:
            log.warning("%s", NO_DOCUMENT_PASSES_FILTER)
        return Review(question, sources, asker.ask(product(sources, questions)))

    def query(self, sql: str, *, where: Where | None = None) -> QueryResult:
        """Run one SELECT statement, in SQLite's dialect, on the documents' tables.

        A table has its file's name in lower case, with the sheet's if the file has several.

        Args:
            sql: The statement. It can read only the tables in this library's scope.
            where: A filter on each document's metadata and `source`.

        Returns:
            The names of the columns, and up to a million rows.

        Raises:
            ConfigError: The statement is not valid, or does more than read.
            LimitError: It takes over 30 seconds, or too much memory.
        """
        return self._catalog(where).query(sql)

    def add(
        self, documents: Document | Iterable[Document], *, embed: EmbedMode = "all"
    ) -> SyncReport:
        """Store documents, each in place of any that has its source.

        Args:
            documents: One document or several.
            embed: Which of the new chunks get their vectors now, as for `sync`.

        Returns:
            What was added and what was changed.
        """
        return added.add_documents(self._index, documents, self._scope, embed)

    def sources(self, where: Where | None = None) -> list[str]:
        """List the documents.

        Args:
            where: A filter on each document's metadata and `source`.

        Returns:
            The sources of the documents that pass it, in order.
        """
        self._follower.sync_on_first_use()
        with self._index.store.read() as snapshot:
            return snapshot.sources(intersect_filters(self._scope, where))

    def remove(self, source: str | None = None, *, where: Where | None = None) -> int:
        """Remove a document, or all those that pass a filter.

        A file that is still in the folder comes back with the next sync.

        Args:
            source: The source of one document.
            where: A filter on each document's metadata and `source`.

        Returns:
            How many documents were removed.
        """
        return added.remove(self._index, source, where, self._scope)

    def document(self, source: str) -> Document:
        """Return a document as it was indexed, with the text that hits and citations point into.

        Args:
            source: Its source, as a hit gives it.

        Raises:
            StoreError: There is no such document.
        """
        self._follower.sync_on_first_use()
        source = clean(os.fspath(source))
        with self._index.store.read() as snapshot:
            entries, document = snapshot.records([source]), snapshot.document(source)
        if document is None or not compile_filter(self._scope)(source, entries[0].metadata):
            raise StoreError(f"There is no document {source!r}. Give the source as a hit gives it.")
        return replace(document, metadata=entries[0].metadata)

    def scoped(self, where: Where) -> Self:
        """Return a view of this library that sees and changes only some documents.

        It shares this library's index, so closing either closes both.

        Args:
            where: The filter that those documents pass.

        Raises:
            ConfigError: The filter is empty, or not valid.
        """
        if not where:
            raise ConfigError('A scope needs a filter, such as {"customer": "acme"}.')
        compile_filter(where)
        scoped = copy.copy(self)
        scoped._scope = intersect_filters(self._scope, copy.deepcopy(where))
        scoped._follower = self._follower.scoped(scoped._scope)
        return scoped

    def status(self) -> Status:
        """Report what the index holds and lacks, without looking at the folder."""
        return status(self._index.store, self._scope)

    def metadata_fields(self) -> list[str]:
        """List the fields that a `where` filter can test: `source`, and any metadata's keys."""
        with self._index.store.read() as snapshot:
            records = iter_records(snapshot, snapshot.sources(self._scope))
            return ["source", *sorted({key for it in records for key in it.metadata} - {"source"})]

    def check(self) -> list[str]:
        """Verify the whole index, changing nothing, and return a sentence for each fault found."""
        self._require_unscoped("check")
        return self._index.store.check()

    def compact(self) -> int:
        """Drop what the index no longer uses, with any removed text, and return the bytes freed."""
        self._require_unscoped("compact")
        return self._index.store.compact()

    def close(self) -> None:
        """Close the index. A `with` block does this at its end."""
        self._index.store.close()
        self._tables.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _require_unscoped(self, verb: str) -> None:
        if self._scope is not None:
            raise ConfigError(f"{verb}() is for the whole index. Call it outside the scope.")

    def _require_questions(self, questions: Sequence[Any]) -> None:
        if not questions:
            raise ConfigError("The list of questions is empty. Give at least one.")
        for question in questions:
            self._limits.require_question(question)
            Query.parse(question)

    def _search_pipeline(
        self, k: int, mode: Mode, where: Where | None, rerank: bool
    ) -> SearchPipeline:
        reranker = self._reranker if rerank else None
        pipeline = SearchPipeline(
            self._index, self._follower, self._scope, k, mode, where, reranker
        )
        return replace(pipeline, named_documents=self._named_documents)

    def _answer_pipeline(
        self,
        model: ModelChoice | None,
        chain: ChainChoice | None,
        k: int,
        mode: Mode,
        where: Where | None,
        rerank: bool,
        rewrite: Rewrite | None,
        exact: bool = False,
        topic: Topic | None = None,
    ) -> Runnable[TurnInput, Answer]:
        retrieval = replace(self._search_pipeline(k, mode, where, rerank), exact=exact)
        open_catalog = functools.partial(self._catalog, where)
        return self._answerer().pipeline(retrieval, open_catalog, model, chain, rewrite, topic)

    def _cell_asker(
        self,
        model: ModelChoice | None,
        chain: ChainChoice | None,
        k: int,
        mode: Mode,
        rerank: bool,
        rewrite: Rewrite | None,
        verbose: bool,
    ) -> CellAsker:
        from ragkit.answering.review.cells import CellAsker

        if model is not None or chain is not None:
            from ragkit.chains.factory import get_chain

            chain = get_chain(chain, model)  # One serves all the documents.

        def step_for(source: str, topic: Topic | None) -> Runnable[TurnInput, Answer]:
            one = self.scoped({"source": source})
            return one._answer_pipeline(None, chain, k, mode, None, rerank, rewrite, topic=topic)

        step_for("", None)  # A bad argument is refused before any document is asked.
        return CellAsker(
            step_for=step_for,
            search=self._search_pipeline(k, "keyword", None, rerank=False),
            get_document=self._stored_document,
            load_embedder=self._answerer().word_embedder,
            batch_size=getattr(chain, "concurrency", 1),
            verbose=verbose,
        )

    def _catalog(self, where: Where | None) -> Catalog:
        from ragkit.tables.catalog import Catalog

        def readable(where: Where | None) -> list[str]:
            sources = self._follower.sources(where)
            failed = self._follower.failed()
            return [source for source in sources if source not in failed]

        everything = (lambda: readable(None)) if where else None
        return Catalog(
            lambda: readable(where), self._stored_document, self._tables, named_among=everything
        )

    def _stored_document(self, source: str) -> Document | None:
        """Return a document for answering, unless it is a huge text, for which its hits do."""
        with self._index.store.read() as snapshot:
            if snapshot.length_without_tables(source) > _MAX_CHARACTERS_LOADED:
                return None
            return snapshot.document(source)


def _answerer(
    reader: ReaderChoice | None, reranker_is_default: bool, limits: Limits, threads: int
) -> Answerer:
    from ragkit.answerer import Answerer

    return Answerer(reader, reranker_is_default, limits, threads)
