"""Runs the actions of one decision. Whatever goes wrong becomes words for the model."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from ragkit.agents.kind import THE_TOOL, Action
from ragkit.agents.outputs import Outputs
from ragkit.agents.results import Step
from ragkit.core.errors import RagkitError
from ragkit.core.events import Run, ToolFinished, ToolStarted
from ragkit.core.messages import ToolCall
from ragkit.core.runnable import Runnable
from ragkit.core.runs import together, until
from ragkit.tools.tool import Tool, ToolError

Approve = Callable[[ToolCall], bool | Awaitable[bool]]

_AT_ONCE = 8
_AGAIN = "You just made this call, so it was not run again. Use its result, or do something else."
_UNFINISHED = "It had not finished when time ran out, and may still take effect."


@dataclass
class _Job:
    call: ToolCall
    tool: Tool | None = None
    value: object = None
    fault: str = _UNFINISHED
    seconds: float = 0


class Actor:
    """The tools' side of one run."""

    def __init__(self, tools: Sequence[Tool], approve: Approve | None, outputs: Outputs) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._approve = None if approve is None else Runnable.of(approve)
        self._outputs = outputs
        self._last: list[Step] = []
        self.repeated = False

    def act(
        self, actions: Sequence[Action], deadline: float | None
    ) -> Run[list[tuple[ToolCall, Step]]]:
        jobs = []
        for action in actions:
            jobs.append(job := (yield from self._prepared(action)))
            yield ToolStarted(job.call)
        # Tools that change things go one by one, in the order that the model gave.
        at_once = 1 if any(job.tool and job.tool.side_effects for job in jobs) else _AT_ONCE
        try:
            yield from until(together((_carry_out(job) for job in jobs), at_once), deadline)
        except TimeoutError:
            for job in jobs:
                job.tool = None  # so that none starts from now on
        done = [(job.call, self._step(job)) for job in jobs]
        self._last = [step for _, step in done]
        for job, (call, step) in zip(jobs, done, strict=True):
            yield ToolFinished(call, step.output, step.failed, job.seconds)
        return done

    def _prepared(self, action: Action) -> Run[_Job]:
        """A job that has its tool may run. One that has none has its result already."""
        id, tool = action.id or f"call_{os.urandom(6).hex()}", self._find(action.tool)
        given = {"input": action.input} if isinstance(action.input, str) else action.input
        if tool is None:
            fault = f"There is no tool {action.tool!r}. The tools are: {', '.join(self._tools)}."
            return _Job(ToolCall(action.tool, given, id), fault=fault)
        try:
            given = tool.arguments(action.input)
            tool.checked(given)
        except ToolError as error:
            return _Job(ToolCall(tool.name, given, id), fault=str(error))
        call = ToolCall(tool.name, given, id)
        if any((s.tool, s.arguments, s.failed) == (tool.name, given, False) for s in self._last):
            self.repeated = True
            return _Job(call, value=_AGAIN, fault="")
        if tool.side_effects and self._approve and (yield from self._approve.run(call)) is not True:
            return _Job(call, fault="The user did not approve this call, so it was not run.")
        return _Job(call, tool)

    def _find(self, name: str) -> Tool | None:
        if name == THE_TOOL and len(self._tools) == 1:
            return next(iter(self._tools.values()))
        alike = (
            t for t in self._tools.values() if t.name.lower() == name.lower().replace(" ", "_")
        )
        return self._tools.get(name) or next(alike, None)

    def _step(self, job: _Job) -> Step:
        fault = job.fault
        output = self._outputs.shown(f"Error: {fault}" if fault else job.value, job.call.name)
        return Step(job.call.name, job.call.arguments, output, bool(fault))


def _carry_out(job: _Job) -> Run[None]:
    if (tool := job.tool) is None:
        return
    started = time.perf_counter()
    try:
        job.value = yield from tool.run(job.call.arguments)
        job.fault = ""
    except (Exception, SystemExit) as error:
        kind = "" if isinstance(error, RagkitError) else f"{type(error).__name__}: "
        job.fault = f"{kind}{error}" or type(error).__name__
    job.seconds = time.perf_counter() - started
