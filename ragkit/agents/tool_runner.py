"""Runs the actions of one decision. Whatever goes wrong becomes words for the model."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ragkit.agents.kind import THE_TOOL, Action
from ragkit.agents.outputs import Outputs
from ragkit.agents.results import Step
from ragkit.core.errors import RagkitError
from ragkit.core.events import Run, ToolFinished, ToolStarted
from ragkit.core.messages import ToolCall
from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_parallel, with_deadline
from ragkit.tools.tool import Tool

Approve = Callable[[ToolCall], bool | Awaitable[bool]]

_AT_ONCE = 8
_AGAIN = "You just made this call, so it was not run again. Use its result, or do something else."
_UNFINISHED = "It had not finished when time ran out, and may still take effect."


@dataclass
class _Job:
    call: ToolCall
    tool: Tool | None = None  # None if it is not to run
    checked: object = None
    value: object = None
    fault: str = "Time ran out before it was run."
    seconds: float = 0


class Actor:
    """The tools' side of one run."""

    def __init__(self, tools: Sequence[Tool], approve: Approve | None, outputs: Outputs) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._approve = None if approve is None else Runnable.of(approve)
        self._outputs = outputs
        self._fresh: list[_Job] = []  # the last decision's calls whose results still hold
        self.repeated = False

    def act(
        self, actions: Sequence[Action], deadline: float | None
    ) -> Run[list[tuple[ToolCall, Step]]]:
        jobs = list(map(self._job, actions))
        for number, job in enumerate(jobs):
            self._spare_if_repeated(job, jobs[:number])
        # Tools that change things go one by one, in the order that the model gave.
        at_once = 1 if any(job.tool and job.tool.side_effects for job in jobs) else _AT_ONCE
        with suppress(TimeoutError):
            runs = (self._carry_out(job, deadline) for job in jobs)
            yield from with_deadline(run_parallel(runs, at_once), deadline)
        self._fresh = [job for job in jobs if not job.fault]
        done = [(job.call, self._step(job)) for job in jobs]
        for job, (call, step) in zip(jobs, done, strict=True):
            yield ToolFinished(call, step.output, step.failed, job.seconds)
        return done

    def _job(self, action: Action) -> _Job:
        id, tool = action.id or f"call_{os.urandom(6).hex()}", self._find(action.tool)
        given = {"input": action.input} if isinstance(action.input, str) else action.input
        if tool is None:
            fault = f"There is no tool {action.tool!r}. The tools are: {', '.join(self._tools)}."
            return _Job(ToolCall(action.tool, given, id), fault=fault)
        try:
            given = tool.arguments(action.input)
            return _Job(ToolCall(tool.name, given, id), tool, tool.checked(given))
        except Exception as error:  # a validator of the user's may raise anything
            return _Job(ToolCall(tool.name, given, id), fault=_told(error))

    def _spare_if_repeated(self, job: _Job, beside: Sequence[_Job]) -> None:
        for earlier in reversed(
            [*self._fresh, *beside] if job.tool and not job.tool.repeatable else []
        ):
            if (earlier.call.name, earlier.checked) == (job.call.name, job.checked):
                job.tool, job.value, job.fault, self.repeated = None, _AGAIN, "", True
            if job.tool is None or (earlier.tool and earlier.tool.side_effects):
                return

    def _carry_out(self, job: _Job, deadline: float | None) -> Run[None]:
        tool = job.tool
        ask = self._approve if tool and tool.side_effects else None
        if ask and (yield from ask.run(job.call)) is not True:
            tool, job.fault = None, "The user did not approve this call, so it was not run."
        yield ToolStarted(job.call)  # a run that was cancelled ends here
        if tool is None or (deadline and time.monotonic() >= deadline):
            return
        started, job.fault = time.perf_counter(), _UNFINISHED
        try:
            job.value = yield from tool.run(job.call.arguments)
            job.fault = ""
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # sys.exit, or a cancelled task within the tool, too
            job.fault = _told(error)
        job.seconds = time.perf_counter() - started

    def _find(self, name: str) -> Tool | None:
        if name == THE_TOOL and len(self._tools) == 1:
            return next(iter(self._tools.values()))
        alike = (
            t for t in self._tools.values() if t.name.lower() == name.lower().replace(" ", "_")
        )
        return self._tools.get(name) or next(alike, None)

    def _step(self, job: _Job) -> Step:
        name, arguments, fault = job.call.name, job.call.arguments, job.fault
        if not fault:
            try:
                return Step(name, arguments, self._outputs.shown(job.value, name))
            except Exception as error:  # as from a generator, which runs only now
                fault = _told(error)
        return Step(name, arguments, self._outputs.shown(f"Error: {fault}", name), failed=True)


def _told(error: BaseException) -> str:
    return str(error) if isinstance(error, RagkitError) else f"{type(error).__name__}: {error}"
