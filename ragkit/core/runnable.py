"""The verbs that every step has, written once, and the pipe that joins steps."""

import sys
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator, Iterable, Mapping
from contextlib import aclosing, closing
from typing import Any, Generic, Literal, Self, TextIO, TypeVar, overload

from ragkit.core.asyncio_bridge import on_own_thread, wait_for
from ragkit.core.errors import ConfigError, require_count
from ragkit.core.events import Event, Finished, Notice, Run, TextDelta
from ragkit.core.runs import (
    capture_error,
    log,
    map_events,
    run_parallel,
    run_to_completion,
    without_streaming,
)
from ragkit.core.trace import describe
from ragkit.core.turns import Turn

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out", covariant=True)
A = TypeVar("A")
B = TypeVar("B")

_BATCH_CONCURRENCY = 16


class Runnable(ABC, Generic[In, Out]):
    """A step from an input to a result. A subclass writes `run`, and gets all the rest.

    A step keeps no state of a run, so threads and tasks may share it.
    """

    @abstractmethod
    def run(self, input: In, /) -> Run[Out]:
        """Yield events, and return the result. Run an inner step with `yield from step.run(x)`."""

    @property
    def generates(self) -> bool:
        """Whether this step has the say over the text. In a pipe, only the last such streams."""
        return True

    def _as_input(self, turn: Turn) -> Any:
        """A turn of a session, in the form that this step takes."""
        return {**turn.values, "input": turn.text, "history": list(turn.history)}

    def _variables_wanted(self) -> list[str]:
        """The keys of the dict that this step takes, if it fills a prompt."""
        return []

    def _before(self, step: "Runnable[Any, Any]") -> Self:
        """This step, as it should be where that one follows."""
        return self

    @property
    def _passes_through(self) -> bool:
        return False

    def invoke(self, input: In, /) -> Out:
        return run_to_completion(self.run(input))

    def events(self, input: In, /) -> Generator[Event, None, None]:
        """All that happens, and last a `Finished` with the result."""
        yield Finished((yield from self.run(input)))

    def stream(self, input: In, /) -> Generator[str, None, None]:
        """The text as it is written. If no step streams any, the result as one text."""
        streamed = False
        with closing(self.events(input)) as events:
            for event in events:
                if isinstance(event, TextDelta):
                    streamed = True
                    yield event.text
                elif isinstance(event, Notice):
                    log.warning("%s", event.text)
                elif isinstance(event, Finished):
                    if not streamed and (text := str(event.result)):
                        yield text
                    for warning in getattr(event.result, "warnings", ()):  # else nobody sees them
                        log.warning("%s", warning)

    @overload
    def batch(
        self,
        inputs: Iterable[In],
        /,
        *,
        concurrency: int = ...,
        return_exceptions: Literal[False] = ...,
    ) -> list[Out]: ...
    @overload
    def batch(
        self, inputs: Iterable[In], /, *, concurrency: int = ..., return_exceptions: bool
    ) -> list[Out | Exception]: ...
    def batch(
        self,
        inputs: Iterable[In],
        /,
        *,
        concurrency: int = _BATCH_CONCURRENCY,
        return_exceptions: bool = False,
    ) -> list[Any]:
        """The results in order. The first error ends it, unless errors are to be returned."""
        return _Batch(self, concurrency, return_exceptions).invoke(inputs)

    async def ainvoke(self, input: In, /) -> Out:
        async with aclosing(self.aevents(input)) as events:
            async for event in events:
                if isinstance(event, Notice):
                    log.warning("%s", event.text)
        assert isinstance(event, Finished)
        result: Out = event.result
        return result

    def aevents(self, input: In, /) -> AsyncGenerator[Event, None]:
        return on_own_thread(self.events(input))

    def astream(self, input: In, /) -> AsyncGenerator[str, None]:
        return on_own_thread(self.stream(input))

    @overload
    async def abatch(
        self,
        inputs: Iterable[In],
        /,
        *,
        concurrency: int = ...,
        return_exceptions: Literal[False] = ...,
    ) -> list[Out]: ...
    @overload
    async def abatch(
        self, inputs: Iterable[In], /, *, concurrency: int = ..., return_exceptions: bool
    ) -> list[Out | Exception]: ...
    async def abatch(
        self,
        inputs: Iterable[In],
        /,
        *,
        concurrency: int = _BATCH_CONCURRENCY,
        return_exceptions: bool = False,
    ) -> list[Any]:
        return await _Batch(self, concurrency, return_exceptions).ainvoke(inputs)

    def verbose(self, file: TextIO | None = None) -> "Runnable[In, Out]":
        """This step, telling each prompt, reply, time and token count to standard error."""
        return _Verbose(self, file)

    @overload
    @staticmethod
    def of(step: "Runnable[A, B]") -> "Runnable[A, B]": ...
    @overload
    @staticmethod
    def of(step: Callable[[A], Awaitable[B]]) -> "Runnable[A, B]": ...
    @overload
    @staticmethod
    def of(step: Callable[[A], B]) -> "Runnable[A, B]": ...
    @overload
    @staticmethod
    def of(step: Mapping[str, Any]) -> "Runnable[Any, dict[str, Any]]": ...
    @staticmethod
    def of(step: Any) -> "Runnable[Any, Any]":
        """A function as a step, or a dict of steps that each get the input, side by side."""
        if isinstance(step, Runnable):
            return step
        if isinstance(step, Mapping):
            return _Branches({key: Runnable.of(branch) for key, branch in step.items()})
        if isinstance(step, type) and issubclass(step, Runnable):
            raise ConfigError(f"{step.__name__} is a class. Make one: {step.__name__}().")
        if callable(step) or callable(step := getattr(step, "retrieve", step)):
            return _Function(step)
        raise ConfigError(
            f"A step is a Runnable, a function, a retriever or a dict of those, not {step!r}."
        )

    @overload
    def __or__(self, step: "Runnable[Out, B]") -> "Runnable[In, B]": ...
    @overload
    def __or__(self, step: Callable[[Out], Awaitable[B]]) -> "Runnable[In, B]": ...
    @overload
    def __or__(self, step: Callable[[Out], B]) -> "Runnable[In, B]": ...
    @overload
    def __or__(self, step: Mapping[str, Any]) -> "Runnable[In, dict[str, Any]]": ...
    def __or__(self, step: Any) -> "Runnable[In, Any]":
        return Pipe(self, Runnable.of(step))

    @overload
    def __ror__(self, step: Callable[[A], In | Awaitable[In]]) -> "Runnable[A, Out]": ...
    @overload
    def __ror__(self, step: Mapping[str, Any]) -> "Runnable[Any, Out]": ...
    def __ror__(self, step: Any) -> "Runnable[Any, Out]":
        return Pipe(Runnable.of(step), self)


class Transform(Runnable[In, Out]):
    """A step that needs no model: it has a result, and no events."""

    @abstractmethod
    def _apply(self, input: In, /) -> Out: ...

    @property
    def generates(self) -> bool:
        return False

    def run(self, input: In, /) -> Run[Out]:
        yield from ()
        return self._apply(input)


class Pipe(Runnable[In, Out]):
    """Steps in a row. A pipe of pipes is one flat pipe."""

    def __init__(self, *steps: Runnable[Any, Any]) -> None:
        self.steps: list[Runnable[Any, Any]] = []
        for step in steps:
            first, *rest = step.steps if isinstance(step, Pipe) else [step]
            self.steps[-1:] = [*(last._before(first) for last in self.steps[-1:]), first, *rest]
        generating = [index for index, step in enumerate(self.steps) if step.generates]
        self._muted = frozenset(generating[:-1])
        self._first = next((step for step in self.steps if not step._passes_through), self.steps[0])

    def _as_input(self, turn: Turn) -> Any:
        return self._first._as_input(turn)

    def _variables_wanted(self) -> list[str]:
        return self._first._variables_wanted()

    @property
    def generates(self) -> bool:
        return any(step.generates for step in self.steps)

    def run(self, input: In, /) -> Run[Out]:
        value: Any = input
        for index, step in enumerate(self.steps):
            value = yield from (
                without_streaming(step.run(value)) if index in self._muted else step.run(value)
            )
        result: Out = value
        return result


class _Function(Transform[Any, Any]):
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def _apply(self, input: Any, /) -> Any:
        result = self._function(input)
        return wait_for(result) if isinstance(result, Awaitable) else result


class _Branches(Runnable[Any, dict[str, Any]]):
    def __init__(self, branches: Mapping[str, Runnable[Any, Any]]) -> None:
        self._branches = branches

    @property
    def generates(self) -> bool:
        return any(branch.generates for branch in self._branches.values())

    def run(self, input: Any, /) -> Run[dict[str, Any]]:
        runs = [branch.run(input) for branch in self._branches.values()]
        return dict(zip(self._branches, (yield from run_parallel(runs, len(runs))), strict=True))


class _Batch(Runnable[Iterable[Any], list[Any]]):
    def __init__(self, step: Runnable[Any, Any], concurrency: int, keep_errors: bool) -> None:
        require_count("concurrency", concurrency)
        self._step, self._concurrency, self._keep_errors = step, concurrency, keep_errors

    def run(self, inputs: Iterable[Any], /) -> Run[list[Any]]:
        if isinstance(inputs, str | Mapping):
            raise ConfigError("batch takes a list of inputs. For one input, use invoke.")
        return run_parallel(map(self._one, inputs), self._concurrency)

    def _one(self, input: Any) -> Run[Any]:
        def started_late() -> Run[Any]:  # `run` itself may be what raises
            return (yield from self._step.run(input))

        return capture_error(started_late()) if self._keep_errors else started_late()


class _Verbose(Runnable[In, Out]):
    def __init__(self, step: Runnable[In, Out], file: TextIO | None) -> None:
        self._step, self._file = step, file

    def _as_input(self, turn: Turn) -> Any:
        return self._step._as_input(turn)

    def _variables_wanted(self) -> list[str]:
        return self._step._variables_wanted()

    @property
    def generates(self) -> bool:
        return self._step.generates

    def run(self, input: In, /) -> Run[Out]:
        return map_events(self._step.run(input), self._tell)

    def _tell(self, event: Event) -> Iterable[Event]:
        if text := describe(event):
            print(f"{text}\n", end="", file=self._file or sys.stderr, flush=True)
        return (event,)
