"""Which files a sync reads, which it skips, and what it does not read twice."""

import base64
import json
import os
import random
import sys
import unicodedata

import pytest
from kit import python, sources, write

from ragkit import Document, Library, LoadError
from ragkit.loaders import load, load_folder

BODY = base64.encodebytes(random.Random(0).randbytes(300)).decode()
KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{BODY}-----END RSA PRIVATE KEY-----\n"
NOT_DOCUMENTS = {
    "deploy": KEY,
    "saved on windows.txt": KEY.replace("\n", "\r\n").encode("utf-16"),
    "account.json": json.dumps({"type": "service_account", "private_key": KEY}),
    "putty.txt": f"PuTTY-User-Key-File-3: ssh-rsa\n{BODY}",
    "web/node_modules/x/readme.md": "A package.",
    "tools/pyvenv.cfg": "home = /usr/bin",
    "tools/lib/x.py": "print(1)",
}


def decomposed(text):
    return unicodedata.normalize("NFD", text)


def test_keys_and_packages_are_skipped_until_they_are_asked_for(folder, library):
    documents = {
        "guide.txt": "A key begins with -----BEGIN RSA PRIVATE KEY----- and is secret.",
        "venv/notes.md": "Only its name is that of an environment.",
    }
    write(folder, {**NOT_DOCUMENTS, **documents, ".gitignore": "guide.txt"})
    reasons = {it.source: it.reason for it in library.sync().skipped}
    assert library.sources() == sources(load_folder(folder)) == sorted(documents)
    assert "a virtual environment" in reasons.pop("tools")
    assert "add the line !web/node_modules to" in reasons.pop("web/node_modules")
    assert "a file of credentials" in reasons.pop("account.json")
    assert [reason.count("a private key") for reason in reasons.values()] == [1] * 3
    write(folder, {".ragkitignore": "!deploy\n!web/node_modules\n!tools/lib/x.py\n"})
    assert library.sync().added == 3


def test_without_its_exception_a_key_goes_and_a_package_stays_with_a_warning(folder, library):
    write(folder, {"deploy": KEY, "node_modules/a.md": "A.", ".ragkitignore": "!deploy\n!node*\n"})
    assert library.sync().added == 2
    write(folder, {".ragkitignore": "", "node_modules/new.md": "New."})
    for _ in range(2):
        warnings = library.sync().warnings
        assert library.sources() == ["node_modules/a.md"]
        assert [it.split()[0] for it in warnings if "still holds" in it] == ["node_modules"]
    write(folder, {".ragkitignore": "node_modules\n"})
    assert library.sync().removed == 1


def test_decomposed_names_match_rules_filters_and_metadata(folder, embedder):
    names = [decomposed("Gehälter/pay.txt"), decomposed("Büro/Menü.txt")]
    write(folder, {**dict.fromkeys(names, "A note."), ".ragkitignore": "Gehälter/\n"})
    with Library(folder, embedder=embedder, metadata={"Büro/Menü.txt": {"n": 1}}) as library:
        assert library.sync().warnings == []
        for source in ("Büro/Menü.txt", {"$glob": "Büro/*"}, {"$in": ["Büro/Menü.txt"]}):
            assert library.sources({"source": source, "n": 1}) == names[1:]
        assert library.sources({"source": {"$ne": "Büro/Menü.txt"}}) == []


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="Windows has no named pipes in folders")
def test_pipe_in_place_of_the_ignore_file_is_refused(folder, library):
    os.mkfifo(folder / ".ragkitignore")
    with pytest.raises(LoadError, match="not a regular file"):
        library.sync()


@pytest.mark.parametrize("min_age", [0, 10**12])
def test_file_with_no_text_or_a_lasting_fault_is_read_once(folder, embedder, monkeypatch, min_age):
    monkeypatch.setattr("ragkit.indexes.sync.changes._MIN_FILE_AGE_NS", min_age)
    read = []

    def loader(data, source):
        read.append(source)
        if data == b"damaged":
            raise LoadError(f"{source} is damaged.")
        return Document(data.decode().strip() and str(1 / int(data)))

    write(folder, {"blank.x": " ", "damaged.x": "damaged", "crash.x": "0"})
    with Library(folder, embedder=embedder, loaders={".x": loader}) as library:
        first = library.sync()
        assert library.sync(embed="quick") == library.sync() == first
        assert sorted(read) == ["blank.x", "crash.x", "crash.x", "damaged.x"]
        write(folder, {"blank.x": "12", "damaged.x": "4"})
        assert library.sync().added == 2


def test_without_change_times_only_a_full_sync_opens_unchanged_files(folder, library, monkeypatch):
    monkeypatch.setattr("ragkit.indexes.sync.changes.HAS_CHANGE_TIME", False)  # as on Windows
    for name in write(folder, {"a.txt": "A note.", "b.pdf": "%PDF-1"}).glob("*.*"):
        os.utime(name, (1e9, 1e9))
    library.sync()
    for embed, stages in (("quick", set()), ("all", {"reading"})):
        seen = []
        assert library.sync(embed=embed, progress=seen.append).unchanged == 1
        assert {progress.stage for progress in seen} == stages


def test_edit_within_a_loaders_inner_code_reads_its_files_again(folder, embedder):
    write(folder, {"a.ini": "Some Words"})
    for case in ("upper", "lower"):
        code = f"lambda data, _: Document(' '.join(w.{case}() for w in data.decode().split()))"
        with Library(folder, embedder=embedder, loaders={".ini": eval(code)}) as library:
            library.sync()
            assert library.document("a.ini").text == getattr("Some Words", case)()


@pytest.mark.parametrize("scope", [{"source": {"$glob": "acme*"}}, {"customer": "acme"}])
def test_scoped_sync_changes_nothing_outside_its_scope(folder, library, scope):
    def notes(text, *names):
        write(folder, {f"{n}.md": f"---\ncustomer: {n[:4]}\n---\n{text}" for n in names})

    notes("Old.", "acme1", "zeta1", "zeta2")
    library.sync()
    notes("New.", "acme1", "acme2", "zeta1", "zeta3")
    (folder / "zeta2.md").unlink()
    report = library.scoped(scope).sync()
    assert (report.added, report.updated, report.removed, report.unchanged) == (1, 1, 0, 0)
    assert library.sources() == ["acme1.md", "acme2.md", "zeta1.md", "zeta2.md"]
    assert library.document("zeta1.md").text.strip() == "Old."
    report = library.sync()
    assert (report.added, report.updated, report.removed, report.unchanged) == (1, 1, 1, 2)


def test_first_use_of_a_library_reads_what_a_scope_left(folder, library):
    write(folder, {"a.txt": "A.", "b.txt": "B."})
    assert library.scoped({"source": "a.txt"}).sources() == ["a.txt"]
    assert library.status().documents == 1
    assert library.sources() == ["a.txt", "b.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="it sets Linux's limit on memory")
def test_file_that_is_too_large_for_the_memory_costs_only_itself(folder):
    script = """
import resource, sys, psutil
from kit import WordEmbedder
from ragkit import Library
library = Library(sys.argv[1], embedder=WordEmbedder(), threads=1)
resource.setrlimit(resource.RLIMIT_DATA, (psutil.Process().memory_info().data + 250 * 10**6, -1))
for _ in range(2):
    print(library.sync(embed="none").failed[0].reason[:41], library.sources())
"""
    write(folder, {"a.txt": "A.", "big.log": b"A line of a log.\n" * 3_500_000, "z.txt": "Z."})
    done = python("-c", script, folder)
    expected = "big.log is too large for the free memory. ['a.txt', 'z.txt']\n"
    assert done.stdout == 2 * expected, done.stderr


@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.json"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_long_base64_is_left_out_with_a_warning(name, encode):
    data = encode(random.Random(0).randbytes(30_000))
    document = load(b'{"fee": "ten", "blob": "%s"}' % data, source=name)
    assert "ten" in document.text
    assert len(document.text) < 50
    assert "characters of base64" in document.warnings[0]


def test_sequences_and_hashes_are_not_taken_for_base64():
    text = (
        "ACGT" * 5000 + "\n\n" + "\n".join(random.Random(n).randbytes(32).hex() for n in range(300))
    )
    assert load(text.encode(), source="a.txt").text == text


def test_page_of_endless_unclosed_blocks_is_refused():
    with pytest.raises(LoadError, match="past the limit depth"):
        load(b"<div>x" * 100_000, source="a.html")
    assert load(b"<div>x</div>" * 20_000, source="a.html").text.count("x") == 20_000
