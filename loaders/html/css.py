"""Work out the CSS properties that decide whether an element shows on a desktop's screen."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import tinycss2

from ragkit.loaders.colours import UNKNOWN
from ragkit.loaders.html.engines import Element

_PROPERTIES = frozenset(
    "display visibility opacity font-size height max-height overflow overflow-y animation "
    "animation-name position left top color background background-color background-image".split()
)
# Only an element with such a declaration may be hidden, so all the others need no cascade.
_MAY_HIDE = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*(?:hidden|collapse)"
    r"|(?:opacity|font-size|(?<!line-)(?<!min-)height)\s*:\s*0(?!\.0*[1-9])"
    r"|font-size\s*:\s*(?:1|0?\.\d+)p[xt]|(?<!-)(?:left|top)\s*:\s*-(?:\d{4}|999)",
    re.I,
)
_DESKTOP = re.compile(r"(?:\s|only|screen|all|and|\(\s*min-width[^()]*\))*", re.I)
_STATE = re.compile(r":(?:hover|focus(?:-within|-visible)?|active|checked|target)\b|\[open\]")
_NAME = re.compile(r"[.#][-\w\\:]*?[-\w](?=$|[^-\w\\])")
_SPECIFIC = tuple(map(re.compile, (r"#", r"[.\[]|:(?!not|is|where)", r"(?:^|[\s>+~(])[a-zA-Z]")))
_COLOURS = re.compile("color|background", re.I)
_ROOT = re.compile(r"(?:html|:root)[^\s>]*", re.I)
_INLINE = (1 << 16,)  # more specific than any selector
_MAX_NESTING = 5  # of @media and the like within each other


@dataclass
class Style:
    """The properties of an element, and whether a rule shows it once a person acts."""

    element: Element
    values: dict[str, str] = field(default_factory=dict)
    opens: bool = False
    _ranks: dict[str, tuple[int, ...]] = field(default_factory=dict)

    def apply(self, declarations: Iterable[tuple[str, str, bool]], rank: tuple[int, ...]) -> None:
        """Take the declarations that outrank the earlier ones, or rank the same."""
        for name, value, is_important in declarations:
            if (is_important, *rank) >= self._ranks.get(name, ()):
                self.values[name], self._ranks[name] = value, (is_important, *rank)


@dataclass(frozen=True)
class _Rule:
    selector: str
    declarations: list[tuple[str, str, bool]]

    @property
    def may_hide(self) -> bool:
        return any(_MAY_HIDE.match(f"{name}:{value}") for name, value, _ in self.declarations)

    @property
    def specificity(self) -> tuple[int, ...]:
        return tuple(len(it.findall(self.selector)) for it in _SPECIFIC)

    @property
    def names(self) -> set[str]:
        """The classes and the id of the element that the rule styles."""
        return set(_NAME.findall(re.split(r"[\s>+~]", self.selector)[-1]))


def find_styles(root: Element, stylesheets: Iterable[str]) -> Iterable[Style]:
    """Return the style of each element that its `hidden` attribute or a declaration may hide."""
    sheets = list(stylesheets)
    parsed = map(tinycss2.parse_stylesheet, sheets if any(map(_MAY_HIDE.search, sheets)) else ())
    rules = [rule for sheet in parsed for rule in _read_rules(sheet)]
    styles: dict[int, Style] = {}
    for element in root.select_all("[hidden], [style]"):
        if element.attributes.get("hidden", "until-found") != "until-found":
            styles[element.key] = Style(element, {"display": "none"})
        elif _MAY_HIDE.search(element.attributes.get("style") or ""):
            styles[element.key] = Style(element)
    hidden_by = defaultdict[str, list[Style]](list)
    for rule in (rule for rule in rules if rule.may_hide):
        for element in root.select_if_valid(rule.selector):
            style = styles.setdefault(element.key, Style(element))
            for name in rule.names:
                hidden_by[name].append(style)
    for rule in rules if styles else ():
        _apply_rule(rule, root, styles, hidden_by)
    for style in styles.values():
        style.apply(_read_declarations(style.element.attributes.get("style") or ""), _INLINE)
    return styles.values()


def find_colours(root: Element, stylesheets: Iterable[str]) -> dict[int, Style]:
    """Return the style of every element in the page's order, or none if colours vary by device."""
    nodes = [node for sheet in stylesheets for node in tinycss2.parse_stylesheet(sheet)]
    if any(it.type == "at-rule" and _COLOURS.search(it.serialize()) for it in nodes):
        return {}
    styles = {it.key: Style(it) for it in (root, *root.select_all("*"))}
    for rule in _read_rules(nodes):
        if colours := [it for it in rule.declarations if _COLOURS.match(it[0])]:
            selector = _STATE.sub(":nth-child(n)", rule.selector)
            if selector != rule.selector:  # The colours change when a person acts.
                colours = [(name, UNKNOWN, True) for name, _, _ in colours]
            for it in [root] if _ROOT.fullmatch(selector) else root.select_if_valid(selector):
                styles[it.key].apply(colours, rule.specificity)
    for style in styles.values():
        if inline := style.element.attributes.get("style"):
            style.apply(_read_declarations(inline), _INLINE)
    return styles


def _apply_rule(
    rule: _Rule, root: Element, styles: dict[int, Style], hidden_by: dict[str, list[Style]]
) -> None:
    def matches(selector: str) -> list[Style]:
        return [styles[it.key] for it in root.select_if_valid(selector) if it.key in styles]

    stateless = _STATE.sub(":not(:root)", rule.selector)
    for style in matches(rule.selector):
        style.apply(rule.declarations, rule.specificity)
    names = {name for name, _, _ in rule.declarations}
    if (
        names & {"display", "visibility", "opacity", "max-height", "left", "top"}
        and not rule.may_hide
    ):
        # Such a rule is `input:checked ~ .answer`, or `.tab.active` beside one that hides `.tab`.
        opened = matches(stateless) if stateless != rule.selector else []
        if rule.selector not in rule.names:
            opened += (style for name in rule.names for style in hidden_by.get(name, ()))
        for style in opened:
            style.opens = True


def _read_rules(nodes: Iterable[Any], depth: int = 0) -> Iterator[_Rule]:
    for node in nodes:
        if node.type == "qualified-rule" and (declarations := _read_declarations(node.content)):
            prelude = (token for token in node.prelude if token.type != "comment")
            for is_comma, tokens in groupby(prelude, key=lambda token: token == ","):
                if not is_comma:
                    yield _Rule(tinycss2.serialize(tokens).strip(), declarations)
        elif node.type == "at-rule" and node.content and depth < _MAX_NESTING:
            is_desktop = node.lower_at_keyword == "media" and is_for_desktop(
                tinycss2.serialize(node.prelude)
            )
            if is_desktop or node.lower_at_keyword == "layer":
                yield from _read_rules(tinycss2.parse_rule_list(node.content), depth + 1)


def is_for_desktop(media: str) -> bool:
    """Tell whether a list of media queries holds on a wide screen."""
    return any(map(_DESKTOP.fullmatch, media.split(",")))


def _read_declarations(block: object) -> list[tuple[str, str, bool]]:
    return [
        (it.lower_name, tinycss2.serialize(it.value).strip().lower(), it.important)
        for it in tinycss2.parse_blocks_contents(block)
        if it.type == "declaration" and it.lower_name in _PROPERTIES
    ]
