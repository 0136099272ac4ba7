"""An ODT's styles decide how its text is set, and the numbers of its lists and headings."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element

from ragkit.loaders.archives import number
from ragkit.loaders.colours import UNKNOWN, blends_in, is_tiny
from ragkit.loaders.office.blocks import TextStyle, heading_level
from ragkit.loaders.office.numbering import numeral

_LEVELS = 10
_UNSEEN = ("none", "false")
_FLOWING = "section list list-item p h span table table-row table-cell text-box".split()
_BOXES = "drawing-page section table table-row table-cell graphic paragraph text".split()
_POINTS = re.compile(r"(\d{1,9}(?:\.\d+)?)pt")
_RECOLOURING = ("map", "*/background-image[@href]")  # a condition, and a picture
_TEXT_EFFECTS = ("use-window-font-color", "text-outline", "text-shadow", "font-relief")


@dataclass
class ListCounter:
    """This holds the numbers that one list, or the outline, has reached at each level."""

    style: Element | None
    counts: dict[int, int] = field(default_factory=dict)

    def label(self, level: int, start: str | None, style: Element | None = None) -> str:
        """Count an item at a level from 1, and return its bullet or number."""
        level, style = min(level, _LEVELS), self.style if style is None else style
        formats = {} if style is None else {number(each.get("level")): each for each in style}
        if (own := formats.get(level)) is None:
            return ""
        first = number(own.get("start-value"), 1)
        count = number(start, self.counts.get(level, first - 1) + 1)
        self.counts = {at: self.counts.get(at, 1) for at in range(1, level)} | {level: count}
        if own.tag.endswith(("bullet", "image")):
            return "-"
        shown = range(max(level - number(own.get("display-levels"), 1), 0) + 1, level + 1)
        series = {at: formats.get(at, own).get("num-format", "") for at in shown}
        numbers = (
            numeral(self.counts[at], like.split(",")[0]) for at, like in series.items() if like
        )
        return f"{own.get('num-prefix', '')}{'.'.join(numbers)}{own.get('num-suffix', '')}".strip()


class Styles:
    def __init__(self, *roots: Element) -> None:
        """Collect the styles. Of two with one name, that of the later root holds."""
        self._styles = {s.get("name", ""): s for root in roots for s in root.iter("style")}
        self.lists = {s.get("name"): s for root in roots for s in root.iter("list-style")}
        self.outline = ListCounter(next((s for r in roots for s in r.iter("outline-style")), None))
        layers = (layer for root in roots for layer in root.iterfind("master-styles//layer"))
        self._colours: dict[tuple[str | None, str, str], tuple[str, str]] = {}
        self._hidden_layers = {it.get("name") for it in layers if it.get("display") in _UNSEEN}

    def is_hidden(self, element: Element) -> bool:
        """Tell whether a section, a paragraph, a field or a shape is marked as hidden."""
        return (
            element.get("display") in _UNSEEN
            or element.get("is-hidden") == "true"
            or element.get("layer", "") in self._hidden_layers
            or element.find("hidden-paragraph[@is-hidden='true']") is not None
        )

    def settings(self, element: Element, group: str) -> dict[str, str]:
        """Return an element's settings of one group, such as `text-properties`."""
        settings: dict[str, str] = {}
        for style in self._inheritance_chain(element):
            for properties in style.findall(group):
                settings = properties.attrib | settings
        return settings

    def level(self, paragraph: Element) -> int:
        """Return a paragraph's heading level, or 0."""
        if paragraph.tag == "h":
            return number(paragraph.get("outline-level")) or 1
        names = (
            style.get("name", "").replace("_20_", " ")
            for style in self._inheritance_chain(paragraph)
        )
        return next(filter(None, map(heading_level, names)), 0)

    def is_in_outline(self, heading: Element) -> bool:
        """Tell whether a heading is numbered. A style opts out by naming an empty list style."""
        lists = (style.get("list-style-name") for style in self._inheritance_chain(heading))
        unlisted = next((name for name in lists if name is not None), None) == ""
        return not unlisted and heading.get("is-list-header") != "true"

    def text_style(self, element: Element, outer: TextStyle) -> TextStyle | None:
        """Return how an element's text is set, or None if it is hidden."""
        settings = self.settings(element, "text-properties")
        if settings.get("display") == "none":
            return None
        if settings.get("text-line-through-style", "none") != "none":
            return "struck"
        return "raised" if re.match("super|[1-9]", settings.get("text-position", "")) else outer

    def colours(self, element: Element, ink: str, ground: str) -> tuple[str, str]:
        """Return the colours of an element's text and its ground, given those of its parent."""
        if (key := (element.get("style-name"), ink, ground)) not in self._colours:
            for look in (self.settings(element, f"{box}-properties") for box in _BOXES):
                if (fill := look.get("fill", "none")) != "none":
                    is_flat = fill == "solid" and look.get("opacity", "100%") == "100%"
                    is_flat &= not look.get("opacity-name")
                    ground = look.get("fill-color", UNKNOWN) if is_flat else UNKNOWN
                elif look.get("background-color", "transparent") != "transparent":
                    ground = look["background-color"]
            chain = list(self._inheritance_chain(element))
            if any(style.find(path) is not None for style in chain for path in _RECOLOURING):
                ground = UNKNOWN
            has_effect = any(look.get(it, "none") not in _UNSEEN for it in _TEXT_EFFECTS)
            self._colours[key] = UNKNOWN if has_effect else look.get("color", ink), ground
        return self._colours[key]

    def remove_unseen_text(self, holder: Element, ink: str, ground: str) -> Iterator[str]:
        """Remove the text that is tiny or has the colour of its ground, and yield it."""
        for element in (child for child in holder if child.tag in _FLOWING):
            colours = self.colours(element, ink, ground)
            size = _POINTS.fullmatch(self.settings(element, "text-properties").get("font-size", ""))
            if blends_in(*colours) or (size and is_tiny(float(size[1]))):
                yield from filter(None, (element.text, *(child.tail for child in element)))
                element.text = element.text and " "
                for child in element:
                    child.tail = child.tail and " "
            yield from self.remove_unseen_text(element, *colours)

    def _inheritance_chain(self, element: Element) -> Iterator[Element]:
        name, seen = element.get("style-name"), set()
        while name and name in self._styles and name not in seen:
            seen.add(name)
            yield self._styles[name]
            name = self._styles[name].get("parent-style-name")
