"""This module runs each request's step in a thread pool, and cancels it if the client leaves."""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Any, TypeVar

from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ragkit.core.cancellation import CancellationToken
from ragkit.core.events import Event, Finished
from ragkit.core.runnable import Runnable

In = TypeVar("In")
Out = TypeVar("Out")
_EventQueue = asyncio.Queue[Event | Exception]

_MAX_QUEUED_PER_THREAD = 4
_HEARTBEAT_SECONDS = 15  # proxies drop a connection that is silent for a minute or so


class Heartbeat(Event):
    """This event says that the step has been silent for a while, and is still queued or running."""


class RequestLimit:
    """A request limit counts the requests under way, and refuses any beyond it with status 429."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._slots = threading.BoundedSemaphore(limit)

    def acquire(self) -> None:
        if not self._slots.acquire(blocking=False):
            raise HTTPException(
                429,
                f"The server has {self._limit} requests under way. Try again in a moment.",
                {"Retry-After": "1"},
            )

    def release(self) -> None:
        self._slots.release()

    async def hold(self) -> AsyncIterator[None]:
        """Hold a slot for the length of a request. This is a FastAPI dependency."""
        self.acquire()
        try:
            yield
        finally:
            self.release()


class StepRunner:
    """The runner has a fixed number of threads, and a bounded queue of steps that wait for one.

    A slot is released when its thread is done, not when its client leaves. So a client gains
    nothing by disconnecting and asking again.
    """

    def __init__(self, concurrency: int) -> None:
        self._limit = RequestLimit(concurrency * (1 + _MAX_QUEUED_PER_THREAD))
        self._threads = ThreadPoolExecutor(concurrency, "ragkit-request")
        self._open_queues: set[_EventQueue] = set()

    async def invoke(self, step: Runnable[In, Out], input: In, request: Request) -> Out:
        """Run the step, and return its result."""
        async for event in self.events(step, input, request):
            last = event
        assert isinstance(last, Finished)
        result: Out = last.result
        return result

    def events(self, step: Runnable[In, Any], input: In, request: Request) -> AsyncIterator[Event]:
        """Start the step and return its events, or refuse at once if the queue is full.

        The events are buffered, so the step does not wait for a client that reads slowly.
        """
        self._limit.acquire()
        loop = asyncio.get_running_loop()
        cancellation = CancellationToken()
        queue: _EventQueue = asyncio.Queue()

        def publish(item: Event | Exception) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(queue.put_nowait, item)

        def run() -> None:
            try:
                with cancellation.governing(), closing(step.events(input)) as events:
                    for event in events:
                        if cancellation.requested:
                            return
                        publish(event)
            except Exception as error:
                publish(error)
            except BaseException as error:  # such as a panic in a Rust extension
                publish(RuntimeError(repr(error)))

        def cancel(task: object) -> None:
            cancellation.request()
            future.cancel()
            self._open_queues.discard(queue)
            queue.put_nowait(ClientDisconnect())

        future = self._threads.submit(run)
        future.add_done_callback(lambda _: self._limit.release())
        disconnect = loop.create_task(_wait_for_disconnect(request))
        disconnect.add_done_callback(cancel)
        self._open_queues.add(queue)
        return _read_events(queue, disconnect)

    def abort_requests(self) -> None:
        """Fail every request that is waiting for its step, because the server is stopping."""
        for queue in self._open_queues:
            queue.put_nowait(HTTPException(503, "The server is stopping. Ask again later."))


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _read_events(queue: _EventQueue, disconnect: asyncio.Task[None]) -> AsyncIterator[Event]:
    """Yield a step's events up to `Finished`, with a heartbeat in each long silence."""
    item: Event | Exception | None = None
    try:
        while not isinstance(item, Finished):
            try:
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    item = await queue.get()
            except TimeoutError:
                item = Heartbeat()
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        disconnect.cancel()  # its callback cancels the step, if that still runs
