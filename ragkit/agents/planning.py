"""Asks the model what to do next: through a kind of agent, or through the user's own pipe."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ragkit.agents.kind import Action, AgentKind, Decision, ToolCalls, listed
from ragkit.agents.outputs import unnumbered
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
    """The run so far. In a prompt it is messages under a placeholder, and text as a variable."""

    messages: list[Message] = field(default_factory=list)

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def __str__(self) -> str:
        return "".join(f"{message.text}\n" for message in self.messages)


class Speech:
    """Streams the part of a reply that is the answer. All the rest is a draft."""

    def __init__(self, answer_so_far: Callable[[str], str]) -> None:
        self._answer_so_far, self._text = answer_so_far, ""
        self.spoken = ""
        self.reply: Reply | None = None

    def gate(self, event: Event) -> Iterator[Event]:
        if isinstance(event, ModelFinished):
            self.reply = event.reply
        if not isinstance(event, TextDelta):
            yield event
            return
        self._text += event.text
        news = self._answer_so_far(self._text).strip()[len(self.spoken) :]
        self.spoken += news
        yield TextDelta(news) if news else Draft(event.text)


class Planner:
    """A model under one of the kinds."""

    def __init__(
        self, model: Model, kind: AgentKind, tools: Sequence[Tool], system: Prompt | None
    ) -> None:
        self.kind, self._system = kind, system
        self.room = model.prompt_room
        self._instructions = kind.render(tools)
        self._bare = model.bind_tools([])
        if model.style != "chat":  # it may otherwise go on until the window is full
            self._bare = self._bare.bind(
                max_tokens=model.options.max_tokens or min(model.reply_room, 256)
            )
        stops = [*model.options.stop, *kind.stop]
        native = isinstance(kind, ToolCalls)
        self._model = self._bare.bind_tools(tools) if native else self._bare.bind(stop=stops)

    def plan(self, turn: Turn, scratchpad: Scratchpad, speech: Speech) -> Run[Decision]:
        opening = self._opening(turn, self._instructions, native=bool(self._model.options.tools))
        reply = yield from map_events(self._model.run([*opening, *scratchpad]), speech.gate)
        return self.kind.invoke(reply)

    def conclude(self, turn: Turn, request: str, speech: Speech) -> Run[Decision]:
        """With no tools on offer, so the request must hold all that they found."""
        *opening, asked = self._opening(turn, "", native=False)
        asked = replace(asked, text=f"{asked.text}\n\n{request}")
        reply = yield from map_events(self._bare.run([*opening, asked]), speech.gate)
        return self.kind.invoke(reply)

    def _opening(self, turn: Turn, instructions: str, *, native: bool) -> list[Message]:
        if unused := sorted(
            turn.values.keys() - set(self._system._names() if self._system else ())
        ):
            raise ConfigError(f"The agent's system message has no use for {unused}. Leave it out.")
        own = self._system.format_messages(**_values(turn)) if self._system else []
        noted = [message for message in turn.history if message.role == "system"]
        system = "\n\n".join(filter(None, [*(m.text for m in (*own, *noted)), instructions]))
        spoken = [m for m in _earlier(turn.history, native) if m.role != "system"]
        return [*[Message("system", system)] * bool(system), *spoken, Message("user", turn.text)]


class PipedPlanner:
    """The user's pipe. It may give a Decision, tool calls, a reply, or the answer's text."""

    def __init__(self, pipe: Runnable[Any, Any], tools: Sequence[Tool]) -> None:
        steps = pipe.steps if isinstance(pipe, Pipe) else [pipe]
        if isinstance(steps[0], Prompt) and "agent_scratchpad" not in steps[0]._names():
            raise ConfigError('An agent\'s prompt needs a MessagesPlaceholder("agent_scratchpad").')
        models = [step for step in steps if isinstance(step, Model)]
        self._pipe, self._tools = pipe, tools
        self.kind = steps[-1] if isinstance(steps[-1], AgentKind) else _NATIVE
        self.room = models[-1].prompt_room if models else 3072
        self._native = any(model.options.tools for model in models)

    def plan(self, turn: Turn, scratchpad: Scratchpad, speech: Speech) -> Run[Decision]:
        history = _earlier(turn.history, self._native)
        values = {
            "tools": listed(self._tools),
            "tool_names": ", ".join(tool.name for tool in self._tools),
            "format_instructions": self.kind.get_format_instructions(),
            **_values(turn),
            "history": history,
            "chat_history": history,
            "agent_scratchpad": scratchpad,
        }
        decision = _as_decision((yield from map_events(self._pipe.run(values), speech.gate)))
        return (
            decision
            if decision.said or not speech.reply
            else replace(decision, said=speech.reply.text)
        )

    def conclude(self, turn: Turn, request: str, speech: Speech) -> Run[Decision]:
        return self.plan(replace(turn, text=f"{turn.text}\n\n{request}"), Scratchpad(), speech)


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


def _earlier(history: Sequence[Message], native: bool) -> list[Message]:
    """Earlier turns numbered other passages. A model with no tools gets their results as text."""
    names = {call.id: call.name for message in history for call in message.tool_calls}
    kept: list[Message] = []
    for message in history:
        if message.role == "assistant" and (native or not message.tool_calls):
            kept.append(replace(message, text=without_markers(message.text)))
        elif message.role == "tool" and native:
            kept.append(replace(message, text=unnumbered(message.text)))
        elif message.role == "tool":
            result = f"({names.get(message.tool_call_id)} gave: {unnumbered(message.text)})"
            asked = [kept.pop().text] if kept and kept[-1].role == "user" else []
            kept.append(Message("user", "\n\n".join([*asked, result])))
        elif message.role != "assistant":
            kept.append(message)
    return kept
