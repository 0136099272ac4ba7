"""These tools fetch a page, check a site, call a JSON API, and search the web."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ragkit.core.documents import Document
from ragkit.core.errors import require_count
from ragkit.loaders import HtmlLoader, PdfLoader
from ragkit.loaders.registry import run_loader
from ragkit.tools.decorator import tool
from ragkit.tools.fetching import MAX_BYTES, TIMEOUT, Fetcher, HostNotAllowedError, host_of
from ragkit.tools.tool import Tool, ToolError, Toolkit


class HttpToolkit(Toolkit):
    """This toolkit has `fetch_page`, `check_site` and `get_json`, and optionally `send_json`.

    Args:
        hosts: The hosts that may be reached, such as `example.com`, `*.example.com` or
            `localhost:8000`.
        writes: Whether to offer `send_json`.
        headers: Headers that go to any listed host, so give a key a toolkit of its own.
        max_bytes: The largest response to read.
        timeout: The most seconds for a request.

    Raises:
        ConfigError: No host is listed, or one is malformed.
    """

    def __init__(
        self,
        hosts: Iterable[str],
        *,
        writes: bool = False,
        headers: Mapping[str, str] | None = None,
        max_bytes: int = MAX_BYTES,
        timeout: float = TIMEOUT,
    ) -> None:
        fetcher = Fetcher(hosts, headers, max_bytes, timeout)
        where = f"Only on {', '.join(fetcher.hosts)}."

        @tool(description=f"Get the text of a web page. {where}")
        def fetch_page(url: str) -> Document:
            page = fetcher.fetch(url)
            if page.status < 400 and page.body.startswith(b"%PDF-"):
                return run_loader(PdfLoader(), page.body, page.url)
            text = page.text()
            if "html" in page.media_type:
                return run_loader(HtmlLoader(), text.encode("utf-8-sig"), page.url)
            return Document(text, page.url)

        @tool(description=f"Check whether the site at a whole URL is up. {where}")
        def check_site(url: str) -> str:
            started = time.perf_counter()
            try:
                status = fetcher.fetch(url, body=False).status
            except HostNotAllowedError:
                raise
            except ToolError as error:
                return f"Down: {error}"
            verdict = (
                "Up" if status < 400 else "Up, but it refuses this URL" if status < 500 else "Down"
            )
            return f"{verdict}: HTTP {status} in {time.perf_counter() - started:.2f} seconds."

        @tool(description=f"Call a JSON API with GET. {where}")
        def get_json(url: str) -> str:
            return fetcher.fetch(url, headers={"Accept": "application/json"}).text()

        @tool(description=f"Change something through a JSON API. {where}", side_effects=True)
        def send_json(
            url: str, body: Any = None, method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
        ) -> str:
            return fetcher.fetch(url, method, json=body).text()

        tools = [fetch_page, check_site, get_json]
        super().__init__([*tools, send_json] if writes else tools)


def web_search(url: str, *, k: int = 5, timeout: float = TIMEOUT) -> Tool:
    """Make a tool that searches the web through a SearXNG server.

    Args:
        url: The server's URL. It must allow the format `json`.
        k: The number of results.
        timeout: The most seconds for a search.

    Returns:
        The tool `web_search`.

    Raises:
        ConfigError: The URL is malformed.
    """
    require_count("k", k)
    fetcher = Fetcher([host_of(url)], timeout=timeout)
    address = url.rstrip("/").removesuffix("/search") + "/search"

    @tool(name="web_search")
    def search(query: str) -> list[Document]:
        """Search the web, and get the title and a snippet of each of the best pages."""
        reply = fetcher.fetch(address, params={"q": query, "format": "json"})
        if reply.status == 403:
            raise ToolError("SearXNG refuses. Add json to search.formats in its settings.yml.")
        try:
            return [
                Document(
                    f"{found.get('title') or ''}\n{found.get('content') or ''}".strip(),
                    found["url"],
                )
                for found in json.loads(reply.text())["results"][:k]
            ]
        except (LookupError, TypeError, ValueError) as error:
            raise ToolError(f"{address} did not answer as SearXNG does. Check the URL.") from error

    return search
