"""Every provider does without a setting that its server refuses."""

import json

import pytest
from mocks import ollama, openai
from mocks.faulty import CALLS, TEXT
from mocks.refusals import (
    PROTOCOLS,
    SCENARIOS,
    TAGS,
    Refusal,
    direct,
    enforces,
    fields,
    has,
    record,
)
from pydantic import BaseModel

from ragkit import ModelError, get_model

TOOLS = [{"name": name} for name, _ in CALLS]
PLAIN = record(title={"type": "string"})


class Part(BaseModel):
    parts: list["Part"]


@pytest.fixture
def connect(serve):
    """Makes a model of a protocol, and a function that gives the bodies that it has sent."""

    def make(protocol, respond, name="m", **settings):
        server = serve(respond)
        url = server.url + ("/v1" if protocol.startswith("openai") else "")
        model = get_model(f"{protocol}:{name}", base_url=url, **settings)
        return model, lambda: [seen.body for seen in server.sent_to(PROTOCOLS[protocol][0])]

    return make


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_refused_setting_is_done_without_and_remembered(connect, protocol, scenario, caplog):
    refusal = SCENARIOS[scenario]
    model, sent = connect(protocol, refusal.server(protocol), **refusal.settings)
    if refusal.choice:
        model = model.bind_tools(TOOLS, choice=refusal.choice)
    for _ in range(2):
        reply = model.invoke("Hi")
        assert reply.tool_calls if refusal.choice else reply.text == TEXT
    is_known = bool(refusal.choice) and protocol == "ollama"
    assert [refusal.applies(body) for body in sent()] == [True, False, False][is_known:]
    assert len(caplog.records) == (not is_known)
    last = json.dumps(sent()[-1])
    assert last.count("JSON schema") == ("schema" in refusal.settings)
    assert last.count("must reply by calling") == bool(refusal.choice)
    assert ("search" in last) == (refusal.choice == "required")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_other_schemas_are_still_enforced(connect, protocol):
    model, sent = connect(protocol, SCENARIOS["unique_items"].server(protocol), temperature=0)
    for schema in (TAGS, PLAIN):
        model.bind(schema=schema).invoke("Hi")
    assert enforces("title")(sent()[-1])
    assert all(map(has("temperature"), sent()))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_call_that_was_asked_for_and_not_made_is_an_error(connect, protocol):
    model, _ = connect(protocol, SCENARIOS["named_tool"].server(protocol, calls=False))
    with pytest.raises(ModelError, match="did not make the call"):
        model.bind_tools(TOOLS, choice="lookup").invoke("Hi")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_value_out_of_range_is_the_callers_error(connect, protocol):
    refusal = Refusal(has("temperature"), direct("temperature: range: 0..1"))
    model, sent = connect(protocol, refusal.server(protocol), temperature=1.5)
    with pytest.raises(ModelError, match=r"range: 0\.\.1"):
        model.invoke("Hi")
    assert len(sent()) == 1


def test_nothing_is_learned_from_a_request_that_fails_anyway(connect, caplog):
    refusal = Refusal(lambda body: "Rude" in str(body), direct("That is against the policy."))
    model, sent = connect("anthropic", refusal.server("anthropic"), schema=PLAIN)
    with pytest.raises(ModelError, match="against the policy"):
        model.invoke("Rude")
    model.invoke("Hi")
    assert (enforces("title")(sent()[-1]), caplog.text) == (True, "")


def test_recursive_type_keeps_its_definitions(connect):
    model, sent = connect("anthropic", SCENARIOS["top_p"].server("anthropic"), schema=Part)
    model.invoke("Hi")
    assert "parts" in str(sent()[-1]["messages"])


@pytest.mark.parametrize("protocol", ["ollama", "openai"])
@pytest.mark.parametrize(
    ("name", "details", "is_cloud"),
    [
        ("big:120b-cloud", {}, True),
        ("alias", {"remote_host": "https://ollama.com:443"}, True),
        ("cloud-atlas:7b", {}, False),
    ],
)
def test_ollamas_cloud_models_get_the_schema_in_the_prompt(
    connect, protocol, name, details, is_cloud
):
    routes = {"/api/version": {"version": "1"}, "/api/show": {"capabilities": [], **details}}
    routes |= {ollama.PATH: ollama.OK, openai.PATH: openai.OK}
    model, sent = connect(protocol, lambda seen: routes.get(seen.path), name, schema=PLAIN)
    model.invoke("Hi")
    (body,) = sent()
    assert ("title" in str(body["messages"])) == is_cloud
    assert ("title" in str(fields(body))) != is_cloud
