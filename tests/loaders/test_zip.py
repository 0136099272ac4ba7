import office
import pytest
from kit import pdf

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
