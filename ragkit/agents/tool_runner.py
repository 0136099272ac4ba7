"""The tool runner executes a decision's actions, and turns any failure into text for the model."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ragkit.agents.kind import ONLY_TOOL, Action
from ragkit.agents.outputs import OutputFormatter
from ragkit.agents.results import Step
from ragkit.core.errors import RagkitError
from ragkit.core.events import Run, ToolFinished, ToolStarted
from ragkit.core.messages import ToolCall
from ragkit.core.runnable import Runnable
from ragkit.core.runs import DeadlineError, run_parallel, with_deadline
from ragkit.tools.tool import Tool

Approve = Callable[[ToolCall], bool | Awaitable[bool]]

_MAX_PARALLEL_CALLS = 8
_REPEATED_CALL = (
    "You just made this call, so it was not run again. Use its result, or do something else."
)
_UNFINISHED = "It had not finished when time ran out, and may still take effect."


@dataclass
class _Job:
    """This is one tool call, from its validation to its result."""

    call: ToolCall
    tool: Tool | None = None  # None if it is not to run
    checked: object = None
    value: object = None
    failure: str = "Time ran out before it was run."
    seconds: float = 0


class ToolRunner:
    """This runs the tools of one agent run."""

    def __init__(
        self, tools: Sequence[Tool], approve: Approve | None, formatter: OutputFormatter
    ) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._approve = None if approve is None else Runnable.of(approve)
        self._formatter = formatter
        self._previous_jobs: list[_Job] = []  # the last decision's calls whose results still hold
        self.repeated = False

    def act(
        self, actions: Sequence[Action], deadline: float | None
    ) -> Run[list[tuple[ToolCall, Step]]]:
        """Run the actions, and return each call with its step."""
        jobs = list(map(self._job, actions))
        for number, job in enumerate(jobs):
            self._skip_if_repeated(job, jobs[:number])
        # Tools that change things go one by one, in the order that the model gave.
        concurrency = (
            1 if any(job.tool and job.tool.side_effects for job in jobs) else _MAX_PARALLEL_CALLS
        )
        with suppress(DeadlineError):
            runs = (self._run_job(job, deadline) for job in jobs)
            yield from with_deadline(run_parallel(runs, concurrency), deadline)
        self._previous_jobs = [job for job in jobs if not job.failure]
        done = [(job.call, self._step(job)) for job in jobs]
        for job, (call, step) in zip(jobs, done, strict=True):
            yield ToolFinished(call, step.output, step.failed, job.seconds)
        return done

    def _job(self, action: Action) -> _Job:
        id, tool = action.id or f"call_{os.urandom(6).hex()}", self._find(action.tool)
        given = {"input": action.input} if isinstance(action.input, str) else action.input
        if tool is None:
            failure = f"There is no tool {action.tool!r}. The tools are: {', '.join(self._tools)}."
            return _Job(ToolCall(action.tool, given, id), failure=failure)
        try:
            given = tool.arguments(action.input)
            return _Job(ToolCall(tool.name, given, id), tool, tool.checked(given))
        except Exception as error:  # a validator of the user's may raise anything
            return _Job(ToolCall(tool.name, given, id), failure=_describe_error(error))

    def _skip_if_repeated(self, job: _Job, beside: Sequence[_Job]) -> None:
        """Skip a call that repeats a recent one, unless a side effect came between them."""
        for earlier in reversed(
            [*self._previous_jobs, *beside] if job.tool and not job.tool.repeatable else []
        ):
            if (earlier.call.name, earlier.checked) == (job.call.name, job.checked):
                job.tool, job.value, job.failure, self.repeated = None, _REPEATED_CALL, "", True
            if job.tool is None or (earlier.tool and earlier.tool.side_effects):
                return

    def _run_job(self, job: _Job, deadline: float | None) -> Run[None]:
        tool = job.tool
        ask = self._approve if tool and tool.side_effects else None
        if ask and (yield from ask.run(job.call)) is not True:
            tool, job.failure = None, "The user did not approve this call, so it was not run."
        yield ToolStarted(job.call)  # a run that was cancelled ends here
        if tool is None or (deadline and time.monotonic() >= deadline):
            return
        started, job.failure = time.perf_counter(), _UNFINISHED
        try:
            job.value = yield from tool.run(job.call.arguments)
            job.failure = ""
        except (KeyboardInterrupt, GeneratorExit):
            raise
        except BaseException as error:  # sys.exit, or a cancelled task within the tool, too
            job.failure = _describe_error(error)
        job.seconds = time.perf_counter() - started

    def _find(self, name: str) -> Tool | None:
        if name == ONLY_TOOL and len(self._tools) == 1:
            return next(iter(self._tools.values()))
        similar = (
            t for t in self._tools.values() if t.name.lower() == name.lower().replace(" ", "_")
        )
        return self._tools.get(name) or next(similar, None)

    def _step(self, job: _Job) -> Step:
        name, arguments, failure = job.call.name, job.call.arguments, job.failure
        if not failure:
            try:
                return Step(name, arguments, self._formatter.format(job.value, name))
            except Exception as error:  # as from a generator, which runs only now
                failure = _describe_error(error)
        return Step(name, arguments, self._formatter.format(f"Error: {failure}", name), failed=True)


def _describe_error(error: BaseException) -> str:
    return str(error) if isinstance(error, RagkitError) else f"{type(error).__name__}: {error}"
