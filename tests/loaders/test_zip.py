import struct

import office
import pytest
from kit import pdf

from ragkit import LoadError
from ragkit.loaders import Limits, SentenceSplitter, load


def test_citation_names_the_member_and_its_page():
    members = {
        "plans/hall.md": "# Paint\n\nRepaint in June.",
        "lease.pdf": pdf("Rent is due monthly.", "No pets."),
        "__MACOSX/._lease.pdf": b"\0\5",
        "tool.exe": b"MZ\0",
    }
    document = load(office.zipped(members), source="a.zip")
    places = {
        chunk.text.split("\n")[-1]: chunk.location for chunk in SentenceSplitter().split(document)
    }
    assert places == {
        "Rent is due monthly.": "lease.pdf > p. 1",
        "No pets.": "lease.pdf > p. 2",
        "Repaint in June.": "plans/hall.md > Paint",
    }
    (warning,) = document.warnings
    assert "tool.exe is of an unsupported kind" in warning


def test_archives_within_an_archive_share_its_limit():
    inner = office.zipped({"a.txt": "word " * 120_000})
    outer = office.zipped({"1.zip": inner, "2.zip": inner, "3.zip": inner})
    document = load(
        outer, source="a.zip", limits=Limits(unpacked_megabytes=3 if len(inner) > 1e5 else 1)
    )
    assert "1.zip" in document.text
    assert "3.zip is past the limit unpacked_megabytes" in document.warnings[-1]


@pytest.mark.parametrize(("depth", "is_read"), [(2, False), (3, True)])
def test_depth_is_limited(depth, is_read):
    data = office.zipped({"a.txt": "Deep."})
    for name in ("b.zip", "c.zip"):
        data = office.zipped({name: data})
    document = load(data, source="a.zip", limits=Limits(depth=depth))
    assert ("Deep." in document.text) is is_read
    assert bool(document.warnings) is not is_read


def test_names_that_differ_in_case_are_two_files():
    text = load(office.zipped({"a.txt": "Small.", "A.txt": "Large."}), source="a.zip").text
    assert text == "A.txt\n\nLarge.\n\na.txt\n\nSmall."


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Größe.txt", "cp850"),
        ("Договор.txt", "cp866"),
        ("会议纪要.txt", "gbk"),
        ("予定表の写し.txt", "cp932"),
        ("Café.txt", "utf-8"),
    ],
)
def test_name_is_read_in_its_code_page(name, encoding):
    stand_in = "x" * len(stored := name.encode(encoding))
    data = office.zipped({stand_in: "Text."}).replace(stand_in.encode(), stored)
    assert load(data, source="a.zip").text == f"{name}\n\nText."


def test_huge_file_in_a_small_archive_is_refused_unread():
    def declaring_600_megabytes(members):
        data = bytearray(office.zipped(members))
        struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 600_000_000)
        return data

    with pytest.raises(LoadError, match=r"app\.log in a\.zip is not read: with its 600 MB"):
        load(declaring_600_megabytes({"app.log": "ok"}), source="a.zip")
    document = load(declaring_600_megabytes({"app.log": "ok", "b.txt": "Kept."}), source="a.zip")
    assert document.text == "b.txt\n\nKept."
    assert "Unpack it" in document.warnings[0]
