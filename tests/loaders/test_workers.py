import pytest
from kit import pdf, python, write

from ragkit import LoadError
from ragkit.loaders import PdfLoader, TextLoader, workers
from ragkit.loaders.limits import Terms

SCRIPT = """
from kit import WordEmbedder
from ragkit import Library
print("once")
print(Library("docs", embedder=WordEmbedder(), threads=2).sync().added)
"""


@pytest.mark.parametrize("as_file", [True, False], ids=["script", "interactive"])
def test_parsing_needs_no_main_guard(folder, tmp_path, as_file):
    write(folder, {f"{n}.pdf": pdf(f"Text {n}") for n in range(6)})
    write(tmp_path, {"script.py": SCRIPT})
    done = python("script.py" if as_file else "-", input=SCRIPT, cwd=tmp_path)
    assert (done.stdout.split(), done.stderr) == (["once", "6"], "")


def test_worker_gives_the_document_that_the_loader_does():
    data, pool = pdf("A\nText", "é", outline=[("A", 0, 1)]), workers.Workers()
    assert pool.parse(PdfLoader("pypdf"), data, "é.pdf", Terms()) == PdfLoader("pypdf")(
        data, "é.pdf"
    )
    pool.close()


def test_worker_that_dies_costs_only_its_file(monkeypatch):
    pool = workers.Workers()
    with monkeypatch.context() as patch:
        patch.setattr(workers, "_START", "import os; input(); os._exit(9)")
        with pytest.raises(LoadError, match=r"reading a\.txt died"):
            pool.parse(TextLoader(), b"x", "a.txt", Terms())
    assert pool.parse(TextLoader(), b"x", "b.txt", Terms()).text == "x"
    pool.close()
