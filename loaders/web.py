"""This module loads a web page, or any other file, by its URL."""

import functools
import mimetypes
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from urllib.parse import unquote, urlsplit

from ragkit.core.documents import Document
from ragkit.core.errors import LoadError, require_count, require_seconds
from ragkit.loaders.downloads import (
    Download,
    Downloader,
    DownloadError,
    TooLargeError,
    TooSlowError,
)
from ragkit.loaders.html.loader import HtmlLoader
from ragkit.loaders.limits import FileLimitError, Limits
from ragkit.loaders.registry import Loader, UnsupportedFileError, load, normalize_loaders
from ragkit.loaders.text.decoding import decode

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
    """Download a document and load it.

    Args:
        url: An http or https URL, which becomes the document's `source`.
        headers: Headers to send. They follow no redirect to another server.
        timeout: The most seconds for the whole download.
        megabytes: The largest size to download.
        loaders, password, limits: As for `load`.

    Returns:
        The document.

    Raises:
        LoadError: The download fails or is past a limit, or the file cannot be read.
    """
    require_seconds("timeout", timeout)
    require_count("megabytes", megabytes)
    chosen = {".html": HtmlLoader("beautifulsoup"), **normalize_loaders(loaders)}
    source = _without_login(url)
    downloader = Downloader(timeout=timeout, max_bytes=megabytes * 10**6, headers=headers or {})
    try:
        download = downloader.fetch(url)
    except TooSlowError as error:
        raise FileLimitError(f"{source} {error}. Raise timeout=.") from None
    except TooLargeError:
        raise FileLimitError(f"{source} is larger than {megabytes} MB. Raise megabytes=.") from None
    except DownloadError as error:
        raise LoadError(f"{source} {error}. Check the URL.") from error
    if not download.succeeded:
        raise LoadError(
            f"{source} answered HTTP {download.status}. "
            "Check the URL, or pass headers= if it needs a login."
        )
    read = functools.partial(load, loaders=chosen, password=password, limits=limits)
    return _read(download, source, read)


def _without_login(url: str) -> str:
    import httpx

    try:
        address = httpx.URL(url.strip()).copy_with(userinfo=b"")
        if address.scheme in ("http", "https") and address.host:
            return str(address)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise LoadError(f"{url} cannot be fetched ({error}). Check the URL.") from error
    raise LoadError(f"{address} is not a web address. Begin it with https:// or http://.")


def _read(download: Download, source: str, read: Callable[..., Document]) -> Document:
    data, media_type = download.body, download.media_type
    extension = _EXTENSIONS.get(media_type, mimetypes.guess_extension(media_type) or "")
    name = unquote(urlsplit(download.url).path).rpartition("/")[2] or "index"
    by_type = f"{name.partition('.')[0] or 'index'}{extension}"
    # Servers call any file that they do not know plain text, or bytes. Then the path says more.
    first, second = (name, by_type) if extension in ("", ".txt") else (by_type, name)
    guessed, warnings = dict[str, str](), list[str]()
    is_text = media_type.startswith("text/") or media_type.endswith(("json", "xml"))
    if download.charset and is_text and not data.startswith(_BINARY):
        decoded = decode(data, source, download.charset)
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
