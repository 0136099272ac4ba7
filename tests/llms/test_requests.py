"""What each provider puts on the wire, and what it learns from its server."""

from dataclasses import dataclass

import pytest
from mocks import anthropic, ollama, openai
from mocks.faulty import TEXT, sse
from mocks.server import Response, in_turn

from ragkit import (
    ConfigError,
    ContextWindowError,
    Message,
    ModelError,
    ParseError,
    Usage,
    get_model,
)
from ragkit.http.endpoints import ollama_endpoint
from ragkit.llms import ToolCall

SEARCH = {"name": "search", "description": "Finds.", "parameters": {"type": "object"}}
TALK = [
    ("system", "Be brief."),
    ("human", "Cats?"),
    Message("ai", tool_calls=[ToolCall("search", {"q": "cats"}, "t1")]),
    Message("tool", "Many.", tool_call_id="t1"),
    {"role": "user", "content": "So?"},
]


@dataclass
class Pet:
    name: str
    age: int | None = None


def routes(table):
    return lambda seen: table.get(seen.path)


def sent(serve, protocol, prompt, prepare=lambda model: model, **settings):
    server, name = serve(in_turn(protocol.PATH, protocol.OK)), protocol.__name__.split(".")[1]
    model = get_model(f"{name}:m", base_url=server.url + "/v1" * (name == "openai"), **settings)
    prepare(model).invoke(prompt)
    return server.sent_to(protocol.PATH)[-1]


def test_openai_is_sent_only_what_was_set(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1\n")
    seen = sent(serve, openai, "Hi")
    assert seen.headers["authorization"] == "Bearer sk-1"
    assert seen.body == {
        "model": "m",
        "messages": [{"role": "user", "content": "Hi"}],
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def test_openai_tools_schema_and_options(serve):
    body = sent(
        serve,
        openai,
        TALK,
        lambda model: model.bind_tools([SEARCH, {"name": "other"}], choice="search"),
        schema=Pet,
        stop=list("vwxyz"),
        temperature=0,
        extra={"seed": 1},
    ).body
    assert [m["role"] for m in body["messages"]] == ["system", "user", "assistant", "tool", "user"]
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == '{"q": "cats"}'
    assert body["tools"] == [{"type": "function", "function": SEARCH}]
    assert (body["tool_choice"], body["temperature"], body["seed"]) == ("required", 0, 1)
    assert body["stop"] == list("vwxy")
    form = body["response_format"]["json_schema"]
    assert (form["strict"], form["schema"]["required"]) == (True, ["name", "age"])
    assert form["schema"]["additionalProperties"] is False
    assert "default" not in form["schema"]["properties"]["age"]


def test_a_schema_is_not_made_strict_if_that_would_force_a_value(serve):
    schema = {"type": "object", "properties": {"note": {"type": "string"}}}
    form = sent(serve, openai, "Hi", schema=schema).body["response_format"]["json_schema"]
    assert (form["strict"], form["schema"]) == (False, schema)


def test_legacy_functions_both_ways(serve):
    parts = [{"name": "search", "arguments": '{"q"'}, {"arguments": ": 1}"}]
    stream = [*(openai.chunk({"function_call": p}) for p in parts), *openai.end("function_call")]
    server = serve(in_turn(openai.PATH, stream))
    model = get_model("openai:m", base_url=f"{server.url}/v1", legacy_functions=True)
    (call,) = model.bind_tools([SEARCH]).invoke(TALK).tool_calls
    assert (call.name, call.arguments, bool(call.id)) == ("search", {"q": 1}, True)
    body = server.seen[-1].body
    assert (body["functions"], "tools" in body) == ([SEARCH], False)
    assert body["messages"][2]["function_call"]["name"] == "search"
    assert body["messages"][3] == {"role": "function", "name": "search", "content": "Many."}


def test_fields_that_a_server_refuses_are_said_another_way(serve):
    def respond(seen):
        if seen.method == "GET":
            return None
        for field, words in (("max_tokens", "Use max_completion_tokens"), ("stop", "")):
            if field in seen.body:
                return Response(
                    {"error": {"message": f"Unsupported. {words}", "param": field}}, 400
                )
        if seen.body["response_format"]["type"] == "json_schema":
            return Response({"error": {"message": "This response_format type is unavailable"}}, 400)
        return openai.OK

    server = serve(respond)
    model = get_model("openai:m", base_url=server.url, max_tokens=9, stop=" 100", schema=Pet)
    assert [reply.text for reply in model.batch(["a", "b"], concurrency=1)] == ["The fee is"] * 2
    body = server.seen[-1].body
    assert (len(server.sent_to("/chat/completions")), body["max_completion_tokens"]) == (5, 9)
    assert "JSON schema" in body["messages"][0]["content"]


def test_reasoning_and_signatures_ride_along_to_the_next_turn(serve):
    call = {
        "id": "t1",
        "function": {"name": "search", "arguments": "{}"},
        "extra_content": {"s": 1},
    }
    deltas = [{"reasoning_content": "Hmm."}, {"tool_calls": [call]}, {"tool_calls": [{"id": ""}]}]
    usage = sse({"choices": [], "usage": {"prompt_tokens": 7, "completion_tokens": 2}})
    server = serve(
        in_turn(openai.PATH, [*map(openai.chunk, deltas), openai.chunk({}, "stop"), usage])
    )
    model = get_model("openai:m", base_url=f"{server.url}/v1")
    reply = model.invoke("Hi")
    assert (reply.text, reply.finish_reason) == ("", "tool_calls")
    assert reply.usage == Usage(calls=1, input_tokens=7, output_tokens=2)
    model.invoke([reply, Message("tool", "x", tool_call_id="t1")])
    again = server.seen[-1].body["messages"][0]
    assert (again["reasoning_content"], again["tool_calls"][0]["extra_content"]) == (
        "Hmm.",
        {"s": 1},
    )


def test_arguments_that_are_not_json_are_an_error(serve):
    stream = [openai.tool('{"amount": 10', "pay", "t1", 0), *openai.end("tool_calls")]
    with pytest.raises(ParseError, match="called pay"):
        get_model("openai:m", base_url=serve(lambda seen: stream).url).invoke("Hi")


def test_plain_completions(serve):
    stream = [sse({"choices": [{"text": "Hello\nUser: more", "finish_reason": "stop"}]})]
    server = serve(in_turn("/v1/completions", stream))
    model = get_model("openai-completions:m", base_url=f"{server.url}/v1")
    assert (model.style, model.invoke(TALK[:2]).text) == ("completion", "Hello")
    body = server.seen[-1].body
    assert (body["prompt"], body["max_tokens"]) == (
        "System: Be brief.\nUser: Cats?\nAssistant:",
        1024,
    )
    with pytest.raises(ConfigError, match="no tool calls"):
        model.bind_tools([SEARCH]).invoke("Hi")


@pytest.mark.parametrize(
    "told",
    [
        {"/v1/models": {"data": [{"id": "m", "owned_by": "vllm", "max_model_len": 900}]}},
        {
            "/v1/models": {"data": [{"id": "a.gguf", "owned_by": "llamacpp"}]},
            "/props": {"default_generation_settings": {"n_ctx": 900}},
        },
    ],
)
def test_the_window_and_the_count_are_asked_of_a_server_that_tells(serve, told):
    url = serve(routes(told | {"/tokenize": {"tokens": [1] * 77}})).url + "/v1"
    model = get_model("openai:m", base_url=url)
    assert (model.context_window, model.count_tokens("Hi")) == (900, 77)
    assert get_model("openai:m", base_url=url, context_window=500).context_window == 500


def test_anthropic_turns_tools_and_version(serve):
    seen = sent(serve, anthropic, TALK, lambda m: m.bind_tools([SEARCH]), api_key="k", schema=Pet)
    assert (seen.headers["x-api-key"], seen.headers["anthropic-version"]) == ("k", "2026-10-21")
    body = seen.body
    assert (body["system"], body["max_tokens"], "temperature" in body) == ("Be brief.", 4096, False)
    kinds = [(turn["role"], *(b["type"] for b in turn["content"])) for turn in body["messages"]]
    assert kinds == [("user", "text"), ("assistant", "tool_use"), ("user", "tool_result", "text")]
    assert body["tools"][0]["input_schema"] == {"type": "object"}
    assert body["output_config"]["format"]["type"] == "json_schema"
    warm = sent(serve, anthropic, "Hi", temperature=0)
    assert (warm.headers["anthropic-version"], warm.body["temperature"]) == ("2023-06-01", 0)


def test_anthropic_thinking_usage_window_and_count(serve):
    thinking = anthropic.block(1, {"type": "thinking"}, "thinking_delta", "thinking", ["H", "m"])
    delta = {"type": "signature_delta", "signature": "s"}
    signed = anthropic.event("content_block_delta", index=1, delta=delta)
    table = {
        anthropic.PATH: [*anthropic.text(TEXT), *thinking, signed, *anthropic.end()],
        "/v1/models/m": {"max_input_tokens": 200_000},
        "/v1/messages/count_tokens": {"input_tokens": 12},
    }
    server = serve(routes(table))
    model = get_model("anthropic:m", base_url=server.url)
    assert (model.context_window, model.count_tokens("Hi")) == (200_000, 12)
    reply = model.invoke("Hi")
    assert (reply.text, reply.usage.input_tokens, reply.usage.output_tokens) == (TEXT, 10, 4)
    model.invoke([("user", "Hi"), reply])
    first_block = server.seen[-1].body["messages"][1]["content"][0]
    assert first_block == {"type": "thinking", "thinking": "Hm", "signature": "s"}


def test_anthropic_is_never_sent_the_assistants_turn_first(serve):
    turns = sent(serve, anthropic, [("ai", "Before."), ("user", "Hi")]).body["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant", "user"]


def test_ollama_is_told_the_window_and_not_to_cut(serve):
    options = {"max_tokens": 5, "extra": {"seed": 1, "think": False}, "schema": Pet}
    body = sent(serve, ollama, TALK, lambda m: m.bind_tools([SEARCH]), **options).body
    assert (body["truncate"], body["shift"], body["think"]) == (False, False, False)
    assert body["options"] == {"num_ctx": 4096, "num_predict": 5, "seed": 1}
    assert body["messages"][2]["tool_calls"][0]["function"]["arguments"] == {"q": "cats"}
    assert (body["messages"][3]["tool_name"], body["format"]["title"]) == ("search", "Pet")


def test_an_old_ollama_that_would_cut_is_never_sent_a_long_prompt(serve):
    facts = {"general.architecture": "x", "x.context_length": 2048, "general.parameter_count": 9}
    server = serve(routes({"/api/show": {"model_info": facts}, ollama.PATH: ollama.OK}))
    model = get_model("ollama:m", base_url=server.url, context_window=100_000)
    assert (model.context_window, model.style) == (2048, "small")
    with pytest.raises(ContextWindowError, match="2,048"):
        model.invoke("word " * 3000)
    assert not server.sent_to(ollama.PATH)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434"),
        ("box", "http://box:11434"),
        ("box:1/path", "http://box:1/path"),
        (":5", "http://127.0.0.1:5"),
        ("[::1]", "http://[::1]:11434"),
        ("http://box", "http://box"),
        ("0.0.0.0", "http://127.0.0.1:11434"),
        ("::", "http://[::1]:11434"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert ollama_endpoint(None, None, "m").url == url


def test_a_refusal_that_cannot_be_met_is_not_sent_again_and_again(serve):
    server = serve(lambda seen: Response({"error": {"message": "Bad response_format"}}, 400))
    model = get_model("openai:m", base_url=server.url, extra={"response_format": {}})
    with pytest.raises(ModelError, match="Bad response_format"):
        model.invoke("Hi")
    assert len(server.seen) == 1


def test_a_server_that_is_still_loading_is_asked_its_window_again(serve):
    listing = {"data": [{"id": "m", "max_model_len": 9000}]}
    server = serve(in_turn("/models", Response(status=503), listing))
    model = get_model("openai:m", base_url=server.url)
    assert (model.context_window, model.context_window) == (4096, 9000)
