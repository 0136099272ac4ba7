"""Measure the time and memory that one large file takes to index by keywords, and to ask about.

    python benchmarks/large_files.py csv:30 csv:300 md:10 log:300

Each argument is a kind of file and its size in megabytes.
"""

import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

CITIES = "Lyon Porto Ghent Turin Leeds Malmo Graz Split".split()
GOODS = "desk chair lamp shelf monitor keyboard cable printer".split()
COLUMNS = ["Order", "Date", "Customer", "City", "Product", "Quantity", "Amount", "Note"]
QUESTION = "What is the amount of order A-0000123?"


def lines(kind: str) -> Iterator[str]:
    seeded = random.Random(0)
    if kind != "log":
        yield ",".join(COLUMNS) if kind == "csv" else f"{'|'.join(COLUMNS)}\n{'-|' * 7}-"
    for number in count():
        cells = [
            f"A-{number:07}",
            f"2024-{seeded.randint(1, 12):02}-{seeded.randint(1, 28):02}",
            f"Customer {seeded.randint(1, 5000)}",
            seeded.choice(CITIES),
            seeded.choice(GOODS),
            str(seeded.randint(1, 20)),
            f"{seeded.uniform(5, 900):.2f}",
            seeded.choice(["paid on delivery", "paid in advance", "invoice sent"]),
        ]
        yield {"csv": ",", "md": "|", "log": " "}[kind].join(cells)


def measure(*arguments: object) -> str:
    """Run a command, and describe its time and the peak memory of its processes."""
    started, largest, summed = time.perf_counter(), 0, 0
    process = psutil.Popen([sys.executable, "-m", "ragkit", *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss for each in (process, *process.children())]
            largest, summed = max(largest, *sizes), max(summed, sum(sizes))
        time.sleep(0.005)
    seconds = time.perf_counter() - started
    return f"{seconds:.1f} s, {largest / 1e6:.0f} MB in one process, {summed / 1e6:.0f} MB in all"


def main() -> None:
    for kind, megabytes in (argument.split(":") for argument in sys.argv[1:]):
        with tempfile.TemporaryDirectory() as folder:
            with Path(folder, f"orders.{kind}").open("w") as file:
                left = float(megabytes) * 1e6
                for line in lines(kind):
                    if (left := left - file.write(f"{line}\n")) < 0:
                        break
            print(f"{kind} of {megabytes} MB")
            print("  index:", measure("index", folder, "--keywords-only"), flush=True)
            print("  ask:  ", measure("ask", folder, QUESTION, "--no-sync"), flush=True)


if __name__ == "__main__":
    main()
