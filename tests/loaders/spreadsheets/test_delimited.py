import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ragkit import ConfigError
from ragkit.loaders.spreadsheets.delimited import CsvLoader, read_delimited

ROWS = [["part", "code", "note"], ["Café", "00120", "NA"], ["nut", "1,5", 'big; "red"']]
TEXT = 'part | code | note\nCafé | 00120 | NA\nnut | 1,5 | big; "red"'


def saved(rows=ROWS, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


def read(text, **options):
    return CsvLoader(**options)(text.encode(), "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|^:")
def test_any_separator_and_encoding_give_the_same_text(separator, encoding):
    assert CsvLoader()(saved(delimiter=separator).encode(encoding), "a.csv").text == TEXT


@pytest.mark.parametrize(
    "text",
    [
        saved(lineterminator="\r"),
        saved(lineterminator="\r\r\n"),
        saved(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
        saved().rstrip(),
        "sep=!\r\n" + saved(delimiter="!"),
        saved([["", *row, "", ""] for row in ROWS]),
        saved([[], ROWS[0], ["", "", ""], *ROWS[1:], []]),
        saved().replace("00120", '="00120"'),
    ],
    ids=range(8),
)
def test_ways_of_saving_give_the_same_text(text):
    assert (read(text).text, read(text).warnings) == (TEXT, ())


def test_title_stands_above_the_table_and_rows_keep_their_numbers():
    document = read(saved([["Parts, 2026", "", ""], ["Printed:", "3 May"], [], *ROWS]))
    assert document.text == f"Parts, 2026\nPrinted: | 3 May\n\n{TEXT}"
    assert document.location_at(document.text.index("nut")) == "row 6"


@pytest.mark.parametrize(
    ("text", "table"),
    [
        ("\ufeffpart,qty\nbolt,4,spare\nnut", "part | qty\nbolt | 4 | spare\nnut"),
        (",2026\nbolt,4\nnut,5", "| 2026\nbolt | 4\nnut | 5"),
        ("1,5;2,5\n3,5;4", "1,5 | 2,5\n3,5 | 4"),
        ("price\n1,5\n2,25", "price\n1,5\n2,25"),
        ("time\n12:30\n13:00", "time\n12:30\n13:00"),
        ('name\n"Doe, J"', "name\nDoe, J"),
        ('a,b\n"one\ntwo",3', "a | b\none two | 3"),
        ('a\tb\n"So" it is\t5"', 'a | b\n"So" it is | 5"'),
        (f"a,b\n1,{'x' * 200_000}", f"a | b\n1 | {'x' * 200_000}"),
    ],
    ids=range(9),
)
def test_awkward_tables(text, table):
    document = read(text)
    assert (document.text, document.tables[0].start, document.warnings) == (table, 0, ())


def test_stray_quote_swallows_no_rows_and_is_reported():
    document = read('a,b\n"open,1\n2,3\n4,"five"')
    assert document.text == 'a | b\n"open | 1\n2 | 3\n4 | five'
    assert "Row 2 of a.csv" in document.warnings[0]


def test_separator_can_be_given():
    assert read("a b\n1 2", separator=" ").text == "a | b\n1 | 2"
    with pytest.raises(ConfigError, match="one character"):
        CsvLoader("ab")


@given(st.lists(st.lists(st.text('a,;"\n é', max_size=6), max_size=4), max_size=5))
def test_cells_are_those_that_the_csv_module_wrote(rows):
    rows = [["x", *row] for row in rows]
    sheet = read_delimited(saved(rows, lineterminator="\n"), "a.csv", ",")
    assert list(sheet.rows) == [[cell.strip() for cell in row] for row in rows]


def headers(text):
    document = read(text)
    return [document.text[t.start : t.end].split("\n")[0] for t in document.tables]


@pytest.mark.parametrize(
    ("top", "row", "header"),
    [
        ("Account,12345678\nCurrency,EUR\n\nDate,Payee,Sum", "1.5.26,Al,4", "Date | Payee | Sum"),
        ("Bank,ACME\nCurrency,EUR\n\nDate,Payee,Sum", "1.5.26,Al,4", "Date | Payee | Sum"),
        ("ACME Ltd,Sales report,Q1 2024\na,b,c,d", "x,1,2,3", "a | b | c | d"),
        ("a,b,c", "x,1,2,spare", "a | b | c"),
        ("part,2023,2024", "x,1,2,spare", "part | 2023 | 2024"),
    ],
    ids=range(5),
)
def test_header_is_the_first_full_row_unless_that_is_data(top, row, header):
    assert headers(f"{top}\n" + f"{row}\n" * 200) == [header]


def test_table_of_another_width_after_a_blank_row_has_its_own_header():
    wide, narrow = "a,b,c,d\n" + "x,1,2,3\n" * 5, "product,price\n" + "nut,5\n" * 300
    assert headers(f"{wide}\n{narrow}") == ["a | b | c | d", "product | price"]
    assert headers(f"{narrow}\n{wide}") == ["product | price", "a | b | c | d"]
    assert read(f"{wide}\n{narrow}").tables[1].rows[:2] == (8, 9)


@pytest.mark.parametrize("rest", ["y,1\nz,2", "p,q,r\ns,t,u", "p,q\nr,s\n\n" + "x,y,z\n" * 5])
def test_blank_row_within_a_table_does_not_part_it(rest):
    assert headers("a,b,c\n" + "x,y,z\n" * 5 + f"\n{rest}") == ["a | b | c"]
