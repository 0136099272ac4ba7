"""The review table, in a real browser."""

import io
import threading

import openpyxl
from kit import as_auto
from web import ICE, PHONE, assert_accessible, download, expect

from ragkit.testing import ScriptedModel

CONTRACTS = {
    "lease.txt": "1. Rent. The rent under this Lease is due monthly.\n"
    "2. Governing Law. This Lease is governed by the laws of Ireland.",
    "<b>menu.txt": "Soup is served at noon.",
}
PRICES = {f"{port}.txt": "Ice costs four euros a box." for port in ("east", "north", "south")}


def add_column(page, question):
    page.get_by_role("button", name="Review", exact=True).click()
    page.get_by_label("Question for a new column").fill(question)
    page.keyboard.press("Enter")


def test_a_table_fills_and_each_cell_is_one_press_from_its_clause(visit):
    page = visit(CONTRACTS, None, k=5, rerank=True)
    add_column(page, "Governing law\nRent")
    expect(page.locator("#review-state")).to_have_text("2 documents · 2 sure · 2 not found")
    expect(page.locator(".grid tbody th")).to_have_text(["<b>menu.txt", "lease.txt"])
    assert_accessible(page)

    page.get_by_role("button", name="<b>menu.txt").last.focus()
    for key in ("ArrowDown", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("mark")).to_have_text("This Lease is governed by the laws of Ireland.")
    assert_accessible(page)
    page.keyboard.press("Escape")
    expect(page.locator(".cell").nth(2)).to_be_focused()

    header, menu, lease = openpyxl.load_workbook(io.BytesIO(download(page, "XLSX"))).active.values
    row = dict(zip(header, lease, strict=True))
    assert ("Ireland" in row["Governing law"], row["Rent (confident)"]) == (True, "yes")
    assert (menu[0], row["Rent (quote)"]) == (
        "<b>menu.txt",
        "The rent under this Lease is due monthly.",
    )

    page.get_by_label("Remove the column Rent").click()
    expect(page.locator(".cell")).to_have_count(2)
    page.get_by_label("Delete the review Governing law").click()
    expect(page.get_by_text("Review your documents")).to_be_visible()


def test_a_review_stops_and_goes_on_and_outlasts_a_reload(visit):
    may_answer = threading.Semaphore(1)
    model = ScriptedModel(lambda request: may_answer.acquire(timeout=60) and ICE, concurrency=1)
    page = visit(PRICES, model)
    add_column(page, "box")
    expect(page.locator(".cell")).to_have_count(1)
    page.get_by_role("button", name="Stop").click()
    page.reload()
    expect(page.locator("#review-state")).to_contain_text("2 to ask")
    page.get_by_role("button", name="Go on").click()
    page.reload()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    may_answer.release(10)
    expect(page.locator(".cell")).to_have_count(3)
    expect(page.locator("#fill")).to_be_hidden()


def test_a_chosen_document_that_is_gone_keeps_its_row_and_says_so(visit, library, folder):
    page = visit(PRICES, lambda request: ICE)
    for name in ("east.txt", "south.txt"):
        page.get_by_label(f"Choose {name}").check()
    page.get_by_role("button", name="Review in a table").click()
    add_column(page, "box")
    expect(page.locator(".cell")).to_have_count(2)
    (folder / "east.txt").unlink()
    library.sync()
    expect(page.locator(".grid tbody tr").first).to_contain_text("was deleted or renamed")
    expect(page.locator(".cell")).to_have_count(1)


def test_on_a_phone_the_model_of_auto_tries_one_cell_or_all_that_are_unsure(visit):
    model = as_auto(ScriptedModel(lambda request: ICE))
    page = visit(PRICES, model, device={**PHONE, "color_scheme": "dark"})
    add_column(page, "Why is there ice?")
    expect(page.get_by_role("button", name="Let the model try (3)")).to_be_visible()
    assert not model.requests
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    assert_accessible(page)
    page.locator(".cell").first.tap()
    page.locator("#source").get_by_role("button", name="Let the model try").tap()
    expect(page.locator("#source-about")).to_contain_text("It is")
    page.go_back()
    page.get_by_role("button", name="Let the model try (2)").tap()
    expect(page.locator(".cell", has_text="It is")).to_have_count(3)


def test_an_open_review_lets_go_of_what_an_edited_document_said(visit, library, folder):
    page = visit(PRICES, lambda request: ICE)
    page.clock.install()
    add_column(page, "box")
    expect(page.locator(".cell")).to_have_count(3)
    expect(page.locator("#fill")).to_be_hidden()
    (folder / "east.txt").write_text("Ice costs five euros a box.")
    library.sync()
    page.clock.fast_forward(20_000)
    expect(page.locator("#review-state")).to_contain_text("1 to ask")


def test_a_question_that_is_added_while_a_review_loads_joins_its_columns(visit):
    page = visit(PRICES, lambda request: ICE)
    add_column(page, "box")
    expect(page.locator(".cell")).to_have_count(3)
    expect(page.locator("#fill")).to_be_hidden()
    held = []
    page.route("**/api/reviews/*", lambda route: held.append(route), times=1)
    with page.expect_request("**/api/reviews/*"):
        page.locator("#reviews .name").click()
    add_column(page, "euros")
    held[0].continue_()
    expect(page.locator(".grid thead th")).to_have_text(["Document", "box", "euros"])
