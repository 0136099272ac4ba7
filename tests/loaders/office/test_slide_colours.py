"""Text on a slide is left out if it surely has the colour of its ground."""

import office
import pytest

from ragkit.loaders import load

WHITE, NAVY = '<a:srgbClr val="FFFFFF"/>', '<a:srgbClr val="000066"/>'
PAPER = '<a:schemeClr val="bg1"/>'


def solid(colour):
    return f"<a:solidFill>{colour}</a:solidFill>" if colour else ""


def shape(text="", ink="", fill="", left=0):
    place = f'<a:xfrm><a:off x="{left}" y="0"/><a:ext cx="10" cy="10"/></a:xfrm>'
    run = f"<a:r><a:rPr>{solid(ink)}</a:rPr><a:t>{text}</a:t></a:r>"
    return (
        f"<p:sp><p:spPr>{place}{solid(fill)}</p:spPr><p:txBody><a:p>{run}</a:p></p:txBody></p:sp>"
    )


def deck(shapes, master="", ground=PAPER):
    names = '<p:clrMap bg1="lt1"/>'
    slide = f"<p:bg><p:bgPr>{solid(ground)}</p:bgPr></p:bg><p:spTree>{master}</p:spTree>"
    scheme = f"<a:themeElements><a:clrScheme><a:lt1>{WHITE}</a:lt1></a:clrScheme></a:themeElements>"
    files = {
        "slideLayout.xml": office.part("p:sldLayout", ""),
        "slideMaster.xml": office.part("p:sldMaster", f"<p:cSld>{slide}</p:cSld>{names}"),
        "theme.xml": office.part("a:theme", scheme),
        "_rels/slideLayout.xml.rels": office.links({"slideMaster": "slideMaster.xml"}),
        "_rels/slideMaster.xml.rels": office.links({"theme": "theme.xml"}),
    }
    return load(office.pptx(shape("Twelve", left=50) + shapes, files=files), source="a.pptx")


@pytest.mark.parametrize(
    "parts",
    [
        [shape("Nine", WHITE)],
        [shape("Nine", PAPER), shape(fill=NAVY, left=20)],
        [shape("Nine", NAVY, NAVY)],
        [shape("Nine", NAVY), "", NAVY],
    ],
    ids=range(4),
)
def test_text_in_the_colour_of_its_ground_is_left_out(parts):
    document = deck(*parts)
    assert document.text == "Twelve"
    assert "1 hidden word" in document.warnings[0]


@pytest.mark.parametrize(
    "parts",
    [
        [shape("Kept", WHITE, NAVY)],
        [shape(fill=NAVY, left=5) + shape("Kept", WHITE)],
        [shape("Kept", WHITE), shape(fill=NAVY)],
        [shape("Kept", WHITE), "<p:pic/>"],
        [shape("Kept", PAPER), "", NAVY],
        [shape("Kept", '<a:schemeClr val="bg1"><a:lumMod val="50000"/></a:schemeClr>')],
    ],
    ids=range(6),
)
def test_white_text_on_another_ground_is_kept(parts):
    assert "Kept" in deck(*parts).text
