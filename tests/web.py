"""What the tests of the web page share."""

import io

import openpyxl
import pytest
from kit import pdf

playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
expect = playwright.expect

FILLER = "\n".join(f"Berth {n} is for a trawler." for n in range(30))
RULES = pdf("The office opens at seven.", f"{FILLER}\nIce costs four euros a box.")
ICE = 'It is "four euros a box" [1].'
PHONE = {"viewport": {"width": 320, "height": 560}, "is_mobile": True, "has_touch": True}


def send(page, question):
    page.get_by_label("Question", exact=True).fill(question)
    page.keyboard.press("Enter")
    return page.locator(".turn").last


def ask(page, question):
    turn = send(page, question)
    expect(turn).to_have_attribute("aria-busy", "false")
    return turn


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def pick(page, files):
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Add files").click()
    kind = {"mimeType": "application/octet-stream"}
    choosing.value.set_files([{"name": n, "buffer": data, **kind} for n, data in files.items()])


def assert_accessible(page):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="needs the dev extra")
    results = axe.Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def download(page, format):
    with page.expect_download() as downloading:
        page.get_by_role("button", name=f"Download as {format}").click()
    return downloading.value.path().read_bytes()
