import random

import pytest
from kit import pdf

from ragkit import ConfigError, Document, LoadError
from ragkit.loaders import load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Café – 5 €", "cp1252"),
        ("The tenant’s fee is £10 a month.", "cp1252"),
        ("保修期为两年", "gbk"),
        ("Гарантия два года", "cp1251"),
        ("保証期間は二年です。", "cp932"),
        ("Café – 5 €", "utf-8-sig"),
        ("Café – 5 €", "utf-16"),
        ("Café – 5 €", "utf-32"),
        ("Café – 5 €", "utf-16-le"),
        ("Гарантия два года", "utf-16-be"),
    ],
)
def test_text_reads_the_same_as_from_utf8(text, encoding):
    assert load(text.encode(encoding), source="a.txt").text == text


def test_guessed_encoding_is_recorded():
    assert load("Café".encode("cp1252"), source="a.txt").metadata["encoding"] == "cp1252"
    assert "encoding" not in load("Café".encode(), source="a.txt").metadata


@pytest.mark.parametrize("fault", [b"\xa9 2026", "€".encode()[:2]])
def test_one_bad_byte_costs_one_character_and_is_reported(fault):
    text = "The café charges 5 €. " * 5
    document = load(text.encode() + fault, source="a.txt")
    assert document.text.startswith(f"{text}\ufffd")
    assert f"byte {len(text.encode())}" in document.warnings[0]


def test_front_matter_values_stay_as_typed():
    document = load(b"---\nland: NO\nzip: 01234\nat: 12:30\nn: 7\nok: true\n---\n", source="a.md")
    assert list(document.metadata.values())[1:] == ["NO", "01234", "12:30", 7, True]


def test_line_ends_and_nul_are_cleaned():
    assert load(b"one\r\ntwo\rth\0ree", source="a.txt").text == "one\ntwo\nth ree"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.txt", random.Random(0).randbytes(2000), "not text"),
        ("a.txt", bytes(100), "not text"),
        ("a.txt", b"PK\x03\x04 a zip", "unsupported"),
        ("a.xyz", b"words", "unsupported"),
        ("program", b"\x7fELF\x02\x01\0\0", "unsupported"),
    ],
    ids=range(5),
)
def test_raw_bytes_are_never_text(name, data, message):
    with pytest.raises(LoadError, match=f"{name}.*{message}"):
        load(data, source=name)


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.PDF", pdf("x"), "pdf"),
        ("a.txt", pdf("x"), "pdf"),
        (None, pdf("x"), "pdf"),
        ("a.xls", b"<html><body>x", "html"),
        ("LICENSE", b"x", "text"),
        ("a.py", b"x", "text"),
    ],
    ids=range(6),
)
def test_file_is_read_by_what_it_is(name, data, kind):
    document = load(data, source=name)
    assert (document.text, document.metadata["format"]) == ("x", kind)


def test_path_gives_its_name_size_and_date(tmp_path):
    (tmp_path / "a.txt").write_text("four")
    document = load(tmp_path / "a.txt")
    assert (document.source, document.metadata["size"]) == ("a.txt", 4)
    assert document.metadata["modified"] > "2020"
    with pytest.raises(LoadError, match=r"b\.txt cannot be read"):
        load(tmp_path / "b.txt")


def test_users_loader_goes_before_ours_and_its_faults_name_the_file():
    loud = {"TXT": lambda data, source: Document(data.decode().upper())}
    assert load(b"hi", source="a.txt", loaders=loud) == Document("HI", "a.txt")
    with pytest.raises(LoadError, match=r"a\.txt \(UnicodeDecodeError"):
        load(b"\xff", source="a.txt", loaders=loud)
    with pytest.raises(ConfigError, match="loaders must be"):
        load(b"hi", loaders={".txt": "pypdf"})


def test_markdown_keeps_its_text_and_finds_only_real_headings():
    text = (
        "# The *big* `guide`\n\n1. Run:\n\n   ```sh\n   # comment\n     ls\n   ```\n\n"
        "    # indented\n\nSetext\n------\n\n#hashtag\n"
    )
    document = load(text.encode(), source="a.md")
    assert document.text == text
    assert [(h.title, h.level, text[h.start : h.end]) for h in document.headings] == [
        ("The big guide", 1, "# The *big* `guide`"),
        ("Setext", 2, "Setext\n------"),
    ]


@pytest.mark.parametrize(
    "front",
    [
        "---\r\ntags: [a, b]\r\nday: 2026-01-02\r\n---",
        '+++\ntags = ["a", "b"]\nday = 2026-01-02\n+++',
    ],
)
def test_front_matter_becomes_metadata(front):
    document = load(f"{front}\n\nBody".encode(), source="a.md")
    assert document.text == "Body"
    assert document.metadata == {"format": "markdown", "tags": ["a", "b"], "day": "2026-01-02"}


@pytest.mark.parametrize(
    ("front", "warned"),
    [
        ("title: [open", True),
        ("a: &a [*a]", True),
        ("a: !!python/name:os.system", True),
        ("Prose", False),
    ],
)
def test_what_is_not_front_matter_stays_as_text(front, warned):
    text = f"---\n{front}\n---\nBody"
    document = load(text.encode(), source="a.md")
    assert (document.text, bool(document.warnings)) == (text, warned)
