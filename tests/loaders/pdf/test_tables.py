import io

import pytest
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ragkit.loaders import load
from ragkit.loaders.pdf.viewer.highlights import find_rectangles


def drawn(*pages):
    """Each page is a function that draws on a canvas, in Helvetica of 10 points."""
    canvas = Canvas(file := io.BytesIO(), pagesize=(612, 792))
    for draw in pages:
        canvas.setFont("Helvetica", 10)
        draw(canvas)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def read(*pages):
    return load(drawn(*pages), source="a.pdf")


def grids(document):
    return [[[cell.text for cell in row] for row in document.cells(it)] for it in document.tables]


def columns(rows, edges=(300, 380, 460), top=700):
    """Draws labels on the left, and the other cells aligned on the right at `edges`."""

    def draw(canvas):
        for number, (label, *cells) in enumerate(rows):
            canvas.drawString(72, top - 14 * number, label)
            for edge, cell in zip(edges, cells, strict=False):
                canvas.drawRightString(edge, top - 14 * number, cell)

    return draw


def statement(canvas):
    canvas.drawString(72, 750, "Statement of Income")
    canvas.drawString(72, 736, "(In millions, except per share data)")
    canvas.drawCentredString(355, 714, "Year ended June 30,")
    canvas.line(290, 711, 420, 711)
    rows = [
        ("", "2024", "2023"),
        ("Net sales", "9,583", "8,104"),
        ("Costs:",),
        ("Research, development and",),
        ("related expenses", "(1,862", "(1,994"),
        ("Impairment", "", "271"),
        ("Net income", "7,721", "5,839"),
    ]
    columns(rows, (340, 420))(canvas)
    for edge in (340, 420):
        canvas.drawString(edge - 52, 686, "$")
        canvas.drawString(edge + 5, 644, ")")
    canvas.drawString(72, 590, "The notes on the pages that follow are a part of these statements.")


def test_statement_has_each_figure_under_its_year():
    document = read(statement)
    assert grids(document) == [
        [
            ["", "Year ended June 30,", "Year ended June 30,"],
            ["", "2024", "2023"],
            ["Net sales", "$9,583", "$8,104"],
            ["Costs:", "", ""],
            ["Research, development and related expenses", "(1,862)", "(1,994)"],
            ["Impairment", "", "271"],
            ["Net income", "7,721", "5,839"],
        ]
    ]
    (table,) = document.tables
    assert (table.header_rows, table.caption) == (2, "Statement of Income")
    assert table.unit == "In millions, except per share data"
    assert document.text.endswith(
        "5,839\nThe notes on the pages that follow are a part of these statements."
    )


def test_cell_is_found_on_the_picture_of_its_page():
    text = load(data := drawn(statement), source="a.pdf").text
    (box,) = find_rectangles(data, 1, text, start := text.index("271"), start + 3)
    assert (box.left + box.width) * 612 == pytest.approx(420, abs=1)
    assert (1 - box.top - box.height / 2) * 792 == pytest.approx(633, abs=3)


ACCOUNT = [
    ["Details", "Paid out", "Paid in"],
    ["Harbour Ltd", "300.00", ""],
    ["Mill Lane", "", "120.00"],
    ["Oak & Co", "45.00", ""],
]


@pytest.mark.parametrize("ruled", [False, True])
def test_empty_cell_keeps_its_place(ruled):
    def draw(canvas):
        columns(ACCOUNT)(canvas)
        if ruled:
            canvas.grid([68, 200, 304, 384], [711 - 14 * n for n in range(5)])

    assert grids(read(draw)) == [ACCOUNT]


def test_table_runs_on_over_pages_past_a_running_footer():
    def page(rows, number):
        def draw(canvas):
            columns(rows)(canvas)
            canvas.drawString(72, 40, f"Harbour Bank | Page {number}")

        return draw

    rows = [[f"Shop {n}", f"{n}.50", f"{n}.75"] for n in range(12)]
    document = read(page([ACCOUNT[0], *rows[:4]], 1), page(rows[4:8], 2), page(rows[8:], 3))
    assert grids(document) == [[ACCOUNT[0], *rows]]
    assert document.page_at(document.text.index("Shop 9")) == 3
    assert "Harbour Bank" in document.text


@pytest.mark.parametrize(
    "rows",
    [
        [("Preface", "1"), ("Getting started", "4"), ("Boats and fees", "9"), ("Index", "31")],
        [(f"Harbour {n} " + ". " * 30, f"{40 - n}") for n in range(6)],
        [("x <- 1", "", "# first"), ("y <- 22", "", "# second"), ("z <- 3", "", "# third")],
    ],
    ids=["contents", "index", "code"],
)
def test_what_only_stands_in_columns_is_no_table(rows):
    assert read(columns(rows)).tables == ()


def test_labels_of_a_chart_are_no_table():
    def draw(canvas):
        columns([(f"{50 - 10 * n}", f"0.{5 - n}") for n in range(5)])(canvas)
        canvas.lines([(100, 645, 180, 690), (180, 690, 270, 660)])

    assert read(draw).tables == ()


def test_lists_that_a_rule_parts_are_read_one_after_the_other():
    def draw(canvas):
        canvas.line(310, 715, 310, 650)
        for n, (left, right) in enumerate([("Soup", "Pie"), ("Bread", "Stew"), ("Olives", "Rice")]):
            for x, text in ((72, left), (250, f"{n + 3}"), (330, right), (500, f"{n + 12}")):
                canvas.drawString(x, 700 - 14 * n, text)

    assert read(draw).text == "Soup 3\nBread 4\nOlives 5\nPie 12\nStew 13\nRice 14"


def runs(*parts):
    """Draws one line. A part that is a pair is set small, and raised by its number of points."""

    def draw(canvas):
        line = canvas.beginText(72, 700)
        for part in parts:
            text, rise = (part, None) if isinstance(part, str) else part
            line.setFont("Helvetica", 10 if rise is None else 6)
            line.setRise(rise or 0)
            line.textOut(text)
        canvas.drawText(line)

    return draw


@pytest.mark.parametrize(
    ("parts", "text"),
    [
        (["It costs $450", ("2", 4), " a year."], "It costs $450^2 a year."),
        (["About 10", ("-6", 4), " grams."], "About 10^-6 grams."),
        (["A board 1", ("1", 4), "/", ("2", 0), " inches thick."], "A board 1 1/2 inches thick."),
        (["On the 21", ("st", 4), " of May."], "On the 21st of May."),
        (["Pure H", ("2", -2), "O only."], "Pure H2O only."),
    ],
)
def test_raised_marks_and_fractions(parts, text):
    assert read(runs(*parts)).text == text


@pytest.mark.parametrize(
    ("y", "text"), [(703, "~~Sixty~~ Thirty days"), (698.5, "Sixty Thirty days")]
)
def test_struck_words_are_marked_and_underlined_ones_are_not(y, text):
    def draw(canvas):
        canvas.drawString(72, 700, "Sixty Thirty days")
        canvas.line(72, y, 72 + canvas.stringWidth("Sixty"), y)

    assert read(draw).text == text


def test_drawn_tick_boxes():
    def draw(canvas):
        for x, text in ((72, "Pets?"), (134, "Yes"), (184, "No")):
            canvas.drawString(x, 700, text)
        canvas.rect(120, 699, 9, 9)
        canvas.rect(170, 699, 9, 9)
        canvas.lines([(170, 699, 179, 708), (170, 708, 179, 699)])

    assert read(draw).text == "Pets? ☐ Yes ☒ No"


@pytest.mark.parametrize(
    ("before", "after", "word"),
    [
        ("long-", "standing", "longstanding"),
        ("fixed-", "price", "fixed-price"),
        ("AB-", "1200", "AB-1200"),
        ("contrac-", "tor", "contractor"),
        ("under-", "stand", "understand"),
    ],
)
def test_hyphen_at_a_line_end_stays_if_it_is_the_words_own(before, after, word):
    assert (
        read(columns([(f"It is the {before}",), (f"{after} one.",)])).text
        == f"It is the {word} one."
    )


def test_line_numbers_in_the_margin_are_left_out():
    lines = ["and so the witness waited for", "20 minutes at the gate while"] * 5

    def draw(canvas):
        for number, line in enumerate(lines, 1):
            canvas.drawRightString(50, 700 - 20 * number, str(number))
            canvas.drawString(72, 700 - 20 * number, line)

    assert read(draw).text.split("\n") == lines


def test_headings_come_from_the_type_where_there_is_no_outline():
    def draw(canvas):
        body = ("Helvetica", 10, "The harbour office opens at seven and closes at dusk.")
        lines = [("Helvetica", 16, "Harbour"), body, ("Helvetica-Bold", 10, "Fees"), body, body]
        for number, (font, size, text) in enumerate(lines):
            canvas.setFont(font, size)
            canvas.drawString(72, 700 - 24 * number, text)

    document = read(draw)
    assert document.headings_at(len(document.text) - 1) == ("Harbour", "Fees")


def picture_of(draw, box):
    pytest.importorskip("PIL")
    import pypdfium2

    page = pypdfium2.PdfDocument(drawn(draw))[0]
    return ImageReader(page.render(2.5).to_pil().crop([2.5 * side for side in box]))


@pytest.fixture
def stamped():
    stamp = picture_of(lambda canvas: canvas.drawString(72, 700, "PAID 12 MAY"), (65, 78, 145, 100))

    def draw(canvas):
        canvas.drawString(72, 700, "Invoice for the repair of the roof.")
        canvas.drawImage(stamp, 300, 500, 200, 55)

    return draw


def test_picture_on_a_page_of_text_gets_a_warning_without_ocr(stamped, monkeypatch):
    monkeypatch.setattr("ragkit.loaders.ocr.is_installed", lambda: False)
    assert "pictures amid the text on page 1" in read(stamped).warnings[0]


def test_picture_on_a_page_of_text_is_read_by_ocr(stamped):
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    assert read(stamped).text == "Invoice for the repair of the roof.\nPAID 12 MAY"


def test_scanned_table_keeps_its_empty_cells():
    pytest.importorskip("rapidocr", reason="needs the ocr extra")
    scan = picture_of(columns(ACCOUNT), (0, 0, 612, 792))
    assert grids(read(lambda canvas: canvas.drawImage(scan, 0, 0, 612, 792))) == [ACCOUNT]


def test_income_statement_of_a_real_filing(public_data):
    document = load(public_data / "financebench" / "pdfs" / "3M_2022_10K.pdf")
    table = next(it for it in document.tables if document.page_at(it.start) == 48)
    rows = [[cell.text for cell in row] for row in document.cells(table)]
    assert rows[table.header_rows - 1][1:] == ["2022", "2021", "2020"]
    assert ["Net sales", "$34,229", "$35,355", "$32,184"] in rows
    assert table.unit.startswith("Millions")


def test_a_header_in_fake_bold_is_read_once():
    rows = [
        ("Details", "Paid out", "Paid in", "Balance"),
        ("Rent", "900.00", "", "1,100.00"),
        ("Salary", "", "2,400.00", "3,500.00"),
        ("Groceries", "62.10", "", "3,437.90"),
    ]

    def with_fake_bold(canvas):
        columns(rows)(canvas)
        canvas.translate(0.3, 0)
        columns(rows[:1])(canvas)

    document = read(with_fake_bold)
    assert grids(document) == [[list(row) for row in rows]]
    assert document.text.count("Details") == 1
