"""Conversations are stored with the index."""

import os
import uuid

import pytest
from kit import WordEmbedder

from ragkit import Document, Library
from ragkit.memory import SqliteHistory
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


def test_servers_on_one_postgresql_share_conversations(start):
    if not (url := os.environ.get("RAGKIT_TEST_POSTGRES")):
        pytest.skip("RAGKIT_TEST_POSTGRES does not name a database. .ci/run starts one")
    url += f"{'&' if '?' in url else '?'}schema=s{uuid.uuid4().hex}"
    options = {"model": ScriptedModel(['"20 weeks" [1]']), "rerank": False, "sync": False}
    with Library(index=url, embedder=WordEmbedder()) as library:
        library.add(Document("Parental leave lasts 20 weeks.", "leave"))
        answer = ask(start(library, **options))
        (exchange,) = start(library, **options).get("/api/sessions/mine").json()["exchanges"]
    assert exchange["answer"] == answer
