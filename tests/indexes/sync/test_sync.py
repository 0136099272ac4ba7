import os
import shutil
import time

import pytest
from kit import WordEmbedder, pdf, sources, texts, write

from ragkit import Chunk, ConfigError, Document, Library, LoadError, StoreError
from ragkit.indexes.sync import executor
from ragkit.loaders import CharacterSplitter, PdfLoader, TokenSplitter


@pytest.fixture(autouse=True, params=["fresh files", "settled files"])
def file_age(request, monkeypatch):
    """A file's times are trusted only once it is two seconds old. Test both ways."""
    if request.param == "settled files":
        monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", -(10**9))
    return request.param


def counts(report):
    return report.added, report.updated, report.removed, report.unchanged, report.embedded


def found(library, query):
    by_mode = [texts(library.search(query, 9, mode=m, rerank=False)) for m in ("keyword", "dense")]
    assert sorted(by_mode[0]) == sorted(by_mode[1])
    return by_mode[0]


def test_second_sync_does_nothing(folder, library, file_age, monkeypatch):
    write(folder, {"a.txt": "Fee is 10.", "sub/b.md": "Rent is 5."})
    assert counts(library.sync()) == (2, 0, 0, 0, 2)
    monkeypatch.setattr("ragkit.loaders.workers.WorkerPool.parse", None)
    if file_age == "settled files":
        monkeypatch.setattr(executor, "_read", None)
    assert counts(library.sync()) == (0, 0, 0, 2, 0)


def test_edit_that_keeps_size_and_mtime_replaces_the_old_chunks(folder, library):
    before = (write(folder, {"a.txt": "Fee is 10."}) / "a.txt").stat()
    library.sync()
    time.sleep(0.02)  # a tick of the file system's clock
    write(folder, {"a.txt": "Fee is 12."})
    os.utime(folder / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(library.sync()) == (0, 1, 0, 0, 1)
    assert found(library, "fee") == ["Fee is 12."]


def test_only_new_text_is_embedded(folder, library, embedder):
    write(folder, {"a.md": "# A\nSame.\n# B\nOld.", "copy.md": "# A\nSame."})
    assert library.sync().embedded == 2
    embedder.embedded.clear()
    write(folder, {"a.md": "# A\nSame.\n# B\nNew."})
    library.sync()
    assert embedder.embedded == ["B\n# B\nNew."]


def test_renamed_file_is_found_by_its_new_name_and_embeds_nothing(folder, library):
    write(folder, {"alpha.txt": "Fee is 10."})
    library.sync()
    (folder / "alpha.txt").rename(folder / "zulu.txt")
    assert counts(library.sync()) == (1, 0, 1, 0, 0)
    assert sources(library.search("zulu", mode="keyword", rerank=False)) == ["zulu.txt"]
    assert not library.search("alpha", mode="keyword", rerank=False)


def test_deleted_emptied_and_newly_ignored_files_leave(folder, library):
    write(folder, {f"{name}.txt": f"Fee {name}." for name in "abcd"})
    library.sync()
    (folder / "a.txt").unlink()
    write(folder, {"b.txt": " \n", ".ragkitignore": "c.txt"})
    report = library.sync()
    assert (counts(report), sources(report.skipped)) == ((0, 0, 3, 1, 0), ["b.txt"])
    assert found(library, "fee") == ["Fee d."]


def test_copied_folder_keeps_its_index(folder, library, tmp_path):
    write(folder, {"a.txt": "Fee is 10."})
    library.sync()
    library.close()
    with Library(shutil.copytree(folder, tmp_path / "索引 é"), embedder=WordEmbedder()) as moved:
        assert counts(moved.sync()) == (0, 0, 0, 1, 0)
        assert found(moved, "fee") == ["Fee is 10."]


def test_bad_files_are_reported_each_time_and_stop_nothing(folder, library):
    write(folder, {"a.pdf": pdf("A"), "b.pdf": b"", "c.md": "---\na: [\n---", "d.7z": b"7z"})
    for report in (library.sync(), library.sync(embed="quick"), library.status()):
        assert (sources(report.failed), sources(report.skipped)) == (["b.pdf"], ["d.7z"])
        assert "0 bytes" in report.failed[0].reason
        assert "front matter of c.md" in report.warnings[0]
    write(folder, {"b.pdf": pdf("B")})
    report = library.sync(embed="quick")
    assert (report.added, report.unchanged, report.failed) == (1, 2, [])


def test_file_that_turns_bad_keeps_its_last_version_and_says_so(folder, library):
    write(folder, {"a.pdf": pdf("Fee is 10.")})
    library.sync()
    write(folder, {"a.pdf": b"%PDF-1.4 cut"})
    for embed in ("all", "quick", "all"):
        assert "keeps the version" in library.sync(embed=embed).failed[0].reason
        assert library.document("a.pdf").text == "Fee is 10."
        assert found(library, "fee") == []  # The file no longer says so.


def test_missing_folder_is_an_error_and_deletes_nothing(folder, tmp_path, embedder):
    with Library(
        write(folder, {"a.txt": "Fee."}), index=tmp_path / "i", embedder=embedder
    ) as library:
        library.sync()
        shutil.rmtree(folder)
        with pytest.raises(LoadError, match="cannot be read"):
            library.sync()
        assert found(library, "fee") == ["Fee."]
    with pytest.raises(LoadError):
        Library(folder)
    assert not folder.exists()


def test_wrong_or_unmounted_folder_does_not_empty_an_index(folder, tmp_path, embedder):
    options = {"index": tmp_path / "index", "embedder": embedder}
    with Library(write(folder, {"a.txt": "Fee one."}), **options) as library:
        library.sync()
        folder.rename(tmp_path / "moved")
        folder.mkdir()
        with pytest.raises(LoadError, match="mounted"):
            library.sync()
    with Library(tmp_path / "moved", **options) as library:
        assert library.sync(embed="quick").unchanged == 1
        (tmp_path / "moved" / "a.txt").rename(tmp_path / "moved" / "b.txt")
        assert library.sync(embed="quick").removed == 1
    with Library(write(folder, {"c.txt": "Fee two."}), **options) as library:
        with pytest.raises(LoadError, match="right folder"):
            library.search("fee", rerank=False)
        library.sync()
        assert found(library, "fee") == ["Fee two."]


def test_splitter_that_fails_is_not_remembered(folder, library, embedder):
    write(folder, {"a.txt": "Fee."})
    faulty = TokenSplitter(overlap=300)
    with Library(folder, embedder=embedder, splitter=faulty) as other, pytest.raises(ConfigError):
        other.sync()
    assert library.sync().added == 1


def test_mended_loader_reads_its_files_again(folder, embedder):
    write(folder, {"a.xyz": "x"})
    for loader in (lambda data, source: Document("old"), lambda data, source: Document("new")):
        with Library(folder, embedder=embedder, loaders={".xyz": loader}) as library:
            library.sync()
            text = library.document("a.xyz").text
    assert text == "new"


def test_change_from_within_a_sync_is_an_error_and_no_deadlock(folder, library):
    write(folder, {"a.txt": "Fee."})
    with pytest.raises(StoreError, match="middle of a change"):
        library.sync(progress=lambda progress: library.remove("a.txt"))


def test_folder_of_documents_cannot_be_the_index(folder):
    with pytest.raises(ConfigError, match="a folder of its own"):
        Library(write(folder, {"index/a.txt": "x"}), index=folder / "index")


def test_unreadable_subfolder_keeps_its_documents(folder, library, monkeypatch):
    write(folder, {"sub/a.txt": "Fee.", "subway.txt": "Map."})
    library.sync()
    (folder / "subway.txt").unlink()
    scandir = os.scandir

    def refusing(path):  # root may read any folder, so permissions cannot stage this
        if str(path).endswith("sub"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = library.sync()
    assert (report.removed, sources(report.failed)) == (1, ["sub"])
    assert found(library, "fee") == ["Fee."]


@pytest.mark.parametrize("stage", ["reading", "embedding"])
def test_interrupted_sync_resumes(folder, embedder, stage):
    write(folder, {f"{n}.txt": f"Fee {n}." for n in range(40)})
    told = []

    def interrupt(progress):
        told.append(progress.done)
        if progress.stage == stage and 10 <= progress.done < 40:
            raise KeyboardInterrupt

    with Library(folder, embedder=embedder, threads=1) as library:
        with pytest.raises(KeyboardInterrupt):
            library.sync(progress=interrupt)
        report = library.sync()
    assert counts(report) == (
        (40 - told[-1], 0, 0, told[-1], 40) if stage == "reading" else (0, 0, 0, 40, 8)
    )
    assert len(embedder.embedded) == 40


def test_quick_sync_embeds_only_when_little_is_pending(folder, library):
    write(folder, {"a.txt": "Fee."})
    assert library.sync(embed="none").missing_vectors == 1
    assert library.sync(embed="quick").missing_vectors == 0
    write(folder, {"b.txt": " ".join(map(str, range(20_000)))})
    report = library.sync(embed="quick")
    assert (report.embedded, report.missing_vectors) == (0, 500)


def test_sync_never_removes_or_replaces_an_added_document(folder, library):
    library.add([Document("Fee 1.", "ticket/1"), Document("Fee 2.", "a.txt")])
    write(folder, {"a.txt": "Fee 3."})
    assert sources(library.sync().skipped) == ["a.txt"]
    assert sorted(found(library, "fee")) == ["Fee 1.", "Fee 2."]


def test_index_in_plain_sight_is_not_indexed(folder, embedder):
    with Library(
        write(folder, {"a.txt": "x"}), index=folder / "index", embedder=embedder
    ) as library:
        library.sync()
        report = library.sync()
    assert (counts(report), report.skipped) == ((0, 0, 0, 1, 0), [])


def test_new_splitter_splits_again_and_is_remembered(folder, library, embedder):
    write(folder, {"a.txt": "one two three four"})
    library.add(Document("five six seven", "added"))
    library.sync()
    with Library(folder, embedder=embedder, splitter=TokenSplitter(2)) as other:
        assert other.sync().updated == 2
    write(folder, {"b.txt": "eight nine ten"})
    assert counts(library.sync())[:4] == (1, 0, 0, 2)
    assert (library.status().chunks, library.status().splitter) == (6, "tokens(overlap=0, size=2)")


def test_users_splitter_must_be_passed_again(folder, library, embedder):
    class Whole:
        def split(self, document):
            yield Chunk(document, 0, len(document.text))

    with Library(write(folder, {"a.txt": "Fee."}), embedder=embedder, splitter=Whole()) as other:
        other.sync()
    assert library.sync().unchanged == 1
    write(folder, {"b.txt": "Rent."})
    with pytest.raises(ConfigError, match="split by Whole"):
        library.sync()


def test_chunks_over_the_window_are_counted(folder, embedder):
    write(folder, {"a.txt": "a " * 100})
    with Library(folder, embedder=embedder, splitter=CharacterSplitter(90)) as library:
        assert "a.txt has 2 chunks over the embedder's 40 tokens" in library.sync().warnings[0]


def test_chosen_engine_reads_again_and_is_remembered(folder, library, embedder):
    write(folder, {"a.pdf": pdf("Fee."), "b.txt": "x"})
    library.sync()
    with Library(folder, embedder=embedder, loaders={".pdf": PdfLoader("pypdf")}) as other:
        assert counts(other.sync())[:4] == (0, 1, 0, 1)
    assert library.sync().unchanged == 2
    write(folder, {"c.pdf": pdf("Rent.")})
    library.sync()
    with Library(folder, embedder=embedder, loaders={".pdf": PdfLoader("pypdf")}) as other:
        assert other.sync().unchanged == 3


def test_files_of_a_users_loader_survive_a_sync_without_it(folder, library, embedder):
    write(folder, {"a.xyz": "fee"})
    loaders = {".xyz": lambda data, source: Document(data.decode().upper())}
    with Library(folder, embedder=embedder, loaders=loaders) as other:
        other.sync()
        write(folder, {"b.xyz": "fee too"})
        report = library.sync()
        assert (report.unchanged, sources(report.failed)) == (1, ["b.xyz"])
        assert other.sync(embed="quick").added == 1
    assert sorted(found(library, "fee")) == ["FEE", "FEE TOO"]
