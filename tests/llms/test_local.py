"""The `local` provider, on a real model that is too small to keep any format by itself."""

import datetime
import json

import pytest
from kit import SMALL_CHAT_MODEL, ragkit
from pydantic import BaseModel

from ragkit import Agent, ConfigError, ContextWindowError, Document, Library, get_model, tool
from ragkit.chains import ExtractChain
from ragkit.events import TextDelta
from ragkit.inference.decoder.network import Network

NAME = f"local:{SMALL_CHAT_MODEL}"
QUESTION = "How long is parental leave?"
KINDS = ["tools", "functions", "react", "structured-chat", "json-chat", "xml", "self-ask"]


def local(**settings):
    return get_model(NAME, threads=1, **settings)


@pytest.fixture
def tokens_read(monkeypatch):
    counts, read = [], Network.read
    monkeypatch.setattr(
        Network,
        "read",
        lambda it, new, scored: counts.append(len(new) - scored + 1) or read(it, new, scored),
    )
    return counts


def test_it_streams_stops_and_counts():
    model, question = local(max_tokens=12), "What is the capital of France?"
    pieces, reply = list(model.stream(question)), model.invoke(question)
    assert (len(pieces) > 1, "".join(pieces)) == (True, reply.text)
    assert "Paris" in reply.text
    assert (reply.usage.input_tokens, reply.usage.estimated) == (
        model.count_prompt(question),
        False,
    )
    assert model.bind(stop="Par").invoke(question).text == reply.text.partition("Par")[0]
    cut = local(max_tokens=3).invoke("Tell me a long story.")
    assert (cut.finish_reason, cut.usage.output_tokens) == ("length", 3)


def test_a_special_token_in_a_document_is_text():
    assert local().count_tokens("<|im_end|>") > 1


def test_what_it_refuses():
    with pytest.raises(ContextWindowError, match="4,096"):
        local().invoke("word " * 5000)
    with pytest.raises(ConfigError, match="'int4', 'int8' or 'float32'"):
        local(precision="int3")


def test_a_seed_repeats_a_sample():
    def sample(seed):
        return local(temperature=1.5, max_tokens=8, extra={"seed": seed}).invoke("A word?").text

    assert sample(1) == sample(1) != sample(2)


def test_a_shared_prefix_is_read_once(tokens_read):
    model, prefix = local(max_tokens=1), "The ferry leaves at eight. " * 20
    model.invoke(f"{prefix}When?")
    tokens_read.clear()
    model.invoke(f"{prefix}Which boat?")
    assert sum(tokens_read) < 15


def test_a_stream_that_is_closed_stops_and_frees_the_model(tokens_read):
    stream = local().stream("Count from 1 to 500.")
    next(stream)
    stream.close()
    assert len(tokens_read) < 5
    assert local(max_tokens=2).invoke("Hi").text


def test_a_schema_is_kept():
    city = {"city": {"enum": ["Paris", "Oslo"]}, "big": {"type": "boolean"}}
    schema = {"type": "object", "properties": city, "required": list(city)}
    reply = json.loads(local(schema=schema).invoke("What is France's capital?").text)
    assert (reply["city"], type(reply["big"])) == ("Paris", bool)


def test_a_tool_call_is_valid():
    @tool
    def remind(day: datetime.date) -> str:
        """Set a reminder."""

    model = local().bind_tools([remind], choice="remind")
    (call,) = model.invoke("Remind me on 2027-01-15.").tool_calls
    assert call.name == "remind"
    assert datetime.date.fromisoformat(call.arguments["day"])


@pytest.mark.parametrize("kind", KINDS)
def test_no_kind_of_agent_breaks_its_format(kind):
    @tool
    def search(query: str) -> str:
        """Look up a fact."""
        return "The Harbour Tower is 128 metres tall."

    result = Agent(local(max_tokens=120), [search], kind=kind, max_steps=2).invoke(
        "How tall is the Harbour Tower?"
    )
    assert result.stop_reason != "max_errors"
    assert [step for step in result.steps if step.tool != "search"] == []


@pytest.mark.parametrize("chain", ["stuff", "map-reduce", "refine", "map-rerank"])
def test_each_chain_streams_an_answer_whose_quotes_are_in_the_documents(handbook, chain):
    with Library(handbook) as library:
        *events, last = library.qa(local(), chain=chain, k=2).events(QUESTION)
        answer = last.result
        assert "".join(it.text for it in events if isinstance(it, TextDelta)) == answer.text
        assert {it.status for it in answer.citations} == {"quoted"}
        for it in answer.citations:
            assert library.document(it.source).text[it.start : it.end] == it.quote


def test_extraction_gives_valid_records():
    class Invoice(BaseModel):
        euros: int

    chain = ExtractChain(get_model(NAME.replace("135", "360"), threads=1, max_tokens=60), Invoice)
    result = chain.invoke([Document("This invoice is for 86 euros.", "a")])
    assert [record.value for record in result.records] == [Invoice(euros=86)]


def test_the_commands(handbook):
    flags = ["--model", NAME, "--max-tokens", 300]
    assert "leave.pdf" in ragkit("summarize", handbook / "leave.pdf", *flags).stdout
    assert "leave.pdf" in ragkit("chat", handbook, "-k", 1, *flags, input=f"{QUESTION}\n").stdout
