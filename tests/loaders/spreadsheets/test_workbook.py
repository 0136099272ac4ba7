import io
import random
import re
import struct
import zipfile
from datetime import date, datetime, time, timedelta

import office
import openpyxl
import pytest
import xlsxwriter
from msoffcrypto.format.ooxml import OOXMLFile
from openpyxl.chart import BarChart
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from ragkit import LoadError
from ragkit.loaders import load
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options
from ragkit.loaders.spreadsheets.workbook import WorkbookLoader
from ragkit.tables.reading import read_table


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
        (4_250_400, "#,##0,", "4,250"),
        (-2_500_700, "#,##0.0,_);(#,##0.0,)", "(2,500.7)"),
        (1_234_567, "0.00,,", "1.23"),
        (1_234_567, "0,.0", "1234.6"),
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


def test_each_trailing_comma_divides_by_a_thousand(book):
    pick = random.Random(0)
    cases = [(pick.randint(1, 10**11), pick.randint(1, 3), pick.randint(0, 2)) for _ in range(200)]
    for row, (value, commas, places) in enumerate(cases, 1):
        code = f"#,##{0:.{places}f}{',' * commas}"
        book.active.cell(row, 1, value).number_format = code
    document = read(book)
    exact = {row: number for row, _, number in document.tables[0].unrounded}
    lines = document.text.split("\n")[2:]
    for row, (line, (value, commas, places)) in enumerate(zip(lines, cases, strict=True)):
        shown = float(line.replace(",", ""))
        assert abs(shown - value / 1000**commas) <= 0.5001 * 10**-places
        assert exact.get(row, shown) == pytest.approx(value / 1000**commas, rel=1e-12)


def test_text_boxes_and_links_stand_around_their_table():
    with xlsxwriter.Workbook(file := io.BytesIO()) as written:
        sheet = written.add_worksheet("Rooms")
        sheet.insert_textbox(9, 0, "Tax is extra.")
        sheet.insert_textbox(0, 0, "Amounts in thousands")
        sheet.write_row(3, 0, ["room", "rate", "page"])
        sheet.write_row(4, 0, ["Loft", 80])
        sheet.write_url(4, 2, "https://example.org/loft", None, "Open")
        sheet.write(4, 3, "draft", written.add_format({"num_format": ";;;"}))
    document = load(file.getvalue(), source="a.xlsx")
    assert document.text.split("\n\n")[1:] == [
        "Amounts in thousands",
        "room | rate | page\nLoft | 80 | Open",
        "Tax is extra.",
        "Loft: Open (https://example.org/loft)",
    ]
    assert "thousands" in document.tables[0].unit
    assert "without 1 hidden cell" in document.warnings[0]


def test_ods_number_in_thousands_keeps_its_digits_and_its_text_box():
    content = (
        f'<office:document-content {office.ODF}><style:number style:display-factor="1000"/>'
        '<office:body><office:spreadsheet><table:table table:name="A"><table:table-row>'
        '<table:table-cell office:value="4250400"><text:p>4.250</text:p>'
        "<draw:frame><text:p>Net</text:p></draw:frame></table:table-cell>"
        '<table:table-cell office:value="1.26"><text:p>1,3</text:p></table:table-cell>'
        "</table:table-row></table:table></office:spreadsheet></office:body>"
        "</office:document-content>"
    )
    document = WorkbookLoader()(office.zipped({"content.xml": content}), "a.ods")
    assert document.text == "A\n\n4.250 | 1.26\n\nNet"
    assert document.tables[0].unrounded == ((0, 0, 4250.4),)


def biff(*records):
    return b"".join(struct.pack("<HH", kind, len(content)) + content for kind, content in records)


def test_excel_4_sheet_is_read():
    data = biff(
        (0x409, struct.pack("<3H", 0, 0x10, 0)),
        (0x204, struct.pack("<4H", 0, 0, 0, 4) + b"Rent"),
        (0x203, struct.pack("<3Hd", 0, 1, 0, 950.5)),
        (0x0A, b""),
    )
    assert load(data, source="a.xls").text.endswith("Rent | 950.5")


def test_xls_text_box_is_read_and_a_comment_is_not():
    def shape(kind, size, *pieces):
        text = (0x1B6, struct.pack("<10x2H4x", size, 0))
        facts = (0x5D, struct.pack("<5H12x4x", 0x15, 18, kind, kind, 0))
        return [facts, text, *((0x3C, piece) for piece in pieces)]

    def start(offset):
        sheet = (0x85, struct.pack("<IH2B", offset, 0, 1, 0) + b"A")
        return biff((0x809, struct.pack("<2H12x", 0x600, 5)), sheet, (0x0A, b""))

    sheet = biff(
        (0x809, struct.pack("<2H12x", 0x600, 0x10)),
        *shape(6, 7, b"\0Tax: ", b"\1" + "3€".encode("utf-16-le")),
        *shape(0x19, 4, b"\0Note"),
        (0x0A, b""),
    )
    data = office.ole("Workbook", start(len(start(0))) + sheet)
    assert load(data, source="a.xls").text == "A\n\nTax: 3€"


EXACT_COLOURS, CONDITION = (0x87D, bytes(20)), (0x1B0, bytes(14))


@pytest.mark.parametrize(
    ("look", "is_seen"),
    [
        ({}, False),
        ({"ink": 12, "fill": 12, "pattern": 1}, False),
        ({"in_book": [EXACT_COLOURS]}, False),
        ({"ink": 0x7FFF}, True),
        ({"fill": 12, "pattern": 1}, True),
        ({"pattern": 2}, True),
        ({"code": b"[Red]0"}, True),
        ({"in_sheet": [CONDITION]}, True),
        ({"ink": 12, "fill": 12, "pattern": 1, "in_book": [EXACT_COLOURS]}, True),
    ],
)
def test_xls_cell_in_the_colour_of_its_fill_is_left_out(look, is_seen):
    def workbook(ink=9, fill=9, pattern=0, code=b"0", in_book=(), in_sheet=()):
        """The palette's colour 9 is white, and 12 is blue."""

        def start(offset):
            return biff(
                (0x809, struct.pack("<2H12x", 0x600, 5)),
                (0x31, struct.pack("<3H8x2B", 200, 0, ink, 1, 0) + b"A"),
                (0x41E, struct.pack("<2HB", 164, len(code), 0) + code),
                (0xE0, struct.pack("<3H8xIH", 0, 164, 0xFFF4, pattern << 26, fill)),
                *in_book,
                (0x85, struct.pack("<IH2B", offset, 0, 1, 0) + b"A"),
                (0x0A, b""),
            )

        begin = (0x809, struct.pack("<2H12x", 0x600, 0x10))
        sheet = biff(begin, (0x203, struct.pack("<3Hd", 0, 0, 0, 9)), *in_sheet, (0x0A, b""))
        return office.ole("Workbook", start(len(start(0))) + sheet)

    document = load(workbook(**look), source="a.xls")
    assert ("9" in document.text) == is_seen
    assert any("1 hidden cell" in it for it in document.warnings) != is_seen


def test_xlsb_has_its_formats_and_hidden_parts():
    def part(*records):
        kinds = (bytes([n] if n < 128 else [n % 128 + 128, n // 128]) for n, _ in records)
        return b"".join(
            kind + bytes([len(it)]) + it for kind, (_, it) in zip(kinds, records, strict=True)
        )

    def string(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def row(index, flags, *values):
        cells = ((5, struct.pack("<IId", n, n, value)) for n, value in enumerate(values))
        return [(0, struct.pack("<I6xH5x", index, flags)), *cells]

    styles = [(47, struct.pack("<2H12x", 0, code)) for code in (0, 9, 164, 0)]
    members = {
        "xl/workbook.bin": part(
            (156, bytes(8) + string("worksheet") + string("A")), (144, b""), (157, b"")
        ),
        "xl/_rels/workbook.bin.rels": office.links(
            {"worksheet": "worksheets/s.bin", "styles": "styles.bin"}
        ),
        "xl/styles.bin": part(
            (615, b"\1\0\0\0"), (44, b"\xa4\0" + string("#,##0,")), (617, b"\4\0\0\0"), *styles
        ),
        "xl/worksheets/s.bin": part(
            (148, struct.pack("<4I", 0, 1, 0, 3)),
            (60, struct.pack("<4IH", 3, 3, 0, 0, 1)),
            (145, b""),
            *row(0, 0, 7, 0.25, 4_250_000, 1),
            *row(1, 0x1000, 8, 0.5, 1000, 2),
            (146, b""),
            (130, b""),
        ),
        "_rels/.rels": office.links({"officeDocument": "xl/workbook.bin"}),
    }
    document = load(office.zipped(members), source="a.xlsb")
    assert document.text == "A\n\n7 | 25% | 4,250"
    assert "without 1 hidden row and 1 hidden column" in document.warnings[0]


def test_empty_workbook_is_called_empty(book):
    assert "holds no text" in read(book).warnings[0]
    with pytest.raises(LoadError, match=r"a\.xlsx is empty"):
        load(b"", source="a.xlsx")


def test_sheet_in_thousands_computes_in_the_unit_that_it_shows(book):
    for row in (["Sales (in thousands)"], [], ["area", "sales"], ["N", 4_250_400], ["S", 999_400]):
        book.active.append(row)
    book.active["B4"].number_format = book.active["B5"].number_format = "#,##0,"
    document = read(book)
    (table,) = read_table(document, document.tables[0])
    assert (table.columns[1].values(), document.tables[0].unit) == ([4250.4, 999.4], "in thousands")


@pytest.mark.parametrize(
    ("ink", "fill", "code", "is_seen"),
    [
        ("FFFFFF", None, "0", False),
        (Color(theme=0), None, "0%", False),
        (Color(indexed=9), "FFFFFF", "0", False),
        ("FFFF00", "FFFF00", "0", False),
        ("FFFFFF", "000066", "0", True),
        (Color(theme=0), Color(theme=4), "0", True),
        (Color(theme=0, tint=-0.5), None, "0", True),
        ("FFFFFF", None, "[Blue]0", True),
    ],
    ids=range(8),
)
def test_cell_in_the_colour_of_its_fill_is_left_out(book, ink, fill, code, is_seen):
    book.active.append(["Fee", 12, 9])
    cell = book.active["C1"]
    cell.font, cell.number_format = Font(color=ink), code
    cell.fill = PatternFill("solid", fgColor=fill) if fill else PatternFill()
    document = read(book)
    assert ("9" in document.text, not document.warnings) == (is_seen, is_seen)


def test_white_cell_is_kept_where_a_condition_may_fill_it(book):
    book.active["A1"] = 9
    book.active["A1"].font = Font(color="FFFFFF")
    rule = CellIsRule("greaterThan", ["0"], fill=PatternFill(bgColor="C00000"))
    book.active.conditional_formatting.add("A1", rule)
    assert "9" in read(book).text
