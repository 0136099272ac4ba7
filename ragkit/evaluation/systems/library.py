"""ragkit itself is measured through a `Library`, used as its users use it."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from ragkit.chains.factory import ChainChoice
from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError
from ragkit.core.filters import Where
from ragkit.core.messages import Role
from ragkit.core.text import pluralize, trim
from ragkit.embeddings.factory import EmbedderChoice, get_embedder
from ragkit.evaluation.datasets.corpus import Corpus, CorpusDocument, part_id, source_of
from ragkit.evaluation.datasets.dataset import Dataset
from ragkit.evaluation.systems.index_cache import IndexCost, build, index_location
from ragkit.indexes.location import Location
from ragkit.indexes.reports import OnProgress
from ragkit.inference.reader import ReaderChoice
from ragkit.library import Library
from ragkit.llms.factory import ModelChoice
from ragkit.loaders import Limits, Splitter
from ragkit.loaders.splitters.sections import sections
from ragkit.retrievers.pipeline import Mode, Rewrite
from ragkit.retrievers.rerankers import RerankerChoice

_QUOTES = re.compile('["“”„]')


@dataclass(frozen=True)
class WholeSplitter:
    """This makes one chunk of a document or of each page, as published figures have it."""

    def split(self, document: Document) -> list[Chunk]:
        spans = (trim(document.text, *span) for span in sections(document))
        return [Chunk(document, start, end) for start, end in spans if start < end]


@dataclass(frozen=True)
class LibrarySystem:
    """This is one configuration of ragkit to measure.

    Attributes:
        mode, rerank, rewrite, model, chain: These are as for `Library.ask`.
        embedder, reranker, reader, limits, password, threads: These are as for `Library`.
        progress: This is as for `Library.sync`.
        verbose: Whether to show each prompt and reply.
        splitter: It may also be `"whole"`, for one chunk a document.
        indexes: The folder or database URL where an index is kept for each corpus, embedder and
            splitter. The default is ragkit's cache.
    """

    mode: Mode = "hybrid"
    _: KW_ONLY
    rerank: bool = True
    embedder: EmbedderChoice | None = None
    splitter: Splitter | Literal["whole"] | None = None
    reranker: RerankerChoice | None = None
    reader: ReaderChoice | None = None
    model: ModelChoice | None = None
    chain: ChainChoice | None = None
    rewrite: Rewrite | None = None
    indexes: str | os.PathLike[str] | None = field(default=None, repr=False)
    limits: Limits | None = None
    password: str | Sequence[str] | None = field(default=None, repr=False)
    threads: int | None = None
    verbose: bool = False
    progress: OnProgress | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if self.rewrite and self.model is None:
            raise ConfigError(f"Rewriting by {self.rewrite!r} needs a model.")


class IndexedLibrary:
    """This is a `LibrarySystem` that is open on one corpus."""

    cost: IndexCost
    library: Library

    def __init__(self, system: LibrarySystem) -> None:
        self._system = system
        named = system.embedder
        self._embedder = None if named is None else get_embedder(named, threads=system.threads)
        self._splitter = WholeSplitter() if system.splitter == "whole" else system.splitter
        self._search_options: dict[str, Any] = {"mode": system.mode, "rerank": system.rerank}
        if system.rewrite:
            self._search_options |= {"rewrite": system.rewrite, "model": system.model}

    def index(self, corpus: Corpus) -> None:
        documents = None if corpus.folder else [_to_document(each) for each in corpus.documents]
        name = self._embedder.name if self._embedder else None
        place = index_location(self._system.indexes, corpus, name, self._splitter)

        def open_library() -> Library:
            library = self._open(corpus.folder, place)
            hidden = list(corpus.left_out)
            return library.scoped({"source": {"$nin": hidden}}) if hidden else library

        vectors = self._system.mode != "keyword"
        self.cost = build(open_library, place, documents, vectors, self._system.progress)
        self.library = open_library()

    def gaps(self, dataset: Dataset) -> list[str]:
        """Return notes on what could not be read or embedded whole, and on missing evidence."""
        state = self.library.status()
        lines = [problem.reason for problem in state.failed]
        # Most warnings are of chunks too long for the embedder, which cost keywords nothing.
        if state.warnings and self._system.mode != "keyword":
            count = pluralize(len(state.warnings), "warning")
            lines.append(f"Indexing gave {count}. The first: {state.warnings[0]}")
        if dataset.corpus.folder is None:
            return lines
        unit = dataset.corpus.unit
        absent = {id for question in dataset.questions for id in question.relevant}
        for source in {source_of(id, unit) for id in absent} & set(self.library.sources()):
            pages = self.library.document(source).pages
            absent -= {source, *(part_id(source, "page", page.number) for page in pages)}
        if absent:
            names = ", ".join(sorted(absent)[:3]) + (", …" if len(absent) > 3 else "")
            lines.append(f"Some evidence is not in the index, so it is never found: {names}.")
        return lines

    def search(self, query: str, k: int) -> list[Hit]:
        return self.library.search(_without_quotes(query), k, **self._search_options)

    def ask(
        self, question: str, where: Where | None = None, history: Sequence[tuple[Role, str]] = ()
    ) -> Answer:
        return self._ask(self.library, question, where, history)

    def ask_of(self, paragraph: str, question: str) -> Answer:
        """Ask a question of one paragraph alone."""
        with tempfile.TemporaryDirectory() as scratch, self._open(None, Path(scratch)) as library:
            embed: Any = "all" if self._system.mode == "dense" else "none"
            library.add(Document(paragraph, "paragraph"), embed=embed)
            return self._ask(library, question)

    def _ask(
        self,
        library: Library,
        question: str,
        where: Where | None = None,
        history: Sequence[tuple[Role, str]] = (),
    ) -> Answer:
        asking = {"model": self._system.model, "chain": self._system.chain, **self._search_options}
        qa = library.qa(where=where, **asking)
        turn = {"input": _without_quotes(question), "history": list(history)}
        return (qa.verbose() if self._system.verbose else qa).invoke(turn)

    def _open(self, folder: Path | None, index: Location) -> Library:
        return Library(
            folder,
            index=index if isinstance(index, Path) else index.revealed(),
            embedder=self._embedder,
            splitter=self._splitter,
            reranker=self._system.reranker,
            reader=self._system.reader,
            limits=self._system.limits,
            password=self._system.password,
            threads=self._system.threads,
        )


@contextmanager
def open_system(system: LibrarySystem) -> Iterator[IndexedLibrary]:
    indexed = IndexedLibrary(system)
    try:
        yield indexed
    finally:
        if hasattr(indexed, "library"):
            indexed.library.close()


def _to_document(document: CorpusDocument) -> Document:
    bare = Document(document.text, document.id)
    if not document.title:
        return bare
    text = f"{document.title}\n\n{document.text}"
    return replace(bare, text=text, metadata={"title": document.title})


def _without_quotes(query: str) -> str:
    """Remove quotation marks, which a search would take for a phrase filter."""
    return _QUOTES.sub(" ", query).strip() or "?"
