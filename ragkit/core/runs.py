"""These functions drive a run: to its end, without streaming, in parallel, or to a deadline."""

import contextvars
import logging
import queue
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from ragkit.core.answers import Usage
from ragkit.core.events import Draft, Event, ModelFinished, Notice, Run, TextDelta

T = TypeVar("T")

log = logging.getLogger("ragkit")


class DeadlineError(TimeoutError):
    """A run has reached its deadline. Any other timeout is the run's own."""


def run_to_completion(run: Run[T]) -> T:
    """Run to the end and return the result. A notice that no step has taken in is logged."""
    try:
        while True:
            if isinstance(event := next(run), Notice):
                log.warning("%s", event.text)
    except StopIteration as end:
        result: T = end.value
        return result


def map_events(run: Run[T], transform: Callable[[Event], Iterable[Event]]) -> Run[T]:
    """Return the same run, with each event replaced by those that `transform` returns for it."""
    try:
        while True:
            try:
                event = next(run)
            except StopIteration as end:
                result: T = end.value
                return result
            yield from transform(event)
    finally:
        run.close()


def without_streaming(run: Run[T]) -> Run[T]:
    """Turn a run's text into drafts. This is for an inner step, whose text is not the result's."""
    return map_events(
        run, lambda event: (Draft(event.text) if isinstance(event, TextDelta) else event,)
    )


class UsageTracker:
    """A tracker adds up the usage of the runs that it watches, and collects their notices."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.warnings: list[str] = []

    def watch(self, run: Run[T]) -> Run[T]:
        """Return the same run without its notices, which go to `warnings`, each once."""
        return map_events(run, self._record)

    def _record(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Notice):
            if event.text not in self.warnings:
                self.warnings.append(event.text)
            return ()
        if isinstance(event, ModelFinished):
            self.usage += event.reply.usage
        return (event,)


def capture_error(run: Run[T]) -> Run[T | Exception]:
    """Return the run's result, or the exception that it raises."""
    try:
        return (yield from run)
    except Exception as error:
        return error


def run_parallel(runs: Iterable[Run[T]], limit: int) -> Run[list[T]]:
    """Run at most `limit` runs at a time, and return their results in order.

    None of their text is streamed. The first error is raised: runs under way then stop at their
    next event, and the rest never start.
    """
    unstreamed = list(map(without_streaming, runs))
    if limit > 1 and len(unstreamed) > 1:
        return (yield from _run_on_threads(unstreamed, limit, None))
    results = []
    for run in unstreamed:
        results.append((yield from run))
    return results


def run_in_background(run: Run[T]) -> Run[T]:
    """Run on a thread that does not wait for its events to be read. Closing still stops it."""
    return (yield from _run_on_threads([run], 1, None))[0]


def with_deadline(run: Run[T], deadline: float | None) -> Run[T]:
    """Run until `time.monotonic()` reaches `deadline`, and then raise DeadlineError.

    The run itself then stops at its next event.
    """
    if deadline is None:
        return (yield from run)
    return (yield from _run_on_threads([run], 1, deadline))[0]


def _run_on_threads(runs: Sequence[Run[T]], limit: int, deadline: float | None) -> Run[list[T]]:
    """Run on up to `limit` threads, yield the events as they come, and return the results."""
    pending, stopped = deque(enumerate(runs)), threading.Event()
    outbox: queue.SimpleQueue[Event | BaseException | tuple[int, T]] = queue.SimpleQueue()
    for _ in range(min(limit, len(runs))):
        args = (_run_pending, pending, outbox, stopped)
        threading.Thread(target=contextvars.copy_context().run, args=args, daemon=True).start()
    results: dict[int, T] = {}
    try:
        while len(results) < len(runs):
            if deadline and time.monotonic() >= deadline and outbox.empty():
                raise DeadlineError
            timeout = None if deadline is None else max(deadline - time.monotonic(), 0)
            try:
                item = outbox.get(timeout=timeout)
            except queue.Empty:
                continue
            if isinstance(item, Event):
                yield item
            elif isinstance(item, BaseException):
                raise item
            else:
                index, result = item
                results[index] = result
    finally:
        stopped.set()
    return [results[index] for index in range(len(runs))]


def _run_pending(
    pending: deque[tuple[int, Run[T]]],
    outbox: queue.SimpleQueue[Event | BaseException | tuple[int, T]],
    stopped: threading.Event,
) -> None:
    """Work through the pending runs, sending each event, numbered result or error to `outbox`."""
    while not stopped.is_set():
        try:
            index, run = pending.popleft()
        except IndexError:
            return
        try:
            while not stopped.is_set():
                outbox.put(next(run))
            run.close()
        except StopIteration as end:
            outbox.put((index, end.value))
        except BaseException as error:
            stopped.set()
            outbox.put(error)
