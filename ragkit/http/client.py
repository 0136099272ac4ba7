"""This client exchanges JSON with a model's server, and raises every failure as a ModelError."""

import itertools
import json
import socket
import time
import weakref
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Any

from ragkit.core.cancellation import CancellationToken, current_cancellation
from ragkit.core.errors import ConfigError, ModelError, require_seconds
from ragkit.http.endpoints import Endpoint
from ragkit.http.errors import (
    AccessError,
    TransientError,
    UnreachableError,
    error_from_response,
    retry_delay,
)
from ragkit.http.sse import parse_events, split_lines
from ragkit.http.transport import CERTIFICATE_HINT, is_certificate_error, make_client
from ragkit.system.threads import Lazy

if TYPE_CHECKING:
    import httpx

Json = Mapping[str, Any]

DEFAULT_TIMEOUT = (
    300.0  # a large model on a CPU reads a long prompt for minutes before its first word
)
DEFAULT_RETRIES = 2
_SHORT_TIMEOUT = 10.0


class ApiClient:
    """This client calls one server. `timeout` is the longest that the server may be silent."""

    def __init__(self, endpoint: Endpoint, model: str, timeout: float) -> None:
        require_seconds("timeout", timeout)
        self.endpoint, self._model, self._timeout = endpoint, model, timeout
        self._client = Lazy(self._connect)
        # A cancelled call can close only a connection that it opened itself.
        self._cancellable_client = Lazy(lambda: self._connect(Connection="close"))
        self.is_ollama = Lazy(self._find_ollama)

    def post(self, path: str, body: Json, retries: int) -> Json:
        """Send a request and return its reply, retrying after transient failures."""
        for failures in itertools.count(1):
            try:
                with self._open(path, body, self._timeout) as response:
                    return self._raise_if_error(json.loads(response.read()))
            except TransientError as error:
                time.sleep(retry_delay(error, failures, retries))
        raise AssertionError("unreachable")

    def probe(self, path: str, body: Json | None = None) -> Json:
        """Call a route that only some servers have. The result is empty if this one lacks it."""
        timeout = min(self._timeout, _SHORT_TIMEOUT)
        try:
            with self._open(path, body, timeout) as response:
                return self._raise_if_error(json.loads(response.read()))
        except UnreachableError:
            raise
        except ModelError:
            return {}

    def stream(self, path: str, body: Json) -> Generator[Json, None, None]:
        """Yield the objects of a reply, which may be server-sent events or JSON lines.

        The caller must tell from them whether the reply is complete.
        """
        with self._open(path, body, self._timeout, current_cancellation.get()) as response:
            last_data = time.monotonic()
            for name, data in _read_events(response):
                if data == "[DONE]":
                    return
                if name != "ping" and data.strip():
                    item = json.loads(data)
                    yield self._raise_if_error({"error": item} if name == "error" else item)
                    last_data = time.monotonic()
                elif time.monotonic() - last_data > self._timeout:
                    raise self._timeout_error(self._timeout)

    @contextmanager
    def parsing_reply(self) -> Iterator[None]:
        """Turn the errors of code that reads a malformed reply into a ModelError."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"{self.endpoint.display_url} sent a reply for {self._model} that is cut short or "
                f"not of this protocol ({type(error).__name__}). "
                "Check the provider and the base URL."
            ) from error

    def incomplete_reply_error(self) -> ModelError:
        return TransientError(
            f"The reply of {self._model} from {self.endpoint.display_url} was cut short. Try again."
        )

    def error_from(self, body: object) -> ModelError:
        return error_from_response(self.endpoint, self._model, body)

    def _find_ollama(self) -> bool:
        """Tell whether the server is Ollama, which truncates silently in other protocols."""
        hosted = self.endpoint.host.endswith((".openai.com", ".anthropic.com"))
        return not hosted and self.probe("../api/version").keys() == {"version"}

    def _raise_if_error(self, item: Any) -> Json:
        if isinstance(item, list) or item.get("error"):
            raise self.error_from(item)
        checked: Json = item
        return checked

    @contextmanager
    def _open(
        self,
        path: str,
        body: Json | None,
        timeout: float,
        cancellation: CancellationToken | None = None,
    ) -> Iterator["httpx.Response"]:
        import httpx

        client, endpoint = (
            self._cancellable_client() if cancellation else self._client(),
            self.endpoint,
        )
        try:
            content = None if body is None else json.dumps(body, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise ConfigError(f"The request for {self._model} is not JSON: {error}.") from error
        try:
            with (
                _close_on_cancel(cancellation) if cancellation else nullcontext(None) as extensions,
                client.stream(
                    "GET" if body is None else "POST",
                    endpoint.url_for(path),
                    content=content,
                    timeout=httpx.Timeout(timeout, connect=min(timeout, _SHORT_TIMEOUT)),
                    extensions=extensions,
                ) as response,
            ):
                if not response.is_success:
                    error_body = _json_or_text(response.read().decode(errors="replace"))
                    status, headers = response.status_code, response.headers
                    raise error_from_response(endpoint, self._model, error_body, status, headers)
                with self.parsing_reply():
                    yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = endpoint.redact(str(error)) or "timed out"
            if is_certificate_error(error):
                raise AccessError(
                    f"The certificate of {endpoint.display_url} is not trusted ({cause}). "
                    f"{CERTIFICATE_HINT}."
                ) from None
            raise UnreachableError(
                f"No server answers at {endpoint.display_url} ({cause}). {endpoint.down_hint}."
            ) from None
        except httpx.TimeoutException:
            raise self._timeout_error(timeout) from None
        except httpx.HTTPError as error:
            raise self.incomplete_reply_error() from error

    def _timeout_error(self, timeout: float) -> ModelError:
        return TransientError(
            f"The call to {self._model} timed out: {self.endpoint.display_url} sent nothing for "
            f"{timeout:g} seconds. Try again, or raise timeout=."
        )

    def _connect(self, **headers: str) -> "httpx.Client":
        import httpx

        client = make_client(
            is_loopback=self.endpoint.is_loopback,
            headers={"Content-Type": "application/json", **self.endpoint.headers, **headers},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
        )
        weakref.finalize(self, client.close)
        return client


def _read_events(response: "httpx.Response") -> Iterator[tuple[str, str]]:
    """Return the name and data of each event, in whichever framing the server used."""
    text = split_lines(response.iter_bytes())
    first = next(filter(None, text), "")
    text = itertools.chain([first], text)
    if first.strip() in ("{", "["):  # one object, laid out over many lines
        return iter([("", "\n".join(text))])
    if first.startswith(("{", "[", "<")):
        return (("", line) for line in text)
    return parse_events(text)


def _json_or_text(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text


@contextmanager
def _close_on_cancel(cancellation: CancellationToken) -> Iterator[dict[str, Any]]:
    """Yield the httpx `extensions` that close a request's socket when it is cancelled.

    That works even before the server has sent anything, but only for a request that opens its own
    connection.
    """
    with ExitStack() as stack:

        def trace(name: str, details: Mapping[str, Any]) -> None:
            if name.endswith("connect_tcp.complete"):
                # A copy, as TLS takes the first one over.
                copy = stack.enter_context(details["return_value"].get_extra_info("socket").dup())
                stack.enter_context(cancellation.doing(lambda: _shut_down(copy)))

        yield {"trace": trace}


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
