"""A kind of agent decides how tools are described to the model, and how its reply is parsed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from ragkit.core.errors import ParseError
from ragkit.core.messages import Message, Reply
from ragkit.llms import grammars
from ragkit.llms.schemas import JsonSchema
from ragkit.parsers.parser import OutputParser, Parsable, text_of
from ragkit.tools.tool import Arguments, Tool

ONLY_TOOL = "the only tool"  # for a format that names none


@dataclass(frozen=True)
class Action:
    """An action asks for one tool to be run.

    Attributes:
        tool: The tool's name.
        input: The arguments. A text is their JSON, or the value of the only one.
        id: The id of the native tool call, if there was one.
    """

    tool: str
    input: Arguments | str = field(hash=False)
    id: str = ""


@dataclass(frozen=True)
class Decision:
    """A decision holds actions to run, or else the final answer.

    Attributes:
        actions: The tools to run next.
        answer: The answer, when there are no actions.
        said: The reply as the model should see it in later steps.
    """

    actions: Sequence[Action] = ()
    answer: str = ""
    said: Message | str = ""


class AgentKind(OutputParser[Decision]):
    """This is the base class of the kinds of agent. As a parser, a kind can end an agent's pipe.

    A subclass writes `get_format_instructions`, and `parse`, which returns a `Decision`.

    Attributes:
        stop: The texts at which the model is stopped.
    """

    stop: Sequence[str] = ()

    def render(self, tools: Sequence[Tool]) -> str:
        """Return the part of the system message that describes the tools and the format."""
        return "\n\n".join(
            [f"You have these tools:\n{describe_tools(tools)}", self.get_format_instructions()]
        )

    def observation(self, result: str) -> str:
        """Format a tool's result for the model."""
        return f"Observation: {result}"

    def answer_so_far(self, text: str) -> str:
        """Return the part of an unfinished reply that is certainly answer, to be streamed."""
        return ""

    def _grammar(self, tools: Sequence[Tool]) -> str | None:
        """Return the grammar of a reply, for a model that can be held to one."""
        return None

    def _schema(self, tools: Sequence[Tool]) -> JsonSchema | None:
        """Return the JSON schema of a reply, if this kind replies in JSON."""
        return None

    def _apply(self, reply: Parsable, /) -> Decision:
        decision = self.parse(text_of(reply))
        if decision.actions and isinstance(reply, Reply) and reply.finish_reason == "length":
            raise ParseError(
                "The action was cut at the token limit. It must be shorter.", reply.text
            )
        return decision


class ToolCalls(AgentKind):
    """This kind uses the provider's native tool calls: all of a reply's, or only the first."""

    def __init__(self, *, parallel: bool) -> None:
        self._max_calls = None if parallel else 1

    def render(self, tools: Sequence[Tool]) -> str:
        return ""

    def parse(self, text: str) -> Decision:
        if not text.strip():
            raise ParseError("The reply is empty. Call a tool, or answer.")
        return Decision(answer=text.strip())

    def answer_so_far(self, text: str) -> str:
        return text if len(text) > 200 else ""  # a shorter text may be the preface to a call

    def _apply(self, reply: Parsable, /) -> Decision:
        if not (isinstance(reply, Message) and (calls := reply.tool_calls[: self._max_calls])):
            return self.parse(text_of(reply))
        said = Message("assistant", reply.text, tool_calls=calls, provider_data=reply.provider_data)
        return Decision([Action(call.name, call.arguments, call.id) for call in calls], said=said)


def describe_tools(tools: Sequence[Tool], *, schemas: bool = False) -> str:
    return "\n".join(
        f"- {t.name}: {t.description} Its input is {_describe_input(t, schemas)}" for t in tools
    )


def _describe_input(tool: Tool, as_schema: bool) -> str:
    """Describe a tool's input, in words if it is nothing or one text, and else as a schema."""
    match [*tool.parameters.get("properties", {}).items()]:
        case [] if not as_schema:
            return "nothing."
        case [(name, {"type": "string", **more})] if not as_schema and "enum" not in more:
            return f"the {name}. {more.get('description', '')}".strip()
    return f"a JSON object with this schema: {json.dumps(tool.parameters, ensure_ascii=False)}"


def input_schema(tool: Tool) -> JsonSchema:
    """Return the schema of a tool's input as `describe_tools` tells it: one text, or an object."""
    match [*tool.parameters.get("properties", {}).values()]:
        case [{"type": "string", **more}] if "enum" not in more:
            return {"type": "string", "minLength": 1}
    return {"type": "object", **tool.parameters}


def input_grammar(tool: Tool) -> str:
    """Return the grammar of a tool's input, in which a text is one line with no quotation marks."""
    schema = input_schema(tool)
    return r"/[^\s{<][^\n<]{0,400}/" if schema["type"] == "string" else grammars.json_value(schema)
