"""One pass of the sole writer over an index's documents, a few whole ones to a transaction.

So an interrupted sync leaves each document wholly old or wholly new, and the next carries on.
Of all the documents, only the sources are held in memory.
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
from ragkit.indexes.store import Entry
from ragkit.indexes.sync.batches import ENTRIES_AT_ONCE, alongside, batches
from ragkit.indexes.sync.executor import Executor
from ragkit.indexes.sync.splitting import Split

Outcome = Literal["added", "updated", "removed", "unchanged"]

_SECONDS_AT_RISK = 0.25  # of work that a kill can lose
_CHARACTERS_AT_ONCE = 2_000_000
_ENGLISH_ONLY = (
    "Most of the text is now in other languages, and the index's embedder knows only English. "
    "A new index would get a multilingual one: delete this one, or name another with --index."
)


@dataclass
class _Changes:
    """What the next transaction is to do."""

    documents: list[tuple[Entry, Split]] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    characters: int = 0
    since: float = field(default_factory=time.monotonic)

    def __len__(self) -> int:
        return len(self.documents) + len(self.entries) + len(self.removed)


class Revision:
    """`counts` are of the documents in the scope. `changed` speaks of them all."""

    def __init__(self, index: Index, executor: Executor, scope: Where | None) -> None:
        self.index, self.executor, self.splitting = index, executor, index.splitting()
        self.counts, self.changed = Counter[Outcome](), False
        self._in_scope = compile_filter(scope)
        self._changes, self._committed = _Changes(), 0
        self._stale: list[str] = []  # split by another splitter
        self._foreign: list[str] = []
        self._added_foreign = False
        with index.store.read() as snapshot:
            self._untouched = set(snapshot.sources())

    def before(self, sources: Iterable[str]) -> dict[str, Entry]:
        """The entries of those that are stored, and have not been dealt with yet."""
        if not (stored := [source for source in sources if source in self._untouched]):
            return {}
        with self.index.store.read() as snapshot:
            return {entry.source: entry for entry in snapshot.entries(stored)}

    def untouched(self) -> Iterator[Entry]:
        for sources in batches(sorted(self._untouched)):
            yield from self.before(sources).values()

    def put(self, old: Entry | None, entry: Entry, split: Split) -> None:
        entry = self._store(entry, split)
        # A file that is read again in hope of more, and gives none, has not been updated.
        same = old and _substance(old) == _substance(entry)
        self._count("unchanged" if same else "updated" if old else "added", entry)

    def keep(self, old: Entry, entry: Entry) -> None:
        """Keep a document's text, under an entry that may have changed."""
        if entry is not old and entry != old:
            self._changes.entries.append(entry)
            self.commit_if_due()
        if entry.splitter in ("", self.splitting.name):
            same = entry.given_metadata == old.given_metadata
            self._count("unchanged" if same else "updated", entry)
        else:
            self._untouched.discard(entry.source)
            self._stale.append(entry.source)

    def remove(self, entry: Entry) -> None:
        self._changes.removed.append(entry.source)
        self.commit_if_due()
        self._count("removed", entry)

    def commit_if_due(self) -> bool:
        """Return whether all is committed.

        Transactions start with one document and double, so that progress shows at once.
        """
        changes = self._changes
        if (
            len(changes) >= min(self._committed, ENTRIES_AT_ONCE)
            or changes.characters >= _CHARACTERS_AT_ONCE
            or time.monotonic() - changes.since >= _SECONDS_AT_RISK
        ):
            self.commit()
        return not self._changes

    def commit(self) -> None:
        if not (changes := self._changes):
            return
        with self.index.store.write() as transaction:
            if changes.documents:  # only now is the splitter known to work, and fit to remember
                transaction.set_settings({"splitter": self.splitting.setting})
            self.index.put(transaction, changes.documents)
            for entry in changes.entries:
                transaction.put_entry(entry)
            for source in changes.removed:
                transaction.delete(source)
        self._changes, self._committed = _Changes(), self._committed + len(changes)

    def finish(self) -> list[str]:
        """Return the warnings that concern no one document."""
        for entry in self.untouched():
            self.keep(entry, entry)
        self.commit()
        self._split_again(self._stale, counts=True)
        warnings = self._suit_the_language()
        with self.index.store.write() as transaction:
            transaction.drop_unused_vectors()  # last, so that a renamed file finds its vectors
        return warnings

    def _store(self, entry: Entry, split: Split) -> Entry:
        entry = split.described(replace(entry, splitter=self.splitting.name))
        self._changes.documents.append((entry, split))
        self._changes.characters += len(split.document.text)
        self.commit_if_due()
        return entry

    def _count(self, outcome: Outcome, entry: Entry) -> None:
        self._untouched.discard(entry.source)
        self.changed |= outcome != "unchanged"
        self.counts[outcome] += self._in_scope(entry.source, entry.metadata)
        if entry.language != ENGLISH and outcome != "removed":
            self._foreign.append(entry.source)
            self._added_foreign |= outcome == "added"

    def _split_again(self, sources: Iterable[str], *, counts: bool) -> None:
        work = alongside(
            self._stored(sources),
            lambda stored: self.executor.split((text for _, text in stored), self.splitting),
        )
        with closing(work):
            for (old, _), split in work:
                entry = self._store(old, split)
                if counts:
                    self._count("updated", entry)
        self.commit()

    def _stored(self, sources: Iterable[str]) -> Iterator[tuple[Entry, Document]]:
        """Those that a splitter has split, rather than the caller."""
        for batch in batches(sources):
            with self.index.store.read() as snapshot:
                entries = [entry for entry in snapshot.entries(batch) if entry.splitter]
            for entry in entries:
                with self.index.store.read() as snapshot:
                    document = snapshot.document(entry.source)
                assert document is not None  # only the sole writer removes any
                yield entry, document

    def _suit_the_language(self) -> list[str]:
        """Only now is it known what most of a new folder is written in."""
        if not self._foreign:
            return []
        with self.index.store.read() as snapshot:
            if 2 * snapshot.chunk_count(self._foreign) <= snapshot.chunk_count():
                return []
        if not self.index.turn_multilingual():
            return english_only(self.index) if self._added_foreign else []
        with self.index.store.read() as snapshot:
            sources = snapshot.sources()
        self.splitting, self.changed = self.index.splitting(), True
        self._split_again(sources, counts=False)
        return []


def english_only(index: Index) -> list[str]:
    """The warning for an index that has turned mostly foreign, unless its embedder was chosen."""
    return [_ENGLISH_ONLY] * settings.is_english_unasked(index.settings())


def _substance(entry: Entry) -> Entry:
    return replace(entry, signature="", file_metadata={}, load_warnings=(), awaits="")
