"""What a sync holds in memory, and asks of its store, as the folder grows."""

import gc
from collections import Counter

import pytest
from kit import WordEmbedder, write

from ragkit import Document, Library, LoadError
from ragkit.indexes.store import DocumentRecord
from ragkit.indexes.sync.chunker import ChunkedDocument
from ragkit.indexes.sync.executor import LocalExecutor
from ragkit.indexes.sync.pipeline import sync
from ragkit.loaders.walk import File

FILES = 1500


def plain(data, source):
    return Document(data.decode())


@pytest.fixture
def opened(folder, monkeypatch):
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))
    monkeypatch.setattr("ragkit.indexes.sync.writer._MAX_UNCOMMITTED_SECONDS", 600)
    return lambda **options: Library(
        folder, embedder=WordEmbedder(width=8), loaders={".x": plain}, threads=1, **options
    )


def alive():
    counts = Counter(map(type, gc.get_objects()))
    return Counter(
        {kind: counts[kind] for kind in (File, DocumentRecord, Document, ChunkedDocument)}
    )


def test_a_sync_holds_and_fetches_files_by_the_batch(folder, opened, monkeypatch):
    write(folder, {f"{n:04}.x": f"Fee {n}." for n in range(FILES)})
    held, transactions, others = [], [], alive()

    def at_the_last_file(source):
        if source == f"{FILES - 1}.x":
            held.append(max((alive() - others).values()))

    with opened(metadata=at_the_last_file) as library:
        store = library._index.store
        for name in ("read", "write"):
            begin = getattr(store, name)
            monkeypatch.setattr(store, name, lambda f=begin: transactions.append(f) or f())
        assert library.sync(embed="none").added == FILES
        write(folder, {"0007.x": "Fee seven."})
        report = library.sync(embed="none")
    assert (report.updated, report.unchanged) == (1, FILES - 1)
    assert len(held) == 2
    assert max(held) < 600
    assert len(transactions) < 60


def test_slow_files_are_committed_one_by_one(folder, opened, monkeypatch):
    monkeypatch.setattr("ragkit.indexes.sync.writer._MAX_UNCOMMITTED_SECONDS", 0)
    write(folder, {f"{n}.x": f"Fee {n}." for n in range(6)})
    seen = []
    with opened() as library:
        library.sync(embed="none", progress=lambda p: seen.append(library.status().documents))
    assert seen == list(range(7))


def test_a_file_that_goes_after_the_listing_is_removed(folder, opened):
    write(folder, {"a.x": "Fee.", "b.x": "Rent."})
    with opened() as library:
        library.sync()
        write(folder, {"a.x": "New fee.", "b.x": "New rent."})
        report = library.sync(progress=lambda progress: (folder / "b.x").unlink(missing_ok=True))
        assert (report.updated, report.removed, library.sources()) == (1, 1, ["a.x"])


def test_an_executor_that_reads_ahead_is_given_each_text_once(folder, opened):
    class Greedy(LocalExecutor):
        def embed(self, batches, embedder):
            return super().embed(list(batches), embedder)

    write(folder, {f"{n:03}.x": f"Fee {n * (n > 150)}." for n in range(300)})
    with opened() as library:
        report, _ = sync(library._index, Greedy(1), library._folder, "all", None, None, None)
        embedded = library._index._named_embedder.embedded
    assert (report.embedded, report.missing_vectors) == (150, 0)
    assert len(embedded) == len(set(embedded)) == 150


@pytest.fixture
def unmount(folder, tmp_path):
    """Takes the folder away, and leaves its bare mount point."""

    def once(*ignored):
        if not (tmp_path / "drive").exists():
            folder.rename(tmp_path / "drive")
            folder.mkdir()

    return once


def test_a_drive_that_goes_after_the_listing_empties_nothing(folder, opened, tmp_path, unmount):
    write(folder, {"a.x": "Fee.", "b.x": "Rent."})
    with opened(index=tmp_path / "index") as library:
        library.sync()
        write(folder, {"a.x": "New fee.", "b.x": "New rent."})
        with pytest.raises(LoadError, match="went away"):
            library.sync(progress=unmount)
        assert library.status().documents == 2


def test_a_drive_that_goes_late_in_a_sync_is_missed_by_the_next(folder, opened, tmp_path, unmount):
    write(folder, {"a.x": "Fee."})
    with opened(index=tmp_path / "index") as library:
        library.sync(progress=lambda progress: progress.done and unmount())
        with pytest.raises(LoadError, match="mounted"):
            library.sync()
        assert library.status().documents == 1
