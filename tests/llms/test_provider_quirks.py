"""What today's hosted models refuse or ask for, and what ragkit learns from that."""

import hashlib
import json

import pytest
from kit import ragkit, write
from mocks import anthropic, openai, responses
from mocks.server import Response, in_turn
from pydantic import TypeAdapter, create_model

from ragkit import Agent, ContextWindowError, Document, ModelError, Session, get_model, tool
from ragkit.chains import RefineChain, StuffChain, SummarizeChain
from ragkit.memory import Window
from ragkit.testing import ScriptedModel

POLICY = Document("Leave lasts 20 weeks. Sick leave lasts 10 days.", "leave.txt")
ASKED = {"question": "How long is leave?", "documents": [POLICY]}
LONG = Document(" ".join(f"Shelf {n} holds a box of spare parts." for n in range(2000)), "long.txt")
NO_TOOLS = (
    "Function tools with reasoning_effort are not supported for m in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)


@tool
def lookup(query: str) -> str:
    """Look a fact up."""
    return "20 weeks"


def refusal(message, status=400, **more):
    return Response({"error": {"message": message, **more}}, status)


def says(*parts):
    return openai.text(*parts) + openai.end()


@pytest.fixture
def chat(serve):
    """Makes a model whose chat completions come from a function of the body, and its server."""

    def make(reply, name="m", **settings):
        server = serve(lambda seen: reply(seen.body) if seen.path == openai.PATH else None)
        return get_model(f"openai:{name}", base_url=f"{server.url}/v1", **settings), server

    return make


@pytest.fixture
def claude(serve):
    def make(reply, listing=lambda: {"max_input_tokens": 200_000, "max_tokens": 64_000}, **more):
        routes = {anthropic.PATH: reply, "/v1/models/m": lambda _: listing()}
        server = serve(lambda seen: routes.get(seen.path, lambda _: None)(seen.body))
        return get_model("anthropic:m", base_url=server.url, **more), server

    return make


@pytest.mark.parametrize(
    "refused", [refusal(NO_TOOLS), refusal("This model is only supported in v1/responses.", 404)]
)
def test_agent_moves_to_the_responses_api_and_gives_its_reasoning_back(serve, refused):
    from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

    call = [responses.item(**responses.REASONING), responses.tool("lookup", '{"query": "x"}')]
    reply = in_turn(responses.PATH, call + responses.end(), responses.text("20") + responses.end())
    server = serve(lambda seen: refused if seen.path == openai.PATH else reply(seen))
    model = get_model("openai:m", base_url=f"{server.url}/v1", extra={"reasoning_effort": "low"})
    result = Agent(model, [lookup], system="Be brief.").invoke("How long?")
    assert (result.text, result.usage.input_tokens) == ("20", 10)
    assert len(server.sent_to(openai.PATH)) == 1
    body = server.sent_to(responses.PATH)[-1].body
    assert (body["store"], body["reasoning"]) == (False, {"effort": "low"})
    assert body["input"][2:] == [
        responses.REASONING,
        {"type": "function_call", "call_id": "t1", "name": "lookup", "arguments": '{"query": "x"}'},
        {"type": "function_call_output", "call_id": "t1", "output": "20 weeks"},
    ]
    checked = (adapter := TypeAdapter(ResponseCreateParamsStreaming)).validate_python(body)
    assert (list(checked["tools"]), set(checked)) == (body["tools"], set(body)), adapter


def test_server_without_that_api_gets_tools_with_reasoning_off(chat, caplog):
    def reply(body):
        is_refused = body.get("tools") and body.get("reasoning_effort") != "none"
        return refusal(NO_TOOLS) if is_refused else says("Hello.")

    model, server = chat(reply)
    assert [Agent(model, [lookup]).invoke("Hi").text for _ in range(2)] == ["Hello."] * 2
    model.invoke("Hi")
    efforts = [seen.body.get("reasoning_effort") for seen in server.sent_to(openai.PATH)]
    assert efforts == [None, "none", "none", None]
    assert "only with its reasoning off" in caplog.text


def test_refused_temperature_is_left_out_with_a_warning(chat, caplog):
    refused = refusal("Unsupported value: 'temperature' does not support 0 with this model.")
    model, _ = chat(lambda body: refused if "temperature" in body else says("Hi."), temperature=0)
    assert model.invoke("Hi").text == "Hi."
    assert "does not take this temperature" in caplog.text


def test_reasoning_goes_back_with_every_reply_where_that_is_demanded(chat):
    def reply(body):
        if any(m["role"] == "assistant" and "reasoning_content" not in m for m in body["messages"]):
            return refusal("The `reasoning_content` in the thinking mode must be passed back.")
        thought = openai.chunk({"reasoning_content": "hm"})
        if body["messages"][-1]["role"] == "tool":
            return [thought, *says("20 weeks")]
        return [thought, openai.tool('{"query": "x"}', "lookup", "t1", 0), *openai.end()]

    session = Session(Agent(chat(reply)[0], [lookup]))
    assert [session.invoke(text).text for text in "ab"] == ["20 weeks"] * 2


def test_reasoning_details_go_back_joined_and_an_upstreams_error_is_shown(chat):
    kind = {"type": "reasoning.text", "index": 0}
    sealed = {"type": "reasoning.encrypted", "data": "sealed", "index": 1}
    parts = [
        kind | {"text": "Let me "},
        kind | {"text": "look."},
        kind | {"signature": "s"},
        sealed,
    ]
    call = [openai.chunk({"reasoning_details": [part]}) for part in parts]
    call += [openai.tool('{"query": "x"}', "lookup", "t1", 0), *openai.end()]
    raw = json.dumps({"error": {"message": "The region is closed"}})
    replies = iter([call, refusal("Provider returned error", metadata={"raw": raw})])
    model, server = chat(lambda _: next(replies))
    with pytest.raises(ModelError, match="Provider returned error: The region is closed"):
        Agent(model, [lookup]).invoke("a")
    sent = server.sent_to(openai.PATH)[-1].body["messages"][1]["reasoning_details"]
    assert sent == [kind | {"text": "Let me look.", "signature": "s"}, sealed]


def test_think_tag_that_the_template_opened_is_no_part_of_the_answer(chat):
    parts = ['Not "Sick leave lasts 10 days" [1].\n</th', "ink>\n\n", '"Leave lasts 20 weeks" [1]']
    chain = StuffChain(chat(lambda _: says(*parts))[0])
    answer = chain.invoke(ASKED)
    assert (answer.text, len(answer.citations)) == (parts[2], 1)
    assert "".join(chain.stream(ASKED)) == parts[2]
    assert "".join(chat(lambda _: says(*parts), "Qwen3-4B-Thinking")[0].stream("Hi")) == parts[2]
    spoken_of = "It ends with </think> and then answers."
    for name in ("m", "DeepSeek-R1"):
        assert chat(lambda _: says("Plain."), name)[0].invoke("Hi").text == "Plain."
    assert chat(lambda _: says(spoken_of))[0].invoke("Hi").text == spoken_of


def test_small_model_that_thinks_first_gets_room_for_it(chat):
    def reply(body):
        thought = openai.chunk({"reasoning_content": "hm"})
        return [thought, *(says("20 weeks") if body["max_tokens"] > 512 else openai.end("length"))]

    model, server = chat(reply, style="small")
    for _ in range(2):
        assert (StuffChain(model).invoke(ASKED).text, StuffChain(model).model) == (
            "20 weeks",
            model,
        )
    assert [seen.body["max_tokens"] for seen in server.sent_to(openai.PATH)] == [512, 4096, 4096]


def test_content_may_be_a_list_of_parts(chat):
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}
    model, _ = chat(lambda _: says([thinking], [{"type": "text", "text": "20 "}], "weeks"))
    assert model.invoke("Hi").text == "20 weeks"


def test_unknown_window_is_taken_to_be_large(chat):
    model, server = chat(lambda _: says("Spare parts. [1]"), max_tokens=4096)
    SummarizeChain(model).invoke(LONG)
    assert len(server.sent_to(openai.PATH)) == 1


@pytest.mark.parametrize(
    "message",
    [
        "This model's maximum context length is 8,192 tokens. However, you requested 30000.",
        "prompt is too long: 30000 tokens > 8192 maximum",
        "The input token count (30000) exceeds the maximum number of tokens allowed (8192).",
        "Range of input length should be [1, 8192]",
        "The number of tokens to keep is greater than the context length (n_keep: 9, n_ctx: 8192)",
        "Prompt contains 30000 tokens, too large for model with 8192 maximum context length",
    ],
)
def test_window_is_learned_from_a_refusal(chat, message):
    def reply(body):
        return refusal(message) if len(str(body["messages"])) > 4 * 8192 else says("Parts. [1]")

    model, _ = chat(reply)
    assert SummarizeChain(model).invoke(LONG).text == "Parts. [1]"
    assert model.context_window == 8192


def test_chain_finds_a_window_that_the_refusal_does_not_tell(chat):
    refused = refusal("The number of tokens to keep is greater than the context length.")
    model, _ = chat(lambda body: refused if len(str(body)) > 8000 else says("Parts. [1]"))
    assert SummarizeChain(model).invoke(LONG).text == "Parts. [1]"
    with pytest.raises(ContextWindowError):
        model.invoke(LONG.text)


def test_wait_in_the_body_of_a_rate_limit_is_kept(chat, waits):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "37s"}]
    replies = iter([refusal("Quota exceeded.", 429, details=details)] * 4 + [says("Hi.")])
    assert chat(lambda _: next(replies))[0].invoke("Hi").text == "Hi."
    assert waits == [37] * 4


def test_summary_that_failed_goes_on_from_its_finished_calls():
    def reply(request):
        if len(model.requests) == 4:
            raise ModelError("The server is down.")
        return "Parts. [1]"

    model = ScriptedModel(reply, context_window=4000, concurrency=1)
    with pytest.raises(ModelError):
        (chain := SummarizeChain(model)).invoke(LONG)
    assert chain.invoke(LONG).text == "Parts. [1]"
    prompts = [request.text for request in model.requests]
    assert len(prompts) == len(set(prompts)) + 1


def test_claude_gets_only_the_thinking_of_the_turn_under_way(claude):
    def seal(body, count):
        turns = body["messages"][:count]
        before = [[block for block in it["content"] if block["type"] != "thinking"] for it in turns]
        return hashlib.sha256(json.dumps(before).encode()).hexdigest()

    def reply(body):
        for place, message in enumerate(turns := body["messages"]):
            first = message["content"][0]
            if first["type"] == "thinking" and first["signature"] != seal(body, place):
                return refusal("Invalid `signature` in `thinking` block.")
        block = {"type": "thinking", "thinking": "", "signature": seal(body, len(turns))}
        thought = anthropic.event("content_block_start", index=9, content_block=block)
        if turns[-1]["content"][0]["type"] != "tool_result":
            return [thought, *anthropic.tool(1, "lookup", '{"query": "x"}'), *anthropic.end()]
        assert turns[-2]["content"][0]["type"] == "thinking"
        return [thought, *anthropic.text("Hello."), *anthropic.end()]

    model, server = claude(reply)
    session = Session(Agent(model, [lookup]), memory=Window(5))
    assert [session.invoke(f"Turn {n}").text for n in range(3)] == ["Hello."] * 3
    assert len(server.sent_to(anthropic.PATH)) == 6


def test_claudes_own_cap_and_window_outlast_an_overloaded_server(claude):
    listings = iter(
        [refusal("Overloaded", 529), {"max_input_tokens": 200_000, "max_tokens": 64_000}]
    )
    model, server = claude(lambda _: anthropic.OK, lambda: next(listings))
    assert model.context_window < model.context_window == 200_000
    model.invoke("Hi")
    assert server.sent_to(anthropic.PATH)[0].body["max_tokens"] == 64_000


@pytest.mark.parametrize(("fields", "is_enforced"), [(16, True), (17, False)])
def test_claude_enforces_a_schema_with_up_to_sixteen_nullable_fields(claude, fields, is_enforced):
    def reply(body):
        is_too_wide = str(body["output_config"]).count("anyOf") > 16
        return refusal("Too many union types.") if is_too_wide else anthropic.OK

    schema = create_model("Record", **{f"f{n}": (str | None, None) for n in range(fields)})
    model, server = claude(reply, schema=schema, extra={"output_config": {"effort": "low"}})
    model.invoke("Hi")
    body = server.sent_to(anthropic.PATH)[-1].body
    assert body["output_config"].keys() == {"effort"} | ({"format"} if is_enforced else set())
    assert ("JSON schema" in str(body["messages"])) != is_enforced


def test_embedder_has_its_own_address_or_says_which_it_uses(serve, folder, monkeypatch):
    def respond(seen):
        if seen.path == "/v1/embeddings":
            return {
                "data": [{"index": n, "embedding": [1, 2]} for n in range(len(seen.body["input"]))]
            }
        return says("20 weeks [1]") if seen.path == openai.PATH else None

    default, named = serve(respond), serve(respond)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{default.url}/v1")
    command = ["ask", write(folder, {"a.txt": POLICY.text}), "How long?", "--no-rerank"]
    command += ["--model", "openai:m", "--base-url", f"{named.url}/v1", "--embedder", "openai:e"]
    ragkit(*command, "--embedder-base-url", f"{named.url}/v1")
    assert (default.seen, bool(named.sent_to("/v1/embeddings"))) == ([], True)
    assert f"text goes to {default.url}/v1" in ragkit(*command).stderr


def test_models_own_timeout_is_not_the_agents_limit():
    with pytest.raises(TimeoutError, match="the model's"):
        Agent(ScriptedModel([TimeoutError("the model's")]), max_seconds=600).invoke("Hi")


def test_statement_of_a_passage_is_no_refusal():
    text = "No information is shared with third parties."
    for document, abstained in ((Document(text, "privacy.txt"), False), (POLICY, True)):
        asked = {"question": "What is shared?", "documents": [document]}
        assert StuffChain(ScriptedModel([text])).invoke(asked).abstained == abstained


def test_refine_keeps_its_answer_over_a_remark_in_new_words():
    remark = "There is nothing in this passage that would alter what I said before."
    documents = [POLICY, Document("The shelf is empty.", "shelf.txt")]
    chain = RefineChain(ScriptedModel(["20 weeks", remark]))
    assert chain.invoke(ASKED | {"documents": documents}).text == "20 weeks"
