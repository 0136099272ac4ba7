"""The batch writer commits a sync's changes, a few whole documents to a transaction.

An interrupted sync therefore leaves each document wholly old or wholly new, and the next carries
on. Of all the documents, only the sources are held in memory.
"""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Literal

from ragkit.core.documents import Document
from ragkit.core.filters import Where, compile_filter
from ragkit.indexes import settings
from ragkit.indexes.analysis.languages import ENGLISH
from ragkit.indexes.index import Index
from ragkit.indexes.store import DocumentRecord
from ragkit.indexes.sync import reserved
from ragkit.indexes.sync.chunker import ChunkedDocument
from ragkit.indexes.sync.executor import RECORDS_PER_BATCH, Executor, batches, zip_results

Outcome = Literal["added", "updated", "removed", "unchanged"]

_MAX_UNCOMMITTED_SECONDS = 0.25  # A kill can lose this much work.
_MAX_UNCOMMITTED_CHARACTERS = 2_000_000
_ENGLISH_ONLY = (
    "Most of the text is now in other languages, and the index's embedder knows only English. "
    "A new index would get a multilingual one: delete this one, or name another with --index."
)


@dataclass
class _Changes:
    """These changes wait for the next transaction."""

    documents: list[tuple[DocumentRecord, ChunkedDocument]] = field(default_factory=list)
    records: list[DocumentRecord] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    characters: int = 0
    since: float = field(default_factory=time.monotonic)

    def __len__(self) -> int:
        return len(self.documents) + len(self.records) + len(self.removed)


class BatchWriter:
    """This writes one sync, and leaves the documents outside its scope as they are.

    Attributes:
        reserved: The metadata fields that no file may supply. A change is stored with the next
            commit.
    """

    def __init__(self, index: Index, executor: Executor, scope: Where | None) -> None:
        self.index, self.executor, self.chunker = index, executor, index.chunker()
        self.counts, self.changed = Counter[Outcome](), False
        self.scope, self.in_scope = scope, compile_filter(scope)
        self._changes, self._committed = _Changes(), 0
        self._stale: list[str] = []  # split by another splitter
        self._foreign: list[str] = []
        self._added_foreign = False
        with index.store.read() as snapshot:
            self.stored_sources = snapshot.sources()
            self.reserved = set(snapshot.settings().get(reserved.SETTING, ()))
        self._stored_reserved = set(self.reserved)
        self._unvisited = set(self.stored_sources)

    def stored_records(self, sources: Iterable[str]) -> dict[str, DocumentRecord]:
        """Return the records of those sources that are stored and have not been visited yet."""
        if not (stored := [source for source in sources if source in self._unvisited]):
            return {}
        with self.index.store.read() as snapshot:
            return {record.source: record for record in snapshot.records(stored)}

    def unvisited(self) -> Iterator[DocumentRecord]:
        for sources in batches(sorted(self._unvisited)):
            yield from self.stored_records(sources).values()

    def put(
        self, old: DocumentRecord | None, record: DocumentRecord, split: ChunkedDocument
    ) -> None:
        record = reserved.withhold(record, self.reserved)
        if self._leaves(old, record):
            return
        record = self._store(record, split)
        # A file that is read again in hope of more, and gives none, has not been updated.
        same = old and _comparable(old) == _comparable(record)
        self._count("unchanged" if same else "updated" if old else "added", record)

    def keep(self, old: DocumentRecord, record: DocumentRecord) -> None:
        """Keep a document's text, under a record that may have changed."""
        record = reserved.withhold(record, self.reserved)
        if self._leaves(old, record):
            return
        if record is not old and record != old:
            self._changes.records.append(record)
            self.commit_if_due()
        if record.splitter in ("", self.chunker.name):
            same = record.given_metadata == old.given_metadata
            self._count("unchanged" if same else "updated", record)
        else:
            self._unvisited.discard(record.source)
            self._stale.append(record.source)

    def remove(self, record: DocumentRecord) -> None:
        if self._leaves(record, record):
            return
        self._changes.removed.append(record.source)
        self.commit_if_due()
        self._count("removed", record)

    def commit_if_due(self) -> bool:
        """Commit if enough has gathered, and tell whether everything is now committed.

        Transactions start with one document and double, so that progress shows at once.
        """
        changes = self._changes
        if (
            len(changes) >= min(self._committed, RECORDS_PER_BATCH)
            or changes.characters >= _MAX_UNCOMMITTED_CHARACTERS
            or time.monotonic() - changes.since >= _MAX_UNCOMMITTED_SECONDS
        ):
            self.commit()
        return not self._changes

    def commit(self) -> None:
        changes, fields = self._changes, self.reserved
        if not changes and fields == self._stored_reserved:
            return
        with self.index.store.write() as transaction:
            if changes.documents:  # only now is the splitter known to work, and fit to remember
                transaction.set_settings({"splitter": self.chunker.setting})
            documents = [(reserved.withhold(it, fields), split) for it, split in changes.documents]
            self.index.put(transaction, documents)
            for record in changes.records:
                transaction.put_record(reserved.withhold(record, fields))
            for source in changes.removed:
                transaction.delete(source)
            if fields != self._stored_reserved:
                reserved.set_reserved(transaction, fields)
        self._stored_reserved = set(fields)
        self._changes, self._committed = _Changes(), self._committed + len(changes)

    def finish(self) -> list[str]:
        """Commit the rest, split stale documents again, and return warnings about the index."""
        for record in self.unvisited():
            self.keep(record, record)
        self.commit()
        self._split_again(self._stale, counts=True)
        warnings = self._switch_embedder_if_foreign()
        with self.index.store.write() as transaction:
            transaction.drop_unused_vectors()  # last, so that a renamed file finds its vectors
        return warnings

    def _leaves(self, old: DocumentRecord | None, new: DocumentRecord) -> bool:
        """Pass over a document that is outside the scope both as it was and as it would be."""
        versions = filter(None, (old, new))
        if self.scope is None or any(self.in_scope(it.source, it.metadata) for it in versions):
            return False
        self._unvisited.discard(new.source)
        return True

    def _store(self, record: DocumentRecord, split: ChunkedDocument) -> DocumentRecord:
        record = split.update_record(replace(record, splitter=self.chunker.name))
        self._changes.documents.append((record, split))
        self._changes.characters += len(split.document.text)
        self.commit_if_due()
        return record

    def _count(self, outcome: Outcome, record: DocumentRecord) -> None:
        self._unvisited.discard(record.source)
        self.changed |= outcome != "unchanged"
        self.counts[outcome] += 1
        if record.language != ENGLISH and outcome != "removed":
            self._foreign.append(record.source)
            self._added_foreign |= outcome == "added"

    def _split_again(self, sources: Iterable[str], *, counts: bool) -> None:
        work = zip_results(
            self._stored_documents(sources),
            lambda stored: self.executor.split((text for _, text in stored), self.chunker),
        )
        with closing(work):
            for (old, _), split in work:
                record = self._store(old, split)
                if counts:
                    self._count("updated", record)
        self.commit()

    def _stored_documents(
        self, sources: Iterable[str]
    ) -> Iterator[tuple[DocumentRecord, Document]]:
        """Yield the stored documents that a splitter split, skipping those that the caller did."""
        for batch in batches(sources):
            with self.index.store.read() as snapshot:
                records = [record for record in snapshot.records(batch) if record.splitter]
            for record in records:
                with self.index.store.read() as snapshot:
                    document = snapshot.document(record.source)
                assert document is not None  # only the sole writer removes any
                yield record, document

    def _switch_embedder_if_foreign(self) -> list[str]:
        """Switch to the multilingual embedder, or warn, if most of the text is not English."""
        if not self._foreign:
            return []
        with self.index.store.read() as snapshot:
            if 2 * snapshot.chunk_count(self._foreign) <= snapshot.chunk_count():
                return []
        sample = self._foreign[:: len(self._foreign) // RECORDS_PER_BATCH + 1]
        texts = (document.text for _, document in self._stored_documents(sample))
        if not self.index.switch_to_multilingual(texts):
            return english_only_warnings(self.index) if self._added_foreign else []
        with self.index.store.read() as snapshot:
            sources = snapshot.sources()
        self.chunker, self.changed = self.index.chunker(), True
        self._split_again(sources, counts=False)
        return []


def english_only_warnings(index: Index) -> list[str]:
    """Return the warning for a mostly foreign index, unless its embedder was chosen."""
    return [_ENGLISH_ONLY] if settings.has_default_english_embedder(index.settings()) else []


def _comparable(record: DocumentRecord) -> DocumentRecord:
    """Blank the fields of a record that may change while the document stays the same."""
    return replace(record, signature="", file_metadata={}, withheld=(), load_warnings=(), awaits="")
