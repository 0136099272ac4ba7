"""The two bridges to asyncio: a generator driven from a loop, and a coroutine awaited from a run.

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


class _Caller:
    """The loop that a run was started from, and the coroutines that the run has under way there."""

    def __init__(self, loop: "AbstractEventLoop") -> None:
        self.loop = loop
        self.under_way: set[Future[Any]] = set()


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)


async def on_own_thread(items: Generator[T, None, Any]) -> AsyncGenerator[T, None]:
    """Each item is made when it is asked for, so leaving the loop stops the work.

    asyncio's own pool has too few threads for many calls that mostly wait.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    caller, context = _Caller(asyncio.get_running_loop()), contextvars.copy_context()
    context.run(_caller.set, caller)
    thread = ThreadPoolExecutor(1, "ragkit")

    def advance() -> T:
        return context.run(next, items, _END)

    try:
        while (item := await caller.loop.run_in_executor(thread, advance)) is not _END:
            yield item
    finally:
        for future in list(caller.under_way):
            future.cancel()
        thread.submit(context.run, items.close)
        thread.shutdown(wait=False)


def wait_for(awaitable: Awaitable[T]) -> T:
    """Await on the loop of the `ainvoke` that this run is under, or else on a loop of its own."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    async def awaited() -> T:
        _caller.set(None)  # a plain `invoke` in there must not wait for the loop that it blocks
        return await awaitable

    if (caller := _caller.get()) is None:
        with ThreadPoolExecutor(1) as thread:  # this thread may have a loop, as in a notebook
            context = contextvars.copy_context()
            return thread.submit(lambda: context.run(asyncio.run, awaited())).result()
    future = asyncio.run_coroutine_threadsafe(awaited(), caller.loop)
    caller.under_way.add(future)
    try:
        return future.result()
    finally:
        caller.under_way.discard(future)
