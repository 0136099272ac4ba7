"""Hands tasks to Ray actors, with a bounded number in flight, and outlives any of the actors."""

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

ATTEMPTS = 3
_CALLS_TO_AN_ACTOR = 2  # so that it has the next at hand
_CALLS_AHEAD = 4  # for each actor, of the first task that is not finished
_BYTES_TO_A_CALL = 250_000
_BYTES_IN_FLIGHT = 256_000_000
_PATIENCE_SECONDS = 30


@dataclass
class Task:
    """It is `done` with a result, or with none if its actor died at each attempt."""

    arguments: tuple[Any, ...] = field(default=(), repr=False)
    size: int = 0
    result: Any = None
    done: bool = False
    deaths: int = 0


@dataclass
class _Actor:
    handle: Any
    calls: deque[tuple[Any, list[Task]]]  # the first is its start
    is_ready: bool = False


class Pool:
    """Up to `size` actors, started as work comes. `worker` gives what builds each one's worker."""

    def __init__(
        self, size: int, resources: dict[str, int], worker: Callable[[], Callable[[], object]]
    ) -> None:
        self._size, self._resources, self._worker = size, resources, worker
        self._kind: Any = ray.remote(_host()).options(**resources)
        self._actors: list[_Actor] = []
        self._waiting: deque[Task] = deque()
        self._build: Any = None
        self._failed_starts = 0
        self._version = importlib.import_module("ragkit").__version__  # which is above this layer

    def start(self) -> None:
        """Wait for one actor, to learn whether any can work."""
        while not any(actor.is_ready for actor in self._actors):
            self._grow(to=1)
            self._collect(wait=True)

    def map(self, method: str, tasks: Iterable[Task], per_call: int) -> Generator[Task, None, None]:
        """The tasks in their order, each once it is done."""
        stream, window = iter(tasks), deque[Task]()
        try:
            while self._fill(window, stream, _CALLS_AHEAD * self._size * per_call):
                self._grow(to=len(self._waiting))
                self._hand_out(method, per_call)
                self._collect(wait=not window[0].done)
                self._hand_out(method, per_call)
                while window and window[0].done:
                    yield window.popleft()
        finally:
            if window:
                self.close()

    def close(self) -> None:
        self._waiting.clear()
        while self._actors:
            ray.kill(self._actors.pop().handle)

    def _fill(self, window: deque[Task], stream: Iterator[Task], most: int) -> bool:
        room = _BYTES_IN_FLIGHT - sum(task.size for task in window)
        while len(window) < most and room > 0 and (task := next(stream, None)):
            window.append(task)
            room -= task.size
            if not task.done:
                self._waiting.append(task)
        return bool(window)

    def _grow(self, to: int) -> None:
        while len(self._actors) < min(to, self._size):
            if self._build is None:  # in bytes, which only the right ragkit is to open
                self._build = ray.put(cloudpickle.dumps(self._worker()))
            handle = self._kind.remote()
            start = handle.start.remote(self._version, self._build)
            self._actors.append(_Actor(handle, deque([(start, [])])))

    def _hand_out(self, method: str, per_call: int) -> None:
        for busy in range(_CALLS_TO_AN_ACTOR):
            for actor in self._actors:
                if len(actor.calls) == busy and self._can_take_next(actor):
                    tasks = self._next_call(per_call)
                    reply = actor.handle.call.remote(method, [task.arguments for task in tasks])
                    actor.calls.append((reply, tasks))

    def _can_take_next(self, actor: _Actor) -> bool:
        """A task that has seen a death has its actor to itself."""
        if not (self._waiting and actor.is_ready):
            return False
        in_flight = [task for _, tasks in actor.calls for task in tasks]
        return not in_flight or not any(task.deaths for task in [*in_flight, self._waiting[0]])

    def _next_call(self, most: int) -> list[Task]:
        """A task that has seen a death goes alone, so that it takes no other with it."""
        waiting, tasks = self._waiting, [self._waiting.popleft()]
        most = 1 if tasks[0].deaths else min(most, len(waiting) // self._size)
        room = _BYTES_TO_A_CALL - tasks[0].size
        while len(tasks) < most and waiting[0].size <= room and not waiting[0].deaths:
            tasks.append(waiting.popleft())
            room -= tasks[-1].size
        return tasks

    def _collect(self, *, wait: bool) -> None:
        awaited = {actor.calls[0][0]: actor for actor in self._actors if actor.calls}
        if not awaited:
            return
        if wait:
            self._wait(list(awaited))
        for reply in ray.wait(list(awaited), num_returns=len(awaited), timeout=0)[0]:
            self._take(awaited[reply], reply)

    def _wait(self, replies: list[Any]) -> None:
        if not ray.wait(replies, timeout=_PATIENCE_SECONDS)[0]:
            if not any(actor.is_ready for actor in self._actors):
                kind = "GPU" if self._resources.get("num_gpus") else "CPU"
                log.warning("No Ray worker has started yet. Has the cluster a free %s?", kind)
            ray.wait(replies)

    def _take(self, actor: _Actor, reply: Any) -> None:
        try:
            results = ray.get(reply)
        except RayTaskError as error:
            if isinstance(error.cause, RagkitError):
                raise error.cause from None
            raise
        except RayError as error:
            self._bury(actor, error)
            return
        _, tasks = actor.calls.popleft()
        if actor.is_ready:
            for task, result in zip(tasks, results, strict=True):
                task.arguments, task.result, task.done = (), result, True
        elif results:
            raise ConfigError(
                f"A Ray worker {results}, and this machine has ragkit {self._version}. "
                "Install that version on every machine of the cluster."
            )
        else:
            actor.is_ready, self._failed_starts = True, 0

    def _bury(self, actor: _Actor, error: Exception) -> None:
        """Its tasks go to the front of the queue. Only those that it had begun are suspect."""
        self._actors.remove(actor)
        ray.kill(actor.handle)
        if not actor.is_ready:
            self._failed_starts += 1
            if self._failed_starts >= ATTEMPTS * self._size:
                raise ConfigError(
                    f"Ray's workers die as they start ({type(error).__name__}). They may lack "
                    "the memory for the model. Ray's logs say more."
                ) from error
        for task in actor.calls[0][1]:
            task.deaths += 1
            task.done = task.deaths >= ATTEMPTS
        again = [task for _, tasks in actor.calls for task in tasks if not task.done]
        self._waiting.extendleft(reversed(again))


def _host() -> type:
    """A class from within a function is sent whole, so it runs where ragkit is missing too."""

    class RagkitWorker:
        def start(self, version: str, build: bytes) -> str:
            """Return what is wrong with this machine's ragkit, if anything."""
            try:
                found = importlib.import_module("ragkit").__version__
            except ImportError:
                return "has no ragkit"
            if found != version:
                return f"has ragkit {found}"
            self._worker = cloudpickle.loads(build)()
            return ""

        def call(self, method: str, tasks: list[tuple[Any, ...]]) -> list[Any]:
            return [getattr(self._worker, method)(*arguments) for arguments in tasks]

    return RagkitWorker
