"""An agent holds only settings. Each run has a loop of its own, so threads may share an agent."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ragkit.agents.builtin_kinds import KindName, agent_parser
from ragkit.agents.kind import AgentKind
from ragkit.agents.loop import AgentLimits, AgentLoop
from ragkit.agents.outputs import OutputFormatter
from ragkit.agents.planning import PipedPlanner, Planner
from ragkit.agents.results import AgentResult
from ragkit.agents.tool_runner import Approve, ToolRunner
from ragkit.answering.follow_ups import retrieve_for_turn
from ragkit.core.errors import ConfigError, require_count, require_seconds
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import DeadlineError, with_deadline
from ragkit.core.turns import Turn, TurnInput
from ragkit.llms import Model, get_model
from ragkit.prompts import Prompt
from ragkit.prompts.templates import as_prompt
from ragkit.tools.tool import Tool, Toolkit, flatten_tools

_RESULTS_PER_WINDOW = 3
_MIN_RESULT_TOKENS = 64


class Agent(Runnable[TurnInput, AgentResult]):
    """An agent answers by letting a model call tools, until it has an answer or meets a limit.

    Its input is a text, a list of messages, or a dict with `input`, `history` and values for
    `system`. Its result is an `AgentResult`.

    Args:
        model: A model, its name, or your own pipe of a prompt, a model and a parser.
        tools: The tools and toolkits that the model may call.
        kind: By default `tools`, or for a model with no native tool calls `react`. A small one of
            those gets `json-chat`, if its server can enforce that.
        system: A template for the system message. `{today}` is filled in unless you give it.
        retriever: A retriever whose passages for the input join each turn.
        approve: Asked before each call of a tool that has side effects. Only True lets it run.
        max_steps: The most replies of the model. It is then asked once to answer without tools.
        max_errors: How many bad replies or failed calls in a row go back to the model.
        max_tokens, max_seconds: Limits for the whole run.

    Raises:
        ConfigError: A limit or the kind is invalid, or a pipe is given with `kind` or `system`.
    """

    def __init__(
        self,
        model: Model | str | Runnable[Any, Any],
        tools: Iterable[Tool | Toolkit] | Tool = (),
        *,
        kind: KindName | AgentKind | None = None,
        system: Prompt | str | None = None,
        retriever: Any = None,
        approve: Approve | None = None,
        max_steps: int = 10,
        max_errors: int = 3,
        max_tokens: int | None = None,
        max_seconds: float | None = None,
    ) -> None:
        require_count("max_steps", max_steps)
        require_count("max_errors", max_errors, least=0)
        require_count("max_tokens", 1 if max_tokens is None else max_tokens)
        require_seconds("max_seconds", 1 if max_seconds is None else max_seconds)
        self.tools, self._approve = flatten_tools(tools), approve
        self._limits = AgentLimits(max_steps, max_errors, max_tokens, max_seconds)
        self._retriever = None if retriever is None else Runnable.of(retriever)
        model = get_model(model) if isinstance(model, str) else model
        self._planner: Planner | PipedPlanner
        if isinstance(model, Model):
            kind = kind or _default_kind(model, self.tools)
            chosen = kind if isinstance(kind, AgentKind) else agent_parser(kind)
            self._planner = Planner(
                model, chosen, self.tools, as_prompt(system) if system else None
            )
        elif kind or system:
            raise ConfigError("A pipe has its own prompt and parser. Leave kind= and system= out.")
        else:
            self._planner = PipedPlanner(Runnable.of(model), self.tools)

    @property
    def side_effects(self) -> bool:
        """This is true if any of its tools has side effects, for when it is itself a tool."""
        return any(tool.side_effects for tool in self.tools)

    def run(self, input: TurnInput, /) -> Run[AgentResult]:
        """Run the agent, yielding events on the way."""
        turn, seconds = Turn.of(input), self._limits.max_seconds
        deadline = seconds and time.monotonic() + seconds
        formatter = OutputFormatter(
            max(self._planner.room // _RESULTS_PER_WINDOW, _MIN_RESULT_TOKENS)
        )
        loop = AgentLoop(
            self._planner,
            ToolRunner(self.tools, self._approve, formatter),
            formatter,
            self._limits,
            deadline,
        )
        if self._retriever:
            with suppress(DeadlineError):  # the loop then stops at once, and says why
                search = retrieve_for_turn(self._retriever, turn)
                _, hits = yield from with_deadline(search, deadline)
                if hits:
                    turn = replace(
                        turn, text=f"{formatter.format(hits, 'the retriever')}\n\n{turn.text}"
                    )
        return (yield from loop.run(turn))


def _default_kind(model: Model, tools: list[Tool]) -> KindName:
    if not tools or model.calls_tools:
        return "tools"
    return "json-chat" if model._is_constrained else "react"
