"""The rows behind a result, against a plain scan of the table."""

import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragkit.loaders import load
from ragkit.tables.catalog import Catalog
from ragkit.tables.parsed import ParsedQuery
from ragkit.tables.used_rows import list_used_rows

ROWS = st.lists(
    st.tuples(
        st.dates().map(lambda it: it.replace(2025 + it.year % 2, day=9)),
        st.sampled_from(["North", "O'Hara", 'The "West"', "a\\b", ""]),
        st.integers(1, 99),
    ),
    min_size=4,
    max_size=30,
)
KEYS = {
    "region": lambda day, region: region or None,
    "SUBSTR(date, 1, 7)": lambda day, region: f"{day:%Y-%m}",
    "YEAR(date) || '-Q' || QUARTER(date)": lambda day, region: (
        f"{day.year}-Q{(day.month + 2) // 3}"
    ),
    "CAST(STRFTIME('%w', date) AS INTEGER)": lambda day, region: day.isoweekday() % 7,
    "DATE(date, 'weekday 0', '-6 days')": lambda day, region: str(
        day.fromordinal(day.toordinal() - day.weekday())
    ),
}


def database_of(rows):
    file = io.StringIO()
    named = ([f"Order {n}", *row] for n, row in enumerate(rows))
    csv.writer(file).writerows([["Name", "Date", "Region", "Sales"], *named])
    document = load(file.getvalue().encode(), source="orders.csv")
    return Catalog(lambda: ["orders.csv"], lambda source: document).database_for("orders")


@settings(max_examples=40)
@given(ROWS, st.sampled_from(list(KEYS)), st.sampled_from(["{}", "1", "label"]))
def test_the_pages_of_a_group_are_its_rows_alone(rows, key, group_by):
    database = database_of(rows)
    sql = (
        f"SELECT {key} AS label, SUM(sales) FROM orders WHERE sales > 60 OR sales < 40 "
        f"GROUP BY {group_by.format(key)} ORDER BY 2 DESC LIMIT 3"
    )
    for group in database.query(sql).rows:
        expected = [
            f"Order {n}"
            for n, (day, region, sales) in enumerate(rows)
            if not 40 <= sales <= 60 and KEYS[key](day, region) == group[0]
        ]
        pages = [list_used_rows(sql, database, group, slice(at, at + 8)) for at in range(0, 32, 8)]
        assert [it.cells[0] for p in pages for t in p.tables for it in t.rows] == expected
        assert pages[-1].total == len(expected)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT region, SUM(sales) FROM orders GROUP BY region, date",
        "SELECT * FROM orders GROUP BY region",
        "SELECT region FROM orders",
        "SELECT region FROM orders GROUP BY region UNION SELECT name FROM orders",
    ],
)
def test_a_result_whose_rows_do_not_name_their_groups_has_none(sql):
    database = database_of([("2026-01-09", "North", n) for n in range(3)])
    assert ParsedQuery(sql, database.tables).grouped_by == []
