"""Word shows a paragraph's level and number without storing them, so they are worked out here."""

import re
from collections import defaultdict
from xml.etree.ElementTree import Element

from ragkit.loaders.archives import number
from ragkit.loaders.colours import UNKNOWN, WHITE
from ragkit.loaders.office.blocks import heading_level
from ragkit.loaders.office.numbering import numeral
from ragkit.loaders.office.ooxml import is_on, value

_LEVELS = 9
_SERIES = {
    "lowerLetter": "a",
    "upperLetter": "A",
    "lowerRoman": "i",
    "upperRoman": "I",
    "decimalZero": "01",
    "ordinal": "1st",
    "russianLower": "а",
    "russianUpper": "А",
    "ideographTraditional": "甲",
    "ganada": "가",
    **dict.fromkeys(("decimalEnclosedCircle", "decimalEnclosedCircleChinese"), "①"),
    **dict.fromkeys(("chineseCounting", "chineseCountingThousand", "japaneseCounting"), "一"),
    **dict.fromkeys(("taiwaneseCounting", "taiwaneseCountingThousand"), "一"),
}


class Styles:
    def __init__(self, root: Element) -> None:
        self._styles = {style.get("styleId", ""): style for style in root.findall("style")}
        defaults = root.iterfind("style[@type='paragraph'][@default]")
        self._default = next((it.get("styleId") for it in defaults if is_on(it.get("default"))), "")
        self._lineages: dict[str, list[Element]] = {}

    def inheritance_chain(self, name: str | None) -> list[Element]:
        """Return a style and those that it is based on, nearest first."""
        if name and name not in self._lineages:
            found: dict[str, Element] = {}
            base: str | None = name
            while base and base in self._styles and base not in found:
                found[base] = self._styles[base]
                base = value(found[base], "basedOn")
            self._lineages[name] = list(found.values())
        return self._lineages[name] if name else []

    def setting(self, element: Element, path: str) -> str | None:
        """Return a paragraph's or a run's own setting at `path`, or else that of its style."""
        style = value(element, "pPr/pStyle" if element.tag == "p" else "rPr/rStyle")
        settings = (value(holder, path) for holder in (element, *self.inheritance_chain(style)))
        return next((setting for setting in settings if setting is not None), None)

    def shading(self, element: Element) -> str:
        """Return the colour of a table, a row, a cell or a paragraph, or "" if it is clear."""
        if element.tag == "tbl":  # Its style shades cells by their places.
            styles = self.inheritance_chain(value(element, "tblPr/tblStyle"))
            if any(stated_colour(it) for own in styles for it in own.iter("shd")):
                return UNKNOWN
        style = value(element, "pPr/pStyle") or self._default if element.tag == "p" else None
        holders = (element, *self.inheritance_chain(style))
        if any(it.find("pPr/framePr") is not None for it in holders):  # It floats.
            return UNKNOWN
        shades = (shade for it in holders for shade in it.iterfind("*/shd"))
        return stated_colour(next(shades, None))

    def level(self, paragraph: Element) -> int:
        """Return a paragraph's heading level, or 0."""
        style = value(paragraph, "pPr/pStyle") or ""
        for distance, holder in enumerate((paragraph, *self.inheritance_chain(style))):
            if (outline := value(holder, "pPr/outlineLvl")) is not None:
                return level + 1 if (level := number(outline, _LEVELS)) < _LEVELS else 0
            name = value(holder, "name") or ""
            # A subtitle or an author's line may be based on the title, and is none.
            if (level := heading_level(name)) and (distance == 1 or name != "Title"):
                return level
        return heading_level(style)


class Numbering:
    """This counts the items of each list, so it must be given the paragraphs in order."""

    def __init__(self, root: Element, styles: Styles) -> None:
        self._styles = styles
        self._lists = {num.get("numId"): num for num in root.findall("num")}
        self._schemes = {each.get("abstractNumId"): each for each in root.findall("abstractNum")}
        # Lists of one scheme count on from each other, unless one says that it starts anew.
        self._counts: dict[Element, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[Element, int]] = set()

    def label(self, paragraph: Element) -> tuple[str, int]:
        """Return a paragraph's bullet or number, if any, and its depth in the list."""
        num = self._lists.get(self._styles.setting(paragraph, "pPr/numPr/numId") or "")
        if num is None or (scheme := self._scheme(num)) is None:
            return "", 0
        overrides = {number(each.get("ilvl")): each for each in num.findall("lvlOverride")}
        levels = {number(lvl.get("ilvl")): lvl for lvl in (*scheme.iter("lvl"), *num.iter("lvl"))}
        if (depth := self._depth(paragraph, levels)) not in levels or depth >= _LEVELS:
            return "", 0

        counts = self._counts[scheme]
        for at in range(depth + 1):
            restart = value(overrides.get(at), "startOverride")
            if at not in counts or (restart and (num, at) not in self._begun):
                counts[at] = number(restart or value(levels.get(at), "start"))
            elif at == depth:
                counts[at] += 1
            self._begun.add((num, at))
        for at in range(depth + 1, _LEVELS):
            if depth < number(value(levels.get(at), "lvlRestart"), at):
                counts.pop(at, None)
        return _format_label(levels, counts, depth), depth

    def _scheme(self, num: Element) -> Element | None:
        scheme = self._schemes.get(value(num, "abstractNumId"))
        for style in self._styles.inheritance_chain(value(scheme, "numStyleLink"))[:1]:
            linked = self._lists.get(value(style, "pPr/numPr/numId"))
            return self._schemes.get(value(linked, "abstractNumId"))
        return scheme

    def _depth(self, paragraph: Element, levels: dict[int, Element]) -> int:
        if metadata := value(paragraph, "pPr/numPr/ilvl"):
            return number(metadata)
        tied = {value(level, "pStyle"): depth for depth, level in levels.items()}
        for style in self._styles.inheritance_chain(value(paragraph, "pPr/pStyle")):
            if (name := style.get("styleId")) in tied:
                return tied[name]
        return number(self._styles.setting(paragraph, "pPr/numPr/ilvl"))


def stated_colour(setting: Element | None) -> str:
    """Return the colour of a `color`, a `highlight` or a `shd`, or "" if it sets none."""
    if setting is None:
        return ""
    colour = setting.get("val", "")
    if setting.tag == "shd":
        colour = setting.get("fill", "") if colour in ("clear", "nil") else UNKNOWN
    # Some programs write black beside a colour of the theme, whatever that is.
    if colour.upper() != WHITE and any(name.startswith("theme") for name in setting.attrib):
        return UNKNOWN
    return {"auto": "", "none": "", "black": "000000", "white": WHITE}.get(colour, colour)


def _format_label(levels: dict[int, Element], counts: dict[int, int], depth: int) -> str:
    def spell(placeholder: re.Match[str]) -> str:
        at = int(placeholder[1]) - 1
        kind = value(levels.get(at), ".//numFmt") or ""
        if is_on(value(levels[depth], "isLgl")) and kind != "decimalZero":
            kind = "decimal"
        return "" if kind == "none" else numeral(counts.get(at, 1), _SERIES.get(kind, "1"))

    if value(levels[depth], "numFmt") == "bullet":
        return "-"
    return re.sub("%([1-9])", spell, value(levels[depth], "lvlText") or "").strip()
