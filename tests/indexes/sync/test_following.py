"""Searches and answers follow the folder, and complete the vectors, with no call of `sync`."""

import os
import shutil
import threading

import pytest
from kit import WordEmbedder, ragkit, sources, texts, write

from ragkit import Document, Library, Session
from ragkit.indexes.sync import backlog, changes, following, pipeline
from ragkit.testing import ScriptedModel

FILES = {"leave.md": "Leave lasts 16 weeks.", "pay.md": "Leave is paid at 190 euros."}
SHELVES = {f"{n:03}.txt": f"Shelf {n} holds spare parts." for n in range(99)}


@pytest.fixture(params=["small folder", "large folder"])
def size(request, monkeypatch):
    """A large folder is not listed for each search, so only the hits' files are looked at."""
    if request.param == "large folder":
        monkeypatch.setattr(following, "_SMALL_FOLDER_FILES", 0)
        monkeypatch.setattr(following, "_BACKOFF", 10**9)


@pytest.fixture
def indexed(folder):
    with Library(write(folder, FILES), embedder=WordEmbedder()) as library:
        library.sync()
    return folder


def found(library, query="leave"):
    return sorted(texts(library.search(query, 9, rerank=False)))


def change(folder):
    write(folder, {"leave.md": "Leave lasts 20 weeks."})
    (folder / "pay.md").unlink()


def read_by_model(ask):
    """Return a function that asks, and gives all that the model was then shown."""

    def read(library):
        model = ScriptedModel(["It is so [1]."] * 9)
        ask(library, model)
        return " ".join(message.text for it in model.requests for message in it.messages)

    return read


WAYS = {
    "search": lambda it: " ".join(found(it)),
    "scope": lambda it: " ".join(found(it.scoped({"source": {"$glob": "*.md"}}))),
    "retriever": lambda it: " ".join(texts(it.retriever(rerank=False).invoke("leave"))),
    "ask": read_by_model(lambda it, model: it.ask("Leave?", model=model, rerank=False)),
    "session": read_by_model(
        lambda it, model: Session(it.qa(model, rerank=False)).invoke("Leave?")
    ),
    "each": read_by_model(lambda it, model: list(it.ask_each("Leave?", model=model, rerank=False))),
}


@pytest.mark.parametrize("way", WAYS)
def test_edits_and_deletions_are_followed_while_the_library_is_open(indexed, library, size, way):
    assert "190 euros" in WAYS[way](library)
    change(indexed)
    read = WAYS[way](library)
    assert "20 weeks" in read
    assert "16 weeks" not in read
    assert "190" not in read


def test_edit_that_keeps_size_and_times_is_seen_in_a_hit(folder, library, monkeypatch):
    monkeypatch.setattr(changes, "HAS_CHANGE_TIME", False)  # as on Windows
    monkeypatch.setattr(changes, "signature", lambda *_: "21 1 1 1")
    monkeypatch.setattr(changes.FolderState, "add", lambda *_: None)
    for weeks in (16, 20):
        write(folder, {"leave.md": f"Leave lasts {weeks} weeks."})
        assert found(library) == [f"Leave lasts {weeks} weeks."]


def test_first_use_takes_in_what_changed_meanwhile(indexed, library, size):
    write(indexed, {"new.md": "Leave needs a form."})
    assert library.sources() == ["leave.md", "new.md", "pay.md"]


def test_unchanged_folder_is_synced_once_and_a_removal_holds(indexed, library, monkeypatch):
    found(library)
    library.remove("pay.md")
    monkeypatch.setattr(following, "sync", None)
    assert found(library.scoped({"source": {"$glob": "*"}})) == [FILES["leave.md"]]


def test_edit_of_the_metadata_table_moves_a_file_out_of_a_scope(folder, embedder):
    write(folder, FILES | {"meta.csv": "path,team\npay.md,hr"})
    with Library(folder, embedder=embedder, metadata=folder / "meta.csv") as library:
        team = library.scoped({"team": "hr"})
        assert found(team) == [FILES["pay.md"]]
        write(folder, {"meta.csv": "path,team\npay.md,board"})
        assert found(team) == []


def test_read_only_index_leaves_out_what_it_cannot_follow(indexed, embedder, monkeypatch, size):
    write(indexed, {"kept.md": "Leave needs a form."})
    Library(indexed, embedder=embedder).sync()
    change(indexed)
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.R_OK)  # no mode binds root
    with Library(indexed, embedder=embedder) as library:
        answer = library.ask("Leave?", model=ScriptedModel(["A form [1]."]), rerank=False)
        assert sources(answer.hits) == ["kept.md"]
        assert "2 files that changed after being indexed (leave.md, pay.md)" in answer.warnings[-1]
        rows = library.ask_each("Leave?", model=ScriptedModel(["Yes [1]."] * 3), rerank=False)
        assert "pay.md" not in dict(rows)


def test_search_does_not_wait_for_a_long_writer(indexed, library, monkeypatch):
    monkeypatch.setattr(following, "_WAIT_SECONDS", 0.01)
    holding, done = threading.Event(), threading.Event()

    def hold():
        with library._index.store.write_lock():
            holding.set()
            done.wait()

    (indexed / "pay.md").unlink()
    (writer := threading.Thread(target=hold)).start()
    try:
        holding.wait()
        assert found(library) == [FILES["leave.md"]]
        assert library.status().documents == 2
    finally:
        done.set()
        writer.join()
    assert (found(library), library.status().documents) == ([FILES["leave.md"]], 1)


def test_file_that_never_stops_changing_still_answers(indexed, library, monkeypatch):
    monkeypatch.setattr(changes, "has_changed", lambda folder, record: True)
    assert found(library) == sorted(FILES.values())


def test_added_documents_and_undecodable_names_are_not_taken_for_deleted(folder, library, caplog):
    if os.name == "nt":
        pytest.skip("Windows has only names that are text")
    write(folder, {os.fsdecode(b"caf\xe9.txt"): "Leave early."})
    library.add(Document("Leave late.", "ticket/1"))
    assert found(library) == ["Leave early.", "Leave late."]
    assert not caplog.text


def test_folder_that_is_gone_may_be_unmounted_and_still_answers(folder, tmp_path, embedder, caplog):
    with Library(write(folder, FILES), index=tmp_path / "index", embedder=embedder) as library:
        found(library)
        shutil.rmtree(folder)
        assert found(library) == sorted(FILES.values())
    assert "could not be brought up to date" in caplog.text


@pytest.fixture
def one_batch_a_call(monkeypatch):
    monkeypatch.setattr(pipeline, "_QUICK_TOKENS", 0)
    monkeypatch.setattr(backlog, "_SECONDS", 0)


def test_asking_alone_completes_the_vectors_with_the_likeliest_first(folder, one_batch_a_call):
    write(folder, SHELVES | {"last.txt": "The van is blue."})
    missing, embedder = [], WordEmbedder()
    for _ in range(6):
        with Library(folder, embedder=embedder, threads=1) as library:
            assert "The van is blue." in found(library, "van")
            missing.append(library.status().missing_vectors)
    assert missing == [100, 99, 67, 35, 3, 0]
    assert embedder.embedded[0].endswith("The van is blue.")


def test_vectors_are_left_to_a_program_that_syncs(folder, library, one_batch_a_call):
    write(folder, SHELVES)
    library.sync(embed="none")
    for _ in range(3):
        found(library, "shelf")
    assert library.status().missing_vectors == len(SHELVES)


def test_command_embeds_after_it_has_printed_but_not_on_a_first_reading(
    folder, one_batch_a_call, monkeypatch
):
    events = []
    monkeypatch.setattr("ragkit.cli.results.print_hits", lambda *_, **__: events.append("print"))
    monkeypatch.setattr(following, "embed_likeliest", lambda *given: events.append(given[-1]))
    write(folder, FILES)
    for _ in range(2):
        ragkit("search", folder, "leave", "--no-rerank")
    assert events == ["print", "print", "leave"]
