import pytest
from kit import write

from ragkit.tools import ToolError

NOTES = "| Room | Rent |\n|---|---|\n| Loft | 900 |\n"


def test_every_table_that_is_described_can_be_queried(folder, library, tools, parts):
    months = ["a/feb.csv", "a/jan.csv", "b/jan.csv"]
    write(folder, {it: f"item,cost\nlamp,{n}\ndesk,9\n" for n, it in enumerate(months)})
    write(folder, {"a notes.md": NOTES, "plan.csv": "team,Jan,Feb\nred,1,2\nblue,3,5\n"})
    results = parts(tools.describe_tables)
    tables = [table for result in results for table in result.tables]
    assert sorted(it.name for it in tables) == sorted(
        it.name for it in library._catalog(None).tables()
    )
    assert (len(results) > 1, tables[0].name[:4], tables[-1].name) == (True, "all_", "a_notes")
    for table in tables:
        rows = tools.query_tables(f"SELECT * FROM {table.name}").rows
        assert (len(rows), rows[:3]) == (table.row_count, table.first_rows)
    assert [it.name for it in tools.describe_tables("a notes.md").tables] == ["a_notes"]


def test_a_wrong_name_is_answered_with_the_right_ones(folder, tools):
    with pytest.raises(ToolError, match="There are no tables"):
        tools.query_tables("SELECT * FROM rents")
    write(folder, {"notes.md": NOTES})
    with pytest.raises(ToolError, match="describe_tables shows the columns of notes"):
        tools.query_tables("SELECT * FROM rents")
    with pytest.raises(ToolError, match="notes has room, rent"):
        tools.query_tables("SELECT price FROM notes")


def test_a_result_tells_of_doubtful_figures_and_unread_spreadsheets(folder, tools):
    write(folder, {"t.tsv": "a\tkg\nx\t1.200\n", "u.xlsx": b"PK\3\4 broken", "v.pdf": b"%PDF-1"})
    unread, doubt = tools.query_tables("SELECT kg FROM t").warnings
    assert ("(u.xlsx)" in unread, "1.200 was read as 1.2" in doubt) == (True, True)
