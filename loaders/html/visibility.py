"""Find the elements that a page hides, and that no click of a reader's opens."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

from ragkit.loaders.html.css import Style, find_styles, is_for_desktop
from ragkit.loaders.html.engines import Element

_WHITE = r"(?:#f{3}|#f{6}|white|rgb\(255, ?255, ?255\))(?!\w)"
_WHITE_TEXT = re.compile(rf"(?<![-\w])color\s*:\s*{_WHITE}", re.I)
_BACKDROP = re.compile(rf"background(?!(-color)?\s*:\s*{_WHITE})|position|text-shadow", re.I)
_MAY_RESTYLE = ":not(br, b, i, em, strong)"
_ZERO = re.compile(r"0(\.0*)?[a-z%]*")
_TARGETS = "aria-controls aria-describedby popovertarget data-target data-bs-target".split()
_HANDLERS = ("onclick", "onchange", "onmouseover")
_QUOTED_NAME = re.compile(r"""["'][#.]?([-\w]+)["']""")
_CONTROL = (
    "button, summary, [onclick], [role=button], [aria-expanded], "
    "a[href='#'], a[href^='javascript:']"
)
_OPENING_ROLE = re.compile(r"tabpanel|dialog|tooltip|(doc-)?(foot|end|rear)note")
_OPENING_NAME = re.compile(
    r"(?<![a-z])(tabs?|tabcontent|tabbed|pane|panel|accordion|collaps\w+|expand\w*|toggle\w*|spoiler"
    r"|faq|answer|more|modal|popup|tooltip|carousel|slides?|step|fade\w*|animat\w+)(?![a-z])",
    re.I,
)
_TITLES = frozenset("h2 h3 h4 h5 h6 dt".split())
_MAIN_SHARE = 0.8  # of a page's text, which a script then shows once it has loaded


def find_hidden(root: Element, read_stylesheet: Callable[[str], str]) -> set[int]:
    """Return the keys of the hidden elements, and remove the scripts and styles that tell them.

    `read_stylesheet` gives the CSS at an address.
    """
    scripts = [it.text() for it in root.select_all("script:not([type*=json])")]
    has_scripts = bool(scripts or root.select("[onclick]"))
    styles = find_styles(root, _stylesheets(root, read_stylesheet))
    found = (*(it.element for it in styles if _hides(it, has_scripts)), *_find_white_on_white(root))
    hidden = {it.key: it for it in found if it.tag not in ("script", "style")}
    root.remove_code()
    if not hidden:
        return set()
    controlled, size = _controlled_names(root, scripts), len(root.text().strip())
    kept = set(_find_after_controls(root, hidden, has_scripts))
    for key, element in hidden.items():
        attributes, text = element.attributes, element.text().strip()
        names = f"{attributes.get('id') or ''} {attributes.get('class') or ''}"
        roles = f"{attributes.get('role')} {attributes.get('epub:type')}"
        is_main = element.tag in ("main", "article") or len(text) >= _MAIN_SHARE * size
        if (
            _OPENING_ROLE.search(roles)
            or not controlled.isdisjoint(names.split())
            or (has_scripts and (is_main or _OPENING_NAME.search(names)))
            or len(text) == size
            # A formula that is shown as a picture has its text hidden beside it.
            or any(it.text().strip() == text for it in element.select_all("math"))
        ):
            kept.add(key)
    return hidden.keys() - kept


def _stylesheets(root: Element, read: Callable[[str], str]) -> Iterator[str]:
    for sheet in root.select_all("style, link[rel=stylesheet i][href]"):
        is_without_scripts = any(outer.tag == "noscript" for outer in sheet.ancestors())
        if is_for_desktop(sheet.attributes.get("media") or "") and not is_without_scripts:
            yield sheet.text() if sheet.tag == "style" else read(sheet.attributes["href"] or "")


def _hides(style: Style, has_scripts: bool) -> bool:
    values, element = style.values, style.element

    def is_zero(*names: str) -> bool:
        return any(_ZERO.fullmatch(values.get(name, "")) for name in names)

    if style.opens:
        return False
    if values.get("display") == "none":
        return True
    # These two are inherited, and an element within may set its own.
    if values.get("visibility") in ("hidden", "collapse"):
        return not element.select("[style*=visible]")
    is_tiny = is_zero("font-size") or values.get("font-size") == "1px"
    if is_tiny and not element.select(_MAY_RESTYLE):
        return True
    if has_scripts or "animation" in values or "animation-name" in values:
        return False  # It fades or slides in.
    is_clipped = "hidden" in (values.get("overflow"), values.get("overflow-y"))
    return is_zero("opacity") or (is_clipped and is_zero("height", "max-height"))


def _find_white_on_white(root: Element) -> Iterator[Element]:
    """Yield the white text of a page where nothing can give it another background."""
    styled = [(it, it.attributes.get("style") or "") for it in root.select_all("[style]")]
    white = [it for it, style in styled if _WHITE_TEXT.search(style)]
    if not white or root.select("link[rel=stylesheet i], [bgcolor], [background], img, svg"):
        return
    css = chain((style for _, style in styled), (it.text() for it in root.select_all("style")))
    if not any(map(_BACKDROP.search, css)):
        yield from (element for element in white if not element.select(_MAY_RESTYLE))


def _controlled_names(root: Element, scripts: list[str]) -> set[str]:
    """Return the ids and classes that a link, a button or a script refers to."""
    names, code = set[str](), list(scripts)
    controls = ", ".join(f"[{name}]" for name in (*_TARGETS, *_HANDLERS))
    for control in root.select_all(f"{controls}, a[href^='#'], a[href^='javascript:']"):
        targets = " ".join(control.attributes.get(name) or "" for name in (*_TARGETS, "href"))
        names.update(target.lstrip("#.") for target in targets.split())
        code += (control.attributes.get(name) or "" for name in (*_HANDLERS, "href"))
    # A script that adds or removes such a class does not tell which element it opens.
    quoted = set(_QUOTED_NAME.findall("\n".join(code))) - {"hidden", "hide", "none", "d-none"}
    return names | quoted


def _find_after_controls(
    root: Element, hidden: dict[int, Element], has_scripts: bool
) -> Iterator[int]:
    """Yield the hidden elements that follow what opens them, as an accordion's answers do."""
    controls = {it.key for it in root.select_all(f"{_CONTROL}, :has(> :is({_CONTROL}))")}
    parents = {it.key: it for element in hidden.values() for it in islice(element.ancestors(), 1)}
    by_title: dict[int, list[int]] = {}
    for parent in parents.values():
        siblings = (child for child in parent.children() if not isinstance(child, str))
        opener = parent
        for before, element in pairwise(siblings):
            opener = opener if before.key in hidden else before
            if element.key not in hidden or opener is parent:
                continue
            is_title = opener.tag in _TITLES
            is_question = opener.text().rstrip().endswith(("?", "？"))
            if (is_question and (is_title or has_scripts)) or (
                has_scripts and opener.key in controls
            ):
                yield element.key
            elif is_title and has_scripts:
                by_title.setdefault(opener.key, []).append(element.key)
    if len(by_title) > 1:  # One hidden block under a title is no accordion.
        yield from chain.from_iterable(by_title.values())
