"""Time a review of a hundred documents by three questions, with no language model.

    python benchmarks/review.py FOLDER [--documents 100]

The time is of one whole process, from a new folder to the saved workbook. If the folder has too few
files, they are used again, each copy with a first line of its own.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import openpyxl

QUESTIONS = ["What is the governing law?", "What is the term?", "What is the notice period?"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help="A folder of contracts, as .txt files.")
    parser.add_argument("--documents", type=int, default=100)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, saved = Path(scratch, "contracts"), Path(scratch, "review.xlsx")
        folder.mkdir()
        files = islice(cycle(sorted(given.folder.rglob("*.txt"))), given.documents)
        for number, file in enumerate(files):
            (folder / f"{number}.txt").write_bytes(b"File %d\n" % number + file.read_bytes())
        command = [sys.executable, "-m", "ragkit", "ask", folder, *QUESTIONS, "--each"]
        started = time.perf_counter()
        subprocess.run(
            [*command, "--model", "none", "--save", saved], check=True, capture_output=True
        )
        seconds = time.perf_counter() - started
        header, *rows = openpyxl.load_workbook(saved).active.values
    print(f"{len(rows)} documents by {len(QUESTIONS)} questions: {seconds:.0f} s")
    for question in QUESTIONS:
        sure, status = (header.index(f"{question} ({it})") for it in ("confident", "status"))
        print(question, dict(Counter("sure" if it[sure] == "yes" else it[status] for it in rows)))


if __name__ == "__main__":
    main()
