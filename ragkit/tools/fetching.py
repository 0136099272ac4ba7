"""HTTP for tools: only to hosts that the user lists, at every redirect too, within limits."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ragkit.core.errors import ConfigError, LoadError, require_count, require_seconds
from ragkit.core.runnable import Runnable
from ragkit.core.runs import finish, until
from ragkit.loaders.decoding import decode
from ragkit.tools.tool import ToolError

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 2_000_000
TIMEOUT = 20.0
_MOST_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}


class NotListedError(ToolError):
    """A URL is not one that the user allows."""


@dataclass(frozen=True)
class Fetched:
    url: str
    status: int
    media_type: str
    charset: str | None
    body: bytes

    def text(self) -> str:
        """The body as text, or an error with its start if the status tells of a failure."""
        try:
            text = decode(self.body, self.url, self.charset).text
        except LoadError as error:
            raise ToolError(f"{self.url} is no text, but {self.media_type or 'binary'}.") from error
        if self.status >= 400:
            raise ToolError(f"The server answered HTTP {self.status}: {text[:500]}")
        return text or f"HTTP {self.status}, with no body."


class Fetcher:
    """A host is `example.com`, `*.example.com` or `localhost:8000`. With no port, any will do."""

    def __init__(
        self,
        hosts: Iterable[str],
        headers: Mapping[str, str] | None = None,
        max_bytes: int = MAX_BYTES,
        timeout: float = TIMEOUT,
    ) -> None:
        require_count("max_bytes", max_bytes)
        require_seconds("timeout", timeout)
        self.hosts = [hosts] if isinstance(hosts, str) else list(hosts)
        if not self.hosts:
            raise ConfigError('List the hosts that the model may reach, such as ["example.com"].')
        self._allowed = list(map(_parsed_host, self.hosts))
        self._headers, self._max_bytes, self._timeout = dict(headers or {}), max_bytes, timeout

    def fetch(self, url: str, method: str = "GET", *, body: bool = True, **options: Any) -> Fetched:
        """`options` are httpx's: `params`, `json` and `headers`."""
        import httpx

        deadline = time.monotonic() + self._timeout
        step: Runnable[None, Fetched] = Runnable.of(
            lambda _: self._follow(url.strip(), method, body, options, deadline)
        )
        try:
            return finish(until(step.run(None), deadline))
        except (TimeoutError, httpx.TimeoutException):
            raise ToolError(f"{url} took over {self._timeout:g} seconds.") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ToolError(f"{url} cannot be reached: {error or type(error).__name__}.") from error

    def require_listed(self, url: "httpx.URL") -> None:
        host, port = url.raw_host.decode().rstrip("."), url.port or _PORTS.get(url.scheme)
        if url.scheme not in _PORTS or url.userinfo:
            raise NotListedError(
                "A URL must begin with http:// or https://, and hold no user name."
            )
        for name, listed_port in self._allowed:
            matches = host.endswith(name[1:]) if name.startswith("*.") else host == name
            if matches and listed_port in (None, port):
                return
        raise NotListedError(
            f"{url.netloc.decode()} is not allowed. The hosts are {', '.join(self.hosts)}."
        )

    def _follow(
        self, url: str, method: str, body: bool, options: Mapping[str, Any], deadline: float
    ) -> Fetched:
        import httpx

        first = httpx.URL(url)
        self.require_listed(first)
        local = first.host in ("localhost", "127.0.0.1", "::1")  # a proxy's loopback is not ours
        plain = {"Accept-Encoding": "identity", "User-Agent": "ragkit"}
        with httpx.Client(timeout=self._timeout, headers=plain, trust_env=not local) as client:
            request = client.build_request(method, first, **options)
            request.headers.update(self._headers)
            for _ in range(_MOST_REDIRECTS + 1):
                response = client.send(request, stream=True)
                try:
                    if response.next_request is None:
                        return self._read(response, body, deadline)
                finally:
                    response.close()
                request = response.next_request
                if request.method != method and response.status_code != 303:  # 303 follows success
                    raise ToolError(f"{url} has moved to {request.url}, and nothing was changed.")
                self.require_listed(request.url)
                if (request.url.scheme, request.url.netloc) != (first.scheme, first.netloc):
                    for name in self._headers:  # they may hold a key
                        request.headers.pop(name, None)
        raise ToolError(f"{url} redirects more than {_MOST_REDIRECTS} times.")

    def _read(self, response: "httpx.Response", wanted: bool, deadline: float) -> Fetched:
        body = bytearray()
        for block in response.iter_bytes() if wanted else ():
            body += block
            if time.monotonic() > deadline:
                raise TimeoutError
            if len(body) > self._max_bytes:
                raise ToolError(f"{response.url} is larger than {self._max_bytes:,} bytes.")
        media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        return Fetched(
            str(response.url),
            response.status_code,
            media_type,
            response.charset_encoding,
            bytes(body),
        )


def host_of(url: str) -> str:
    """The one host and port of a URL that the user gave."""
    try:
        parts = urlsplit(url)
        if (
            parts.scheme in _PORTS
            and parts.hostname
            and "@" not in parts.netloc
            and not parts.query
        ):
            return parts.netloc if parts.port else f"{parts.netloc}:{_PORTS[parts.scheme]}"
    except ValueError:
        pass
    raise ConfigError("Give a whole URL, such as https://example.com/api, with no user or query.")


def _parsed_host(entry: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(f"//{entry}")
        name = (parts.hostname or "").rstrip(".")
        if (
            name
            and parts.netloc == entry
            and "@" not in entry
            and "*" not in name.removeprefix("*.")
        ):
            return name.encode("idna").decode(), parts.port
    except ValueError:
        pass
    raise ConfigError(
        f"A host is like example.com, *.example.com or localhost:8000, not {entry!r}."
    )
