"""An OpenDocument presentation is read as each slide's title, shapes and speaker notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.archives import Archive
from ragkit.loaders.builder import Builder
from ragkit.loaders.colours import UNKNOWN, WHITE
from ragkit.loaders.office.blocks import Block, Paragraph, finish_document, flatten, write_blocks
from ragkit.loaders.office.odt import BlockReader, open_package, read_metadata
from ragkit.loaders.office.odt_styles import Styles
from ragkit.loaders.office.positions import Box, find_unseen, sort_by_position, stands_clear

_ON_EVERY_SLIDE = ("page-number", "date-time", "footer", "header")
_RECTANGLES = {"rect", "rectangle", "ooxml-rect"}
_PICTURES = ("image", "object", "table", "plugin")
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d+)?)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


@dataclass(frozen=True)
class OdpLoader:
    """The loader of ODP. A hidden slide is left empty, so the others keep their numbers."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive, builder = open_package(data, source), Builder()
        content = archive.xml_without_namespaces("content.xml")
        shared = archive.xml_if_present("styles.xml")
        styles = Styles(shared, content)
        reader = BlockReader(styles, archive, builder)
        for slide in content.findall("body/presentation/page"):
            builder.page("slide")
            if styles.settings(slide, "drawing-page-properties").get("visibility") == "hidden":
                builder.hidden["slide"] += 1
                continue
            builder.hidden["shape"] += _remove_unseen(slide, styles, archive, _area(slide, shared))
            builder.hide(" ".join(_remove_unseen_text(slide, styles, shared)))
            write_blocks(builder, _slide(slide, reader))
        return finish_document(builder, source, {"format": "odp", **read_metadata(archive)})


def _area(slide: Element, shared: Element) -> Box | None:
    layouts = {it.get("name"): it.get("page-layout-name") for it in shared.iter("master-page")}
    for layout in shared.iter("page-layout"):
        if layout.get("name") == layouts.get(slide.get("master-page-name")):
            for size in layout.findall("page-layout-properties"):
                if points := _points(size, "page-width", "page-height"):
                    return Box(0, 0, *points)
    return None


def _remove_unseen(slide: Element, styles: Styles, archive: Archive, area: Box | None) -> int:
    """Remove the shapes with text that are hidden, covered or off a slide, and count them."""
    groups = (slide, *slide.iter("g"))
    unseen = {shape: group for group in groups for shape in group if styles.is_hidden(shape)}
    # An animation may move a shape, or take its cover away.
    if slide.find(".//*[@targetElement]") is None:
        shown = (it for it in slide if it not in unseen)
        placed = [(_box(it), _is_opaque(it, styles), _picture(it, styles), it) for it in shown]
        found = find_unseen(placed, area, archive.read)
        unseen |= {it: slide for it in found if it.get("class") != "title"}
    for shape, group in unseen.items():
        group.remove(shape)
    return sum(any(text.strip() for p in it.iter("p") for text in p.itertext()) for it in unseen)


def _remove_unseen_text(slide: Element, styles: Styles, shared: Element) -> Iterator[str]:
    """Remove and yield the text that is tiny, or has the colour of its shape or the bare slide."""
    masters = (
        it for it in shared.iter("master-page") if it.get("name") == slide.get("master-page-name")
    )
    ground, painted = WHITE, []
    for layer in (*masters, slide):
        ground = styles.colours(layer, UNKNOWN, ground)[1]
        for shape in (it for it in layer if it.tag not in ("notes", "forms", "par", "theme")):
            is_clear = styles.settings(shape, "graphic-properties").get("fill") == "none"
            if not is_clear or any(it.tag in _PICTURES for it in shape.iter()):
                painted.append(_box(shape))
    is_still = slide.find(".//*[@targetElement]") is None  # An animation may change a fill.
    for shape in (it for it in slide if it.get("class") != "title"):
        behind = ground if stands_clear(_box(shape), painted) else UNKNOWN
        if is_still and (_is_opaque(shape, styles) or shape.find("text-box") is not None):
            behind = styles.colours(shape, UNKNOWN, behind)[1]
        yield from styles.remove_unseen_text(shape, UNKNOWN, behind)


def _is_opaque(shape: Element, styles: Styles) -> bool:
    """Tell whether a shape is a rectangle that is filled with a solid colour."""
    look = styles.settings(shape, "graphic-properties")
    kinds = {shape.tag, *(it.get("type") for it in shape.findall("enhanced-geometry"))}
    is_solid = look.get("fill") == "solid" and not look.get("opacity-name")
    return is_solid and look.get("opacity", "100%") == "100%" and bool(kinds & _RECTANGLES)


def _picture(shape: Element, styles: Styles) -> str:
    """Return the name of a picture that fills its frame and is not faded, or ""."""
    look = styles.settings(shape, "graphic-properties")
    is_plain = look.get("image-opacity", "100%") == "100%" and "-" not in look.get("clip", "")
    return next((it.get("href", "") for it in shape.findall("image") if is_plain), "")


def _slide(slide: Element, reader: BlockReader) -> Iterator[Block]:
    for frame in slide.findall("*[@class='title']"):
        yield Paragraph(flatten(reader.blocks(frame)), level=1)
    yield from _shapes(slide, reader)
    if text := flatten(block for page in slide.findall("notes") for block in _shapes(page, reader)):
        yield Paragraph(f"Speaker notes: {text}")


def _shapes(group: Element, reader: BlockReader) -> list[Block]:
    """Return the blocks of a slide's or a group's shapes, in the order of their places."""
    shapes = []
    for shape in group:
        if shape.tag == "g":
            blocks = _shapes(shape, reader)
        elif shape.tag == "notes" or shape.get("class") in ("title", *_ON_EVERY_SLIDE):
            continue
        else:
            blocks = reader.blocks(shape) + reader.object_blocks(shape)
        if flatten(blocks) and shape.tag != "annotation":
            shapes.append((_box(shape), blocks))
    return [block for blocks in sort_by_position(shapes) for block in blocks]


def _box(shape: Element) -> Box | None:
    if shape.tag == "g":
        if not (boxes := [box for member in shape if (box := _box(member))]):
            return None
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))
    if not (points := _points(shape, "x", "y", "width", "height")):
        return None
    left, top, width, height = points
    return Box(left, top, left + width, top + height)


def _points(element: Element, *names: str) -> list[float]:
    """Return these lengths in points, or none of them if one is missing."""
    lengths = [_LENGTH.fullmatch(element.get(name, "")) for name in names]
    points = [float(found[1]) * _POINTS[found[2]] for found in lengths if found]
    return points if len(points) == len(names) else []
