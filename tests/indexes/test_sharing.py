"""An index among other processes, and on drives that are read-only or remote."""

import errno
import logging
import os
import sqlite3
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from kit import ROOT, WordEmbedder, texts, write

from ragkit import ConfigError, Document, Library, StoreError
from ragkit.indexes.local import journal as journal_module

WRITER = """
import sys
from pathlib import Path
from kit import WordEmbedder
from ragkit import Document, Library

folder, loaders = Path(sys.argv[1]), {".note": lambda data, source: Document(data.decode())}
library = Library(folder, embedder=WordEmbedder(), loaders=loaders, threads=1)
"""
REVISING = """
for version in range(8):
    for name in "ab":
        text = " ".join(f"Fee v{version} {name} part {n} " + "pad " * 20 + "end." for n in range(3))
        (folder / f"{name}.note").write_text(text)
    library.sync()
    if version % 3 == 2:
        library.compact()
    if not version:
        print(flush=True)
        input()
"""


def start(script, folder):
    return subprocess.Popen(
        [sys.executable, "-c", WRITER + script, folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": str(ROOT / "tests")},
    )


def journal(index):
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


def test_second_writer_names_the_first_and_goes_on_when_that_dies(folder, library, caplog):
    write(folder, {"a.note": "Fee."})
    with start("library.sync(progress=lambda p: (print(flush=True), input()))", folder) as first:
        first.stdout.readline()
        log, killer = logging.getLogger("ragkit"), logging.Handler()
        killer.emit = lambda record: first.kill()
        log.addHandler(killer)
        try:
            assert library.add(Document("Rent.", "b")).added == 1
        finally:
            log.removeHandler(killer)
    assert f"held by process {first.pid} on" in caplog.text


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_readers_see_whole_documents_while_another_process_writes(folder, mode, monkeypatch):
    monkeypatch.setenv("RAGKIT_JOURNAL", mode)
    pause = threading.Event()

    def watch(mode):
        while True:
            last = writer.poll() is not None
            hits = store.search("fee", 99, mode=mode, rerank=False)
            parts = [tuple(text.split()[1:3]) for text in texts(hits)]
            assert sorted(name for _, name in set(parts)) == ["a", "b"]
            assert len(parts) == 6
            if last:
                return {version for version, _ in parts}
            pause.wait(0.005)

    with start(REVISING, folder) as writer:
        writer.stdout.readline()
        with (
            Library(index=folder / ".ragkit", embedder=WordEmbedder()) as store,
            ThreadPoolExecutor() as pool,
        ):
            seen = pool.map(watch, ["keyword", "hybrid"])
            os.write(writer.stdin.fileno(), b"\n")
            assert list(seen) == [{"v7"}, {"v7"}]
            assert store.check() == []
    assert writer.returncode == 0


def test_read_only_folder_needs_its_index_elsewhere(folder, tmp_path, embedder, monkeypatch):
    def mkdir(path, *arguments, make=Path.mkdir, **options):  # permissions do not bind root
        if path.is_relative_to(folder):
            raise OSError(errno.EROFS, "Read-only file system")
        make(path, *arguments, **options)

    write(folder, {"a.txt": "Fee."})
    monkeypatch.setattr(Path, "mkdir", mkdir)
    with pytest.raises(StoreError, match="Keep the index elsewhere, with --index"):
        Library(folder)
    with Library(folder, index=tmp_path / "index", embedder=embedder) as library:
        assert library.sync().added == 1
    assert list(folder.iterdir()) == [folder / "a.txt"]


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """Makes the system say that `my share` is of some kind, and that a disk is mounted in it."""
    if os.name == "nt":
        pytest.skip("Windows has no table of mounts")
    monkeypatch.setattr(journal_module, "_LINUX_MOUNTS", tmp_path / "mounts")
    rows = "sda / ext4 rw\nhost:/x {0}/my\\040share {1} rw\nsdb {0}/my\\040share/disk xfs rw\n"
    return lambda kind: write(tmp_path, {"mounts": rows.format(tmp_path, kind)})


@pytest.mark.parametrize(
    ("kind", "place", "expected"),
    [
        ("nfs4", "my share/index", "delete"),
        ("cifs", "my share/index", "delete"),
        ("fuse.sshfs", "my share", "delete"),
        ("fuseblk", "my share/index", "wal"),
        ("nfs4", "my share/disk/index", "wal"),
        ("nfs4", "my share too", "wal"),
    ],
)
def test_index_on_a_network_drive_has_no_wal(tmp_path, mount, kind, place, expected):
    mount(kind)
    Library(index=tmp_path / place).close()
    assert journal(tmp_path / place) == expected


def test_index_that_meets_a_network_goes_back_to_wal_only_when_told(tmp_path, mount, monkeypatch):
    index = tmp_path / "my share"
    for kind, expected in [("ext4", "wal"), ("nfs", "delete"), ("ext4", "delete")]:
        mount(kind)
        Library(index=index).close()
        assert journal(index) == expected
    monkeypatch.setenv("RAGKIT_JOURNAL", "WAL")
    Library(index=index).close()
    assert journal(index) == "wal"
    monkeypatch.setenv("RAGKIT_JOURNAL", "off")
    with pytest.raises(ConfigError, match="wal or delete"):
        Library(index=index)
