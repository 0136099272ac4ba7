"""Each office format reads what a person sees, and leaves out what is hidden."""

import io
import struct

import office
import pytest
from PIL import Image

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


def doc(shown, hidden, encoding, own=b"\x3c\x08\x01", paragraph_style=0, paragraph=b"", parts=()):
    """A Word 97 file of one paragraph, whose second run has its `own` settings.

    `paragraph` has the paragraph's settings, and `parts` further sections by their header's place.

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
    for at, content in dict(parts).items():
        sections[at] = [len(table + sheet), len(content)]
        sheet += content
    for at, numbers in {0x4C: [len(text)], **sections}.items():
        struct.pack_into(f"<{len(numbers)}I", main, at, *numbers)
    main[2048 : 2048 + len(stored)] = stored
    struct.pack_into("<4I3B81x411pB", main, 3072, *limits, 0, 50, 0, own, 3)
    look = (50, 0, 1 + (len(paragraph) + 1) // 2, paragraph_style, paragraph)
    struct.pack_into("<2IB91x2BH407sB", main, 3584, *limits[::3], *look, 1)
    return office.container({"WordDocument": bytes(main), "1Table": table + sheet})


def white_doc(own=b"", **settings):
    return doc("Twelve", " Nine", "cp1252", own=b"\x70\x68\xff\xff\xff\0" + own, **settings)


def doc_shade(code, colour, pattern=0):
    return struct.pack("<HB4x4sH", code, 10, bytes.fromhex(colour), pattern)


def doc_shape(wrap):
    return {0x1DA: struct.pack("<28xH4x", wrap << 5)}


def doc_background(setting):
    return {0x22A: struct.pack("<H3I8xHI", 0xF00A, 8, 1025, 0xE00, setting, 0x660000)}


def rtf(body):
    """Colour 1 is white and 2 is navy. Style 1 is shaded, and 2 is based on it."""
    colours = r"{\colortbl;\red255\green255\blue255;\red0\green0\blue102;}"
    styles = r"{\stylesheet{\s1\cbpat2 A;}{\s2\sbasedon1 B;}{\s3\fs2 C;}}"
    return rf"{{\rtf1{colours}{styles}Twelve\par {body}}}".encode()


def picture(kind, mode="RGB", **options):
    Image.new(mode, (4, 4)).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def pptx_under(data, effect="", size=20, outline="rect", is_behind=False):
    photo = shape("", size=size, look=f'<a:prstGeom prst="{outline}"/>').replace("p:sp>", "p:pic>")
    fill = f'<p:blipFill><a:blip r:embed="image">{effect}</a:blip></p:blipFill><p:spPr>'
    shapes = [shape("Nine"), photo.replace("<p:spPr>", fill)][:: -1 if is_behind else 1]
    members = office.unzipped(pptx("".join(shapes) + shape("Twelve")))
    members["ppt/slides/_rels/slide1.xml.rels"] = office.links({"image": "a"})
    return office.zipped(members | ({"ppt/slides/a": data} if data else {}))


def odp_under(data, look=""):
    photo = (
        '<frame style-name="P" x="0cm" y="0cm" width="4cm" height="4cm"><image href="a"/></frame>'
    )
    page = f'<page master-page-name="M">{frame("Nine")}{photo}{frame("Twelve")}</page>'
    styles = (
        f'<styles><style name="P"><graphic-properties {look}/></style><page-layout name="L">'
        '<page-layout-properties page-width="28cm" page-height="21cm"/></page-layout>'
        '<master-page name="M" page-layout-name="L"/></styles>'
    )
    return office.zipped(office.unzipped(odp(page)) | {"styles.xml": styles, "a": data})


def sized(text, size):
    return shape(text).replace("<a:r>", f'<a:r><a:rPr sz="{size}"/>')


PHOTO = picture("JPEG")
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
    "white.doc": white_doc(),
    "logo.doc": white_doc(parts=doc_shape(2) | doc_background(0x1BF)),
    "paper.doc": white_doc(paragraph=doc_shade(0xC64D, "ffffff00")),
    "marker.doc": doc("Twelve", " Nine", "cp1252", own=b"\x42\x2a\1\x0c\x2a\1"),
    "tiny.doc": doc("Twelve", " Nine", "cp1252", own=b"\x43\x4a\2\0"),
    "behind.docx": docx(
        f'<w:p><w:r><w:anchor behindDoc="1"><w:wrapSquare/></w:anchor></w:r>{run("Nine", WHITE)}'
        "</w:p>"
    ),
    "white.rtf": rtf(r"\cf1 Nine"),
    "marker.rtf": rtf(r"\cf2\highlight2 Nine"),
    "reset.rtf": rtf(r"\cbpat2\chcbpat2\pard\plain\cf1 Nine"),
    "cell.rtf": rtf(r"\trowd\clcbpat2\cellx9\cellx99\intbl\cell\cf1 Nine\cell\row"),
    "logo.rtf": rtf(r"{\shp{\*\shpinst\shpwr2}}\cf1 Nine"),
    "tiny.rtf": rtf(r"\fs2 Nine"),
    "tiny.pptx": pptx(shape("Twelve") + sized("Nine", 100)),
    "photo.pptx": pptx_under(PHOTO),
    "screenshot.pptx": pptx_under(picture("PNG")),
    "photo.odp": odp_under(PHOTO),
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


LOOK_ALIKES = {
    "shaded.doc": white_doc(paragraph=doc_shade(0xC64D, "00006600")),
    "run.doc": white_doc(doc_shade(0xCA71, "00006600")),
    "pattern.doc": white_doc(doc_shade(0xCA71, "ffffff00", pattern=1)),
    "marker.doc": white_doc(b"\x0c\x2a\x09"),
    "outline.doc": white_doc(b"\x38\x08\1"),
    "frame.doc": white_doc(paragraph=b"\x1b\x26\x20"),
    "cell.doc": white_doc(paragraph=b"\x16\x24\1"),
    "photo.doc": white_doc(parts=doc_shape(3)),
    "dark.doc": white_doc(parts=doc_background(0x181)),
    "small.doc": doc("Twelve", " Nine", "cp1252", own=b"\x43\x4a\x0a\0"),
    "shaded.rtf": rtf(r"\cbpat2\cf1 Nine"),
    "run.rtf": rtf(r"\cbpat1\chcbpat2\cf1 Nine"),
    "style.rtf": rtf(r"\s2\cf1 Nine"),
    "pattern.rtf": rtf(r"\shading10000\cf1 Nine"),
    "outline.rtf": rtf(r"\outl\cf1 Nine"),
    "reset.rtf": rtf(r"\cf1\fs2\plain Nine"),
    "cell.rtf": rtf(r"\trowd\cellx9\clcbpat2\cellx99\intbl\cell\cf1 Nine\cell\row"),
    "late.rtf": rtf(r"\trowd\cellx9\intbl a\cell\row\cf1 Nine\cell\trowd\clcbpat2\cellx9\row"),
    "box.rtf": rtf(r"{\shp{\*\shpinst\shpwr2{\shptxt\cf1 Nine}}}"),
    "photo.rtf": rtf(r"{\shp{\*\shpinst\shpwr3}}\cf1 Nine"),
    "dark.rtf": rtf(r"{\*\background}\cf1 Nine"),
    "small.rtf": rtf(r"\fs10 Nine"),
    "small.pptx": pptx(sized("Nine", 500)),
    "over.pptx": pptx_under(PHOTO, is_behind=True),
    "faded.pptx": pptx_under(PHOTO, effect="<a:alphaModFix/>"),
    "round.pptx": pptx_under(PHOTO, outline="ellipse"),
    "transcript.pptx": pptx_under(PHOTO, size=100),
    "clear.pptx": pptx_under(picture("PNG", "RGBA")),
    "keyed.pptx": pptx_under(picture("PNG", "P", transparency=0)),
    "missing.pptx": pptx_under(b""),
    "faded.odp": odp_under(PHOTO, 'image-opacity="30%"'),
    "clear.odp": odp_under(picture("PNG", "RGBA")),
}


@pytest.mark.parametrize("name", LOOK_ALIKES)
def test_text_that_only_seems_hidden_is_kept(name):
    document = load(LOOK_ALIKES[name], source=name)
    assert ("Nine" in document.text, document.warnings) == (True, ())


def test_white_letters_leave_a_gap():
    assert load(rtf(r"12{\cf1 0}{\cf1 0}90"), source="a.rtf").text.endswith("12 90")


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
