"""An agent's settings. Each run keeps its state in a loop of its own, so threads may share one."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ragkit.agents.factory import KindName, agent_parser
from ragkit.agents.kind import AgentKind
from ragkit.agents.loop import AgentLimits, Loop
from ragkit.agents.outputs import Outputs
from ragkit.agents.planning import PipedPlanner, Planner
from ragkit.agents.results import AgentResult
from ragkit.agents.tool_runner import Actor, Approve
from ragkit.chains.follow_ups import rewrite_by_rule
from ragkit.core.errors import ConfigError, require_count, require_seconds
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import with_deadline, without_streaming
from ragkit.core.turns import Turn, TurnInput
from ragkit.llms import Model, get_model
from ragkit.prompts import Prompt
from ragkit.prompts.templates import as_prompt
from ragkit.tools.tool import Tool, Toolkit, flatten_tools

_RESULTS_IN_A_WINDOW = 3
_LEAST_ROOM = 64


class Agent(Runnable[TurnInput, AgentResult]):
    """Takes a text, a dict with `input`, `history` and values for `system`, or a list of messages.

    Args:
        model: A model, or your own pipe of a prompt, a model and a parser.
        kind: By default `tools`, or `react` for a model known to have no native tool calls.
        system: A template. `{today}` is filled in unless you give it.
        retriever: Its passages for the input join each turn.
        approve: Asked before each call of a tool that has side effects. Only True lets it run.
        max_steps: Replies of the model. After that, it is asked once to answer without tools.
        max_errors: How many bad replies or failed calls in a row go back to the model.
        max_tokens, max_seconds: For the whole run.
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
            kind = kind or ("tools" if not self.tools or model.calls_tools else "react")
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
        """As a tool of another agent, it has those of its own tools."""
        return any(tool.side_effects for tool in self.tools)

    def run(self, input: TurnInput, /) -> Run[AgentResult]:
        turn, seconds = Turn.of(input), self._limits.max_seconds
        deadline = seconds and time.monotonic() + seconds
        outputs = Outputs(max(self._planner.room // _RESULTS_IN_A_WINDOW, _LEAST_ROOM))
        loop = Loop(
            self._planner,
            Actor(self.tools, self._approve, outputs),
            outputs,
            self._limits,
            deadline,
        )
        if self._retriever:
            with suppress(TimeoutError):  # the loop then stops at once, and says why
                search = without_streaming(
                    self._retriever.run(rewrite_by_rule(turn.text, turn.history))
                )
                if hits := (yield from with_deadline(search, deadline)):
                    turn = replace(
                        turn, text=f"{outputs.shown(hits, 'the retriever')}\n\n{turn.text}"
                    )
        return (yield from loop.run(turn))
