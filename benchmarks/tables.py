"""Time a long table of orders: its indexing, a first question and a warm one, and the memory used.

    python benchmarks/tables.py [--rows 10000 100000] [--beside CHECKOUT] [--no-vectors]

Each run is a new process. `--beside` also times another checkout of ragkit on the same files.
"""

import argparse
import csv
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

QUESTIONS = [
    "How many orders have an amount above 4000?",
    "Top 3 customers by amount in March, excluding cancelled orders",
    "What is the average amount in the North?",
    "Which order has the highest amount?",
]
FIRMS = "Alder Birch Cedar Damson Elm Fir Gorse Hazel Ivy Juniper Larch Maple Oak Pine".split()
TRADES = "Foods Logistics Supplies Trading Works Partners Labs Retail Marine Textiles".split()
REGIONS = ("North", "South", "East", "West")
STATUSES = ("Paid", "Paid", "Paid", "Open", "Cancelled")


def write_orders(path: Path, rows: int) -> None:
    draw = random.Random(0)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["Order", "Date", "Customer", "Region", "Status", "Quantity", "Amount"])
        for number in range(rows):
            day = date(2024, 1, 1) + timedelta(draw.randrange(366))
            customer = f"{draw.choice(FIRMS)} {draw.choice(TRADES)}"
            labels = customer, draw.choice(REGIONS), draw.choice(STATUSES)
            figures = draw.randint(1, 40), f"{draw.uniform(5, 5000):.2f}"
            writer.writerow([f"A{number:07}", day, *labels, *figures])


def measure(folder: str, embed: str, questions: str) -> None:
    from ragkit import Library

    def timed(run) -> float:
        began = time.perf_counter()
        run()
        return time.perf_counter() - began

    with tempfile.TemporaryDirectory() as index, Library(folder, index=index) as library:
        seconds = {"index": timed(lambda: library.sync(embed=embed))}
        seconds["first question"] = timed(lambda: library.ask("What is the total amount?"))
        warm = (timed(lambda it=it: library.ask(it)) for it in QUESTIONS[: int(questions)])
        seconds["warm question"] = statistics.median(warm)
    peak = max(
        resource.getrusage(it).ru_maxrss for it in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    print(json.dumps(seconds | {"peak MB": peak / (1e6 if sys.platform == "darwin" else 1e3)}))


def run(checkout: Path, folder: Path, embed: str, questions: int) -> dict[str, float]:
    command = [sys.executable, __file__, "--measure", str(folder), embed, str(questions)]
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--beside", type=Path, help="another checkout of ragkit")
    parser.add_argument("--no-vectors", action="store_true", help="leave out the embedding")
    parser.add_argument("--questions", type=int, default=len(QUESTIONS), help="how many warm ones")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        return measure(*given.measure)
    embed = "none" if given.no_vectors else "all"
    for rows in given.rows:
        with tempfile.TemporaryDirectory() as folder:
            write_orders(Path(folder, "orders.csv"), rows)
            ours = run(Path(__file__).resolve().parents[1], Path(folder), embed, given.questions)
            other = run(given.beside, Path(folder), embed, given.questions) if given.beside else {}
        for name, value in ours.items():
            beside = f"  beside {other[name]:8.2f}  {other[name] / value:5.1f}x" if other else ""
            print(f"{rows:>9,} rows  {name:15}{value:8.2f}{beside}", flush=True)
    return None


if __name__ == "__main__":
    main()
