"""Downloads a URL within a time and a size, and keeps a key from following a redirect away."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_to_completion, with_deadline

if TYPE_CHECKING:
    import httpx

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class DownloadError(Exception):
    """Its message lacks a subject and a remedy, which the caller knows: `took over 5 seconds`."""


class TooSlowError(DownloadError):
    pass


class TooLargeError(DownloadError):
    pass


@dataclass(frozen=True)
class Download:
    """`url` is where the redirects led."""

    url: str
    status: int
    media_type: str
    charset: str | None
    body: bytes

    @property
    def succeeded(self) -> bool:
        return 200 <= self.status < 300


@dataclass(frozen=True, kw_only=True)
class Downloader:
    """`timeout` is for the whole download, and `headers` follow no redirect to another server.

    `check` is called before each request, and raises if that URL must not be reached.
    """

    timeout: float
    max_bytes: int
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    check: Callable[["httpx.URL"], None] = lambda url: None
    most_redirects: int = 10
    compressed: bool = True

    def fetch(
        self,
        url: str,
        method: str = "GET",
        *,
        body: Literal["always", "of success", "never"] = "of success",
        **options: Any,
    ) -> Download:
        """`body` tells when it is read. `options` are httpx's: `params`, `json` and `headers`."""
        import httpx

        deadline = time.monotonic() + self.timeout
        # In a thread of its own, since a server that drips its headers never trips a socket.
        step: Runnable[None, Download] = Runnable.of(
            lambda _: self._follow(httpx.URL(url.strip()), method, body, options, deadline)
        )
        try:
            return run_to_completion(with_deadline(step.run(None), deadline))
        except (TimeoutError, httpx.TimeoutException):
            raise TooSlowError(f"took over {self.timeout:g} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = str(error) or type(error).__name__
            raise DownloadError(f"cannot be fetched ({cause})") from error

    def _follow(
        self, url: "httpx.URL", method: str, body: str, options: Mapping[str, Any], deadline: float
    ) -> Download:
        import httpx

        self.check(url)
        usual = {"User-Agent": "ragkit"} | (
            {} if self.compressed else {"Accept-Encoding": "identity"}
        )
        proxied = url.host not in _LOOPBACK  # a proxy's loopback is not ours
        with httpx.Client(timeout=self.timeout, headers=usual, trust_env=proxied) as client:
            request = client.build_request(method, url, **options)
            request.headers.update(self.headers)
            for _ in range(self.most_redirects + 1):
                with closing(client.send(request, stream=True)) as response:
                    if response.next_request is None:
                        wanted = response.is_success if body == "of success" else body == "always"
                        return _described(
                            response, self._read(response, deadline) if wanted else b""
                        )
                request = response.next_request
                if request.method != method and response.status_code != 303:  # 303 follows success
                    raise DownloadError(f"has moved to {request.url}, and nothing was changed")
                self.check(request.url)
                if (request.url.scheme, request.url.netloc) != (url.scheme, url.netloc):
                    for name in self.headers:  # they may hold a key
                        request.headers.pop(name, None)
        raise DownloadError(f"redirects more than {self.most_redirects} times")

    def _read(self, response: "httpx.Response", deadline: float) -> bytes:
        body = bytearray()
        for block in response.iter_bytes():
            body += block
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > self.max_bytes:
                raise TooLargeError(f"is larger than {self.max_bytes:,} bytes")
        return bytes(body)


def _described(response: "httpx.Response", body: bytes) -> Download:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    status, charset = response.status_code, response.charset_encoding
    return Download(str(response.url), status, media_type, charset, body)
