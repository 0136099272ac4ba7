import io
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.message import EmailMessage

import pytest
from kit import PICTURE, pdf, write
from PIL import Image

from ragkit import Document, Library
from ragkit.loaders import Page, workers
from ragkit.testing import ScriptedModel

RULES = pdf("The office opens at seven.\nBoats pay a fee.", "Ice is free.\nWater is not.")
NO_MODELS = {"model": ScriptedModel([]), "rerank": False, "sync": False}


@pytest.fixture
def serving(start, library, folder, monkeypatch):
    """Indexes files, and serves them with no further sync, which any question would run."""
    monkeypatch.setattr("ragkit.server.config.ServerConfig.warm_up", lambda self: None)

    def serving(files, library=library):
        write(folder, files)
        library.sync(embed="none")
        return start(library, **NO_MODELS)

    return serving


def by_ocr(data, source):
    return Document("Ice is free.", source, {"format": "pdf"}, pages=[Page(1, 0, 12)])


def citing(library, source, quote):
    document = library.document(source)
    start = document.text.index(quote)
    span = {"start": start, "end": start + len(quote)}
    return {"source": source, "content_hash": document.content_hash, **span}


def view_of(client, **asked):
    reply = client.get("/api/page", params=asked)
    assert reply.status_code == 200, reply.text
    return reply.json()


def marked(view):
    span = view["highlight"]
    return span and view["text"][span["start"] - view["start"] : span["end"] - view["start"]]


def refusal(client, path, status, **asked):
    reply = client.get(f"/api/page{path}", params=asked)
    assert reply.status_code == status
    return reply.json()["error"]["message"]


def assert_only_text(client, citation, quote, why):
    view = view_of(client, **citation)
    assert (marked(view), view["has_picture"], view["rectangles"]) == (quote, False, [])
    assert why in view["note"]
    named = {key: citation[key] for key in ("source", "content_hash")}
    assert why in refusal(client, "/picture", 404, page=1, **named)


def test_a_citation_opens_its_page_with_its_rectangles(serving, library):
    client = serving({"port/rules #1?.pdf": RULES})
    view = view_of(client, **citing(library, "port/rules #1?.pdf", "Water is not."))
    assert (view["page"], view["page_count"], view["location"]) == (2, 2, "p. 2")
    assert (view["text"], marked(view)) == ("Ice is free.\nWater is not.", "Water is not.")
    assert (view["has_picture"], view["note"]) == (True, None)

    reply = client.get("/api/page/picture", params={"source": view["source"], "page": 2})
    assert reply.headers["content-type"] == "image/png"
    picture, [box] = Image.open(io.BytesIO(reply.content)).convert("L"), view["rectangles"]
    _, _, right, bottom = picture.point(lambda level: 255 - level).getbbox()
    assert right / picture.width == pytest.approx(box["left"] + box["width"], abs=0.005)
    assert bottom / picture.height == pytest.approx(box["top"] + box["height"], abs=0.005)


@pytest.mark.skipif(sys.platform != "linux", reason="only there can a name be other than UTF-8")
@pytest.mark.parametrize("name", [b"caf\xe9/men\xfa.pdf", rb"caf\xe9/men\xfa.pdf"])
def test_a_pdf_whose_name_is_not_utf_8_has_its_picture(serving, library, name):
    client = serving({os.fsdecode(name): RULES})
    view = view_of(client, **citing(library, r"caf\xe9/men\xfa.pdf", "Water is not."))
    assert (view["has_picture"], view["note"]) == (True, None)


def test_each_page_has_only_its_own_part_of_a_quote(serving, library):
    client = serving({"a.pdf": RULES})
    across = citing(library, "a.pdf", "a fee.\n\nIce")
    views = [view_of(client, **across), view_of(client, **across, page=2)]
    assert [(marked(it), len(it["rectangles"])) for it in views] == [("a fee.", 1), ("Ice", 1)]
    other = view_of(client, **citing(library, "a.pdf", "Ice"), page=1)
    assert (other["highlight"], other["rectangles"], other["note"]) == (None, [], None)
    assert other["has_picture"]


def test_a_document_with_no_pages_gives_whole_lines_around_the_span(serving, library):
    client = serving({"log.txt": "\n".join(f"🚢 Boat {n} came in." for n in range(999))})
    view = view_of(client, **citing(library, "log.txt", "Boat 500"), around=25)
    assert view["text"].split("\n") == [f"🚢 Boat {n} came in." for n in range(498, 502)]
    assert marked(view) == "Boat 500"
    assert (view["page"], view["page_count"], view["note"]) == (None, 0, None)
    assert view["length"] == len(library.document("log.txt").text)
    assert "not a PDF" in refusal(client, "/picture", 404, source="log.txt", page=1)


def test_one_endless_line_is_cut(serving, library):
    client = serving({"a.txt": "ice " * 5000 + "water " + "ice " * 5000})
    assert len(view_of(client, **citing(library, "a.txt", "water"), around=50)["text"]) == 105


def test_a_scan_has_its_picture_and_its_text_but_no_rectangles(serving, folder, embedder):
    with Library(folder, embedder=embedder, loaders={".pdf": by_ocr}) as library:
        view = view_of(serving({"a.pdf": pdf(PICTURE)}, library), **citing(library, "a.pdf", "Ice"))
    assert (view["has_picture"], view["rectangles"], marked(view)) == (True, [], "Ice")
    assert "could not be placed" in view["note"]


def test_a_file_that_only_another_loader_can_read_is_shown_as_text(serving, folder, embedder):
    with Library(folder, embedder=embedder, loaders={".pdf": by_ocr}) as library:
        client = serving({"a.pdf": b"%PDF-1.4 broken"}, library)
        assert_only_text(client, citing(library, "a.pdf", "Ice"), "Ice", "cannot be drawn")


@pytest.mark.parametrize(
    ("fault", "seconds", "why"),
    [("time.sleep(600)", 0.2, "takes over"), ("os._exit(9)", 60, "crashed")],
)
def test_a_file_that_hangs_or_crashes_pdfium_costs_only_its_picture(
    serving, monkeypatch, fault, seconds, why
):
    client = serving({"bad.pdf": pdf("Poison."), "good.pdf": RULES})
    opening = f"lambda data, *_: {fault} if b'Poison' in data else real(data)"
    faulty = f"import os, time, pypdfium2 as p; real = p.PdfDocument; p.PdfDocument = {opening}\n"
    monkeypatch.setattr(workers, "_START", faulty + workers._START)
    with closing(workers.WorkerPool()) as pool:
        monkeypatch.setattr("ragkit.server.rendering._workers", pool)
        monkeypatch.setattr("ragkit.server.rendering._MAX_SECONDS", seconds)
        view = view_of(client, source="bad.pdf")
        assert (view["text"], view["has_picture"], why in view["note"]) == ("Poison.", False, True)
        monkeypatch.setattr("ragkit.server.rendering._MAX_SECONDS", 60)
        assert view_of(client, source="good.pdf")["has_picture"]


def test_a_file_that_changed_unseen_is_not_drawn(serving, library, folder):
    client, before = serving({"a.pdf": RULES}), (folder / "a.pdf").stat()
    write(folder, {"a.pdf": RULES.replace(b"seven", b"eight")})
    os.utime(folder / "a.pdf", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert_only_text(client, citing(library, "a.pdf", "seven"), "seven", "has changed since it was")


def test_a_stale_citation_highlights_nothing(serving, library, folder):
    client = serving({"a.pdf": RULES})
    citation = citing(library, "a.pdf", "Water is not.")
    write(folder, {"a.pdf": pdf("Closed.")})
    library.sync(embed="none")
    assert_only_text(client, citation, None, "has changed since that passage was found")
    assert view_of(client, **citation, page=2)["text"] == "Closed."


@pytest.mark.parametrize("linked", ["port/a.pdf", "port"])
def test_no_link_is_followed_even_to_the_same_bytes(serving, library, folder, tmp_path, linked):
    client = serving({"port/a.pdf": RULES})
    citation = citing(library, "port/a.pdf", "seven")
    (folder / linked).symlink_to((folder / linked).rename(tmp_path / "outside"))
    assert_only_text(client, citation, "seven", "no longer a file")


def test_a_deleted_file_still_shows_its_text(serving, library, folder):
    client = serving({"a.pdf": RULES})
    (folder / "a.pdf").unlink()
    assert_only_text(client, citing(library, "a.pdf", "seven"), "seven", "no longer a file")


def test_a_file_too_large_to_hold_is_not_drawn(serving, library, folder):
    client = serving({"a.pdf": RULES})
    os.truncate(folder / "a.pdf", 251_000_000)
    assert_only_text(client, citing(library, "a.pdf", "seven"), "seven", "over 250 MB")


def test_an_encrypted_file_is_not_drawn(serving, folder, embedder):
    with Library(folder, embedder=embedder, password="sesame") as library:
        client = serving({"a.pdf": pdf("Ice is free.", encrypt="sesame")}, library)
        assert_only_text(client, citing(library, "a.pdf", "Ice"), "Ice", "is encrypted")


def test_a_pdf_in_a_mail_is_shown_as_text(serving, library):
    mail = EmailMessage()
    mail["From"], mail["Subject"] = "port@example.com", "Rules"
    mail.set_content("See the file.")
    mail.add_attachment(RULES, "application", "pdf", filename="rules.pdf")
    client = serving({"a.eml": mail.as_bytes()})
    view = view_of(client, **citing(library, "a.eml", "Ice is free."))
    assert (marked(view), view["has_picture"]) == ("Ice is free.", False)
    assert "rules.pdf is attached to a mail" in view["note"]
    assert view_of(client, **citing(library, "a.eml", "See the file."))["note"] is None


def test_an_added_document_never_opens_the_file_that_it_names(serving, library, tmp_path):
    client = serving({".hidden.pdf": RULES, "../outside.pdf": RULES})
    for source in (".hidden.pdf", "../outside.pdf", str(tmp_path / "outside.pdf")):
        library.add(Document("Ice", source, {"format": "pdf"}, pages=[Page(1, 0, 3)]))
        assert_only_text(client, citing(library, source, "Ice"), "Ice", "was added as text")


def test_only_what_is_indexed_and_in_scope_is_served(serving, start, library, tmp_path):
    serving(dict.fromkeys(["ours/a.pdf", "theirs/a.pdf", "ours/.b.pdf", "../c.pdf"], RULES))
    client = start(library.scoped({"source": {"$glob": "ours/*"}}), **NO_MODELS)
    assert view_of(client, source="ours/a.pdf")["has_picture"]
    outside = ["theirs/a.pdf", "ours/../theirs/a.pdf", "ours/.b.pdf", "../c.pdf", "", "a\0"]
    for source in [*outside, str(tmp_path / "c.pdf")]:
        for path in ("", "/picture"):
            assert "is not in the index" in refusal(client, path, 404, source=source, page=1)


def test_a_place_that_the_document_lacks_is_refused(serving):
    client = serving({"a.pdf": RULES, "b.txt": "Ice is free."})
    for path in ("", "/picture"):
        assert "no page 3. It has 2." in refusal(client, path, 404, source="a.pdf", page=3)
        assert refusal(client, path, 400, source="a.pdf", page=0).startswith("page:")
    assert "It has no pages" in refusal(client, "", 404, source="b.txt", page=1)
    for span in ({"start": 5, "end": 4}, {"end": 13}, {"start": 10**30}):
        assert "at most 12" in refusal(client, "", 400, source="b.txt", **span)


def test_pages_asked_for_at_once_are_each_right(serving, library):
    client, citation = serving({"a.pdf": RULES}), citing(library, "a.pdf", "a fee.\n\nIce")
    with ThreadPoolExecutor(8) as pool:
        views = list(pool.map(lambda page: view_of(client, **citation, page=page), [1, 2] * 8))
    assert views == [view_of(client, **citation, page=page) for page in (1, 2)] * 8
