import datetime

import pytest

from ragkit import ConfigError
from ragkit.core.filters import compile_filter

METADATA = {"year": 2020, "tags": ["hr", "law"], "draft": True, "day": "2024-05-01T09:30:00Z"}


@pytest.mark.parametrize(
    ("where", "passes"),
    [
        ({}, True),
        ({"year": 2020.0}, True),
        ({"year": "2020"}, False),
        ({"draft": 1}, False),
        ({"year": 2020, "draft": False}, False),
        ({"year": {"$gte": 2020, "$lt": 2021}}, True),
        ({"year": {"$gt": 2020}}, False),
        ({"year": {"$lte": "3000"}}, False),
        ({"year": {"$in": [2019, 2020]}}, True),
        ({"year": {"$in": []}}, False),
        ({"tags": "law"}, True),
        ({"tags": {"$nin": ["law"]}}, False),
        ({"absent": {"$ne": 1}}, True),
        ({"absent": {"$gte": 0}}, False),
        ({"absent": None}, True),
        ({"day": {"$gte": datetime.date(2024, 1, 1)}}, True),
        ({"day": {"$lte": datetime.date(2024, 5, 1)}}, True),
        ({"day": {"$gt": "2024-05"}}, False),
        ({"source": {"$glob": "leases/*"}}, True),
        ({"source": "a.pdf"}, False),
        ({"$or": [{"year": 1}, {"$and": [{"tags": "hr"}, {"draft": True}]}]}, True),
        ({"$or": []}, False),
    ],
)
def test_filter(where, passes):
    assert compile_filter(where)("leases/2020/a.pdf", METADATA) is passes


def test_metadata_cannot_pose_as_the_source():
    assert not compile_filter({"source": "b"})("a", {"source": "b"})


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("year=2020", "must be a dict"),
        ({"year": {"$like": 1}}, r"\$like"),
        ({"$not": {}}, r"\$not"),
        ({"year": [1, 2]}, r"use \$in"),
        ({"year": {"$in": 1}}, "a list"),
        ({"year": {"$gt": None}}, "a number"),
        ({"year": {}}, "empty"),
        ({"$or": {"year": 1}}, "a list of filters"),
    ],
)
def test_faulty_filter_is_an_error_rather_than_no_match(where, message):
    with pytest.raises(ConfigError, match=message):
        compile_filter(where)


def test_filter_that_is_nested_too_deep_is_refused():
    where = {"n": 1}
    for depth in range(2000):
        if depth == 100:
            assert compile_filter(where)("a", {"n": 1})
        where = {"$or": [where]}
    with pytest.raises(ConfigError, match="nested more than"):
        compile_filter(where)


def test_long_or_tries_only_the_parts_that_can_match():
    class Counting(dict):
        reads = 0

        def get(self, key):
            self.reads += 1
            return super().get(key)

    passes = compile_filter({"$or": [{"n": n, "kind": "a"} for n in range(300)] + [{"m": None}]})
    for n, kind, expected in [
        (299, "a", True),
        ([7, 900], "a", True),
        (True, "a", False),
        (5, "b", False),
    ]:
        metadata = Counting(n=n, kind=kind, m=1)
        assert passes("s", metadata) == expected
        assert metadata.reads < 6
