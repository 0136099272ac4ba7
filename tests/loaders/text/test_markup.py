import pytest

from ragkit.loaders import load

SRT = (
    "1\n00:00:01,000 --> 00:00:03,000\n<i>The key is</i>\n\n2\n00:00:03,000 --> 00:00:04,000\n42\n"
)
VTT = (
    "WEBVTT\n\nNOTE hidden\n\nfirst\n00:01.000 --> 00:02.000 size:50%\n<v Ann>Salt &amp;\n\n"
    "00:02.000 --> 00:03.000\n<v Ann>pepper.\n\n00:03.000 --> 00:04.000\n<v.loud Bo>No.\n"
)


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        ("a.srt", SRT, "The key is 42"),
        ("a.srt", SRT.replace("\n", "\r\n"), "The key is 42"),
        ("a.vtt", VTT, "Ann: Salt & pepper.\n\nBo: No."),
        ("a.log", "\x1b[1;31mERROR\x1b[0m disk full", "ERROR disk full"),
        (
            "a.xml",
            "<a>Caf&#233; &amp;amp;<![CDATA[&lt;]]></a>",
            "<a>Café &amp;<![CDATA[&lt;]]></a>",
        ),
        ("a.md", "![Lamp](data:image/png;base64,iVBORw0KGgo=) On.", "![Lamp](data:…) On."),
        ("a.py", 'print("&amp;")', 'print("&amp;")'),
    ],
)
def test_markup_that_nobody_reads_is_left_out(name, content, text):
    assert load(content.encode(), source=name).text == text
