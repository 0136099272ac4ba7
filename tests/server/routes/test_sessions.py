"""Conversations are stored with the index."""

import json
import os
import uuid

import pytest
from kit import WordEmbedder, write

from ragkit import Document, Library, Message
from ragkit.memory import SqliteHistory
from ragkit.memory.location import history_of_index
from ragkit.testing import ScriptedModel

QUESTION = "How long is parental leave?"


def ask(client, question=QUESTION, **fields):
    return client.post("/api/ask", json={"question": question, "session": "mine", **fields}).json()


def test_a_conversation_survives_a_restart_with_its_citations(start_with):
    answer = ask(start_with())
    model = ScriptedModel([QUESTION, '"full pay" [1]'])
    client = start_with(model)
    (exchange,) = client.get("/api/sessions/mine").json()["exchanges"]
    assert (exchange["question"], exchange["answer"]) == (QUESTION, answer)
    assert ask(client, "Is it paid?", follow_up=True)["warnings"] == []
    assert "20 weeks" in str(model.requests[0].messages)

    assert client.delete("/api/sessions/mine").status_code == 204
    assert client.get("/api/sessions/mine").status_code == 404


def test_it_is_apart_from_the_chat_command_and_from_another_scope(start_with, start, policies):
    ask(client := start_with())
    assert SqliteHistory(policies.folder / ".ragkit" / "chats.sqlite").sessions() == []
    scoped = start(policies.scoped({"source": "leave.txt"}), model=ScriptedModel([]), rerank=False)
    assert scoped.get("/api/sessions/mine").status_code == 404
    assert client.get("/api/sessions", follow_redirects=True).status_code in (400, 404)


def test_without_history_a_follow_up_says_that_its_context_is_gone(start_with, policies):
    ask(first := start_with(history=False))
    assert first.get("/api/sessions/mine").status_code == 200
    assert not (policies.folder / ".ragkit" / "chats.sqlite").exists()
    (warning,) = ask(start_with(history=False), follow_up=True)["warnings"]
    assert "no longer has the earlier part" in warning


def postgres_url():
    if not (url := os.environ.get("RAGKIT_TEST_POSTGRES")):
        pytest.skip("RAGKIT_TEST_POSTGRES does not name a database. .ci/run starts one")
    return f"{url}{'&' if '?' in url else '?'}schema=s{uuid.uuid4().hex}"


def test_servers_on_one_database_share_a_review(start, folder):
    write(folder, {"a.txt": "Parental leave lasts 20 weeks."})
    options = {"model": ScriptedModel(['"20 weeks" [1]']), "rerank": False, "sync": False}
    with Library(folder, index=postgres_url(), embedder=WordEmbedder()) as library:
        first, second = start(library, **options), start(library, **options)
        first.put("/api/reviews/mine", json={"questions": [QUESTION]})
        first.post("/api/reviews/mine/fill", json={})
        assert "20 weeks" in second.get("/api/reviews/mine/download").text


@pytest.mark.parametrize("store", ["sqlite", "postgresql"])
@pytest.mark.parametrize("version", ["0.1", "this"])
def test_a_deleted_file_leaves_only_what_an_answer_quoted(start, folder, store, version):
    health = "---\ntitle: Wombat\n---\n# Wombat\n\nHer leave is for quokkapox."
    files = {"a.txt": "Parental leave lasts 20 weeks. Ask Numbat.", "b.md": health}
    write(folder, {**files, "c.txt": "Sick leave is for dingo fever."})
    model = ScriptedModel(['It lasts "20 weeks" [1]. It is long [2][3].'])
    options = {"model": model, "rerank": False, "sync": False}
    index = postgres_url() if store == "postgresql" else None
    with Library(folder, index=index, embedder=WordEmbedder()) as library:
        library.sync()
        session = history_of_index(library._location).session("mine", user="ragkit serve null")
        answer = ask(start(library, **options))
        assert [it["status"] for it in answer["citations"]] == ["quoted", *["referenced"] * 2]
        if version == "0.1":
            old = {key: value for key, value in answer.items() if key != "conflicts"}
            exchange = {"question": QUESTION, "query": QUESTION, "answer": old, "table": None}
            session.clear()
            session.append([Message("assistant", "", provider_data={"ragkit": exchange})])
        client = start(library, **options)
        assert client.get("/api/sessions/mine").json()["exchanges"][0]["answer"] == answer

        stored = json.dumps([message.provider_data for message in session.messages])
        if store == "sqlite":
            stored += str([it.read_bytes() for it in (folder / ".ragkit").glob("chats.*")])
        assert not any(word in stored for word in ("Numbat", "quokkapox", "dingo", '"title"'))
        for name in files:
            (folder / name).unlink()
        library.sync()
        reply = client.get("/api/sessions/mine")
    assert not any(word in reply.text for word in ("Numbat", "quokkapox"))
    kept = reply.json()["exchanges"][0]["answer"]
    assert [hit["source"] for hit in kept["hits"]] == ["c.txt"]
    assert kept["citations"][0] == answer["citations"][0]


def test_servers_on_one_postgresql_share_conversations(start):
    url = postgres_url()
    options = {"model": ScriptedModel(['"20 weeks" [1]']), "rerank": False, "sync": False}
    with Library(index=url, embedder=WordEmbedder()) as library:
        library.add(Document("Parental leave lasts 20 weeks.", "leave"))
        answer = ask(start(library, **options))
        (exchange,) = start(library, **options).get("/api/sessions/mine").json()["exchanges"]
    assert exchange["answer"] == answer
