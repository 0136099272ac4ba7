"""Read what a page shows without text of its own: a form's values, and icons."""

import re

from ragkit.loaders.html.engines import Element

_WITHOUT_VALUE = frozenset("hidden password submit reset button image file".split())
_FILE_NAME = re.compile(
    r"\.(png|jpe?g|gif|svg|webp)$", re.I
)  # which some programs give as alt text


def form_value(control: Element) -> str:
    """Return what an `<input>` or a `<select>` shows."""
    attributes = control.attributes
    if control.tag == "select":
        chosen = list(control.select_all("option[selected]"))
        if not (chosen or "multiple" in attributes):
            chosen = list(control.select_all("option"))[:1]
        # BeautifulSoup puts the later options inside one that was never closed.
        return ", ".join(
            "".join(it for it in option.children() if isinstance(it, str)).strip()
            for option in chosen
        )
    kind = (attributes.get("type") or "").lower()
    if kind in ("checkbox", "radio"):
        return "☒" if "checked" in attributes else "☐"
    return "" if kind in _WITHOUT_VALUE else attributes.get("value") or ""


def icon_label(element: Element) -> str:
    """Return the words that stand for an icon, or nothing if the element is none."""
    attributes = element.attributes
    if element.tag == "svg" and (title := element.select("title")):
        return title.text()
    if element.tag not in ("img", "svg", "i", "span") or element.text().strip():
        return ""
    label = attributes.get("alt") or attributes.get("aria-label") or attributes.get("title") or ""
    return "" if _FILE_NAME.search(label) else label
