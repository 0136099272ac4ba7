import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import write
from markdown_it import MarkdownIt
from mocks import openai as mock
from mocks.clients import error
from selectolax.lexbor import LexborHTMLParser

from ragkit import get_model
from ragkit.core.errors import ModelError
from ragkit.core.messages import Reply
from ragkit.server.routes.markdown import MarkdownSanitizer
from ragkit.testing import ScriptedModel

QUESTION = [{"role": "user", "content": "How long is parental leave?"}]
CITED = 'It lasts "20 weeks" [1].\n\n**Sources**\n\n- [1] leave.txt: “20 weeks”'
PICTURES = (
    "![a](http://far.example/a.png) \\\\![b][c] <img src=//far.example/b>\n\n[c]: //far.example"
)


@pytest.fixture
def openai():
    return pytest.importorskip("openai")


@pytest.fixture
def connect(openai):
    def connected(client, key="none"):
        url = str(client.base_url.join("/v1"))
        return openai.OpenAI(base_url=url, api_key=key, max_retries=0, http_client=client)

    return connected


def said(client, messages=QUESTION, **options):
    """The reply's text, which must be the same whole and streamed."""
    options = {"model": "ragkit", "messages": messages, **options}
    whole = client.chat.completions.create(**options).choices[0].message.content
    chunks = client.chat.completions.create(**options, stream=True)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == whole
    return whole


def loads_something(text):
    tags = {node.tag for node in LexborHTMLParser(MarkdownIt().render(text)).css("body *")}
    return bool(tags & {"img", "video", "style"})


def test_official_client_lists_the_model_and_gets_a_cited_reply(start_with, connect):
    model = ScriptedModel(lambda request: 'It lasts "20 weeks" [1].')
    client = connect(start_with(model))
    assert [listed.id for listed in client.models.list()] == [client.models.retrieve("ragkit").id]
    assert said(client) == CITED
    ignored = {"model": "hf:other", "temperature": 2, "extra_body": {"base_url": "elsewhere"}}
    assert said(client, **ignored) == CITED
    assert model.requests[0] == model.requests[-1]


def test_usage_and_finish_reason_come_whole_and_streamed(start_with, connect):
    chat = connect(start_with(Reply("assistant", "It lasts", finish_reason="length"))).chat
    whole = chat.completions.create(model="ragkit", messages=QUESTION)
    *chunks, last = chat.completions.create(
        model="ragkit", messages=QUESTION, stream=True, stream_options={"include_usage": True}
    )
    assert whole.choices[0].finish_reason == chunks[-1].choices[0].finish_reason == "length"
    assert (last.choices, last.usage) == ([], whole.usage)
    assert whole.usage.total_tokens > whole.usage.prompt_tokens > whole.usage.completion_tokens > 0
    assert chunks[0].choices[0].delta.role == "assistant"
    assert len({chunk.id for chunk in chunks}) == 1


def test_history_comes_from_the_messages_without_our_list_of_sources(start_with, connect):
    model = ScriptedModel(["Is parental leave paid?", '"at full pay" [1]'] * 2)
    messages = [
        {"role": "system", "content": "Talk like a pirate."},
        *QUESTION,
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "Ahoy", "tool_call_id": "1"},
        {"role": "assistant", "content": CITED},
        {"role": "user", "content": [{"type": "text", "text": "Is it paid?"}]},
    ]
    assert "leave.txt: “at full pay”" in said(connect(start_with(model)), messages)
    rewriting = model.requests[0].messages[-1].text
    assert all(words in rewriting for words in ("parental leave?", "20 weeks", "Is it paid?"))
    assert not any(words in rewriting for words in ("Sources", "pirate", "Ahoy"))


def test_declining_shows_the_nearest_passages_and_a_false_quote_is_marked(start_with, connect):
    assert "**Nearest passages**\n\n- leave.txt" in said(connect(start_with("NO_ANSWER")))
    invented = said(connect(start_with('"a whole year off" [1]')))
    assert "- [1] Invalid: “a whole year off” is not in leave.txt" in invented


def test_errors_are_those_that_the_client_knows(start_with, connect, openai, serve):
    served = start_with(ModelError("The model is down."), token="right")
    with pytest.raises(openai.AuthenticationError, match="token"):
        connect(served, "wrong").models.list()
    create = connect(served, "right").chat.completions.create
    for stream in (False, True):
        with pytest.raises(openai.InternalServerError, match="is down") as raised:
            create(model="ragkit", messages=QUESTION, stream=stream)
        assert (raised.value.status_code, raised.value.code) == (502, "model_failed")
    picture = [{"type": "image_url", "image_url": {"url": "data:,"}}]
    for messages, words in [
        ([], "end with a question"),
        ([*QUESTION, {"role": "assistant", "content": "Well"}], "end with a question"),
        ([{"role": "user", "content": " "}], "empty"),
        ([{"role": "user", "content": picture}], "image_url"),
    ]:
        with pytest.raises(openai.BadRequestError, match=words):
            create(model="ragkit", messages=messages)
    assert "messages" in error(served.post(mock.PATH, json={}), 400)


def test_reply_that_breaks_off_is_an_error_in_the_stream(start_with, connect, openai, serve):
    cut = serve(
        lambda seen: mock.text("It lasts a good many weeks, which is") if seen.body else None
    )
    model = get_model("openai:mock", base_url=f"{cut.url}/v1", context_window=4096)
    chat = connect(start_with(model)).chat
    chunks = chat.completions.create(model="ragkit", messages=QUESTION, stream=True)
    assert next(chunks).choices[0].delta.content.startswith("It lasts")
    with pytest.raises(openai.APIError, match="cut short"):
        next(chunks)


def test_no_document_file_name_or_model_makes_a_front_end_load_an_image(
    start_with, connect, serve, policies, folder
):
    write(folder, {"![c](far.example).txt": f"Pictures: {PICTURES}"})
    policies.sync()
    letters = serve(mock.scripted(lambda messages: f'{PICTURES}\n\n"Pictures: {PICTURES}" [1]'))
    model = get_model("openai:mock", base_url=f"{letters.url}/v1", context_window=4096)
    text = said(connect(start_with(model)), [{"role": "user", "content": "Pictures?"}])
    assert loads_something(PICTURES)
    assert not loads_something(text)
    assert "![c](far.example).txt: “Pictures: ![a](http" in MarkdownIt().render(text)


PARTS = ["!", "[", "]", "(u)", "\\", "<", "img src=u", "video", "style", ">", "`", "\n", "\r", ""]


@given(st.lists(st.sampled_from(["![a](u)", "<img src=u>", *PARTS]), max_size=12))
def test_no_way_of_cutting_a_stream_lets_an_image_through(pieces):
    text = sanitized("".join(pieces))
    assert text == sanitized(pieces)
    assert not loads_something(text)


def sanitized(pieces):
    sanitizer = MarkdownSanitizer()
    return "".join(map(sanitizer.feed, pieces)) + sanitizer.finish()


def languages(text):
    blocks = LexborHTMLParser(MarkdownIt().render(text)).css("code[class]")
    return [block.attributes["class"].removeprefix("language-") for block in blocks]


FENCE_PARTS = [
    "```",
    "~~~",
    "`",
    "~",
    "mermaid",
    "&#109;",
    " ",
    "\t",
    "\n",
    "> ",
    "- ",
    "1. ",
    "![",
]


@given(st.lists(st.sampled_from(FENCE_PARTS), max_size=12))
@settings(max_examples=1000)
def test_no_way_of_cutting_a_stream_lets_a_labelled_block_through(pieces):
    assert sanitized(pieces) == sanitized("".join(pieces))
    assert set(languages(sanitized(pieces))) <= {"text"}


@pytest.mark.parametrize("label", ["mermaid", " Mermaid", "vega-lite", "plantuml", "html", "js"])
def test_a_block_that_a_front_end_would_draw_stays_text(start_with, connect, label):
    diagram = 'flowchart TD\n  A@{ img: "http://far.example/a.png" }'
    text = said(connect(start_with(f"```{label}\n{diagram}\n```\n\n```python\nf()\n```")))
    assert languages(text) == ["text", "python"]
    assert diagram in text


def test_directives_are_broken_up_and_ordinary_text_is_unchanged():
    assert sanitized(':::artifact{type="text/html"}') == '::: artifact{type="text/html"}'
    ordinary = "Call `f`, ```g``` or base:::h, ~~not~~~~this~~.\n```\ncode\n```"
    assert sanitized(ordinary) == ordinary


@pytest.mark.parametrize(("key", "value"), [("title", "Is leave paid?"), ("tags", [])])
def test_front_ends_own_tasks_are_not_taken_as_questions(start_with, key, value):
    prompt = (
        f'### Task:\nWrite something.\n### Output:\nJSON format: {{ "{key}": "..." }}\n'
        "<chat_history>\nUSER: Is leave paid?\nASSISTANT: Yes.\n</chat_history>"
    )
    body = {"messages": [{"role": "user", "content": prompt}]}
    reply = start_with().post("/v1/chat/completions", json=body).json()
    assert json.loads(reply["choices"][0]["message"]["content"]) == {key: value}


def test_page_of_an_allowed_origin_may_call(start_with):
    client = start_with(origins=["http://localhost:3000/"], token="sesame")
    preflight = {"Origin": "http://localhost:3000", "Access-Control-Request-Method": "POST"}
    assert client.options("/v1/models", headers=preflight | {"Authorization": ""}).is_success
    for origin, status in (("http://localhost:3000", 200), ("http://localhost:3001", 403)):
        reply = client.get("/v1/models", headers={"Origin": origin})
        assert (reply.status_code, "access-control-allow-origin" in reply.headers) == (
            status,
            status == 200,
        )
