"""Models on a server share a client, a cache identity and exact token counts."""

import functools
from collections.abc import Callable
from contextlib import suppress
from typing import Unpack

from ragkit.http.client import DEFAULT_TIMEOUT, ApiClient
from ragkit.http.endpoints import Endpoint
from ragkit.http.errors import UnreachableError
from ragkit.llms.model import Model
from ragkit.llms.options import Settings

# A server that does not tell a model's window is taken to have this one, until it refuses a prompt.
UNKNOWN_WINDOW = 128_000

EndpointResolver = Callable[[str | None, str | None], Endpoint]  # from a base URL and a key


class HostedSettings(Settings, total=False):
    """These settings are those of a model on a server."""

    base_url: str | None
    api_key: str | None
    timeout: float


class HostedModel(Model):
    """This is the base class of the providers that call a server."""

    def __init__(
        self,
        provider: str,
        model: str,
        resolve_endpoint: EndpointResolver,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        **settings: Unpack[Settings],
    ) -> None:
        super().__init__(f"{provider}:{model}", **settings)

        def make_client(resolve_endpoint: EndpointResolver) -> ApiClient:
            return ApiClient(resolve_endpoint(base_url, api_key), model, timeout)

        self._model, self._make_client, self._client = (
            model,
            make_client,
            make_client(resolve_endpoint),
        )
        self._cached_count = functools.lru_cache(256)(self._count_on_server)

    def count_tokens(self, text: str) -> int:
        with suppress(UnreachableError):
            if count := self._cached_count(text):
                return count
        return super().count_tokens(text)

    def _count_on_server(self, text: str) -> int | None:
        """Return the server's count of a text's tokens, or None if it offers none."""
        return None

    def _identity(self) -> str:
        return f"{self.name} at {self._client.endpoint.display_url}"
