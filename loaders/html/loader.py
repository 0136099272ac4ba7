"""The HTML loader reads a page's text, headings and tables, and the metadata in its head."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from ragkit.core.documents import Document
from ragkit.core.errors import ConfigError
from ragkit.loaders.builder import hidden_warnings
from ragkit.loaders.html.engines import Element, LexborElement, SoupElement
from ragkit.loaders.html.layout import lay_out
from ragkit.loaders.html.visibility import find_hidden
from ragkit.loaders.limits import current_options
from ragkit.loaders.tables.captions import describe_tables
from ragkit.loaders.text.decoding import decode

_ENGINES = {"lexbor": LexborElement.parse, "beautifulsoup": SoupElement.parse}
_NAMES = {"lexbor": "Lexbor", "beautifulsoup": "BeautifulSoup"}
# A declaration that can be read as ASCII cannot be in UTF-16 or UTF-32, and HTML forbids UTF-7.
_CHARSET = re.compile(
    rb"""<(?:meta[^>]*charset|\?xml[^>]*encoding)\s*=\s*["']?(?!utf-?(?:16|32|7))([\w-]+)""", re.I
)
# XHTML may close these on the spot. HTML's rules would take the rest of the page as their content.
_SELF_CLOSED = re.compile(r"<(script|title|style|iframe|textarea)\b[^<>]*/>", re.I)
_BLOCK_TAG = re.compile(
    r"<(/?)(?:div|[uod]l|section|article|aside|main|nav|header|footer|blockquote|center|details"
    r"|fieldset|figure|pre)[\s>]",
    re.I,
)
_LEVELS_PER_UNIT_OF_DEPTH = 50  # Real pages leave thousands of tags open, and are still read.


@dataclass(frozen=True)
class HtmlLoader:
    """This loads an HTML page, without its menus and scripts.

    Args:
        engine: `lexbor`, which is many times faster, or `beautifulsoup`. Either reads a page that
            the other fails on.

    Raises:
        ConfigError: The engine is unknown.
    """

    engine: Literal["lexbor", "beautifulsoup"] = "lexbor"

    def __post_init__(self) -> None:
        if self.engine not in _ENGINES:
            raise ConfigError(f"The HTML engine is lexbor or beautifulsoup, not {self.engine!r}.")

    def __call__(self, data: bytes, source: str) -> Document:
        return read_page(data, source, self.engine, lambda address: "")


def read_page(
    data: bytes, source: str, engine: str, read_stylesheet: Callable[[str], str]
) -> Document:
    """Load a page. `read_stylesheet` gives the CSS at an address, if that is at hand."""
    charset = _CHARSET.search(data, 0, 4096)
    decoded = decode(data, source, charset[1].decode() if charset else None)
    html = _SELF_CLOSED.sub("", decoded.text)
    _refuse_deep_nesting(html, source)
    warnings = decoded.warnings
    try:
        root = _ENGINES[engine](html)
    except Exception as error:
        failed, other = sorted(_ENGINES, key=lambda name: name != engine)
        root = _ENGINES[other](html)
        warnings.append(
            f"{_NAMES[failed]} failed on {source} ({error}), so {_NAMES[other]} read it."
        )
    text, headings, tables, hidden_words = lay_out(root, find_hidden(root, read_stylesheet))
    warnings += hidden_warnings(source, {"word": hidden_words})
    metadata = {"format": "html", **decoded.metadata, **_head_metadata(root)}
    return describe_tables(
        Document(text, source, metadata, headings=headings, tables=tables, warnings=warnings)
    )


def _refuse_deep_nesting(html: str, source: str) -> None:
    """Refuse a page whose blocks are nested so deep that parsing it would take minutes."""
    limits, depth = current_options().limits, 0
    if html.count("<") <= (deepest := _LEVELS_PER_UNIT_OF_DEPTH * limits.depth):
        return
    for tag in _BLOCK_TAG.finditer(html):
        depth = max(depth - 1, 0) if tag[1] else depth + 1
        if depth > deepest:
            raise limits.exceeded(source, "depth")


def _head_metadata(root: Element) -> dict[str, str]:
    title = root.select("title:not(svg *)")
    values = {"title": title.text() if title else None}
    for name in ("author", "description"):
        meta = root.select(f"meta[name={name} i]")
        values[name] = meta.attributes.get("content") if meta else None
    return {
        name: " ".join(value.split()) for name, value in values.items() if value and value.strip()
    }
