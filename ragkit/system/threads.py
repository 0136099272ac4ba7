"""These helpers count the cores that this process may use, and build a costly value once."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Generic, TypeVar

from ragkit.core.errors import require_count
from ragkit.system.forks import ForkSafeLock

T = TypeVar("T")


def thread_count(threads: int | None) -> int:
    """Return `threads`, or if it is None the cores that affinity and a container's quota allow."""
    if threads is not None:
        require_count("threads", threads)
        return threads
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):  # no such file, or the quota is "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores or 1, math.ceil(quota / period))
    return cores or 1


class Lazy(Generic[T]):
    """A lazy value calls `build` on first use, under a lock, and keeps the result.

    A failure is not kept, so the next use tries again.
    """

    def __init__(self, build: Callable[[], T]) -> None:
        self._build = build
        self._lock = ForkSafeLock()
        self._built: list[T] = []

    def __call__(self) -> T:
        if not self._built:  # A splitter comes here for every sentence, so it skips the lock.
            with self._lock:
                if not self._built:
                    self._built.append(self._build())
        return self._built[0]
