import io
import random
import textwrap

import numpy as np
import pypdf
import pytest
from kit import PICTURE, pdf
from PIL import Image
from pypdf.generic import DecodedStreamObject, NameObject, RectangleObject
from reportlab.pdfgen.canvas import Canvas

from ragkit.core.sentences import sentence_spans
from ragkit.loaders import PdfLoader, load
from ragkit.loaders.limits import LoadOptions, using_options
from ragkit.loaders.pdf.viewer.highlights import find_rectangles
from ragkit.loaders.pdf.viewer.rendering import render_page

LEFT = textwrap.wrap(
    "The harbour office opens at seven and closes when the last boat of the day has come in. "
    "Every skipper must report the size of the catch before it is landed on the quay, and the "
    "clerk enters it in a book that anyone may read.",
    30,
)
RIGHT = textwrap.wrap(
    "Boats from other ports pay a small fee for each night that they lie at the pier, and may "
    "take on water and ice at the price that the local crews pay. In a storm the fee is waived "
    "and the inner basin is open to all who ask.",
    30,
)


def drawn(*pages, turn=0, rotation=0):
    """A page is (x, row, text) in the order of drawing. What stands between * is red."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(700, 800))
    for page in pages:
        canvas.setPageRotation(rotation)
        canvas.translate(350, 350)
        canvas.rotate(turn)
        for x, row, text in page:
            line = canvas.beginText(x - 300, 300 - 14 * row)
            for index, part in enumerate(text.split("*")):
                line.setFillColorRGB(index % 2, 0, 0)
                line.textOut(part)
            canvas.drawText(line)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def edited(data, *, crop=None, meanings=None):
    """`meanings` makes each letter's glyph stand for other text."""
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    if crop:
        writer.pages[0].cropbox = RectangleObject(crop)
    if meanings:
        pairs = (f"<{ord(k):02x}> <{v.encode('utf-16-be').hex()}>" for k, v in meanings.items())
        table = DecodedStreamObject()
        table.set_data(f"{len(meanings)} beginbfchar\n{' '.join(pairs)}\nendbfchar".encode())
        font = writer.pages[0]["/Resources"]["/Font"]["/F1"]
        font[NameObject("/ToUnicode")] = writer._add_object(table)
    writer.write(file)
    return file.getvalue()


def rectangles_of(data, quote, *, page=1, skip=0, engine="pdfium"):
    document = PdfLoader(engine)(data, "a.pdf")
    text = document.text[document.pages[page - 1].start : document.pages[page - 1].end]
    start = -1
    for _ in range(skip + 1):
        start = text.index(quote, start + 1)
    return find_rectangles(data, page, text, start, start + len(quote))


def assert_covers_only_the_red(data, quote, *, page=1, **options):
    """Goes by the picture's pixels, so it owes nothing to PDFium's boxes."""
    rectangles = rectangles_of(data, quote, page=page, **options)
    pixels = np.asarray(Image.open(io.BytesIO(render_page(data, page))))
    inked, covered = pixels[..., 1] < 100, np.zeros(pixels.shape[:2], bool)
    height, width = covered.shape
    for it in rectangles:
        rows = slice(round(it.top * height), round((it.top + it.height) * height))
        covered[rows, round(it.left * width) : round((it.left + it.width) * width)] = True
    red = inked & (pixels[..., 0] > 200)
    assert covered[red].mean() > 0.98
    assert red[covered & inked].mean() > 0.98
    return rectangles


def test_a_quote_gets_a_rectangle_for_each_of_its_lines():
    data = drawn([(0, 0, "We open at seven. *Boats pay a*"), (0, 1, "*small fee.* Ice is free.")])
    assert len(assert_covers_only_the_red(data, "Boats pay a\nsmall fee.")) == 2


@pytest.mark.parametrize("which", range(3))
def test_of_equal_words_the_cited_ones_are_marked(which):
    lines = ["*No fee is due.*" if row == which else "No fee is due." for row in range(3)]
    data = drawn([(0, row, line) for row, line in enumerate(lines)])
    assert_covers_only_the_red(data, "No fee is due.", skip=which)


def test_a_quote_keeps_to_its_column_when_the_page_is_drawn_across():
    right = [f"*{line}*" if row in (2, 3) else line for row, line in enumerate(RIGHT)]
    rows = enumerate(zip(LEFT, right, strict=False))
    data = drawn([(300 * side, row, pair[side]) for row, pair in rows for side in (0, 1)])
    assert_covers_only_the_red(data, "\n".join(RIGHT[2:4]))


def test_a_cell_is_told_from_its_equals_in_a_table_drawn_by_columns():
    columns = [[f"0{n}/05/2024" for n in range(1, 8)], list("ABCDEFG"), ["250"] * 7]
    columns[2][4] = "*250*"
    cells = [(150 * x, y, it) for x, column in enumerate(columns) for y, it in enumerate(column)]
    assert_covers_only_the_red(drawn(cells), "250", skip=4)


def test_a_word_that_was_broken_is_marked_on_both_lines():
    data = drawn([(0, 0, "Report to the *har-*"), (0, 1, "*bourmaster* at once.")])
    assert len(assert_covers_only_the_red(data, "harbourmaster")) == 2


def test_ligatures_and_letters_beyond_sixteen_bits_shift_nothing():
    data = drawn([(0, 0, "Z Z The oXce. *The Yrst Z Yne* is small.")])
    data = edited(data, meanings={"X": "ﬃ", "Y": "ﬁ", "Z": "𝑥"})
    assert_covers_only_the_red(data, "The first 𝑥 fine")


def test_right_to_left_text_is_marked_where_it_stands():
    data = drawn([(0, 0, "abc dea *bcd 125 eab* cde"), (0, 1, "cab bad dab ace")])
    data = edited(data, meanings=dict(zip("abcde", "אבגדה", strict=True)))
    assert_covers_only_the_red(data, "באה 125 דגב")


def test_a_running_header_is_not_taken_for_the_title_that_it_repeats():
    header = (0, -9, "Harbour rules")
    pages = [
        [header, (0, 0, line), (0, 1, other)] for line, other in zip(LEFT, RIGHT, strict=False)
    ]
    pages[2] = [header, (0, 0, "*Harbour rules*"), (0, 1, "Ice is free.")]
    data = drawn(*pages)
    assert "\n\nHarbour rules\nIce is free." in PdfLoader()(data, "a.pdf").text
    assert_covers_only_the_red(data, "Harbour rules", page=3)


def test_an_entry_after_dot_leaders_is_marked():
    entries = ["Fees", "Ice and water", "*Storms*", "Wrecks"]
    data = drawn([(0, row, f"{it} {'. ' * 30}{row + 7}") for row, it in enumerate(entries)])
    assert_covers_only_the_red(data, "Storms")


def test_a_line_that_begins_with_a_footnotes_mark_is_marked():
    file = io.BytesIO()
    canvas = Canvas(file)
    line = canvas.beginText(72, 500)
    for size, rise, words in ((7, 5, "1"), (11, 0, " Ice is free in winter.")):
        line.setFont("Helvetica", size)
        line.setRise(rise)
        line.setFillColorRGB(not rise, 0, 0)
        line.textOut(words)
    canvas.drawText(line)
    canvas.save()
    assert_covers_only_the_red(file.getvalue(), "Ice is free in winter.")


@pytest.mark.parametrize(("rotation", "turn"), [(90, 0), (180, 0), (270, 0), (90, 90), (0, 270)])
def test_turned_and_cropped_pages_are_marked_as_they_are_shown(rotation, turn):
    lines = [(0, 0, "We open at seven."), (0, 1, "Boats pay *a small fee* a night.")]
    data = edited(drawn(lines, rotation=rotation, turn=turn), crop=(20, 35, 690, 680))
    assert_covers_only_the_red(data, "a small fee")


def test_text_that_pypdf_read_is_placed_too():
    data = drawn([(0, 0, "We open at seven."), (0, 1, "Boats pay *a small fee* a night.")])
    assert_covers_only_the_red(data, "a small fee", engine="pypdf")


def test_words_that_are_cropped_away_are_not_read():
    data = edited(drawn([(0, 0, "Shown here."), (0, 30, "Cut off.")]), crop=(0, 400, 700, 800))
    assert rectangles_of(data, "Shown here.")
    assert load(data, source="a.pdf").text == "Shown here."


def test_words_that_the_page_does_not_hold_as_text_get_no_rectangles():
    assert find_rectangles(pdf(PICTURE), 1, "Read by OCR.", 0, 12) == []
    text = "Boats pay a fee. Filled in: forty euros a night"
    assert find_rectangles(pdf("Boats pay a fee."), 1, text, 0, len(text)) == []


@pytest.mark.parametrize("name", ["three-column-federal-register", "latex-columns-table", "arabic"])
def test_the_sentences_of_real_files_are_placed(public_data, name):
    data = (public_data / "files" / f"pdf-{name}.pdf").read_bytes()
    with using_options(LoadOptions(ocr=False)):
        document = PdfLoader()(data, name)
    text = document.text[: document.pages[0].end]
    for span in random.Random(0).sample(list(sentence_spans(text)), 4):
        assert find_rectangles(data, 1, text, *span), text[slice(*span)]
