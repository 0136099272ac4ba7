"""Several processes on one index, and connections that are lost."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from kit import ROOT, texts, write

from ragkit import Document, LoadError, StoreError
from ragkit.embeddings import get_embedder
from ragkit.indexes.sync.folder import FolderSync

WRITER = """
import itertools, os
from kit import WordEmbedder
from ragkit import Document, Library
library = Library(index=os.environ["URL"], embedder=WordEmbedder(), threads=1)
for n in itertools.count():
    library.add(Document(f"Fee {os.getpid()} {n} is due. " * 30, source) for source in "abc")
    print(n, flush=True)
"""


def hang_up(sql, name):
    """As a restart of the server does. Gives how many connections there were."""
    ending = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
    return len(sql(f"{ending} WHERE application_name = '{name}'"))


def test_killed_writers_leave_whole_adds_and_a_free_lock(url, opened):
    environment = {**os.environ, "URL": url, "PYTHONPATH": str(ROOT / "tests")}
    command = [sys.executable, "-c", WRITER]
    writers = [subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in "abc"]
    try:
        assert all(writer.stdout.readline() for writer in writers)  # all began on no index
        library = opened()
        for writer in writers:
            time.sleep(0.07)
            assert writer.poll() is None
            writer.kill()
            assert library.check() == []
    finally:
        for writer in writers:
            with writer:
                writer.kill()
    assert len({library.document(source).text for source in "abc"}) == 1
    assert (library.sync().missing_vectors, library.check()) == (0, [])


def test_more_threads_than_connections_lose_nothing(opened):
    libraries = [opened(), opened()]

    def work(n):
        libraries[n % 2].add([Document(f"Fee {n}.", f"own{n}"), Document(f"Due {n}.", "shared")])
        return libraries[0].search(f'"fee {n}"', rerank=False)[0].source

    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(work, range(24))) == [f"own{n}" for n in range(24)]
    state = libraries[1].status()
    assert (state.chunks, state.missing_vectors, libraries[1].check()) == (25, 0, [])


def test_a_second_writer_waits_and_says_for_whom_while_searches_go_on(opened, caplog):
    first, second = opened(), opened()
    first.add(Document("Fee.", "a"))
    with first._index.store.write_lock():
        (waiter := threading.Thread(target=second.remove, args=["a"])).start()
        while waiter.is_alive() and "Waiting" not in caplog.text:
            assert texts(second.search("fee", rerank=False)) == ["Fee."]
            time.sleep(0.2)
        with pytest.raises(StoreError, match="middle of a change"):
            first.remove("a")
    waiter.join()
    assert f"held by ragkit process {os.getpid()}" in caplog.text
    assert first.sources() == []


def test_a_view_stays_as_it_was(opened):
    library = opened()
    library.add(Document("Fee is ten.", "a"))
    with library._index.view() as view:
        opened().add(Document("Fee is six.", "a"))
        assert texts(view.by_keywords("fee", 5)) == ["Fee is ten."]


def test_lost_connections_are_made_again(url, opened, sql, schema):
    library = opened(index=f"{url}&application_name={schema}")
    for source in "ab":
        library.add(Document("Fee.", source))
        assert hang_up(sql, schema)
    assert len(library.search("fee", rerank=False, exact=True)) == 2


def test_a_writer_that_has_lost_its_lock_writes_no_more(url, opened, sql, schema, folder):
    library = opened(write(folder, {"a.txt": "Fee."}), index=f"{url}&application_name={schema}")
    with pytest.raises(StoreError, match="connection was lost"):
        library.sync(progress=lambda progress: hang_up(sql, schema))
    assert (library.status().documents, library.sync().added) == (0, 1)


def test_a_folder_that_lacks_the_files_does_not_empty_the_index(opened, folder, tmp_path):
    opened(write(folder, {"a.txt": "Fee."})).sync()
    (unmounted := tmp_path / "unmounted").mkdir()
    with pytest.raises(LoadError, match="mounted"):
        opened(unmounted).sync()
    assert opened().sources() == ["a.txt"]


def test_a_stale_copy_searches_and_removes_nothing_unasked(opened, folder, tmp_path):
    opened(write(folder, {f"{name}.txt": "Fee." for name in "abc"})).sync()
    stale = opened(write(tmp_path / "stale", {"a.txt": "Fee."}))
    with pytest.raises(LoadError, match="lacks 2 of the 3 files"):
        stale.sync(embed="quick")
    assert len(stale.search("fee", rerank=False, exact=True)) == 1
    assert stale.status().documents == 3
    assert stale.sync().removed == 2


def test_another_mount_of_the_folder_writes_nothing(opened, folder, tmp_path, sql, monkeypatch):
    """The mount is links to the same files, whose inodes are then misreported."""
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", 0)
    write(folder, {"a.txt": "Fee."})
    (mount := tmp_path / "mount").mkdir()
    (mount / "a.txt").hardlink_to(folder / "a.txt")
    opened(folder).sync()
    versions = "SELECT xmin::text FROM documents UNION ALL SELECT xmin::text FROM settings"
    before, signature = sql(versions), FolderSync._signature

    def of_another_inode(self, status):
        facts = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        return signature(self, SimpleNamespace(**facts | {"st_ino": status.st_ino + 1}))

    monkeypatch.setattr(FolderSync, "_signature", of_another_inode)
    assert opened(mount).sync().unchanged == 1
    assert sql(versions) == before


def test_schemas_are_apart_and_others_tables_are_left_alone(url, opened, sql, schema):
    opened(index=f"{url}_other").add(Document("Fee.", "a"))
    sql(f"CREATE SCHEMA {schema}; CREATE TABLE documents AS SELECT 'mine'")
    with pytest.raises(StoreError, match="Choose another"):
        opened()
    assert sql("SELECT * FROM documents") == [("mine",)]
    sql("DROP TABLE documents")
    library = opened()
    sql(f"DROP SCHEMA {schema} CASCADE")
    with pytest.raises(StoreError, match="dropped"):
        library.sources()
    assert len(opened(index=f"{url}_other").search("fee", mode="dense", rerank=False)) == 1


def test_every_machine_is_held_to_the_embedders_revision(opened, sql):
    embedder, other = get_embedder(), "a" * 40
    opened(embedder=embedder).add(Document("Fee is 10.", "a"))
    assert opened(embedder=None).status().revision == embedder.revision
    sql(f"UPDATE settings SET value = replace(value, '{embedder.revision}', '{other}')")
    with pytest.raises(StoreError, match=f"made with {embedder.name}@{other}"):
        opened(embedder=f"{embedder.name}@{embedder.revision}")
