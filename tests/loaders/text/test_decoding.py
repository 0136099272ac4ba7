import pytest

from ragkit.loaders import HtmlLoader
from ragkit.loaders.text.decoding import decode

FRENCH = "La garantie dure deux années à compter de la réception, pièces comprises."
RUSSIAN = "Гарантия действует два года со дня доставки и распространяется на детали."
CHINESE = "保修期为两年，从交货之日起计算。电池不在保修范围内。"
JAPANESE = "保証期間はお届けの日から二年です。電池は対象になりません。"
KOREAN = "보증 기간은 배송일로부터 이 년이며 배터리는 포함되지 않습니다."
CZECH = "Záruka trvá dva roky ode dne doručení a nevztahuje se na příslušenství."
SAVED = [
    (FRENCH, "cp1252"),
    (CZECH, "cp1250"),
    ("Garanti süresi iki yıldır ve değişim ücretsiz olarak yapılır.", "cp1254"),
    *((RUSSIAN, encoding) for encoding in ("cp1251", "koi8-r", "cp866")),
    (CHINESE, "gbk"),
    ("保固期為兩年，從交貨之日起計算。電池不在保固範圍內。", "big5"),
    *((JAPANESE, encoding) for encoding in ("cp932", "euc_jp", "iso2022_jp")),
    (KOREAN, "cp949"),
    ("การรับประกันมีระยะเวลาสองปีนับจากวันที่ส่งมอบสินค้า", "cp874"),
]


@pytest.mark.parametrize(("text", "encoding"), SAVED, ids=[encoding for _, encoding in SAVED])
def test_code_page_is_read_whether_declared_or_not(text, encoding):
    for declared in (None, encoding):
        decoded = decode(text.encode(encoding), "a", declared)
        assert (decoded.text, decoded.warnings) == (text, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(
    "text", [FRENCH, RUSSIAN, "保修期为两年。" * 50, JAPANESE, KOREAN], ids=len
)
def test_utf16_needs_no_mark(text, encoding):
    assert decode(f"{text}\r\n".encode(encoding), "a").text == f"{text}\n"


@pytest.mark.parametrize(
    ("text", "encoding", "declared"),
    [
        (FRENCH, "cp1252", "utf-8"),
        (FRENCH, "cp1252", "utf-16"),
        (FRENCH, "cp1252", "windows-1251"),
        (FRENCH, "cp1252", "unicode_escape"),
        (FRENCH, "cp1252", "no-such-set"),
        (RUSSIAN, "cp1251", "iso-8859-1"),
        (CHINESE, "gbk", "iso-8859-1"),
        (CHINESE * 4, "gbk", "windows-1251"),
        (JAPANESE, "cp932", "euc-jp"),
        (KOREAN, "cp949", "utf-8"),
    ],
    ids=range(10),
)
def test_wrong_declaration_is_overruled_and_reported(text, encoding, declared):
    page = HtmlLoader()(f'<meta charset="{declared}"><p>{text}'.encode(encoding), "a.html")
    assert (page.text, page.metadata["encoding"] == declared) == (text, False)
    assert f"not in the declared {declared}" in page.warnings[0]


def test_right_declaration_stands_where_a_short_text_fools_the_detector():
    text = "Где лежит мое белое перо"
    assert decode(text.encode("cp1251"), "a").text != text
    assert decode(text.encode("cp1251"), "a", "windows-1251").text == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_mark_and_valid_utf8_go_before_a_declaration(encoding):
    assert decode(FRENCH.encode(encoding), "a", "koi8-r").text == FRENCH


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("#!/bin/python\n# -*- coding: mac-roman -*-\nname = 'Zoë'", "mac-roman"),
        ('<?xml version="1.0" encoding="ISO-8859-15"?><fee>5 €</fee>', "iso8859-15"),
    ],
)
def test_source_code_and_xml_declare_for_themselves(text, encoding):
    assert decode(text.encode(encoding), "a").text == text


def test_detection_looks_at_the_whole_file():
    text = "plain words\n" * 50_000 + RUSSIAN
    assert decode(text.encode("cp1251"), "a").text.endswith(RUSSIAN)


@pytest.mark.parametrize("saved", ["a\r\r\nb\r\r\n", "\ufeff\ufeffa\rb\r", "a\r\nb\r\n\x1a"])
def test_what_windows_tools_add_is_taken_off(saved):
    assert decode(saved.encode(), "a").text == "a\nb\n"


@pytest.mark.parametrize("fault", [b"\xff.", b"\xc3"])
def test_bad_byte_after_a_utf8_mark_costs_one_character(fault):
    decoded = decode("\ufeffplain ".encode() + fault, "a")
    assert decoded.text.rstrip(".") == "plain \ufffd"
    assert "byte 9" in decoded.warnings[0]


@pytest.mark.parametrize(
    ("first", "second", "encoding"),
    [
        ("It’s the “best” plan.", "cost £5", "cp1252"),
        ("café", FRENCH, "cp1252"),
        (RUSSIAN, RUSSIAN, "cp1251"),
        (CHINESE, CHINESE, "gbk"),
    ],
    ids=range(4),
)
def test_lines_added_in_a_code_page_are_read_apart(first, second, encoding):
    decoded = decode(f"{first}\n".encode() + f"{second}\r\n".encode(encoding), "a")
    assert decoded.text == f"{first}\n{second}\n"
    assert "line 2" in decoded.warnings[0]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [(f"{CHINESE}\n学校\n", "gbk"), (f"{RUSSIAN}\nраз\n", "cp866"), (f"{FRENCH}\nGruß“", "cp1252")],
    ids=range(3),
)
def test_line_that_is_utf8_by_chance_stays_in_the_code_page(text, encoding):
    decoded = decode(text.encode(encoding), "a")
    assert (decoded.text, decoded.warnings) == (text, [])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_8_bit_line_added_to_utf16_is_reported(encoding):
    data = "\ufefffirst line\r\n".encode(encoding) + b"second line appended by cmd.\r\n"
    assert "8-bit text seems to be added at line 2" in decode(data, "a").warnings[0]
    assert not decode("\ufeff“\u0d0a\u0d23\u0d4d”\r\n".encode(encoding), "a").warnings
