import datetime
import sqlite3
from contextlib import closing

import openpyxl
import pytest
from kit import write

from ragkit import LoadError
from ragkit.tools import TableToolkit, ToolError


def query(sql, *paths, **limits):
    return TableToolkit(*paths, **limits)["query_tables"].invoke(sql).splitlines()


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop #1?.db")) as connection:
        connection.executescript("CREATE TABLE Items (n); INSERT INTO Items VALUES (1), (2), (3)")
    return tmp_path / "shop #1?.db"


@pytest.mark.parametrize(
    "data",
    [
        'Code,Land,Net price\n00120,NA,"1,200.50"\n7,Café,3\n8,DE,n/a\n'.encode("utf-8-sig"),
        "Prices;;\r\nCode;Land;Net price\r\n00120;NA;1.200,50\r\n7;Café;3\r\n8;DE;\r\n".encode(
            "cp1252"
        ),
        "Code\tLand\tNet price\n00120\tNA\t$1,200.50\n7\tCafé\t$3\n8\tDE\n".encode("utf-16"),
    ],
)
def test_a_table_is_the_same_however_it_was_saved(tmp_path, data):
    path = write(tmp_path, {"Price list.csv": data}) / "Price list.csv"
    sql = "SELECT min(code), max(land), min(land), sum(net_price), count(net_price) FROM price_list"
    assert query(sql, path)[1] == "00120,NA,Café,1203.5,2"


def test_a_workbook_has_a_table_for_each_sheet_and_joins_a_database(tmp_path, database):
    book = openpyxl.Workbook()
    for row in (["Sales report"], [], ["n", "Day", "n"], [2, datetime.date(2026, 1, 31), 7]):
        book.active.append(row)
    book.create_sheet("Order").append(["x"])
    book.save(tmp_path / "a.xlsx")
    paths = tmp_path / "a.xlsx", database
    assert (
        query("SELECT day, n_2 / n FROM a_sheet JOIN items USING (n)", *paths)[1]
        == "2026-01-31,3.5"
    )
    described = TableToolkit(*paths)["describe_tables"].invoke({})
    assert all(part in described for part in ("Sales report", "a_order", "CREATE TABLE Items"))


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM items",
        "WITH x AS (SELECT 1) UPDATE items SET n = 0",
        "SELECT 1; DROP TABLE items",
        "CREATE TEMP TABLE t (x)",
        "PRAGMA writable_schema = 1",
        "UPDATE database0.sqlite_master SET name = 'x'",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/new.db'",
        "SELECT load_extension('absent')",
        "SELECT zeroblob(900000000)",
    ],
)
def test_nothing_but_reading_is_possible(database, sql):
    before = database.read_bytes()
    with pytest.raises(ToolError):
        query(sql.format(folder=database.parent), database)
    assert (database.read_bytes(), list(database.parent.iterdir())) == (before, [database])


def test_rows_and_time_are_limited_and_the_model_is_told(database):
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    assert query(endless.format("n"), database, max_rows=2)[2:] == [
        "2",
        "(Only the first 2 rows. Use WHERE, GROUP BY or LIMIT.)",
    ]
    with pytest.raises(ToolError, match=r"over 0\.2 seconds"):
        query(endless.format("max(n)"), database, timeout=0.2)


def test_a_column_that_cannot_be_added_up_says_so(tmp_path):
    path = write(tmp_path, {"a.csv": "item,cost\na,$5\nb,€7\n"}) / "a.csv"
    assert "only within one cost_unit" in TableToolkit(path)["query_tables"].description
    assert query("SELECT cost, cost_unit FROM a", path)[1:] == ["5,$", "7,€"]


@pytest.mark.parametrize(
    ("name", "data"), [("a.xlsx", "text"), ("a.csv", ""), ("a.csv", 'a,b\n"open,1\n2,3')]
)
def test_a_faulty_file_is_named(tmp_path, name, data):
    with pytest.raises(LoadError, match=name):
        TableToolkit(write(tmp_path, {name: data}) / name)


@pytest.mark.parametrize(
    ("text", "total"),
    [
        (",x\nNorth,100\nSouth,200\n", "300"),
        ("x\n1,50\n2,75\n", "4.25"),
        ("Exported:,2024-05-01,,\na,b,c,x\n1,2,3,4\n1,2,3,.5\n", "4.5"),
        ('a,x\na,$100\nb,0\nc,"($1,200.00)"\n', "-1100"),
        ("a;x\na;1 200,50\nb;300,00\n", "1500.5"),
    ],
)
def test_no_row_is_lost_and_amounts_add_up(tmp_path, text, total):
    assert query("SELECT sum(x) FROM `t`", write(tmp_path, {"t.csv": text}) / "t.csv")[1] == total


def test_doubtful_numbers_and_totals_are_pointed_out(tmp_path, caplog):
    path = write(tmp_path, {"t.csv": "a\tKg %\nx\t1.200\nTotal\t1.200\n"}) / "t.csv"
    described = TableToolkit(path)["query_tables"].description
    assert ("totals are left out" in described, "Kg %" in described) == (True, True)
    assert "1.200 was read as 1.2" in caplog.text
    assert query("SELECT max(kg) FROM t", path, decimal=",")[1] == "1200"


def test_merged_labels_and_virtual_tables(tmp_path, database):
    book = openpyxl.Workbook()
    for row in (["region", "n"], ["North", 1], [None, 2]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "t.xlsx")
    assert query("SELECT sum(n) FROM t WHERE region = 'North'", tmp_path / "t.xlsx")[1] == "3"
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(
            "CREATE VIRTUAL TABLE f USING fts5(x); INSERT INTO f VALUES ('a b')"
        )
    assert (
        query("```SQL\nSELECT x FROM f, json_each('[1]') WHERE f MATCH 'b'```", database)[1]
        == "a b"
    )


def test_one_files_tables_can_be_described_alone(tmp_path, database):
    describe = TableToolkit(write(tmp_path, {"t.csv": "a,x\nb,1\n"}) / "t.csv", database)
    describe = describe["describe_tables"]
    assert ("TABLE t " in describe("t.csv"), "Items" in describe("t.csv")) == (True, False)
    with pytest.raises(ToolError, match="Leave source out"):
        describe("u.csv")
