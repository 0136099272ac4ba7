"""Limits, passwords and OCR in a sync, and which files are read again."""

import pytest
from kit import PICTURE, WordEmbedder, pdf, sources, write

from ragkit import ConfigError, Document, Library, LimitError, LoadError
from ragkit.core.causes import LoadWarning
from ragkit.loaders import Limits, PdfLoader, ocr
from ragkit.loaders.limits import current_options

PASSWORD = "open sesame"


@pytest.fixture(autouse=True)
def _settled_files(monkeypatch):
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))


@pytest.fixture
def reads():
    return []


@pytest.fixture
def sync(folder, reads):
    """Syncs with a loader whose files say what they need. `reads` lists what it was given."""

    def loader(data, source):
        reads.append(source)
        terms, text = current_options(), data.decode()
        if text == "locked" and PASSWORD not in terms.passwords:
            raise LoadError(f"{source} needs a password.")
        if text == "deep" and terms.limits.depth < 500:
            raise terms.limits.exceeded(source, "depth")
        if text == "archive" and PASSWORD not in terms.passwords:
            return Document("Body.", warnings=[LoadWarning("A member is locked.", "password")])
        if text == "nested" and terms.limits.depth < 500:
            return Document("Body.", warnings=[LoadWarning("A member is too deep.", "limit")])
        if text == "scan" and not (terms.ocr and ocr.is_installed()):
            return Document("Cover.", metadata={"needs_ocr": True})
        if text == "restless":
            write(folder, {source: "at rest"})
        return Document(f"All of {text[:20]}.")

    def sync(embed="all", **options):
        reads.clear()
        with Library(folder, embedder=WordEmbedder(), loaders={".x": loader}, **options) as library:
            return library.sync(embed=embed)

    return sync


def test_file_over_the_size_limit_is_unread_until_the_limit_is_raised(folder, sync, reads):
    write(folder, {"big.x": "a" * 1_000_001, "fits.x": "a" * 1_000_000})
    small = Limits(file_megabytes=1)
    assert "file_megabytes=1. Raise it" in sync("quick", limits=small).failed[0].reason
    assert reads == ["fits.x"]
    assert sync("quick").added == 1
    (folder / "big.x").touch()
    report = sync(limits=small)
    assert (report.unchanged, report.failed) == (2, [])


def test_quick_sync_retries_a_refused_file_only_under_other_limits(folder, sync, reads):
    write(folder, {"a.x": "deep"})
    sync(password="wrong")
    assert (sources(sync("quick", password="other").failed), reads) == (["a.x"], [])
    assert sync("quick", limits=Limits(depth=500)).added == 1


def test_password_opens_a_file_for_good_and_is_stored_nowhere(folder, sync, reads):
    write(folder, {"a.x": "locked"})
    sync()
    assert (sources(sync("quick").failed), reads) == (["a.x"], [])
    assert sync("quick", password="wrong guess").failed
    assert sync("quick", password=["wrong guess", PASSWORD]).added == 1
    (folder / "a.x").touch()
    for embed in ("quick", "all"):
        report = sync(embed)
        assert (report.unchanged, report.failed) == (1, [])
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    assert PASSWORD.encode() not in stored
    assert b"wrong guess" not in stored


def test_file_with_a_part_past_a_limit_is_read_again_by_a_full_sync(folder, sync, reads):
    write(folder, {"a.x": "nested"})
    sync()
    assert (sync("quick", limits=Limits(depth=500)).unchanged, reads) == (1, [])
    assert sync(limits=Limits(depth=500)).updated == 1
    assert (sync().unchanged, reads) == (1, [])


def test_file_with_a_locked_part_is_read_again_with_a_password(folder, sync, reads):
    write(folder, {"a.x": "archive"})
    sync()
    assert (sync().unchanged, reads) == (1, [])
    assert (sync(password="wrong").unchanged, reads) == (1, ["a.x"])
    assert sync(password=PASSWORD).updated == 1


@pytest.mark.parametrize("installed", [True, False])
def test_scan_waits_for_a_full_sync_and_for_ocr(folder, sync, reads, monkeypatch, installed):
    monkeypatch.setattr("ragkit.loaders.ocr.is_installed", lambda: installed)
    write(folder, {"a.x": "scan"})
    sync("quick")
    assert (sync("quick").unchanged, reads) == (1, [])
    assert (sync().updated, reads) == (int(installed), ["a.x"])
    assert (sync().unchanged, reads) == (1, [])
    monkeypatch.setattr("ragkit.loaders.ocr.is_installed", lambda: True)
    assert (sync("quick").unchanged, reads) == (1, [])
    assert sync().updated == int(not installed)


def test_pdf_with_a_scanned_page_is_read_again_once_ocr_is_installed(folder, embedder, monkeypatch):
    def loader(data, source):  # in this process, where OCR can be made to come and go
        return Document("Read.") if ocr.is_installed() else PdfLoader()(data, source)

    write(folder, {"a.pdf": pdf("Cover", PICTURE)})
    with Library(folder, embedder=embedder, loaders={".pdf": loader}) as library:
        monkeypatch.setattr(ocr, "is_installed", lambda: False)
        assert library.sync().warnings
        monkeypatch.setattr(ocr, "is_installed", lambda: True)
        assert library.sync().updated == 1


def test_file_that_changes_while_it_is_read_is_reported_and_retried(folder, sync):
    write(folder, {"a.x": "restless"})
    report = sync()
    assert (report.added, "a.x changed while" in report.failed[0].reason) == (0, True)
    report = sync("quick")
    assert (report.added, report.failed) == (1, [])


@pytest.mark.parametrize("verb", ["search", "ask", "ask_each"])
def test_long_question_is_refused_before_any_model_is_loaded(folder, verb):
    absent = dict.fromkeys(("reranker", "reader"), folder / "no such model")
    limits = Limits(question_characters=10)
    with (
        Library(folder, embedder=WordEmbedder(), limits=limits, **absent) as library,
        pytest.raises(LimitError, match=r"11 characters.*question_characters=10"),
    ):
        getattr(library, verb)("x" * 11)


def test_longest_question_is_searched(folder, library):
    write(folder, {"a.txt": "Fee."})
    question = ("fee " + " ".join(f"w{n}" for n in range(9000)))[: Limits().question_characters]
    assert sources(library.search(question, rerank=False)) == ["a.txt"]


def test_wrong_kind_of_password_is_refused_without_being_shown(folder):
    with pytest.raises(ConfigError) as raised:
        Library(folder, password=[b"hunter2"])
    assert "hunter2" not in str(raised.value)
