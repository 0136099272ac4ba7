"""`Runnable` gives every step `invoke`, `stream` and `batch`, and `Pipe` joins steps."""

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
    """A step turns an input into a result. A subclass writes `run`, and inherits all the rest.

    A step keeps no state of a run, so threads and tasks may share it.
    """

    @abstractmethod
    def run(self, input: In, /) -> Run[Out]:
        """Yield events, and return the result. Run an inner step with `yield from step.run(x)`.

        Args:
            input: What the step works on.

        Returns:
            A generator of events, whose return value is the result.
        """

    @property
    def generates(self) -> bool:
        """This is true if the step decides the text. In a pipe, only the last such step streams."""
        return True

    def _as_input(self, turn: Turn) -> Any:
        """Convert a turn of a session to the input that this step takes."""
        return {**turn.values, "input": turn.text, "history": list(turn.history)}

    def _variables_wanted(self) -> list[str]:
        """Return the keys of the dict that this step takes, if it fills a prompt."""
        return []

    def _before(self, step: "Runnable[Any, Any]") -> Self:
        """Return this step, adapted to the step that follows it in a pipe."""
        return self

    @property
    def _passes_through(self) -> bool:
        """This is true if the step returns its input, so the next step decides a pipe's input."""
        return False

    def invoke(self, input: In, /) -> Out:
        """Run the step to its end. Warnings that the result does not hold are logged.

        Args:
            input: What the step works on.

        Returns:
            The step's result.
        """
        return run_to_completion(self.run(input))

    def events(self, input: In, /) -> Generator[Event, None, None]:
        """Run the step, and report all that happens.

        Args:
            input: What the step works on.

        Yields:
            Each event, and last a `Finished` with the result.
        """
        yield Finished((yield from self.run(input)))

    def stream(self, input: In, /) -> Generator[str, None, None]:
        """Run the step, and stream its text. Warnings are logged.

        Args:
            input: What the step works on.

        Yields:
            The text in pieces, as it is written. If no step streams, the result as one text.
        """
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
                    # The caller never gets the result, and so would miss its warnings.
                    for warning in getattr(event.result, "warnings", ()):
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
        """Run the step on many inputs, on threads.

        Args:
            inputs: The inputs, each as `invoke` takes it.
            concurrency: The most inputs that run at once.
            return_exceptions: Whether an error is returned in place of its input's result.
                Otherwise the first error is raised, and stops the rest.

        Returns:
            The results, in the order of the inputs.

        Raises:
            ConfigError: `inputs` is a single text or dict, or `concurrency` is below 1.
        """
        return _BatchStep(self, concurrency, return_exceptions).invoke(inputs)

    async def ainvoke(self, input: In, /) -> Out:
        """Run `invoke` on a thread of its own, and await the result."""
        async with aclosing(self.aevents(input)) as events:
            async for event in events:
                if isinstance(event, Notice):
                    log.warning("%s", event.text)
        assert isinstance(event, Finished)
        result: Out = event.result
        return result

    def aevents(self, input: In, /) -> AsyncGenerator[Event, None]:
        """Run `events` on a thread of its own, and yield them asynchronously."""
        return on_own_thread(self.events(input))

    def astream(self, input: In, /) -> AsyncGenerator[str, None]:
        """Run `stream` on a thread of its own, and yield the text asynchronously."""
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
        """Run `batch` with the same arguments on a thread of its own, and await the results."""
        return await _BatchStep(self, concurrency, return_exceptions).ainvoke(inputs)

    def verbose(self, file: TextIO | None = None) -> "Runnable[In, Out]":
        """Wrap this step so that it prints each prompt, reply, time and token count.

        Args:
            file: Where to print. The default is standard error.

        Returns:
            A step with the same input and result.
        """
        return _VerboseStep(self, file)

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
        """Convert a function, a retriever or a dict of steps to a step.

        Args:
            step: A step, a function of one argument (sync or async), an object with `retrieve`, or
                a dict of those, which all get the same input and run in parallel.

        Returns:
            The step. One that was a `Runnable` already is returned as it is.

        Raises:
            ConfigError: `step` is none of these.
        """
        if isinstance(step, Runnable):
            return step
        if isinstance(step, Mapping):
            return _ParallelSteps({key: Runnable.of(branch) for key, branch in step.items()})
        if isinstance(step, type) and issubclass(step, Runnable):
            raise ConfigError(f"{step.__name__} is a class. Make one: {step.__name__}().")
        if not callable(step):
            step = getattr(step, "retrieve", step)
        if callable(step):
            return _FunctionStep(step)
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
    """A transform is a step that needs no model: it has a result, and no events."""

    @abstractmethod
    def _apply(self, input: In, /) -> Out:
        """Return the result for this input."""

    @property
    def generates(self) -> bool:
        return False

    def run(self, input: In, /) -> Run[Out]:
        yield from ()
        return self._apply(input)


class Pipe(Runnable[In, Out]):
    """A pipe feeds each step's result to the next step. A pipe of pipes is flattened."""

    def __init__(self, *steps: Runnable[Any, Any]) -> None:
        self.steps: list[Runnable[Any, Any]] = []
        for step in steps:
            first, *rest = step.steps if isinstance(step, Pipe) else [step]
            if self.steps:
                self.steps[-1] = self.steps[-1]._before(first)
            self.steps += [first, *rest]
        generating = [index for index, step in enumerate(self.steps) if step.generates]
        self._unstreamed = frozenset(generating[:-1])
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
            run = step.run(value)
            if index in self._unstreamed:
                run = without_streaming(run)
            value = yield from run
        result: Out = value
        return result


class _FunctionStep(Transform[Any, Any]):
    """This step calls a function, and awaits the result if it is awaitable."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def _apply(self, input: Any, /) -> Any:
        result = self._function(input)
        return wait_for(result) if isinstance(result, Awaitable) else result


class _ParallelSteps(Runnable[Any, dict[str, Any]]):
    """This step gives its input to a dict of steps at once, and returns a dict of results."""

    def __init__(self, branches: Mapping[str, Runnable[Any, Any]]) -> None:
        self._branches = branches

    @property
    def generates(self) -> bool:
        return any(branch.generates for branch in self._branches.values())

    def run(self, input: Any, /) -> Run[dict[str, Any]]:
        runs = [branch.run(input) for branch in self._branches.values()]
        results = yield from run_parallel(runs, len(runs))
        return dict(zip(self._branches, results, strict=True))


class _BatchStep(Runnable[Iterable[Any], list[Any]]):
    """This step runs another on each of a list of inputs."""

    def __init__(self, step: Runnable[Any, Any], concurrency: int, return_exceptions: bool) -> None:
        require_count("concurrency", concurrency)
        self._step, self._concurrency, self._return_exceptions = (
            step,
            concurrency,
            return_exceptions,
        )

    def run(self, inputs: Iterable[Any], /) -> Run[list[Any]]:
        if isinstance(inputs, str | Mapping):
            raise ConfigError("batch takes a list of inputs. For one input, use invoke.")
        return run_parallel(map(self._run_one, inputs), self._concurrency)

    def _run_one(self, input: Any) -> Run[Any]:
        def start() -> Run[Any]:  # a generator defers the call, as `run` itself may raise
            return (yield from self._step.run(input))

        return capture_error(start()) if self._return_exceptions else start()


class _VerboseStep(Runnable[In, Out]):
    """This step runs another, and prints its events."""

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
        return map_events(self._step.run(input), self._print_event)

    def _print_event(self, event: Event) -> Iterable[Event]:
        if text := describe(event):
            print(f"{text}\n", end="", file=self._file or sys.stderr, flush=True)
        return (event,)
