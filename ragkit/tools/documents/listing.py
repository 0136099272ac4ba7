"""List a library's documents, a part at a time."""

from dataclasses import dataclass

from ragkit.core.listing import find_sources
from ragkit.core.metadata import Metadata
from ragkit.indexes.status import unread_files
from ragkit.tools.documents.access import LibraryAccess
from ragkit.tools.paging import NextCall, shorten, take_page

_MAX_VALUE_LENGTH = 100


@dataclass(frozen=True, kw_only=True)
class ListedDocument:
    """A document. `source` is the name that other tools take, and `modified` its file's time."""

    source: str
    title: str | None
    modified: str | None


@dataclass(frozen=True, kw_only=True)
class DocumentList:
    """Some of `total` documents. `next` has the arguments that give more, or is null."""

    documents: list[ListedDocument]
    total: int
    next: NextCall | None
    warnings: list[str]


def list_documents(access: LibraryAccess, containing: str, offset: int, limit: int) -> DocumentList:
    """List the documents whose names have some words, in about `limit` characters."""
    sources = find_sources(access.sources(), containing)
    shown, has_more = take_page(sources[offset:], len, limit // 2)  # Names are dense in tokens.
    metadata = access.metadata(shown)
    next_call: NextCall = {"containing": containing, "offset": offset + len(shown)}
    return DocumentList(
        documents=[_describe(source, metadata.get(source, {})) for source in shown],
        total=len(sources),
        next=next_call if has_more else None,
        warnings=unread_files(access.status()),
    )


def _describe(source: str, metadata: Metadata) -> ListedDocument:
    def value(key: str) -> str | None:
        return shorten(str(metadata[key]), _MAX_VALUE_LENGTH) if metadata.get(key) else None

    return ListedDocument(source=source, title=value("title"), modified=value("modified"))
