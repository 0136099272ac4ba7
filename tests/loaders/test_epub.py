import office
import pytest
from office import outline, spans

from ragkit.core.errors import LoadError
from ragkit.loaders.epub import EpubLoader


def read(*chapters, **settings):
    return EpubLoader()(office.epub(*chapters, **settings), "a.epub")


def test_parts_come_in_spine_order_with_their_headings_and_tables():
    rows = "<tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td></tr>"
    document = read("<h1>One</h1><p>Café</p>", "", f"<h2>Two</h2><table>{rows}</table><p>End</p>")
    assert document.text == "One\n\nCafé\n\nTwo\n\na | b\n1 | 2\n\nEnd"
    assert outline(document) == [(1, "One"), (2, "Two")]
    assert spans(document, "tables") == ["a | b\n1 | 2"]
    assert document.metadata == {"format": "epub", "title": "Terms", "author": "Ada, Bob"}


@pytest.mark.parametrize(
    "contents",
    [
        '<nav epub:type="toc"><a href="text/part%200.xhtml#top">The Storm</a></nav>',
        "<navPoint><navLabel><text>The Storm</text></navLabel>"
        '<content src="text/part%200.xhtml"/></navPoint>',
    ],
)
def test_part_without_a_heading_is_titled_from_the_contents(contents):
    document = read("<p>THE STORM</p><p>It rained.</p>", contents=contents)
    assert (document.text, outline(document)) == ("The Storm\n\nIt rained.", [(1, "The Storm")])


def test_drm_is_reported():
    with pytest.raises(LoadError, match=r"a\.epub is locked with DRM"):
        read("<p>x</p>", encrypted="book/text/part%200.xhtml")


def test_encrypted_font_is_no_drm():
    assert read("<p>x</p>", encrypted="book/font.otf").text == "x"


def test_missing_part_costs_only_itself():
    members = office.unzipped(office.epub("<p>one</p>", "<p>two</p>"))
    del members["book/text/part 0.xhtml"]
    document = EpubLoader()(office.zipped(members), "a.epub")
    assert document.text == "two"
    assert "0.xhtml" in document.warnings[0]
