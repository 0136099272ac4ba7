"""The indexes and chat histories that each release wrote still open whole, and can be changed."""

import json
import os
import zipfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import pytest
from kit import WordEmbedder, sources, write
from releases import stored

from ragkit import Document, Library, Session
from ragkit.memory import History, PostgresHistory, SqliteHistory
from ragkit.testing import ScriptedModel


@dataclass(frozen=True)
class Restored:
    """A copy of what a release wrote, in one of the stores."""

    folder: Path
    index: Path | str
    history: History
    expected: dict

    def open(self, **options):
        """Open the index with its folder, naming nothing that the index should remember."""
        embedder = WordEmbedder(width=stored.WIDTH)
        return Library(self.folder, index=self.index, embedder=embedder, threads=1, **options)


@pytest.fixture(params=stored.RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(params=["sqlite", "postgres"])
def restored(request, release, tmp_path):
    with zipfile.ZipFile(release / "sqlite.zip") as archive:
        archive.extractall(tmp_path)
    folder, expected = tmp_path / "docs", json.loads((release / "expected.json").read_bytes())
    if request.param == "sqlite":
        yield Restored(folder, tmp_path / "index", SqliteHistory(tmp_path / "chat.db"), expected)
        return
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    if not (server := os.environ.get("RAGKIT_TEST_POSTGRES")):
        pytest.skip("RAGKIT_TEST_POSTGRES does not name a PostgreSQL server. .ci/run starts one")
    with stored.scratch_schema(server) as (db, schema):
        url = f"{server}?schema={schema}"
        Library(index=f"{url}_other", embedder=WordEmbedder()).close()  # which adds pgvector
        sql = (release / "postgres.sql").read_text("utf-8")
        db.execute(sql.replace(stored.SCHEMA_PLACEHOLDER, schema))
        yield Restored(folder, url, PostgresHistory(url), expected)


@pytest.fixture
def without_scan(restored):
    """`restored`, less the file that would make a full sync spend seconds on OCR."""
    (restored.folder / "scan.pdf").unlink()
    return restored


def recorded_part(value, expected):
    """Return `value` without the fields that later releases have added, at any depth."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return {key: recorded_part(value[key], expected[key]) for key in expected if key in value}
    if isinstance(value, list) and isinstance(expected, list) and len(value) == len(expected):
        return list(map(recorded_part, value, expected))
    return value


def found(library, words):
    return sources(library.search(f'"{words}"', mode="keyword", rerank=False))


def test_there_is_a_release_to_hold():
    assert stored.RELEASES


def test_index_gives_the_recorded_results(restored):
    expected, embedder = restored.expected, WordEmbedder(width=stored.WIDTH)
    # With no folder, nothing is synced: all of this is what the release stored.
    with Library(index=restored.index, embedder=embedder) as library:
        assert library.check() == []
        assert library.sources() == list(expected["documents"])
        readers = {
            "status": stored.read_status,
            "documents": stored.read_documents,
            "chunks": stored.read_chunks,
        }
        for name, read in readers.items():
            assert recorded_part(read(library), expected[name]) == expected[name]
        for search in expected["searches"]:
            hit, recorded = stored.read_best_hit(library, search["arguments"]), search["hit"]
            if "score" in recorded:
                recorded["score"] = pytest.approx(recorded["score"], abs=1e-4)
            assert recorded_part(hit, recorded) == recorded, search["arguments"]
    assert embedder.embedded == []


def test_index_can_be_synced_and_changed(without_scan):
    folder, before = without_scan.folder, without_scan.expected["documents"]
    desks = b"name, first name|desk\nRossi, Eva|16\n"
    write(folder, {"desks.csv": desks, "menu.txt": "The canteen serves soup."})
    with without_scan.open(limits=stored.LOW_LIMITS) as library:
        report = library.sync()
        assert (report.added, report.removed, report.missing_vectors) == (1, 1, 0)
        assert set(library.sources()) == before.keys() - {"scan.pdf"} | {"desks.csv"}
        assert (found(library, "soup"), found(library, "brûlée")) == (["menu.txt"], [])
        assert "broken.pdf" in sources(report.failed)
        assert "firmware.bin" in sources(report.skipped)

        # The index remembers its loader and its table of metadata, and needs no password again.
        assert library.document("desks.csv").text == stored.CSV_LOADER(desks, "desks.csv").text
        assert library.sources({"team": "people"}) == ["handbook.pdf"]
        assert found(library, "salary") == ["locked.pdf"]

        assert library.add(Document(before["ticket/81"]["text"], "ticket/83")).embedded == 0
        assert library.remove("ticket/81") == 1
        library.compact()
        assert (library.check(), found(library, "printer")) == ([], ["ticket/83"])


def test_attachment_refused_for_a_password_is_read_once_that_is_given(without_scan):
    passwords = [stored.PASSWORD, stored.ATTACHMENT_PASSWORD]
    with without_scan.open(password=passwords, limits=stored.LOW_LIMITS) as library:
        library.sync()
        assert found(library, "merger closes") == ["mail/locked.eml"]
        assert not library.document("mail/locked.eml").warnings
        assert found(library, "pallets") == []


def test_attachment_refused_for_a_limit_is_read_once_that_is_raised(without_scan):
    with without_scan.open() as library:
        library.sync()
        assert found(library, "pallets") == ["mail/large.eml"]
        assert not library.document("mail/large.eml").warnings
        assert found(library, "merger closes") == []


@pytest.mark.parametrize("restored", ["sqlite"], indirect=True)  # one store, as OCR takes seconds
def test_scanned_page_is_read_by_a_full_sync_if_ocr_is_installed(restored):
    has_ocr = find_spec("rapidocr") is not None
    with restored.open() as library:
        library.sync()
        assert found(library, "certificate") == ["scan.pdf"]
        assert found(library, "boiler") == (["scan.pdf"] if has_ocr else [])
        assert bool(library.document("scan.pdf").warnings) != has_ocr
        assert library.check() == []


def test_first_sync_migrates_the_records_once(without_scan, monkeypatch):
    write(without_scan.folder, {"claim.md": "---\nteam: people\n---\nFee."})
    with without_scan.open(limits=stored.LOW_LIMITS) as library:
        assert library.sources({"team": "people"}) == ["handbook.pdf"]
        assert library.sources({"tags": "money"}) == []  # An added document has tags.
        for module in ("folder", "migrations", "reserved"):
            monkeypatch.setattr(  # A scan of all the records, which names no sources, now fails.
                f"ragkit.indexes.sync.{module}.iter_records",
                lambda snapshot, sources: snapshot.records(sources),
            )
        assert library.sync(embed="quick").updated == 0


@pytest.mark.parametrize("restored", ["sqlite"], indirect=True)
def test_read_only_index_opens_whole_and_unchanged(restored, monkeypatch):
    catalogue = restored.index / "catalogue.sqlite"
    before, expected = catalogue.read_bytes(), restored.expected["documents"]
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.R_OK)  # no mode binds root
    with Library(index=restored.index, embedder=WordEmbedder(width=stored.WIDTH)) as library:
        assert recorded_part(stored.read_documents(library), expected) == expected
        assert found(library, "late fee") == ["fees.md"]
    assert catalogue.read_bytes() == before


@pytest.mark.skipif(os.name == "nt", reason="Windows has no modes")
def test_index_and_history_are_made_private_once(release, tmp_path):
    with zipfile.ZipFile(release / "sqlite.zip") as archive:
        archive.extractall(tmp_path)
    index, chat = tmp_path / "index", tmp_path / "chat.db"
    for expected in (0, 0o050):
        for path in (index, index / "catalogue.sqlite", chat):
            path.chmod(0o750)
        Library(index=index).close()
        SqliteHistory(chat)
        paths = (index, index / "catalogue.sqlite", chat)
        assert [path.stat().st_mode & 0o077 for path in paths] == [expected] * 3


def test_history_gives_the_recorded_messages(restored):
    expected = restored.expected["sessions"]
    assert recorded_part(stored.read_sessions(restored.history), expected) == expected


def test_history_can_be_continued_and_cleared(restored):
    history, model = restored.history.session("days", user="mei"), ScriptedModel(["Until March."])
    earlier = history.messages
    Session(model, history=history).invoke("Until when?")
    assert list(model.requests[0].messages[:-1]) == earlier
    assert history.messages[:-2] == earlier
    assert [message.text for message in history.messages[-2:]] == ["Until when?", "Until March."]

    history.session("leave").clear()
    assert history.sessions() == ["days"]
    assert history.session(user="zoë").sessions() == ["leave"]
