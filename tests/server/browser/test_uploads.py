"""Adding and deleting files, in a real browser."""

from web import PHONE, assert_accessible, expect, pick

from ragkit import Document

DROP = """([name, text]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
DELAY_THE_FIRST_UPLOAD = """() => {
    const send = XMLHttpRequest.prototype.send;
    XMLHttpRequest.prototype.send = function (body) {
        XMLHttpRequest.prototype.send = send;
        setTimeout(() => this.send(body), 500);
    };
}"""


def test_a_dropped_file_replaces_another_only_when_asked_and_can_be_deleted(visit, folder):
    page = visit({"own.txt": "Mine."}, sync=True, allow_uploads=True)
    expect(page.get_by_role("button", name="Add files")).to_be_visible()
    page.evaluate(DELAY_THE_FIRST_UPLOAD)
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


def test_what_an_upload_needs_is_in_view_however_the_list_is_scrolled(visit, library, folder):
    library.add((Document("Text.", f"note {n}") for n in range(90)), embed="none")
    page = visit({"a.txt": "Old.", "b.txt": "Old."}, sync=True, allow_uploads=True)
    page.get_by_role("button", name="note 89").scroll_into_view_if_needed()
    pick(page, {"a.txt": b"New.", "b.txt": b"New."})
    expect(page.get_by_role("button", name="Replace it")).to_have_count(2)
    expect(page.get_by_role("button", name="Replace it").first).to_be_in_viewport(ratio=1)
    assert_accessible(page)
    page.get_by_role("button", name="Replace all 2").press("Enter")
    expect(page.locator("#upload-news")).to_have_text("2 files added.")
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    assert {(folder / name).read_text() for name in ("a.txt", "b.txt")} == {"New."}


def test_a_file_that_cannot_be_asked_is_not_called_added(visit, folder):
    page = visit({}, sync=True, allow_uploads=True, device=PHONE)
    page.get_by_label("Show documents and conversations").tap()
    pick(page, {"bad.pdf": b"%PDF-1.4 broken", "~$a.docx": b"mark"})
    problems = page.locator("#uploads")
    expect(problems).to_contain_text("It is saved, but cannot be asked. bad.pdf")
    expect(problems).to_contain_text("Office's mark of an open document")
    expect(problems).to_be_in_viewport()
    expect(page.locator("#upload-news")).to_be_hidden()
    assert not (folder / "~$a.docx").exists()


def test_a_reload_goes_on_with_the_files_that_were_waiting(visit):
    page = visit({}, sync=True, allow_uploads=True)
    page.evaluate("() => { XMLHttpRequest.prototype.send = () => {}; }")  # until the reload
    names = [f"{n}.txt" for n in range(5)]
    pick(page, dict.fromkeys(names, b"Text."))
    expect(page.locator("#upload-news")).to_have_text("Adding 5 files…")
    page.evaluate("import('./static/upload-store.js').then((it) => it.unsent())")  # They are kept.
    page.reload()
    expect(page.locator("#documents li")).to_have_text(names)
    expect(page.locator("#uploads li")).to_have_count(0)


def test_the_focus_stays_in_the_page_after_an_upload_and_a_delete(visit):
    page = visit({}, sync=True, allow_uploads=True)
    with page.expect_file_chooser() as choosing:
        page.get_by_role("button", name="Choose files").press("Enter")
    files = [{"name": f"{n}.txt", "mimeType": "text/plain", "buffer": b"Text."} for n in "ab"]
    choosing.value.set_files(files)
    expect(page.get_by_label("Question", exact=True)).to_be_focused()
    expect(page.locator("#documents li")).to_have_count(2)
    page.get_by_label("Delete a.txt").press("Enter")
    expect(page.get_by_role("button", name="b.txt", exact=True)).to_be_focused()
