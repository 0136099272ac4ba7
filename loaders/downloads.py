"""Download a URL within a time and a size limit, without leaking a key to a redirect."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from ragkit.core.runnable import Runnable
from ragkit.core.runs import run_to_completion, with_deadline
from ragkit.http.transport import CERTIFICATE_HINT, is_certificate_error, make_client

if TYPE_CHECKING:
    import httpx

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class DownloadError(Exception):
    """A download failed.

    The message is a predicate, such as `took over 5 seconds`. The caller adds the subject and the
    remedy, which only it knows.
    """


class TooSlowError(DownloadError):
    """A download ran past its timeout."""


class TooLargeError(DownloadError):
    """A response's body is past the size limit."""


@dataclass(frozen=True)
class Download:
    """A download is the final response to a request. `url` is where the redirects led."""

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
    """A downloader fetches URLs under one set of limits.

    Attributes:
        timeout: The seconds that a whole download may take, with its redirects.
        max_bytes: The maximum size of a body.
        headers: Headers for the server that is asked. They follow no redirect to another.
        check: It is called before each request, and raises if that URL must not be reached.
        max_redirects: The maximum number of redirects to follow.
        compressed: Whether the server may compress the body.
    """

    timeout: float
    max_bytes: int
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    check: Callable[["httpx.URL"], None] = lambda url: None
    max_redirects: int = 10
    compressed: bool = True

    def fetch(
        self,
        url: str,
        method: str = "GET",
        *,
        body: Literal["always", "of success", "never"] = "of success",
        **options: Any,
    ) -> Download:
        """Send a request, follow its redirects, and return the response, whatever its status.

        `body` says when the body is read. `options` are httpx's `params`, `json` and `headers`.

        Raises:
            DownloadError: The request failed, or ran past a limit.
        """
        import httpx

        deadline = time.monotonic() + self.timeout
        # It runs in a thread, since a server that drips its headers never times out a socket.
        step: Runnable[None, Download] = Runnable.of(
            lambda _: self._follow_redirects(
                httpx.URL(url.strip()), method, body, options, deadline
            )
        )
        try:
            return run_to_completion(with_deadline(step.run(None), deadline))
        except (TimeoutError, httpx.TimeoutException):
            raise TooSlowError(f"took over {self.timeout:g} seconds") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = str(error) or type(error).__name__
            cause += f". {CERTIFICATE_HINT}" * is_certificate_error(error)
            raise DownloadError(f"cannot be fetched ({cause})") from error

    def _follow_redirects(
        self, url: "httpx.URL", method: str, body: str, options: Mapping[str, Any], deadline: float
    ) -> Download:

        self.check(url)
        headers = {"User-Agent": "ragkit"}
        if not self.compressed:
            headers["Accept-Encoding"] = "identity"
        is_loopback = url.host in _LOOPBACK
        with make_client(is_loopback=is_loopback, timeout=self.timeout, headers=headers) as client:
            request = client.build_request(method, url, **options)
            request.headers.update(self.headers)
            for _ in range(self.max_redirects + 1):
                with closing(client.send(request, stream=True)) as response:
                    if response.next_request is None:
                        wanted = response.is_success if body == "of success" else body == "always"
                        content = self._read_body(response, deadline) if wanted else b""
                        return _to_download(response, content)
                request = response.next_request
                if request.method != method and response.status_code != 303:  # 303 follows success.
                    raise DownloadError(f"has moved to {request.url}, and nothing was changed")
                self.check(request.url)
                if (request.url.scheme, request.url.netloc) != (url.scheme, url.netloc):
                    for name in self.headers:  # They may hold a key.
                        request.headers.pop(name, None)
        raise DownloadError(f"redirects more than {self.max_redirects} times")

    def _read_body(self, response: "httpx.Response", deadline: float) -> bytes:
        body = bytearray()
        for block in response.iter_bytes():
            body += block
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > self.max_bytes:
                raise TooLargeError(f"is larger than {self.max_bytes:,} bytes")
        return bytes(body)


def _to_download(response: "httpx.Response", body: bytes) -> Download:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    status, charset = response.status_code, response.charset_encoding
    return Download(str(response.url), status, media_type, charset, body)
