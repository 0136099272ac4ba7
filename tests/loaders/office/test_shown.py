"""Each office format reads what a person sees, and leaves out what is hidden."""

import struct

import office
import pytest

from ragkit import LoadError
from ragkit.loaders import load

URL = "https://example.org/book"


def run(text, settings=""):
    return f"<w:r><w:rPr>{settings}</w:rPr><w:t>{text}</w:t></w:r>"


def docx(body, **parts):
    return office.docx(f"<w:p>{run('Twelve')}</w:p>{body}", **parts)


def cell(runs, own="", table=""):
    content = f"<w:tc><w:tcPr>{own}</w:tcPr><w:p>{runs}</w:p></w:tc>"
    return f"<w:tbl><w:tblPr>{table}</w:tblPr><w:tr>{content}</w:tr></w:tbl>"


def odt(body):
    styles = (
        '<style:style style:name="H"><style:text-properties text:display="none"/></style:style>'
    )
    return office.odt(f"<text:p>Twelve</text:p>{body}", styles)


def shape(text, left=0, top=0, size=10, look="", facts=""):
    place = f'<a:xfrm><a:off x="{left}" y="{top}"/><a:ext cx="{size}" cy="{size}"/></a:xfrm>'
    return (
        f"<p:sp><p:nvSpPr><p:cNvPr {facts}/></p:nvSpPr><p:spPr>{place}{look}</p:spPr>"
        f"<p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    )


def pptx(*slides):
    """The slides are 100 by 100. The second is hidden, if there is one."""
    members = office.unzipped(office.pptx(*slides))
    size = b'<p:sldSz cx="100" cy="100"/><p:sldIdLst>'
    members["ppt/presentation.xml"] = members["ppt/presentation.xml"].replace(b"<p:sldIdLst>", size)
    if len(slides) > 1:
        name = f"ppt/slides/slide{len(slides) - 1}.xml"
        members[name] = members[name].replace(b"<p:sld ", b'<p:sld show="0" ')
    return office.zipped(members)


def frame(text, settings=""):
    place = 'svg:x="1cm" svg:y="1cm" svg:width="2cm" svg:height="2cm"'
    return f"<draw:rect {place} {settings}><text:p>{text}</text:p></draw:rect>"


def odp(pages):
    styles = (
        '<style:style style:name="H"><style:drawing-page-properties draw:visibility="hidden"/>'
        '<style:graphic-properties draw:fill="solid"/></style:style>'
    )
    content = (
        f"<office:document-content {office.ODF}>{styles}<office:body><office:presentation>{pages}"
        "</office:presentation></office:body></office:document-content>"
    )
    return office.zipped({"mimetype": "opendocument.presentation", "content.xml": content})


def doc(shown, hidden, encoding, own=b"\x3c\x08\x01", paragraph_style=0):
    """A Word 97 file of one paragraph, whose second run has its `own` settings.

    Style 0 is plain. Style 1 hides paragraphs, 2 hides characters, and 3 is based on 2.
    """

    def counted(data):
        return struct.pack("<H", len(data)) + data + bytes(len(data) % 2)

    def style(kind, base, *settings):
        head = struct.pack("<3H4xH2sH", 0xFFE, kind | base << 4, len(settings), 1, b"S", 0)
        return counted(head + b"".join(map(counted, settings)))

    text = f"{shown}{hidden}\r"
    main, stored = bytearray(4096), text.encode(encoding)
    width = len(stored) // len(text)
    limits = [2048 + width * at for at in (0, len(shown), len(text) - 1, len(text))]
    place = 2048 if width == 2 else 4096 | 1 << 30
    table = struct.pack("<6I", limits[0], limits[-1], 6, limits[0], limits[-1], 7)
    table += struct.pack("<BI2IHIH", 2, 16, 0, len(text), 0, place, 0)
    sheet = counted(struct.pack("<2H14x", 4, 10)) + style(1, 0xFFF, b"\0\0", b"")
    sheet += (
        style(1, 0, b"\1\0", b"\x3c\x08\x01") + style(2, 0xFFF, b"\x3c\x08\x81") + style(2, 2, b"")
    )
    struct.pack_into("<2H6xH", main, 0, 0xA5EC, 193, 0x0200)
    sections = {0xA2: [45, len(sheet)], 0xFA: [0, 12, 12, 12], 0x1A2: [24, 21]}
    for at, numbers in {0x4C: [len(text)], **sections}.items():
        struct.pack_into(f"<{len(numbers)}I", main, at, *numbers)
    main[2048 : 2048 + len(stored)] = stored
    struct.pack_into("<4I3B81x411pB", main, 3072, *limits, 0, 50, 0, own, 3)
    struct.pack_into("<2IB91x2BH407xB", main, 3584, *limits[::3], 50, 0, 1, paragraph_style, 1)
    return office.container({"WordDocument": bytes(main), "1Table": table + sheet})


BOX = f"<w:txbxContent><w:p>{run('Nine')}</w:p></w:txbxContent>"
WHITE = '<w:color w:val="FFFFFF"/>'
NAVY = '<w:shd w:val="clear" w:fill="000066"/>'
COVER = '<a:prstGeom prst="rect"/><a:solidFill/>'
ANIMATION = "<p:timing><p:spTgt/></p:timing>"
HIDDEN = {
    "run.docx": docx(f"<w:p>{run('Nine', '<w:vanish/>')}</w:p>"),
    "white.docx": docx(f"<w:p>{run('Nine', WHITE)}</w:p>"),
    "cell.docx": docx(cell(run("Nine", WHITE))),
    "logo.docx": docx(
        f"<w:p><w:r><w:anchor><w:wrapSquare/></w:anchor></w:r>{run('Nine', WHITE)}</w:p>"
    ),
    "navy.docx": docx(cell(run("Nine", '<w:color w:val="000066"/>'), own=NAVY)),
    "tiny.docx": docx(cell(run("Nine", '<w:sz w:val="2"/>'))),
    "style.docx": docx(
        '<w:p><w:pPr><w:pStyle w:val="H"/></w:pPr><w:r><w:t>Nine</w:t></w:r></w:p>',
        styles='<w:style w:styleId="H"><w:rPr><w:vanish/></w:rPr></w:style>',
    ),
    "shape.docx": docx(f'<w:p><w:r><w:anchor><w:docPr hidden="1"/>{BOX}</w:anchor></w:r></w:p>'),
    "narrow.doc": doc("Twelve", " Nine", "cp1252"),
    "wide.doc": doc("Twelve", " Девять", "utf-16-le"),
    "style.doc": doc("Twelve", " Nine", "cp1252", own=b"\x30\x4a\3\0"),
    "paragraph.doc": doc("Nine ", "Twelve", "cp1252", own=b"\x3c\x08\0", paragraph_style=1),
    "span.odt": odt('<text:p><text:span text:style-name="H">Nine</text:span></text:p>'),
    "section.odt": odt('<text:section text:display="none"><text:p>Nine</text:p></text:section>'),
    "field.odt": odt('<text:p><text:hidden-paragraph text:is-hidden="true"/>Nine</text:p>'),
    "run.rtf": rb"{\rtf1 Twelve{\v Nine}}",
    "shape.rtf": rb"{\rtf1 Twelve{\shp{\*\shpinst{\sp{\sn fHidden}{\sv 1}}{\shptxt Nine}}}}",
    "slide.pptx": pptx(shape("Twelve"), shape("Nine")),
    "shape.pptx": pptx(shape("Twelve") + shape("Nine", facts='hidden="1"')),
    "outside.pptx": pptx(shape("Twelve") + shape("Nine", left=-20)),
    "covered.pptx": pptx(shape("Nine") + shape("Twelve", size=20, look=COVER)),
    "slide.odp": odp(
        f"<draw:page>{frame('Twelve')}</draw:page>"
        f'<draw:page draw:style-name="H">{frame("Nine")}</draw:page>'
    ),
    "covered.odp": odp(
        "<draw:page>" + frame("Nine") + frame("Twelve", 'draw:style-name="H"') + "</draw:page>"
    ),
}


@pytest.mark.parametrize("name", HIDDEN)
def test_hidden_part_is_left_out_with_a_notice(name):
    document = load(HIDDEN[name], source=name)
    assert document.text == "Twelve"
    assert document.warnings[0].startswith(f"{name} is read without 1 hidden ")


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("shaded.docx", docx(f"<w:p><w:pPr>{NAVY}</w:pPr>{run('Kept', WHITE)}</w:p>")),
        ("cell.docx", docx(cell(run("Kept", WHITE), own=NAVY))),
        (
            "banded.docx",
            docx(
                cell(run("Kept", WHITE), table='<w:tblStyle w:val="T"/>'),
                styles=f'<w:style w:styleId="T"><w:tblStylePr>{NAVY}</w:tblStylePr></w:style>',
            ),
        ),
        (
            "normal.docx",
            docx(
                f"<w:p>{run('Kept', WHITE)}</w:p>",
                styles=f'<w:style type="paragraph" default="1" styleId="N">'
                f"<w:pPr>{NAVY}</w:pPr></w:style>",
            ),
        ),
        ("backdrop.docx", docx(f"<w:p><w:r><w:anchor/></w:r>{run('Kept', WHITE)}</w:p>")),
        ("over.pptx", pptx(shape("", size=20, look=COVER) + shape("Kept"))),
        ("edge.pptx", pptx(shape("Kept", left=-5))),
        ("animated.pptx", pptx(shape("Kept") + shape("", size=20, look=COVER) + ANIMATION)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_shows_is_kept(name, data):
    assert "Kept" in load(data, source=name).text


def test_white_space_still_parts_words():
    data = office.docx(f"<w:p>{run('12')}{run(' ', WHITE)}{run('90')}</w:p>")
    assert load(data, source="a.docx").text == "12 90"


def test_slides_after_a_hidden_one_keep_their_numbers():
    document = load(pptx(shape("one"), shape("two"), shape("three")), source="a.pptx")
    assert office.spans(document, "pages") == ["one", "", "three"]


def mark(kind):
    return f'<w:r><w:fldChar w:fldCharType="{kind}"/></w:r>'


LINKS = {
    "link.docx": office.docx(
        f'<w:p><w:hyperlink r:id="hyperlink">{run("Book ")}{run("here")}</w:hyperlink></w:p>',
        addresses={"hyperlink": URL},
    ),
    "field.docx": office.docx(
        f'<w:p>{mark("begin")}<w:r><w:instrText> HYPERLINK "{URL}"</w:instrText></w:r>'
        f"{mark('separate')}{run('Book here')}{mark('end')}</w:p>"
    ),
    "link.odt": office.odt(f'<text:p><text:a href="{URL}">Book here</text:a></text:p>'),
    "field.rtf": rb'{\rtf1{\field{\*\fldinst HYPERLINK "%s"}{\fldrslt Book here}}}' % URL.encode(),
}


@pytest.mark.parametrize("name", LINKS)
def test_link_has_its_address(name):
    assert load(LINKS[name], source=name).text == f"Book here ({URL})"


def test_lines_and_icons_in_the_cells_of_word_are_rows_and_values():
    def row(*cells):
        paragraphs = ("".join(f"<w:p>{line}</w:p>" for line in cell) for cell in cells)
        return f"<w:tr>{''.join(f'<w:tc>{it}</w:tc>' for it in paragraphs)}</w:tr>"

    icon = '<w:r><w:inline><w:docPr descr="Yes"/></w:inline></w:r>'
    rows = row(map(run, ["Costs", "Pay", "Tax"]), ["", run("900"), run("80")])
    data = office.docx(f"<w:p>{icon}</w:p><w:tbl>{rows}{row([run('Paid')], [icon])}</w:tbl>")
    assert load(data, source="a.docx").text == "Costs\nPay | 900\nTax | 80\nPaid | Yes"


@pytest.mark.parametrize(
    ("data", "program"),
    [
        (office.ole("WordDocument", struct.pack("<2H", 0xA5DC, 104)), "Word 6 or Word 95"),
        (b"\xdb\xa5-\0" + bytes(99), "Word 2"),
        (b"\xffWPC" + bytes(99), "WordPerfect"),
    ],
    ids=["95", "2", "WordPerfect"],
)
def test_older_format_is_called_what_it_is(data, program):
    with pytest.raises(LoadError, match=f"a.doc is a file of {program}.* Save it as DOCX"):
        load(data, source="a.doc")
