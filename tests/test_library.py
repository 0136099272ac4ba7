import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import WordEmbedder, python, sources, texts, write

import ragkit
from ragkit import ConfigError, Document, Library, StoreError
from ragkit.testing import ScriptedModel

ACME = {"customer": "acme"}


@pytest.fixture
def store(tmp_path, embedder):
    with Library(index=tmp_path / "store", embedder=embedder) as store:
        store.add(
            [
                Document("The fee is 10 euros.", "ticket/1", ACME),
                Document("The fee is 99 euros.", "ticket/2", {"customer": "zeta"}),
            ]
        )
        yield store


def fees(library, **options):
    return sorted(texts(library.search("fee", 99, rerank=False, **options)))


def test_import_loads_nothing_heavy():
    script = "import sys; old = set(sys.modules); import ragkit; print(*set(sys.modules) - old)"
    loaded = {name.split(".")[0] for name in python("-c", script).stdout.split()}
    assert loaded - sys.stdlib_module_names == {"ragkit"}
    assert all(getattr(ragkit, name) for name in ragkit.__all__)


def test_search_needs_no_sync(folder, library):
    write(folder, {"a.txt": "Fee one."})
    assert fees(library) == ["Fee one."]
    write(folder, {"b.txt": "Fee two."})
    assert fees(library) == ["Fee one.", "Fee two."]


def test_add_is_an_upsert_by_source(store):
    report = store.add(
        [
            Document("The fee is 12 euros.", "ticket/1"),
            Document("The fee is 99 euros.", "ticket/2", {"customer": "zeta"}),
            Document("The fee is 12 euros.", "ticket/3"),
        ]
    )
    assert (report.added, report.updated, report.unchanged, report.embedded) == (1, 1, 1, 1)
    assert store.document("ticket/1") == Document("The fee is 12 euros.", "ticket/1")
    assert fees(store, where=ACME) == []


@pytest.mark.parametrize("faulty", ["text", Document("No source."), Document("Other.", "new")])
def test_add_stores_all_or_nothing(store, faulty):
    with pytest.raises(ConfigError):
        store.add([Document("Fee.", "new"), faulty])
    assert store.status().documents == 2


def test_remove_by_source_or_filter_and_never_by_accident(store):
    for nothing in ({}, {"where": {}}):
        with pytest.raises(ConfigError, match="Say what"):
            store.remove(**nothing)
    assert (store.remove(source="absent"), store.remove(source="ticket/2")) == (0, 1)
    assert store.remove(where=ACME) == 1
    with pytest.raises(StoreError, match="no document 'ticket/1'"):
        store.document("ticket/1")


def test_scope_sees_nothing_outside(store):
    acme = store.scoped(ACME)
    either = {"$or": [ACME, {"customer": "zeta"}]}
    for mode in ("hybrid", "keyword", "dense"):
        assert fees(acme, mode=mode, where=either) == ["The fee is 10 euros."]
    assert fees(acme.scoped({"customer": "zeta"})) == []
    assert acme.ask("What is the fee?").text == "10 euros"
    assert (acme.status().documents, acme.sync().unchanged) == (1, 1)
    with pytest.raises(StoreError, match="no document"):
        acme.document("ticket/2")


def test_scope_changes_nothing_outside(store):
    acme = store.scoped(ACME)
    with pytest.raises(StoreError, match="outside this scope"):
        acme.add(Document("Fee.", "ticket/2"))
    with pytest.raises(ConfigError, match="outside this scope"):
        acme.add(Document("Fee.", "ticket/3", {"customer": "zeta"}))
    acme.add(Document("Fee.", "ticket/3"))
    assert store.document("ticket/3").metadata == ACME
    assert acme.remove(where={"source": {"$glob": "*"}}) == 2
    assert fees(store) == ["The fee is 99 euros."]


def test_scope_does_not_follow_later_changes_to_its_filter(store):
    where = dict(ACME)
    acme = store.scoped(where)
    where["customer"] = "zeta"
    assert fees(acme) == ["The fee is 10 euros."]


def test_scope_is_not_told_of_others_files(folder, library):
    write(folder, {"acme/a.txt": "The fee is 10.", "acme/b.pdf": b"", "zeta/secret.pdf": b""})
    acme = library.scoped({"source": {"$glob": "acme/*"}})
    assert sources(acme.sync().failed) == ["acme/b.pdf"]
    assert acme.ask("What is the fee?").warnings == [
        "1 file could not be read (acme/b.pdf). `ragkit status` says why."
    ]


def test_threads_see_a_document_wholly_old_or_wholly_new(store):
    def version(n):
        return Document("\n\n".join(f"Rent {n} " + f"p{part} " * 30 for part in range(3)), "lease")

    def search(mode):
        seen = 0
        while not written.is_set() or not seen:
            hits = store.search("rent", 9, mode=mode, where={"source": "lease"}, rerank=False)
            assert len(hits) == 3
            assert len({hit.text.split()[1] for hit in hits}) == 1
            seen += 1

    written = threading.Event()
    store.add(version(0))
    with ThreadPoolExecutor(6) as pool:
        readers = [pool.submit(search, mode) for mode in ("keyword", "hybrid") * 2]
        try:
            list(pool.map(store.add, map(version, range(1, 20))))
        finally:
            written.set()
        for reader in readers:
            reader.result()
    assert store.status().missing_vectors == 0


def test_processes_may_index_and_search_one_new_folder_at_once(folder):
    write(folder, {f"{n}.txt": f"Fee {n}." for n in range(60)})
    script = (
        "import sys; from kit import WordEmbedder; from ragkit import Library\n"
        "library = Library(sys.argv[1], embedder=WordEmbedder())\n"
        "print(library.sync().added, len(library.search('fee', 99, mode='dense', rerank=False)))"
    )
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: python("-c", script, folder), range(3)))
    assert sorted(run.stdout for run in runs) == ["0 60\n", "0 60\n", "60 60\n"], runs


def test_another_librarys_changes_are_seen(store, tmp_path):
    assert len(fees(store)) == 2
    with Library(index=tmp_path / "store", embedder=WordEmbedder()) as other:
        other.remove("ticket/2")
        other.add(Document("Fee three.", "ticket/3"))
    for mode in ("keyword", "dense"):
        assert fees(store, mode=mode) == ["Fee three.", "The fee is 10 euros."]


def test_stored_embedder_is_used_when_none_is_named(tmp_path):
    with Library(index=tmp_path, embedder="intfloat/e5-small-v2") as library:
        library.add(Document("The physician sees patients.", "a"))
        hits = library.search("doctor", mode="dense", rerank=False)
    with Library(index=tmp_path) as library:
        assert library.search("doctor", mode="dense", rerank=False) == hits


def test_closed_library_says_so(store):
    store.close()
    with pytest.raises(StoreError, match="closed"):
        fees(store)


@pytest.mark.parametrize(
    "arguments",
    [{"folder": None}, {"threads": 0}, {"embedder": 5}, {"splitter": "tokens"}, {"metadata": 5}],
)
def test_faulty_argument_is_refused_before_anything_is_written(folder, arguments):
    with pytest.raises(ConfigError):
        Library(**{"folder": folder, **arguments})
    assert not list(folder.iterdir())


def test_qa_and_retriever_are_steps_that_keep_to_their_scope(tmp_path, embedder):
    store = Library(index=tmp_path, embedder=embedder)
    store.add(Document(f"The refund was {n} euros.", f"t{n}", {"n": n}) for n in (40, 95))
    scoped, model = store.scoped({"n": 40}), ScriptedModel(lambda request: '"40 euros" [1]')
    assert [hit.source for hit in scoped.retriever(rerank=False).invoke("refund")] == ["t40"]
    assert list(scoped.qa().stream("How much was the refund?")) == ["40 euros"]
    answers = scoped.qa(model=model).batch(["Refund?", "How much?"])
    answers += dict(scoped.ask_each("Refund?", model=model, chain="refine")).values()
    assert [answer.citations[0].status for answer in answers] == ["quoted"] * 3
    assert not any("95" in request.text for request in model.requests)


def test_ask_uses_no_model_that_the_caller_did_not_name(handbook, monkeypatch, serve):
    server = serve(lambda seen: None)
    monkeypatch.setenv("RAGKIT_MODEL", "ollama:m")
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    assert Library(handbook).ask("How long is parental leave?").text == "20 weeks"
    assert server.seen == []


def test_retriever_refuses_an_unknown_option_at_once(store):
    with pytest.raises((TypeError, ConfigError), match="kk"):
        store.retriever(kk=3)


def test_index_that_is_no_location_says_what_it_takes():
    with pytest.raises(ConfigError, match="path of a folder or a postgresql:// URL"):
        Library(index=object())
