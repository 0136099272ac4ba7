import asyncio
import datetime
from dataclasses import dataclass
from typing import Literal

import pytest

from ragkit import ConfigError, tool
from ragkit.chains import LLMChain
from ragkit.testing import ScriptedModel
from ragkit.tools import ToolError, Toolkit, calculator, python_tool


@dataclass
class Guest:
    name: str


@tool
def book(guest: Guest, day: datetime.date, json: Literal["a", "b"] = "a"):
    """Book a room.

    Args:
        guest: Who stays,
            by name.
        day (date): The night.
    """
    return guest, day, json


def test_the_schema_comes_from_hints_and_docstring():
    fields = book.parameters["properties"]
    assert (book.name, book.description) == ("book", "Book a room.")
    assert book.parameters["required"] == ["guest", "day"]
    assert fields["guest"]["description"] == "Who stays, by name."
    assert fields["day"] == {"type": "string", "format": "date", "description": "The night."}
    assert fields["json"]["enum"] == ["a", "b"]


def test_arguments_are_typed_and_checked():
    given = {"guest": {"name": "Mei"}, "day": "2027-01-02"}
    assert book.invoke(given) == (Guest("Mei"), datetime.date(2027, 1, 2), "a")
    assert book(1, 2) == (1, 2, "a")
    for wrong in ({"day": "soon"}, {"json": "c"}, {"more": 1}):
        with pytest.raises(ToolError, match=next(iter(wrong))):
            book.invoke(given | wrong)


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (str, "00120", "00120"),
        (str, '{"x": "a"}', "a"),
        (str, '{"x": "a"}\nLet me see.', "a"),
        (dict, '{"k": 1}', {"k": 1}),
        (int, "7", 7),
        (list[int], "[1]", [1]),
    ],
)
def test_a_text_is_the_only_argument(kind, text, value):
    def echo(x: kind, other: bool = False):
        return x

    assert tool(echo, description="Echo.").invoke(text) == value


@pytest.mark.parametrize(
    "text", ['{"expression": "10', '{"other": "1"}', "{'expression': '1'}", ""]
)
def test_broken_arguments_are_not_taken_for_the_only_one(text):
    with pytest.raises(ToolError, match="arguments"):
        calculator.invoke(text)


def test_a_tool_under_another_name_keeps_its_side_effects():
    renamed = tool(python_tool(), name="run")
    assert (renamed.name, renamed.side_effects, renamed.parameters["required"]) == (
        "run",
        True,
        ["code"],
    )


def test_what_cannot_be_a_tool_is_refused():
    def starred(*words):
        "Has words."

    def opaque(loop: asyncio.AbstractEventLoop):
        "Has words."

    for function, words in ((starred, "by name"), (opaque, "no JSON form")):
        with pytest.raises(ConfigError, match=words):
            tool(function)
    with pytest.raises(ConfigError, match="no description"):
        tool(lambda x: x, name="bare")
    with pytest.raises(ConfigError, match="Two tools"):
        Toolkit([book, tool(lambda x: x, name="book", description="x")])


def test_a_chain_is_a_tool_of_its_prompts_variables():
    model = ScriptedModel(lambda request: request.text)
    greet = tool(LLMChain("{greeting}, {name}", model), name="greet", description="Greet.")
    assert greet.invoke({"greeting": "Hi", "name": "Mei"}) == "Hi, Mei"
    assert tool(model, name="ask", description="Ask.").invoke("Hi").text == "Hi"
    model.bind_tools([greet, Toolkit([calculator])]).invoke("Hi")
    assert [spec.name for spec in model.requests[-1].tools] == ["greet", "calculator"]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("47^0.23", 47**0.23),
        ("2 * 3^2", 18),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("0.1 + 0.2", 0.3),
        ("round(sqrt(2) × pi, 1)", 4.4),
        ("2^100", 2**100),
        ("round(2.5) + round(-2.675, 2)", 3 - 2.68),
    ],
)
def test_arithmetic(expression, value):
    assert calculator.invoke(expression) == pytest.approx(value, rel=1e-14)


@pytest.mark.parametrize(
    "expression",
    [
        *"9**9**9|pow(9, 9^9)|10^900 * 10^900".split("|"),
        *"factorial(10^6)|round(1, -10^9)|1e308 * 10|0.5^-9999".split("|"),
        *"1/0|(-8)^0.5|1,200 * 2|'a' * 9|abs.__doc__|open('x')|[1]|1 << 9|2 +|True".split("|"),
        "-" * 999 + "x",
    ],
)
def test_what_is_no_arithmetic_or_too_large_is_refused(expression):
    with pytest.raises(ToolError):
        calculator.invoke(expression)


def test_python_runs_apart_from_this_process_and_its_keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-secret")
    code = (
        "```python\nimport os\nprint(os.listdir())\nos.environ.get('OPENAI_API_KEY', 'none')\n```"
    )
    assert python_tool().invoke(code) == "[]\n'none'"
    assert "characters left out" in python_tool().invoke("print('x' * 10**6)")
    assert python_tool().side_effects


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("while True: pass", "stopped after"),
        ("import time; time.sleep(60)", "stopped after"),
        ("bytearray(10**9)", "MemoryError"),
        ("1/0", "ZeroDivisionError"),
    ],
)
def test_python_is_held_to_its_limits(code, words):
    with pytest.raises(ToolError, match=words):
        python_tool(timeout=1, megabytes=200).invoke(code)
