"""Reviews that the server keeps."""

import csv
import io

import pytest
from kit import write

from ragkit import Library
from ragkit.core.errors import ModelError
from ragkit.testing import ScriptedModel

FILES = {"a.txt": "The rent is 900 euros. The key is blue.", "b.txt": "The rent is 700 euros."}
PATH = "/api/reviews/mine"


@pytest.fixture
def model():
    return ScriptedModel(lambda request: 'It says "The rent is" [1].')


@pytest.fixture
def open_client(start, library, folder, model):
    write(folder, FILES)
    library.sync()
    return lambda served=library, **options: start(
        served, **{"model": model, "rerank": False, "sync": False, **options}
    )


def fill(client, **body):
    text = client.post(f"{PATH}/fill", json=body).text
    assert text.endswith("event: done\ndata: {}\n\n"), text
    return text.count("event: cell")


def filled(client):
    rows = client.get(PATH).json()["rows"]
    return {row["source"]: [cell is not None for cell in row["cells"]] for row in rows}


@pytest.mark.parametrize("history", [True, False])
def test_only_open_cells_are_asked(open_client, history):
    client = open_client(history=history)
    client.put(PATH, json={"questions": ["rent"]})
    assert (fill(client, source="b.txt"), filled(client)) == (
        1,
        {"a.txt": [False], "b.txt": [True]},
    )
    client.put(PATH, json={"questions": [f"rent {n}" for n in range(11)] + ["rent"] * 2})
    assert (fill(client), fill(client)) == (23, 0)


def test_a_review_outlasts_the_server_and_follows_its_documents(open_client, folder, embedder):
    client = open_client()
    client.put(PATH, json={"questions": ["rent"]})
    fill(client)
    write(folder, {"a.txt": "The rent is 950 euros.", "c.txt": "The rent is low."})
    with Library(folder, embedder=embedder) as reopened:
        client = open_client(reopened)
        assert filled(client) == {"a.txt": [False], "b.txt": [True], "c.txt": [False]}
        assert fill(client) == 2


def test_a_download_says_why_a_cell_is_empty(open_client):
    client = open_client()
    client.put(PATH, json={"questions": ["rent"], "sources": ["a.txt", "b.txt", "=gone.txt"]})
    fill(client, source="a.txt")
    rows = csv.DictReader(io.StringIO(client.get(f"{PATH}/download").content.decode("utf-8-sig")))
    assert [(row["source"], row["status"], row["quote"]) for row in rows] == [
        ("a.txt", "quoted", "The rent is"),
        ("b.txt", "not asked", ""),
        ("'=gone.txt", "document gone", ""),
    ]


def test_a_failed_cell_is_asked_again(open_client):
    def reply(request):
        if failures and "700" in request.messages[-1].text:
            raise failures.pop()
        return "Yes [1]."

    failures = [ModelError("The model refused.")]
    client = open_client(model=ScriptedModel(reply))
    client.put(PATH, json={"questions": ["rent"]})
    fill(client)
    assert "failed" in client.get(f"{PATH}/download").text
    assert fill(client) == 1


def test_a_review_keeps_to_the_scope_and_stores_no_passage(open_client, library, folder):
    client = open_client(library.scoped({"source": "a.txt"}))
    rows = client.put(PATH, json={"questions": ["rent"], "sources": [*FILES]}).json()["rows"]
    assert ([row["is_gone"] for row in rows], fill(client)) == ([False, True], 1)
    assert open_client().get(PATH).status_code == 404
    assert client.get("/api/sessions/mine").status_code == 404
    assert not any(b"key is blue" in it.read_bytes() for it in folder.glob(".ragkit/chats*"))


def test_wrong_requests_are_refused(open_client):
    client = open_client(model=None)
    for body in ({"questions": []}, {"questions": [" "]}, {"questions": ["a"], "sources": []}):
        assert client.put(PATH, json=body).status_code == 400
    assert client.post(f"{PATH}/fill", json={}).status_code == 404
    client.put(PATH, json={"questions": ["rent"]})
    assert "no language model" in client.post(f"{PATH}/fill", json={"use_model": True}).text
    client.delete(PATH)
    assert client.get(PATH).status_code == 404
