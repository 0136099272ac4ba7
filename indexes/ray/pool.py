"""This module runs tasks on Ray actors, with a bounded number in flight, and survives crashes.

Ray's own pool and retries were tried in its place, on Ray 2.61, and do not fit:

- `max_restarts` with `max_task_retries` repeats a whole call, so one file that crashes the actor
  fails every file in its batch. A sound call queued behind that one can use up its retries too.
- `ray.util.ActorPool.map` takes all of its input before it gives a result, which here would hold
  every file in memory. It also never replaces an actor that has died.
"""

import importlib
import logging
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from ragkit.core.errors import ConfigError, RagkitError
from ragkit.indexes.ray.serialization import cloudpickle

log = logging.getLogger("ragkit")

WorkerFactory = Callable[[], object]

MAX_ATTEMPTS = 3
_CALLS_PER_ACTOR = 2  # With a second call queued, an actor does not wait for this process.
_READ_AHEAD_CALLS = 4  # This is for each actor, counted from the first unfinished task.
_MAX_BYTES_PER_CALL = 250_000
_MAX_BYTES_IN_FLIGHT = 256_000_000
_SLOW_START_SECONDS = 30


@dataclass
class Task:
    """A task is one item of work. If its actor died at every attempt, it is done with no result."""

    arguments: tuple[Any, ...] = field(default=(), repr=False)
    size: int = 0
    result: Any = None
    done: bool = False
    crashes: int = 0

    @property
    def is_suspect(self) -> bool:
        return self.crashes > 0


@dataclass(frozen=True)
class _Call:
    """A call is a batch of tasks that an actor was sent, and the `ObjectRef` of their results."""

    reply: Any
    tasks: list[Task]


@dataclass
class _Actor:
    """An actor has its unanswered calls, oldest first. Until it is ready, that is its start."""

    handle: Any
    calls: deque[_Call]
    is_ready: bool = False

    @property
    def tasks(self) -> list[Task]:
        return [task for call in self.calls for task in call.tasks]


class RayPool:
    """The pool starts up to `size` actors as work arrives, and replaces those that die.

    `make_factory` returns the function that builds a worker in each actor. It is called only when
    the first actor is needed, so nothing is serialized for a sync that has no work.
    """

    def __init__(
        self, size: int, resources: dict[str, int], make_factory: Callable[[], WorkerFactory]
    ) -> None:
        self._size = size
        self._resources = resources
        self._make_factory = make_factory
        self._factory_ref: Any = None
        self._actor_class: Any = ray.remote(_define_actor_class()).options(**resources)
        self._actors: list[_Actor] = []
        self._queue: deque[Task] = deque()
        self._failed_starts = 0
        # The top package is above this layer, so it cannot be imported by a statement.
        self._version = importlib.import_module("ragkit").__version__

    def start(self) -> None:
        """Wait until one actor is ready, to learn whether any can work."""
        while not any(actor.is_ready for actor in self._actors):
            self._start_actors(1)
            self._collect(block=True)

    def map(self, method: str, tasks: Iterable[Task], per_call: int) -> Generator[Task, None, None]:
        """Run a method of the workers on each task, and yield the finished tasks in order."""
        source, window = iter(tasks), deque[Task]()
        try:
            while self._fill_window(window, source, _READ_AHEAD_CALLS * self._size * per_call):
                self._start_actors(len(self._queue))
                self._dispatch(method, per_call)
                self._collect(block=not window[0].done)
                self._dispatch(method, per_call)
                while window and window[0].done:
                    yield window.popleft()
        finally:
            if window:
                self.close()

    def close(self) -> None:
        self._queue.clear()
        while self._actors:
            ray.kill(self._actors.pop().handle)

    def _fill_window(self, window: deque[Task], source: Iterator[Task], max_tasks: int) -> bool:
        """Take tasks until the window is full, and return whether it holds any."""
        free_bytes = _MAX_BYTES_IN_FLIGHT - sum(task.size for task in window)
        while len(window) < max_tasks and free_bytes > 0 and (task := next(source, None)):
            window.append(task)
            free_bytes -= task.size
            if not task.done:
                self._queue.append(task)
        return bool(window)

    def _start_actors(self, wanted: int) -> None:
        """Start actors until there are as many as wanted, or the pool is full."""
        while len(self._actors) < min(wanted, self._size):
            if self._factory_ref is None:
                # As bytes, it is not unpickled before the actor has checked its ragkit.
                self._factory_ref = ray.put(cloudpickle.dumps(self._make_factory()))
            handle = self._actor_class.remote()
            reply = handle.start.remote(self._version, self._factory_ref)
            self._actors.append(_Actor(handle, deque([_Call(reply, [])])))

    def _dispatch(self, method: str, per_call: int) -> None:
        """Send queued tasks to the actors that have room, the idle ones first."""
        for load in range(_CALLS_PER_ACTOR):
            for actor in self._actors:
                if len(actor.calls) == load and self._can_take_next(actor):
                    tasks = self._take_batch(per_call)
                    reply = actor.handle.call.remote(method, [task.arguments for task in tasks])
                    actor.calls.append(_Call(reply, tasks))

    def _can_take_next(self, actor: _Actor) -> bool:
        """Return whether the actor may be sent the task at the front of the queue.

        A suspect must have its actor to itself. Ray sends a call's reply while the next call runs,
        so a crash in that one can lose the reply, and the finished call would be blamed.
        """
        if not (self._queue and actor.is_ready):
            return False
        if not actor.calls:
            return True
        return not any(task.is_suspect for task in [*actor.tasks, self._queue[0]])

    def _take_batch(self, per_call: int) -> list[Task]:
        """Take one call's tasks off the queue. A suspect goes alone, so that no other fails too."""
        queue = self._queue
        batch = [queue.popleft()]
        if batch[0].is_suspect:
            return batch
        max_tasks = min(per_call, len(queue) // self._size)  # The other actors get their share.
        free_bytes = _MAX_BYTES_PER_CALL - batch[0].size
        while len(batch) < max_tasks and queue[0].size <= free_bytes and not queue[0].is_suspect:
            batch.append(queue.popleft())
            free_bytes -= batch[-1].size
        return batch

    def _collect(self, *, block: bool) -> None:
        """Handle the replies that have arrived. With `block`, wait for one first."""
        actors = {actor.calls[0].reply: actor for actor in self._actors if actor.calls}
        if not actors:
            return
        if block:
            self._wait_for_any(list(actors))
        arrived, _ = ray.wait(list(actors), num_returns=len(actors), timeout=0)
        for reply in arrived:
            self._handle_reply(actors[reply])

    def _wait_for_any(self, replies: list[Any]) -> None:
        """Wait for one reply, with a warning if no actor has started in a long time."""
        arrived, _ = ray.wait(replies, timeout=_SLOW_START_SECONDS)
        if arrived:
            return
        if not any(actor.is_ready for actor in self._actors):
            resource = "GPU" if self._resources.get("num_gpus") else "CPU"
            log.warning("No Ray worker has started yet. Has the cluster a free %s?", resource)
        ray.wait(replies)

    def _handle_reply(self, actor: _Actor) -> None:
        """Record the outcome of the actor's oldest call, and raise what its worker raised."""
        try:
            results = ray.get(actor.calls[0].reply)
        except RayTaskError as error:
            if isinstance(error.cause, RagkitError):
                raise error.cause from None
            raise
        except RayError as error:
            self._handle_actor_failure(actor, error)
            return
        call = actor.calls.popleft()
        if not actor.is_ready:
            self._finish_start(actor, problem=results)
            return
        for task, result in zip(call.tasks, results, strict=True):
            task.arguments, task.result, task.done = (), result, True

    def _finish_start(self, actor: _Actor, problem: str) -> None:
        if problem:
            raise ConfigError(
                f"A Ray worker {problem}, and this machine has ragkit {self._version}. "
                "Install that version on every machine of the cluster."
            )
        actor.is_ready = True
        self._failed_starts = 0

    def _handle_actor_failure(self, actor: _Actor, error: Exception) -> None:
        """Drop a dead actor, and put its tasks back at the front of the queue.

        The tasks of its oldest call become suspects. They may be innocent, but from then on each
        runs alone, so no other task's crash can count against it again.
        """
        self._actors.remove(actor)
        ray.kill(actor.handle)
        if not actor.is_ready:
            self._failed_starts += 1
            if self._failed_starts >= MAX_ATTEMPTS * self._size:
                raise ConfigError(
                    f"Ray's workers die as they start ({type(error).__name__}). They may lack "
                    "the memory for the model. Ray's logs say more."
                ) from error
        for task in actor.calls[0].tasks:
            task.crashes += 1
            task.done = task.crashes >= MAX_ATTEMPTS
        self._queue.extendleft(task for task in reversed(actor.tasks) if not task.done)


def _define_actor_class() -> type:
    """Return the actors' class. A local class is pickled by value, so it runs without ragkit."""

    class RagkitWorker:
        def start(self, version: str, factory: bytes) -> str:
            """Build the worker, or return what is wrong with this machine's ragkit."""
            try:
                installed = importlib.import_module("ragkit").__version__
            except ImportError:
                return "has no ragkit"
            if installed != version:
                return f"has ragkit {installed}"
            self._worker = cloudpickle.loads(factory)()
            return ""

        def call(self, method: str, tasks: list[tuple[Any, ...]]) -> list[Any]:
            return [getattr(self._worker, method)(*arguments) for arguments in tasks]

    return RagkitWorker
