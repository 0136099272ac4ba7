"""A file is read as what it is, whatever it is called."""

import io
import json
import os
import unicodedata
from email.message import EmailMessage

import office
import openpyxl
import pytest
from kit import pdf, python, ragkit, write

from ragkit import Document, Library, LimitError, LoadError
from ragkit.loaders import Limits, load

DOCX = office.docx("<w:p><w:r><w:t>Fee is ten.</w:t></w:r></w:p>")
SLIDE = "<p:sp><p:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></p:txBody></p:sp>".format


def xlsx(*rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Sales"
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


SAMPLES = {
    "pdf": pdf("Fee is ten."),
    "docx": DOCX,
    "pptx": office.pptx(SLIDE("Fee is ten.")),
    "xlsx": xlsx(["Fee is ten."]),
    "odt": office.odt("<text:p>Fee is ten.</text:p>"),
    "rtf": rb"{\rtf1 Fee is ten.}",
    "html": b"<!DOCTYPE html><p>Fee is ten.",
}


@pytest.mark.parametrize("name", ["a.{}", "A.{upper}", "a", "a.txt", "a.doc", "a.xls", "a.pdf"])
@pytest.mark.parametrize("kind", SAMPLES)
def test_content_goes_before_the_extension(kind, name):
    document = load(SAMPLES[kind], source=name.format(kind, upper=kind.upper()))
    assert (document.metadata["format"], "Fee is ten." in document.text) == (kind, True)


@pytest.mark.parametrize(
    ("name", "data", "text"),
    [
        ("a.xls", b"<table><tr><td>a<td>00120</table>", "a | 00120"),
        ("a.xls", "a\tb\r\n1\t2\r\n".encode("utf-16"), "a | b\n1 | 2"),
        ("a.doc", "<!-- saved --><html><p>Hi".encode("utf-16"), "Hi"),
        ("memo", b"Subject: budget\nOwner: Ann\n\nBody", "Subject: budget\nOwner: Ann"),
        ("README.Debian", b"Words", "Words"),
        ("a.php", b"<html><?php echo 1 ?>", "<html><?php echo 1 ?>"),
        ("notes", b"Name: Ada\nRoom: 4\n", "Name: Ada\nRoom: 4\n"),
        ("1234", b"From: a@a.example\nSubject: =?utf-8?q?Caf=C3=A9?=\n\nHi", "Café"),
    ],
)
def test_text_under_another_name(name, data, text):
    assert load(data, source=name).text.startswith(text)


@pytest.mark.parametrize(
    ("name", "stream", "remedy"),
    [
        ("a.ppt", "PowerPoint Document", "PPTX"),
        ("a.pptx", "PowerPoint Document", "PPTX"),
    ],
)
def test_an_old_format_is_reported_with_how_to_convert_it(name, stream, remedy):
    with pytest.raises(LoadError, match=f"{name} is an .* Save it as {remedy}"):
        load(office.ole(stream), source=name)


def test_a_users_loader_is_found_by_content_too():
    loaders = {".docx": lambda data, source: Document("Mine")}
    assert load(DOCX, source="a.docm", loaders=loaders).text == "Mine"
    assert load(SAMPLES["pdf"], source="a.docx", loaders=loaders).text == "Fee is ten."


def test_a_password_and_a_limit_reach_the_loader_and_its_attachments():
    mail = EmailMessage()
    mail["Subject"] = "Terms"
    locked = office.with_password(DOCX, "sesame")
    mail.add_attachment(locked, maintype="application", subtype="octet-stream", filename="a.docx")
    assert "--password" in load(bytes(mail), source="a.eml").warnings[0]
    assert "Fee is ten." in load(bytes(mail), source="a.eml", password="sesame").text
    with pytest.raises(LimitError, match="file_megabytes=1"):
        load(b"x " * 600_000, source="a.txt", limits=Limits(file_megabytes=1))


def test_a_pipe_is_refused_and_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "a.txt")
    with pytest.raises(LoadError, match="pipe"):
        load(tmp_path / "a.txt")


def test_a_citation_names_the_slide_or_the_sheet_and_row(folder):
    rows = [[f"Item {n}", n] for n in range(200)]
    rows[149] = ["Walnut desk", 870]
    files = {
        "deck.pptx": office.pptx(SLIDE("Welcome"), SLIDE("The launch is in October.")),
        "sales.xlsx": xlsx(["Product", "Price"], *rows),
        "backup.zip": office.zipped({"a.bin": "x"}),
    }
    with Library(write(folder, files)) as library:
        assert [problem.source for problem in library.sync().skipped] == ["backup.zip"]
        slide = library.ask("When is the launch?").citations[0]
        row = library.ask("What is the price of the walnut desk?", k=1)
    assert (slide.page, slide.location) == (2, "slide 2")
    assert row.hits[0].context.endswith("Product | Price")
    assert row.hits[0].location.startswith("Sales, rows ")
    assert row.citations[0].location == "Sales, row 151"


def test_a_file_that_turns_to_noise_keeps_its_last_version(folder, library):
    write(folder, {"NOTES": "Fee is ten.", "~$open.docx": b"\0"})
    library.sync()
    write(folder, {"NOTES": bytes(500)})
    report = library.sync()
    assert ([problem.source for problem in report.failed], report.skipped) == (["NOTES"], [])
    assert library.document("NOTES").text == "Fee is ten."


def test_a_line_break_in_a_name_forges_no_line(folder):
    output = ragkit(
        "index", write(folder, {"x\nError: forged.bin": b"\0"}), "--keywords-only"
    ).stdout
    assert "Skipped: x\ufffdError: forged.bin" in output


def test_text_outside_ascii_survives_an_ascii_locale(tmp_path):
    path = write(tmp_path, {"a.csv": "Café;保修\n1;2"}) / "a.csv"
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "Café | 保修" in python("-m", "ragkit", "read", path, "--json", **plain).stdout


def test_real_files_hold_what_they_should(public_data):
    def fold(text):
        return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("|", " ").split())

    cases = map(json.loads, (public_data / "files-expected.jsonl").read_bytes().splitlines())
    for case in (case for case in cases if case["outcome"] == "text"):
        text = fold(load(public_data / "files" / case["file"]).text)
        wrong = [phrase for phrase in case["contains"] if fold(phrase) not in text]
        wrong += [phrase for phrase in case.get("lacks", ()) if fold(phrase) in text]
        assert not wrong, case["file"]
