"""Tools make HTTP requests only to the hosts that the user lists, at every redirect too."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ragkit.core.errors import ConfigError, LoadError, require_count, require_seconds
from ragkit.loaders.downloads import Download, Downloader, DownloadError
from ragkit.loaders.text.decoding import decode
from ragkit.tools.tool import ToolError

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 2_000_000
TIMEOUT = 20.0
_MAX_REDIRECTS = 5
_PORTS = {"http": 80, "https": 443}


class HostNotAllowedError(ToolError):
    """A URL is not on a host that the user allows."""


class Fetched(Download):
    def text(self) -> str:
        """Return the body as text, or raise ToolError with its start if the status is an error."""
        try:
            text = decode(self.body, self.url, self.charset).text
        except LoadError as error:
            raise ToolError(f"{self.url} is no text, but {self.media_type or 'binary'}.") from error
        if self.status >= 400:
            raise ToolError(f"The server answered HTTP {self.status}: {text[:500]}")
        return text or f"HTTP {self.status}, with no body."


class Fetcher:
    """This fetches from hosts such as `example.com`, `*.example.com` or `localhost:8000`.

    A host that is listed with no port may be reached on any.
    """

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
        self._allowed = list(map(_parse_host, self.hosts))
        self._downloader = Downloader(
            timeout=timeout,
            max_bytes=max_bytes,
            headers=dict(headers or {}),
            check=self.require_allowed,
            max_redirects=_MAX_REDIRECTS,
            compressed=False,
        )

    def fetch(self, url: str, method: str = "GET", *, body: bool = True, **options: Any) -> Fetched:
        """Make a request. `options` are httpx's `params`, `json` and `headers`."""
        try:
            download = self._downloader.fetch(
                url, method, body="always" if body else "never", **options
            )
        except DownloadError as error:
            raise ToolError(f"{url} {error}.") from error
        return Fetched(**vars(download))

    def require_allowed(self, url: "httpx.URL") -> None:
        host, port = url.raw_host.decode().rstrip("."), url.port or _PORTS.get(url.scheme)
        if url.scheme not in _PORTS or url.userinfo:
            raise HostNotAllowedError(
                "A URL must begin with http:// or https://, and hold no user name."
            )
        for name, listed_port in self._allowed:
            matches = host.endswith(name[1:]) if name.startswith("*.") else host == name
            if matches and listed_port in (None, port):
                return
        raise HostNotAllowedError(
            f"{url.netloc.decode()} is not allowed. The hosts are {', '.join(self.hosts)}."
        )


def host_of(url: str) -> str:
    """Return the host and port of a URL that the user gave."""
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


def _parse_host(entry: str) -> tuple[str, int | None]:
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
