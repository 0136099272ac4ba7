"""An acknowledged write survives forks, walks over its files, and an index that is replaced."""

import os
import shutil
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx
import pytest
from kit import ROOT, WordEmbedder, python, sources, texts, write

from ragkit import Document, Library, StoreError
from ragkit.indexes import FaissStore
from ragkit.loaders import SentenceSplitter
from ragkit.memory import SqliteHistory
from ragkit.retrievers import HybridRetriever
from ragkit.testing import ScriptedModel

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
can_delete_open_files = pytest.mark.skipif(os.name == "nt", reason="Windows refuses the deletion")

PRELUDE = """
import multiprocessing, os, subprocess, sys, threading
from kit import WordEmbedder
from ragkit import Document, Library, StoreError

def opened():
    return Library(index="store", embedder=WordEmbedder())

def add(store, *sources):
    store.add([Document(f"A note on {source}.", source) for source in sources])

def in_child(job):
    child = multiprocessing.get_context("fork").Process(target=job)
    child.start()
    return child
"""
OTHER_WRITER = PRELUDE + "with opened() as store: add(store, 'other/1', 'other/2')"


def run(script, folder):
    done = python("-c", PRELUDE + script, OTHER_WRITER, cwd=folder)
    assert (done.returncode, "Traceback" in done.stderr) == (0, False), done.stderr
    return done.stdout


def opened(path):
    return Library(index=path, embedder=WordEmbedder())


def add(store, *names):
    store.add([Document(f"A note on {name}.", name) for name in names])


def contents(path):
    with opened(path) as store:
        assert store.check() == []
        return store.sources()


@needs_fork
def test_random_operations_in_several_processes_lose_nothing():
    done = python(Path(__file__).with_name("random_operations.py"), 300, 30)
    assert done.stdout.startswith("Nothing was lost"), done.stderr


@needs_fork
@pytest.mark.parametrize("library", ["store", "opened()"])
def test_child_of_a_process_with_an_open_library_loses_nothing(tmp_path, library):
    script = f"""
ready, go = multiprocessing.Event(), multiprocessing.Event()
def job():
    mine = {library}
    mine.sources()
    ready.set(), go.wait()
    add(mine, "child/1")
    subprocess.run([sys.executable, "-c", sys.argv[1]], check=True)
    add(mine, "child/2")
with opened() as store:
    add(store, "first")
    child = in_child(job)
    ready.wait()
go.set(), child.join()
"""
    run(script, tmp_path)
    assert contents(tmp_path / "store") == ["child/1", "child/2", "first", "other/1", "other/2"]


@needs_fork
def test_child_forked_during_a_change_takes_its_turn_afterwards(tmp_path):
    script = """
children = []
class Forking:
    def split(self, document):
        if document.source == "parent":
            children.append(in_child(lambda: add(store, "child")))
        return SentenceSplitter(tokenizer=WordEmbedder()).split(document)
from ragkit.loaders import SentenceSplitter
store = Library(index="store", embedder=WordEmbedder(), splitter=Forking())
add(store, "parent")
children[0].join(60)
assert children[0].exitcode == 0
"""
    run(script, tmp_path)
    assert contents(tmp_path / "store") == ["child", "parent"]


@needs_fork
def test_child_forked_within_a_transaction_is_refused_and_harms_nothing(tmp_path):
    script = """
def job():
    try:
        add(opened(), "child")
    except StoreError as error:
        print(error, flush=True)
store = opened()
with store._index.view():
    in_child(job).join()
add(store, "parent")
"""
    assert "was forked while its parent was using" in run(script, tmp_path)
    assert contents(tmp_path / "store") == ["parent"]


@needs_fork
def test_fork_waits_for_another_threads_turn_in_a_history_or_a_cache(tmp_path):
    script = """
from ragkit.memory import SqliteHistory
from ragkit.testing import ScriptedModel
history, model = SqliteHistory("chat.db"), ScriptedModel(lambda r: r.text, cache="cache.db")
def talk(name):
    for n in range(15):
        history.add_user_message(model.invoke(f"{name} {n}").text)
(thread := threading.Thread(target=talk, args=["parent"])).start()
children = [in_child(lambda: talk(os.getpid())) for _ in range(4)]
thread.join(), [child.join() for child in children]
"""
    run(script, tmp_path)
    assert len(set(texts(SqliteHistory(tmp_path / "chat.db").messages))) == 75
    with closing(sqlite3.connect(tmp_path / "cache.db")) as db:
        assert db.execute("SELECT count(*) FROM ragkit_encrypted_replies").fetchone() == (75,)


@needs_fork
def test_exit_of_a_child_leaves_its_parents_temporary_store(tmp_path):
    script = """
from ragkit.indexes import FaissStore
store = FaissStore(embedder=WordEmbedder())
if not os.fork():
    sys.exit()
os.wait()
print(len(store))
"""
    assert run(script, tmp_path) == "0\n"


@needs_fork
def test_gunicorn_workers_of_a_preloaded_app_lose_nothing(tmp_path):
    """The real embedder and reranker have run before the fork, and workers are replaced often."""
    app = """
from ragkit import Document, Library
store = Library(index="store")
store.add(Document("The first note.", "first"))
store.search("note")

def app(environ, start):
    source = environ["PATH_INFO"][1:]
    store.add(Document(f"A note on {source}.", source))
    assert store.search(f"note on {source}", 1)[0].source == source
    start("200 OK", [])
    return []
"""
    write(tmp_path, {"notes.py": app})
    with socket.create_server(("127.0.0.1", 0)) as listener:
        flags = f"--preload -w 3 --max-requests 4 -b fd://{listener.fileno()} notes:app".split()
        command = [sys.executable, "-m", "gunicorn", *flags]
        environment = {**os.environ, "XDG_RUNTIME_DIR": tmp_path}
        server = subprocess.Popen(
            command, cwd=tmp_path, pass_fds=[listener.fileno()], env=environment
        )
        url, names = f"http://127.0.0.1:{listener.getsockname()[1]}", [f"n{n}x" for n in range(24)]
        try:
            with ThreadPoolExecutor(4) as pool:
                replies = pool.map(lambda name: httpx.get(f"{url}/{name}", timeout=300), names)
                assert {reply.status_code for reply in replies} == {200}
        finally:
            server.terminate()
            server.wait()
    with Library(index=tmp_path / "store") as store:
        assert (store.sources(), store.check()) == (sorted(["first", *names]), [])


def test_sync_opens_no_database_that_is_in_use(folder, library):
    write(folder, {"a.txt": "A note."})
    SqliteHistory(folder / "chat.log")
    with opened(folder / "store") as store, closing(sqlite3.connect(folder / "app.db")) as own:
        own.executescript("PRAGMA journal_mode = wal; CREATE TABLE t (x)")
        add(store, "first")
        reasons = {it.source: it.reason for it in library.sync().skipped}
        add(store, "mine/0")
        assert python("-c", OTHER_WRITER, cwd=folder).returncode == 0
        add(store, "mine/1")
    assert contents(folder / "store") == ["first", "mine/0", "mine/1", "other/1", "other/2"]
    assert library.sources() == ["a.txt"]
    assert "is a ragkit index" in reasons.pop("store/catalogue.sqlite")
    assert sorted(reasons) == ["app.db", "app.db-shm", "app.db-wal", "chat.log"]
    assert all("a database that is in use" in reason for reason in reasons.values())


@can_delete_open_files
def test_open_library_says_that_its_index_is_gone_and_follows_the_next(tmp_path):
    with opened(tmp_path / "store") as store:
        add(store, "old")
        assert sources(store.search("note", rerank=False)) == ["old"]
        shutil.rmtree(tmp_path / "store")
        for use in (lambda: add(store, "lost"), lambda: store.search("note", rerank=False)):
            with pytest.raises(StoreError, match="was deleted or moved while it was open"):
                use()
        assert python("-c", OTHER_WRITER, cwd=tmp_path).returncode == 0
        for mode in ("keyword", "dense"):
            hits = store.search("note", mode=mode, rerank=False, exact=True)
            assert sorted(sources(hits)) == ["other/1", "other/2"]
        add(store, "late")
    assert contents(tmp_path / "store") == ["late", "other/1", "other/2"]


@can_delete_open_files
def test_change_fails_if_its_index_is_replaced_meanwhile(tmp_path):
    class Replacing:
        def split(self, document):
            (tmp_path / "store").rename(tmp_path / "old")
            opened(tmp_path / "store").close()
            return SentenceSplitter(tokenizer=WordEmbedder()).split(document)

    store = Library(index=tmp_path / "store", embedder=WordEmbedder(), splitter=Replacing())
    with pytest.raises(StoreError, match="was replaced in the middle"):
        add(store, "a")
    assert contents(tmp_path / "store") == []


def test_history_and_cache_go_on_after_their_files_are_deleted(tmp_path):
    history = SqliteHistory(tmp_path / "chat.db")
    model = ScriptedModel(["One.", "Two."], cache=tmp_path / "cache.db")
    for _ in range(2):
        for file in tmp_path.iterdir():
            file.unlink()
        history.add_ai_message(model.invoke("Hi").text)
    assert texts(SqliteHistory(tmp_path / "chat.db").messages) == ["Two."]


def test_views_run_side_by_side_and_each_keeps_its_own_moment(embedder):
    split = SentenceSplitter(tokenizer=embedder).split
    with FaissStore(embedder=embedder) as store, ThreadPoolExecutor(1) as pool:
        store.add(chunk for n in range(40) for chunk in split(Document(f"Pad {n}.", f"pad/{n}")))
        store.add(split(Document("The fee is ten.", "fee")))
        retrieve, vector = HybridRetriever(store).retrieve, store.embed_query("The fee is")
        with store.view() as early:
            store.add(split(Document("The fee is twelve.", "fee")))
            assert texts(retrieve("fee", 1)) == ["The fee is twelve."]
            assert texts(pool.submit(retrieve, "fee", 1).result(60)) == ["The fee is twelve."]
            assert texts(early.by_keywords("fee", 1)) == ["The fee is ten."]
            assert texts(early.by_vector(vector, 1)) == ["The fee is ten."]
        assert texts(retrieve("fee", 1)) == ["The fee is twelve."]


def as_mortal(*arguments, **options):
    """Start a Python that file permissions bind, as they do not bind root."""
    drop = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "tests")}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*drop, sys.executable, *map(str, arguments)]
    return subprocess.Popen(command, env=environment, text=True, **pipes, **options)


def set_writable(folder, is_writable):
    for path in (folder, *folder.rglob("*")):
        path.chmod((0o555 if path.is_dir() else 0o444) | 0o200 * is_writable)


@needs_fork
def test_read_only_index_is_searched_and_its_owners_changes_are_seen(tmp_path):
    script = """
store = opened()
while input():
    print(sorted(hit.source for hit in store.search("note", rerank=False, exact=True)), flush=True)
print(store.check())
add(store, "new")
"""
    with opened(tmp_path / "store") as store:
        add(store, "a")
    set_writable(tmp_path / "store", False)
    with as_mortal("-c", PRELUDE + script, cwd=tmp_path) as reader:
        print("go", file=reader.stdin, flush=True)
        assert reader.stdout.readline() == "['a']\n"
        set_writable(tmp_path / "store", True)
        with opened(tmp_path / "store") as store:
            add(store, "b")
            set_writable(tmp_path / "store", False)
            output, errors = reader.communicate("go\n\n")
            set_writable(tmp_path / "store", True)
    assert output == "['a', 'b']\n[]\n", errors
    assert "is read-only, so it can be searched and not changed" in errors


@needs_fork
def test_command_line_searches_a_read_only_copy_of_a_folder(handbook, tmp_path):
    with Library(handbook) as library:
        library.sync()
    set_writable(copy := shutil.copytree(handbook, tmp_path / "disc"), False)
    output, errors = as_mortal("-m", "ragkit", "search", copy, "hotel", "-k", 1).communicate()
    set_writable(copy, True)
    assert "expenses.md" in output, errors
    assert "The index is read-only" in errors
