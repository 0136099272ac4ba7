"""Documents, uploads, stored conversations and evidence, in a real browser."""

import csv
import io

import openpyxl
import pytest
from kit import pdf
from reportlab.platypus import SimpleDocTemplate, Table
from web import ICE, PHONE, RULES, ask, expect, send

from ragkit import Document, Library
from ragkit.inference import hub
from ragkit.testing import ScriptedModel

PRICES = {"north.txt": "Ice costs four euros a box.", "south.txt": "Ice costs =SUM(9) here."}
GROWTH = "By what percentage did sales in the West grow from 2023 to 2024?"
SALES = [["Region", "Sales 2023", "Sales 2024"], ["East", 900, 950], ["West", 1300, 1820]]
DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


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


def test_from_an_empty_folder_to_a_cell_and_back_to_it_later(visit, folder):
    towns = [[f"Town {number}", number, number + 1] for number in range(60)]
    with Library(folder) as library:
        options = {"k": 5, "mode": "hybrid", "rerank": True, "sync": True, "allow_uploads": True}
        page = visit({}, None, library=library, **options)
        expect(page.get_by_text("There are no documents yet")).to_be_visible()
        assert_accessible(page)
        sales = workbook([*SALES[:2], *towns, SALES[2]])
        pick(page, {"rules.pdf": RULES, "plan.pdf": pdf("We sail."), "sales.xlsx": sales})
        page.get_by_label("Choose sales.xlsx").check()
        expect(ask(page, GROWTH).locator(".answer")).to_have_text("40% (West: 2024 and 2023)")

        page.reload()
        expect(page.locator(".turn")).to_contain_text("In sales.xlsx")
        expect(page.get_by_label("Choose sales.xlsx")).to_be_checked()
        page.locator(".calculation").get_by_role("button", name="820").click()
        cell, header = page.locator(".cited"), page.get_by_role("columnheader", name="Sales 2024")
        expect(cell).to_have_text("1820")
        for part in (cell, header):
            expect(part).to_be_in_viewport(ratio=0.9)
        assert cell.bounding_box()["x"] == header.bounding_box()["x"]
        assert_accessible(page)


def test_a_cell_of_a_pdf_is_marked_on_its_picture_and_under_its_header(visit):
    file = io.BytesIO()
    SimpleDocTemplate(file).build([Table(SALES, style=[("GRID", (0, 0), (-1, -1), 1, "black")])])
    page = visit({"sales.pdf": file.getvalue()}, ['"1820" [1]'])
    ask(page, "West").locator(".card").first.click()
    expect(page.locator(".rectangle")).to_have_count(1)
    expect(page.locator("#excerpt tr")).to_have_text(["RegionSales 2023Sales 2024", "West13001820"])
    expect(page.locator("#excerpt .cited")).to_have_text("1820")


def test_a_dropped_file_replaces_another_only_when_asked_and_can_be_deleted(visit, folder):
    page = visit({"own.txt": "Mine."}, sync=True, allow_uploads=True)
    expect(page.get_by_role("button", name="Add files")).to_be_visible()
    for text in ("First.", "Second."):
        page.evaluate(DROP, ["a b#.txt", text])
    expect(page.get_by_text("The folder has a file of this name.", exact=True)).to_be_visible()
    assert (folder / "a b#.txt").read_text() == "First."
    page.get_by_role("button", name="Replace it").click()
    expect(page.locator("#uploads li")).to_have_count(0)
    assert (folder / "a b#.txt").read_text() == "Second."
    expect(page.get_by_label("Delete own.txt")).to_have_count(0)
    page.get_by_label("Delete a b#.txt").click()
    expect(page.locator("#documents li")).to_have_text(["own.txt"])


def test_without_uploads_an_empty_folder_tells_how_to_add_files(visit):
    page = visit({})
    expect(page.locator("#empty")).to_contain_text("Put files into the folder “docs”")
    expect(page.get_by_role("button", name="Add files")).to_be_hidden()


def test_the_list_is_paged_and_searched_and_opens_a_document(visit, library):
    library.add((Document(f"Text {n}.", f"note {n:03}") for n in range(130)), embed="none")
    page = visit({"bad.pdf": b"%PDF-1.4 broken"})
    expect(page.locator("#documents li").first).to_contain_text("Failed")
    page.get_by_role("button", name="Show more (31 left)").click()
    expect(page.locator("#documents li")).to_have_count(131)
    page.get_by_label("Find a document by name").fill("NOTE 129")
    expect(page.locator("#documents li")).to_have_count(1)
    page.get_by_role("button", name="note 129").click()
    expect(page.locator(".sheet")).to_have_text("Text 129.")


def test_each_chosen_document_is_asked_for_a_table_to_download(visit):
    def reply(request):
        return '=SUM(9) "here" [1]' if "SUM" in request.messages[-1].text else ICE

    page = visit({**PRICES, "west.txt": "Ice is free."}, reply)
    for name in PRICES:
        page.get_by_label(f"Choose {name}").check()
    page.get_by_label("Ask each one").check()
    ask(page, "ice")
    page.reload()
    expect(page.locator(".each tbody td:first-child")).to_have_text(list(PRICES))
    assert_accessible(page)
    with page.expect_download() as downloading:
        page.get_by_role("button", name="Download as CSV").click()
    rows = csv.DictReader(io.StringIO(downloading.value.path().read_text("utf-8-sig")))
    assert [row["answer"] for row in rows] == [ICE, '\'=SUM(9) "here" [1]']


def test_a_browser_lists_reopens_and_deletes_its_own_conversations(visit, browser):
    page = visit(PRICES, lambda request: ICE)
    ask(page, "ice in June")
    page.get_by_label("New conversation").click()
    ask(page, "ice in May")
    listed = page.locator("#conversations .name")
    expect(listed).to_have_text(["ice in May", "ice in June"])
    listed.last.click()
    expect(page.locator(".turn h2")).to_have_text(["ice in June"])
    with browser.new_context() as other:
        (stranger := other.new_page()).goto(page.url)
        expect(stranger.locator("#documents li")).to_have_count(2)
        expect(stranger.locator("#conversations li")).to_have_count(0)
    page.get_by_label("Delete the conversation ice in June").click()
    expect(listed).to_have_text(["ice in May"])
    expect(page.locator(".turn")).to_have_count(0)


def test_one_press_asks_a_rewritten_question_as_typed(visit):
    model = ScriptedModel([ICE, "What does ice cost in winter?", ICE, ICE])
    page = visit(PRICES, model)
    ask(page, "What does crushed ice cost?")
    ask(page, "And a box?").get_by_role("button", name="Ask as typed").click()
    expect(page.locator(".turn").nth(2).locator(".card").first).to_be_visible()
    assert "crushed" not in str(model.requests[3].messages)


def test_a_lead_looks_like_one_is_formatted_and_is_copied_with_its_sources(visit):
    reply = (
        "Prices:\n\n- cheap [1]\n  - very\n- cold\n\n| Ice | Cost |\n|---|---|\n| box | **low** |"
    )
    page = visit({"a.txt": "Ice costs four euros a box."}, [reply])
    turn = ask(page, "ice")
    expect(turn.locator(".lead-in")).to_contain_text("Not sure")
    expect(turn.locator(".answer > ul > li")).to_have_text(["cheap 1very", "cold"])
    expect(turn.locator(".answer td")).to_have_text(["box", "low"])
    assert_accessible(page)
    turn.get_by_role("button", name="Copy").click()
    page.get_by_label("Question", exact=True).press("Control+V")
    copied = page.get_by_label("Question", exact=True).input_value()
    assert copied.startswith(f"{reply}\nNot sure.")
    assert "Sources:\n[1] a.txt" in copied


def test_a_double_click_asks_and_a_refused_question_is_kept(visit):
    page = visit(PRICES, [ICE])
    field = page.get_by_label("Question", exact=True)
    field.fill("box")
    page.get_by_role("button", name="Ask", exact=True).dblclick()
    expect(page.locator(".badge.quoted")).to_be_visible()
    ask(page, long := "ice " * 20_000 + "now")
    assert field.input_value() == long


def test_a_hung_server_is_given_up_on_and_a_source_can_be_tried_again(visit):
    page = visit(PRICES, [ICE])
    page.clock.install()
    page.route("**/api/ask", lambda route: None, times=1)
    with page.expect_request("**/api/ask"):
        turn = send(page, "box")
    page.clock.fast_forward(46_000)
    expect(turn).to_contain_text("The server does not answer")
    page.get_by_role("button", name="Ask again").click()
    page.route("**/api/page?*", lambda route: route.abort(), times=1)
    page.locator(".card").first.click()
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("mark")).to_have_text("four euros a box")


def test_a_download_is_shown(visit, monkeypatch):
    monkeypatch.setattr(hub, "downloads", ["maker/model"])
    expect(visit(PRICES).locator("#preparing")).to_contain_text("Downloading maker/model")


def test_on_a_phone_back_closes_each_pane_and_zoom_keeps_a_whole_line(visit):
    line = "Ice costs four euros a box, and the harbour master sells it from seven until noon."
    device = {**PHONE, "color_scheme": "dark"}
    page = visit({"rules.pdf": pdf(line)}, [f'"{line}" [1]'], device=device)
    page.get_by_label("Show documents and conversations").tap()
    assert_accessible(page)
    page.get_by_role("button", name="rules.pdf").tap()
    expect(page.get_by_alt_text("Page 1 of rules.pdf")).to_be_visible()
    for pane in ("#source", "#sidebar"):
        page.go_back()
        expect(page.locator(pane)).to_be_hidden()
    ask(page, "ice").locator(".card").first.tap()
    page.get_by_role("button", name="Zoom").tap()
    expect(page.locator(".rectangle")).to_be_in_viewport(ratio=0.99)
    expect(page.locator("#excerpt")).to_have_text(line)
    assert_accessible(page)
