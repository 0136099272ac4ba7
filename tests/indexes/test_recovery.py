import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from kit import WordEmbedder, python, texts, write

from ragkit import Library, StoreError


def reopened_finds(folder):
    embedder = WordEmbedder()
    with Library(folder, embedder=embedder) as library:
        keyword, dense = (
            sorted(texts(library.search("fee", 500, mode=mode, rerank=False)))
            for mode in ("keyword", "dense")
        )
    assert keyword == dense
    assert not embedder.embedded
    return keyword


@pytest.fixture
def index(folder, library):
    write(folder, {"a.txt": "Fee is 10.", "b.txt": "Fee is 20."})
    library.sync()
    library.close()
    return folder / ".ragkit"


DAMAGE = {
    "lost": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "halved": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "overwritten": lambda path: path.write_bytes(path.read_bytes()[:-40] + b"\x7f" * 40),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(
    "files", ["vectors.faiss", "*/meta.json", "*/*.idx", "*/*.term", "*/*.fast"]
)
def test_derived_index_is_rebuilt_without_embedding(folder, index, files, damage):
    paths = list(index.glob(files))
    assert paths
    for path in paths:
        DAMAGE[damage](path)
    assert reopened_finds(folder) == ["Fee is 10.", "Fee is 20."]
    assert list(index.glob(files))


def test_lock_file_that_tantivy_makes_late_does_not_stop_a_rebuild(
    folder, index, monkeypatch, caplog
):
    keywords, rmdir = index / "keywords.tantivy", os.rmdir

    def lock_and_remove(path, **options):
        if str(path) == str(keywords):
            (keywords / ".tantivy-meta.lock").touch()
        rmdir(path, **options)

    (keywords / "meta.json").write_text("damaged")
    monkeypatch.setattr(os, "rmdir", lock_and_remove)
    reopened_finds(folder)
    assert "Another program" not in caplog.text


def edit_and_sync(folder, text):
    with Library(write(folder, {"a.txt": text}), embedder=WordEmbedder()) as library:
        library.sync()


def restore(source, index, names):
    for name in names:
        if (source / name).is_dir():
            shutil.rmtree(index / name)
            shutil.copytree(source / name, index / name)
        else:
            shutil.copy(source / name, index / name)


def test_stale_derived_indexes_catch_up(folder, index, tmp_path):
    old = shutil.copytree(index, tmp_path / "old")
    edit_and_sync(folder, "Fee is 11.")
    restore(old, index, ["vectors.faiss", "keywords.tantivy"])
    assert reopened_finds(folder) == ["Fee is 11.", "Fee is 20."]


def test_derived_indexes_of_another_history_are_not_trusted(folder, index, tmp_path):
    old = shutil.copytree(index, tmp_path / "old")
    edit_and_sync(folder, "Rent only.")
    other = shutil.copytree(index, tmp_path / "other")
    restore(old, index, ["catalogue.sqlite"])
    edit_and_sync(folder, "Fee is 12.")
    restore(other, index, ["vectors.faiss", "keywords.tantivy"])
    assert reopened_finds(folder) == ["Fee is 12.", "Fee is 20."]


@pytest.mark.parametrize("stage", ["reading", "embedding"])
def test_killed_process_leaves_its_finished_work(folder, embedder, stage):
    write(folder, {f"{n}.txt": f"Fee {n}." for n in range(40)})
    script = (
        "import os, sys; from kit import WordEmbedder; from ragkit import Library\n"
        "Library(sys.argv[1], embedder=WordEmbedder(), threads=1).sync("
        "progress=lambda p: p.stage == sys.argv[2] and p.done >= 10 and os._exit(p.done))"
    )
    left = 40 - python("-c", script, folder, stage).returncode
    assert 0 < left <= 30
    with Library(folder, embedder=embedder) as library:
        report = library.sync()
    assert (report.added, report.embedded) == ((left, 40) if stage == "reading" else (0, left))
    assert len(reopened_finds(folder)) == 40


def test_damaged_catalogue_is_reported_and_left_as_it_is(folder, index):
    (index / "catalogue.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="damaged"):
        Library(folder)
    assert (index / "catalogue.sqlite").read_bytes() == b"not a database" * 100


def test_junk_in_a_lock_file_does_no_harm(folder, index):
    write(index, {"write.lock": "junk" * 99, "derived.lock": "junk" * 99})
    edit_and_sync(folder, "Fee is 11.")
    assert reopened_finds(folder) == ["Fee is 11.", "Fee is 20."]


def test_newer_format_asks_for_an_upgrade(folder, index):
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match=r"format 2.*Upgrade"):
        Library(folder)


def test_removed_text_leaves_no_vector_behind(folder, index):
    edit_and_sync(folder, "Fee is 11.")
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db:
        assert db.execute("SELECT count(*) FROM vectors").fetchone() == (2,)
