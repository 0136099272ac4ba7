import threading
import time
from types import SimpleNamespace

import pytest
from kit import WordEmbedder, write
from mocks.clients import ask, eventually, settled, status

from ragkit import Document, Library
from ragkit.core.causes import OcrNeededError
from ragkit.core.errors import ModelError
from ragkit.loaders import ocr
from ragkit.loaders.limits import current_options
from ragkit.server.watcher import FolderWatcher
from ragkit.testing import ScriptedModel

BACKLOG = "\n\n".join(f"Paragraph {n} says " + "something more " * 12 for n in range(3000))


class SlowEmbedder(WordEmbedder):
    down = False

    def embed_documents(self, texts):
        if self.down:
            raise ModelError("The embedder is down.")
        time.sleep(0.01 * len(texts))
        return super().embed_documents(texts)


@pytest.fixture
def embedder():
    return SlowEmbedder()


@pytest.fixture
def follow(start, monkeypatch):
    monkeypatch.setattr("ragkit.server.watcher._MIN_POLL_SECONDS", 0.02)
    monkeypatch.setattr("ragkit.server.watcher._IDLE_BACKOFF", 1)
    return lambda library, **options: start(
        library, model=ScriptedModel(lambda request: "Yes."), rerank=False, **options
    )


@pytest.fixture
def syncs(library, monkeypatch):
    """The `embed` of each sync of the library."""
    seen, sync = [], library.sync

    def recorded(**options):
        seen.append(options["embed"])
        return sync(**options)

    monkeypatch.setattr(library, "sync", recorded)
    return seen


def found(client, query):
    hits = client.post("/api/search", json={"query": query, "mode": "keyword"}).json()["hits"]
    return [hit["source"] for hit in hits]


def test_an_idle_server_writes_nothing(follow, folder, library, syncs, monkeypatch):
    def after_polls():
        count = len(syncs)
        eventually(lambda: len(syncs) > count + 3)
        stats = {path: path.stat() for path in [folder, *folder.rglob("*")]}
        return {path: (it.st_mtime_ns, it.st_size, it.st_ino) for path, it in stats.items()}

    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", 0)
    write(folder, {"a.txt": "A note.", "bad.pdf": "%PDF-1", "b.bin": b"\0\1", ".ragkitignore": "x"})
    client = follow(library)
    eventually(lambda: status(client)["documents"] == 1 and not status(client)["loading_models"])
    assert after_polls() == after_polls()


def test_new_edited_removed_and_unreadable_files_are_followed(follow, folder, library):
    client = follow(library)
    assert settled(client)["documents"] == 0
    write(folder, {"a.txt": "Apples.", "b.txt": "Pears.", "bad.pdf": b"%PDF-1.7", "c.bin": b"\0"})
    eventually(lambda: found(client, "pears") == ["b.txt"] and status(client)["failed"])
    write(folder, {"a.txt": "Plums."})
    (folder / "b.txt").unlink()
    eventually(lambda: found(client, "plums") and not found(client, "apples pears"))
    state = status(client)
    assert [
        (p["source"], p["source"] in p["reason"]) for p in state["failed"] + state["skipped"]
    ] == [
        ("bad.pdf", True),
        ("c.bin", True),
    ]


def test_it_answers_and_takes_an_edit_in_the_middle_of_a_backlog(follow, folder, embedder):
    write(folder, {"long.txt": BACKLOG})
    with Library(folder, embedder=embedder, threads=1) as library:
        client = follow(library)
        assert "Indexing is not finished" in " ".join(
            ask(client, "Paragraph 7?").json()["warnings"]
        )
        eventually(lambda: status(client)["progress"]["stage"] == "embedding")
        write(folder, {"new.txt": "Quinces."})
        eventually(lambda: found(client, "quinces"))
        missing = status(client)["missing_vectors"]
        eventually(lambda: 0 < status(client)["missing_vectors"] < missing)
        eventually(lambda: status(client)["progress"]["done"] > 0)


def test_backlog_is_worked_off_and_an_idle_folder_costs_only_quick_syncs(
    follow, folder, library, syncs, monkeypatch
):
    monkeypatch.setattr("ragkit.indexes.sync.pipeline._QUICK_TOKENS", 5)
    write(folder, {"a.txt": BACKLOG[:2000], "c.bin": b"\0"})
    client = follow(library)
    assert settled(client)["missing_vectors"] == 0
    write(folder, {"b.txt": "Pears."})
    eventually(lambda: found(client, "pears"))
    polls = len(syncs)
    eventually(lambda: len(syncs) > polls + 3)
    assert syncs.count("all") == 1


def test_a_scan_that_a_quick_sync_refuses_waits_and_is_then_read(
    follow, folder, embedder, monkeypatch
):
    may_read = threading.Event()

    def recognise(data, source):
        if not current_options().ocr:
            raise OcrNeededError(f"{source} needs OCR. {ocr.remedy()}")
        may_read.wait(60)
        return Document(data.decode(), source=source)

    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    with Library(folder, embedder=embedder, loaders={".scan": recognise}) as library:
        client = follow(library)
        settled(client)
        write(folder, {"receipt.scan": "Quinces."})
        eventually(lambda: '"state": "waiting"' in client.get("/api/documents").text)
        may_read.set()
        eventually(lambda: found(client, "quinces"))


def test_new_scan_gets_the_full_sync_that_reads_it(follow, folder, embedder):
    def recognise(data, source):
        return Document(data.decode() * current_options().ocr, source=source)

    with Library(folder, embedder=embedder, loaders={".scan": recognise}) as library:
        client = follow(library)
        settled(client)
        write(folder, {"receipt.scan": "Quinces."})
        eventually(lambda: found(client, "quinces"))


@pytest.mark.parametrize(("busy", "pause"), [(False, 20.0), (True, 2.0)])
def test_slow_poll_is_followed_by_a_longer_pause(folder, library, monkeypatch, busy, pause):
    """Each poll takes 2 seconds of a fake clock, and the pauses are recorded, not waited out."""
    clock, pauses, sync = SimpleNamespace(now=0.0), [], library.sync

    def slow_sync(**options):
        if busy:
            write(folder, {f"{len(pauses)}.txt": "Pears."})
        clock.now += 2
        return sync(**options)

    def record_pause(seconds):
        pauses.append(seconds)
        if len(pauses) == 5:
            watcher._stopping.set()

    monkeypatch.setattr(library, "sync", slow_sync)
    monkeypatch.setattr("ragkit.server.watcher.time", SimpleNamespace(monotonic=lambda: clock.now))
    watcher = FolderWatcher(library)
    monkeypatch.setattr(watcher._is_due, "wait", record_pause)
    watcher._watch()
    assert pauses == [0.0, 1.0, 1.0, pause, pause]  # the shortest of the last three counts


def test_failing_sync_is_reported_once_and_outlived(follow, folder, policies, embedder, caplog):
    client = follow(policies)
    embedder.down = True
    write(folder, {"new.txt": "Quinces."})
    assert eventually(lambda: status(client)["sync_error"]) == "The embedder is down."
    write(folder, {"newer.txt": "Medlars."})
    eventually(lambda: found(client, "medlars"))
    assert ask(client).is_success
    embedder.down = False
    eventually(lambda: status(client)["sync_error"] is None)
    assert status(client)["missing_vectors"] == 0
    assert caplog.text.count("The sync failed") == 1


def test_models_are_warmed_with_no_request_and_no_call_to_the_language_model(
    start, folder, embedder
):
    class Reranker:
        used = False

        def relevance(self, query, passages):
            self.used = True
            return [0.5] * len(passages)

    reranker, model = Reranker(), ScriptedModel([])
    with Library(write(folder, {"a.txt": "Apples."}), embedder=embedder, reranker=reranker) as it:
        start(it, model=model)
        eventually(lambda: reranker.used)
    assert not model.requests
