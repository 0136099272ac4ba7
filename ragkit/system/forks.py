"""This module makes a fork safe, as by `multiprocessing` or a server that preloads its app.

A child gets a copy of its parent's memory, but neither its other threads nor its file locks. So a
fork waits for the work that other threads must not be cut off in, and objects may register to let
go of what cannot be shared.
"""

import os
import threading
import time
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

MAX_WAIT_SECONDS = 10.0
_POLL_SECONDS = 0.002

_lock = threading.RLock()
_busy_threads = Counter[int]()
_before: "weakref.WeakKeyDictionary[Any, Callable[[Any], object]]" = weakref.WeakKeyDictionary()
_in_child: "weakref.WeakKeyDictionary[Any, Callable[[Any], object]]" = weakref.WeakKeyDictionary()
_forking = threading.RLock()
_is_child = False


@contextmanager
def postponed() -> Iterator[None]:
    """Make a fork in another thread wait for the end of this block, up to `MAX_WAIT_SECONDS`."""
    thread = threading.get_ident()
    # A thread that is inside already must get through, or the fork would wait for it in vain.
    with _lock if thread in _busy_threads else _forking, _lock:
        _busy_threads[thread] += 1
    try:
        yield
    finally:
        with _lock:
            _busy_threads[thread] -= 1
            if _busy_threads[thread] <= 0:
                del _busy_threads[thread]


def before_fork(owner: T, action: Callable[[T], object]) -> None:
    """Call `action(owner)` before each fork, for as long as `owner` lives."""
    with _lock:
        _before[owner] = action


def in_forked_child(owner: T, action: Callable[[T], object]) -> None:
    """Call `action(owner)` in each forked child, for as long as `owner` lives."""
    with _lock:
        _in_child[owner] = action


def is_forked_child() -> bool:
    return _is_child


class ForkSafeLock:
    """This reentrant lock is free in a forked child, whichever thread held it in the parent."""

    def __init__(self) -> None:
        self._held = threading.local()
        self._renew()
        in_forked_child(self, ForkSafeLock._renew)

    def __enter__(self) -> None:
        lock = self._lock
        lock.acquire()
        vars(self._held).setdefault("locks", []).append(lock)

    def __exit__(self, *exception: object) -> None:
        self._held.locks.pop().release()

    def _renew(self) -> None:
        self._lock = threading.RLock()


def _prepare() -> None:
    _forking.acquire()
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    try:
        while set(_busy_threads) - {threading.get_ident()} and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    finally:
        _lock.acquire()
    for owner, action in list(_before.items()):
        action(owner)


def _resume() -> None:
    _lock.release()
    _forking.release()


def _start_child() -> None:
    global _is_child, _lock, _forking
    _is_child, _lock, _forking = True, threading.RLock(), threading.RLock()
    for thread in set(_busy_threads) - {threading.get_ident()}:
        del _busy_threads[thread]
    for owner, action in list(_in_child.items()):
        action(owner)


def register_hooks() -> None:
    """Have this module's hooks run first at a fork. Call it again if a package registers its own.

    A package's hook may stop the very threads that a fork has to wait for.
    """
    if hasattr(os, "register_at_fork"):  # Windows has no fork.
        os.register_at_fork(before=_prepare, after_in_parent=_resume, after_in_child=_start_child)


register_hooks()
