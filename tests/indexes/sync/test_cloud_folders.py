"""A folder that Dropbox, OneDrive or iCloud keeps: nothing is downloaded or written in vain."""

import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from kit import WordEmbedder, sources, texts, write

from ragkit import Document, Library
from ragkit.loaders import load_folder
from ragkit.system.cloud import is_online_only

FILES = {"a.txt": "Fee is 10.", "b.txt": "Rent is due.", "data.bin": b"\0", "bad.pdf": b"%PDF-1.4"}


@pytest.fixture(autouse=True)
def _settled_files(monkeypatch):
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))


@pytest.fixture
def opened(folder, monkeypatch):
    """The names of the documents that are opened."""
    names, real = [], Path.open

    def spy(path, mode="r", *arguments, **options):
        if path.parent.name.startswith(folder.name) and "w" not in mode:
            names.append(path.name)
        return real(path, mode, *arguments, **options)

    monkeypatch.setattr(Path, "open", spy)
    return names


def sync(folder, embed="all"):
    with Library(folder, embedder=WordEmbedder(), threads=1) as library:
        return library.sync(embed=embed)


def versions(index):
    """The times of an index's files. Readers write to SQLite's side files."""
    files = (it for it in index.rglob("*") if not it.name.endswith(("-shm", "-wal")))
    return {it.name: it.stat().st_mtime_ns for it in files}


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ({}, False),
        ({"st_file_attributes": 0x20 | 0x80000}, False),  # kept on this device
        ({"st_file_attributes": 0x400020}, True),
        ({"st_flags": 0x40000020}, True),
    ],
)
def test_placeholders_are_told_by_their_flags(status, expected):
    assert is_online_only(SimpleNamespace(**status)) is expected


def test_media_are_opened_only_for_a_loader_of_their_own(folder, opened):
    write(folder, {"trip.MOV": b"\0" * 9, "song.mp3": b"la"})
    assert sources(sync(folder).skipped) == ["song.mp3", "trip.MOV"]
    assert (load_folder(folder), opened) == ([], [])
    loaders = {".mp3": lambda data, source: Document(data.decode())}
    assert texts(load_folder(folder, loaders=loaders)) == ["la"]


def test_online_only_files_are_not_opened_and_keep_text_that_is_current(
    folder, library, opened, monkeypatch
):
    write(folder, {"kept.txt": "Fee is 10.", "edited.txt": "Fee is 20."})
    library.sync()
    write(folder, {"edited.txt": "Fee is now 30.", "new.txt": "Fee is 40."})
    (folder / "kept.txt").chmod(0o600)  # Its ctime changes as it is taken off the disk.
    for module in ("indexes.sync.folder", "indexes.sync.changes", "loaders.folder"):
        monkeypatch.setattr(f"ragkit.{module}.is_online_only", lambda status: True)
    opened.clear()
    skipped = library.sync().skipped
    assert sources(skipped) == ["edited.txt", "new.txt"]
    assert "stored only online" in skipped[0].reason
    assert texts(library.search("fee", rerank=False)) == ["Fee is 10."]
    assert (load_folder(folder), opened) == ([], [])


def test_file_with_an_icloud_stub_is_not_taken_for_deleted(folder, library):
    write(folder, {"a.txt": "Fee is 10."})
    library.sync()
    (folder / "a.txt").rename(folder / ".a.txt.icloud")
    write(folder, {".b.txt.icloud": "stub"})
    assert sources(library.sync().skipped) == ["b.txt"]
    assert texts(library.search("fee", rerank=False)) == ["Fee is 10."]


def test_sync_and_search_of_an_unchanged_folder_write_nothing(folder, library):
    write(folder, FILES)
    library.sync()
    index = folder / ".ragkit"
    before = versions(index), index.stat().st_mtime_ns
    library.sync(embed="quick")
    library.search("fee", rerank=False)
    assert (versions(index), index.stat().st_mtime_ns) == before


@pytest.mark.parametrize("embed", ["quick", "all"])
def test_second_machine_leaves_the_catalogue_until_a_file_changes(folder, opened, embed):
    sync(write(folder, FILES))
    other = shutil.copytree(folder, folder.with_name("docs there"))
    seconds = int((other / "a.txt").stat().st_mtime)
    os.utime(other / "a.txt", (seconds, seconds))  # Clients keep only whole seconds.
    catalogue = other / ".ragkit" / "catalogue.sqlite"
    before = catalogue.read_bytes()
    opened.clear()
    assert sync(other, embed).unchanged == 2
    assert catalogue.read_bytes() == before
    assert embed == "all" or not opened

    write(other, {"b.txt": "Rent is overdue."})
    assert sync(other, embed).updated == 1
    before = catalogue.read_bytes()
    opened.clear()
    sync(other, embed)
    assert catalogue.read_bytes() == before
    assert not {"a.txt", "b.txt"}.intersection(opened)


def test_copy_with_the_same_size_and_time_but_other_text_does_not_answer_wrongly(folder):
    sync(write(folder, FILES))
    other = shutil.copytree(folder, folder.with_name("docs there"))
    write(other, {"a.txt": "Fee is 99."})
    shutil.copystat(folder / "a.txt", other / "a.txt")
    with Library(other, embedder=WordEmbedder()) as library:
        assert texts(library.search("fee", 1, rerank=False)) == ["Fee is 99."]


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="only Linux has os.setxattr")
def test_index_in_the_folder_is_marked_for_dropbox_to_ignore(folder, tmp_path, monkeypatch):
    marks = []
    monkeypatch.setattr(os, "setxattr", lambda *mark: marks.append(mark))
    for index in (None, None, tmp_path / "store"):
        Library(folder, index=index).close()
    assert marks == [(folder / ".ragkit", "user.com.dropbox.ignored", b"1")]
