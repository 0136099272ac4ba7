import io
import re
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile
from openpyxl.chart import BarChart
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from ragkit import LoadError
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options
from ragkit.loaders.spreadsheets.workbook import WorkbookLoader


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.title = "Sales"
    return book


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def read(book):
    return WorkbookLoader()(saved(book), "a.xlsx")


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (12.0, "General", "12"),
        (0.1 + 0.2, "General", "0.3"),
        (123456789012345, "General", "123456789012345"),
        (1234.567, "#,##0.00", "1234.567"),
        ("00120", "@", "00120"),
        ("NA", "General", "NA"),
        (True, "General", "TRUE"),
        ("#DIV/0!", "General", "#DIV/0!"),
        (120, "00000", "00120"),
        (1234567, "00000", "1234567"),
        (601234, r"000\-0000", "060-1234"),
        (0.07, "0%", "7%"),
        (-0.1225, "0.0%;[Red]-0.0%", "-12.3%"),
        (7, '0"%"', "7%"),
        (900, '"£"#,##0', "£900"),
        (1250.5, "#,##0.00 [$€-407]", "1,250.50 €"),
        (-1250, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"??_);_(@_)', "$(1,250)"),
        (0, '_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"??_);_(@_)', "$0"),
        (-5, '"$"0;[Red]"$"0', "-$5"),
        (30, '0" days"', "30 days"),
        (2.5, 'General" kg"', "2.5 kg"),
        (2_460_000, '0.0,,"M"', "2.5M"),
        (1, '[=1]0" day";0" days"', "1 day"),
        (0, '"Yes";"Yes";"No"', "No"),
        (5551234567, "(000) 000-0000", "(555) 123-4567"),
        (date(2026, 1, 2), "d/m/yy", "2026-01-02"),
        (datetime(2026, 1, 2, 9, 30), "d/m/yy h:mm", "2026-01-02 09:30:00"),
        (time(9, 30), "h:mm", "09:30:00"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05:00"),
    ],
)
def test_cell_reads_as_a_person_would_write_it(book, value, code, text):
    book.active["C3"] = value
    book.active["C3"].number_format = code
    assert read(book).text == f"Sales\n\n{text}"


def test_dates_counted_from_1904_are_the_same_dates(book):
    book.epoch, book.active["A1"] = CALENDAR_MAC_1904, date(2026, 1, 2)
    assert read(book).text.endswith("2026-01-02")


def test_sheet_is_a_heading_and_a_table_with_true_row_numbers(book):
    for row in ([], ["Report"], [], ["part", "qty"], ["bolt", 4], [], ["nut", 5]):
        book.active.append([None, *row])
    book.active.merge_cells("B2:C2")
    book.create_sheet("Empty")
    book.create_chartsheet("Chart").add_chart(BarChart())
    book.create_sheet("Notes").append(["last"])
    document = read(book)
    assert document.text == "Sales\n\nReport\n\npart | qty\nbolt | 4\nnut | 5\n\nNotes\n\nlast"
    assert [(t.name, t.rows) for t in document.tables] == [("Sales", (4, 5, 7)), ("Notes", (1,))]
    assert document.metadata == {"format": "xlsx"}


def test_formula_that_was_never_worked_out_is_reported(book):
    book.active.append([1, "=A1*2"])
    assert "Sales of a.xlsx has 1 formula with no saved result" in read(book).warnings[0]


def test_two_far_corners_cost_only_their_cells(book):
    book.active["A1"], book.active["XFD1048576"] = "first", 0.5
    book.active["XFD1048576"].number_format = "0%"
    with using_options(LoadOptions(Limits(unpacked_megabytes=2))):
        document = read(book)
    assert re.findall(r"\w+%?", document.text) == ["Sales", "first", "50%"]
    assert document.tables[0].rows == (1, 1048576)


def test_hidden_sheets_rows_and_columns_are_left_out_with_a_warning(book):
    for row in (["part", "cost", "price"], ["bolt", 1, 4], ["draft", 2, 5], ["nut", 3, 6]):
        book.active.append(row)
    book.active.column_dimensions["B"].hidden = book.active.row_dimensions[3].hidden = True
    book.create_sheet("Old").append(["stale"])
    book["Old"].sheet_state = "veryHidden"
    document = read(book)
    assert document.text == "Sales\n\npart | price\nbolt | 4\nnut | 6"
    assert document.tables[0].rows == (1, 2, 4)
    assert "without 1 hidden row and 1 hidden column" in document.warnings[0]
    assert "Old of a.xlsx is hidden" in document.warnings[1]


def test_merged_label_shows_although_its_first_row_is_hidden(book):
    for row in (["area", "shop", "staff"], ["North", "Leeds", 4], [None, "York", 5]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.active.row_dimensions[2].hidden = True
    assert read(book).text.endswith("staff\nNorth | York | 5")


def test_stand_in_results_of_xlsxwriter_are_blank():
    with xlsxwriter.Workbook(file := io.BytesIO()) as written:
        sheet = written.add_worksheet()
        sheet.write_row(0, 0, ["count", "none", "twice", "thrice"])
        sheet.write_row(1, 0, [4, 0, "=A2*2"])
        sheet.write_formula(1, 3, "=A2*3", None, 12)
    document = WorkbookLoader()(file.getvalue(), "a.xlsx")
    assert document.text.endswith("4 | 0 | | 12")
    assert "1 formula with no saved result" in document.warnings[0]


def test_workbook_that_unpacks_past_the_limit_is_refused(book):
    with zipfile.ZipFile(file := io.BytesIO(saved(book)), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padding", bytes(2_000_000))
    with using_options(LoadOptions(Limits(unpacked_megabytes=1))), pytest.raises(FileLimitError):
        WorkbookLoader()(file.getvalue(), "a.xlsx")


@pytest.mark.parametrize(
    "data", [b"", b"words", b"PK\x03\x04 cut", b"\xd0\xcf\x11\xe0" + bytes(600)], ids=len
)
def test_what_is_no_workbook_is_refused(data):
    with pytest.raises(LoadError, match=r"a\.xlsx is damaged"):
        WorkbookLoader()(data, "a.xlsx")


def test_entity_is_never_resolved(book, tmp_path):
    (secret := tmp_path / "secret").write_text("swordfish")
    book.active["A1"] = "MARK"
    declared = f'<!DOCTYPE x [<!ENTITY e SYSTEM "{secret.as_uri()}">]>'.encode()
    plain = zipfile.ZipFile(io.BytesIO(saved(book)))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in plain.namelist():
            xml = plain.read(name)
            archive.writestr(
                name, declared + xml.replace(b"MARK", b"&e;") if b"MARK" in xml else xml
            )
    with pytest.raises(LoadError, match=r"a\.xlsx is damaged"):
        WorkbookLoader()(file.getvalue(), "a.xlsx")


def test_encrypted_workbook_opens_with_its_password_alone(book):
    book.active.append(range(100))
    OOXMLFile(io.BytesIO(saved(book))).encrypt("open", file := io.BytesIO())
    with pytest.raises(LoadError, match="needs a password"):
        WorkbookLoader()(file.getvalue(), "a.xlsx")
    with using_options(LoadOptions(passwords=["open"])):
        assert WorkbookLoader()(file.getvalue(), "a.xlsx") == read(book)
