"""What every model has, whoever provides it."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from mocks.server import Response

from ragkit import ConfigError, Document, Message, ModelError, StoreError, get_model
from ragkit.chains import StuffChain
from ragkit.llms import FlaggedError, Model, Moderation, Reply, ToolCall, TransientError
from ragkit.prompts import PromptTemplate
from ragkit.testing import ScriptedModel


class Pieces(Model):
    def generate(self, request):
        yield from request.extra["pieces"]


@given(st.lists(st.text("ab\n", max_size=4)), st.lists(st.text("ab\n", min_size=1), max_size=1))
def test_a_stop_sequence_ends_the_text_however_it_is_cut_up(pieces, stops):
    model, whole = Pieces("own", extra={"pieces": pieces}, stop=stops), "".join(pieces)
    expected = whole.split(stops[0])[0] if stops else whole
    assert "".join(model.stream("Hi")) == model.invoke("Hi").text == expected


def test_the_default_model_comes_from_the_environment(monkeypatch):
    with pytest.raises(ConfigError, match="RAGKIT_MODEL"):
        get_model()
    monkeypatch.setenv("RAGKIT_MODEL", "ollama:llama3:8b-instruct")
    assert get_model().name == "ollama:llama3:8b-instruct"


@pytest.mark.parametrize(
    ("name", "settings", "words"),
    [
        ("llama3", {}, "PROVIDER:NAME"),
        ("ollama:", {}, "PROVIDER:NAME"),
        ("ollama:m", {"top_p": 1}, "extra="),
        ("ollama:m", {"stop": [""]}, "stop"),
        ("ollama:m", {"context_window": 0}, "context_window"),
        ("ollama:m", {"timeout": -1}, "timeout"),
        ("ollama:m", {"style": "big"}, "style"),
        ("ollama:m", {"api_key": "a\nb"}, "line break"),
        ("openai:m", {"base_url": "localhost:8000"}, "base URL"),
    ],
)
def test_a_wrong_setting_is_named(name, settings, words):
    with pytest.raises(ConfigError, match=words):
        get_model(name, **settings)


@pytest.mark.parametrize("prompt", [[], {"input": "Hi"}, [("robot", "Hi")], ["Hi"], 3])
def test_what_is_no_prompt_is_refused(prompt):
    with pytest.raises(ConfigError):
        ScriptedModel(["x"]).invoke(prompt)


def test_a_reply_at_its_token_limit_is_marked_and_warned_of(caplog):
    reply = ScriptedModel([Reply("ai", "The fee is", finish_reason="length")]).invoke("Hi")
    assert (reply.finish_reason, reply.usage.estimated) == ("length", True)
    assert "ended early" in caplog.text


def test_the_fallback_takes_over_and_the_answer_says_so(waits):
    spare = ScriptedModel(["Ten [1]"])
    model = ScriptedModel([TransientError("It is down.")] * 3, fallback=spare).bind(stop="END")
    answer = StuffChain(model).invoke({"question": "Fee?", "documents": [Document("Ten.")]})
    assert (answer.text, answer.warnings) == (
        "Ten [1]",
        ["It is down. scripted was asked instead."],
    )
    assert (len(model.requests), spare.requests[0].stop) == (3, ("END",))


def test_a_call_made_while_reading_a_stream_does_not_wait_for_it():
    model = ScriptedModel(["a b", "c", "d"], concurrency=1)
    assert [model.invoke(piece).text for piece in model.stream("Hi")] == ["c", "d"]


def test_the_cache_serves_whole_replies_to_the_same_request_alone(tmp_path):
    path = tmp_path / "new" / "cache.db"
    first = Message("ai", "One", tool_calls=[ToolCall("f", {"a": 1})])
    model = ScriptedModel([ModelError("cut"), first, "Two", "Three"], cache=path)
    with pytest.raises(ModelError):
        model.invoke("A secret")
    reply = model.invoke("A secret")
    again = ScriptedModel([], cache=path).invoke("A secret")
    assert (again.text, again.tool_calls, again.usage.calls) == ("One", reply.tool_calls, 0)
    assert list(model.stream("A secret")) == ["One"]
    assert (model.bind(temperature=1).invoke("A secret").text, model.invoke("B").text) == (
        "Two",
        "Three",
    )


def test_the_cache_holds_no_text_that_can_be_read_without_the_prompt(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "cache.db")) as db, db:  # as of version 0.1
        db.execute("CREATE TABLE ragkit_replies (key BLOB PRIMARY KEY, reply TEXT)")
        db.execute("INSERT INTO ragkit_replies VALUES ('key', 'It was quokkapox.')")
    ScriptedModel(["It is quokkapox."], cache=path).invoke("The illness is quokkapox. Which is it?")
    assert not any(b"quokkapox" in file.read_bytes() for file in tmp_path.iterdir())


def test_a_cache_file_that_is_no_database_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("Mine. " * 50)
    with pytest.raises(StoreError, match="reply cache"):
        ScriptedModel([], cache=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "Mine. " * 50


def test_a_script_that_runs_out_says_so():
    with pytest.raises(ModelError, match="no reply for call 1"):
        ScriptedModel([]).invoke("Hi")


@pytest.fixture
def moderation(serve):
    def respond(seen):
        bad = "poison" in seen.body["input"]
        scores = {"category_scores": {"violence": 0.9, "illicit": None}}
        return {
            "results": [{"flagged": bad, "categories": {"violence": bad, "illicit": None}} | scores]
        }

    return Moderation(base_url=serve(respond).url)


def test_flagged_input_never_reaches_the_model(moderation):
    model = ScriptedModel(["Fine."])
    chain = moderation.guard(PromptTemplate("{a}") | model)
    with pytest.raises(FlaggedError, match="violence"):
        chain.invoke({"a": ["deep", {"down": "poison"}]})
    assert model.requests == []
    assert chain.invoke({"a": "tea"}).text == "Fine."


def test_flagged_output_is_not_streamed(moderation):
    chain, pieces = moderation.guard(ScriptedModel(["Take the poison.", "Take tea."])), []
    with pytest.raises(FlaggedError):
        pieces.extend(chain.stream("Hi"))
    assert (pieces, list(chain.stream("Hi"))) == ([], ["Take tea."])


@pytest.mark.parametrize("response", [Response(status=500), {"results": []}, {"results": [{}]}])
def test_nothing_passes_when_moderation_fails(serve, waits, response):
    model = ScriptedModel(["x"])
    with pytest.raises(ModelError):
        (Moderation(base_url=serve(lambda seen: response).url) | model).invoke("Hi")
    assert model.requests == []


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        (["\n<th", "ink>Hm </th", "ink>", "\n", "Yes"], "Yes"),
        (["<think>Hm"], ""),
        (["<t", "d>"], "<td>"),
        (["<t"], "<t"),
    ],
)
def test_reasoning_between_tags_is_no_part_of_the_text(pieces, text):
    assert "".join(Pieces("own", extra={"pieces": pieces}).stream("Hi")) == text


def test_a_stream_that_is_not_being_read_holds_no_slot():
    model = ScriptedModel(lambda request: "a b", concurrency=1)
    stream = model.stream("Hi")
    assert (next(stream), len(model.batch(["x", "y"])), next(stream)) == ("a", 2, " b")
