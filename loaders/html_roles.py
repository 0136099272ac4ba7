"""Tells the content of a page from what is not seen, and from its menus and side boxes."""

import re

from ragkit.loaders.html_engines import Element

_UNSEEN = frozenset(
    "title script style template svg iframe object select datalist rp del annotation".split()
)
_NAVIGATION = re.compile(r"nav(bar|igation|header|footer)?|breadcrumbs?|headerlink")
_ASIDE = re.compile(r"aside|blockquote|figure|admonition|note|tip|important|caution|warning")


def is_left_out(element: Element, page_size: int) -> bool:
    tag, attributes = element.tag, element.attributes
    if tag in _UNSEEN:
        return True
    if not attributes and tag != "nav":
        return False
    role = attributes.get("role")
    hidden = attributes.get("hidden", "until-found") != "until-found" and role != "tabpanel"
    if not (hidden or tag == "nav" or role == "navigation" or _is_menu_by_name(element)):
        return False
    # An unclosed <nav> swallows the page, which must not go with it.
    return (
        not element.select("main, article, [role=main]") and len(element.text()) < page_size * 0.8
    )


def is_aside(element: Element) -> bool:
    """A box whose heading, such as Note, heads no more than the box."""
    return any(map(_ASIDE.fullmatch, [element.tag, *_classes(element)]))


def _is_menu_by_name(element: Element) -> bool:
    """A class alone proves nothing: a ship's manual has a section on navigation."""
    if not any(map(_NAVIGATION.fullmatch, _classes(element))):
        return False
    return element.tag == "a" or bool(element.select("a[href]") and not element.select("p"))


def _classes(element: Element) -> list[str]:
    return (element.attributes.get("class") or "").split()
