"""A PowerPoint presentation is read as each slide's title, shapes and speaker notes."""

from collections.abc import Iterator
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.office.blocks import Block, Paragraph, flatten, write_blocks
from ragkit.loaders.office.drawings import drawn_table, read_graphic, shape_text
from ragkit.loaders.office.ooxml import Package, children

_TITLES = ("title", "ctrTitle")
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr")


@dataclass(frozen=True)
class PptxLoader:
    """This loads PPTX. Hidden slides are read too, so each has the number PowerPoint shows."""

    def __call__(self, data: bytes, source: str) -> Document:
        package = Package(data, source)
        part, root = package.main("presentation")
        for slide in root.findall("sldIdLst/sldId"):
            package.builder.page("slide")
            if name := package.take(part, slide.get("r:id")):
                write_blocks(package.builder, _slide(package, name))
        return package.document("pptx")


def _slide(package: Package, part: str) -> Iterator[Block]:
    """Yield a slide's title, and then its shapes in the order of a screen reader."""
    shapes = list(_shapes(package.xml(part)))
    for shape in sorted(shapes, key=lambda shape: _role(shape) not in _TITLES):
        if _role(shape) in _TITLES:
            yield Paragraph(flatten(shape_text(shape)), level=1)
        elif shape.tag == "sp":
            yield from shape_text(shape)
        elif shape.tag == "tbl":
            yield from drawn_table(shape)
        else:
            yield from read_graphic(shape, package, part)
    page = package.linked_xml(part, "notesSlide")
    if text := flatten(block for shape in _shapes(page) for block in shape_text(shape)):
        yield Paragraph(f"Speaker notes: {text}")


def _shapes(element: Element) -> Iterator[Element]:
    for child in children(element):
        if child.tag not in ("sp", "tbl", "relIds", "chart"):
            yield from _shapes(child)
        elif _role(child) not in _ON_EVERY_SLIDE:
            yield child


def _role(shape: Element) -> str | None:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return None if placeholder is None else placeholder.get("type")
