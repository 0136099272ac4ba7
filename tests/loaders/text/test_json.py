import json

import pytest

from ragkit import LoadError
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options
from ragkit.loaders.text.json import JsonLoader

VALUE = {
    "shop": {"name": "Café 😀", "tags": ["a", 1]},
    "items": [{"id": 1}, {"id": None}],
    "ok": True,
}
TEXT = "shop.name: Café 😀\nshop.tags: a, 1\n\nitems[0].id: 1\n\nitems[1].id: null\n\nok: true"


def read(text, encoding="utf-8"):
    return JsonLoader()(text.encode(encoding), "a.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("style", [{}, {"indent": "\t"}, {"ensure_ascii": False, "indent": 2}])
def test_text_is_the_same_however_it_was_saved(style, encoding):
    assert read(json.dumps(VALUE, **style).replace("\n", "\r\n"), encoding).text == TEXT


@pytest.mark.parametrize(
    ("source", "text"),
    [
        (
            '{"a": [1.50, 1e3, 12345678901234567890.0, NaN]}',
            "a: 1.50, 1e3, 12345678901234567890.0, NaN",
        ),
        ('{"a": 1, "a": 2}', "a: 1\na: 2"),
        ('{"a": {}, "b": [], "c": ""}', 'a: {}\nb: []\nc: ""'),
        ('{"a": ["x, y", "z"]}', "a[0]: x, y\na[1]: z"),
        ('[{"a": 1}, {"a": 2}]', "a: 1\n\na: 2"),
        ('{"a": 1}\r\n\r\n{"a": 2}\r\n', "a: 1\n\na: 2"),
        ('{"a": [1,],}', "a: 1"),
        ('"\\ud800 alone"', "\ufffd alone"),
        ("9" * 5000, "9" * 5000),
        (" \n", ""),
    ],
    ids=range(10),
)
def test_values_are_as_typed(source, text):
    assert (read(source).text, read(source).warnings) == (text, ())


def test_comments_are_left_out_with_a_warning():
    document = read('{ // why\n"url": "http://a/*b*/", /* more */ }')
    assert document.text == "url: http://a/*b*/"
    assert "comments in a.json" in document.warnings[0]


@pytest.mark.parametrize("text", ['{\n"a": }', '{"a":\n"cut', "\n2026-01-02", "\n/* open"])
def test_fault_is_refused_with_its_line(text):
    with pytest.raises(LoadError, match=r"a\.json is not valid JSON.*line 2"):
        read(text)


@pytest.mark.parametrize("depth", [201, 100_000])
def test_nesting_past_the_limit_is_refused(depth):
    assert read("[" * 200 + "1" + "]" * 200).text == "1"
    with pytest.raises(FileLimitError, match="depth=200"):
        read("[" * depth + "1" + "]" * depth)


def test_long_key_cannot_multiply_past_the_limit():
    with using_options(LoadOptions(Limits(unpacked_megabytes=1))), pytest.raises(FileLimitError):
        read(json.dumps({"k" * 10_000: [[1]] * 1000}))


@pytest.mark.parametrize("after", ["", '\n{"a":4}'])
@pytest.mark.parametrize("bad", ['{"a":', '{"a":"cut', "2026-01-02", "/* open"])
def test_bad_line_among_records_is_kept_as_text(bad, after):
    document = read(f'{{"a":1}}\n{{"a":2}}\n{bad}{after}')
    assert document.text == f"a: 1\n\na: 2\n\n{bad}" + "\n\na: 4" * bool(after)
    assert "a.json is not valid JSON in line 3." in document.warnings[0]
