"""What the models on a server share: its address, their place in a cache, and exact counts."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Unpack

from ragkit.http.endpoints import Address
from ragkit.http.client import TIMEOUT, ApiClient
from ragkit.http.errors import UnreachableError
from ragkit.llms.model import Model
from ragkit.llms.options import Settings

Locator = Callable[[str | None, str | None], Address]  # from a base URL and a key


class ServedSettings(Settings, total=False):
    base_url: str | None
    api_key: str | None
    timeout: float


class ServedModel(Model):
    def __init__(
        self,
        provider: str,
        model: str,
        locate: Locator,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = TIMEOUT,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(f"{provider}:{model}", **settings)

        def server_at(locate: Locator) -> ApiClient:
            return ApiClient(locate(base_url, api_key), model, timeout)

        self._model, self._server_at, self._server = model, server_at, server_at(locate)
        self._counted = functools.lru_cache(256)(self._count_on_server)

    def count_tokens(self, text: str) -> int:
        with suppress(UnreachableError):
            if count := self._counted(text):
                return count
        return super().count_tokens(text)

    def _count_on_server(self, text: str) -> int | None:
        """None if the server does not tell."""
        return None

    def _identity(self) -> str:
        return f"{self.name} at {self._server.address.shown}"
