"""Fetches a web page, or any other file, by its URL."""

import functools
import mimetypes
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError, require_count, require_seconds
from ragkit.core.runnable import Runnable
from ragkit.core.runs import finish, until
from ragkit.loaders.decoding import decode
from ragkit.loaders.formats import Loader, UnsupportedFileError, by_extension, load
from ragkit.loaders.html import HtmlLoader
from ragkit.loaders.limits import FileLimitError, Limits

if TYPE_CHECKING:
    import httpx

_MOST_REDIRECTS = 10
_EXTENSIONS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/markdown": ".md",
    "application/x-ndjson": ".jsonl",
    "application/octet-stream": "",
}
_BINARY = (b"%PDF", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def load_url(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    timeout: float = 60,
    megabytes: int = 100,
    loaders: Mapping[str, Loader] | None = None,
    password: str | Sequence[str] | None = None,
    limits: Limits | None = None,
) -> Document:
    """The document at an http or https URL, which becomes its `source`.

    `timeout` is for the whole download. `headers` follow no redirect to another server.
    The rest is as for `load`.
    """
    import httpx

    require_seconds("timeout", timeout)
    require_count("megabytes", megabytes)
    chosen = {".html": HtmlLoader("beautifulsoup"), **by_extension(loaders)}
    deadline, source = time.monotonic() + timeout, url
    try:
        address = httpx.URL(url.strip())
        source = str(address.copy_with(userinfo=b""))
        if address.scheme not in ("http", "https") or not address.host:
            raise LoadError(f"{source} is not a web address. Begin it with https:// or http://.")
        # In a thread of its own, since a server that drips its headers never trips a socket.
        step: Runnable[None, tuple[httpx.Response, bytes]] = Runnable.of(
            lambda _: _download(address, source, headers or {}, deadline, megabytes)
        )
        response, data = finish(until(step.run(None), deadline))
    except (TimeoutError, httpx.TimeoutException):
        raise FileLimitError(f"{source} took over {timeout:g} seconds. Raise timeout=.") from None
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        cause = str(error) or type(error).__name__
        raise LoadError(f"{source} cannot be fetched ({cause}). Check the URL.") from error
    read = functools.partial(load, loaders=chosen, password=password, limits=limits)
    return _read(response, data, source, read)


def _download(
    url: "httpx.URL", source: str, headers: Mapping[str, str], deadline: float, megabytes: int
) -> tuple["httpx.Response", bytes]:
    import httpx

    with httpx.Client(
        timeout=max(deadline - time.monotonic(), 0.001),
        headers={"User-Agent": "ragkit"},
        trust_env=url.host not in ("localhost", "127.0.0.1", "::1"),  # not a proxy's loopback
    ) as client:
        request = client.build_request("GET", url, headers=headers)
        for _ in range(_MOST_REDIRECTS + 1):
            response = client.send(request, stream=True)
            try:
                if response.next_request is None:
                    return response, _body(response, source, deadline, megabytes)
            finally:
                response.close()
            request = response.next_request
            if (request.url.scheme, request.url.netloc) != (url.scheme, url.netloc):
                for name in headers:  # they may hold a key
                    request.headers.pop(name, None)
    raise LoadError(f"{source} redirects more than {_MOST_REDIRECTS} times. Check the URL.")


def _body(response: "httpx.Response", source: str, deadline: float, megabytes: int) -> bytes:
    if not response.is_success:
        raise LoadError(
            f"{source} answered HTTP {response.status_code}. "
            "Check the URL, or pass headers= if it needs a login."
        )
    body = bytearray()
    for block in response.iter_bytes():
        body += block
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > megabytes * 1e6:
            raise FileLimitError(f"{source} is larger than {megabytes} MB. Raise megabytes=.")
    return bytes(body)


def _read(
    response: "httpx.Response", data: bytes, source: str, read: Callable[..., Document]
) -> Document:
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    extension = _EXTENSIONS.get(media_type, mimetypes.guess_extension(media_type) or "")
    name = response.url.path.rpartition("/")[2] or "index"
    by_type = f"{name.partition('.')[0] or 'index'}{extension}"
    # Servers call any file that they do not know plain text, or bytes. Then the path says more.
    first, second = (name, by_type) if extension in ("", ".txt") else (by_type, name)
    guessed, warnings = dict[str, str](), list[str]()
    is_text = media_type.startswith("text/") or media_type.endswith(("json", "xml"))
    if response.charset_encoding and is_text and not data.startswith(_BINARY):
        decoded = decode(data, source, response.charset_encoding)
        data, guessed, warnings = decoded.text.encode(), decoded.metadata, decoded.warnings
    try:
        try:
            document = read(data, source=first)
        except UnsupportedFileError:
            document = read(data, source=second)
    except LoadError as error:
        error.args = (f"{source}: {error}",)
        raise
    metadata = {**document.metadata, **guessed}
    return replace(
        document, source=source, metadata=metadata, warnings=[*warnings, *document.warnings]
    )
