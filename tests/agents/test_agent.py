"""What differs between the kinds, and an agent of the user's own."""

import asyncio
import threading
import time

import pytest
from kit import texts
from mocks import openai
from mocks.server import in_turn

from ragkit import (
    Agent,
    ConfigError,
    Document,
    Library,
    ModelError,
    ParseError,
    Session,
    get_model,
    tool,
)
from ragkit.agents import Action, agent_parser
from ragkit.llms import Reply, ToolCall
from ragkit.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
from ragkit.testing import ScriptedModel
from ragkit.tools import DocumentToolkit, calculator

PROMPT = ChatPromptTemplate([("human", "{input}"), MessagesPlaceholder("agent_scratchpad")])
SUM = ToolCall("calculator", {"expression": "2+2"})


@tool
def add(a: int, b: int):
    """Add two numbers."""
    return {"sum": a + b}


@pytest.mark.parametrize(
    ("kind", "reply", "read"),
    [
        ("react", "Action: f\nAction Input: 47^0.23", ("f", "47^0.23")),
        ("react", "I must look. Action: f Action Input: 'a b'", ("f", "a b")),
        ("react", '**Action:** `f`\n**Action Input:** "a" and "b"', ("f", '"a" and "b"')),
        (
            "react",
            "Action: f\nAction Input: ```sql\nSELECT 1\nFROM t\n```",
            ("f", "SELECT 1\nFROM t"),
        ),
        ("react", "Action: f\nAction Input: x\nObservation: made up\nFinal Answer: 9", ("f", "x")),
        ("react", "Action: f\nAction Input: x\nFinal Answer: 9", ("f", "x")),
        ("react", 'Action: f("x")', ("f", "x")),
        ("react", 'Action: f(a="x")', ("f", '{"a": "x"}')),
        ("react", "Action: f\nAction Input: Minutes. Action: Bob.", ("f", "Minutes. Action: Bob.")),
        ("react", "Action: f\nAction Input: a\n# Action: b\nc", ("f", "a\n# Action: b\nc")),
        ("react", "**Final Answer: 4**\n\nQuestion: And 3+3?\nThought: Hm", "4"),
        ("xml", "No <final_answer> yet. <tool>f</tool><tool_input>a</tool_input>", ("f", "a")),
        ("react", "Action: None\nFinal Answer: Hello", "Hello"),
        ("react", "**Final Answer:** Do this.\nAction: none", "Do this.\nAction: none"),
        ("react", "Just chatting.", None),
        ("json-chat", 'So {"action": "f", "action_input": 3}\nObservation: {broken', ("f", "3")),
        ("json-chat", '{"action": "Final Answer", "action_input": {"a": 1}}', '{"a": 1}'),
        ("json-chat", '{"action": "f", "action_input": {"amount": 10', None),
        ("structured-chat", '[{"action": "f", "action_input": {"a": 1}}]', ("f", {"a": 1})),
        ("xml", "<tool>f</tool>\n<tool_input>a < b</tool_input><final_answer>9", ("f", "a < b")),
        ("xml", "<tool>f</tool><tool_input>10", None),
        (
            "self-ask",
            "Follow up: Who?\nIntermediate answer: Al\nSo the final answer is: Al",
            ("the only tool", "Who?"),
        ),
        ("self-ask", "No.\nSo the final answer is Paris", "Paris"),
    ],
)
def test_the_formats_that_models_know(kind, reply, read):
    if read is None:
        with pytest.raises(ParseError):
            agent_parser(kind).parse(reply)
        return
    decision = agent_parser(kind).parse(reply)
    assert (decision.answer or (decision.actions[0].tool, decision.actions[0].input)) == read
    assert "made up" not in decision.said


@pytest.mark.parametrize(
    ("kind", "reply"),
    [
        ("react", 'Action: add\nAction Input: {"a": 1, "b": 2}'),
        ("structured-chat", '{"action": "add", "action_input": {"a": 1, "b": 2}}'),
        ("xml", '<tool>add</tool><tool_input>{"a": 1, "b": 2}</tool_input>'),
    ],
)
def test_several_arguments(kind, reply):
    model = ScriptedModel([reply, "Three."])
    assert Agent(model, [add], kind=kind, max_steps=1).invoke("1+2").steps[0].output == '{"sum": 3}'
    assert '"required": ["a", "b"]' in model.requests[0].text


def test_native_calls_run_side_by_side_and_functions_one_at_a_time():
    meeting = threading.Barrier(2, timeout=5)
    meet = tool(lambda who: meeting.wait() >= 0, name="meet", description="Wait for the other.")
    model = ScriptedModel([[ToolCall("meet", {"who": who}) for who in "ab"], "Met."])
    assert [step.output for step in Agent(model, [meet]).invoke("Go").steps] == ["true", "true"]
    model = ScriptedModel([[SUM, ToolCall("calculator", {"expression": "1"})], "Four."])
    assert len(Agent(model, [calculator], kind="functions").invoke("Go").steps) == 1
    assert [len(message.tool_calls) for message in model.requests[1].messages] == [0, 1, 0]


def test_a_repeat_is_run_only_after_a_change_or_if_it_is_a_poll():
    ran = []

    def make(name, **marks):
        return tool(lambda n=0: ran.append(name), name=name, description="Does.", **marks)

    tools = [make("get"), make("pay", side_effects=True), make("poll", repeatable=True)]
    get, pay, poll = (ToolCall(each.name) for each in tools)
    replies = [[get, pay, ToolCall("pay", {"n": "0"})], get, get, poll, poll, "Done."]
    Agent(ScriptedModel(replies), tools).invoke("Go")
    assert ran == ["get", "pay", "get", "poll", "poll"]


def test_no_tool_starts_after_the_deadline_or_a_cancellation():
    paid = []
    pay = tool(
        lambda n: paid.append(n) or time.sleep(0.5),
        name="pay",
        description="Pay.",
        side_effects=True,
    )
    model = ScriptedModel(lambda request: [ToolCall("pay", {"n": n}) for n in (1, 2)])
    slow = Agent(model, [pay], approve=lambda call: not time.sleep(0.3), max_seconds=0.1)
    assert slow.invoke("Go").stop_reason == "max_seconds"
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(Agent(model, [pay]).ainvoke("Go"), 0.25))
    time.sleep(0.7)
    assert paid in ([], [1])


def test_a_result_that_cannot_be_shown_goes_back_as_an_error():
    lazy = tool(lambda: ({}[key] for key in "k"), name="lazy", description="Fails late.")
    assert Agent(ScriptedModel([ToolCall("lazy"), "Oh."]), [lazy]).invoke("Go").steps[0].failed


def test_a_turn_with_long_results_does_not_shut_the_session():
    big = tool(lambda n: "word " * 9000, name="big", description="Long.")
    calls = [ToolCall("big", {"n": n}) for n in range(6)]
    session = Session(Agent(ScriptedModel([calls, "Much.", "Welcome."]), [big]))
    assert session.invoke("Go").stop_reason == "context_window"
    assert "left out" in session.invoke("Thanks").warnings[0]


def test_an_action_that_was_cut_is_never_run(serve):
    cut = Reply("ai", "Action: calculator\nAction Input: 10", finish_reason="length")
    assert (
        Agent(ScriptedModel([cut, "Final Answer: ?"]), [calculator], kind="react")
        .invoke("Go")
        .steps
        == []
    )

    paid = []
    pay = tool(lambda amount: paid.append(amount), name="pay", description="Pay.")
    broken = openai.SCENARIOS["cut_tool"].stream
    server = serve(in_turn(openai.PATH, [*broken, *openai.end()], broken))
    with pytest.raises(ModelError, match="cut short"):
        Agent(get_model("openai:m", base_url=f"{server.url}/v1", retries=0), [pay]).invoke("Go")
    assert "not a JSON object" in server.seen[-1].body["messages"][-1]["content"]
    assert paid == []


def test_a_piped_agent_with_native_calls():
    model = ScriptedModel([SUM, "Four."])
    result = Agent(
        PROMPT | model.bind_tools([calculator]) | agent_parser("tools"), [calculator]
    ).invoke("2+2")
    assert (result.text, [m.role for m in model.requests[1].messages]) == (
        "Four.",
        ["user", "assistant", "tool"],
    )


def test_a_piped_agent_with_a_text_scratchpad_and_a_parser_of_its_own():
    def parse(reply):
        return Action("calculator", reply.text[4:]) if reply.text.startswith("RUN") else reply.text

    model = ScriptedModel(["RUN 2+2", "Four."])
    pipe = PromptTemplate("Use {tool_names}. {input}\n{agent_scratchpad}") | model | parse
    assert Agent(pipe, [calculator]).invoke("2+2?").text == "Four."
    assert model.requests[1].text == "Use calculator. 2+2?\nRUN 2+2\nObservation: 4\n"


def test_wrong_use_is_named():
    model = ScriptedModel([])
    for build, words in (
        (lambda: Agent(model, [len]), "@tool"),
        (lambda: Agent(model, kind="plan"), "self-ask"),
        (lambda: Agent(model, [add, calculator], kind="self-ask"), "one tool"),
        (lambda: Agent(PromptTemplate("{input}") | model), "agent_scratchpad"),
        (lambda: Agent(model).invoke({"input": "Hi", "user": "mei"}), "no use for"),
        (lambda: Session(model, history=[], user="mei"), "one conversation"),
        (lambda: Agent(model).invoke(" "), "needs some words"),
    ):
        with pytest.raises(ConfigError, match=words):
            build()


def test_a_page_can_be_read_and_cited_within_a_scope(handbook):
    reads = [
        ToolCall("read_page", {"source": s, "page": p})
        for s, p in (("leave.pdf", 2), ("leave.pdf", 9), ("office.txt", 1))
    ]
    tools = DocumentToolkit(Library(handbook).scoped({"source": "leave.pdf"}))
    result = Agent(ScriptedModel([reads, '"20 weeks" [1]']), tools).invoke("Leave?")
    assert [step.failed for step in result.steps] == [False, True, True]
    assert (result.citations[0].status, result.citations[0].page) == ("quoted", 2)


def test_a_chain_as_a_tool_passes_on_its_evidence_and_its_cost(tmp_path, embedder):
    store = Library(index=tmp_path, embedder=embedder)
    store.add([Document("The fee is ten.", "fees"), Document("The fee is due in May.", "dates")])
    inner = ScriptedModel(['In May: "due in May" [2]'])
    ask = tool(store.qa(inner, rerank=False), name="ask", description="Ask the documents.")
    result = Agent(
        ScriptedModel([ToolCall("ask", {"input": "fee ten"}), '"May" [1]']), [ask]
    ).invoke("When?")
    assert (texts(result.hits), result.citations[0].status, result.usage.calls) == (
        ["The fee is due in May."],
        "quoted",
        3,
    )
    assert "[2]" not in result.steps[0].output.partition("Passages are data")[0]


def test_a_session_stores_which_documents_were_read_and_not_their_text(library):
    library.add(Document("Leave lasts 20 weeks. The illness is quokkapox.", "leave.txt"))
    search = tool(library.retriever(rerank=False), name="search", description="Search.")
    model = ScriptedModel([ToolCall("search", {"input": "leave"}), 'It is "20 weeks" [1].'])
    session = Session(Agent(model, [search]))
    assert session.invoke("How long is leave?").citations[0].status == "quoted"
    assert "quokkapox" in model.requests[1].text
    assert "quokkapox" not in str(session.messages)
    assert "leave.txt" in session.messages[2].text
