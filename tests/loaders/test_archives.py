import office
import pytest

from ragkit.core.errors import LoadError
from ragkit.loaders.archives import Archive, parse_xml, resolve_link
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options


def test_members_are_found_whatever_their_case_slashes_and_escapes():
    archive = Archive(office.zipped({"Word\\My Part.xml": "x"}), "a.zip")
    assert archive.read(resolve_link("word/inner/a.xml", "../my%20part.xml#top")) == b"x"
    assert archive.read(resolve_link("other/a.xml", "/word/my part.xml")) == b"x"


def test_unpacked_size_is_refused_before_anything_is_unpacked():
    data = office.zipped({"a": bytes(600_000), "b": bytes(600_000)})
    with (
        using_options(LoadOptions(Limits(unpacked_megabytes=1))),
        pytest.raises(FileLimitError) as caught,
    ):
        Archive(data, "a.zip")
    assert caught.match(r"a\.zip is past the limit unpacked_megabytes=1\b")


@pytest.mark.parametrize("entity", ['"expanded"', 'SYSTEM "secret.txt"'])
def test_entities_are_refused(entity):
    with pytest.raises(LoadError, match=r"a\.zip declares XML entities"):
        parse_xml(f"<!DOCTYPE a [<!ENTITY e {entity}>]><a>&e;</a>".encode(), "a.zip")


def test_deep_xml_is_refused():
    with pytest.raises(FileLimitError, match="depth"):
        parse_xml(b"<a>" * 201 + b"</a>" * 201, "a.zip")


def test_bare_xml_tells_a_link_from_an_id():
    data = office.zipped({"a": office.part("p:list", '<p:slide id="1" r:id="x"/>')})
    (slide,) = Archive(data, "a.zip").xml_without_namespaces("a")
    assert (slide.tag, slide.attrib) == ("slide", {"id": "1", "r:id": "x"})


@pytest.mark.parametrize(
    "data",
    [
        b"",
        office.zipped({"a": "<a/>"})[:-10],
        office.zipped({"b": "<a/>"}),
        office.zipped({"a": "<a>"}),
        office.zipped({"a": '<?xml version="1.0" encoding="none"?><a/>'}),
    ],
)
def test_damage_names_the_file_and_the_remedy(data):
    with pytest.raises(LoadError, match=r"a\.zip is damaged .* Save it anew"):
        Archive(data, "a.zip").xml("a")


def test_name_in_utf8_without_its_flag_is_found():
    data = office.zipped({"XXX.xml": "\n<?xml version='1.0'?><a/>"}).replace(b"XXX", "章".encode())
    assert Archive(data, "a.zip").xml("章.xml").tag == "a"
