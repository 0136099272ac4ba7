from kit import pdf, write

PRICES = (
    "## Shop\n\n### Prices\n\n| Item | Price |\n|---|---|\n| Lamp | 40 |\n\n"
    "## Stock\n\n| Item | Count |\n|---|---|\n| Lamp | 7 |\n"
)


def test_a_table_in_the_outline_can_be_read_and_queried(folder, tools):
    write(folder, {"shop.md": PRICES})
    table = tools.show_outline("shop.md").entries[-1]
    assert "Count" in tools.read_table("shop.md", table.number).text
    assert tools.query_tables(f"SELECT * FROM {table.sql_name}").rows == [["Lamp", 7]]


def test_depth_counts_from_the_outermost_level_that_the_document_has(folder, tools):
    write(folder, {"shop.md": PRICES})
    assert [it.title for it in tools.show_outline("shop.md", depth=1).entries] == ["Shop", "Stock"]


def test_a_section_tells_the_pages_that_it_is_on(folder, tools):
    outline = [("Leave", 0, 1), ("Pay", 0, 3)]
    write(folder, {"a.pdf": pdf("Leave\nIt is long.", "And paid.", "Pay", outline=outline)})
    entries = tools.show_outline("a.pdf").entries
    assert [(it.title, it.page) for it in entries] == [("Leave", 1), ("Pay", 3)]
    assert [page.number for page in tools.read_section("a.pdf", "Leave").pages] == [1, 2]
