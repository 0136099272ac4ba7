"""The same table reads the same in every format, as another program saves it."""

from pathlib import Path

import pytest

from ragkit import ConfigError, Document, Library
from ragkit.chains.passages import as_passages, split_passage
from ragkit.loaders import SentenceSplitter, Table, load

SAVED = Path(__file__).with_name("saved")
SHOPS = [
    ["Area", "Shop", "2023", "2023", "2024", "2024"],
    ["Area", "Shop", "Spring", "Autumn", "Spring", "Autumn"],
    ["North", "Leeds", "11", "", "13", "14"],
    ["North", "York", "21", "22", "", "24"],
    ["South", "Bath", "31", "32", "33", "34"],
]
REPORTS = [f"report.{kind}" for kind in ("html", "docx", "odt", "rtf", "pdf")]
BOOKS = [f"book.{kind}" for kind in ("xlsx", "xls", "ods")]


def grid(document, number=0):
    return [[cell.text for cell in row] for row in document.cells(document.tables[number])]


@pytest.mark.parametrize("name", [*REPORTS, "report.doc", *BOOKS])
def test_merged_cells_headers_caption_and_unit(name):
    document = load(SAVED / name)
    table = document.tables[0]
    assert grid(document) == SHOPS
    assert (table.header_rows, table.unit) == (2, "in thousands")
    assert table.caption == "Table 1: Sales by shop (in thousands)"
    for row, cells in enumerate(document.cells(table)):
        for column, cell in enumerate(cells):
            assert (cell.row, cell.column) == (row, column)
            assert document.text[cell.start : cell.end] == cell.text


@pytest.mark.parametrize("name", REPORTS)
def test_struck_and_raised_text(name):
    assert "Give ~~60~~ 30 days of notice, and pay $450^2 a year." in load(SAVED / name).text


def test_old_word_file_says_that_raised_text_is_lost():
    assert "raised text" in load(SAVED / "report.doc").warnings[0]


@pytest.mark.parametrize("name", BOOKS)
def test_workbook_is_read_as_it_is_shown(name):
    document = load(SAVED / name)
    assert grid(document, 1)[1:] == [
        ["Bridge", "£900", "30 days", "7.5%", "2026-01-02", "1234.567"]
    ]
    assert "stale" not in document.text
    assert len(document.warnings) == 2


@pytest.mark.parametrize("name", ["slides.pptx", "slides.odp"])
def test_slides_are_read_in_the_order_in_which_they_stand(name):
    document = load(SAVED / name)
    assert document.text.startswith("Plans\n\nBasic\n\n$10 a month\n\nTeam\n\n$30 a month")
    assert grid(document)[2] == ["North", "York", "5"]
    assert document.location_at(document.tables[0].start) == "slide 2"


def test_markdown_cells_are_spans_of_the_text_as_typed():
    text = "Fees (in millions):\n\n| Kind | Fee |\n|---|--:|\n| a \\| b | |\n| c | 5 |\n"
    document = load(text.encode(), source="a.md")
    assert document.text == text
    assert grid(document) == [["Kind", "Fee"], ["a \\| b", ""], ["c", "5"]]
    assert document.tables[0].unit == "in millions"


def test_csv_header_of_two_rows_names_each_column_twice():
    document = load(b"Area,2023,,2024,\n,Q1,Q2,Q1,Q2\nNorth,1,2,3,4\n", source="a.csv")
    assert grid(document)[0] == ["Area", "2023", "2023", "2024", "2024"]
    assert document.tables[0].header_rows == 2


def test_table_that_begins_with_data_has_no_header():
    assert load(b"Rent,900\nPower,120\nWater,45\n", source="a.csv").tables[0].header_rows == 0


def test_signs_in_cells_of_their_own_join_their_figures():
    rows = (
        "<tr><td><td colspan=3>2023<td><td colspan=3>2024"
        "<tr><td>Sales<td>$<td>130<td><td><td>$<td>182<td>"
        "<tr><td>Loss<td colspan=2>(5<td>)<td><td colspan=2>(7<td>)"
    )
    assert grid(load(f"<table>{rows}</table>".encode(), source="a.html")) == [
        ["", "2023", "2024"],
        ["Sales", "$130", "$182"],
        ["Loss", "(5)", "(7)"],
    ]


def test_cells_of_another_documents_table_are_refused():
    with pytest.raises(ConfigError, match=r"document\.tables"):
        Document("a | b").cells(Table(0, 5))


@pytest.fixture
def long_table():
    rows = "".join(f"Shop {n},{n},2,3,4\n" for n in range(200))
    text = f"Sales by shop (in thousands)\nShop,2023,,2024,\n,Q1,Q2,Q1,Q2\n{rows}"
    return load(text.encode(), source="a.csv")


HEADER = "Shop | 2023 | 2023 | 2024 | 2024\n| Q1 | Q2 | Q1 | Q2"


def test_each_chunk_has_whole_rows_and_the_caption_unit_and_whole_header(long_table):
    _, *later = SentenceSplitter().split(long_table)
    assert later
    for chunk in later:
        assert chunk.context == f"Sales by shop (in thousands)\n{HEADER}"
        assert all(line.count("|") == 4 for line in chunk.text.split("\n"))


@pytest.mark.parametrize("style", ["chat", "plain"])
def test_model_is_shown_rows_under_their_header(long_table, style):
    (chunk,) = as_passages(SentenceSplitter().split(long_table)[-1])
    piece = split_passage(as_passages(long_table)[0], 200)[-1]
    for passage in (chunk, piece):
        assert f"{HEADER}\n{passage.text}" in passage.shown(style)


def test_index_keeps_what_a_table_knows(tmp_path, long_table):
    with Library(index=tmp_path / "index") as library:
        library.add([long_table], embed="none")
    with Library(index=tmp_path / "index") as library:
        assert library.document("a.csv").tables == long_table.tables
