import io

import pytest
from kit import pdf
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from ragkit.loaders.pdf.viewer.rendering import render_page


def picture(data, number=1):
    return Image.open(io.BytesIO(render_page(data, number)), formats=["PNG"])


@pytest.mark.parametrize(
    ("points", "pixels"),
    [((600, 800), (1500, 2000)), ((14400, 7200), (2000, 1000)), ((3, 14400), (1, 2000))],
)
def test_the_longer_side_is_bounded_whatever_the_pages_size(points, pixels):
    assert picture(pdf("Fees", pagesize=points)).size == pixels


def test_the_numbered_page_is_drawn_in_its_colours():
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=(333, 500))
    for colour in ((0, 0, 1), (1, 0, 0)):
        canvas.setFillColorRGB(*colour)
        canvas.rect(0, 250, 333, 250, stroke=0, fill=1)
        canvas.showPage()
    canvas.save()
    second = picture(file.getvalue(), 2)
    assert second.getpixel((600, 500)) == (255, 0, 0)
    assert second.getpixel((600, 1500)) == (255, 255, 255)


def test_what_was_filled_into_a_form_is_drawn():
    def form(value):
        file = io.BytesIO()
        canvas = Canvas(file)
        canvas.acroForm.textfield(name="Name", value=value, x=72, y=500)
        canvas.showPage()
        canvas.save()
        return render_page(file.getvalue(), 1)

    assert form("Mei") != form("")
