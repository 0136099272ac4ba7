"""Questions, answers and their sources, in a real browser."""

import re
import subprocess
import sys
import threading

import pytest
from kit import PICTURE, WordEmbedder, as_auto, pdf, write
from web import ICE, PHONE, RULES, ask, expect, send

from ragkit import Document, Library
from ragkit.core.errors import ModelError
from ragkit.loaders import Page
from ragkit.testing import ScriptedModel


class Pausing(ScriptedModel):
    """Writes two words, and then dithers until it may go on."""

    def __init__(self, reply):
        super().__init__(lambda request: reply)
        self.may_go_on, self.closed = threading.Event(), threading.Event()

    def generate(self, request):
        try:
            for count, word in enumerate(super().generate(request)):
                while count == 2 and not self.may_go_on.wait(0.02):
                    yield " well,"
                yield word
        finally:
            self.closed.set()


def test_a_citation_opens_on_the_picture_of_its_page_wholly_by_keyboard(visit):
    page = visit({"rules.pdf": RULES}, [ICE])
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    page.keyboard.type("ice\n")
    card = page.get_by_role("button", name="rules.pdf p. 2 Quoted four euros a box")
    expect(card).to_be_visible()
    for key in ("Shift+Tab", "Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)

    picture, mark = page.get_by_alt_text("Page 2 of rules.pdf"), page.locator(".rectangle")
    expect(mark).to_be_in_viewport(ratio=1)
    expect(page.get_by_role("heading", name="rules.pdf")).to_be_focused()
    paper, box = picture.bounding_box(), mark.bounding_box()
    points = 595.3 / paper["width"]
    assert (box["x"] - paper["x"]) * points == pytest.approx(123, abs=2)
    assert (box["y"] + box["height"] - paper["y"]) * points == pytest.approx(842 - 78, abs=2)
    assert picture.evaluate("it => it.naturalHeight") == 2000

    page.keyboard.press("ArrowLeft")
    expect(page.get_by_alt_text("Page 1 of rules.pdf")).to_be_visible()
    expect(mark).to_have_count(0)
    expect(page.get_by_label("Previous page")).to_be_disabled()
    page.get_by_label("Next page").press("Enter")
    expect(mark).to_be_in_viewport()
    page.get_by_role("button", name="Text").press("Space")
    expect(page.locator("mark")).to_have_text("four euros a box")
    expect(page.locator("mark")).to_be_in_viewport()

    page.keyboard.press("Escape")
    expect(page.locator("#source")).to_be_hidden()
    expect(card).to_be_focused()
    page.keyboard.press("/")
    expect(page.get_by_label("Question", exact=True)).to_be_focused()


def test_an_answer_streams_and_can_be_stopped_and_asked_again(visit):
    model = Pausing(ICE)
    page = visit({"a.txt": "Ice costs four euros a box."}, model)
    turn = send(page, "ice")
    expect(turn.locator(".answer")).to_contain_text("It is")
    page.get_by_role("button", name="Stop").click()
    expect(turn).to_contain_text("Stopped. The text above is unfinished, and was not checked.")
    assert model.closed.wait(30)

    model.may_go_on.set()
    page.get_by_role("button", name="Ask again").click()
    expect(page.locator(".turn .answer")).to_have_text(['It is "four euros a box" 1.'])


def test_the_best_evidence_shows_while_the_model_of_auto_works(visit):
    model = as_auto(Pausing(ICE))
    turn = send(visit({"a.txt": "Ice costs four euros a box."}, model), "ice")
    expect(turn.get_by_label("The best evidence so far")).to_contain_text("four euros a box")
    model.may_go_on.set()
    expect(turn.locator(".answer")).to_contain_text("It is")
    expect(turn).not_to_contain_text("so far")


def test_a_follow_up_has_the_conversation_and_a_fresh_start_has_none(visit):
    model = ScriptedModel([ICE, "What does ice cost in winter?", ICE, ICE])
    page = visit({"a.txt": "Ice costs four euros a box."}, model)
    ask(page, "What does crushed ice cost?")
    turn = ask(page, "And in winter?")
    expect(turn).to_contain_text("Searched for: What does ice cost in winter?")
    assert "crushed" in str(model.requests[1].messages)

    page.get_by_label("New conversation").click()
    expect(page.locator(".turn")).to_have_count(0)
    expect(ask(page, "ice").locator(".badge")).to_have_text("Quoted")
    assert "crushed" not in str(model.requests[3].messages)


def test_each_citation_shows_its_status_and_each_marker_opens_its_own_quote(visit):
    replies = [
        '"Ice costs four euros" [1] and "Water is free" [1], "so is beer" [1], see [7] and x[1].',
        "It is cheap [1].",
        "Ice costs four euros a box.",
    ]
    page = visit({"a.txt": "Ice costs four euros a box. Water is free. See x[1]."}, replies)
    turn = ask(page, "ice")
    expect(turn.locator(".badge")).to_have_text(["Quoted", "Quoted", "Invalid", "Invalid"])
    expect(turn).to_contain_text("The model cited a passage that it was not shown.")
    markers = turn.locator(".answer").get_by_role("button")
    expect(markers).to_have_count(3)
    for index, quote in enumerate(["Ice costs four euros", "Water is free"]):
        markers.nth(index).click()
        expect(page.locator("mark")).to_have_text(quote)
    markers.nth(2).click()
    expect(page.locator("#source")).to_contain_text("quotation is not in the passage")
    expect(page.locator("mark")).to_have_count(0)

    for status in ("No quotation", "Inferred"):
        page.get_by_label("New conversation").click()
        expect(ask(page, "ice").locator(".badge")).to_have_text(status)


def test_a_quote_after_emoji_is_marked_exactly_and_more_text_can_be_shown(visit):
    boats = "\n\n".join(f"🚢🐟 Boat {n} came in." for n in range(400))
    page = visit({"log.txt": f"Dawn.\n\n{boats}\n\nIce costs four euros a box.\n\n{boats}"}, [ICE])
    ask(page, "ice").locator(".card").first.click()
    expect(page.locator("mark")).to_be_in_viewport()
    assert page.locator("mark").text_content() == "four euros a box"
    expect(page.locator(".sheet")).not_to_contain_text("Dawn.")
    page.get_by_role("button", name="Show more above").click()
    expect(page.locator(".sheet")).to_contain_text("Dawn.")
    assert page.locator("mark").text_content() == "four euros a box"
    assert page.locator("#text-view").evaluate("it => it.scrollTop") > 1000  # not back at dawn


def test_right_to_left_text_begins_at_the_right(visit):
    page = visit({"a.txt": "Prices\n\nמחיר הקרח ארבעה שקלים."}, ['"מחיר הקרח" [1]'])
    turn = ask(page, "הקרח")
    answer, marker = (turn.locator(it).first.bounding_box() for it in (".answer", ".marker"))
    assert marker["x"] > answer["x"] + answer["width"] / 2
    turn.locator(".card").first.click()
    mark, sheet = (page.locator(it).bounding_box() for it in ("mark", ".sheet"))
    assert mark["x"] > sheet["x"] + sheet["width"] / 2


def test_declining_shows_the_nearest_passages_which_open(visit):
    page = visit({"a.md": "# Ice\n\nIce costs four euros."}, ["The documents don't answer this."])
    turn = ask(page, "Who makes the ice?")
    expect(turn).to_contain_text("The documents don't answer this.")
    card = turn.get_by_role("list", name="The nearest passages").get_by_role("button")
    expect(card.locator(".excerpt")).to_have_text("Ice costs four euros.")
    card.click()
    expect(page.locator("mark")).to_contain_text("Ice costs four euros.")


def test_a_scan_is_shown_with_its_text_and_a_changed_file_says_so(visit, folder, embedder):
    def by_ocr(data, source):
        return Document(
            "Ice is four euros a box.", source, {"format": "pdf"}, pages=[Page(1, 0, 24)]
        )

    with Library(folder, embedder=embedder, loaders={".pdf": by_ocr}) as library:
        page = visit({"scan.pdf": pdf(PICTURE)}, [ICE], library=library)
        card = ask(page, "ice").locator(".card").first
        card.click()
        expect(page.get_by_alt_text("Page 1 of scan.pdf")).to_be_in_viewport()
        expect(page.locator("mark")).to_be_in_viewport()
        expect(page.locator("#source")).to_contain_text("could not be placed")

        write(folder, {"scan.pdf": RULES})
        card.click()
        expect(page.locator("#source")).to_contain_text("scan.pdf has changed since it was indexed")
        expect(page.locator("mark")).to_have_text("four euros a box")
        expect(page.locator("#source img")).to_have_count(0)


def test_hostile_names_text_and_replies_stay_text(visit):
    markup = "<img src=x onerror=window.ran=1><script>window.ran=1</script>"
    name = "<img src=x onerror=window.ran=1>&amp;#?\u202etxt.md"
    files = {name: f"# `{markup}`\n\nIce `{markup}`", "<b onclick=x>.pdf": b"%PDF-1.4 broken"}
    page = visit(files, ScriptedModel(lambda request: reply))
    elsewhere = page.url.replace("127.0.0.1", "localhost")  # another origin, but our server
    links = f"![a]({elsewhere}a.png) [b](javascript:window.ran=1) <img src={elsewhere}b.png>"
    reply = f'{links} **{markup}** `{markup}`\n```\n{markup}\n```\n"{markup}" [1]'

    turn = ask(page, f"ice {markup}")
    expect(turn.get_by_role("heading")).to_have_text(f"ice {markup}")
    expect(turn.locator(".answer")).to_contain_text(links)
    expect(turn.locator(".answer :is(strong, code, pre)")).to_have_text([markup] * 3)
    turn.locator(".card").first.click()
    expect(page.locator("mark")).to_have_text(markup)
    expect(page.locator("#source-name")).to_have_text(name.replace("\u202e", "\ufffd"))
    page.get_by_role("button", name="1 failed").click()
    expect(page.get_by_role("dialog")).to_contain_text("<b onclick=x>.pdf is damaged")
    expect(page.locator("body :is(img, script, a, b)")).to_have_count(1)  # the logo
    assert page.evaluate("window.ran") is None


def test_progress_and_failed_files_are_shown_while_the_folder_is_indexed(visit, folder):
    may_embed = threading.Event()

    class Waiting(WordEmbedder):
        def embed_documents(self, texts):
            may_embed.wait(60)
            return super().embed_documents(texts)

    with Library(folder, embedder=Waiting()) as library:
        files = {"a.txt": "Ice costs four euros a box.", "bad.pdf": b"%PDF-1.4 broken"}
        try:
            page = visit(files, lambda request: ICE, library=library, sync=True)
            expect(page.get_by_role("progressbar", name="Indexing, 20%")).to_be_visible()
        finally:
            may_embed.set()
        expect(page.get_by_role("progressbar")).to_be_hidden()
        expect(ask(page, "ice").locator(".note")).to_contain_text("could not be read (bad.pdf)")
        again = ask(page, "ice")
        expect(again.locator(".note")).to_be_hidden()
        again.get_by_text("1 warning, as above").click()
        expect(again.locator(".note")).to_be_visible()
        page.get_by_role("button", name="1 document 1 failed").click()
        expect(page.get_by_role("dialog", name="The index")).to_contain_text("bad.pdf is damaged")


def test_errors_are_shown_with_their_cause(visit):
    page = visit({"a.txt": "Ice is free."}, [ModelError("The model is not pulled.")])
    expect(ask(page, "ice").locator(".error")).to_have_text("The model is not pulled.")
    expect(ask(page, "ice " * 20_000).locator(".error")).to_contain_text("past the limit")

    cut = 'event: text\ndata: {"text": "It is"}\n\n'
    page.route("**/api/ask", lambda route: route.fulfill(body=cut), times=1)
    expect(ask(page, "ice").locator(".error")).to_contain_text("The connection broke")
    page.context.set_offline(True)
    expect(ask(page, "ice").locator(".error")).to_contain_text("The server does not answer")


def test_the_token_leaves_the_address_and_goes_with_every_request(visit):
    page = visit({"rules.pdf": RULES}, [ICE], token="a+b/c=&d", tail="#token=a+b%2Fc=&d")
    assert "#" not in page.url
    page.reload()
    ask(page, "ice").locator(".card").first.click()
    expect(page.get_by_alt_text("Page 2 of rules.pdf")).to_be_visible()


def test_a_missing_token_is_asked_for_until_it_is_right(visit):
    page = visit({"a.txt": "Ice is free."}, token="sesame")
    field = page.get_by_label("Token", exact=True)
    expect(field).to_be_focused()
    expect(page.get_by_text("refused that token")).to_be_hidden()
    page.keyboard.type("сезам\n")
    expect(page.get_by_text("refused that token")).to_be_visible()
    page.keyboard.type("sesame\n")
    expect(page.get_by_role("button", name="1 document")).to_be_visible()
    expect(field).to_be_hidden()


def test_the_link_that_the_command_prints_opens_the_page_and_can_be_pasted(browser, folder):
    pytest.importorskip("fastapi", reason="needs the serve extra")
    (folder / "a.txt").write_text("Ice is free.")
    command = [sys.executable, "-m", "ragkit", "serve", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = server.stdout.readline().split()[-1]
            with browser.new_context() as context:
                linked, bare = context.new_page(), context.new_page()
                linked.goto(link)
                bare.goto(link.partition("#")[0])
                bare.get_by_label("Token", exact=True).fill(link)
                bare.keyboard.press("Enter")
                for page in (linked, bare):
                    expect(page.get_by_role("button", name="1 document")).to_be_visible()
        finally:
            server.kill()


def test_on_a_dark_phone_nothing_overflows_and_the_source_takes_the_screen(visit):
    device = {**PHONE, "color_scheme": "dark"}
    page = visit({f"{'long' * 30}.pdf": RULES}, [f"{'x' * 200} {ICE}"], device=device)
    widest = (
        "Math.max(...[...document.querySelectorAll('html, #scroller')].map(it => it.scrollWidth))"
    )
    turn = ask(page, "ice " + "y" * 200)
    assert page.evaluate(widest) == 320
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", colour))) < 50

    turn.locator(".card").first.tap()
    expect(page.locator(".rectangle")).to_be_in_viewport(ratio=1)
    expect(page.get_by_label("Question", exact=True)).to_be_hidden()
    page.get_by_role("button", name="Zoom").tap()
    assert page.locator(".paper").bounding_box()["width"] > 600
    expect(page.locator(".rectangle")).to_be_in_viewport(ratio=1)
    page.get_by_label("Close the source").tap()
    expect(turn.locator(".card").first).to_be_focused()


def test_api_reference_lists_every_route_and_calls_one_with_the_token(visit):
    page = visit({"rules.pdf": RULES}, tail="docs", token="right")
    api = page.evaluate("fetch('openapi.json').then((reply) => reply.json())")
    routes = [path for path, methods in api["paths"].items() for _ in methods]
    expect(page.locator(".opblock-summary-path")).to_have_text(routes)
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".auth-container input").fill("right")
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close", exact=True).last.click()
    page.locator(".opblock-summary-control", has_text="/api/search").click()
    page.get_by_role("button", name="Try it out").click()
    page.locator("textarea").fill('{"query": "ice"}')
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("four euros a box")
