import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import ANY

import pytest
from kit import ROOT, as_json, python, write
from mocks import openai
from mocks.clients import ask, error, events, settled

from ragkit import Library, get_model
from ragkit.core.errors import ConfigError, LoadError, ModelError, StoreError
from ragkit.core.messages import Message
from ragkit.server.sessions import RecentHistory
from ragkit.testing import ScriptedModel


def test_real_models_answer_as_on_the_command_line_and_in_the_manual(start, handbook):
    question = "How long is parental leave?"
    with Library(handbook) as library:
        client = start(library)
        state = settled(client)
        answer = ask(client, question).json()
        hits = client.post("/api/search", json={"query": "lost computer", "k": 2}).json()
        streamed = events(ask(client, question, stream=True))
        manual = (ROOT / "docs" / "guides" / "server.md").read_text("utf-8")
        examples = re.findall(r"^curl localhost:8000(\S+) -H .*\n.* -d '(.*)'$", manual, re.M)
        asked, chatted = (client.post(path, json=json.loads(body)) for path, body in examples)
    assert asked.json() == answer
    assert f"```text\n{chatted.json()['choices'][0]['message']['content']}\n```" in manual
    assert answer["text"] == "20 weeks"
    assert answer == as_json("ask", handbook, question) == streamed[-1][1]
    assert hits == as_json("search", handbook, "lost computer", "-k", 2)
    idle = dict.fromkeys(["progress", "sync_error", "model", "downloading", "max_upload_mb"])
    served = {"folder": "handbook", "loading_models": ANY, **idle}
    served |= {"language_model": None, "preparation": None}
    assert state | {"fields": ANY} == as_json("status", handbook) | served


@pytest.mark.parametrize(
    ("fields", "headers"), [({"stream": True}, {}), ({}, {"Accept": "text/event-stream"})]
)
def test_stream_has_hits_then_text_then_the_whole_answer(start_with, fields, headers):
    client = start_with('It lasts\u2028"20 weeks"\n\n[1].')
    response = client.post("/api/ask", json={"question": "Leave?", **fields}, headers=headers)
    (first, found), *pieces, (last, answer) = events(response)
    assert response.headers["content-type"].startswith("text/event-stream")
    assert (first, found["hits"][0]["source"], last) == ("retrieved", "leave.txt", "answer")
    assert len(pieces) > 1
    assert "".join(data["text"] for _, data in pieces) == answer["text"]
    assert answer == ask(client, "Leave?").json()


def test_model_that_breaks_off_ends_the_stream_with_an_error_event(start_with, serve):
    cut = serve(
        lambda seen: openai.text("It lasts a good many weeks, which is") if seen.body else None
    )
    client = start_with(get_model("openai:mock", base_url=f"{cut.url}/v1", context_window=4096))
    told = events(ask(client, stream=True))
    assert [name for name, _ in told] == ["retrieved", "text", "error"]
    assert told[-1][1] == ask(client).json()
    assert "cut short" in error(ask(client), 502)


def test_request_narrows_the_search_but_cannot_leave_the_scope(start, policies):
    office = policies.scoped({"source": {"$glob": "office/*"}})
    client = start(office, model=ScriptedModel([]), rerank=False)

    def found(**fields):
        reply = client.post("/api/search", json={"query": "leave parking", **fields})
        return [hit["source"] for hit in reply.json()["hits"]]

    assert found() == ["office/parking.txt"]
    assert found(where={"source": "leave.txt"}) == found(min_score=2) == []
    assert settled(client)["documents"] == 1
    error(client.get("/api/page", params={"source": "leave.txt"}), 404)


def test_request_overrides_the_servers_defaults(start_with):
    client = start_with(k=1)
    assert len(ask(client).json()["hits"]) == 1
    assert len(ask(client, k=2).json()["hits"]) == 2
    assert len(ask(client, k=2, mode="keyword").json()["hits"]) == 1


def test_bad_requests_name_the_fault(start_with):
    client = start_with()
    deep = '{"$and": [' * 400 + "{}" + "]}" * 400
    for body, status, words in [
        ("{", 400, "not JSON"),
        ("[]", 400, "The body"),
        ("[" * 100_000, 400, "body"),
        (b"\xff", 400, "body"),
        ("{}", 400, "question: Field required"),
        ('{"question": " "}', 400, "question: It is blank"),
        ('{"question": "\\u001c"}', 400, "words"),
        ('{"question": "\\ud800"}', 400, "question"),
        ('{"question": "a", "k": 101}', 400, "k:"),
        ('{"question": "a", "k": true}', 400, "k:"),
        ('{"question": "a", "mode": "fuzzy"}', 400, "hybrid"),
        ('{"question": "a", "session": "\\u0000"}', 400, "session"),
        ('{"question": "a", "where": {"year": {"$near": 1}}}', 400, "$near"),
        (f'{{"question": "a", "where": {deep}}}', 400, "nested"),
        ('{"question": "a", "model": "hf:other"}', 400, "model: No such field"),
        ('{"question": "a", "base_url": "elsewhere"}', 400, "base_url: No such field"),
        ('{"question": "a", "folder": ".."}', 400, "folder: No such field"),
        (json.dumps({"question": "a" * 50_001}), 413, "question_characters"),
        (json.dumps({"question": "a" * 50_001, "stream": True}), 413, "question_characters"),
        ('{"question": "a", "where": {"year": {"$near": 1}}, "stream": true}', 400, "$near"),
    ]:
        sent = client.post("/api/ask", content=body, headers={"Content-Type": "application/json"})
        assert words in error(sent, status)
    assert "GET /api/nothing" in error(client.get("/api/nothing"), 404)
    assert "GET /api/search. Use POST." in error(client.get("/api/search?q=leave"), 405)


def test_long_question_is_searched_and_put_to_a_model_but_not_to_the_reader(start, policies):
    question = "How long is parental leave? " * 50
    reading = start(policies, sync=False)
    hit = reading.post("/api/search", json={"query": question}).json()["hits"][0]
    assert (hit["source"], hit["relevance"]) == ("leave.txt", None)
    assert "takes 256. Shorten it. Or ask a language model" in error(ask(reading, question), 413)
    model = ScriptedModel(['It lasts "20 weeks" [1].'])
    answer = ask(start(policies, model=model, sync=False), question).json()
    assert answer["citations"][0]["status"] == "quoted"
    assert "reranker could not judge" in answer["warnings"][0]


def test_plain_forms_of_a_request_work(start_with):
    client = start_with()
    assert client.head("/").is_success
    assert ask(client, stream=None, session=None).json() == ask(client).json()
    client.headers["Accept"] = "text/event-stream"
    assert ask(client, stream=False).json()["citations"]


@pytest.mark.parametrize(
    ("kind", "status"), [(ConfigError, 400), (ModelError, 502), (StoreError, 503), (LoadError, 503)]
)
def test_each_kind_of_error_has_its_status(start_with, kind, status):
    assert error(ask(start_with(kind("Do otherwise."))), status) == "Do otherwise."


def test_unforeseen_error_goes_to_the_log_alone(start_with, caplog):
    client = start_with(KeyError("private"))
    assert "private" not in error(ask(client), 500) + ask(client, stream=True).text
    assert "KeyError: 'private'" in caplog.text


def test_panic_is_answered_too(start_with):
    def panic(request):
        raise BaseException

    error(ask(start_with(panic)), 500)


def test_follow_up_leans_on_its_own_session_only(start_with):
    client = start_with(ScriptedModel(lambda request: "So it is.", style="small"))

    def searched(question, **fields):
        return events(ask(client, question, stream=True, **fields))[0][1]["query"]

    def converse(number):
        searched(f"How long is topic{number}?", session=f"s{number}")
        return searched("And then?", session=f"s{number}")

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(converse, range(16))) == [f"And then? (topic{n})" for n in range(16)]
    searched("How long is leave?")
    assert searched("Is it paid?") == searched("Is it paid?", session="new") == "Is it paid?"


def test_turns_of_one_session_at_once_are_each_stored_whole(start_with):
    def echo(request):
        return re.findall(r"turn\d+", request.messages[-1].text)[-1]

    model = ScriptedModel(echo, delay=0.05)
    client = start_with(model)
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda n: ask(client, f"turn{n}", session="one"), range(4)))
    assert [reply.json()["text"] for reply in replies] == [f"turn{n}" for n in range(4)]
    ask(client, "turn9", session="one")
    pairs = re.findall(r"User: (\w+)\nAssistant: (\w+)", model.requests[-2].messages[-1].text)
    assert sorted(pairs) == [(f"turn{n}", f"turn{n}") for n in range(4)]


def test_sessions_are_bounded_in_number_and_size():
    history = RecentHistory()

    def say(id, text):
        history.session(id).append([Message("user", text), Message("assistant", "Yes.")])
        return [message.text for message in history.session(id).messages]

    for number in range(1500):
        say(f"s{number}", "Hello")
        kept = say("busy", str(number))
    assert kept[::2] == [str(number) for number in range(1490, 1500)]
    assert history.sessions() == [*(f"s{number}" for number in range(501, 1500)), "busy"]
    say("long", "a" * 15_000)
    assert say("long", "b" * 15_000) == ["b" * 15_000, "Yes."]


def test_reference_has_every_route_and_schema_and_loads_nothing_from_elsewhere(start_with):
    import jsonschema

    client = start_with()
    api, page = client.get("/openapi.json").json(), client.get("/docs").text
    for method, path, body in [
        ("post", "/api/ask", {"question": "Leave?"}),
        ("post", "/api/search", {"query": "leave"}),
        ("post", "/v1/chat/completions", {"messages": [{"role": "user", "content": "Leave?"}]}),
        ("get", "/api/status", None),
        ("get", "/v1/models", None),
    ]:
        content = api["paths"][path][method]["responses"]["200"]["content"]["application/json"]
        reply = client.request(method, path, json=body).json()
        jsonschema.validate(reply, content["schema"] | {"components": api["components"]})
        schema = api["components"]["schemas"][content["schema"]["$ref"].rpartition("/")[2]]
        assert reply.keys() == schema["properties"].keys()
    assert "422" not in json.dumps(api)
    links = re.findall(r'(?:href|src)="([^"]+)"', page)
    assert "static/swagger-ui-bundle.js" in links
    for link in links:
        assert client.get(f"/{link}").is_success


def test_without_swagger_ui_only_the_reference_fails_and_names_the_extra(start_with, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi_offline", None)
    client = start_with()
    assert "`serve` extra" in error(client.get("/docs"), 503)
    assert client.get("/static/page.js").is_success


def test_mounted_app_guards_its_routes_and_follows_its_folder(run_app, folder, library):
    from fastapi import FastAPI

    from ragkit.server import create_app

    write(folder, {"a.txt": "Some words."})
    inner = create_app(library, model=ScriptedModel([]), rerank=False, token="right")
    outer = FastAPI()
    outer.mount("/handbook", inner)
    client = run_app(outer)
    client.base_url = client.base_url.join("/handbook")
    assert client.get("/docs").is_success
    error(client.get("/api/status"), 401)
    client.headers["Authorization"] = "Bearer right"
    assert settled(client)["documents"] == 1
    run_app(inner)  # whose lifespan stops the background work


@pytest.mark.parametrize(
    "options",
    [{"token": ""}, {"token": "a b"}, {"hosts": "name"}, {"hosts": ["name:80"]}, {"k": 0}],
)
def test_bad_arguments_are_refused_at_once(start, library, options):
    with pytest.raises(ConfigError, match=next(iter(options))):
        start(library, **options)


def test_without_the_extra_the_package_imports_and_the_command_names_it(folder):
    code = "import sys; sys.modules['fastapi'] = None; import ragkit.server, ragkit.cli"
    done = python("-c", f"{code}; ragkit.cli.main()", "serve", folder)
    assert done.returncode == 1
    assert "`serve` extra" in done.stderr
