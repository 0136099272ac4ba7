"""Tools that fetch a page, check a site, call a JSON API, and search the web."""

import json
import time
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ragkit.core.documents import Document
from ragkit.core.errors import require_count
from ragkit.loaders import HtmlLoader, PdfLoader
from ragkit.loaders.registry import run_loader
from ragkit.tools.decorator import tool
from ragkit.tools.fetching import MAX_BYTES, TIMEOUT, Fetcher, NotListedError, host_of
from ragkit.tools.tool import Tool, ToolError, Toolkit


class HttpToolkit(Toolkit):
    """`fetch_page`, `check_site` and `get_json`, and with `writes=True`, `send_json`.

    `headers` go to whichever listed host the model names, so give a key a toolkit of its own.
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
            except NotListedError:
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

        super().__init__([fetch_page, check_site, get_json, *[send_json] * writes])


def web_search(url: str, *, k: int = 5, timeout: float = TIMEOUT) -> Tool:
    """Searches through the SearXNG server at `url`, which must allow the format json."""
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
