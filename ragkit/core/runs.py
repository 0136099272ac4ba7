"""Ways to drive a run: to its end, muted, under a tally, beside others, or to a deadline."""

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


def run_to_completion(run: Run[T]) -> T:
    """The result. A notice that no step has taken into its result goes to the log."""
    try:
        while True:
            if isinstance(event := next(run), Notice):
                log.warning("%s", event.text)
    except StopIteration as end:
        result: T = end.value
        return result


def map_events(run: Run[T], change: Callable[[Event], Iterable[Event]]) -> Run[T]:
    """The same run, with each event replaced by those that `change` gives for it."""
    try:
        while True:
            try:
                event = next(run)
            except StopIteration as end:
                result: T = end.value
                return result
            yield from change(event)
    finally:
        run.close()


def without_streaming(run: Run[T]) -> Run[T]:
    """For an inner step, whose text is not the result's."""
    return map_events(
        run, lambda event: (Draft(event.text) if isinstance(event, TextDelta) else event,)
    )


class UsageTracker:
    """Adds up the model calls of the runs that it watches, and takes in their notices."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.warnings: list[str] = []

    def watch(self, run: Run[T]) -> Run[T]:
        return map_events(run, self._count)

    def _count(self, event: Event) -> Iterable[Event]:
        if isinstance(event, Notice):
            if event.text not in self.warnings:
                self.warnings.append(event.text)
            return ()
        if isinstance(event, ModelFinished):
            self.usage += event.reply.usage
        return (event,)


def capture_error(run: Run[T]) -> Run[T | Exception]:
    """The run's result, or its error as a value."""
    try:
        return (yield from run)
    except Exception as error:
        return error


def run_parallel(runs: Iterable[Run[T]], limit: int) -> Run[list[T]]:
    """The results in order, from at most `limit` runs at a time. None of their text is streamed.

    The first error ends it. Runs under way then stop at their next event, and the rest never start.
    """
    muted = list(map(without_streaming, runs))
    if limit > 1 and len(muted) > 1:
        return (yield from _on_threads(muted, limit, None))
    in_turn = []
    for run in muted:
        in_turn.append((yield from run))
    return in_turn


def run_in_background(run: Run[T]) -> Run[T]:
    """On a thread that does not wait for its events to be read. Closing this still stops it."""
    return (yield from _on_threads([run], 1, None))[0]


def with_deadline(run: Run[T], deadline: float | None) -> Run[T]:
    """Raises TimeoutError at that `time.monotonic()`. The run then stops at its next event."""
    if deadline is None:
        return (yield from run)
    return (yield from _on_threads([run], 1, deadline))[0]


def _on_threads(runs: Sequence[Run[T]], limit: int, deadline: float | None) -> Run[list[T]]:
    waiting, stopped = deque(enumerate(runs)), threading.Event()
    news: queue.SimpleQueue[Event | BaseException | tuple[int, T]] = queue.SimpleQueue()
    for _ in range(min(limit, len(runs))):
        work = (_work_through, waiting, news, stopped)
        threading.Thread(target=contextvars.copy_context().run, args=work, daemon=True).start()
    results: dict[int, T] = {}
    try:
        while len(results) < len(runs):
            if deadline and time.monotonic() >= deadline and news.empty():
                raise TimeoutError
            try:
                item = news.get(timeout=deadline and max(deadline - time.monotonic(), 0))
            except queue.Empty:
                continue
            if isinstance(item, Event):
                yield item
            elif isinstance(item, BaseException):
                raise item
            else:
                results[item[0]] = item[1]
    finally:
        stopped.set()
    return [results[index] for index in range(len(runs))]


def _work_through(
    waiting: deque[tuple[int, Run[T]]],
    news: queue.SimpleQueue[Event | BaseException | tuple[int, T]],
    stopped: threading.Event,
) -> None:
    while not stopped.is_set():
        try:
            index, run = waiting.popleft()
        except IndexError:
            return
        try:
            while not stopped.is_set():
                news.put(next(run))
            run.close()
        except StopIteration as end:
            news.put((index, end.value))
        except BaseException as error:
            stopped.set()
            news.put(error)
