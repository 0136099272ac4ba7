"""Checking and compacting an index."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
import tantivy
from kit import WordEmbedder, texts, write

from ragkit import ConfigError, Document, Library, StoreError
from ragkit.indexes.local.connections import ConnectionPool
from ragkit.indexes.local.keywords import KeywordIndex, _hash, committed_files

SECRET = "xqzzyvok"  # the stemmer leaves it as it is
KEPT = [Document(f"Fee {n}.", f"kept/{n}") for n in range(3)]


@pytest.fixture
def index(folder):
    return folder / ".ragkit"


@pytest.fixture
def store(index):
    with Library(index=index, embedder=WordEmbedder()) as store:
        store.add(KEPT)
        yield store


def found(store, query="fee"):
    modes = ("keyword", "dense")
    return [sorted(texts(store.search(query, 9, mode=mode, rerank=False))) for mode in modes]


def holders(index):
    """The files that have the secret. tantivy has only its hash, so it is asked for that."""
    files = [path for path in index.rglob("*") if path.is_file()]
    keywords = index / "keywords.tantivy"
    strays = {p for p in keywords.glob("*.term") if p not in committed_files(keywords)}
    listed = tantivy.Index.open(str(keywords)).searcher().doc_freq("words", _hash(SECRET))
    scanned = {path for path in files if SECRET.encode() in path.read_bytes()}
    return scanned | strays | ({keywords} if listed else set())


def flip(path, at):
    content = bytearray(path.read_bytes())
    content[at] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_removed_text_is_in_no_file_after_compacting(index, journal, monkeypatch):
    monkeypatch.setenv("RAGKIT_JOURNAL", journal)
    connect = ConnectionPool._connect

    def untidy(catalogue):  # some builds of SQLite wipe what is deleted, and others don't
        db = connect(catalogue)
        db.execute("PRAGMA secure_delete = OFF")
        return db

    monkeypatch.setattr(ConnectionPool, "_connect", untidy)
    embedder = WordEmbedder()
    with Library(index=index, embedder=embedder) as store:
        store.add([*KEPT, Document(f"Fee {SECRET}. " * 3000, SECRET, {"name": SECRET})])
        store.remove(SECRET)
        write(index, {"chats.sqlite": b"kept", "vectors.faiss.00.tmp": SECRET})
        assert len(holders(index)) >= 2
        embedder.embedded.clear()
        assert store.compact() > 10_000
        assert (holders(index), embedder.embedded, store.check()) == (set(), [], [])
        assert found(store) == [texts(KEPT)] * 2
    assert (index / "chats.sqlite").read_bytes() == b"kept"


def test_library_that_was_open_during_a_compaction_sees_the_removal(store, index):
    found(store)
    with Library(index=index, embedder=WordEmbedder()) as other:
        other.remove("kept/0")
        other.compact()
        other.add(Document("Fee 9.", "new"))
    assert found(store) == [["Fee 1.", "Fee 2.", "Fee 9."]] * 2


def test_compaction_says_so_if_a_reader_keeps_it_from_finishing(index, monkeypatch):
    monkeypatch.setattr("ragkit.system.sqlite.WAIT_SECONDS", 1)
    with Library(index=index, embedder=WordEmbedder()) as store:
        store.add(KEPT)
        with closing(sqlite3.connect(index / "catalogue.sqlite")) as reader:
            reader.execute("BEGIN").execute("SELECT * FROM texts")
            with pytest.raises(StoreError, match="still holds removed text"):
                store.compact()


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ("UPDATE texts SET text = 'Fee 7.' WHERE document = 1", "text of kept/0"),
        ("DELETE FROM texts WHERE document = 1", "text of kept/0"),
        ("UPDATE chunks SET text = 'Fee 7.' WHERE document = 2", "kept/1 has 1 chunk at odds"),
        ("UPDATE chunks SET end = 99 WHERE document = 2", "spans of kept/1"),
        ("UPDATE vectors SET vector = x'00' WHERE rowid = 1", "faulty vector"),
        ("DELETE FROM vectors WHERE rowid = 1", "lost or faulty vector"),
        ("DELETE FROM documents WHERE id = 1", "belong to no document"),
        ("UPDATE documents SET entry = '{' WHERE id = 1", "damaged"),
        ("UPDATE documents SET entry = '{\"a\": 1}' WHERE id = 1", "damaged"),
        ("UPDATE chunks SET text = CAST(x'ff' AS TEXT)", "damaged"),
    ],
)
def test_check_finds_damaged_rows_and_compact_leaves_them(store, index, change, fault):
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db, db:
        db.execute(change)
    assert fault in store.check()[0]
    with pytest.raises(StoreError, match=fault):
        store.compact()


def test_check_finds_a_damaged_page(store, index):
    store.close()
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db:
        query = "SELECT rootpage FROM sqlite_master WHERE name = 'chunks_by_created'"
        flip(index / "catalogue.sqlite", db.execute(query).fetchone()[0] * 4096 - 1)
    with Library(index=index) as reopened:
        assert "chunks_by_created" in reopened.check()[0]


@pytest.mark.parametrize("file", ["vectors.faiss", "*/*.idx", "*/*.fieldnorm", "*/meta.json"])
def test_check_finds_one_wrong_byte_in_a_derived_index_and_compact_mends_it(store, index, file):
    store.close()
    flip(path := next(index.glob(file)), 2)
    with Library(index=index, embedder=WordEmbedder()) as reopened:
        for _ in range(2):  # checking mends nothing
            (fault,) = reopened.check()
            assert fault.startswith(f"{path.relative_to(index).parts[0]} is damaged")
        reopened.compact()
        assert (reopened.check(), found(reopened)) == ([], [texts(KEPT)] * 2)


def test_check_finds_a_keyword_index_that_missed_a_removal(store, monkeypatch):
    apply_changes = KeywordIndex.apply_changes

    def forgetful(derived, snapshot, since):
        snapshot.removed_since = lambda generation: np.empty(0, np.int64)
        apply_changes(derived, snapshot, since)
        del snapshot.removed_since

    with monkeypatch.context() as patch:
        patch.setattr(KeywordIndex, "apply_changes", forgetful)
        store.add(Document("Fee 9.", "kept/0"))
    assert len(store.check()) == 1


def test_scope_may_neither_check_nor_compact(store):
    scope = store.scoped({"source": "kept/0"})
    for verb in (scope.check, scope.compact):
        with pytest.raises(ConfigError, match="whole index"):
            verb()


def test_emptied_catalogue_is_damage_and_one_moved_away_is_a_fresh_start(store, index):
    store.close()
    write(index, {"catalogue.sqlite": b""})
    with pytest.raises(StoreError, match=r"emptied.*move it away"):
        Library(index=index)
    (index / "catalogue.sqlite").unlink()
    with Library(index=index) as fresh:
        assert (fresh.status().documents, fresh.check()) == (0, [])
