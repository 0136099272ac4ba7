"""An OpenDocument presentation is read as each slide's title, shapes and speaker notes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.builder import Builder
from ragkit.loaders.office.blocks import Block, Paragraph, finish_document, flatten, write_blocks
from ragkit.loaders.office.odt import BlockReader, open_package, read_metadata, read_part
from ragkit.loaders.office.odt_styles import Styles
from ragkit.loaders.office.positions import Box, sort_by_position

_ON_EVERY_SLIDE = ("page-number", "date-time", "footer", "header")
_LENGTH = re.compile(r"(-?\d{1,9}(?:\.\d+)?)(cm|mm|in|pt)")
_POINTS = {"cm": 72 / 2.54, "mm": 72 / 25.4, "in": 72, "pt": 1}


@dataclass(frozen=True)
class OdpLoader:
    """This loads ODP. Hidden slides are read too, so each has the number that Impress shows."""

    def __call__(self, data: bytes, source: str) -> Document:
        archive, builder = open_package(data, source), Builder()
        content = archive.xml_without_namespaces("content.xml")
        reader = BlockReader(Styles(read_part(archive, "styles.xml"), content), archive)
        for slide in content.findall("body/presentation/page"):
            builder.page("slide")
            write_blocks(builder, _slide(slide, reader))
        return finish_document(builder, source, {"format": "odp", **read_metadata(archive)})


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
        if blocks and shape.tag != "annotation":
            shapes.append((_box(shape), blocks))
    return [block for blocks in sort_by_position(shapes) for block in blocks]


def _box(shape: Element) -> Box | None:
    if shape.tag == "g":
        if not (boxes := [box for member in shape if (box := _box(member))]):
            return None
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))
    lengths = [_LENGTH.fullmatch(shape.get(name, "")) for name in ("x", "y", "width", "height")]
    points = [float(found[1]) * _POINTS[found[2]] for found in lengths if found]
    if len(points) < len(lengths):
        return None
    left, top, width, height = points
    return Box(left, top, left + width, top + height)
