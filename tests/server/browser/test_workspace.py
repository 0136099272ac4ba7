"""Documents, uploads, stored conversations and evidence, in a real browser."""

import csv
import io

from kit import pdf
from reportlab.platypus import SimpleDocTemplate, Table
from web import ICE, PHONE, RULES, ask, assert_accessible, download, expect, pick, send, workbook

from ragkit import Document, Library
from ragkit.testing import ScriptedModel

PRICES = {"north.txt": "Ice costs four euros a box.", "south.txt": "Ice costs =SUM(9) here."}
GROWTH = "By what percentage did sales in the West grow from 2023 to 2024?"
SALES = [["Region", "Sales 2023", "Sales 2024"], ["East", 900, 950], ["West", 1300, 1820]]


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


def test_a_stored_table_of_each_documents_answer_opens(visit):
    def reply(request):
        return '=SUM(9) "here" [1]' if "SUM" in request.messages[-1].text else ICE

    page = visit(PRICES, reply)
    with page.expect_request("**/api/ask") as asking:
        ask(page, "box")
    body = {"question": "ice", "session": asking.value.post_data_json["session"]}
    page.request.post(f"{page.url}api/ask-each", data=body)
    page.reload()
    expect(page.locator(".turn .grid tbody th")).to_have_text(list(PRICES))
    assert_accessible(page)
    rows = csv.DictReader(io.StringIO(download(page, "CSV").decode("utf-8-sig")))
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


def test_tick_all_takes_what_the_search_finds_beyond_the_rows_shown(visit, library):
    library.add((Document("Text.", f"note {n}") for n in range(130)), embed="none")
    page = visit({"other.txt": "Text."})
    page.get_by_label("Find a document by name").fill("note")
    page.get_by_label("Tick all that are found").check()
    expect(page.locator("#scope-text")).to_have_text("Asking 130 chosen documents")
    page.get_by_label("Choose note 0").uncheck()
    expect(page.locator("#choose-all")).to_have_js_property("indeterminate", True)


def test_a_long_list_keeps_its_length_when_it_is_loaded_again(visit, library):
    library.add((Document("Text.", f"note {n}") for n in range(1150)), embed="none")
    page = visit({})
    for shown in range(200, 1200, 100):
        page.get_by_role("button", name="Show more").click()
        expect(page.locator("#documents li")).to_have_count(shown)
    library.add(Document("Text.", "a first one"), embed="none")
    expect(page.locator("#documents li").first).to_have_text("a first one")
    expect(page.locator("#documents li")).to_have_count(1100)


def test_a_chosen_document_that_is_renamed_is_no_longer_counted(visit, library, folder):
    page = visit({**PRICES, "west.txt": "Ice is free."})
    page.get_by_label("Tick all").check()
    expect(page.locator("#scope-text")).to_have_text("Asking 3 chosen documents")
    (folder / "west.txt").rename(folder / "east.txt")
    library.sync()
    page.reload()
    expect(page.locator("#scope-note")).to_contain_text("west.txt")
    expect(page.locator("#scope-text")).to_have_text("Asking 2 chosen documents")


def test_a_reload_keeps_a_first_question_and_the_choice_of_all_documents(visit):
    page = visit(PRICES, lambda request: ICE)
    page.get_by_label("Choose north.txt").check()
    page.route("**/api/ask", lambda route: None, times=1)
    with page.expect_request("**/api/ask"):
        send(page, "box")
    page.reload()
    expect(page.locator(".turn .badge")).to_have_text(["Quoted"])
    page.get_by_role("button", name="Ask all documents").click()
    page.reload()
    expect(page.locator(".turn .searched")).to_have_text(["In north.txt"])
    expect(page.locator("#scope")).to_be_hidden()


def test_a_conversation_opens_by_itself_once_the_server_is_back(visit):
    page = visit(PRICES, [ICE])
    ask(page, "box")
    page.get_by_label("New conversation").click()
    page.route("**/api/**", lambda route: route.abort())
    page.locator("#conversations .name").click()
    expect(page.locator("#turns")).to_contain_text("The server does not answer")
    page.unroute("**/api/**")
    expect(page.locator(".turn h2")).to_have_text(["box"])
    expect(page.get_by_text("The server does not answer")).to_be_hidden()


def test_reasons_are_for_the_reader_and_warnings_for_the_chosen_files(visit):
    page = visit({**PRICES, "locked.pdf": pdf("Secret.", encrypt="pw")}, lambda request: ICE)
    expect(ask(page, "box").locator(".note")).to_have_text(
        "1 file could not be read (locked.pdf). Details"
    )
    page.get_by_label("Choose north.txt").check()
    expect(ask(page, "four euros a box")).not_to_contain_text("warning")
    expect(page.locator("#documents")).to_contain_text("password")
    expect(page.locator("#documents")).not_to_contain_text("--password")
    page.locator(".turn").get_by_role("button", name="Details").click()
    page.get_by_text("For whoever runs the server").click()
    expect(page.locator("#index").get_by_text("--password")).to_be_visible()


def test_on_a_phone_a_far_cell_opens_beside_its_rows_label(visit):
    rows = [["Region", *(f"Week {n}" for n in range(30))], ["West", *range(7000, 7030)]]
    text = "".join(f"| {' | '.join(map(str, it))} |\n" for it in [rows[0], ["-"] * 31, rows[1]])
    page = visit({"weeks.md": text}, ['"7027" [1]'], device=PHONE, k=5)
    ask(page, "7027").locator(".card").first.tap()
    cell, label = page.locator(".cited"), page.get_by_role("cell", name="West")
    for part in (cell, label):
        expect(part).to_be_in_viewport(ratio=0.99)
    box = label.bounding_box()
    assert box["x"] + box["width"] <= cell.bounding_box()["x"] + 1
