"""An index is its owner's alone, and keeps no text of a deleted file."""

import os
import random

import pytest
from kit import WordEmbedder, python, write

from ragkit import Document, Library, StoreError
from ragkit.memory import SqliteHistory

needs_modes = pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
# In this process, to close a descriptor of the catalogue would drop SQLite's locks.
GREP = """
import pathlib, re, sys
files = [path for path in pathlib.Path(sys.argv[1]).rglob("*") if path.is_file()]
print(*{word.decode() for path in files for word in re.findall(rb"zq\\d+qz", path.read_bytes())})
"""


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def open_to_others(folder):
    return sorted(it.name for it in folder.iterdir() if it.stat().st_mode & 0o077)


def marked_words(index):
    return set(python("-c", GREP, index).stdout.split())


@needs_modes
def test_new_index_and_history_are_private(folder, library, tmp_path):
    write(folder, {"a.txt": "Fee."})
    library.sync()
    SqliteHistory(folder / "chat.db").add_messages([("user", "Hello.")])
    assert open_to_others(folder) == ["a.txt"]


@needs_modes
def test_index_in_a_folder_of_the_users_leaves_its_mode_and_has_private_files(folder):
    write(folder, {"notes.txt": "Mine."}).chmod(0o755)
    with Library(index=folder, embedder=WordEmbedder()) as store:
        store.add(Document("Fee.", "a"))
        assert [it for it in open_to_others(folder) if not it.endswith(".lock")] == ["notes.txt"]
    assert folder.stat().st_mode & 0o777 == 0o755


@needs_modes
def test_modes_that_the_user_sets_outlast_a_rebuild(folder, library):
    write(folder, {"a.txt": "Fee."})
    library.sync()
    index = folder / ".ragkit"
    index.chmod(0o750)
    (index / "catalogue.sqlite").chmod(0o640)
    with Library(folder, embedder=WordEmbedder()) as again:
        again.compact()
    paths = [index, index / "keywords.tantivy", index / "catalogue.sqlite", index / "vectors.faiss"]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o750, 0o750, 0o640, 0o640]


def test_another_user_is_told_whose_index_it_is(folder, library, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # no mode binds root
    with pytest.raises(StoreError, match=r"private to its owner.*--index"):
        Library(folder)


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_text_of_deleted_files_is_in_no_file_after_the_next_sync(folder, journal, monkeypatch):
    monkeypatch.setenv("RAGKIT_JOURNAL", journal)
    chance, kept = random.Random(1), {f"zq{n}qz" for n in range(300)}
    with Library(folder, embedder=WordEmbedder(width=8), threads=1) as library:
        for word in sorted(kept):  # Rows of many sizes move between pages, and leave copies.
            write(folder, {f"{word}.txt": f"The {word} is here. " * chance.choice([1, 9, 40])})
        library.sync()
        for _ in range(3):
            for word in chance.sample(sorted(kept), 80):
                (folder / f"{word}.txt").unlink()
                kept.remove(word)
            library.sync(embed="quick")
            assert marked_words(folder / ".ragkit") == kept


def test_text_that_is_edited_out_or_removed_is_wiped(folder, library):
    write(folder, {"a.txt": "The key is zq1qz.", "b.txt": "The fee is zq2qz."})
    library.sync()
    library.add(Document("The code is zq3qz.", "ticket"))
    write(folder, {"a.txt": "The key is gone."})
    library.sync(embed="quick")
    assert marked_words(folder / ".ragkit") == {"zq2qz", "zq3qz"}
    library.remove("ticket")
    assert marked_words(folder / ".ragkit") == {"zq2qz"}
