"""A PowerPoint presentation is read as each slide's title, shapes and speaker notes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.archives import number
from ragkit.loaders.office.blocks import Block, Paragraph, flatten, write_blocks
from ragkit.loaders.office.drawings import drawn_table, read_graphic, shape_text
from ragkit.loaders.office.ooxml import Package, children
from ragkit.loaders.office.positions import Box, sort_by_position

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
    """Yield a slide's title, then its shapes in the order in which they stand, then its notes."""
    root = package.xml(part)
    for shape in _shapes([root]):
        if _role(shape) in _TITLES:
            yield Paragraph(flatten(shape_text(shape)), level=1)
    tree = next(root.iter("spTree"), root)
    for shape in _shapes_by_position(tree, _placeholder_boxes(package, part)):
        if shape.tag == "sp":
            yield from shape_text(shape) if _has_content(shape) else ()
        elif shape.tag == "tbl":
            yield from drawn_table(shape)
        else:
            yield from read_graphic(shape, package, part)
    page = package.linked_xml(part, "notesSlide")
    if text := flatten(block for shape in _shapes([page]) for block in shape_text(shape)):
        yield Paragraph(f"Speaker notes: {text}")


def _shapes_by_position(group: Element, inherited: Mapping[str, Box]) -> Iterator[Element]:
    """Yield the shapes of a slide or a group, but for the title, in the order of their places."""
    members = [
        (_box(child, inherited), child)
        for child in children(group)
        if any(map(_has_content, _shapes([child])))
    ]
    for child in sort_by_position(members):
        if child.tag == "grpSp":
            yield from _shapes_by_position(child, inherited)
        else:
            yield from _shapes([child])


def _has_content(shape: Element) -> bool:
    return shape.tag != "sp" or (_role(shape) not in _TITLES and bool(shape_text(shape)))


def _placeholder_boxes(package: Package, slide: str) -> dict[str, Box]:
    """Return where a slide's layout puts each placeholder, by its index."""
    return {
        placeholder.get("idx", "0"): box
        for shape in package.linked_xml(slide, "slideLayout").iter("sp")
        if (placeholder := shape.find("nvSpPr/nvPr/ph")) is not None and (box := _box(shape, {}))
    }


def _box(shape: Element, inherited: Mapping[str, Box]) -> Box | None:
    for path in ("spPr/xfrm", "grpSpPr/xfrm", "xfrm"):
        corner, size = shape.find(f"{path}/off"), shape.find(f"{path}/ext")
        if corner is not None and size is not None:
            left, top = number(corner.get("x")), number(corner.get("y"))
            return Box(left, top, left + number(size.get("cx")), top + number(size.get("cy")))
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return None if placeholder is None else inherited.get(placeholder.get("idx", "0"))


def _shapes(elements: Iterable[Element]) -> Iterator[Element]:
    for element in elements:
        if element.tag not in ("sp", "tbl", "relIds", "chart"):
            yield from _shapes(children(element))
        elif _role(element) not in _ON_EVERY_SLIDE:
            yield element


def _role(shape: Element) -> str | None:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return None if placeholder is None else placeholder.get("type")
