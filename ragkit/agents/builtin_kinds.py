"""The built-in kinds of agent use formats that models have met in training."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from ragkit.agents.kind import (
    ONLY_TOOL,
    Action,
    AgentKind,
    Decision,
    ToolCalls,
    describe_tools,
    input_grammar,
    input_schema,
)
from ragkit.core.errors import ConfigError, ParseError
from ragkit.llms.grammars import json_value, literal, one_of
from ragkit.llms.schemas import JsonSchema
from ragkit.parsers.json_values import json_values
from ragkit.tools.tool import Tool

KindName = Literal["tools", "functions", "react", "structured-chat", "json-chat", "xml", "self-ask"]


_THOUGHT = r"/[^\s:][^\n:]{0,250}\n/"  # With no colon, it cannot hold a label.
# A reply may end with a line break. A model that is denied one writes a full stop in its place.
_END = r'"\n"?'
_ANSWER = r"/[^\s*_][^\n]*(\n[^A-Z\s][^\n]*)*\n{0,2}/"  # A list may follow, but no further label.


def _label_pattern(name: str) -> str:
    """Return a pattern for a label such as `Action:` that starts a line or a sentence."""
    return rf"(?:^|(?<=[.!?] ))[ \t>#*_]*{name}\s*\d*[*_]*\s*:(?:\*\*|__)?[ \t]*"


def _text_before(pattern: re.Pattern[str], text: str) -> str:
    """Cut a reply at a pattern. A model that is not stopped goes on to invent a tool's result."""
    return pattern.split(text, maxsplit=1)[0].strip()


def _unquote(text: str) -> str:
    text = re.sub(r"\A```\w*\n|\n?```\Z", "", text.strip())
    wrapped = re.fullmatch(r"""(["'`])((?:(?!\1).|(?<=\\)\1)*)\1""", text, re.S)
    return wrapped[2].replace(f"\\{wrapped[1]}", wrapped[1]) if wrapped else text


def _keywords_as_json(arguments: str) -> str:
    """Convert `text="hello"`, from an action that was written as a call, to JSON."""
    with suppress(SyntaxError, TypeError, ValueError):
        call = ast.parse(f"f({arguments})", mode="eval").body
        if isinstance(call, ast.Call) and call.keywords and not call.args:
            return json.dumps({word.arg: ast.literal_eval(word.value) for word in call.keywords})
    return arguments


def _final_answer(text: str, reply: str) -> Decision:
    if not text.strip():
        raise ParseError("The final answer is empty.", reply)
    return Decision(answer=text.strip())


class ReAct(AgentKind):
    """This kind uses the `Thought:`, `Action:` and `Observation:` format of ReAct."""

    stop = ("\nObservation:", "\nObservation 1:")

    _ACTION = re.compile(_label_pattern("Action"), re.M | re.I)
    _INPUT = re.compile(r"[*_]*Action\s*\d*\s*Input\s*\d*[*_]*\s*:(?:\*\*|__)?", re.I)
    _FINAL = re.compile(_label_pattern("Final Answer"), re.M | re.I)
    _INVENTED = re.compile(
        r"```.*?```|^(?P<label>\**(Observation|Final Answer|Thought|Action) ?\d*\**:)", re.M | re.S
    )
    _NEXT_ROUND = re.compile(r"\n\s*(Question:.*\n\s*)?(Thought|Observation):")
    _POSSIBLE_END = re.compile(r"\n\s*(Question:|Thought:|Observation:|[QTO][a-z]{0,10}\Z)|\*+\Z")

    def get_format_instructions(self) -> str:
        return (
            "To use a tool, reply in this form, and then stop:\n"
            "Thought: what you need next\nAction: the tool's name\nAction Input: its input\n\n"
            "You will then get an Observation. Once you can answer, reply in this form:\n"
            "Thought: I know the answer\nFinal Answer: your answer"
        )

    def parse(self, text: str) -> Decision:
        if start := self._answer_start(text):
            answer = self._NEXT_ROUND.split(text[start:])[0].strip()
            return _final_answer(
                answer.removesuffix("**") if answer.count("**") % 2 else answer, text
            )
        if not (action := self._ACTION.search(text)):
            raise ParseError("The reply has neither `Action:` nor `Final Answer:`.", text)
        labels = (f for f in self._INVENTED.finditer(text, action.end()) if f["label"])
        rest = text[action.end() : next((label.start() for label in labels), None)].strip()
        name, *given = self._INPUT.split(rest, maxsplit=1)
        if called := not given and re.fullmatch(r"([\w-]+)[(\[](.*)[)\]]", name, re.S):
            name, given = called[1], [_keywords_as_json(called[2])]
        name = name.strip(" \n`*\"'[].,")
        if name.lower() in ("none", "n/a", "") and (final := self._FINAL.search(text)):
            return _final_answer(text[final.end() :], text)
        return Decision([Action(name, _unquote("".join(given)))], said=text[: action.end()] + rest)

    def _grammar(self, tools: Sequence[Tool]) -> str:
        labels = (literal(f"Action: {tool.name}\nAction Input: ") for tool in tools)
        endings = [
            f"{a} {input_grammar(tool)} {_END}" for a, tool in zip(labels, tools, strict=True)
        ]
        endings.append(f'"Final Answer: " {_ANSWER}')
        return one_of(f'"Thought: " {_THOUGHT} {ending}' for ending in endings)

    def answer_so_far(self, text: str) -> str:
        start = self._answer_start(text)
        return self._POSSIBLE_END.split(text[start:])[0] if start else ""

    def _answer_start(self, text: str) -> int | None:
        final = self._FINAL.search(text)
        is_complete = final and len(text) > final.end() and text[final.end() :] not in ("*", "_")
        return (
            final.end()
            if final and is_complete and not self._ACTION.search(text, 0, final.start())
            else None
        )


class JsonChat(AgentKind):
    """This kind replies in JSON. With `structured`, each tool is shown with its schema."""

    stop = ("\nObservation:",)

    _INVENTED = re.compile(r"^\W*Observation\W*:", re.M)

    def __init__(self, *, structured: bool) -> None:
        self._structured = structured

    def render(self, tools: Sequence[Tool]) -> str:
        tool_list = describe_tools(tools, schemas=self._structured)
        return f"You have these tools:\n{tool_list}\n\n{self.get_format_instructions()}"

    def get_format_instructions(self) -> str:
        input = '{"an argument": "its value"}' if self._structured else '"its input"'
        return (
            "Reply with one JSON object and nothing else. To use a tool:\n"
            f'{{"action": "the tool\'s name", "action_input": {input}}}\n\n'
            "You will then get an Observation. Once you can answer:\n"
            '{"action": "Final Answer", "action_input": "your answer"}'
        )

    def _grammar(self, tools: Sequence[Tool]) -> str:
        inputs = self._inputs(tools)
        starts = (literal(f'{{"action": "{name}", "action_input": ') for name in inputs)
        values = map(json_value, inputs.values())
        return one_of(f'{a} {b} "}}"' for a, b in zip(starts, values, strict=True))

    def _schema(self, tools: Sequence[Tool]) -> JsonSchema:
        inputs, required = self._inputs(tools), ["action", "action_input"]
        fields = ({"action": {"const": name}, "action_input": it} for name, it in inputs.items())
        return {
            "anyOf": [{"type": "object", "properties": it, "required": required} for it in fields],
            "$defs": {k: v for it in inputs.values() for k, v in it.get("$defs", {}).items()},
        }

    def _inputs(self, tools: Sequence[Tool]) -> dict[str, JsonSchema]:
        inputs = {t.name: t.parameters if self._structured else input_schema(t) for t in tools}
        return inputs | {"Final Answer": {"type": "string", "minLength": 1}}

    def parse(self, text: str) -> Decision:
        said = _text_before(self._INVENTED, text)
        values = (
            v for each in json_values(said) for v in (each if isinstance(each, list) else [each])
        )
        chosen = next((v for v in values if isinstance(v, dict) and "action" in v), None)
        if chosen is None or not isinstance(chosen["action"], str):
            raise ParseError('The JSON object has no "action" with a name.', text)
        given = chosen.get("action_input")
        as_text = given if isinstance(given, str | None) else json.dumps(given, ensure_ascii=False)
        if chosen["action"].strip().lower().replace("_", " ") == "final answer":
            return _final_answer(as_text or "", text)
        action = Action(chosen["action"], given if isinstance(given, dict) else as_text or "")
        return Decision([action], said=json.dumps(chosen, ensure_ascii=False))


class Xml(AgentKind):
    """This kind replies with `<tool>` and `<final_answer>` tags."""

    stop = ("<observation>", "</final_answer>")

    _TOOL = re.compile(
        r"<tool>(.*?)</tool>\s*(?:<tool_input>(.*?)</tool_input>|(?!\s*<tool_input>))", re.S
    )

    def get_format_instructions(self) -> str:
        return (
            "To use a tool, reply in this form, and then stop:\n"
            "<tool>the tool's name</tool><tool_input>its input</tool_input>\n\n"
            "You will then get an <observation>. Once you can answer, reply in this form:\n"
            "<final_answer>your answer</final_answer>"
        )

    def parse(self, text: str) -> Decision:
        if start := self._answer_start(text):
            return _final_answer(text[start:].partition("</final_answer>")[0], text)
        if not (found := self._TOOL.search(text)):
            raise ParseError(
                "The reply has no whole <tool> and <tool_input>, and no <final_answer>.", text
            )
        return Decision(
            [Action(found[1].strip(), (found[2] or "").strip())], said=text[: found.end()]
        )

    def _grammar(self, tools: Sequence[Tool]) -> str:
        calls = (
            f'"<tool>{tool.name}</tool><tool_input>" {input_grammar(tool)} "</tool_input>"'
            for tool in tools
        )
        return one_of([*calls, r'"<final_answer>" /[^\s<][^<]*/ "</final_answer>"'])

    def observation(self, result: str) -> str:
        return f"<observation>{result.replace('</observation', '&lt;/observation')}</observation>"

    def answer_so_far(self, text: str) -> str:
        start = self._answer_start(text)
        return text[start:].partition("<")[0] if start else ""

    def _answer_start(self, text: str) -> int | None:
        tag = re.search(r"(?:^|[.!?:>])\s*<final_answer>", text, re.M)
        return tag.end() if tag and "<tool>" not in text[: tag.start()] else None


class SelfAsk(AgentKind):
    """The model asks itself simpler questions, and the agent's one tool answers them."""

    stop = ("\nIntermediate answer:",)

    _FOLLOW_UP = re.compile(_label_pattern("Follow[ -]?up") + r"(\S.*)", re.M | re.I)
    _FINAL = re.compile(
        r"(?:the final answer is|final answer):|\bSo,? the final answer is\s(?=[^:])", re.I
    )

    def render(self, tools: Sequence[Tool]) -> str:
        if len(tools) != 1:
            raise ConfigError(f"A self-ask agent takes one tool, its search, not {len(tools)}.")
        return self.get_format_instructions()

    def get_format_instructions(self) -> str:
        return (
            "Work out the answer by asking simpler questions, one at a time. Stop after each, and "
            "you will get its intermediate answer. For example:\n\n"
            "Question: Which river runs through the capital of Hungary?\n"
            "Are follow up questions needed here: Yes.\n"
            "Follow up: What is the capital of Hungary?\nIntermediate answer: Budapest\n"
            "Follow up: Which river runs through Budapest?\nIntermediate answer: The Danube\n"
            "So the final answer is: The Danube"
        )

    def parse(self, text: str) -> Decision:
        if start := self._answer_start(text):
            return _final_answer(text[start:], text)
        if not (found := self._FOLLOW_UP.search(text)):
            raise ParseError(
                "The reply has neither `Follow up:` nor `So the final answer is:`.", text
            )
        return Decision([Action(ONLY_TOOL, found[1].strip())], said=text[: found.end()].strip())

    def _grammar(self, tools: Sequence[Tool]) -> str:
        follow_up = r'"Follow up: " /[^\s:][^\n:?]{0,250}\?/'
        return one_of([follow_up, f'"So the final answer is: " {_ANSWER}'])

    def observation(self, result: str) -> str:
        return f"Intermediate answer: {result}"

    def answer_so_far(self, text: str) -> str:
        start = self._answer_start(text)
        return text[start:] if start else ""

    def _answer_start(self, text: str) -> int | None:
        final = self._FINAL.search(text)
        return final.end() if final and not self._FOLLOW_UP.search(text, 0, final.start()) else None


_KINDS: dict[str, AgentKind] = {
    "tools": ToolCalls(parallel=True),
    "functions": ToolCalls(parallel=False),
    "react": ReAct(),
    "structured-chat": JsonChat(structured=True),
    "json-chat": JsonChat(structured=False),
    "xml": Xml(),
    "self-ask": SelfAsk(),
}


def agent_parser(kind: KindName) -> AgentKind:
    """Return a built-in kind of agent, to end a pipe of your own with.

    Args:
        kind: The kind's name, such as `react`.

    Returns:
        A parser that turns a reply into a `Decision`.

    Raises:
        ConfigError: There is no such kind.
    """
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ConfigError(f"An agent's kind is one of {', '.join(_KINDS)}, not {kind!r}.")
    return _KINDS[kind]
