"""Word, PowerPoint and Excel store shapes, tables, SmartArt, charts and formulas alike."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import date, timedelta
from itertools import groupby
from xml.etree.ElementTree import Element

from ragkit.loaders.archives import number
from ragkit.loaders.office.blocks import (
    Block,
    CellBlocks,
    Covered,
    InlineText,
    Paragraph,
    TextStyle,
    flatten,
    table_blocks,
)
from ragkit.loaders.office.numbering import decode_symbol_font, numeral
from ragkit.loaders.office.ooxml import Package, children, is_on, value
from ragkit.loaders.tables.grid import Grid

_SERIES = {"alphaLc": "a", "alphaUc": "A", "romanLc": "i", "romanUc": "I"}
_OPERATORS = {"num": "", "den": "/", "sup": "^", "sub": "_", "lim": "_"}
_SHAPES = ("sp", "grpSp", "graphicFrame", "pic")
_PRIVATE = re.compile(r"[\uf020-\uf0ff\s]+")
_DATE_FORMAT = re.compile("yy|mmm|d[-/.]m|m[-/.]d", re.I)


def read_graphic(element: Element, package: Package, part: str) -> list[Block]:
    """Read the SmartArt or the chart that a `relIds` or `chart` element links to."""
    if not (name := package.take(part, element.get("r:dm") or element.get("r:id"))):
        return []
    read = _chart if element.tag == "chart" else _smart_art
    return list(read(package.xml(name), lambda it: flatten([shape_text(it, package, name)])))


def remove_hidden_shapes(parent: Element) -> int:
    """Remove the shapes that are marked as hidden, and return how many of them had text."""
    count = 0
    for child in list(parent):
        facts = child.find("*/cNvPr") if child.tag in _SHAPES else None
        if facts is not None and is_on(facts.get("hidden")):
            parent.remove(child)
            count += 1 if has_text(child) else 0
        else:
            count += remove_hidden_shapes(child)
    return count


def has_text(shape: Element) -> bool:
    """Tell whether a shape, a group or a slide has words, a chart or SmartArt."""
    return any(it.tag in ("chart", "relIds") or (it.tag == "t" and it.text) for it in shape.iter())


def shape_text(body: Element, package: Package, part: str) -> Paragraph:
    """Read a shape's text, with a line for each paragraph that has any."""
    return Paragraph("\n".join(filter(None, _lines(body, package, part))))


def drawn_table(element: Element, package: Package, part: str) -> list[Block]:
    def cell(tc: Element) -> CellBlocks:
        if is_on(tc.get("vMerge")):
            return Covered.FROM_ABOVE
        if is_on(tc.get("hMerge")):
            return Covered.FROM_LEFT
        return [Paragraph("\n".join(_lines(tc, package, part)))]

    return table_blocks([[cell(tc) for tc in row.findall("tc")] for row in element.findall("tr")])


def _lines(body: Element, package: Package, part: str) -> Iterator[str]:
    """Yield the text of each paragraph, after its number if it has one."""
    counts = dict[int, int]()
    for paragraph in body.iter("p"):
        if not (text := _runs(paragraph, package, part).strip()):
            yield ""
            continue
        settings, numbered = paragraph.find("pPr"), paragraph.find("pPr/buAutoNum")
        level = 0 if settings is None else min(number(settings.get("lvl")), 8)
        before = counts.get(level, 0)
        counts = {outer: count for outer, count in counts.items() if outer < level}
        if numbered is not None:
            counts[level] = before + 1
            text = f"{_label(numbered, before)} {text}"
        elif paragraph.find("pPr/buChar") is not None:
            text = f"- {text}"
        yield "  " * level + text


def formula(element: Element) -> str:
    """Write a formula on one line, as in `(a+b)/2`."""
    if element.tag == "t":
        return element.text or ""
    if element.tag.endswith("Pr") or element.tag == "del":
        return ""
    parts = [text for child in children(element) if (text := formula(child))]
    text = "".join(parts)
    if element.tag in _OPERATORS and text:
        return _OPERATORS[element.tag] + (text if len(text) == 1 or text.isdigit() else f"({text})")
    match element.tag:
        case "d":
            left, right = value(element, "dPr/begChr"), value(element, "dPr/endChr")
            inner = (value(element, "dPr/sepChr") or "|").join(parts)
            return ("(" if left is None else left) + inner + (")" if right is None else right)
        case "f" if value(element, "fPr/type") == "noBar":  # a binomial coefficient
            return " choose ".join(part.removeprefix("/") for part in parts)
        case "rad" if parts:
            return f"({parts[1]})^(1/{parts[0]})" if len(parts) == 2 else f"√({text})"
        case "nary":
            return (
                f"{value(element, 'naryPr/chr') or '∫'}{''.join(parts[:-1])} {''.join(parts[-1:])}"
            )
        case "func" | "mr":
            return " ".join(parts)
        case "m" | "eqArr":
            return "; ".join(parts)
    return text


def _runs(paragraph: Element, package: Package, part: str) -> str:
    def address(run: Element) -> str | None:
        link = run.find("rPr/hlinkClick")
        return None if link is None else package.address(part, link.get("r:id"))

    line = InlineText()
    for target, runs in groupby(children(paragraph), key=address):
        first = len(line.runs)
        for run in runs:
            if run.tag == "br":
                line.add("\n")
            elif run.tag == "m":
                line.add(formula(run))
            elif run.tag in ("r", "fld"):
                text = run.findtext("t", "")
                # The symbol font of a run is only for the characters that no other font has.
                font = run.find("rPr/sym" if _PRIVATE.fullmatch(text) else "rPr/latin")
                face = "" if font is None else font.get("typeface", "")
                line.add(decode_symbol_font(text, face), _text_style(run.find("rPr")))
        line.add_address(target, first)
    return line.text()


def _text_style(settings: Element | None) -> TextStyle:
    if settings is None:
        return "plain"
    if settings.get("strike", "noStrike") != "noStrike":
        return "struck"
    return "raised" if number(settings.get("baseline", "").rstrip("%")) else "plain"


def _label(numbered: Element, before: int) -> str:
    scheme = numbered.get("type", "")
    shown = numeral(number(numbered.get("startAt"), 1) + before, _SERIES.get(scheme[:7], "1"))
    if scheme.endswith("ParenBoth"):
        return f"({shown})"
    return f"{shown})" if scheme.endswith("ParenR") else f"{shown}."


def _smart_art(model: Element, text_of: Callable[[Element], str]) -> Iterator[Block]:
    """Read SmartArt as the outline from which it is drawn."""
    texts = {point.get("modelId"): text_of(point) for point in model.iter("pt")}
    links = [link for link in model.iter("cxn") if link.get("type", "parOf") == "parOf"]
    under = defaultdict(list)
    for link in sorted(links, key=lambda link: number(link.get("srcOrd"))):
        under[link.get("srcId")].append(link.get("destId"))
    lower = {link.get("destId") for link in links}
    stack = [(point, 0) for point in sorted(texts, key=lambda point: point in lower)][::-1]
    while stack:
        point, indent = stack.pop()
        if (text := texts.pop(point, None)) is not None:
            if text:
                yield Paragraph(f"{'  ' * min(indent, 9)}- {text}", kind="item")
            stack += [(child, indent + 1 if text else indent) for child in reversed(under[point])]


def _chart(chart: Element, text_of: Callable[[Element], str]) -> Iterator[Block]:
    """Read a chart's titles and the values that it last showed, with a row for each category."""
    for title in chart.iter("title"):
        yield Paragraph(text_of(title) or title.findtext(".//v", ""))
    tables: dict[tuple[tuple[int, str], ...], list[Element]] = defaultdict(list)
    for series in chart.iter("ser"):
        tables[tuple(_points(series, "cat", "xVal").items())].append(series)
    for categories, all_series in tables.items():
        columns = [dict(categories), *(_points(series, "val", "yVal") for series in all_series)]
        places = sorted({place for column in columns for place in column})
        header = ["", *(series.findtext("tx//v", "") for series in all_series)]
        yield Grid([header, *([column.get(place, "") for column in columns] for place in places)])


def _points(series: Element, *tags: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for values in (child for child in series if child.tag in tags):
        code = values.findtext(".//formatCode", "")
        for point in values.iter("pt"):
            place, text = number(point.get("idx")), point.findtext("v", "")
            shown = _format_value(text, code) if values.find(".//numCache") is not None else text
            points[place] = f"{shown} {points.get(place, '')}".strip()  # categories have levels
    return points


def _format_value(text: str, code: str) -> str:
    with suppress(ValueError, OverflowError):
        if _DATE_FORMAT.search(code):
            return str(date(1899, 12, 30) + timedelta(float(text)))
        return f"{float(text) * 100:.13g}%" if "%" in code else f"{float(text):.15g}"
    return text
