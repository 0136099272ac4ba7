"""A table is typed by whole columns, and its totals and notes are no data."""

import io

import openpyxl
import pytest
from sheets import catalog, typed

from ragkit.core.documents import from_record, to_record
from ragkit.loaders import load
from ragkit.tables.reading import read_table


def column_of(*cells, heading="x"):
    return typed("\n".join([f"name\t{heading}", *(f"r{n}\t{it}" for n, it in enumerate(cells))]))


def workbook(rows, number_format="General"):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cell in book.active["B"]:
        cell.number_format = number_format
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.200", "2.300,50"], [1200, 2300.5]),
        (["1,200", "3,400"], [1200, 3400]),
        (["EUR 1200.50", "1'200.50", "300.25-", "1,20,000"], [1200.5, 1200.5, -300.25, 120_000]),
        (["$(1,250.5)", "$800K", "$2M", "−$3"], [-1250.5, 800_000, 2_000_000, -3]),
        (["(3.2)%", "12%^2", "n/a", "—"], [-3.2, 12, None, None]),
        (["2 kg", "500 g", "3 kg"], [2, 0.5, 3]),
        (["1.2E+03", "１２"], [1200, 12]),
        (["2000", "250"], [2000, 250]),
        (["00120", "455"], ["00120", "455"]),
        (["12A", "12B", "12C"], ["12A", "12B", "12C"]),
        (["05/03/2024", "17/11/2024"], ["2024-03-05", "2024-11-17"]),
        (["5/3/24", "11/17/24 3:04 PM"], ["2024-05-03", "2024-11-17 15:04:00"]),
        (["31 Jan 2024", "Sept 2, 2023", "Mar 2022"], ["2024-01-31", "2023-09-02", "2022-03-01"]),
        (["2000-01", "2001-02"], ["2000-01", "2001-02"]),
        (["North", "north.", "North", "NA"], ["North", "North", "North", None]),
    ],
)
def test_a_column_shows_how_to_read_its_cells(cells, values):
    column = column_of(*cells).columns[1]
    assert (column.values(), column.doubts) == (values, [])


def test_serial_numbers_under_a_date_heading_are_dates():
    assert column_of("45322", "45323", heading="Due date").columns[1].values()[0] == "2024-01-31"


@pytest.mark.parametrize(
    ("cells", "told"),
    [
        (["1.200", "3.400"], "1.200 was read as 1.2"),
        (["05/03/2024", "06/04/2024"], "05/03/2024 was read as 2024-03-05"),
        (["5", "7", "8", "about 9"], "1 cell with no number, such as “about 9”"),
    ],
)
def test_a_guess_names_its_column(cells, told):
    (doubt,) = column_of(*cells, heading="Cost").columns[1].doubts
    assert told in doubt
    assert "column Cost" in doubt


def test_another_column_settles_the_notation():
    table = typed(
        "a\tb\tc\td\n1.200\t3,5\t01/02/2024\t01/31/2024\n3.400\t4,25\t03/04/2024\t02/01/2024"
    )
    assert [column.values()[0] for column in table.columns[::2]] == [1200, "2024-01-02"]
    assert not any(column.doubts for column in table.columns)


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        (
            "Paper,10\nToner,40\nA Total,50\nTrain,70\nHotel,130\nB Total,200\nGrand Total,250",
            [10, 40, 70, 130],
        ),
        ("Rent,1000\nTravel,250\nAmount due,1250", [1000, 250]),
        ("Total,1250\nRent,1000\nTravel,250", [1000, 250]),
        ("Rent,1000\nTravel,250\n,1250", [1000, 250]),
        ("Rent,1000\nTravel,250\nTotal,1250\nAverage,625\nSource: the ledger", [1000, 250]),
        ("Shell,100\nTotal Energies,900\nBP,200", [100, 900, 200]),
        ("Shell,500\nTotal,90\nBP,200\nEsso,30", [500, 90, 200, 30]),
        ("Ann,10\nBob,20\nCy,30", [10, 20, 30]),
        ("Ann,10\nName,Amount\nBob,25", [10, 25]),
    ],
)
def test_totals_are_known_by_their_sums_as_well_as_their_labels(rows, kept):
    assert typed(f"Name,Amount\n{rows}").columns[1].values() == kept


def test_rows_that_name_a_section_become_a_column():
    table = typed("Item,Cost\nOffice\nPaper,10\nToner,45\nTravel\nTrain,70")
    assert table.column("section").values() == ["Office", "Office", "Travel"]


@pytest.mark.parametrize(
    "rows",
    [
        [["Product", "Price"], ["Rake", 14], ["Hoe", 11], [], ["Employee", "Age"], ["Ada", 41]],
        [["Product", "Price", None, "Employee", "Age"], ["Rake", 14, None, "Ada", 41], ["Hoe", 11]],
    ],
)
def test_a_sheet_with_two_tables_gives_two(rows):
    tables = catalog({"a.xlsx": workbook(rows)}).tables()
    assert [table.columns[1].values() for table in tables] == [[14, 11], [41]]
    assert len({table.name for table in tables}) == 2


@pytest.mark.parametrize(("code", "factor"), [('"$"#,##0', 1), ("0%", 100)])
def test_a_workbook_computes_on_the_digits_that_its_format_hides(code, factor):
    data = workbook([["Item", "x"], ["a", 1200.404], ["b", -0.404], ["c", 7]], code)
    stored = from_record(to_record(load(data, source="a.xlsx")))
    (table,) = read_table(stored, stored.tables[0])
    assert "404" not in stored.text
    assert table.columns[1].values() == pytest.approx(
        [1200.404 * factor, -0.404 * factor, 7 * factor]
    )
