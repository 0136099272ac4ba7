"""One suite of scenarios, over all seven kinds."""

import asyncio
import datetime
import json
import threading

import pytest

from ragkit import Agent, Library, ModelError, get_model, tool
from ragkit.events import ToolFinished, ToolStarted
from ragkit.llms import ToolCall
from ragkit.testing import ScriptedModel
from ragkit.tools import DocumentToolkit


def as_json(action, input):
    return f"```json\n{json.dumps({'action': action, 'action_input': input})}\n```"


NATIVE = (lambda name, query: ToolCall(name, {"query": query}), str)
FORMS = {
    "tools": NATIVE,
    "functions": NATIVE,
    "react": ('Thought: Hm.\nAction: {}\nAction Input: "{}"'.format, "Final Answer: {}".format),
    "structured-chat": (
        lambda n, q: as_json(n, {"query": q}),
        lambda a: as_json("Final Answer", a),
    ),
    "json-chat": (as_json, lambda answer: as_json("Final Answer", answer)),
    "xml": (
        "<tool>{}</tool><tool_input>{}</tool_input>".format,
        "<final_answer>{}</final_answer>".format,
    ),
    "self-ask": (
        lambda name, query: f"Yes.\nFollow up: {query}",
        "So the final answer is: {}".format,
    ),
}


class Stage:
    """A script in the words of one kind, and an agent with one tool."""

    def __init__(self, kind):
        self.kind, self.calls = kind, []
        self._call, self.answer = FORMS[kind]

    def call(self, query, name="search"):
        return self._call(name, query)

    def agent(self, replies, work=lambda query: f"found {query}", window=4096, **options):
        def search(query: str):
            """Find things."""
            self.calls.append(query)
            return work(query)

        self.model = ScriptedModel(replies, context_window=window)
        tools = options.pop("tools", None) or [tool(search, side_effects=True)]
        return Agent(self.model, tools, kind=self.kind, **options)

    def told(self, call=-1):
        return self.model.requests[call].messages[-1].text


@pytest.fixture(params=FORMS)
def stage(request):
    return Stage(request.param)


def test_two_steps_and_an_answer(stage):
    result = stage.agent([stage.call("cats"), stage.call("dogs"), stage.answer("Both.")]).invoke(
        "Pets?"
    )
    assert (result.text, result.stop_reason, result.warnings, result.usage.calls) == (
        "Both.",
        "answered",
        [],
        3,
    )
    steps = [(step.tool, step.arguments, step.output) for step in result.steps]
    assert steps == [("search", {"query": pet}, f"found {pet}") for pet in ("cats", "dogs")]
    assert "found cats" in stage.model.requests[2].text
    assert "found dogs" in stage.told()


def test_steps_come_as_events_and_only_the_answer_as_text(stage):
    answer = "Long " * 60 + "end."
    agent = stage.agent([stage.call("cats"), stage.answer(answer + "\n")] * 2)
    pieces = list(agent.stream("Pets?"))
    assert "".join(pieces) == answer
    assert (len(pieces) > 1) == ("chat" not in stage.kind)
    started, finished = (
        e for e in agent.events("Pets?") if isinstance(e, ToolStarted | ToolFinished)
    )
    assert (started.call.name, finished.output) == ("search", "found cats")


def test_history_and_a_system_message_with_variables(stage):
    agent = stage.agent([stage.answer("Mei")] * 2, system="Today is {today}. {tone}")
    agent.invoke(
        {"input": "Who?", "history": [("human", "I am {Mei}"), ("ai", "Hi")], "tone": "Calm."}
    )
    system, *rest = stage.model.requests[0].messages
    assert system.text.startswith(f"Today is {datetime.date.today()}. Calm.")
    assert [message.text for message in rest] == ["I am {Mei}", "Hi", "Who?"]


def test_bad_syntax_goes_back_to_the_model(stage):
    result = stage.agent(["", stage.answer("Fine.")]).invoke("Hi")
    assert (result.text, result.stop_reason) == ("Fine.", "answered")
    assert "cannot be used" in stage.told()


def test_an_unknown_tool_goes_back_to_the_model(stage):
    result = stage.agent([stage.call("x", "shout"), stage.answer("Fine.")]).invoke("Hi")
    if stage.kind != "self-ask":  # its format names no tool
        assert (result.steps[0].failed, stage.calls) == (True, [])
        assert "no tool 'shout'. The tools are: search" in stage.told()
    assert result.text == "Fine."


def test_bad_arguments_go_back_to_the_model(stage):
    @tool
    def search(query: int):
        """Find by number."""
        stage.calls.append(query)

    stage.agent([stage.call("many"), stage.call("7"), stage.answer("Ok")], tools=[search]).invoke(
        "Hi"
    )
    assert "valid integer" in stage.told(1)
    assert stage.calls == [7]


def test_a_tools_exception_goes_back_a_bounded_number_of_times(stage):
    replies = [*map(stage.call, "abc"), stage.answer("It is broken.")]
    result = stage.agent(replies, lambda query: 1 / 0, max_errors=2).invoke("Hi")
    assert (result.text, result.stop_reason, len(stage.calls)) == ("It is broken.", "max_errors", 3)
    assert "ZeroDivisionError" in stage.told(1)


def test_a_repeated_call_is_noticed_and_the_model_is_asked_once_without_tools(stage):
    result = stage.agent([stage.call("cats")] * 4 + ["Cats."], max_steps=4).invoke("Hi")
    assert (result.text, result.stop_reason, stage.calls) == ("Cats.", "max_steps", ["cats"])
    assert "repeating" in result.warnings[0]
    assert (stage.model.requests[-1].tools, "found cats" in stage.told()) == ((), True)


def test_a_model_that_never_answers_still_ends_cleanly(stage):
    result = stage.agent(lambda request: stage.call("cats"), max_steps=2).invoke("Hi")
    assert (result.abstained, result.stop_reason, len(stage.model.requests)) == (
        True,
        "max_steps",
        3,
    )


def test_the_token_limit(stage):
    result = stage.agent(map(stage.call, "abc"), max_tokens=1).invoke("Hi")
    assert (result.stop_reason, result.usage.calls) == ("max_tokens", 1)


def test_the_time_limit_does_not_wait_for_a_hung_tool(stage):
    released, finished = threading.Event(), []
    agent = stage.agent(
        [stage.call("a")], lambda query: finished.append(released.wait(60)), max_seconds=0.2
    )
    result = agent.invoke("Hi")
    assert (result.stop_reason, result.steps[0].failed) == ("max_seconds", True)
    assert not finished
    released.set()


def test_long_results_never_overflow_the_window(stage):
    def reply(request):
        return (
            "Enough." if "no more tools" in request.text else stage.call(str(len(request.messages)))
        )

    result = stage.agent(reply, lambda query: "word " * 9000, window=1200).invoke("Hi")
    assert (result.text, result.stop_reason) == ("Enough.", "context_window")
    assert "(cut: " in result.steps[0].output
    assert "saw only the start" in result.warnings[1]


def test_a_call_that_is_not_approved_is_not_run(stage):
    replies = [stage.call("no"), stage.call("yes"), stage.answer("Ok")]
    stage.agent(replies, approve=lambda call: call.arguments == {"query": "yes"}).invoke("Hi")
    assert (stage.calls, "did not approve" in stage.told(1)) == (["yes"], True)


def test_a_failure_of_the_model_itself_is_an_error(stage):
    with pytest.raises(ModelError):
        stage.agent([stage.call("a"), ModelError("down")]).invoke("Hi")


def test_async_tools_run_on_the_callers_loop(stage):
    @tool
    async def search(query: str):
        """Find things."""
        stage.calls.append(asyncio.get_running_loop())

    async def main():
        await stage.agent(
            [stage.call("a"), stage.answer("Ok")], tools=[search], max_seconds=9
        ).ainvoke("Hi")
        return asyncio.get_running_loop()

    assert [asyncio.run(main())] == stage.calls


def test_an_answer_from_documents_has_checked_citations(stage, handbook):
    search = DocumentToolkit(Library(handbook), k=2)["search_documents"]
    replies = [stage.call(query, search.name) for query in ("hotel costs", "parental leave")]
    answer = stage.answer('"20 weeks" [3], "140 euros" [1], "ten years" [3]')
    citations = stage.agent([*replies, answer], tools=[search]).invoke("Hi").citations
    found = [(citation.source, citation.page, citation.status) for citation in citations]
    assert found == [
        ("leave.pdf", 2, "quoted"),
        ("expenses.md", None, "quoted"),
        ("leave.pdf", 2, "invalid"),
    ]


@pytest.mark.parametrize("kind", [kind for kind in FORMS if FORMS[kind] is not NATIVE])
def test_a_real_small_model_ends_cleanly_with_its_reason(ollama_url, kind):
    model = get_model("ollama:smollm2", base_url=ollama_url, context_window=4096, max_tokens=32)
    search = tool(
        lambda query: "The office opens at 7:00.", name="search", description="Find facts."
    )
    result = Agent(model, [search], kind=kind, max_steps=1).invoke("When does the office open?")
    assert result.text
    assert result.stop_reason in ("answered", "max_steps")
    assert result.usage.calls <= 2
