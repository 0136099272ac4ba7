import csv
import io

import pytest
from kit import as_json, ragkit, write

PAGE = (
    "Sales (in thousands):\n\n| Area | 2023 | 2024 |\n|-|-|-|\n| West | 130 | 1,182 |\n"
    "| =SUM(A1) | | -5 |\n\nThe other one.\n\n| a | b |\n|-|-|\n| c | d |\n"
)


@pytest.fixture
def file(tmp_path):
    return write(tmp_path, {"a.md": PAGE}) / "a.md"


def test_tables_are_numbered_and_aligned(file):
    assert ragkit("read", file, "--tables").stdout.split("\n")[:7] == [
        "[table 1]",
        "Sales (in thousands)",
        "Area      2023   2024",
        "West       130  1,182",
        "=SUM(A1)           -5",
        "",
        "[table 2]",
    ]


def test_csv_keeps_numbers_and_runs_no_formula(file):
    printed = ragkit("read", file, "--table", "1", "--csv").stdout
    assert list(csv.reader(io.StringIO(printed)))[1:] == [
        ["West", "130", "1,182"],
        ["'=SUM(A1)", "", "-5"],
    ]


def test_json_gives_the_cells_with_their_offsets(file):
    (table,) = as_json("read", file, "--table", "1")["tables"]
    cell = table["cells"][1][2]
    assert (table["unit"], PAGE[cell["start"] : cell["end"]]) == ("in thousands", "1,182")


@pytest.mark.parametrize("flags", [["--csv"], ["--table", "3"]])
def test_table_that_is_not_named_rightly_is_refused(file, flags):
    assert "has 2 tables" in ragkit("read", file, *flags, code=2).stderr
