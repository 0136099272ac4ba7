"""The one way by which the tools reach a library: within its scope, and true to its folder."""

import difflib
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeVar

from ragkit.core.answers import Answer, Hit
from ragkit.core.documents import Document
from ragkit.core.errors import StoreError
from ragkit.core.filters import Where
from ragkit.core.metadata import Metadata
from ragkit.core.text import fold
from ragkit.indexes.index import Index
from ragkit.indexes.reports import Status
from ragkit.indexes.sync.following import FolderFollower, Found
from ragkit.tables.catalog import Catalog
from ragkit.tools.paging import shorten

R = TypeVar("R", bound=Found)

_DOCUMENTS_PER_READ = 200  # A writer may have to wait for a read to end.
_MAX_NAMES_SUGGESTED = 3
_MAX_NAME_LENGTH = 300


class DocumentSource(Protocol):
    """The part of a `Library` that the tools use."""

    _follower: FolderFollower
    _index: Index

    def search(self, query: str, k: int) -> list[Hit]: ...

    def ask(self, question: str) -> Answer: ...

    def document(self, source: str) -> Document: ...

    def status(self) -> Status: ...

    def _catalog(self, where: Where | None) -> Catalog: ...


@dataclass(frozen=True)
class _Read:
    hits: list[Document]


class LibraryAccess:
    """A library's documents and tables. Whatever takes `sources` must get them from `sources`."""

    def __init__(self, library: DocumentSource) -> None:
        self._library = library

    def sources(self, where: Where | None = None) -> list[str]:
        """List the documents in the scope, without those whose files can no longer be read."""
        return list(self._library._catalog(where).sources())

    def resolve(self, label: str) -> str:
        """Return the source in a passage's label, such as `leave.pdf, p. 2`, which models copy."""
        known = self.sources() if ", " in label else []
        sources = (it for it in known if f"{label}, ".startswith(f"{it}, "))
        return max(sources, key=len, default=label)

    def document(self, source: str) -> Document:
        """Return a document as its file now is, or raise a `StoreError` that says why not."""
        source = self.resolve(source)

        def read(without_outdated: Where | None) -> _Read:
            return _Read([] if without_outdated else [self.stored_document(source)])

        if found := self.read_current(read)[0].hits:
            return found[0]
        raise StoreError(
            self._why_unread(source)
            or f"{source} has changed since it was indexed. Call again in a moment, "
            "or run `ragkit index`."
        )

    def stored_document(self, source: str) -> Document:
        """Return a document as the index has it, or raise an error that suggests other names."""
        try:
            return self._library.document(source)
        except StoreError:
            if source in self.sources():  # The index is at fault.
                raise
        raise self.unknown_source_error(source)

    def unknown_source_error(self, source: str) -> StoreError:
        """Return the error that says why a source names no document."""
        if reason := self._why_unread(source):
            return StoreError(reason)
        known, wanted = self.sources(), fold(source)
        similar = [it for it in known if wanted and wanted in fold(it)][:_MAX_NAMES_SUGGESTED]
        similar = similar or difflib.get_close_matches(source, known, _MAX_NAMES_SUGGESTED)
        nearest = f"The nearest: {', '.join(similar)}. Call again with the whole name."
        hint = nearest if similar else "list_documents names them."
        return StoreError(f"There is no document {shorten(source, _MAX_NAME_LENGTH)!r}. {hint}")

    def read_current(self, run: Callable[[Where | None], R]) -> tuple[R, list[str]]:
        """Call `run` until its hits are of current files. Also return the sources left out."""
        return self._library._follower.read(run)

    def texts(self, sources: Sequence[str]) -> Generator[tuple[str, str], None, None]:
        """Yield the source and the text of each of these documents."""
        for first in range(0, len(sources), _DOCUMENTS_PER_READ):
            with self._library._index.store.read() as snapshot:
                yield from snapshot.texts(sources[first : first + _DOCUMENTS_PER_READ])

    def metadata(self, sources: Sequence[str]) -> dict[str, Metadata]:
        with self._library._index.store.read() as snapshot:
            return {record.source: record.metadata for record in snapshot.records(sources)}

    def catalog(self) -> Catalog:
        return self._library._catalog(None)

    def status(self) -> Status:
        return self._library.status()

    def _why_unread(self, source: str) -> str | None:
        status = self.status()
        problems = *status.failed, *status.skipped
        return next((it.reason for it in problems if it.source == source), None)
