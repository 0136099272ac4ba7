import asyncio
import io
import threading
import time

import pytest
from kit import ROOT, python

from ragkit import ConfigError, ModelError, Runnable
from ragkit.events import Finished, ModelFinished, ModelStarted, TextDelta
from ragkit.parsers import StrOutputParser
from ragkit.prompts import PromptTemplate
from ragkit.testing import ScriptedModel


def echo(**settings):
    model = ScriptedModel(lambda request: f"You said {request.text}", **settings)
    return PromptTemplate("{x}") | model | StrOutputParser()


class Endless(Runnable):
    def __init__(self):
        self.closed = threading.Event()

    def run(self, input):
        try:
            if input == "fail":
                time.sleep(0.05)
                raise ModelError("failed")
            while True:
                time.sleep(0.005)
                yield TextDelta("more")
        finally:
            if input != "fail":
                self.closed.set()


def test_every_verb_gives_the_same_text():
    async def asynchronously(chain):
        pieces = [piece async for piece in chain.astream("a")]
        return await chain.ainvoke("a"), "".join(pieces), *await chain.abatch(["a"])

    chain = echo()
    assert list(chain.stream({"x": "a"})) == ["You", " said", " a"]
    results = chain.invoke("a"), *chain.batch(["a"]), *asyncio.run(asynchronously(chain))
    assert results == ("You said a",) * 5


def test_functions_dicts_and_retrievers_fit_in_a_pipe():
    class Own:
        def retrieve(self, query, k=5, where=None):
            return [query]

    async def double(text):
        return text * 2

    chain = {"a": str.upper, "b": double, "c": Own(), "d": {"e": len}} | Runnable.of(dict) | str
    assert chain.invoke("x") == "{'a': 'X', 'b': 'xx', 'c': ['x'], 'd': {'e': 1}}"
    assert (str.upper | echo()).invoke("x") == "You said X"


@pytest.mark.parametrize("step", [3, "text", StrOutputParser])
def test_what_is_no_step_is_refused(step):
    with pytest.raises(ConfigError):
        echo() | step


def test_only_the_last_generating_step_streams():
    inner = ScriptedModel(["a hidden rewrite"] * 2)
    assert "".join((inner | (lambda reply: "q") | echo() | str.strip).stream("x")) == "You said q"
    assert "".join(({"y": inner} | Runnable.of(lambda _: "done")).stream("x")) == "done"


def test_a_long_pipe_is_flat():
    chain = Runnable.of(abs)
    for _ in range(2000):
        chain |= lambda number: number + 1
    assert chain.invoke(0) == 2000


def test_events_are_the_trace():
    started, *pieces, finished, last = echo().events("a")
    assert (type(started), type(finished)) == (ModelStarted, ModelFinished)
    assert {type(piece) for piece in pieces} == {TextDelta}
    assert last == Finished("You said a")


def test_verbose_shows_prompt_reply_time_and_tokens():
    file = io.StringIO()
    assert echo().verbose(file).invoke("a\x1b[2J") == "You said a\x1b[2J"
    for part in (
        "Prompt to scripted",
        "User: a",
        "Assistant: You said a",
        " s, about",
        "tokens in",
    ):
        assert part in file.getvalue()
    assert "\x1b" not in file.getvalue()


def test_batch_keeps_order_and_its_limit():
    running, most = [], []

    def work(number):
        running.append(number)
        most.append(len(running))
        time.sleep(0.03 - number / 1000)
        running.remove(number)
        return number

    assert Runnable.of(work).batch(range(12), concurrency=3) == list(range(12))
    assert max(most) == 3
    assert Runnable.of(work).batch([]) == []


def test_batch_can_return_errors_and_refuses_one_input():
    one, error = Runnable.of(int).batch(["1", "x"], return_exceptions=True)
    assert (one, type(error)) == (1, ValueError)
    with pytest.raises(ConfigError, match="use invoke"):
        echo().batch("abc")


def test_an_error_in_a_batch_stops_the_others():
    step = Endless()
    with pytest.raises(ModelError):
        step.batch(["go", "fail"])
    assert step.closed.wait(60)


def test_many_async_calls_wait_together():
    everyone = threading.Barrier(100, timeout=60)  # asyncio's own pool has at most 32 threads

    def wait_for_everyone(text):
        everyone.wait()
        return text

    async def many(chain):
        return await asyncio.gather(*(chain.ainvoke(str(n)) for n in range(100)))

    assert asyncio.run(many(wait_for_everyone | echo()))[99] == "You said 99"


def test_cancelling_stops_the_run_even_in_a_muted_step():
    step = Endless()
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for((step | echo()).ainvoke("go"), 0.1))
    assert step.closed.wait(60)


def test_async_functions_run_on_the_callers_loop_and_invoke_works_within_one():
    async def which_loop(_):
        return asyncio.get_running_loop()

    async def main():
        step = Runnable.of({"a": which_loop, "b": which_loop})
        assert (await step.ainvoke(0))["b"] is asyncio.get_running_loop()
        return Runnable.of(which_loop).invoke(0) is asyncio.get_running_loop()

    assert asyncio.run(main()) is False


def test_mypy_infers_what_a_pipe_gives(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "use.py").write_text(
        "from typing import assert_type\n"
        "from ragkit import get_model\n"
        "from ragkit.chains import LLMChain\n"
        "from ragkit.llms import Reply\n"
        "from ragkit.parsers import ListOutputParser, PydanticOutputParser\n"
        "from ragkit.prompts import PromptTemplate\n"
        "async def count(items: list[str]) -> int: return len(items)\n"
        "start = PromptTemplate('{x}') | get_model()\n"
        "assert_type(start.invoke({'x': 1}), Reply)\n"
        "assert_type((start | ListOutputParser()).batch([{}]), list[list[str]])\n"
        "assert_type((start | ListOutputParser() | count).invoke({}), int)\n"
        "assert_type((start | (lambda reply: reply.text)).invoke({}), str)\n"
        "assert_type(LLMChain('', get_model(), PydanticOutputParser(float)).invoke({}), float)\n"
        "start | count  # type: ignore\n"
    )
    done = python("-m", "mypy", "--follow-imports=silent", tmp_path / "use.py", cwd=ROOT)
    assert done.returncode == 0, done.stdout
