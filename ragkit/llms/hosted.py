"""Models on a server share a client, exact token counts, and one way to meet a refusal."""

import functools
from abc import abstractmethod
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import chain, islice
from typing import Unpack

from ragkit.core.events import Draft
from ragkit.http.client import DEFAULT_TIMEOUT, ApiClient, Json
from ragkit.http.endpoints import Endpoint
from ragkit.http.errors import RejectedError, UnreachableError, WrongApiError
from ragkit.llms import refusals
from ragkit.llms.model import Model
from ragkit.llms.options import Settings
from ragkit.llms.refusals import Refusals, Refused, Setting
from ragkit.llms.requests import Ending, Generation, Request

# A server that does not tell a model's window is taken to have this one, until it refuses a prompt.
UNKNOWN_WINDOW = 128_000

EndpointResolver = Callable[[str | None, str | None], Endpoint]  # from a base URL and a key
ParsedReply = Generator[str | Draft, None, Ending]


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
        self._refusals = Refusals(self.name)  # Bound copies share it.

    def generate(self, request: Request) -> Generation:
        return (yield from self._generate(request, set()))

    def _generate(self, request: Request, assumed: Refused) -> Generation:
        """Make the call, and make it again without each setting that the server refuses."""
        # A server that takes a schema and ignores it gives no error to learn from.
        if request.schema and not self._traits().enforces:
            request = request.with_schema_in_words()
        refused = self._refusals.known(request) | assumed

        def encode(refused: Refused) -> Json:
            return self._body(refusals.without(request, refused), refused)

        while True:
            body = encode(refused)
            events = self._stream(body, refused)
            try:
                first = list(islice(events, 1))
                break
            except RejectedError as error:
                if isinstance(error, WrongApiError) and Setting.CHAT_API not in refused:
                    raise
                suspects = refusals.suspects(request, error.response_text)
                untried = (it for it in suspects if it not in refused)
                setting = next((it for it in untried if encode(refused | {it}) != body), None)
                if setting is None:
                    raise
                refused.add(setting)
        with self._client.parsing_reply(), closing(events):
            self._refusals.learn(request, refused)
            ending = yield from self._parse(chain(first, events), refused)
        refusals.require_call(request, refused, ending, self.name)
        return ending

    @abstractmethod
    def _body(self, request: Request, refused: Refused) -> Json:
        """Encode a request, without those refused settings that `refusals.without` leaves in."""

    @abstractmethod
    def _stream(self, body: Json, refused: Refused) -> Generator[Json, None, None]:
        """Send a request, and yield the events of its reply."""

    @abstractmethod
    def _parse(self, events: Iterator[Json], refused: Refused) -> ParsedReply:
        """Yield a reply's text, and return how it ended."""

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
