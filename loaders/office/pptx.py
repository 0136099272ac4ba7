"""A PowerPoint presentation is read as each slide's title, shapes and speaker notes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from xml.etree.ElementTree import Element

from ragkit.core.documents import Document
from ragkit.loaders.archives import number
from ragkit.loaders.colours import UNKNOWN, WHITE, blends_in, is_tiny
from ragkit.loaders.office.blocks import Block, Paragraph, flatten, write_blocks
from ragkit.loaders.office.drawings import (
    drawn_table,
    has_text,
    read_graphic,
    remove_hidden_shapes,
    shape_text,
)
from ragkit.loaders.office.ooxml import Package, children, is_on, theme_colours
from ragkit.loaders.office.positions import Box, find_unseen, sort_by_position, stands_clear

_TITLES = ("title", "ctrTitle")
_TEXT_EFFECTS = ("ln/solidFill", "ln/gradFill", "effectLst/*", "highlight", "hlinkClick")
_ON_EVERY_SLIDE = ("sldNum", "dt", "ftr", "hdr")


@dataclass(frozen=True)
class PptxLoader:
    """The loader of PPTX. A hidden slide is left empty, so the others keep their numbers."""

    def __call__(self, data: bytes, source: str) -> Document:
        package = Package(data, source)
        part, root = package.main("presentation")
        size = root.find("sldSz")
        area = None if size is None else Box(0, 0, number(size.get("cx")), number(size.get("cy")))
        for slide in root.findall("sldIdLst/sldId"):
            package.builder.page("slide")
            if name := package.take(part, slide.get("r:id")):
                write_blocks(package.builder, _slide(package, name, area))
        return package.document("pptx")


def _slide(package: Package, part: str, area: Box | None) -> Iterator[Block]:
    """Yield a slide's title, then its shapes in the order in which they stand, then its notes."""
    root = package.xml(part)
    if not is_on(root.get("show", "1")):
        package.builder.hidden["slide"] += 1
        return
    tree, layout = next(root.iter("spTree"), root), package.linked_xml(part, "slideLayout")
    inherited = _placeholder_boxes(layout)
    package.builder.hidden["shape"] += remove_hidden_shapes(tree)
    if root.find(".//spTgt") is None:  # An animation may move a shape, or take its cover away.
        placed = [(_box(it, inherited), _is_opaque(it), _picture(it), it) for it in tree]
        for shape in find_unseen(placed, area, lambda link: package.read_linked(part, link)):
            # A title that is put out of sight still names its slide in the outline.
            if has_text(shape) and _role(shape) not in (*_TITLES, *_ON_EVERY_SLIDE):
                tree.remove(shape)
                package.builder.hidden["shape"] += 1
        _remove_blending_text(package, part, root, layout)
        for shape in (it for it in _shapes([tree]) if _role(it) not in _TITLES):
            for run in shape.findall(".//r[t]/rPr[@sz]/.."):
                if is_tiny(number(run[0].get("sz")) / 100):
                    _hide(run, package)
    for shape in _shapes([root]):
        if _role(shape) in _TITLES:
            yield Paragraph(flatten([shape_text(shape, package, part)]), level=1)
    for shape in _shapes_by_position(tree, inherited):
        if shape.tag == "tbl":
            yield from drawn_table(shape, package, part)
        elif shape.tag != "sp":
            yield from read_graphic(shape, package, part)
        elif _has_content(shape):
            yield shape_text(shape, package, part)
    for name in package.linked(part, "notesSlide")[:1]:
        if text := flatten(shape_text(it, package, name) for it in _shapes([package.xml(name)])):
            yield Paragraph(f"Speaker notes: {text}")


def _remove_blending_text(package: Package, part: str, slide: Element, layout: Element) -> None:
    """Remove the runs that state the colour of their shape, or of the bare slide behind them."""
    layouts = package.linked(part, "slideLayout")
    masters = [name for it in layouts for name in package.linked(it, "slideMaster")]
    if not masters or slide.find(".//r/rPr/solidFill") is None:
        return
    layers = slide, layout, package.xml(masters[0])
    theme = package.linked_xml(masters[0], "theme")
    colours = theme_colours(theme)
    for names in [it for layer in layers for it in layer.iterfind(".//*[@bg1]")][:1]:
        colours |= {name: colours.get(slot, UNKNOWN) for name, slot in names.items()}
    page = WHITE
    for ground in [it for layer in layers for it in layer.iterfind("cSld/bg/*")][:1]:
        is_of_theme = ground.get("idx") == "1001"  # its first fill, in the colour given here
        fill = theme.find(".//bgFillStyleLst/*") if is_of_theme else ground.find("solidFill")
        page = _colour(fill, colours | {"phClr": _colour(ground, colours)})
    shapes = (shape for layer in layers for shape in layer.iterfind("cSld/spTree/*"))
    painted = [None if _is_turned(it) else _box(it, {}) for it in shapes if _paints(it)]
    for shape in slide.iterfind("cSld/spTree/sp"):
        is_bare = stands_clear(_box(shape, {}), painted) and not _is_turned(shape)
        behind = page if is_bare else _colour(shape.find("spPr/solidFill"), colours)
        for run in () if _role(shape) in _TITLES else shape.findall(".//r[t]"):
            is_plain = all(run.find(f"rPr/{effect}") is None for effect in _TEXT_EFFECTS)
            if is_plain and blends_in(_colour(run.find("rPr/solidFill"), colours), behind):
                _hide(run, package)


def _hide(run: Element, package: Package) -> None:
    package.builder.hide(run.findtext("t", ""))
    run[-1].text = " "


def _colour(fill: Element | None, theme: Mapping[str, str]) -> str:
    """Return the colour of a solid fill, unless it is tinted or lets something through."""
    if fill is None or len(fill) != 1 or len(fill[0]):
        return UNKNOWN
    return theme.get(stated := fill[0].get("val", ""), stated)


def _paints(shape: Element) -> bool:
    """Tell whether a shape may show anything but its text."""
    if shape.tag != "sp":
        return shape.tag not in ("nvGrpSpPr", "grpSpPr", "extLst")
    looks = (it for it in shape.iterfind("spPr//*") if it.tag != "noFill")
    has_style = any(number(it.get("idx")) for it in shape.iterfind("style/*"))
    return has_style or any(it.tag.endswith(("Fill", "Shdw")) for it in looks)


def _is_turned(shape: Element) -> bool:
    return any(number(it.get("rot", "").lstrip("-")) for it in shape.iter("xfrm"))


def _is_opaque(shape: Element) -> bool:
    """Tell whether a shape is an upright rectangle that is filled with a solid colour."""
    look = shape.find("spPr")
    if look is None or look.find("prstGeom[@prst='rect']") is None or _is_turned(shape):
        return False
    fill = next((it for it in look if it.tag.endswith("Fill")), shape.find("style/fillRef"))
    if fill is None or fill.find(".//alpha") is not None:
        return False
    return fill.tag == "solidFill" or number(fill.get("idx")) > 0


def _picture(shape: Element) -> str:
    """Return the link to a picture that fills an upright rectangle and has no effects, or ""."""
    picture = shape.find("blipFill/blip")
    if picture is None or shape.find("spPr/prstGeom[@prst='rect']") is None or _is_turned(shape):
        return ""
    has_effect = any(it.tag != "extLst" for it in (*picture, *shape.iter("softEdge")))
    is_padded = any("-" in side for it in shape.iter("srcRect") for side in it.attrib.values())
    is_inset = any(it.attrib for it in shape.iter("fillRect"))
    return "" if has_effect or is_padded or is_inset else picture.get("r:embed", "")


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
    return shape.tag != "sp" or (_role(shape) not in _TITLES and has_text(shape))


def _placeholder_boxes(layout: Element) -> dict[str, Box]:
    """Return where a slide's layout puts each placeholder, by its index."""
    return {
        placeholder.get("idx", "0"): box
        for shape in layout.iter("sp")
        if (placeholder := shape.find("nvSpPr/nvPr/ph")) is not None and (box := _box(shape, {}))
    }


def _box(shape: Element, inherited: Mapping[str, Box]) -> Box | None:
    for path in ("spPr/xfrm", "grpSpPr/xfrm", "xfrm"):
        corner, size = shape.find(f"{path}/off"), shape.find(f"{path}/ext")
        if corner is not None and size is not None:
            left, top = _offset(corner.get("x", "")), _offset(corner.get("y", ""))
            return Box(left, top, left + number(size.get("cx")), top + number(size.get("cy")))
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return None if placeholder is None else inherited.get(placeholder.get("idx", "0"))


def _offset(value: str) -> int:
    return -number(value[1:]) if value.startswith("-") else number(value)


def _shapes(elements: Iterable[Element]) -> Iterator[Element]:
    for element in elements:
        if element.tag not in ("sp", "tbl", "relIds", "chart"):
            yield from _shapes(children(element))
        elif _role(element) not in _ON_EVERY_SLIDE:
            yield element


def _role(shape: Element) -> str | None:
    placeholder = shape.find("nvSpPr/nvPr/ph")
    return None if placeholder is None else placeholder.get("type")
