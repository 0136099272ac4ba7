import hashlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import write
from mocks.server import Response

from ragkit import ConfigError, LoadError, Message
from ragkit.prompts import (
    ChatPromptTemplate,
    FewShotChatPromptTemplate,
    FewShotPromptTemplate,
    MessagesPlaceholder,
    PromptHub,
    PromptSelector,
    PromptTemplate,
    load_prompt,
)
from ragkit.prompts.serialization import dumps, loads

SHOTS = [{"x": "no"}, {"x": "1.10"}]


def test_a_pinned_version_outlasts_a_new_one(tmp_path):
    hub = PromptHub(tmp_path)
    assert [hub.save("greet", f"{word} {{x}}") for word in ("Hi", "Hello", "Hello")] == [1, 2, 2]
    assert (hub.load("greet", 1).format(x=1), hub.load("greet").format(x=1)) == ("Hi 1", "Hello 1")
    assert (tmp_path / "greet" / "1.yaml").read_text() == "template: Hi {x}\n"


def test_writers_at_once_each_get_a_version(tmp_path):
    hub = PromptHub(tmp_path)
    with ThreadPoolExecutor(6) as pool:
        versions = list(pool.map(lambda n: hub.save("p", f"Text {n}"), range(12)))
    assert [hub.load("p", v).format() for v in versions] == [f"Text {n}" for n in range(12)]
    assert hub.versions("p") == list(range(1, 13))


@pytest.mark.parametrize(
    "prompt",
    [
        PromptTemplate("{{x}} {{>p}}", template_format="mustache", partials={"p": "!"}),
        PromptTemplate("{x} {y}").partial(y="null"),
        ChatPromptTemplate(
            [("system", "A\n {x}\n"), MessagesPlaceholder("h", optional=True), Message("ai", "{y}")]
        ),
        ChatPromptTemplate(
            [FewShotChatPromptTemplate("{x}?", SHOTS), ("ai", "{{x}}")], template_format="mustache"
        ),
        FewShotPromptTemplate("{x}", SHOTS, prefix="Go", suffix="{x}", separator="\n"),
        PromptSelector("A {x}", small="B {x}"),
    ],
)
def test_each_kind_of_prompt_comes_back_the_same(prompt):
    loaded = loads(dumps(prompt).encode(), "file")
    assert loaded.format_messages(x="it") == prompt.format_messages(x="it")
    assert dumps(loaded) == dumps(prompt)


@given(st.text())
def test_any_text_comes_back_the_same(text):
    prompt = PromptTemplate("{x}").partial(x=text)
    assert loads(dumps(prompt).encode(), "file").partial_variables == {"x": text}


@pytest.mark.parametrize(
    "text",
    [
        "just words",
        "template: [",
        "tempalte: x",
        "template: x\nmore: y",
        "!!python/object/apply:os.getcwd []",
        "",
    ],
)
def test_a_faulty_file_is_named(tmp_path, text):
    with pytest.raises(LoadError, match=r"1\.yaml is no prompt file"):
        PromptHub(write(tmp_path, {"p/1.yaml": text})).load("p")


def test_what_is_not_there_or_cannot_be_saved_is_named(tmp_path):
    with pytest.raises(LoadError, match="It has: answer, "):
        load_prompt("absent")
    with pytest.raises(LoadError, match="no version 9"):
        load_prompt("answer", 9)
    with pytest.raises(ConfigError, match="name"):
        PromptHub(tmp_path).save("../out", "x")
    with pytest.raises(ConfigError, match="only text"):
        PromptHub(tmp_path).save("p", PromptTemplate("{x}").partial(x=str))


@pytest.mark.parametrize(
    "name", sorted({*PromptHub().names()} - {"follow-up"})
)  # asked of chat models only
def test_each_built_in_prompt_has_all_three_styles(name):
    prompts = load_prompt(name).prompts
    assert list(prompts)[:3] == ["chat", "completion", "small"]
    assert len({frozenset(prompt.input_variables) for prompt in prompts.values()}) == 1


def test_a_url_must_be_pinned_and_must_match(serve):
    data = b"template: Hi {x}"
    server = serve(lambda seen: data)
    assert load_prompt(server.url, sha256=hashlib.sha256(data).hexdigest()).format(x=1) == "Hi 1"
    with pytest.raises(LoadError, match="has changed"):
        load_prompt(server.url, sha256="0" * 64)
    with pytest.raises(ConfigError, match="sha256="):
        load_prompt(server.url)
    assert len(server.seen) == 2


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (Response(b"x" * 1_000_001), "is over 1 MB"),
        (Response(b"x" * 1_000_001, 404), "gave HTTP 404"),
        (Response(status=302, headers={"Location": "/again"}), "redirects more than 10 times"),
    ],
)
def test_a_url_that_gives_no_prompt_says_why(serve, reply, problem):
    with pytest.raises(LoadError, match=problem):
        load_prompt(serve(lambda seen: reply).url, sha256="0" * 64)
