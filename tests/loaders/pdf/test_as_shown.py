"""What a person sees is read in its place, and what is hidden is left out with a warning."""

import io
import random
import textwrap

import pypdf
import pytest
from PIL import Image, ImageDraw
from pypdf.annotations import FreeText, Rectangle
from pypdf.generic import ArrayObject, DictionaryObject, NameObject, NumberObject
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from ragkit.loaders import PdfLoader
from ragkit.loaders.limits import LoadOptions, using_options
from ragkit.loaders.pdf.viewer.highlights import find_rectangles

WORDS = (
    "harbour office opens seven closes when last boat has come every skipper must report".split()
)
PROSE = " ".join(random.Random(0).choices(WORDS, k=150))
STOCK = [
    ["Item", "Size", "Price", "Stock"],
    ["Rake", "Large", "14.50", "12"],
    ["Spade", "Small", "22.00", "40"],
    ["Hoe", "Large", "11.25", "7"],
    ["Shears", "Small", "18.75", "19"],
    ["Trowel", "Large", "6.40", "55"],
]
WHITE, BLACK, NAVY = (1, 1, 1), (0, 0, 0), (0, 0, 0.4)


class Page(Canvas):
    """A canvas in Helvetica of 10 points."""

    def __init__(self):
        super().__init__(io.BytesIO(), pagesize=(612, 792))
        self.setFont("Helvetica", 10)

    def showPage(self):
        super().showPage()
        self.setFont("Helvetica", 10)

    def put(self, x, y, text, colour=BLACK, **options):
        self.saveState()
        self.setFillColorRGB(*colour)
        self.drawString(x, y, text, **options)
        self.restoreState()

    def box(self, x, y, width, colour, alpha=1):
        """Paints over the line whose baseline is at `y`."""
        self.saveState()
        self.setFillColorRGB(*colour, alpha)
        self.rect(x, y - 3, width, 13, stroke=0, fill=1)
        self.restoreState()

    def table(self, rows, top=700, edges=(72, 150, 230, 300)):
        for number, row in enumerate(rows):
            for x, cell in zip(edges, row, strict=False):
                self.put(x, top - 16 * number, cell)

    def turned(self, x, y, text, angle, size):
        self.saveState()
        self.translate(x, y)
        self.rotate(angle)
        self.setFontSize(size)
        self.put(0, 0, text, (0.8, 0.8, 0.8))
        self.restoreState()


@pytest.fixture
def page():
    return Page()


def read(page, edit=None, engine="pdfium"):
    data = page.getpdfdata()
    if edit:
        writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
        edit(writer)
        writer.write(file)
        data = file.getvalue()
    with using_options(LoadOptions(ocr=False)):
        return PdfLoader(engine)(data, "a.pdf")


def grids(document):
    return [[[cell.text for cell in row] for row in document.cells(it)] for it in document.tables]


def warns_of_hidden_text(document):
    return any(
        "a.pdf has text that is hidden or covered on page 1" in it for it in document.warnings
    )


def picture(colour):
    return ImageReader(Image.new("RGB", (8, 8), colour))


def clipped(page, x, y, text):
    page.saveState()
    path = page.beginPath()
    path.rect(0, 0, 20, 20)
    page.clipPath(path, stroke=0)
    page.put(x, y, text)
    page.restoreState()


def tiny(page, x, y, text):
    page.setFontSize(0.5)
    page.put(x, y, text)
    page.setFontSize(10)


HIDDEN = {
    "white": lambda page, *at: page.put(*at, WHITE),
    "nearly white": lambda page, *at: page.put(*at, (0.99, 0.99, 0.99)),
    "clear": lambda page, *at: page.put(*at, (0, 0, 0, 0)),
    "not painted": lambda page, *at: page.put(*at, mode=3),
    "as its ground": lambda page, x, y, it: (page.box(x, y, 60, NAVY), page.put(x, y, it, NAVY)),
    "under white": lambda page, x, y, it: (page.put(x, y, it), page.box(x - 1, y, 60, WHITE)),
    "under black": lambda page, x, y, it: (page.put(x, y, it), page.box(x - 1, y, 60, BLACK)),
    "under a picture": lambda page, x, y, it: (
        page.put(x, y, it),
        page.drawImage(picture("white"), x - 1, y - 3, 60, 13),
    ),
    "clipped": clipped,
    "tiny": tiny,
}
SHOWN = {
    "plain": lambda page, *at: page.put(*at),
    "pale": lambda page, *at: page.put(*at, (0.9, 0.9, 0.9)),
    "white on navy": lambda page, x, y, it: (page.box(x, y, 60, NAVY), page.put(x, y, it, WHITE)),
    "white on a picture": lambda page, x, y, it: (
        page.drawImage(picture("navy"), x - 1, y - 3, 60, 13),
        page.put(x, y, it, WHITE),
    ),
    "marked": lambda page, x, y, it: (page.put(x, y, it), page.box(x, y, 60, (1, 1, 0), 0.4)),
    "over a white copy": lambda page, *at: (page.put(*at, WHITE), page.put(*at)),
    "written again": lambda page, *at: (HIDDEN["under white"](page, *at), page.put(*at)),
}


@pytest.mark.parametrize("kind", [*HIDDEN, *SHOWN])
def test_word_is_read_only_if_it_can_be_seen(page, kind):
    page.put(72, 700, "Prices")
    (HIDDEN | SHOWN)[kind](page, 72, 680, "Forty")
    document = read(page)
    assert document.text == ("Prices" if kind in HIDDEN else "Prices\nForty")
    if kind not in ("over a white copy", "written again"):
        assert warns_of_hidden_text(document) == (kind in HIDDEN)


@pytest.mark.parametrize(("size", "scale", "is_seen"), [(1, 1, False), (3, 1, True), (1, 10, True)])
def test_word_within_a_line_is_read_unless_it_is_tiny(page, size, scale, is_seen):
    page.put(72, 700, "The fee is")
    page.translate(119, 700)
    page.scale(scale, scale)
    page.setFontSize(size)
    page.put(0, 0, "seven")
    document = read(page)
    assert document.text == ("The fee is seven" if is_seen else "The fee is")
    assert warns_of_hidden_text(document) != is_seen


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_hidden_and_shown_words_gives_the_shown_ones(page, seed):
    chance, shown = random.Random(seed), []
    for row, word in enumerate(chance.sample(WORDS, len(WORDS))):
        kind = chance.choice([*HIDDEN, *SHOWN, "plain", "plain"])
        (HIDDEN | SHOWN)[kind](page, 72 + chance.random() * 4, 700 - 20.3 * row, word)
        shown += [word] * (kind in SHOWN)
    turn = 90 * (seed % 4)
    assert read(page, lambda writer: writer.pages[0].rotate(turn)).text.split() == shown


@pytest.mark.parametrize("at_once", [False, True])
@pytest.mark.parametrize("new", ["145", "125", "350"])
def test_correction_takes_the_place_of_what_it_covers(page, new, at_once):
    def correct():
        x = 72 + page.stringWidth("The fee is ")
        page.box(x - 0.5, 700, page.stringWidth("120") + 1, WHITE)
        page.put(x, 700, new)

    page.put(72, 700, "The fee is 120 euros.")
    for step in (correct, lambda: page.put(72, 686, "Pay it in March."))[:: 1 if at_once else -1]:
        step()
    assert read(page).text == f"The fee is {new} euros.\nPay it in March."


def test_covered_text_is_not_taken_for_the_marked_text_in_its_place(page):
    HIDDEN["under white"](page, 72, 700, "Old terms")
    SHOWN["marked"](page, 72, 700, "New rules")
    assert read(page).text == "New rules"


@pytest.mark.parametrize("is_scan", [False, True])
def test_text_under_a_large_picture_is_read_only_if_the_picture_shows_it(page, is_scan):
    image = Image.frombytes("L", (600, 600), random.Random(0).randbytes(360_000))
    if is_scan:
        image = Image.new("L", (600, 600), 240)
        ImageDraw.Draw(image).text((72, 100), "The fee is nine euros.", fill=90, anchor="ls")
    page.put(72, 600, "The fee is nine euros.")
    page.drawImage(ImageReader(image), 0, 100, 600, 600)
    page.put(72, 80, "Pay in March.")
    document = read(page)
    assert ("nine" in document.text, warns_of_hidden_text(document)) == (is_scan, not is_scan)


def spaced(page, x, y, text, spacing):
    """Draws each letter on its own and no spaces, as Chromium does."""
    for letter in text:
        page.put(x, y, letter.strip())
        x += page.stringWidth(letter) + spacing


@pytest.mark.parametrize("spacing", [1.5, 2, 3, 5])
def test_letter_spaced_words_are_whole(page, spacing):
    spaced(page, 72, 700, "ANNUAL REPORT OF 2024", spacing)
    page.put(72, 680, "A B C D E")
    spaced(page, 72, 660, "Pick a b c d or e", 0)
    assert read(page).text == "ANNUAL REPORT OF 2024\nA B C D E\nPick a b c d or e"


def test_tight_gap_after_an_italic_f_is_a_space(page):
    words, x = "The chief of the office has proof that half left after noon".split(), 72
    page.setFont("Times-Italic", 10)
    for word in words:
        page.put(x, 700, word)
        x += page.stringWidth(word) + 1.3
    assert read(page).text.split() == words


def test_figures_that_stand_evenly_apart_are_no_number(page):
    spaced(page, 72, 700, "12345", 5)
    assert read(page).text == "1 2 3 4 5"


def test_box_that_a_viewer_drew_covers_text_too(page):
    page.put(72, 700, "The fee was 120 euros.")
    page.put(72, 680, "Pay in March.")
    box = Rectangle((70, 695, 200, 712), interior_color="ffffff")
    document = read(page, lambda writer: writer.add_annotation(0, box))
    assert (document.text, warns_of_hidden_text(document)) == ("Pay in March.", True)


@pytest.mark.parametrize(("state", "text"), [("/OFF", "Plan"), ("/ON", "Plan\nOld wall")])
def test_layer_is_read_only_if_it_is_on(page, state, text):
    def add_layer(writer):
        layer = DictionaryObject({NameObject("/Type"): NameObject("/OCG")})
        layers = ArrayObject([writer._add_object(layer)])
        default = DictionaryObject({NameObject(state): layers})
        writer.root_object[NameObject("/OCProperties")] = DictionaryObject(
            {NameObject("/OCGs"): layers, NameObject("/D"): default}
        )
        properties = DictionaryObject({NameObject("/L"): layers[0]})
        writer.pages[0]["/Resources"][NameObject("/Properties")] = properties

    page.put(72, 700, "Plan")
    page.addLiteral("/OC /L BDC")
    page.put(72, 680, "Old wall")
    page.addLiteral("EMC")
    assert read(page, add_layer).text == text


@pytest.mark.parametrize("under", [None, BLACK, WHITE])
def test_text_layer_of_a_scan_is_read(page, under):
    if under:
        page.put(72, 400, "Read by a scanner.", under)
    page.drawImage(picture("ivory"), 0, 0, 612, 792)
    if not under:
        page.put(72, 400, "Read by a scanner.", mode=3)
    document = read(page)
    assert (document.text, warns_of_hidden_text(document)) == ("Read by a scanner.", False)


def typed_on(text, box, flags=4):
    note = FreeText(text=text, rect=box)
    note[NameObject("/F")] = NumberObject(flags)
    return lambda writer: writer.add_annotation(0, note)


@pytest.mark.parametrize(
    ("box", "text"),
    [
        ((105, 694, 190, 712), "Name: Ilse Varga Flat: ________\nHand it in."),
        ((230, 690, 300, 714), "Name: ________________ Flat: Ilse Varga\nHand it in."),
        ((72, 660, 200, 680), "Name: ________________ Flat: ________\nIlse Varga\nHand it in."),
    ],
)
def test_typed_on_text_is_read_where_it_stands(page, box, text):
    page.put(72, 700, "Name: ________________ Flat: ________")
    page.put(72, 640, "Hand it in.")
    assert read(page, typed_on("Ilse\rVarga", box)).text == text


@pytest.mark.parametrize("engine", ["pdfium", "pypdf"])
@pytest.mark.parametrize("flags", [4, 2])
def test_typed_on_text_is_left_out_if_it_is_hidden(page, engine, flags):
    page.put(72, 700, "Name:")
    document = read(page, typed_on("Ilse", (105, 694, 190, 712), flags), engine)
    assert ("Ilse" in document.text, warns_of_hidden_text(document)) == (flags == 4, flags == 2)


def test_fields_stand_beside_their_labels(page):
    page.table([["Name:", "", "Town:"], [], ["", "Member", "Smoker"], [], ["Thank you."]])
    page.acroForm.textfield(name="b", value="Hull", x=262, y=695, width=70, height=16)
    page.acroForm.textfield(name="a", value="Ola Lind", x=105, y=695, width=110, height=16)
    page.acroForm.checkbox(name="c", checked=True, x=136, y=666, size=10)
    page.acroForm.checkbox(name="d", x=216, y=666, size=10)
    assert read(page).text == "Name: Ola Lind Town: Hull\n☒ Member ☐ Smoker\nThank you."


def test_fields_fill_the_cells_of_a_table(page):
    page.table(STOCK[:1])
    page.grid([68, 146, 226, 296, 360], [712 - 16 * n for n in range(4)])
    for number, row in enumerate(STOCK[1:3], 1):
        for x, cell in zip((68, 146, 226, 296), row, strict=True):
            place = {"x": x, "y": 696 - 16 * number, "width": 64, "height": 16}
            page.acroForm.textfield(name=f"{x}-{number}", value=cell, **place)
    assert grids(read(page)) == [STOCK[:3]]


@pytest.mark.parametrize("seed", range(6))
def test_values_drawn_last_follow_their_labels(page, seed):
    chance = random.Random(seed)
    pairs = [("Issued:", "2 May"), ("Customer:", "Ola Lind"), ("Paid by:", "card"), ("Total", "$5")]
    pairs = chance.sample(pairs, chance.randint(1, 3))
    closing = textwrap.wrap(PROSE, 70)[:3]
    page.table([[label] for label, _ in pairs] + [[line] for line in closing])
    page.table([[value] for _, value in pairs], edges=[chance.randint(125, 300)])
    assert read(page).text.replace(" |", "").split("\n") == [*map(" ".join, pairs), *closing]


def test_value_drawn_right_after_its_line_fills_its_blank(page):
    page.put(72, 700, "I, ______________, agree.")
    page.put(90, 701, "Ola Lind")
    assert read(page).text == "I, Ola Lind, agree."


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(("angle", "size"), [(0, 50), (20, 14), (30, 40), (45, 30), (-15, 36)])
def test_watermark_stays_out_of_a_table_and_is_kept_once(page, angle, size, is_first):
    for _ in range(2):
        steps = [
            lambda: page.table(STOCK),
            lambda: page.turned(90, 640, "ONLY A DRAFT", angle, size),
        ]
        for step in steps[:: -1 if is_first else 1]:
            step()
        page.showPage()
    document = read(page)
    assert grids(document) == [STOCK + STOCK[1:]]
    assert document.text.count("ONLY A DRAFT") == 1


def test_large_title_is_no_watermark(page):
    page.turned(72, 720, "Stock list", 0, 40)
    page.table(STOCK)
    assert read(page).text.startswith("Stock list\nItem")


@pytest.mark.parametrize("has_gridlines", [False, True])
def test_axis_of_a_chart_stays_out_of_the_table_beside_it(page, has_gridlines):
    page.table(STOCK)
    page.turned(350, 625, "Units in stock", 90, 10)
    page.lines([(385, 623, 385, 708), (385, 623, 520, 623)] * (not has_gridlines))
    for step in range(6):
        page.drawRightString(380, 620 + 16 * step, str(20 * step))
        page.lines([(385, 623 + 16 * step, 520, 623 + 16 * step)] * has_gridlines)
    if has_gridlines:
        page.rect(335, 600, 250, 120)
        page.put(535, 668, "Legend")
    document = read(page)
    assert grids(document) == [STOCK]
    assert "Units in stock" in document.text


@pytest.mark.parametrize("ruled", [False, True])
def test_column_that_falls_evenly_is_no_axis(page, ruled):
    rows = [["Points", "Grade"], *([str(90 - 10 * n), f"{n + 1}.5"] for n in range(5))]
    page.table(rows, edges=(72, 110))
    page.lines([(68, y, 200, y) for y in (712, 696, 616)])
    if ruled:
        page.grid([68, 104, 200], [712 - 16 * n for n in range(7)])
    assert grids(read(page)) == [rows]


@pytest.mark.parametrize("walls", [[], [146], [146, 226, 296]])
def test_frame_round_the_page_is_no_grid(page, walls):
    page.rect(68, 500, 400, 280)
    page.table([["Garden works", "", "", "12 May"], ["Mill Lane"], ["Hull"]], top=765)
    page.rect(120, 768, 60, 12)  # a form's box
    page.table(STOCK)
    page.lines([(68, y, 468, y) for y in (712, 696, 616)] + [(x, 712, x, 616) for x in walls])
    page.table([[line] for line in textwrap.wrap(PROSE, 70)[:3]], top=590)
    assert grids(read(page)) == [STOCK]


@pytest.mark.parametrize("ruled", [False, True])
def test_wrapped_names_that_stand_close_head_their_own_columns(page, ruled):
    names = [["Area"], ["Units", "sold"], ["Under 18", "years"], ["Aged", "18", "and over"]]
    body = [[name, f"1,20{n}", f"3{n}.5", f"4,10{n}.5"] for n, name in enumerate("ABCD")]
    for edge, name, *cells in zip((95, 200, 246, 291), names, *body, strict=True):
        for y, text in zip((700, 711, 722), reversed(name), strict=False):
            page.drawRightString(edge, y, text)
        for number, cell in enumerate(cells):
            page.drawRightString(edge, 684 - 14 * number, cell)
    if ruled:
        page.grid([68, 150, 295], [733, 696, 636])
    assert grids(read(page)) == [[[" ".join(name) for name in names], *body]]


@pytest.mark.parametrize("gap", [120, 135, 160, 280])
def test_words_set_close_together_are_parted(page, gap):
    lines = ["the chunk is all in it until a mill will fill it", "and it is the last of all"]
    for row, line in enumerate(lines):
        words = f" -{gap} ".join(f"({word})" for word in line.split())
        page.addLiteral(f"BT /F1 10 Tf 72 {700 - 14 * row} Td [{words}] TJ ET")
    assert read(page).text.split("\n") == lines


def test_running_header_in_fake_bold_is_kept_once(page):
    width = round(100 * page.stringWidth("Harbour rules")) - 30
    for number in range(1, 5):
        copies = f" {width} ".join(["(Harbour rules)"] * 3)
        page.addLiteral(f"BT /F1 10 Tf 72 760 Td [{copies} -40000 (Page {number})] TJ ET")
        page.table([[f"Boats pay {number} euros a night."], [f"Ice is free on day {number}."]])
        page.showPage()
    text = read(page).text
    assert (text.count("Harbour rules"), text.count("Page")) == (1, 1)


@pytest.mark.parametrize("step", [1, 2, 5])
@pytest.mark.parametrize("x", [60, 420])
@pytest.mark.parametrize("apart", [False, True])
def test_line_numbers_are_left_out_in_either_margin(page, x, step, apart):
    lines = textwrap.wrap(PROSE, 60)[:15]
    if apart:
        page.table([[line] for line in lines])
    for row, line in enumerate(lines):
        page.put(72, 700 - 16 * row, "" if apart else line)
        page.drawRightString(x, 700 - 16 * row, "" if (row + 1) % step else str(row + 41))
    assert read(page).text.split("\n") == lines


def test_numbers_of_footnotes_stay(page):
    for row, line in enumerate(textwrap.wrap(PROSE, 60)[:8]):
        page.setFontSize(6)
        page.put(66, 704 - 14 * row, str(row + 1))
        page.setFontSize(10)
        page.put(72, 700 - 14 * row, line)
    assert [line[0] for line in read(page).text.split("\n")] == list("12345678")


@pytest.mark.parametrize(
    "lists",
    [
        [[["Starters", ""], ["Soup", "6"], ["Bread", "4"], ["Olives", "3"]],
         [["Mains", ""], ["Pie", "14"], ["Stew", "16"], ["Rice", "12"]]],
        [[[title], *([f"- {it}"] for it in items.split())]
         for title, items in [("Given", "Soup Bread Tea Ice"), ("Extra", "Pie Stew Rice Wine")]],
    ],
    ids=["titles", "bullets"],
)  # fmt: skip
def test_lists_side_by_side_are_read_in_turn(page, lists):
    page.table(
        [[*left, *[""] * (2 - len(left)), *right] for left, right in zip(*lists, strict=True)]
    )
    assert read(page).text.split("\n") == [" ".join(it).strip() for side in lists for it in side]


def linked(page, y, before, label, address):
    page.put(72, y, f"{before}{label}, please.")
    x = 72 + page.stringWidth(before)
    page.linkURL(address, (x, y - 2, x + page.stringWidth(label), y + 9))


def test_address_follows_its_link_unless_it_is_printed(page):
    linked(page, 700, "Book at ", "the portal", "https://example.org/book")
    linked(page, 686, "Or see ", "example.org/help", "https://example.org/help")
    text = read(page).text
    assert text.split("\n") == [
        "Book at the portal (https://example.org/book), please.",
        "Or see example.org/help, please.",
    ]
    assert len(find_rectangles(page.getpdfdata(), 1, text, 0, text.index("\n"))) == 1


def test_address_is_written_in_its_cell(page):
    page.table(STOCK)
    page.linkURL("https://example.org/?id=1", (72, 682, 100, 693))
    assert grids(read(page))[0][1] == ["Rake (https://example.org/?id=1)", "Large", "14.50", "12"]


def test_font_that_gives_no_heights_still_makes_a_table(page):
    def flatten(writer):
        for font in writer.pages[0]["/Resources"]["/Font"].values():
            descriptor = font.get_object().get("/FontDescriptor", DictionaryObject()).get_object()
            descriptor.update({NameObject(it): NumberObject(0) for it in ("/Ascent", "/Descent")})

    registerFont(TTFont("Vera", "Vera.ttf"))
    page.setFont("Vera", 7)
    rows = [[cell.lower() for cell in row] for row in STOCK]
    for number, row in enumerate(rows):
        page.table([row], top=700 - 24 * number)
    assert grids(read(page, flatten)) == [rows]


def test_ligature_that_a_mark_spells_out_in_a_form_stays_in_its_word(page):
    page.beginForm("body")
    page.setFont("Helvetica", 10)
    page.addLiteral("BT 0 300 Td (The ) Tj /Span <</ActualText (fl)>> BDC (X) Tj EMC (ag ) Tj ET")
    page.endForm()
    page.translate(72, 100)
    page.scale(2, 2)
    page.addLiteral("1 0 0 1 0 -1 cm")
    page.doForm("body")
    page.resetTransforms()
    page.table(STOCK, top=660)
    document = read(page)
    assert (document.text.split("\n")[0], grids(document)) == ("The flag", [STOCK])
