"""Speaks JSON over HTTP with a model's server. Every failure leaves here as a plain ModelError."""

import itertools
import json
import time
import weakref
from collections.abc import Generator, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

from ragkit.core.cancellation import CancellationToken, current_cancellation
from ragkit.core.errors import ConfigError, ModelError, require_seconds
from ragkit.core.threads import Lazy
from ragkit.http.addresses import Address
from ragkit.http.cancellation import hanging_up
from ragkit.http.errors import (
    TransientError,
    UnreachableError,
    explain,
    retry_delay,
)
from ragkit.http.sse import lines, server_sent_events

if TYPE_CHECKING:
    import httpx

Json = Mapping[str, Any]

TIMEOUT = 300.0  # a large model on a CPU reads a long prompt for minutes before its first word
RETRIES = 2
_SHORT_TIMEOUT = 10.0


class ApiClient:
    """`timeout` is the longest that the server may go without saying anything new."""

    def __init__(self, address: Address, model: str, timeout: float) -> None:
        require_seconds("timeout", timeout)
        self.address, self._model, self._timeout = address, model, timeout
        self._client = Lazy(self._connect)
        # A call can hang up only on a connection that it opened itself.
        self._stoppable_client = Lazy(lambda: self._connect(Connection="close"))
        self.is_ollama = Lazy(self._find_ollama)

    def post(self, path: str, body: Json, retries: int) -> Json:
        for failures in itertools.count(1):
            try:
                with self._open(path, body, self._timeout) as response:
                    return self._checked(json.loads(response.read()))
            except TransientError as error:
                time.sleep(retry_delay(error, failures, retries))
        raise AssertionError("unreachable")

    def inquire(self, path: str, body: Json | None = None) -> Json:
        """For what only some servers tell. Nothing, if this one does not."""
        timeout = min(self._timeout, _SHORT_TIMEOUT)
        try:
            with self._open(path, body, timeout) as response:
                return self._checked(json.loads(response.read()))
        except UnreachableError:
            raise
        except ModelError:
            return {}

    def stream(self, path: str, body: Json) -> Generator[Json, None, None]:
        """The objects of a reply in server-sent events or JSON lines, whichever comes.

        The caller must tell from them whether the reply is whole.
        """
        with self._open(path, body, self._timeout, current_cancellation.get()) as response:
            last_news = time.monotonic()
            for name, data in _events(response):
                if data == "[DONE]":
                    return
                if name != "ping" and data.strip():
                    item = json.loads(data)
                    yield self._checked({"error": item} if name == "error" else item)
                    last_news = time.monotonic()
                elif time.monotonic() - last_news > self._timeout:
                    raise self._timed_out(self._timeout)

    @contextmanager
    def understanding(self) -> Iterator[None]:
        """Around code that picks a reply apart, in case that is not what the protocol promises."""
        try:
            yield
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ModelError(
                f"{self.address.shown} sent a reply for {self._model} that is cut short or not of "
                f"this protocol ({type(error).__name__}). Check the provider and the base URL."
            ) from error

    def cut_short(self) -> ModelError:
        return TransientError(
            f"The reply of {self._model} from {self.address.shown} was cut short. Try again."
        )

    def complaint(self, body: object) -> ModelError:
        return explain(self.address, self._model, body)

    def _find_ollama(self) -> bool:
        """It speaks the other protocols too, and there it cuts a long input without a word."""
        hosted = self.address.host.endswith((".openai.com", ".anthropic.com"))
        return not hosted and self.inquire("../api/version").keys() == {"version"}

    def _checked(self, item: Any) -> Json:
        if isinstance(item, list) or item.get("error"):
            raise self.complaint(item)
        checked: Json = item
        return checked

    @contextmanager
    def _open(
        self, path: str, body: Json | None, timeout: float, stop: CancellationToken | None = None
    ) -> Iterator["httpx.Response"]:
        import httpx

        client, address = self._stoppable_client() if stop else self._client(), self.address
        try:
            content = None if body is None else json.dumps(body, allow_nan=False).encode()
        except (TypeError, ValueError) as error:
            raise ConfigError(f"The request for {self._model} is not JSON: {error}.") from error
        try:
            with (
                hanging_up(stop) if stop else nullcontext(None) as extensions,
                client.stream(
                    "GET" if body is None else "POST",
                    address.joined(path),
                    content=content,
                    timeout=httpx.Timeout(timeout, connect=min(timeout, _SHORT_TIMEOUT)),
                    extensions=extensions,
                ) as response,
            ):
                if not response.is_success:
                    complaint = _parsed(response.read().decode(errors="replace"))
                    status, headers = response.status_code, response.headers
                    raise explain(address, self._model, complaint, status, headers)
                with self.understanding():
                    yield response
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            cause = address.redacted(str(error)) or "timed out"
            raise UnreachableError(
                f"No server answers at {address.shown} ({cause}). {address.down_hint}."
            ) from None
        except httpx.TimeoutException:
            raise self._timed_out(timeout) from None
        except httpx.HTTPError as error:
            raise self.cut_short() from error

    def _timed_out(self, timeout: float) -> ModelError:
        return TransientError(
            f"The call to {self._model} timed out: {self.address.shown} sent nothing for "
            f"{timeout:g} seconds. Try again, or raise timeout=."
        )

    def _connect(self, **headers: str) -> "httpx.Client":
        import httpx

        client = httpx.Client(
            headers={"Content-Type": "application/json", **self.address.headers, **headers},
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=32),
            trust_env=not self.address.is_loopback,  # a proxy's loopback is not ours
        )
        weakref.finalize(self, client.close)
        return client


def _events(response: "httpx.Response") -> Iterator[tuple[str, str]]:
    text = lines(response.iter_bytes())
    first = next(filter(None, text), "")
    text = itertools.chain([first], text)
    if first.strip() in ("{", "["):  # one object, laid out over many lines
        return iter([("", "\n".join(text))])
    if first.startswith(("{", "[", "<")):
        return (("", line) for line in text)
    return server_sent_events(text)


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return text
