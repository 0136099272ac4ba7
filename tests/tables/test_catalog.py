"""SQL reads the tables in its scope by their files' names, and can do nothing else."""

import json

import pytest
from kit import WordEmbedder, ragkit, write
from sheets import ORDERS, catalog

from ragkit import ConfigError, Library, LimitError

STOCK = "Item,Count\nRope,3\nNail,4\n"


def test_names_tell_the_files_and_their_tables_apart():
    two = "| a | b |\n|-|-|\n| x | 1 |\n\nAnd:\n\n| c | d |\n|-|-|\n| y | 2 |\n"
    files = {"Price List.csv": STOCK, "a/t.csv": ORDERS, "b/t.csv": "k,v\nx,1\n", "notes.md": two}
    names = [table.name for table in catalog(files | {"price list.txt": "Words."}).tables()]
    assert names == ["price_list", "a_t", "b_t", "notes_1", "notes_2"]


def test_files_with_the_same_columns_are_also_one_table_and_a_copy_counts_once():
    files = {"stock-jan.csv": STOCK, "stock-feb.csv": "Count,Item\n5,Rope\n", "z-copy.csv": STOCK}
    result = catalog(files).query("SELECT file, sum(count) FROM all_stock GROUP BY 1")
    assert result.rows == [["stock-feb.csv", 5], ["stock-jan.csv", 7]]


def test_sums_are_exact_and_the_usual_functions_are_there():
    tables = catalog({"t.csv": "d,x\n" + "2024-05-17,0.10\n" * 3000 + "2024-05-17,1000000000.01\n"})
    sql = "SELECT sum(x), median(x), year(d), quarter(d), month(d) FROM t"
    assert tables.query(sql).rows == [[1_000_000_300.01, 0.1, 2024, 2, 5]]


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM stock",
        "SELECT 1; DROP TABLE stock",
        "ATTACH '{folder}/new.db' AS other",
        "VACUUM INTO '{folder}/new.db'",
        "SELECT * FROM pragma_database_list",
        "SELECT load_extension('{folder}/absent')",
        "SELECT zeroblob(900000000)",
        " ",
    ],
)
def test_nothing_but_reading_is_possible(tmp_path, sql):
    tables = catalog({"stock.csv": STOCK})
    with pytest.raises(ConfigError):
        tables.query(sql.format(folder=tmp_path))
    assert (tables.query("SELECT count(*) FROM stock").rows, list(tmp_path.iterdir())) == (
        [[2]],
        [],
    )


def test_a_misspelt_name_is_an_error_and_not_a_text():
    with pytest.raises(ConfigError, match="stock has item, count"):
        catalog({"stock.csv": STOCK}).query("""SELECT sum("cuont"), '"a"' FROM stock""")


def test_time_rows_and_memory_are_limited(monkeypatch):
    tables = catalog({})
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    assert tables.query(endless.format("n"), 2).truncated
    with pytest.raises(LimitError, match=r"0\.05 seconds"):
        tables.database([]).query(endless.format("max(n)"), timeout=0.05)
    monkeypatch.setattr("ragkit.tables.engine._MAX_RESULT_BYTES", 100_000)
    with pytest.raises(LimitError, match="too large"):
        tables.query(endless.format("printf('%1000d', n)"))


def test_a_library_keeps_to_its_scope_and_follows_its_files(tmp_path):
    folder = write(tmp_path, {"a/stock-1.csv": STOCK, "a/stock-2.csv": "Item,Count\nSaw,50\n"})
    with Library(folder, embedder=WordEmbedder()) as library:
        assert library.query("SELECT sum(count) FROM all_stock").rows == [[57]]
        scoped = library.scoped({"source": "a/stock-1.csv"})
        assert scoped.query("SELECT name FROM sqlite_master /* stock_1 stock_2 */").rows == [
            ["stock_1"]
        ]
        for table in ("stock_2", "all_stock"):
            with pytest.raises(ConfigError, match="no such table"):
                scoped.query(f"SELECT * FROM {table}")
        write(folder, {"a/stock-2.csv": "Item,Count\nSaw,600\n"})
        assert library.query("SELECT sum(count) FROM all_stock").rows == [[607]]


def test_the_rows_of_a_long_table_need_no_vectors_and_are_found_by_their_words(tmp_path):
    rows = "".join(f"K{n}x,Name {n},{n % 9}\n" for n in range(3000))
    notes = "".join(
        f"{n},This remark is a whole sentence of some length about {n}\n" for n in range(1100)
    )
    folder = write(
        tmp_path, {"long.csv": f"Key,Name,Size\n{rows}", "notes.csv": f"No,Text\n{notes}"}
    )
    with Library(folder, embedder=(embedder := WordEmbedder(max_tokens=200))) as library:
        library.sync()
        embedded = " ".join(embedder.embedded)
        assert ("K50x" in embedded, "K2500x" in embedded, "about 1099" in embedded) == (
            True,
            False,
            True,
        )
        assert (library.status().missing_vectors, library.check()) == (0, [])
        assert any("K2500x" in hit.text for hit in library.search("K2500x", rerank=False))


def test_the_command_lists_the_tables_and_prints_a_result(tmp_path):
    folder = write(tmp_path, {"orders.csv": ORDERS.replace("Damson", "=Damson")})
    listed = ragkit("query", folder).stdout
    assert listed.startswith('orders (8 rows of orders.csv)\n"order"')
    assert "40.00 to 300.00" in listed
    sql = "SELECT customer, sum(amount) AS total FROM orders GROUP BY 1 ORDER BY 2 LIMIT 2"
    assert (
        ragkit("query", folder, sql).stdout.split() == "customer total =Damson 40 Cedar 165".split()
    )
    assert ragkit("query", folder, sql, "--csv").stdout.split()[1] == "'=Damson,40"
    assert json.loads(ragkit("query", folder, sql, "--json").stdout)["rows"][1] == ["Cedar", 165]
