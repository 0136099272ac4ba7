"""This module adds and removes documents that come from the caller, and not from a folder."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where, compile_filter, intersect_filters
from ragkit.indexes.analysis.languages import ENGLISH, language_of
from ragkit.indexes.index import Index
from ragkit.indexes.reports import SyncReport
from ragkit.indexes.store import DocumentRecord, Snapshot, Transaction
from ragkit.indexes.sync import reserved
from ragkit.indexes.sync.chunker import ChunkedDocument
from ragkit.indexes.sync.executor import RECORDS_PER_BATCH
from ragkit.indexes.sync.pipeline import EmbedMode, add_vectors, require_embed_mode
from ragkit.indexes.sync.writer import english_only_warnings

T = TypeVar("T")


def add_documents(
    index: Index, documents: Document | Iterable[Document], scope: Where | None, embed: EmbedMode
) -> SyncReport:
    """Add or replace documents by source. Either all of them are stored, or none."""
    require_embed_mode(embed)
    given = _by_source(_apply_scope(document, scope) for document in _as_list(documents, Document))
    with index.store.write_lock():
        index.store.announce_writer()
        _choose_embedder(index, given.values())
        chunker = index.chunker()
        with index.store.read() as snapshot:
            known = {record.source: record for record in snapshot.records(given)}
            changed = {
                source: document
                for source, document in given.items()
                if not _is_stored(snapshot, known.get(source), document, chunker.name)
            }
        _require_in_scope(known.values(), scope)
        split = [(_make_record(d, chunker.name), chunker.split(d)) for d in changed.values()]
        with index.store.write() as transaction:
            transaction.set_settings({"splitter": chunker.setting})
            _put(index, transaction, split)
    report = _finish(index, list(given), embed, known=set(known), changed=set(changed))
    if scope is None and any(it.language != ENGLISH for e, it in split if e.source not in known):
        report.warnings.extend(_language_warnings(index))
    return report


def add_chunks(index: Index, chunks: Iterable[Chunk]) -> SyncReport:
    """Add or replace chunks by source. Chunks of a text that is stored join those that it has."""
    groups: dict[str, list[Chunk]] = {}
    for chunk in _as_list(chunks, Chunk):
        groups.setdefault(chunk.source, []).append(chunk)
    documents = {
        source: _by_source({c.document.content_hash: c.document for c in group}.values())[source]
        for source, group in groups.items()
    }
    with index.store.write_lock():
        index.store.announce_writer()
        _choose_embedder(index, documents.values())
        with index.store.read() as snapshot:
            known = {record.source: record for record in snapshot.records(documents)}
            for source, record in known.items():
                if record.content_hash == documents[source].content_hash:
                    groups[source][:0] = (
                        Chunk(documents[source], *s) for s in snapshot.spans(source)
                    )
        with_given_chunks = index.chunker().with_given_chunks
        split = [
            (_make_record(d, ""), with_given_chunks(d, groups[d.source]))
            for d in documents.values()
        ]
        with index.store.write() as transaction:
            _put(index, transaction, split)
    return _finish(index, list(documents), "all", known=set(known), changed=set(documents))


def remove(index: Index, source: str | None, where: Where | None, scope: Where | None) -> int:
    """Remove the matching documents within the scope, and return their number."""
    if source is None and not where:
        raise ConfigError("Say what to remove, with source= or where=.")
    if not isinstance(source, str | None):
        raise ConfigError(
            'source= takes one source. For several, use where={"source": {"$in": ...}}.'
        )
    passes = compile_filter(intersect_filters(where, scope))
    with index.store.write_lock(), index.store.write() as transaction:
        if source is None:
            sources = transaction.sources(intersect_filters(where, scope))
        else:
            sources = [
                e.source for e in transaction.records([source]) if passes(source, e.metadata)
            ]
        for each in sources:
            transaction.delete(each)
        transaction.drop_unused_vectors()
    index.store.flush()
    return len(sources)


def _put(
    index: Index, transaction: Transaction, split: Sequence[tuple[DocumentRecord, ChunkedDocument]]
) -> None:
    index.put(transaction, split)
    transaction.drop_unused_vectors()
    if (fields := transaction.settings().get(reserved.SETTING)) is not None:
        reserved.set_reserved(transaction, {*fields, *reserved.program_fields(r for r, _ in split)})


def _choose_embedder(index: Index, documents: Collection[Document]) -> None:
    """Let the language of an index's first documents decide on its embedder."""
    if "embedder" in index.settings():
        return
    total = sum(len(document.text.encode()) for document in documents)
    foreign = [document.text for document in documents if language_of(document.text) != ENGLISH]
    if 2 * sum(len(text.encode()) for text in foreign) > total:
        index.switch_to_multilingual(foreign[:: len(foreign) // RECORDS_PER_BATCH + 1])


def _language_warnings(index: Index) -> list[str]:
    """Warn if the English embedder now serves mostly other languages.

    An even sample decides, so that adding one document does not cost a read of all the others.
    """
    if not (warning := english_only_warnings(index)):
        return []
    with index.store.read() as snapshot:
        sources = snapshot.sources()
        sample = sources[:: len(sources) // RECORDS_PER_BATCH + 1]
        foreign = [
            record.source for record in snapshot.records(sample) if record.language != ENGLISH
        ]
        return warning if 2 * snapshot.chunk_count(foreign) > snapshot.chunk_count(sample) else []


def _as_list(items: Iterable[T] | T, kind: type[T]) -> list[T]:
    listed = list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    for item in listed:
        if not isinstance(item, kind):
            raise ConfigError(f"add takes {kind.__name__}s, and got a {type(item).__name__}.")
    return cast(list[T], listed)


def _by_source(documents: Iterable[Document]) -> dict[str, Document]:
    found: dict[str, Document] = {}
    for document in documents:
        if not document.source.strip():
            raise ConfigError(
                'A document needs a source to be known by: Document(text, source="a").'
            )
        if found.setdefault(document.source, document) != document:
            raise ConfigError(
                f"Two different documents have the source {document.source}, and one would "
                "replace the other. Give each its own."
            )
    return found


def _apply_scope(document: Document, scope: Where | None) -> Document:
    """Give a document the metadata values that the scope fixes, where it has none of its own."""
    if scope is None:
        return document
    document = replace(document, metadata={**_fixed_values(scope), **document.metadata})
    if not compile_filter(scope)(document.source, document.metadata):
        raise ConfigError(
            f"{document.source} is outside this scope. Its metadata must pass {scope}."
        )
    return document


def _fixed_values(scope: Where) -> dict[str, object]:
    fixed = {
        key: value["$eq"] if isinstance(value, Mapping) else value
        for key, value in scope.items()
        if key not in ("source", "$and", "$or")
        and (not isinstance(value, Mapping) or "$eq" in value)
    }
    for part in scope.get("$and", ()):
        fixed |= _fixed_values(part)
    return fixed


def _require_in_scope(records: Iterable[DocumentRecord], scope: Where | None) -> None:
    passes = compile_filter(scope)
    for record in records:
        if not passes(record.source, record.metadata):
            raise StoreError(
                f"The source {record.source} is taken outside this scope. Use another."
            )


def _make_record(document: Document, splitter: str) -> DocumentRecord:
    return DocumentRecord(
        source=document.source,
        origin="added",
        content_hash=document.content_hash,
        splitter=splitter,
        own_metadata=document.metadata,
        load_warnings=document.warnings,
    )


def _is_stored(
    snapshot: Snapshot, record: DocumentRecord | None, document: Document, splitter: str
) -> bool:
    if record is None:
        return False
    if replace(record, split_warning="", language=ENGLISH) != _make_record(document, splitter):
        return False
    return snapshot.document(document.source) == document


def _finish(
    index: Index, sources: Sequence[str], embed: EmbedMode, *, known: set[str], changed: set[str]
) -> SyncReport:
    embedded = add_vectors(index, index.executor, embed, sources)
    index.store.flush()
    with index.store.read() as snapshot:
        warnings = [warning for record in snapshot.records(sources) for warning in record.warnings]
        missing = snapshot.backlog(sources).chunks
    return SyncReport(
        added=len(changed - known),
        updated=len(changed & known),
        unchanged=len(sources) - len(changed),
        embedded=embedded,
        missing_vectors=missing,
        warnings=warnings,
    )
