"""Adds and removes documents that come from the caller rather than from a folder."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar, cast

from ragkit.core.documents import Chunk, Document
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where, compile_filter, intersect_filters
from ragkit.indexes.analysis.languages import ENGLISH, language_of
from ragkit.indexes.index import Index
from ragkit.indexes.reports import SyncReport
from ragkit.indexes.store import Entry, Snapshot
from ragkit.indexes.sync.batches import ENTRIES_AT_ONCE
from ragkit.indexes.sync.phases import EmbedMode, add_vectors, require_embed_mode
from ragkit.indexes.sync.writer import english_only

T = TypeVar("T")


def add_documents(
    index: Index, documents: Document | Iterable[Document], scope: Where | None, embed: EmbedMode
) -> SyncReport:
    """Upsert by source. Every document is stored, or none."""
    require_embed_mode(embed)
    given = _by_source(_scoped(document, scope) for document in _listed(documents, Document))
    with index.store.sole_writer():
        _suit_the_language(index, given.values())
        splitting = index.splitting()
        with index.store.read() as snapshot:
            known = {entry.source: entry for entry in snapshot.entries(given)}
            changed = {
                source: document
                for source, document in given.items()
                if not _is_stored(snapshot, known.get(source), document, splitting.name)
            }
        _require_in_scope(known.values(), scope)
        split = [(_entry(d, splitting.name), splitting.split(d)) for d in changed.values()]
        with index.store.write() as transaction:
            transaction.set_settings({"splitter": splitting.setting})
            index.put(transaction, split)
            transaction.drop_unused_vectors()
    report = _finish(index, list(given), embed, known=set(known), changed=set(changed))
    if scope is None and any(it.language != ENGLISH for e, it in split if e.source not in known):
        report.warnings.extend(_outgrown(index))
    return report


def add_chunks(index: Index, chunks: Iterable[Chunk]) -> SyncReport:
    """Upsert by source. Chunks of a text that is already stored join those that it has."""
    groups: dict[str, list[Chunk]] = {}
    for chunk in _listed(chunks, Chunk):
        groups.setdefault(chunk.source, []).append(chunk)
    documents = {
        source: _by_source({c.document.content_hash: c.document for c in group}.values())[source]
        for source, group in groups.items()
    }
    with index.store.sole_writer():
        _suit_the_language(index, documents.values())
        with index.store.read() as snapshot:
            known = {entry.source: entry for entry in snapshot.entries(documents)}
            for source, entry in known.items():
                if entry.content_hash == documents[source].content_hash:
                    groups[source][:0] = (
                        Chunk(documents[source], *s) for s in snapshot.spans(source)
                    )
        split_as = index.splitting().split_as
        split = [(_entry(d, ""), split_as(d, groups[d.source])) for d in documents.values()]
        with index.store.write() as transaction:
            index.put(transaction, split)
            transaction.drop_unused_vectors()
    return _finish(index, list(documents), "all", known=set(known), changed=set(documents))


def remove(index: Index, source: str | None, where: Where | None, scope: Where | None) -> int:
    """Return how many documents were removed."""
    if source is None and not where:
        raise ConfigError("Say what to remove, with source= or where=.")
    if not isinstance(source, str | None):
        raise ConfigError(
            'source= takes one source. For several, use where={"source": {"$in": ...}}.'
        )
    passes = compile_filter(intersect_filters(where, scope))
    with index.store.sole_writer(), index.store.write() as transaction:
        if source is None:
            doomed = transaction.sources(intersect_filters(where, scope))
        else:
            doomed = [e.source for e in transaction.entries([source]) if passes(source, e.metadata)]
        for each in doomed:
            transaction.delete(each)
        transaction.drop_unused_vectors()
    index.store.settle()
    return len(doomed)


def _suit_the_language(index: Index, documents: Collection[Document]) -> None:
    """The first documents of an index decide on its embedder."""
    if "embedder" in index.settings():
        return
    lead = sum(
        len(document.text.encode()) * (-1 if language_of(document.text) == ENGLISH else 1)
        for document in documents
    )
    if lead > 0:
        index.turn_multilingual()


def _outgrown(index: Index) -> list[str]:
    """A warning, if the English embedder has come to serve mostly other languages.

    It goes by an even sample, as one added document must not cost a look at all the others.
    """
    if not (warning := english_only(index)):
        return []
    with index.store.read() as snapshot:
        sources = snapshot.sources()
        sample = sources[:: len(sources) // ENTRIES_AT_ONCE + 1]
        foreign = [entry.source for entry in snapshot.entries(sample) if entry.language != ENGLISH]
        return warning * (2 * snapshot.chunk_count(foreign) > snapshot.chunk_count(sample))


def _listed(items: Iterable[T] | T, kind: type[T]) -> list[T]:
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


def _scoped(document: Document, scope: Where | None) -> Document:
    """The document with the values that the scope fixes, where it has none of its own."""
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


def _require_in_scope(entries: Iterable[Entry], scope: Where | None) -> None:
    passes = compile_filter(scope)
    for entry in entries:
        if not passes(entry.source, entry.metadata):
            raise StoreError(f"The source {entry.source} is taken outside this scope. Use another.")


def _entry(document: Document, splitter: str) -> Entry:
    return Entry(
        source=document.source,
        origin="added",
        content_hash=document.content_hash,
        splitter=splitter,
        own_metadata=document.metadata,
        load_warnings=document.warnings,
    )


def _is_stored(snapshot: Snapshot, entry: Entry | None, document: Document, splitter: str) -> bool:
    if entry is None:
        return False
    if replace(entry, split_warning="", language=ENGLISH) != _entry(document, splitter):
        return False
    return snapshot.document(document.source) == document


def _finish(
    index: Index, sources: Sequence[str], embed: EmbedMode, *, known: set[str], changed: set[str]
) -> SyncReport:
    embedded = add_vectors(index, index.executor, embed, sources)
    index.store.settle()
    with index.store.read() as snapshot:
        warnings = [warning for entry in snapshot.entries(sources) for warning in entry.warnings]
        missing = snapshot.backlog(sources).chunks
    return SyncReport(
        added=len(changed - known),
        updated=len(changed & known),
        unchanged=len(sources) - len(changed),
        embedded=embedded,
        missing_vectors=missing,
        warnings=warnings,
    )
