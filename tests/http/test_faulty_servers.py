"""Every protocol gives the whole reply or an error, whatever its server does."""

import email.utils
import socket
import threading
import time
import traceback

import pytest
from mocks import anthropic, ollama, openai
from mocks import responses as responses_api
from mocks.faulty import TEXT
from mocks.server import Response, in_turn

from ragkit import ConfigError, ContextWindowError, ModelError, get_model

PROTOCOLS = {"openai": openai, "anthropic": anthropic, "ollama": ollama}
APIS = {**PROTOCOLS, "openai-responses": responses_api}
KEY = "sk-secret-123456"
every_protocol = pytest.mark.parametrize("name", PROTOCOLS)


@pytest.fixture
def connect(serve, waits):
    def connect(name, *responses, **settings):
        server = serve(in_turn(APIS[name].PATH, *responses))
        url = server.url + "/v1" * name.startswith("openai")
        model = get_model(f"{name}:m", base_url=url, api_key=KEY, **settings)
        return model, lambda: len(server.sent_to(APIS[name].PATH))

    return connect


def complaint(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


@pytest.mark.parametrize("streaming", [False, True])
@pytest.mark.parametrize(
    ("name", "scenario"), [(n, s) for n, p in APIS.items() for s in p.SCENARIOS]
)
def test_scenario(connect, waits, name, scenario, streaming):
    script = APIS[name].SCENARIOS[scenario]
    model, _ = connect(name, *script.responses())

    def ask():
        if streaming and not isinstance(script.expect, list):
            return "".join(model.stream("Hi"))
        reply = model.invoke("Hi")
        return [(call.name, call.arguments) for call in reply.tool_calls] or reply.text

    if script.expect is None:
        with pytest.raises(ModelError):
            ask()
    else:
        assert ask() == script.expect
    if script.limited:
        assert waits == {"429_once": [2], "429_always": [1] * 6, "429_long": []}[scenario]


def test_each_protocol_has_all_its_scenarios():
    assert [len(protocol.SCENARIOS) for protocol in PROTOCOLS.values()] == [21, 21, 21]


@every_protocol
def test_a_reply_that_broke_off_is_not_retried_or_replaced(connect, name):
    spare, spare_calls = connect(name, PROTOCOLS[name].OK)
    model, calls = connect(name, PROTOCOLS[name].CUT, fallback=spare)
    with pytest.raises(ModelError, match="cut short"):
        model.invoke("Hi")
    assert (calls(), spare_calls()) == (1, 0)


@every_protocol
def test_a_wrong_key_is_named_and_never_shown(connect, name):
    model, calls = connect(name, complaint(401, f"Incorrect API key provided: {KEY}"))
    with pytest.raises(ModelError, match=rf"refused the key.*{name.upper()}_API_KEY") as caught:
        model.invoke("Hi")
    assert calls() == 1
    assert KEY not in "".join(traceback.format_exception(caught.value)) + repr(vars(model))


@every_protocol
def test_an_unknown_model_is_named(connect, name):
    model, _ = connect(name, complaint(404, "not found"))
    with pytest.raises(ModelError, match="does not know the model m"):
        model.invoke("Hi")


@every_protocol
def test_a_server_that_is_down_is_named_without_its_password(waits, name):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{unused.getsockname()[1]}"
        model = get_model(f"{name}:m", base_url=f"http://me:hunter22@{place}")
        assert model.context_window == 4096
        with pytest.raises(ModelError, match=f"No server answers at http://{place} "):
            model.invoke("Hi")
    assert len(waits) == 2


@every_protocol
def test_a_page_that_is_no_model_server_is_named(connect, name):
    model, _ = connect(name, Response(b"<html>Sign in</html>"))
    with pytest.raises(ModelError, match="not of this protocol"):
        model.invoke("Hi")


@pytest.mark.parametrize(
    "response",
    [
        complaint(400, "Too much", code="context_length_exceeded"),
        complaint(400, "Too much", type="exceed_context_size_error"),
        complaint(400, "This model's maximum context length is 4096 tokens"),
        complaint(400, "prompt is too long: 9 tokens > 8 maximum"),
        Response(b'[{"error": {"message": "The input token count (9) is too high"}}]', 400),
        Response({"error": "the input length exceeds the context length"}, 400),
    ],
)
def test_an_overflow_is_told_apart(connect, response):
    with pytest.raises(ContextWindowError):
        connect("openai", response)[0].invoke("Hi")


@pytest.mark.parametrize(
    ("response", "retried"),
    [
        *[(complaint(status, "busy"), True) for status in (408, 409, 500, 503, 529)],
        (complaint(400, "odd", {"x-should-retry": "true"}), True),
        (complaint(500, "odd", {"x-should-retry": "false"}), False),
        (complaint(429, "pay up", type="insufficient_quota"), False),
        (complaint(429, "pay up", code="project_spend_limit_exceeded"), False),
        *[(complaint(status, "no"), False) for status in (400, 402, 403, 307)],
    ],
)
def test_only_what_may_pass_is_retried(connect, response, retried):
    model, calls = connect("openai", response, retries=3)
    with pytest.raises(ModelError):
        model.invoke("Hi")
    assert calls() == (4 if retried else 1)


def test_retry_after_is_read_in_each_form(connect, waits):
    date = email.utils.formatdate(time.time() + 30, usegmt=True)
    forms = [{"retry-after-ms": "250"}, {"Retry-After": "1.5"}, {"Retry-After": date}]
    refusals = [complaint(429, "wait", form) for form in [*forms, {"Retry-After": "nan"}]]
    assert connect("openai", *refusals, openai.OK, retries=4)[0].invoke("Hi").text == TEXT
    assert waits == [0.25, 1.5, pytest.approx(29, abs=2), pytest.approx(3.5, abs=0.5)]


@pytest.mark.parametrize("filler", [b"", b": keep-alive\n\n"])
def test_silence_times_out_even_with_keep_alives(connect, filler):
    def stalling():
        for _ in range(40):
            time.sleep(0.05)
            yield filler

    with pytest.raises(ModelError, match="timed out"):
        connect("openai", stalling(), timeout=0.3, retries=0)[0].invoke("Hi")


def test_leaving_a_stream_hangs_up(serve):
    def endless():
        for _ in range(1000):
            time.sleep(0.005)
            yield openai.chunk({"content": "more "})

    server = serve(in_turn(openai.PATH, endless()))
    stream = get_model("openai:m", base_url=f"{server.url}/v1").stream("Hi")
    assert next(stream) == "more "
    stream.close()
    assert server.hung_up.wait(3)


def test_calls_stay_within_the_concurrency_limit(serve):
    running, most = set(), []

    def respond(seen):
        running.add(threading.get_ident())
        most.append(len(running))
        time.sleep(0.05)
        running.remove(threading.get_ident())
        return openai.OK

    model = get_model("openai:m", base_url=serve(respond).url, concurrency=3)
    assert len(model.bind(stop="x").batch(["Hi"] * 12)) == 12
    assert max(most) == 3


@pytest.mark.parametrize("name", ["openai", "anthropic"])
def test_a_missing_key_is_told_before_anything_is_sent(name):
    with pytest.raises(ConfigError, match=f"{name.upper()}_API_KEY"):
        get_model(f"{name}:m")
