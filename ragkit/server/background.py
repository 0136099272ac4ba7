"""What the server does unasked: it follows the folder, and loads its models ahead of need."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from ragkit.server.config import ServerConfig
from ragkit.server.watcher import Follower

log = logging.getLogger("ragkit")

_GRACE_SECONDS = 1.5  # a batch of vectors takes about one


class Background:
    def __init__(self, served: ServerConfig, *, sync: bool) -> None:
        self.follower = Follower(served.library) if sync else None
        self._served, self._started = served, False

    async def start(self) -> None:
        """Also a dependency of every route, as nobody runs the lifespan of a mounted app."""
        if not self._started:
            self._started = True
            if self.follower:
                self.follower.start()
            threading.Thread(target=self._warm, name="ragkit-warm", daemon=True).start()

    @asynccontextmanager
    async def lifespan(self, app: object) -> AsyncIterator[None]:
        await self.start()
        try:
            yield
        finally:
            self._started = False
            if self.follower:
                await asyncio.to_thread(self.follower.stop, _GRACE_SECONDS)

    def _warm(self) -> None:
        if self.follower:
            self.follower.has_looked.wait()  # or the search would start a sync of its own
        try:
            self._served.warm()
        except Exception as error:
            if self._started:
                log.warning("The models are not ready. %s", error)
