import pytest
from office import outline, spans

from ragkit.core.errors import LoadError
from ragkit.loaders.limits import FileLimitError
from ragkit.loaders.office.rtf import RtfLoader

FONTS = (
    r"{\fonttbl{\f0 Arial;}{\f1\fcharset204{\*\panose 02}Arial Cyr;}{\f2\fcharset128 Mincho;}"
    r"{\f3\fcharset2 Symbol;}}"
)


def read(body, page=1252):
    return RtfLoader()(rf"{{\rtf1\ansi\ansicpg{page}{FONTS}{body}}}".encode("latin-1"), "a.rtf")


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("One\r\n t{\\b w}o\\par Three\\line four", "One two\n\nThree\nfour"),
        (r"Caf\'e9 \endash  5 \'80 \{\\\}", "Café – 5 € {\\}"),
        (r"{\f1 \'c4\'e0} \'e0", "Да à"),
        (r"\f1 \'e0\plain \'e0", "аà"),
        ("\\f2 \\'93\r\n\\'8c\\'95\\\\\\'83A", "東表ア"),
        (r"\u1044?\u1072\'3f!", "Да!"),
        (r"{\uc2\u26481\'93\'8c}\u1044?x\uc0\u1072 y", "東Дxаy"),
        (r"\u-10179?\u-8704?", "😀"),
        (r"\u-8704?a", "\ufffda"),
        (r"5 {\f3 m}g", "5 μg"),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol"}{\fldrslt}}g', "5 μg"),
        (r"{\deleted ten\par}{\revised two}", "two"),
        (r"\deleted ten\deleted0 two", "two"),
        (r"{\field{\*\fldinst HYPERLINK x}{\fldrslt here}}", "here"),
        (r"a{\pict\pngblip 89504e}{\*\unknown b}{\pict\bin3 }{}}c", "ac"),
        (r"{\upr{?}{\*\ud{\u1044?}}}", "Д"),
        (r"10{\super 6} {\strike old}", "10^6 ~~old~~"),
        (r"Fee{\super\chftn}{\*\footnote\pard\chftn  Net\par} due", "Fee[^1] due\n\n[^1]: Net"),
        (r"a{\shp{\*\shpinst{\sp{\sn x}}{\shptxt Box}}{\shprslt Box}}b", "ab\n\nBox"),
        (r"{\listtext\f3 \'b7\tab}a\par{\listtext 2.\tab}b\par", "- a\n2. b"),
        (r"{\header Acme\par}{\headerf Acme\par}Body", "Body\n\nHeaders and footers\n\nAcme"),
        (r"a\par}b\par", "a\n\nb"),
    ],
)
def test_reads_as_it_shows(body, text):
    document = read(body)
    assert (document.text, document.warnings) == (text, ())


def test_font_without_a_character_set_uses_the_code_page():
    assert read(r"\'c8l\'e1nek", page=1250).text == "Článek"


def test_unknown_code_page_is_reported():
    document = read(r"a\'e9", page=99)
    assert document.text == "a\ufffd"
    assert "code page 99" in document.warnings[0]


def test_headings_and_metadata():
    document = read(
        r"{\stylesheet{Normal;}{\s1 heading 1;}{\s2\outlinelevel1 Mine;}}"
        r"{\info{\title Caf\'e9}{\author Ada}{\operator Bob}}"
        r"\s1 A\par\pard\s2 B\par\pard Text\par\outlinelevel2 C\par"
    )
    assert outline(document) == [(1, "A"), (2, "B"), (3, "C")]
    assert document.metadata == {"format": "rtf", "title": "Café", "author": "Ada"}


def test_table_with_wide_and_nested_cells():
    document = read(
        r"Before\par\trowd\cellx1000\cellx2000\cellx3000\intbl a\cell b\par b\cell c\cell\row"
        r"\trowd\cellx2000\cellx3000\intbl wide\cell\itap2 1\nestcell 2\nestcell"
        r"{\*\nesttableprops\nestrow}{\nonesttables\par}\itap1\cell\row\pard After\par"
    )
    assert spans(document, "tables") == ["a | b b | c\nwide | | 1, 2"]
    assert document.text.startswith("Before\n\na")
    assert document.text.endswith("2\n\nAfter")


def test_file_that_is_cut_short_says_so():
    document = RtfLoader()(rb"{\rtf1\intbl a\cell b", "a.rtf")
    assert document.text.split() == ["a", "b"]
    assert "a.rtf is cut short" in document.warnings[0]


def test_deep_groups_are_refused():
    with pytest.raises(FileLimitError, match="depth"):
        read("{" * 100_000)


def test_other_data_is_refused():
    with pytest.raises(LoadError, match=r"a\.rtf is damaged"):
        RtfLoader()(b"plain", "a.rtf")


def test_paragraph_end_within_a_style_name_does_no_harm():
    assert read(r"{\stylesheet{\s1 A\par;}}Text").text == "Text"


def test_title_skips_as_many_stand_ins_as_the_document_says():
    document = read(r"{\info{\title \u26481\'93\'8c}}\uc1 x", page=r"932\uc2")
    assert document.metadata["title"] == "東"
