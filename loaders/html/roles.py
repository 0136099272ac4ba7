"""These rules tell a page's content from its menus and footers."""

import re

from ragkit.loaders.html.engines import Element

_UNSEEN = frozenset("title script style template iframe object datalist rp del".split())
_LANDMARKS = {"nav": "navigation", "footer": "contentinfo", "header": "banner"}
_BOXES = frozenset("a aside center div ol p span table td ul".split())
# Whole names only: class="has-footer" is on the box around everything.
_NAMED = re.compile(
    r"(?<!\S)(?:(?:site|page|main|top|global|left|right)[-_]?)?(?:"
    r"(?P<links>nav(?:bar|igation|header|footer)?|breadcrumbs?|headerlink|hash-link|skip-link"
    r"|mw-jump-link|mw-editsection)"
    r"|(?P<menu>(?:\w+-){0,3}(?:menu|menubar|dropdown|nav|navbox|sidebar)|sphinxsidebar|catlinks)"
    r"|(?P<contentinfo>footer)"
    r"|(?P<consent>cookie[-_]?(?:banner|bar|consent|notice))"
    r"|(?P<numbers>linenos?|linenodiv|rouge-gutter))(?!\S)",
    re.I,
)
_CONTENT = "main, article, [role=main]"
_NOTES = "pre, .footnote, .footnotes, [role=doc-endnotes], [role=doc-footnote]"
_SECTIONS = frozenset("article aside blockquote details figure li main section".split())
_ASIDE = re.compile(r"aside|blockquote|figure|admonition|note|tip|important|caution|warning")
_MAX_BOILERPLATE_PROSE = 1000  # A legal notice has fewer characters outside its links.
_MAX_LINK_LABELS = 300  # This allows for the titles beside Previous and Next.


def is_unseen(element: Element) -> bool:
    return element.tag in _UNSEEN


def is_left_out(element: Element, page_size: int) -> bool:
    """Tell whether an element is boilerplate."""
    if not (role := _role(element)):
        return False
    if role == "numbers":
        return not re.search(r"[^\d\s]", element.text())
    # An unclosed <nav> swallows the page, which must not go with it.
    is_content = element.tag in ("main", "article") or element.select(_CONTENT)
    if is_content or len(element.text()) >= page_size * 0.8:
        return False
    linked = sum(_size(link) for link in element.select_all("a[href]"))
    prose = _size(element) - linked
    # A name alone proves nothing: a ship's manual has a section on navigation, and a café a menu.
    if role == "links":
        is_bare = linked > 0 and prose < _MAX_LINK_LABELS and not element.select("p")
        return element.tag == "a" or is_bare or prose < linked
    if role == "menu":
        return 4 * prose < linked and not element.select("h1, pre")
    if role == "navigation":
        return prose < max(linked, _MAX_BOILERPLATE_PROSE)
    if prose > _MAX_BOILERPLATE_PROSE or element.select(f"h1, {_NOTES}") or _is_in_section(element):
        return False
    return role != "banner" or prose < linked  # else it has the page's title or date


def is_gutter(cell: Element) -> bool:
    """Tell whether a cell holds the line numbers beside code. Those of an invoice are data."""
    return _role(cell) == "numbers" and bool(next(cell.ancestors()).select("pre, code, .code"))


def is_aside(element: Element) -> bool:
    """Tell whether an element is a box whose heading, such as Note, heads only that box."""
    classes = (element.attributes.get("class") or "").split()
    return any(map(_ASIDE.fullmatch, [element.tag, *classes]))


def _role(element: Element) -> str | None:
    """Return what an element declares itself to be, unless that is content."""
    if not (attributes := element.attributes):
        return _LANDMARKS.get(element.tag)
    role = attributes.get("role")
    if role in _LANDMARKS.values():
        return role
    if element.tag not in _BOXES:
        return _LANDMARKS.get(element.tag)
    named = _NAMED.search(f"{attributes.get('class')} {attributes.get('id')}")
    return named.lastgroup if named else None


def _is_in_section(element: Element) -> bool:
    """Tell whether an element is within an article or quotation, whose footer is content."""
    return any(
        outer.tag in _SECTIONS
        or outer.attributes.get("role") == "main"
        or re.search(r"\b(card|section|panel)\b", outer.attributes.get("class") or "")
        for outer in element.ancestors()
    )


def _size(element: Element) -> int:
    return len("".join(element.text().split()))
