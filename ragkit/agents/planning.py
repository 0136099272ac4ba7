"""A planner asks the model what to do next, through a kind of agent or the user's own pipe."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragkit.agents.kind import Action, AgentKind, Decision, ToolCalls, describe_tools
from ragkit.agents.outputs import remove_passage_numbers
from ragkit.chains.citations.parse import without_markers
from ragkit.core.errors import ConfigError
from ragkit.core.events import Draft, Event, ModelFinished, Run, TextDelta
from ragkit.core.messages import Message, Reply, ToolCall
from ragkit.core.runnable import Pipe, Runnable
from ragkit.core.runs import map_events
from ragkit.core.turns import Turn
from ragkit.llms import Model
from ragkit.prompts import Prompt
from ragkit.tools.tool import Tool

_NATIVE = ToolCalls(parallel=True)


@dataclass
class Scratchpad:
    """This is the run so far. A prompt takes it as messages in a placeholder, or as text."""

    messages: list[Message] = field(default_factory=list)

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def __str__(self) -> str:
        return "".join(f"{message.text}\n" for message in self.messages)


class AnswerStream:
    """This streams the part of a reply that is the answer, and the rest as drafts."""

    def __init__(self, answer_so_far: Callable[[str], str]) -> None:
        self._answer_so_far, self._text = answer_so_far, ""
        self.streamed = ""
        self.reply: Reply | None = None

    def route_event(self, event: Event) -> Iterator[Event]:
        if isinstance(event, ModelFinished):
            self.reply = event.reply
        if not isinstance(event, TextDelta):
            yield event
            return
        self._text += event.text
        new_text = self._answer_so_far(self._text).strip()[len(self.streamed) :]
        self.streamed += new_text
        yield TextDelta(new_text) if new_text else Draft(event.text)


class Planner:
    """This planner asks a model in the format of one kind of agent."""

    def __init__(
        self, model: Model, kind: AgentKind, tools: Sequence[Tool], system: Prompt | None
    ) -> None:
        self.kind, self._system = kind, system
        self._instructions = kind.render(tools)
        self._without_tools = model.bind_tools([])
        if model.style != "chat" and not model._is_constrained:
            self._without_tools = self._without_tools._with_short_replies()
        stops = [*model.options.stop, *kind.stop]
        native = isinstance(kind, ToolCalls)
        self._model = (
            self._without_tools.bind_tools(tools)
            if native
            else _held_to_format(self._without_tools.bind(stop=stops), kind, tools)
        )

    @property
    def room(self) -> int:
        """This is the most tokens of a prompt. It shrinks if the server refuses one."""
        return self._model.prompt_room

    def plan(self, turn: Turn, scratchpad: Scratchpad, stream: AnswerStream) -> Run[Decision]:
        opening = self._initial_messages(
            turn, self._instructions, native=bool(self._model.options.tools)
        )
        reply = yield from map_events(self._model.run([*opening, *scratchpad]), stream.route_event)
        return self.kind.invoke(reply)

    def conclude(self, turn: Turn, request: str, stream: AnswerStream) -> Run[Decision]:
        """Ask for an answer with no tools on offer. The request holds all that they found."""
        *opening, asked = self._initial_messages(turn, "", native=False)
        asked = replace(asked, text=f"{asked.text}\n\n{request}")
        reply = yield from map_events(
            self._without_tools.run([*opening, asked]), stream.route_event
        )
        return self.kind.invoke(reply)

    def _initial_messages(self, turn: Turn, instructions: str, *, native: bool) -> list[Message]:
        if unused := sorted(
            turn.values.keys() - set(self._system._names() if self._system else ())
        ):
            raise ConfigError(f"The agent's system message has no use for {unused}. Leave it out.")
        own = self._system.format_messages(**_values(turn)) if self._system else []
        system_messages = [message for message in turn.history if message.role == "system"]
        system = "\n\n".join(
            filter(None, [*(m.text for m in (*own, *system_messages)), instructions])
        )
        conversation = [m for m in _prepare_history(turn.history, native) if m.role != "system"]
        messages = [*conversation, Message("user", turn.text)]
        return [Message("system", system), *messages] if system else messages


class PipedPlanner:
    """This planner runs the user's pipe, which gives a Decision, tool calls, a reply or a text."""

    def __init__(self, pipe: Runnable[Any, Any], tools: Sequence[Tool]) -> None:
        steps = pipe.steps if isinstance(pipe, Pipe) else [pipe]
        if isinstance(steps[0], Prompt) and "agent_scratchpad" not in steps[0]._names():
            raise ConfigError('An agent\'s prompt needs a MessagesPlaceholder("agent_scratchpad").')
        models = [step for step in steps if isinstance(step, Model)]
        self._pipe, self._tools = pipe, tools
        self.kind = steps[-1] if isinstance(steps[-1], AgentKind) else _NATIVE
        self.room = models[-1].prompt_room if models else 3072
        self._native = any(model.options.tools for model in models)

    def plan(self, turn: Turn, scratchpad: Scratchpad, stream: AnswerStream) -> Run[Decision]:
        history = _prepare_history(turn.history, self._native)
        values = {
            "tools": describe_tools(self._tools),
            "tool_names": ", ".join(tool.name for tool in self._tools),
            "format_instructions": self.kind.get_format_instructions(),
            **_values(turn),
            "history": history,
            "chat_history": history,
            "agent_scratchpad": scratchpad,
        }
        decision = _as_decision((yield from map_events(self._pipe.run(values), stream.route_event)))
        return (
            decision
            if decision.said or not stream.reply
            else replace(decision, said=stream.reply.text)
        )

    def conclude(self, turn: Turn, request: str, stream: AnswerStream) -> Run[Decision]:
        return self.plan(replace(turn, text=f"{turn.text}\n\n{request}"), Scratchpad(), stream)


def _held_to_format(model: Model, kind: AgentKind, tools: Sequence[Tool]) -> Model:
    """Hold a small model to a kind's format, by whatever its provider can enforce."""
    if not model._is_constrained:
        return model
    if model._traits().enforces == "grammar":
        return model._held_to(grammar=kind._grammar(tools))
    return model._held_to(schema=kind._schema(tools))


def _as_decision(given: object) -> Decision:
    match given:
        case Decision():
            return given
        case str() | Message():
            return _NATIVE.invoke(given)
        case Action():
            return Decision([given])
        case ToolCall():
            return Decision([Action(given.name, given.arguments)])
        case [_, *_] if all(isinstance(item, Action | ToolCall) for item in given):
            return Decision([action for item in given for action in _as_decision(item).actions])
    raise ConfigError(f"An agent's pipe must give a Decision, tool calls or a text, not {given!r}.")


def _values(turn: Turn) -> dict[str, Any]:
    return {"today": datetime.date.today().isoformat(), "input": turn.text, **turn.values}


def _prepare_history(history: Sequence[Message], native: bool) -> list[Message]:
    """Remove old citation numbers, and give tool results as text to a model with no tools."""
    names = {call.id: call.name for message in history for call in message.tool_calls}
    kept: list[Message] = []
    for message in history:
        if message.role == "assistant" and (native or not message.tool_calls):
            kept.append(replace(message, text=without_markers(message.text)))
        elif message.role == "tool" and native:
            kept.append(replace(message, text=remove_passage_numbers(message.text)))
        elif message.role == "tool":
            result = (
                f"({names.get(message.tool_call_id)} gave: {remove_passage_numbers(message.text)})"
            )
            asked = [kept.pop().text] if kept and kept[-1].role == "user" else []
            kept.append(Message("user", "\n\n".join([*asked, result])))
        elif message.role != "assistant":
            kept.append(message)
    return kept
