"""Find the elements that a page hides, and that no click of a reader's opens."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice, pairwise

from tinycss2.color3 import RGBA, parse_color

from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in
from ragkit.loaders.html.css import Style, find_colours, find_styles, is_for_desktop
from ragkit.loaders.html.engines import Element

# With any of these, text may stand on something other than its ancestors, or show by its edge.
_LAYERS = re.compile(
    r"(?<![-\w])(?:position|transform|translate|filter|animation|grid-(?:area|row))\s*:|@import"
    r"|margin[-\w]*\s*:[^;}]{0,40}-|text-(?:shadow|stroke|fill)|inset|blend|-clip|color-scheme"
    r"|border-image|\{[^{};]*;[^{}]*\{|&",
    re.I,
)
_OWN_COLOURS = frozenset("a button dialog img input mark select svg table textarea".split())
_GROUNDS = ("background", "background-color", "background-image")
_FAR_OFF = re.compile(r"-(?:\d{4,}|999)[a-z]+")
_MAY_RESTYLE = ":not(br, b, i, em, strong)"
_ZERO = re.compile(r"0(\.0*)?[a-z%]*")
_TINY = re.compile(r"(1|0?\.\d+)p[xt]")
_CLEAR = "clear"  # the colour of transparent text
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
    found = [it.element for it in styles if _hides(it, has_scripts)]
    found += () if has_scripts else _find_blending_text(root)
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
    is_tiny = is_zero("font-size") or _TINY.fullmatch(values.get("font-size", ""))
    if is_tiny and not element.select(_MAY_RESTYLE):
        return True
    if has_scripts or "animation" in values or "animation-name" in values:
        return False  # It fades or slides in.
    if values.get("position") in ("absolute", "fixed") and any(
        _FAR_OFF.fullmatch(values.get(side, "")) for side in ("left", "top")
    ):
        return True
    is_clipped = "hidden" in (values.get("overflow"), values.get("overflow-y"))
    return is_zero("opacity") or (is_clipped and is_zero("height", "max-height"))


def _find_blending_text(root: Element) -> Iterator[Element]:
    """Yield the elements whose text is all clear or has its ground's colour, if that is known."""
    if root.select("link[rel=stylesheet i], meta[name=color-scheme i]"):
        return
    sheets = [it.text() for it in root.select_all("style")]
    css = " ".join([*sheets, *(f"{it.attributes['style']};" for it in root.select_all("[style]"))])
    if not ("color" in css.lower() or root.select("font[color]")) or _LAYERS.search(css):
        return
    styles, inks, grounds, parents = find_colours(root, sheets), {0: UNKNOWN}, {0: WHITE}, {}
    for key, style in styles.items():
        element, stated = style.element, style.element.attributes
        parent = parents[key] = 0 if element is root else next(element.ancestors()).key
        ink = style.values.get("color") or (element.tag == "font" and stated.get("color"))
        inks[key] = _parse_colour(ink or "") or (
            UNKNOWN if ink or element.tag in _OWN_COLOURS else inks[parent]
        )
        if isinstance(stated_ink := parse_color(style.values.get("color", "")), RGBA):
            inks[key] = inks[key] if stated_ink.alpha else _CLEAR
        paints = [*map(style.values.get, _GROUNDS), stated.get("bgcolor"), stated.get("background")]
        own = {_parse_colour(it or "") for it in paints}  # Two that differ join into no colour.
        is_clear = element.tag in ("a", "table") or element.tag not in _OWN_COLOURS
        grounds[key] = "".join(own) or (grounds[parent] if is_clear else UNKNOWN)
    shown = set[int]()
    for key, style in reversed(styles.items()):
        ink = grounds[key] if inks[key] == _CLEAR else inks[key]
        if key in shown or not blends_in(ink, grounds[key]):
            shown.add(parents[key])
        elif style.element.text().strip():
            yield style.element


def _parse_colour(value: str) -> str:
    """Return a CSS colour as `RRGGBB`, or "" if it is clear."""
    if value in ("", "none", "transparent"):
        return ""
    if not isinstance(colour := parse_color(value), RGBA) or colour.alpha < 1:
        return UNKNOWN
    return "".join(f"{round(255 * it):02x}" for it in colour[:3])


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
