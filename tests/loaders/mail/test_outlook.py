import random
import struct
import uuid
from email.message import EmailMessage

import office
import pytest
from asn1crypto import cms
from compressed_rtf import compress

from ragkit.loaders import load

SUBJECT, CLASS, TEXT, RTF, HTML, DATA, FILE_NAME = (
    0x37,
    0x1A,
    0x1000,
    0x1009,
    0x1013,
    0x3701,
    0x3707,
)
PAGE, HTML_PAGE = 0x3FFD, 0x3FDE


def storage(properties, header=8, encoding=None, **parts):
    """Strings are in Unicode, or in `encoding`. `parts` are the lists `attach` and `recip`."""
    tree, table = {}, bytes(header)
    for key, value in properties.items():
        if isinstance(value, int):
            table += struct.pack("<HH4xQ", 3, key, value)
        elif isinstance(value, str):
            name = f"__substg1.0_{key:04X}001{'E' if encoding else 'F'}"
            tree[name] = value.encode(encoding or "utf-16-le")
        else:
            tree[f"__substg1.0_{key:04X}{'000D' if isinstance(value, dict) else '0102'}"] = value
    for kind, members in parts.items():
        tree |= {f"__{kind}_version1.0_#{n:08X}": it for n, it in enumerate(members)}
    return tree | {"__properties_version1.0": table}


def read(properties, names=None, **parts):
    tree = storage({SUBJECT: "Plan"} | properties, 32, **parts)
    return load(office.container(tree | {"__nameid_version1.0": names or {}}), source="a.msg")


def wrapped(rtf):
    """Return RTF in the stored form that is not compressed, as compressing is slow."""
    return compress(rtf.encode(), compressed=False)


def test_table_of_html_within_compressed_rtf_is_kept():
    rtf = (
        rb"{\rtf1\ansi\ansicpg1251\fromhtml1{\fonttbl{\f0 Arial;}}{\*\htmltag <table><tr><td>}"
        rb"\htmlrtf{\b only RTF\htmlrtf0 \'c4\'e0\htmlrtf}\htmlrtf0{\*\htmltag <td>}5 \u8364?"
        rb"{\*\mhtmltag <td>twice}{\*\htmltag <tr><td>}Tea{\*\htmltag <td>}\{6\}}"
    )
    document = read({TEXT: "Flat", RTF: compress(rtf)})
    assert office.spans(document, "tables") == ["Да | 5 €\nTea | {6}"]
    assert "Flat" not in document.text


def test_any_text_comes_back_from_the_rtf():
    pick = random.Random(0)
    for _ in range(20):
        text = "".join(pick.choices("ab{}\\?é東😀", k=30))
        units = struct.iter_unpack("<h", text.encode("utf-16-le"))
        body = "".join(rf"\u{unit}?" for (unit,) in units)
        assert read({RTF: wrapped(rf"{{\rtf1\fromhtml1 {body}}}")}).text == f"Plan\n\n{text}"


def test_body_of_true_rtf_keeps_its_table_and_a_damaged_one_gives_way_to_the_text():
    rtf = wrapped(r"{\rtf1\trowd\cellx1\cellx2\intbl Tea\cell 6\cell\row}")
    assert read({TEXT: "Flat", RTF: rtf}).text == "Plan\n\nTea | 6"
    document = read({TEXT: "Flat", RTF: b"cut"})
    assert document.text == "Plan\n\nFlat"
    assert "formatted body of a.msg is damaged" in document.warnings[0]


@pytest.mark.parametrize(
    ("page", "encoding", "text"),
    [
        (950, "cp950", "合約"),
        (874, "cp874", "สัญญา"),
        (38598, "iso8859-8", "חוזה"),
        (1251, "cp1251", "Акт"),
    ],
)
def test_strings_and_names_are_in_the_code_page_of_the_message(page, encoding, text):
    document = read(
        {PAGE: page, HTML_PAGE: page, SUBJECT: text, HTML: f"<p>{text}".encode(encoding)},
        encoding=encoding,
        recip=[storage({0x3001: text, 0x3003: "/O=FIRM/CN=A", 0x39FE: "a@b.c"}, encoding=encoding)],
        attach=[storage({FILE_NAME: f"{text}.txt", DATA: b"Kept"}, encoding=encoding)],
    )
    assert document.text.split("\n\n") == [text, f"To: {text} <a@b.c>", text, f"{text}.txt", "Kept"]


def test_encoded_names_are_decoded():
    file = storage({FILE_NAME: "=?utf-8?q?caf=C3=A9.txt?=", DATA: b"Kept"})
    document = read({0x0C1A: "=?iso-8859-1?q?Zo=EB?=", 0x0C1F: "z@b.c"}, attach=[file])
    assert document.text == "Plan\n\nFrom: Zoë <z@b.c>\n\ncafé.txt\n\nKept"


def test_attached_mail_is_read_with_its_own_attachments():
    file = storage({FILE_NAME: "fees.txt", DATA: b"Ten euros."})
    inner = storage({SUBJECT: "Offer", TEXT: "See the file."}, 24, attach=[file])
    document = read(
        {TEXT: "Forwarded."}, attach=[storage({DATA: inner}), storage({FILE_NAME: "x"})]
    )
    place = document.location_at(document.text.index("Ten euros."))
    assert place.endswith("Offer > fees.txt")
    assert "without x, which is an embedded object or only a link" in document.warnings[0]


@pytest.mark.parametrize("kind", ["IPM.Note.SMIME.MultipartSigned", "IPM.Note.SMIME"])
def test_signed_mail_has_its_body_and_its_attachments(kind):
    mail = EmailMessage()
    mail.set_content("Signed words.")
    mail.add_attachment("Ten euros.", filename="fees.txt")
    data = mail.as_bytes()
    if kind == "IPM.Note.SMIME":
        content = {"content_type": "data", "content": data}
        signed = {
            "version": 1,
            "digest_algorithms": [],
            "signer_infos": [],
            "encap_content_info": content,
        }
        data = cms.ContentInfo({"content_type": "signed_data", "content": signed}).dump()
    document = read({CLASS: kind}, attach=[storage({FILE_NAME: "smime.p7m", DATA: data})])
    assert document.text == "Plan\n\nSigned words.\n\nfees.txt\n\nTen euros."


def test_meeting_and_contact_show_their_fields():
    sets = (uuid.UUID(f"0006200{n}-0000-0000-c000-000000000046").bytes_le for n in (2, 4))
    entries = [(0x8208, 3 << 1, 0), (0x820D, 3 << 1, 1), (0x8083, 4 << 1, 2)]
    names = {
        "__substg1.0_00020102": b"".join(sets),
        "__substg1.0_00030102": b"".join(struct.pack("<IHH", *entry) for entry in entries),
    }
    meeting = read({0x8000: "Room 4", 0x8001: 133_594_596_000_000_000}, names)
    assert meeting.text == "Plan\n\nStart: 2024-05-06 09:00 UTC\nLocation: Room 4"
    contact = read({0x3A16: "Acme", 0x8002: "ann@example.com", 0x3A1C: "555 0100"}, names)
    assert contact.text.endswith("Company: Acme\nEmail: ann@example.com\nMobile phone: 555 0100")
