import io

import pytest
from kit import PICTURE, pdf, python
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from ragkit import LoadError
from ragkit.loaders import PdfLoader, ocr
from ragkit.loaders.image import ImageLoader
from ragkit.loaders.limits import FileLimitError, LoadOptions, using_options
from ragkit.loaders.pdf.lines import Line

needs_extra = pytest.mark.skipif(not ocr.is_installed(), reason="needs the ocr extra")
WORDS = "The ferry leaves at noon\nTickets cost 12 euros"


def picture(text=WORDS, mode="L", paper="white"):
    image = Image.new(mode, (420, 300), paper)
    ImageDraw.Draw(image).text((20, 40), text, "black", ImageFont.load_default(30), spacing=16)
    return image


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def scan(image, stamp="", **options):
    """A page of text, and then one that is only this image."""
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=image.size, **options)
    canvas.drawString(20, 150, "Cover")
    canvas.showPage()
    canvas.drawImage(ImageReader(image), 0, 0, *image.size)
    canvas.drawString(20, 5, stamp)
    canvas.save()
    return file.getvalue()


@pytest.fixture
def shown(monkeypatch):
    """The pictures that reach OCR, which finds one line in each and cannot make out another."""
    pictures = []

    def read(grey, source):
        pictures.append(grey)
        return ocr.OcrResult([Line(f"Picture {len(pictures)}")], illegible=1)

    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    monkeypatch.setattr(ocr, "recognize", read)
    return pictures


@needs_extra
def test_scanned_page_is_read_under_its_own_number(monkeypatch):
    monkeypatch.setattr(ocr, "PICTURE_SIDE", 700)
    with using_options(LoadOptions(passwords=["sesame"])):
        document = PdfLoader()(scan(picture(), encrypt="sesame"), "a.pdf")
    assert document.text == f"Cover\n\n{WORDS}"
    assert document.page_at(document.text.index("ferry")) == 2
    assert (document.warnings, document.metadata.get("needs_ocr")) == ((), None)


@needs_extra
@pytest.mark.parametrize("degrees", [3, 90, 180])
def test_image_is_read_however_it_lies(degrees):
    turned = picture().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")
    assert ImageLoader()(saved(turned), "a.png").text == WORDS


@needs_extra
def test_narrow_strip_is_read():
    assert ImageLoader()(saved(picture().crop((0, 36, 420, 80))), "a.png").text in WORDS.split("\n")


@needs_extra
def test_picture_without_words_is_no_empty_success(monkeypatch):
    monkeypatch.setattr(ocr, "PICTURE_SIDE", 700)
    with pytest.raises(LoadError, match=r"OCR found no text in a\.pdf"):
        PdfLoader()(pdf(PICTURE), "a.pdf")


def test_text_and_blank_pages_do_not_even_import_it(tmp_path):
    (tmp_path / "a.pdf").write_bytes(scan(Image.new("L", (420, 300), 245)))
    program = "import sys; from ragkit.loaders import load; d = load('a.pdf')"
    done = python(
        "-c", f"{program}; print(d.text, d.warnings, 'rapidocr' in sys.modules)", cwd=tmp_path
    )
    assert done.stdout.split() == ["Cover", "()", "False"], done.stderr


@pytest.mark.parametrize("engine", ["pdfium", "pypdf"])
def test_lines_that_cannot_be_made_out_are_reported(shown, engine):
    document = PdfLoader(engine)(scan(picture()), "a.pdf")
    assert document.text == "Cover\n\nPicture 1"
    assert document.warnings == ("OCR could not make out 1 of the lines on page 2 of a.pdf.",)


def test_stamp_in_the_margin_does_not_hide_a_scan(shown):
    assert "Picture 1" in PdfLoader()(scan(picture(), stamp="Filed 3 May"), "a.pdf").text


@pytest.mark.parametrize(
    ("kind", "image"),
    [
        *((kind, picture()) for kind in ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "GIF")),
        ("PNG", picture(mode="RGBA", paper=(0, 0, 0, 0))),
        ("TIFF", picture().convert("I").point(lambda v: v * 200 + 5000).convert("I;16")),
        ("TIFF", picture().convert("1")),
        ("JPEG", picture().convert("CMYK")),
    ],
)
def test_every_kind_of_image_reaches_ocr_as_dark_on_light(shown, kind, image):
    assert ImageLoader()(saved(image, kind), "a").text == "Picture 1"
    assert shown[0].min() < 60
    assert shown[0].mean() > 230


def test_photo_is_turned_as_its_exif_says(shown):
    exif = Image.Exif()
    exif[0x0112] = 6
    ImageLoader()(saved(picture().rotate(90, expand=True), "JPEG", exif=exif), "a.jpg")
    height, width = shown[0].shape
    assert height < width
    assert shown[0][: height // 2].min() < 60 < shown[0][height // 2 :].min()


def test_tiff_frames_are_pages_and_blank_ones_get_no_ocr(shown):
    data = saved(picture(), "TIFF", save_all=True, append_images=[picture(""), picture()])
    document = ImageLoader()(data, "fax.tif")
    assert document.page_at(document.text.index("Picture 2")) == 3


def test_animation_says_that_one_frame_was_read(shown):
    data = saved(picture(), "GIF", save_all=True, append_images=[picture("Next")])
    assert "only its first frame" in ImageLoader()(data, "a.gif").warnings[0]
    assert len(shown) == 1


def test_too_many_pixels_are_refused(shown):
    with pytest.raises(FileLimitError, match=r"a\.png has too many pixels.*1 million"):
        ImageLoader(megapixels=1)(saved(Image.new("1", (1001, 1000))), "a.png")


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"", r"a\.png is damaged"),
        (saved(picture())[:400], r"a\.png is damaged"),
        (saved(picture("")), r"no text in a\.png"),
    ],
    ids=["empty", "cut short", "blank"],
)
def test_bad_image_gives_its_reason(shown, data, reason):
    with pytest.raises(LoadError, match=reason):
        ImageLoader()(data, "a.png")


def test_quick_sync_leaves_an_image_for_later(shown):
    with (
        using_options(LoadOptions(ocr=False)),
        pytest.raises(LoadError, match="`ragkit index` reads it"),
    ):
        ImageLoader()(saved(picture()), "a.png")
