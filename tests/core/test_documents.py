import datetime
import decimal
import hashlib
import uuid

import numpy as np
import pytest

from ragkit import Chunk, ConfigError, Document
from ragkit.loaders import Heading, Page


def test_nul_and_lone_surrogate_are_cleaned_without_moving_offsets():
    document = Document("a\0b\ud800c", source="x\udcff", metadata={"note": "\0"})
    assert (document.text, document.source) == ("a b\ufffdc", "x\ufffd")
    assert document.page_content == document.text
    assert document.content_hash == hashlib.sha256("a b\ufffdc".encode()).hexdigest()


def test_metadata_becomes_json_values():
    given = {"day": datetime.date(2026, 1, 2), "n": np.int64(3), "tags": ("a",), "gap": np.nan}
    assert Document("", "a", given).metadata == {
        "day": "2026-01-02",
        "n": 3,
        "tags": ["a"],
        "gap": None,
    }


def test_a_databases_values_are_metadata():
    moment = datetime.datetime.fromisoformat("2026-03-01T08:00+09:00")
    given = {"id": uuid.UUID(int=1), "fee": decimal.Decimal("1.50"), "ok": np.True_, "at": moment}
    stored = list(Document("", "a", given).metadata.values())
    assert stored == [str(given["id"]), 1.5, True, "2026-02-28T23:00:00Z"]


def test_metadata_that_cannot_be_stored_is_named():
    with pytest.raises(ConfigError, match=r"'owner' of ticket/1 is a object"):
        Document("", "ticket/1", {"owner": object()})


def test_location_is_the_page_or_else_the_heading_path():
    text = "Leave\nParental\nweeks\nSick\ndays"
    headings = [
        Heading("Leave", 1, 0, 5),
        Heading("Parental", 2, 6, 14),
        Heading("Sick", 2, 21, 25),
    ]
    document = Document(text, headings=headings)
    assert document.location_at(text.index("weeks")) == "Leave > Parental"
    assert document.location_at(text.index("days")) == "Leave > Sick"
    assert Chunk(document, 0, 20).location == "Leave > Parental"
    paged = Document(text, headings=headings, pages=[Page(1, 0, 20), Page(3, 21, 30)])
    assert (paged.location_at(0), paged.location_at(21)) == ("p. 1", "p. 3")


@pytest.mark.parametrize(
    "build",
    [
        lambda: Document(b"bytes"),
        lambda: Document("abc", pages=[Page(1, 0, 9)]),
        lambda: Document("abc", pages=[Page(1, 1, 3), Page(2, 0, 1)]),
        lambda: Chunk(Document("abc"), 2, 2),
        lambda: Chunk(Document("abc"), 0, 4),
    ],
)
def test_impossible_values_are_refused(build):
    with pytest.raises(ConfigError):
        build()
