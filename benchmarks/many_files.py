"""Measures how indexing grows with the number of files. It needs Linux.

python benchmarks/many_files.py [5000 50000] [--embed]
"""

import argparse
import itertools
import json
import random
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

import numpy as np

from ragkit import Library

FILES_TO_A_FOLDER = 250
COMMON = "the of and to in is for that with on as are by this be from at or it an".split()
SYLLABLES = [first + second for first in "bdfgklmnprstvz" for second in "aeiou"]


class StandIn:
    """Costs next to nothing, so that what is timed is the pipeline."""

    name, max_tokens = "stand-in", 254

    def count_tokens(self, text: str) -> int:
        return len(text.split())

    def embed_documents(self, texts: list[str]) -> list[np.ndarray]:
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text: str) -> np.ndarray:
        return np.random.default_rng(zlib.crc32(text.encode())).standard_normal(384)


def path_of(folder: Path, number: int) -> Path:
    return folder / f"{number // FILES_TO_A_FOLDER:04}" / f"note-{number}.txt"


def generate(folder: Path, count: int) -> None:
    """Write notes of about 100 words, from a vocabulary of 20,000 that follows Zipf's law."""
    seeded = random.Random(0)
    words = COMMON + ["".join(seeded.choices(SYLLABLES, k=3)) for _ in range(20_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    for number in range(count):
        sentences = (" ".join(seeded.choices(words, cum_weights=weights, k=12)) for _ in range(8))
        path = path_of(folder, number)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"Note {number}. " + " ".join(f"{it.capitalize()}." for it in sentences))


def own(file: str, field: str) -> int:
    lines = Path("/proc/self", file).read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field))


def files_of(index: Path) -> dict[Path, tuple[int, int]]:
    found = {path: path.stat() for path in index.rglob("*") if path.is_file()}
    return {path: (status.st_ino, status.st_size) for path, status in found.items()}


def measure(folder: Path, embed: str, embedder: str) -> dict[str, float]:
    """One sync. A file counts as replaced if it is new, or another now has its name."""
    before, written = files_of(folder / ".ragkit"), own("io", "wchar")
    started = time.perf_counter()
    with Library(folder, embedder=StandIn() if embedder == "stand-in" else None) as library:
        report = library.sync(embed=embed)
    seconds, after = time.perf_counter() - started, files_of(folder / ".ragkit")
    assert not report.failed, report.failed[0]
    fresh = [size for path, (inode, size) in after.items() if before.get(path, [0])[0] != inode]
    return {
        "seconds": seconds,
        "peak": own("status", "VmHWM") * 1024,
        "written": own("io", "wchar") - written,
        "replaced": max(fresh, default=0),
        "changed": report.added + report.updated,
    }


def in_new_process(*arguments: object, changed: int) -> dict[str, float]:
    command = [sys.executable, __file__, "--measure", *map(str, arguments)]
    found = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    assert found["changed"] == changed, found
    return found


def row(count: int, embed: bool) -> list[str]:
    embedder = "stand-in" if embed else "default"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        generate(folder, count)
        time.sleep(2)  # a fresher file's times are not trusted, so the next sync would hash it
        build = in_new_process(folder, "none", embedder, changed=count)
        vectors = [in_new_process(folder, "all", embedder, changed=0)] if embed else []
        with path_of(folder, count // 2).open("a") as file:
            file.write(" This was added.")
        edit = in_new_process(folder, "all" if embed else "none", embedder, changed=1)
    cells = [f"{count:,}"]
    for stage in (build, *vectors):
        cells += [f"{stage['seconds']:.1f} s", f"{stage['peak'] / 1e6:.0f} MB"]
    cells += [f"{edit['seconds']:.2f} s", f"{edit['seconds'] / build['seconds']:.0%}"]
    return cells + [f"{edit[name] / 1e3:,.0f} kB" for name in ("written", "replaced")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[5_000, 50_000])
    parser.add_argument("--embed", action="store_true", help="by a stand-in of 384 dimensions")
    parser.add_argument("--measure", nargs=3, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        print(json.dumps(measure(Path(given.measure[0]), *given.measure[1:])))
        return
    heads = ["Files", "Keywords-only build", "Peak memory"]
    heads += ["Adding vectors", "Peak memory"] * given.embed
    heads += ["Sync after one edit", "Of the build", "Written", "Largest file replaced"]
    print(f"| {' | '.join(heads)} |\n{'|--:' * len(heads)}|")
    for count in given.sizes:
        print(f"| {' | '.join(row(count, given.embed))} |", flush=True)


if __name__ == "__main__":
    main()
