"""Real kills, Ctrl-C and a full disk, during a sync and the compaction that follows it."""

import json
import os
import runpy
from pathlib import Path

import pytest
from kit import WordEmbedder, python, write

from ragkit import Library

VICTIM = Path(__file__).with_name("victim.py")
OLD = {f"{name}.note": f"Fee {name} was ten. " * 15 + f"Old {name}." for name in "abcd"}
NEW = {f"{name}.note": f"Fee {name} is twelve. " * 15 + f"New {name}." for name in "bce"}
NEW["d.note"] = OLD["d.note"]

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork and POSIX signals")


@pytest.fixture
def opened(folder):
    loaders = {".note": runpy.run_path(VICTIM)["plain"]}
    return lambda index: Library(
        folder, index=index, embedder=WordEmbedder(width=8), loaders=loaders, threads=1
    )


def contents(library):
    hits = library.search("fee old new", 99, mode="keyword", rerank=False)
    stored = {hit.source: library.document(hit.source).text for hit in hits}
    assert all(stored[hit.source][hit.start : hit.end] == hit.text for hit in hits)
    assert (len(hits), len(stored)) == (library.status().chunks, library.status().documents)
    return stored


def told(index, stage):
    """How much work the victim had said was done."""
    log = index.with_suffix(".progress")
    lines = log.read_text().splitlines() if log.exists() else []
    return max((int(line.split()[1]) for line in lines if line.startswith(stage)), default=0)


def assert_survived(index, opened, before):
    with Library(index=index, embedder=WordEmbedder(width=8)) as store:
        assert store.check() == []
        stored, left = contents(store), store.status()
    for source in before | NEW:
        assert stored.get(source) in (before.get(source), NEW.get(source))
    assert all(stored.get(source) == NEW[source] for source in sorted(NEW)[: told(index, "read")])
    assert left.chunks - left.missing_vectors >= told(index, "embed")

    with opened(index) as library:
        report = library.sync()
        assert report.unchanged == len(stored.items() & NEW.items())
        if stored == NEW:
            assert report.embedded == left.missing_vectors
        assert (contents(library), report.missing_vectors, library.check()) == (NEW, 0, [])


@pytest.mark.parametrize(
    ("how", "count", "before", "journal", "endings"),
    [
        pytest.param("SIGKILL", 70, OLD, "wal", {-9}, id="kill"),
        pytest.param("SIGKILL", 15, {}, "wal", {-9}, id="kill in the first sync"),
        pytest.param("SIGKILL", 15, OLD, "delete", {-9}, id="kill without WAL"),
        pytest.param("SIGINT", 12, OLD, "wal", {130}, id="Ctrl-C"),
        pytest.param("full", 12, OLD, "wal", {3}, id="full disk"),
    ],
)
def test_index_survives(
    folder, tmp_path, opened, monkeypatch, how, count, before, journal, endings
):
    monkeypatch.setenv("RAGKIT_JOURNAL", journal)
    if before:
        write(folder, before)
        with opened(tmp_path / "old") as library:
            library.sync()
        (folder / "a.note").unlink()
    write(folder, NEW)
    done = python(VICTIM, folder, tmp_path / "old", tmp_path, how, count, OMP_NUM_THREADS="1")
    assert (done.returncode, done.stderr) == (0, "")
    assert set(json.loads(done.stdout)) == endings
    for run in range(count):
        assert_survived(tmp_path / str(run), opened, before)
