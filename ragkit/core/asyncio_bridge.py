"""Two bridges to asyncio drive a generator from a loop, and await a coroutine from a run.

asyncio is imported on use, as it would add a third to the time of `import ragkit`.
"""

import contextvars
from collections.abc import AsyncGenerator, Awaitable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Future

T = TypeVar("T")

_END: Any = object()


class _AsyncCaller:
    """The event loop that started a run, and the run's coroutines that are pending on it."""

    def __init__(self, loop: "AbstractEventLoop") -> None:
        self.loop = loop
        self.pending: set[Future[Any]] = set()


_caller = contextvars.ContextVar[_AsyncCaller | None]("caller", default=None)


async def on_own_thread(items: Generator[T, None, Any]) -> AsyncGenerator[T, None]:
    """Iterate over a generator asynchronously, running it on a thread of its own.

    Each item is made when it is asked for, so leaving the loop stops the work. asyncio's own pool
    is not used, as it has too few threads for many calls that mostly wait.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    caller, context = _AsyncCaller(asyncio.get_running_loop()), contextvars.copy_context()
    context.run(_caller.set, caller)
    executor = ThreadPoolExecutor(1, "ragkit")

    def advance() -> T:
        return context.run(next, items, _END)

    try:
        while (item := await caller.loop.run_in_executor(executor, advance)) is not _END:
            yield item
    finally:
        for future in list(caller.pending):
            future.cancel()
        executor.submit(context.run, items.close)
        executor.shutdown(wait=False)


def wait_for(awaitable: Awaitable[T]) -> T:
    """Block until an awaitable is done, and return its result.

    It runs on the loop of the `ainvoke` that started this run, or else on a loop of its own.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def run_awaitable() -> T:
        _caller.set(None)  # a plain `invoke` in there must not wait for the loop that it blocks
        return await awaitable

    if (caller := _caller.get()) is None:
        with ThreadPoolExecutor(1) as executor:  # this thread may have a loop, as in a notebook
            context = contextvars.copy_context()
            return executor.submit(lambda: context.run(asyncio.run, run_awaitable())).result()
    future = asyncio.run_coroutine_threadsafe(run_awaitable(), caller.loop)
    caller.pending.add(future)
    try:
        return future.result()
    finally:
        caller.pending.discard(future)
