"""The results of the SQL tools are bounded."""

import pytest
from kit import write

from ragkit.tools import ToolError
from ragkit.tools.documents.definitions import DocumentTools

COUNTING = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c)"


@pytest.fixture
def tools(library):
    return DocumentTools(library, 8000)


@pytest.mark.parametrize(
    ("sql", "warning"),
    [
        (f"{COUNTING} SELECT n FROM c", "Only the first 100 rows"),
        (f"{COUNTING} SELECT hex(zeroblob(200)) FROM c", "Only the first 19 rows"),
        ("SELECT hex(zeroblob(400000))", "cut at 500 characters"),
        ("SELECT " + ", ".join(["hex(zeroblob(900))"] * 500), "first 100 columns"),
        (f"SELECT '{'x' * 50_000}'", "cut at 500 characters"),
    ],
    ids=["many rows", "long rows", "a huge cell", "a wide row", "a long name"],
)
def test_a_large_result_is_cut_and_says_so(tools, sql, warning):
    result = tools.query_tables(sql)
    assert (warning in result.warnings[0], len(str(result)) < 13_000) == (True, True)
    assert {len(row) for row in result.rows} == {len(result.columns)}


def test_an_error_and_a_wide_tables_description_are_bounded(folder, tools):
    with pytest.raises(ToolError) as raised:
        tools.query_tables(f"SELECT {'x' * 50_000}")
    assert len(str(raised.value)) < 2100
    header = ",".join(f"a long name of column {n}" for n in range(400))
    write(folder, {"wide.csv": header + f"\n{','.join(['7'] * 400)}" * 3})
    [table] = tools.describe_tables().tables
    assert (len(str(table)) < 8000, "is cut" in table.warnings[-1]) == (True, True)
