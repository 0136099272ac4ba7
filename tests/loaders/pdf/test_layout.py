import io
import textwrap

import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, NameObject
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont, stringWidth
from reportlab.pdfgen.canvas import Canvas

from ragkit.loaders import PdfLoader
from ragkit.loaders.pdf.layout import sort_by_position
from ragkit.loaders.pdf.lines import Line

PROSE = (
    "The harbour office opens at seven and closes when the last boat of the day has come in. "
    "Every skipper must report the size of the catch before it is landed on the quay, and the "
    "clerk enters it in a book that anyone may read. Boats from other ports pay a small fee for "
    "each night that they lie at the pier, and may take on water and ice at the price that the "
    "local crews pay. In a storm the fee is waived and the inner basin is open to all who ask "
    "for shelter, whatever flag they fly and however long they need to stay until it clears."
)
LINES = textwrap.wrap(PROSE, 30)
TABLE = [(f"0{n}/05/2024", name, f"{n * 37}") for n, name in enumerate("ABCDEFG", 1)]


def drawn(*pages, turn=0, rotation=0, font="Helvetica"):
    """A page is (x, row, text) in the order of drawing. Row 0 is the first of the body."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(800, 800))
    for page in pages:
        canvas.setPageRotation(rotation)
        canvas.setFont(font, 12)
        canvas.translate(400, 400)
        canvas.rotate(turn)
        for x, row, text in page:
            canvas.drawString(x - 350, 320 - 14 * row, text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def spelt(data, meanings):
    """Makes each letter's glyph stand for other text, as a font of another script would."""
    pairs = (f"<{ord(k):02x}> <{v.encode('utf-16-be').hex()}>" for k, v in meanings.items())
    table = DecodedStreamObject()
    table.set_data(f"{len(meanings)} beginbfchar\n{' '.join(pairs)}\nendbfchar".encode())
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    writer.pages[0]["/Resources"]["/Font"]["/F1"][NameObject("/ToUnicode")] = writer._add_object(
        table
    )
    writer.write(file)
    return file.getvalue()


def read(data):
    document = PdfLoader()(data, "a.pdf")
    return [document.text[page.start : page.end].splitlines() for page in document.pages]


def lines_of(page, **options):
    return read(drawn(page, **options))[0]


def in_columns(lines, count, width=220):
    depth = -(-len(lines) // count)
    return [(width * (n // depth), n % depth, line) for n, line in enumerate(lines)]


def cells(table):
    return [(150 * x, y, cell) for y, row in enumerate(table) for x, cell in enumerate(row)]


ORDERS = {
    "down each column": lambda item: (item[0], item[1]),
    "across the page": lambda item: (item[1], item[0]),
    "last column first": lambda item: (-item[0], item[1]),
    "up each column": lambda item: (item[0], -item[1]),
    "from the bottom": lambda item: (-item[1], item[0]),
}


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("order", ORDERS)
def test_columns_are_read_in_turn_under_their_title(order, count):
    title = "Rules of the harbour, as they were agreed by the council last spring"
    page = [*sorted(in_columns(LINES, count), key=ORDERS[order]), (0, -3, title)]
    assert lines_of(page) == [title, *LINES]


def test_columns_of_a_scan_are_found_though_their_edges_waver_and_nearly_touch():
    pieces = [
        Line(text, x + row % 5, 30 * row, x + 496 + row % 3, 30 * row + 32)
        for x, row, text in in_columns(LINES, 2, width=500)
    ]
    assert [line.text for line in sort_by_position(pieces[::-1])] == LINES


def test_word_split_at_the_end_of_a_column_line_is_whole():
    lines = ["the office of the old har-", "bour opens at seven and", *LINES[1:]]
    page = sorted(in_columns(lines, 2), key=ORDERS["across the page"])
    assert lines_of(page)[0] == "the office of the old harbour opens at seven and"


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("table", [TABLE, [(f"Land {n}", f"Town {n}") for n in "ABCDEFG"]])
def test_rows_stay_rows_in_whatever_order_they_were_drawn(order, table):
    assert lines_of(sorted(cells(table), key=ORDERS[order])) == [" | ".join(row) for row in table]


def test_labels_drawn_apart_from_their_values_get_them_back():
    table = [("Name:", "Ada King"), ("Town:", "Ockham"), ("Trade:", "Analyst"), ("Desk:", "North")]
    page = sorted(cells(table), key=ORDERS["down each column"])
    assert lines_of(page) == [" ".join(row) for row in table]


@pytest.mark.parametrize(
    "lines",
    [
        ["Bill to", "Ada King", "Mill Lane", "Ockham", "Ship to", "Alan Reed", "Quay Side", "Hull"],
        [f"{word}, {n}" for n, word in enumerate("Ab Ac Ad Ae Af Ag Ba Bb Bc Bd Be Bf".split())],
    ],
    ids=["addresses", "index"],
)
def test_lists_side_by_side_are_no_table(lines):
    assert lines_of(in_columns(lines, 2)) == lines


def test_wrapped_cells_stay_whole():
    row = [["Approved", "in", "2021"], ["Filed", "during", "2022"], ["Refused", "by", "2023"]]
    page = [
        (150 * x, 4 * y + n, word)
        for y in range(3)
        for x, cell in enumerate(row)
        for n, word in enumerate(cell)
    ]
    assert lines_of(page) == ["Approved in 2021 | Filed during 2022 | Refused by 2023"] * 3


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_table_is_read_whichever_way_it_and_its_page_are_turned(turn, rotation):
    page = sorted(cells(TABLE), key=ORDERS["down each column"])
    assert lines_of(page, turn=turn, rotation=rotation) == [" | ".join(row) for row in TABLE]


@pytest.mark.parametrize("unit", ["line", "word", "letter"])
def test_fake_bold_is_read_once(unit):
    lines = ["The committee will meet in the hall", *LINES[:6]]
    page = [
        (stringWidth(line[:at], "Helvetica", 12), row, text)
        for row, line in enumerate(lines)
        for at, text in {
            "line": [(0, line)],
            "word": [(at, f"{line[at:]} ".split(" ")[0]) for at in word_starts(line)],
            "letter": enumerate(line),
        }[unit]
    ]
    bold = [(x + shift, row, text) for shift in (0, 0.6) for x, row, text in page]
    assert lines_of(bold) == lines


def word_starts(line):
    return [at for at, before in enumerate(f" {line}") if before == " "]


def test_what_is_really_said_twice_stays():
    lines = ["ill ill ill", "ill ill ill", "1111 1111"]
    assert lines_of(in_columns(lines, 1)) == lines


@pytest.mark.parametrize(
    ("shown", "meanings", "typed"),
    [
        ("oXce", {"X": "\ufb03"}, "office"),
        ("X and more", {"X": "😀"}, "😀 and more"),
        ("cba 120 cab", {"a": "א", "b": "ב", "c": "ג"}, "באג 120 אבג"),
        ("cbacba PDF 7 cabcab", {"a": "א", "b": "ב", "c": "ג"}, "באגבאג PDF 7 אבגאבג"),
        ("ab )ca( cab", {"a": "א", "b": "ב", "c": "ג"}, "באג (אג) בא"),
        ("ab (ca) cab", {"a": "א", "b": "ב", "c": "ג"}, "באג (אג) בא"),
        ("The word XY ZX is old", {"X": "א", "Y": "ב", "Z": "ג"}, "The word אג בא is old"),
        ("cba %15 cab", {"a": "س", "b": "ب", "c": "م"}, "بسم 15% سبم"),
        ("cba", {"a": "س", "b": "لا", "c": "م"}, "سلام"),
        ("cba", {"a": "\ufeb3", "b": "\ufefc", "c": "\ufee1"}, "سلام"),
    ],
)
def test_glyphs_are_read_as_they_were_typed(shown, meanings, typed):
    assert read(spelt(drawn([(0, 0, shown)]), meanings)) == [[typed]]


def test_right_to_left_table_is_read_from_the_right():
    table = [(str(n), "cba") for n in range(4)]
    page = sorted(cells(table), key=ORDERS["down each column"])
    lines = read(spelt(drawn(page), {"a": "א", "b": "ב", "c": "ג"}))[0]
    assert lines == [f"אבג {n}" for n in range(4)]


def test_number_that_was_drawn_in_parts_is_whole_in_a_right_to_left_table():
    width = stringWidth("2", "Helvetica", 12)
    page = [
        part
        for row in range(4)
        for part in [(200, row, "cba cba"), (50, row, "2"), (50 + width, row, f"030{row}")]
    ]
    lines = read(spelt(drawn(page), {"a": "א", "b": "ב", "c": "ג"}))[0]
    assert [line.replace(" |", "") for line in lines] == [f"אבג אבג 2030{n}" for n in range(4)]


def test_vertical_lines_are_read_from_the_right():
    lines = ["abcd", "efg", "hijkl"]
    page = [(60 - 30 * x, y, letter) for x in (2, 0, 1) for y, letter in enumerate(lines[x])]
    kana = dict(zip("abcdefghijkl", "あけぼのなつよゆうぐれは", strict=True))
    assert read(spelt(drawn(page), kana)) == [["あけぼの", "なつよ", "ゆうぐれは"]]


def test_text_is_read_though_its_font_is_neither_in_the_file_nor_installed():
    registerFont(UnicodeCIDFont("HeiseiMin-W3"))
    assert read(drawn([(0, 0, "はるはあけぼの")], font="HeiseiMin-W3")) == [["はるはあけぼの"]]


def body(number):
    return [(0, row, f"{line} {number}") for row, line in enumerate(LINES[:8])]


@pytest.mark.parametrize("footer", ["{}", "- {} -", "Page {} of 5"])
def test_running_lines_are_kept_once_and_page_numbers_go(footer):
    pages = [[(300, 49, footer.format(n)), (0, -3, "Harbour rules"), *body(n)] for n in range(1, 6)]
    expected = [[text for _, _, text in body(n)] for n in range(1, 6)]
    assert read(drawn(*pages)) == [["Harbour rules", *expected[0]], *expected[1:]]


def test_header_that_names_the_chapter_is_kept_once_for_each():
    chapters = ["Boats", "Boats", "Fees", "Fees"]
    pages = [[(0, -3, name), (600, -3, str(n)), *body(n)] for n, name in enumerate(chapters, 7)]
    assert [lines[:-8] for lines in read(drawn(*pages))] == [["Boats 7"], [], ["Fees 9"], []]


@pytest.mark.parametrize(
    "page",
    [
        lambda n: [(0, -3, f"Invoice {1000 + n}"), *body(n)],
        lambda n: [(0, -3, f"Question {n}"), *body(n), (0, 49, f"Total {n * n}0")],
        lambda n: [(0, -3, "Left blank on purpose")],
    ],
    ids=["invoice", "question", "only line"],
)
def test_content_that_looks_like_a_running_line_stays(page):
    pages = [page(n) for n in range(1, 6)]
    for lines, items in zip(read(drawn(*pages)), pages, strict=True):
        assert " ".join(lines) == " ".join(text for _, _, text in items)


@pytest.mark.parametrize("header_row", [-1, -2])
def test_header_that_is_repeated_on_each_page_heads_one_table(header_row):
    header = [(150 * x, header_row, name) for x, name in enumerate(["Date", "Name", "Sum"])]
    document = PdfLoader()(drawn(*[[*header, *cells(TABLE)]] * 5), "a.pdf")
    (table,) = document.tables
    rows = [tuple(cell.text for cell in row) for row in document.cells(table)]
    assert rows == [("Date", "Name", "Sum"), *TABLE * 5]
