import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import closing

import pytest
from mocks import openai
from mocks.clients import ask, endless, error, eventually, silent, status

from ragkit import get_model
from ragkit.testing import ScriptedModel

BODY = {
    "/api/ask": {"question": "How long is parental leave?"},
    "/v1/chat/completions": {"messages": [{"role": "user", "content": "How long is leave?"}]},
}


def asking(client, path="/api/ask", **fields):
    """A request that is sent, and whose reply is never read."""
    connection = http.client.HTTPConnection(client.base_url.host, client.base_url.port)
    body = json.dumps(BODY[path] | fields)
    connection.request("POST", path, body, {"Content-Type": "application/json"})
    return closing(connection)


@pytest.fixture
def gate():
    gate = threading.Event()
    yield gate
    gate.set()


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("path", "chain"), [("/api/ask", None), ("/api/ask", "map-reduce"), (openai.PATH, None)]
)
def test_model_call_stops_when_the_client_leaves(start_with, serve, caplog, path, chain, stream):
    mock = serve(endless)
    model = get_model("openai:mock", base_url=f"{mock.url}/v1", context_window=4096)
    client = start_with(model, chain=chain, k=1, concurrency=1)
    with asking(client, path, stream=stream):
        eventually(lambda: mock.sent_to(openai.PATH))
        assert not mock.hung_up.wait(0.1)
    assert mock.hung_up.wait(30)
    assert client.post("/api/search", json={"query": "leave"}).is_success  # the thread is free
    assert len(mock.sent_to(openai.PATH)) == 1
    assert not caplog.text


@pytest.mark.parametrize("chain", [None, "map-reduce"])
def test_model_that_has_said_nothing_yet_is_left_too(start_with, serve, chain):
    mock = silent(serve)
    model = get_model("openai:mock", base_url=f"{mock.url}/v1", context_window=4096)
    client = start_with(model, chain=chain, concurrency=1)
    with asking(client):
        calls = 2 if chain else 1
        eventually(lambda: len(mock.sent_to(openai.PATH)) == calls)
        assert not mock.hung_up.wait(0.1)
    assert mock.hung_up.wait(30)
    assert client.post("/api/search", json={"query": "leave"}).is_success
    assert len(mock.sent_to(openai.PATH)) == calls


def test_too_many_requests_are_refused_and_the_rest_are_answered(start_with, gate):
    model = ScriptedModel(lambda request: gate.wait(60) and "Yes.")
    client = start_with(model, concurrency=2)
    with ThreadPoolExecutor(11) as pool:
        replies = as_completed([pool.submit(ask, client) for _ in range(11)])
        refused = next(replies).result()
        assert "10 requests" in error(refused, 429)
        assert refused.headers["Retry-After"] == "1"
        error(ask(client, stream=True), 429)
        assert status(client)["documents"] == 2
        assert eventually(lambda: len(model.requests) == 2)
        gate.set()
        assert [reply.result().status_code for reply in replies] == [200] * 10
    assert ask(client).is_success


def test_client_that_leaves_the_queue_costs_no_call_and_no_slot(start_with, gate, monkeypatch):
    monkeypatch.setattr("ragkit.server.runner._HEARTBEAT_SECONDS", 0.02)  # so that a reply begins
    model = ScriptedModel(lambda request: gate.wait(60) and "Yes.")
    client = start_with(model, concurrency=1)
    with asking(client):
        eventually(lambda: model.requests)
        for _ in range(10):
            with asking(client, stream=True) as connection:
                assert connection.getresponse().status == 200
            status(client)
        gate.set()
        assert ask(client).is_success
    assert len(model.requests) == 2


@pytest.mark.parametrize("path", BODY)
def test_silent_model_does_not_leave_the_stream_silent(start_with, gate, monkeypatch, path):
    monkeypatch.setattr("ragkit.server.runner._HEARTBEAT_SECONDS", 0.02)
    client = start_with(ScriptedModel(lambda request: gate.wait(60) and "Indeed."))
    with client.stream("POST", path, json=BODY[path] | {"stream": True}) as response:
        lines = response.iter_lines()
        assert ": waiting" in lines
        gate.set()
        assert any("Indeed." in line for line in lines)
