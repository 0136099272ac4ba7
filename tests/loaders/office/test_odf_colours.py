"""OpenDocument text is left out if it surely has the colour of its ground."""

import office
import pytest

from ragkit.loaders import load

LOOKS = {
    "white": '<style:text-properties color="#ffffff"/>',
    "shaded": '<style:text-properties color="#ffffff"/>'
    '<style:table-cell-properties background-color="#000066"/>',
    "gradient": '<style:text-properties color="#ffffff"/>'
    '<style:graphic-properties fill="gradient"/>',
    "clear": '<style:graphic-properties fill="none"/>',
    "paper": '<style:graphic-properties fill="solid" fill-color="#ffffff"/>',
    "navy": '<style:graphic-properties fill="solid" fill-color="#000066"/>',
    "veil": '<style:graphic-properties fill="solid" fill-color="#ffffff" opacity="20%"/>',
    "fading": '<style:graphic-properties fill="solid" fill-color="#ffffff" opacity-name="a"/>',
    "tiny": '<style:text-properties font-size="1pt"/>',
    "small": '<style:text-properties font-size="5pt"/>',
    "dark": '<style:drawing-page-properties fill="solid" fill-color="#000066"/>',
}
STYLES = "".join(f'<style:style name="{name}">{it}</style:style>' for name, it in LOOKS.items())
PLACE = 'x="1cm" y="1cm" width="2cm" height="2cm"'
WORD = '<text:p><text:span style-name="white">Nine</text:span></text:p>'
BOX = f'<draw:frame style-name="clear" {PLACE}><draw:text-box>{WORD}</draw:text-box></draw:frame>'


def slide(fill, more=""):
    return f'<draw:page style-name="dark">{BOX.replace("clear", fill)}{more}</draw:page>'


def table(style):
    cell = f'<table:table-cell style-name="{style}"><text:p>Nine</text:p></table:table-cell>'
    return f"<table:table><table:table-row>{cell}</table:table-row></table:table>"


@pytest.mark.parametrize(
    ("kind", "body", "is_seen"),
    [
        ("text", WORD, False),
        ("text", table("white"), False),
        ("text", table("shaded"), True),
        ("text", '<text:p style-name="gradient">Nine</text:p>', True),
        ("text", f'<draw:frame anchor-type="page"><draw:image/></draw:frame>{WORD}', True),
        ("spreadsheet", table("white"), False),
        ("spreadsheet", table("shaded"), True),
        ("presentation", f"<draw:page>{BOX}</draw:page>", False),
        ("presentation", f'<draw:page style-name="dark">{BOX}</draw:page>', True),
        ("presentation", f"<draw:page><draw:rect {PLACE}/>{BOX}</draw:page>", True),
        ("presentation", slide("paper"), False),
        ("presentation", slide("navy"), True),
        ("presentation", slide("veil"), True),
        ("presentation", slide("fading"), True),
        ("presentation", slide("paper", '<par><set targetElement="a"/></par>'), True),
        ("presentation", slide("navy").replace("white", "tiny"), False),
        ("text", WORD.replace("white", "tiny"), False),
        ("text", WORD.replace("white", "small"), True),
        ("text", '<p style-name="tiny"><span style-name="small">Nine</span></p>', True),
    ],
    ids=range(19),
)
def test_text_is_read_only_if_it_stands_out(kind, body, is_seen):
    content = (
        f"<office:document-content {office.ODF}>{STYLES}<office:body><office:{kind}>{body}"
        f"</office:{kind}></office:body></office:document-content>"
    )
    members = {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}
    document = load(office.zipped(members), source=f"a.od{kind[0]}")
    assert ("Nine" in document.text) == is_seen
    assert any("1 hidden" in it for it in document.warnings) != is_seen


def test_span_that_shows_in_a_hidden_paragraph_is_kept():
    styles = "".join(
        f'<style name="{it}"><text-properties display="{it}"/></style>' for it in ("none", "true")
    )
    data = office.odt('<p style-name="none">Nine <span style-name="true">Kept</span></p>', styles)
    assert load(data, source="a.odt").text == "Kept"


def test_text_that_a_cell_stores_and_does_not_show_is_left_out():
    cell = '<table-cell style-name="a" string-value="Nine"><p/></table-cell>'
    sheet = f"<spreadsheet><table><table-row>{cell}</table-row></table></spreadsheet>"
    content = f"<content><body>{sheet}</body></content>"
    data = office.zipped({"mimetype": "opendocument.spreadsheet", "content.xml": content})
    assert "1 hidden cell" in load(data, source="a.ods").warnings[0]
