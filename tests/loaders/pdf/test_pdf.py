import io

import pypdf
import pytest
from kit import PICTURE, pdf
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas

from ragkit import LoadError
from ragkit.loaders import PdfLoader, load, ocr
from ragkit.loaders.limits import LoadOptions, using_options
from ragkit.loaders.pdf import engines


@pytest.fixture(params=["pdfium", "pypdf"])
def read(request):
    return lambda data: PdfLoader(request.param)(data, "a.pdf")


def pages(document):
    return {page.number: document.text[page.start : page.end] for page in document.pages}


def test_page_numbers_stay_true_across_a_blank_page(read):
    document = read(pdf("One\nmore", "", "Three"))
    assert pages(document) == {1: "One\nmore", 2: "", 3: "Three"}
    assert document.page_at(document.text.index("Three")) == 3
    assert not document.warnings


def test_outline_gives_headings_at_their_lines(read):
    outline = [("Leave", 0, 1), ("Parental leave", 1, 1), ("Not printed", 0, 2)]
    document = read(
        pdf("1 Leave\nSee parental leave.\n1.1 Parental leave\nWeeks.", "End.", outline=outline)
    )
    assert [document.text[h.start : h.end] for h in document.headings] == [
        "1 Leave",
        "1.1 Parental leave",
        "",
    ]
    assert document.headings_at(document.text.index("Weeks")) == ("Leave", "Parental leave")
    assert document.headings_at(document.text.index("End")) == ("Not printed",)


def test_words_split_at_a_line_end_are_whole_and_dot_leaders_go():
    document = load(
        pdf("Open Ex-\ncel and cut-and-\npaste non-\nASCII.\nImports . . . . . . . . 3")
    )
    assert document.text == "Open Excel and cut-and-paste non-ASCII.\nImports … 3"


def test_name_broken_to_fill_a_line_is_whole():
    line = "Users can have libraries, which are named by the environment variable R_"
    assert load(pdf(f"{line}\nLIBS.\n_SHORT_\nNext")).text == f"{line}LIBS.\n_SHORT_\nNext"


def test_ruled_line_is_no_broken_name():
    assert load(pdf("_" * 64 + "\nName")).text == "_" * 64 + "\nName"


def test_turned_page_keeps_its_line_order(read):
    assert read(pdf("First line\nSecond line", rotation=90)).text == "First line\nSecond line"


def test_scan_is_never_an_empty_success(read, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(LoadError, match=r"a\.pdf.*needs OCR.*ragkit\[ocr\]"):
        read(pdf(PICTURE))
    document = read(pdf("Text", PICTURE))
    (warning,) = document.warnings
    assert "page 2" in warning
    assert "ragkit[ocr]" in warning
    assert "needs_ocr" not in document.metadata


def test_quick_sync_leaves_scans_for_later(read, monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: True)
    with using_options(LoadOptions(ocr=False)):
        with pytest.raises(LoadError, match=r"a\.pdf.*`ragkit index` reads it"):
            read(pdf(PICTURE))
        document = read(pdf("Text", PICTURE))
        assert "needs_ocr" not in read(pdf("Text", "")).metadata
    assert document.metadata["needs_ocr"] is True
    assert "page 2" in document.warnings[0]


def test_only_a_user_password_keeps_a_file_shut(read):
    with pytest.raises(LoadError, match=r"a\.pdf needs a password.*--password"):
        read(pdf("Secret", encrypt="sesame"))
    assert read(pdf("Open", encrypt=StandardEncryption("", ownerPassword="boss"))).text == "Open"


def test_each_password_is_tried_and_none_is_shown(read):
    owner_only = pdf("Open", encrypt=StandardEncryption("", ownerPassword="boss"))
    with using_options(LoadOptions(passwords=["barley", "sesame"])):
        assert read(pdf("Secret", encrypt="sesame")).text == "Secret"
        assert read(owner_only).text == "Open"
        with pytest.raises(LoadError, match=r"other than those given.*--password") as refusal:
            read(pdf("Secret", encrypt="wheat"))
    assert "barley" not in str(refusal.value)


def filled_form():
    file = io.BytesIO()
    canvas = Canvas(file)
    canvas.drawString(72, 700, "Cover")
    canvas.showPage()
    canvas.drawString(72, 700, "Application")
    form = canvas.acroForm
    form.textfield(name="f1", tooltip="First name:", value="Zoe", y=600)
    form.textfield(name="Left empty", y=560)
    form.textfield(name="PIN", value="4711", fieldFlags="password", y=520)
    form.checkbox(name="Member", checked=True, y=480)
    form.checkbox(name="Smoker", checked=False, y=440)
    form.choice(name="Country", value="de", options=[("Germany", "de"), ("France", "fr")], y=400)
    for height, size in enumerate(["Small", "Large"]):
        form.radio(name="Size", value=size, selected=size == "Large", y=300 + 40 * height)
    canvas.showPage()
    canvas.save()
    return file.getvalue()


def test_filled_values_are_on_their_page(read):
    assert pages(read(filled_form())) == {
        1: "Cover",
        2: "Application\nFirst name: Zoe\nMember: Yes\nCountry: Germany\nSize: Large",
    }


def test_form_merged_into_another_file_keeps_its_values(read):
    writer, file = pypdf.PdfWriter(), io.BytesIO()
    writer.add_page(pypdf.PdfReader(io.BytesIO(filled_form())).pages[1])
    writer.write(file)
    assert "First name: Zoe" in read(file.getvalue()).text


def test_form_under_aes_is_read_with_its_password(read):
    writer, file = pypdf.PdfWriter(clone_from=io.BytesIO(filled_form())), io.BytesIO()
    writer.encrypt("sésame", algorithm="AES-256")
    writer.write(file)
    with using_options(LoadOptions(passwords=["sésame"])):
        assert "First name: Zoe" in read(file.getvalue()).text


def test_form_that_cannot_be_read_is_reported(read, monkeypatch):
    monkeypatch.setattr(engines, "read_entries", lambda page: 1 / 0)
    document = read(filled_form())
    assert document.text == "Cover\n\nApplication"
    assert "a.pdf is read without what was filled into its form" in document.warnings[0]


@pytest.mark.parametrize(("data", "reason"), [(b"", "empty"), (b"%PDF-1.4 and no more", "damaged")])
def test_broken_file_gives_its_reason(read, data, reason):
    with pytest.raises(LoadError, match=f"a.pdf is {reason}"):
        read(data)


def test_broken_page_is_reported_and_the_rest_is_read():
    data = pdf("One", "Two", "Three")
    second = data.index(b"/Kids [") + len(b"/Kids [ 3 0 R ")
    document = load(data[:second] + b"0" + data[second + 1 :], source="a.pdf")
    assert document.text.split() == ["One", "Three"]
    assert "a.pdf is read without page 2" in document.warnings[0]


def test_pypdf_reads_the_page_or_the_file_that_pdfium_fails_on(monkeypatch):
    real = engines._read_pdfium_page
    monkeypatch.setattr(
        engines, "_read_pdfium_page", lambda pdf, i, **how: 1 / 0 if i else real(pdf, i, **how)
    )
    document = load(pdf("One", "Two"), source="a.pdf")
    assert pages(document) == {1: "One", 2: "Two"}
    assert document.warnings == ("PDFium failed on page 2 of a.pdf, so pypdf read it.",)

    monkeypatch.setattr("ragkit.loaders.pdf.loader.read_with_pdfium", lambda data: 1 / 0)
    document = load(pdf("One"), source="a.pdf")
    assert (document.text, document.warnings) == (
        "One",
        ("PDFium failed on a.pdf, so pypdf read it.",),
    )


def test_engines_agree_page_by_page_on_a_real_filing(public_data):
    paths = sorted((public_data / "financebench").rglob("*.pdf"), key=lambda p: p.stat().st_size)
    ours, theirs = (load(paths[0], loaders={".pdf": PdfLoader(e)}) for e in ("pdfium", "pypdf"))
    assert len(ours.pages) == len(theirs.pages) > 1
    for number, text in pages(theirs).items():
        words = set(text.split())
        assert len(words & set(pages(ours)[number].split())) >= 0.8 * len(words)
