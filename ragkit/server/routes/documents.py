"""These routes, under /api/documents, list the documents, and take and delete uploads."""

import asyncio
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ragkit.core.listing import find_sources
from ragkit.indexes.status import unread_in
from ragkit.indexes.store import DocumentRecord, Snapshot
from ragkit.library import Library
from ragkit.server.responses import json_response
from ragkit.server.uploads import Uploads
from ragkit.server.watcher import FolderWatcher, awaits_ocr

_MAX_WAIT_SECONDS = 20  # for the index to take in an upload or a deletion
_BEING_RECOGNIZED = "It is a scan, and reading it takes some seconds for each page."
_BINARY_BODY = {"content": {"application/octet-stream": {"schema": {"format": "binary"}}}}


class ListRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    q: str = Field("", max_length=1000, description="Words that each source must contain.")
    offset: int = Field(0, ge=0)
    limit: int = Field(100, ge=1, le=1000)


@dataclass(frozen=True)
class DocumentEntry:
    """A document is `indexed`, or `partial` if some of it was not read. A file that the index
    lacks has `failed`, was `skipped`, or is still `waiting` to be read. `reason` says why.
    """

    source: str
    state: Literal["indexed", "partial", "failed", "skipped", "waiting"]
    reason: str = ""
    can_delete: bool = False


@dataclass(frozen=True)
class DocumentList:
    """One page of documents, in order of source. `next_offset` is null on the last."""

    documents: list[DocumentEntry]
    total: int
    next_offset: int | None


@dataclass(frozen=True)
class SourceList:
    """The sources of all the documents that can be asked, in order."""

    sources: list[str]


def create_router(
    library: Library, uploads: Uploads | None, watcher: FolderWatcher | None
) -> APIRouter:
    """Create the routes. Those that change the folder refuse unless there is `uploads`."""
    router = APIRouter(prefix="/api/documents")

    def allowed_uploads() -> Uploads:
        if uploads is None:
            raise HTTPException(403, "This server takes no files. Start it with --allow-uploads.")
        return uploads

    def with_deletion(entry: DocumentEntry) -> DocumentEntry:
        return replace(entry, can_delete=bool(uploads and uploads.is_uploaded(entry.source)))

    def unread_entries(snapshot: Snapshot) -> dict[str, DocumentEntry]:
        return {
            it.source: DocumentEntry(it.source, "waiting", _BEING_RECOGNIZED)
            if watcher and awaits_ocr(it.reason)
            else DocumentEntry(it.source, it.kind, it.reason)
            for it in unread_in(snapshot, library._scope)
        }

    def entry_once_read(source: str) -> DocumentEntry:
        entries = []
        if watcher and watcher.catch_up(_MAX_WAIT_SECONDS):
            with library._index.store.read() as snapshot:
                entries = _entries_of(snapshot, [source], unread_entries(snapshot))
        return with_deletion(entries[0] if entries else DocumentEntry(source, "waiting"))

    @router.get("", response_model=DocumentList)
    def list_documents(query: Annotated[ListRequest, Query()]) -> Response:
        """List the documents, and the files that the index lacks, with the state of each."""
        end = query.offset + query.limit
        with library._index.store.read() as snapshot:
            unread = unread_entries(snapshot)
            sources = find_sources({*snapshot.sources(library._scope), *unread}, query.q)
            entries = _entries_of(snapshot, sources[query.offset : end], unread)
        page = list(map(with_deletion, entries))
        return json_response(DocumentList(page, len(sources), end if end < len(sources) else None))

    @router.get("/sources", response_model=SourceList)
    def list_sources(q: Annotated[str, Query(max_length=1000)] = "") -> Response:
        """Name every document that can be asked, and whose source has the words in `q`."""
        with library._index.store.read() as snapshot:
            sources = set(snapshot.sources(library._scope)) - unread_entries(snapshot).keys()
        return json_response(SourceList(find_sources(sources, q)))

    extra: dict[str, Any] = {"requestBody": _BINARY_BODY}

    @router.put(
        "/{source:path}", status_code=201, response_model=DocumentEntry, openapi_extra=extra
    )
    async def upload_document(source: str, request: Request, overwrite: bool = False) -> Response:
        """Store the body as a file in the folder, and reply once the index has read it."""
        size = int(request.headers.get("content-length", 0))
        await allowed_uploads().save(source, request.stream(), size, overwrite=overwrite)
        return json_response(await asyncio.to_thread(entry_once_read, source), 201)

    @router.delete("/{source:path}", status_code=204)
    def delete_document(source: str) -> None:
        """Delete a file that was uploaded, from the folder and from the index."""
        allowed_uploads().delete(source)
        library.remove(source)  # A sync would take a folder that is now empty for an unmounted one.
        if watcher:
            watcher.catch_up(_MAX_WAIT_SECONDS)

    return router


def _entries_of(
    snapshot: Snapshot, sources: list[str], unread: dict[str, DocumentEntry]
) -> list[DocumentEntry]:
    entries = {record.source: _to_entry(record) for record in snapshot.records(sources)} | unread
    return [entries[source] for source in sources if source in entries]


def _to_entry(record: DocumentRecord) -> DocumentEntry:
    state: Literal["partial", "indexed"] = "partial" if record.warnings else "indexed"
    return DocumentEntry(record.source, state, " ".join(record.warnings))
