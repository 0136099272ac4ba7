"""What differs on macOS and Windows, as far as it can be tried on any machine."""

import sys
from contextlib import suppress
from pathlib import Path, PureWindowsPath

import pytest
from kit import python, write

from ragkit.system import files
from ragkit.system.sqlite import to_uri

AS_ON_MACOS = """
import sys
from kit import WordEmbedder
from ragkit import ConfigError, Document, Library
from ragkit.system import openmp
openmp._RUNTIMES_CLASH = True

def search():
    store = Library(index=sys.argv[1], embedder=WordEmbedder())
    store.add(Document(f"The {word} is due.", word) for word in ("fee", "rent", "tax"))
    for where in (None, {"source": "tax"}):
        print(store.search("rent", 1, mode="dense", rerank=False, where=where)[0].source)
    print(store.check(), "faiss" in sys.modules)
"""


def test_where_pytorch_comes_first_vectors_are_searched_without_faiss(tmp_path):
    done = python("-c", AS_ON_MACOS + "openmp.reserve_for_pytorch('m'); search()", tmp_path)
    assert done.stdout == "rent\ntax\n[] False\n", done.stderr


def test_where_faiss_came_first_pytorch_is_refused(tmp_path):
    done = python("-c", AS_ON_MACOS + "search(); openmp.reserve_for_pytorch('m')", tmp_path)
    assert done.stdout == "rent\ntax\n[] True\n"
    assert "m needs PyTorch, which on macOS would crash" in done.stderr


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"C:\a b\#1.db", "file:///C:/a%20b/%231.db?x"),
        (r"\\host\share\a", "file:////host/share/a?x"),
    ],
)
def test_windows_paths_become_uris_that_sqlite_takes(path, uri):
    assert to_uri(PureWindowsPath(path), "x") == uri


def test_piped_output_is_utf_8_whatever_the_code_page(folder):
    script = (
        "import sys; sys.stdout.reconfigure(encoding='cp1252'); import ragkit.cli as c; c.main()"
    )
    done = python("-c", script, "read", write(folder, {"a.txt": "Отпуск"}) / "a.txt")
    assert "Отпуск" in done.stdout, done.stderr


def test_file_with_a_very_long_path_is_read(folder, library):
    name = "/".join(["a long name for a folder" * 3] * 5) + "/a.txt"
    write(type(folder)("\\\\?\\" * (sys.platform == "win32") + str(folder)), {name: "A fee."})
    library.sync()
    assert library.sources() == [name]


@pytest.mark.parametrize(("are_locked", "expected"), [(True, b"new"), (False, b"old")])
def test_a_refused_replacement_is_waited_out_only_where_readers_lock_files(
    tmp_path, monkeypatch, are_locked, expected
):
    refusals = [PermissionError(), PermissionError()]

    def replace(path, target, replace=Path.replace):
        if refusals:
            raise refusals.pop()
        replace(path, target)

    write(tmp_path, {"file": "old"})
    monkeypatch.setattr(files, "OPEN_FILES_ARE_LOCKED", are_locked)
    monkeypatch.setattr(Path, "replace", replace)
    with suppress(PermissionError), files.atomic_write(tmp_path / "file") as file:
        file.write(b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [expected]
