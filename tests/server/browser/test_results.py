"""Charts, used rows, conflicts and the offer of a model, in a real browser."""

import threading

import pytest
from kit import as_auto, write
from web import ICE, PHONE, ask, assert_accessible, download, expect

from ragkit.inference.progress import preparing
from ragkit.testing import ScriptedModel

MONTHS = {1: 30, 2: 10, 4: 20}  # how many orders of 5 euros each has
ORDERS = "Order,Date,Region,Sales\n" + "".join(
    f"A{month}-{n},2026-0{month}-15,{'=West' if n else 'East'},5\n"
    for month, count in MONTHS.items()
    for n in range(count)
)


def test_a_bar_opens_its_own_rows_a_page_at_a_time(visit):
    page = visit({"orders.csv": ORDERS}, None)
    turn = ask(page, "Total sales by month")
    expect(turn).to_contain_text("Total Sales for each Month. From all 60 rows of orders.csv.")
    january, february, april = (it.bounding_box() for it in turn.locator(".fill").all())
    assert january["height"] == pytest.approx(3 * february["height"], rel=0.02)
    assert april["x"] - february["x"] == pytest.approx(2 * (february["x"] - january["x"]), abs=2)
    assert_accessible(page)

    turn.locator(".mark").first.press("Enter")
    used = turn.get_by_role("region", name="Rows used")
    expect(used).to_contain_text("1 to 25 of 30 rows")
    used.get_by_role("button", name="Next").click()
    expect(used.locator("tbody td:first-child")).to_have_text([f"A1-{n}" for n in range(25, 30)])
    assert_accessible(page)
    used.locator("tbody .link").first.click()
    expect(page.locator(".cited").first).to_have_text("A1-25")
    page.keyboard.press("Escape")

    turn.get_by_role("button", name="Line").click()
    expect(turn.locator(".dot")).to_have_count(3)
    turn.get_by_role("button", name="Rows used").click()
    expect(used).to_contain_text("of 60 rows")


def test_on_a_phone_a_stored_result_is_drawn_and_downloaded_until_its_table_changes(visit, folder):
    page = visit({"orders.csv": ORDERS}, None, device={**PHONE, "color_scheme": "dark"})
    ask(page, "Total sales by region")
    page.reload()
    expect(page.locator(".bars .mark")).to_have_text(["=West285", "East15"])
    assert_accessible(page)
    link = page.locator(".result .link").first.bounding_box()
    assert min(link["width"], link["height"]) >= 44
    assert download(page, "CSV").decode("utf-8-sig").split()[-2:] == ["'=West,285", "East,15"]
    write(folder, {"orders.csv": f"{ORDERS}B,2026-05-01,East,7\n"})
    page.locator(".mark").last.tap()
    expect(page.locator(".used")).to_contain_text("The table has changed since this answer")


def test_a_conflict_stands_beside_the_answer_and_opens_its_source(visit):
    files = {
        f"travel-policy-{year}.txt": f"The hotel allowance is {euros} euros a night."
        for year, euros in ((2024, 120), (2026, 150))
    }
    page = visit(files, None, k=5, rerank=True)
    turn = ask(page, "How much is the hotel allowance?")
    expect(turn.locator(".answer")).to_contain_text("150")
    source, conflict = (
        turn.get_by_label(it).locator(".card") for it in ("Citations", "Says otherwise")
    )
    assert conflict.bounding_box()["y"] == source.bounding_box()["y"]
    conflict.click()
    expect(page.locator("mark")).to_contain_text("120 euros")
    assert_accessible(page)


class Undownloaded(ScriptedModel):
    def __init__(self):
        super().__init__(lambda request: ICE)
        self.arrived = threading.Event()

    def _needs_download(self):
        return not self.arrived.is_set()

    def _download_size(self):
        return 5_070_000_000

    def generate(self, request):
        with preparing("maker/model", "downloading", self._download_size()) as progress:
            progress.done = 2_000_000_000
            self.arrived.wait(60)
        return super().generate(request)


def test_a_model_is_downloaded_only_once_its_size_is_told_and_agreed_to(visit):
    model = as_auto(Undownloaded())
    page = visit({"a.txt": "Ice costs four euros a box."}, model)
    offer = ask(page, "ice").get_by_role("button", name="Let the model try")
    offer.click()
    expect(page.get_by_role("dialog")).to_contain_text("must first download 5.1 GB")
    assert_accessible(page)
    page.get_by_role("button", name="Not now").click()
    expect(page.locator(".turn")).to_have_count(1)
    assert not model.requests

    offer.click()
    page.get_by_role("button", name="Download 5.1 GB").click()
    expect(page.locator("#preparing")).to_contain_text(
        "maker/model. This happens once. 2.0 GB of 5.1"
    )
    model.arrived.set()
    expect(page.locator(".turn").last.locator(".answer")).to_contain_text("It is")
    expect(page.locator(".turn").last).not_to_contain_text("Let the model try")


def test_a_spare_model_answers_only_when_it_is_let(visit):
    model = ScriptedModel([ICE])
    page = visit({"a.txt": "Ice costs four euros a box."}, None, spare_model=model)
    turn = ask(page, "ice")
    assert not model.requests
    turn.get_by_role("button", name="Let the model try").click()
    expect(page.locator(".turn").last.locator(".answer")).to_contain_text("It is")
