"""Runs steps on a fixed number of threads, each for only as long as its client listens."""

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

_WAITING_FOR_EACH_THREAD = 4
_SILENT_SECONDS = 15  # proxies drop a connection that is silent for a minute or so


class Silence(Event):
    """Nothing has happened for a while."""


class Places:
    """Counts the requests under way, and refuses one too many."""

    def __init__(self, count: int) -> None:
        self._count, self._free = count, threading.BoundedSemaphore(count)

    def take(self) -> None:
        if not self._free.acquire(blocking=False):
            raise HTTPException(
                429,
                f"The server has {self._count} requests under way. Try again in a moment.",
                {"Retry-After": "1"},
            )

    def give_back(self) -> None:
        self._free.release()

    async def held(self) -> AsyncIterator[None]:
        """As a route's dependency."""
        self.take()
        try:
            yield
        finally:
            self.give_back()


class Work:
    """A place is given back when the thread is done, so leaving and asking again gains nothing."""

    def __init__(self, concurrency: int) -> None:
        self._places = Places(concurrency * (1 + _WAITING_FOR_EACH_THREAD))
        self._threads = ThreadPoolExecutor(concurrency, "ragkit-request")
        self._listening: set[asyncio.Queue[Event | Exception]] = set()

    async def result(self, step: Runnable[In, Out], input: In, request: Request) -> Out:
        async for event in self.events(step, input, request):
            last = event
        assert isinstance(last, Finished)
        result: Out = last.result
        return result

    def events(self, step: Runnable[In, Any], input: In, request: Request) -> AsyncIterator[Event]:
        """Starts the step, or refuses at once. The step does not wait for a slow reader."""
        self._places.take()
        loop, left = asyncio.get_running_loop(), CancellationToken()
        news: asyncio.Queue[Event | Exception] = asyncio.Queue()

        def tell(item: Event | Exception) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(news.put_nowait, item)

        def run() -> None:
            try:
                with left.governing(), closing(step.events(input)) as events:
                    for event in events:
                        if left.requested:
                            return
                        tell(event)
            except Exception as error:
                tell(error)
            except BaseException as error:  # such as a panic in a Rust extension
                tell(RuntimeError(repr(error)))

        def stop(watch: object) -> None:
            left.request()
            running.cancel()
            self._listening.discard(news)
            news.put_nowait(ClientDisconnect())

        running = self._threads.submit(run)
        running.add_done_callback(lambda future: self._places.give_back())
        watch = loop.create_task(_departure(request))
        watch.add_done_callback(stop)
        self._listening.add(news)
        return _read(news, watch)

    def dismiss_clients(self) -> None:
        for news in self._listening:
            news.put_nowait(HTTPException(503, "The server is stopping. Ask again later."))


async def _departure(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


async def _read(
    news: asyncio.Queue[Event | Exception], watch: asyncio.Task[None]
) -> AsyncIterator[Event]:
    item: Event | Exception | None = None
    try:
        while not isinstance(item, Finished):
            try:
                async with asyncio.timeout(_SILENT_SECONDS):
                    item = await news.get()
            except TimeoutError:
                item = Silence()
            if isinstance(item, Exception):
                raise item
            yield item
    finally:
        watch.cancel()
