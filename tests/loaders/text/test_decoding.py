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
@pytest.mark.parametrize("text", [FRENCH, RUSSIAN, JAPANESE, KOREAN], ids=len)
def test_utf16_needs_no_mark(text, encoding):
    assert decode(f"{text}\r\n".encode(encoding), "a").text == f"{text}\n"


@pytest.mark.parametrize("declared", ["utf-8", "utf-16", "unicode_escape", "no-such-set"])
def test_declaration_that_cannot_be_right_gives_way_to_detection(declared):
    page = HtmlLoader()(f'<meta charset="{declared}"><p>{RUSSIAN * 3}'.encode("cp1251"), "a.html")
    assert (page.text, page.metadata["encoding"]) == (RUSSIAN * 3, "cp1251")


def test_declaration_settles_a_short_text():
    assert decode("Да".encode("cp1251"), "a", "windows-1251").text == "Да"


def test_bytes_that_the_declared_charset_lacks_are_reported():
    decoded = decode(b"fee \x81 \xa35", "a", "windows-1252")
    assert decoded.text == "fee \ufffd £5"
    assert "byte 4" in decoded.warnings[0]


@pytest.mark.parametrize(
    "text", ["name,price\ntea,£5\n", "It’s 20 °C", "plain\n" * 50_000 + "é"], ids=len
)
def test_few_signs_are_read_as_windows_1252(text):
    assert decode(text.encode("cp1252"), "a").text == text


def test_unsure_guess_is_reported():
    assert "encoding is unclear" in decode(b"\xa35", "a").warnings[0]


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


@pytest.mark.parametrize("saved", ["a\r\r\nb\r\r\n", "\ufeff\ufeffa\rb\r", "a\r\nb\r\n\x1a"])
def test_what_windows_tools_add_is_taken_off(saved):
    assert decode(saved.encode(), "a").text == "a\nb\n"


@pytest.mark.parametrize("fault", [b"\xff.", b"\xc3"])
def test_bad_byte_after_a_utf8_mark_costs_one_character(fault):
    decoded = decode("\ufeffplain ".encode() + fault, "a")
    assert decoded.text.rstrip(".") == "plain \ufffd"
    assert "byte 9" in decoded.warnings[0]


def test_line_in_another_encoding_costs_only_its_accents_and_is_reported():
    start = "Zoë paid 20 € in Köln.\n" * 40
    decoded = decode(start.encode() + "café".encode("cp1252") + b"\n", "a.log")
    assert decoded.text == f"{start}caf\ufffd\n"
    assert "is not valid" in decoded.warnings[0]
