from contextlib import closing, nullcontext

import pytest
from kit import pdf, python, write

from ragkit import Library, LoadError
from ragkit.loaders import PdfLoader, TextLoader, workers
from ragkit.loaders.limits import Limits, LoadOptions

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
    data, pool = pdf("A\nText", "é", outline=[("A", 0, 1)]), workers.WorkerPool()
    assert pool.parse(PdfLoader("pypdf"), data, "é.pdf", LoadOptions()) == PdfLoader("pypdf")(
        data, "é.pdf"
    )
    pool.close()


def test_worker_that_dies_costs_only_its_file(monkeypatch):
    pool = workers.WorkerPool()
    with monkeypatch.context() as patch:
        patch.setattr(workers, "_START", "import os; input(); os._exit(9)")
        with pytest.raises(LoadError, match=r"reading a\.txt died"):
            pool.parse(TextLoader(), b"x", "a.txt", LoadOptions())
    assert pool.parse(TextLoader(), b"x", "b.txt", LoadOptions()).text == "x"
    pool.close()


def start_script(parser):
    """Return a worker's script, whose parser is a function of the options, bytes and source."""
    return (
        "import os, sys, time; from ragkit import Document\n"
        "from ragkit.loaders import limits, workers\n"
        f"parse = {parser}\n"
        "workers.run_loader = lambda _, *file: parse(limits.current_options(), *file)\n"
        "workers._GRACE_SECONDS = float(os.environ.get('GRACE', 10)); workers.serve()"
    )


def test_parser_that_hangs_costs_only_its_file(folder, embedder, monkeypatch):
    hangs_on_b = (
        "lambda _, data, source: time.sleep(600) if data == b'B' else Document('A', source)"
    )
    slow_start = "import time; time.sleep(1.2)\n"  # No file is to pay for this.
    monkeypatch.setattr(workers, "_START", slow_start + start_script(hangs_on_b))
    write(folder, {"a.txt": "A", "b.txt": "B", "c.txt": "C"})
    with Library(folder, embedder=embedder, limits=Limits(seconds=1), threads=1) as library:
        report = library.sync()
    assert (report.added, len(report.failed)) == (2, 1)
    assert "b.txt is past the limit seconds=1" in report.failed[0].reason


def test_hung_worker_ends_itself_if_nothing_else_does(monkeypatch):
    monkeypatch.setattr(workers, "_START", start_script("lambda *_: time.sleep(600)"))
    monkeypatch.setattr(workers, "_deadline", lambda *_: nullcontext())
    monkeypatch.setenv("GRACE", "0")
    with closing(workers.WorkerPool()) as pool, pytest.raises(LoadError, match="died"):
        pool.parse(TextLoader(), b"x", "a.txt", LoadOptions(Limits(seconds=0.1)))


def test_options_reach_the_worker_by_its_pipe_alone(monkeypatch):
    shows = "lambda t, *_: Document(repr((t, t.passwords)), repr((sys.orig_argv, os.environ)))"
    monkeypatch.setattr(workers, "_START", start_script(shows))
    monkeypatch.setenv("RAGKIT_PASSWORD", "sesame")
    options = LoadOptions(Limits(depth=7, seconds=float("inf")), ("sesame",), ocr=False)
    with closing(workers.WorkerPool()) as pool:
        seen = pool.parse(TextLoader(), b"x", "a.txt", options)
    assert seen.text == repr((options, options.passwords))
    assert "sesame" not in seen.source
