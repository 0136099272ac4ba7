"""Grows one index to a million chunks, and measures its searches on the way.

python benchmarks/scale.py INDEX... --questions DATASET...

Each INDEX is an index of real text with the default embedder. Their chunks go in first. The rest
are copies of those, each with noise in its vector that is shaped like the real vectors' spread.
"""

import argparse
import itertools
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import faiss
import numpy as np
from speed import RAGKIT, run

from ragkit import Document, Library
from ragkit.core.documents import Chunk
from ragkit.embeddings import get_embedder
from ragkit.evaluation import load_dataset
from ragkit.indexes import FaissStore, settings
from ragkit.indexes.local.store import LocalStore
from ragkit.indexes.store import DocumentRecord, KeyedChunk, chunk_key
from ragkit.inference import defaults

PER_DOCUMENT = 20
NOISE = 0.6  # of the real spread
FILTERS = {"a thousandth": {"tenant": "t7"}, "half": {"half": 1}}


def real_chunks(indexes: Sequence[Path]) -> tuple[list[str], np.ndarray]:
    """Return each text once, in shuffled runs of a document's length."""
    found: dict[str, bytes] = {}
    for index in indexes:
        with closing(sqlite3.connect(f"file:{index / 'catalogue.sqlite'}?mode=ro", uri=True)) as db:
            found.update(db.execute("SELECT text, vector FROM chunks JOIN vectors USING (key)"))
    runs = np.arange(len(found) // PER_DOCUMENT * PER_DOCUMENT).reshape(-1, PER_DOCUMENT)
    order, texts = np.random.default_rng(0).permutation(runs).ravel(), list(found)
    vectors = np.frombuffer(b"".join(found.values()), "<f4").reshape(len(found), -1)
    return [texts[at] for at in order], vectors[order]


def documents(texts: list[str], real: np.ndarray) -> Iterator[tuple[list[KeyedChunk], np.ndarray]]:
    random = np.random.default_rng(0)
    spread = np.linalg.cholesky(np.cov(real.T) + 1e-9 * np.eye(real.shape[1])).T.astype("f4")
    for number in itertools.count():
        copy, at = divmod(number * PER_DOCUMENT, len(texts))
        parts, vectors = texts[at : at + PER_DOCUMENT], real[at : at + PER_DOCUMENT]
        if copy:
            parts = [f"{part} ({copy})" for part in parts]
            vectors = vectors + NOISE * random.standard_normal(vectors.shape, "f4") @ spread
            faiss.normalize_L2(vectors)
        metadata = {"tenant": f"t{number % 1000}", "half": number % 2}
        document = Document("\n".join(parts), f"doc/{number}", metadata)
        starts = itertools.accumulate((len(part) + 1 for part in parts), initial=0)
        chunks = (Chunk(document, s, s + len(part)) for s, part in zip(starts, parts, strict=False))
        yield [KeyedChunk(c, chunk_key(c.text), len(c.text) // 4) for c in chunks], vectors


class Grown:
    """The index, and beside it all of its vectors in an exact one."""

    def __init__(self, location: Path, texts: list[str], real: np.ndarray) -> None:
        self.location, self.exact = location, faiss.IndexFlatIP(real.shape[1])
        self._documents = documents(texts, real)

    def grow(self, size: int) -> float:
        """Return the seconds that the keyword and FAISS indexes took to follow."""
        embedder = settings.embedder_settings(get_embedder(defaults.EMBEDDER))
        with closing(LocalStore(self.location)) as store:
            while wanted := min((size - self.exact.ntotal) // PER_DOCUMENT, 500):
                with store.write() as transaction:
                    transaction.set_settings(embedder | {"dimensions": self.exact.d})
                    for chunks, vectors in itertools.islice(self._documents, wanted):
                        document = chunks[0].chunk.document
                        facts = {"content_hash": document.content_hash, "source": document.source}
                        entry = DocumentRecord(
                            origin="added", own_metadata=document.metadata, **facts
                        )
                        transaction.put(entry, document, chunks)
                        transaction.put_vectors([chunk.key for chunk in chunks], vectors)
                        self.exact.add(vectors)
            return timed(store.flush)[0] / 1000

    def dense(self, queries: np.ndarray, where: dict | None) -> tuple[float, float, float]:
        """Recall@10, and the median milliseconds of ragkit and of the exact index."""
        only = None
        with Library(index=self.location) as library:
            if where:
                numbers = np.array([int(source[4:]) for source in library.sources(where)])
                rows = (numbers[:, None] * PER_DOCUMENT + np.arange(PER_DOCUMENT)).ravel()
                only = faiss.SearchParameters(sel=faiss.IDSelectorBatch(rows))

        def search(query: np.ndarray) -> list[float]:
            with store.view(where) as view:
                return [hit.score for hit in view.by_vector(query, 10)]

        with FaissStore(self.location) as store:
            ours = [timed(search, query) for query in queries]
        exact = [timed(self.exact.search, query[None], 10, params=only) for query in queries]
        # Scores are true cosines, so a hit is one of the ten best if it scores as the tenth does.
        recalls = (
            sum(score >= best[0, -1] - 1e-6 for score in scores) / 10
            for (_, scores), (_, (best, _)) in zip(ours, exact, strict=True)
        )
        return statistics.mean(recalls), median(ours), median(exact)

    def hybrid(self, questions: Sequence[str], where: dict | None) -> float:
        with Library(index=self.location) as library:
            return median([timed(library.search, q, where=where, rerank=False) for q in questions])

    def new_process(self, command: str, questions: Sequence[str], *flags: str) -> str:
        with tempfile.TemporaryDirectory() as empty:
            place = ["--index", self.location, "--no-sync", *flags]
            runs = [run(*RAGKIT, command, empty, question, *place) for question in questions]
        seconds = statistics.median(each.seconds for each in runs)
        return f"{seconds:.2f} s, {max(each.megabytes for each in runs):.0f} MB"


def timed(work: Callable, *arguments: object, **options: object) -> tuple[float, object]:
    started = time.perf_counter()
    result = work(*arguments, **options)
    return 1000 * (time.perf_counter() - started), result


def median(timings: Sequence[tuple[float, object]]) -> float:
    return statistics.median(milliseconds for milliseconds, _ in timings)


def measure(index: Grown, size: int, questions: list[str], queries: np.ndarray) -> dict[str, str]:
    seconds = index.grow(size)
    recall, ours, exact = index.dense(queries, None)
    column = {
        "Recall@10": f"{recall:.3f}",
        "Vector search": f"{ours:.1f} ms",
        "Exact search in memory": f"{exact:.1f} ms",
        "Ratio": f"{exact / ours:.1f}x",
        "Hybrid search, no rerank": f"{index.hybrid(questions, None):.0f} ms",
    }
    for name, where in FILTERS.items():
        recall = index.dense(queries[:100], where)[0]
        hybrid = index.hybrid(questions[:100], where)
        column[f"Filter for {name}: recall, hybrid"] = f"{recall:.3f}, {hybrid:.0f} ms"
    sizes = {file.name: file.stat().st_size / 1e6 for file in index.location.rglob("*")}
    return column | {
        "New process: `search --no-rerank`": index.new_process(
            "search", questions[:7], "--no-rerank"
        ),
        "New process: `ask`": index.new_process("ask", questions[:7]),
        "Keywords and FAISS for the new chunks": f"{seconds:.0f} s",
        "On disk": f"{sum(sizes.values()):,.0f} MB",
        "Of that, `vectors.faiss`": f"{sizes['vectors.faiss']:.0f} MB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("indexes", type=Path, nargs="+")
    parser.add_argument("--questions", nargs="+", required=True, help="as for `ragkit bench`")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    parser.add_argument("--keep", type=Path, help="a new folder to leave the index in")
    options = parser.parse_args()
    texts, real = real_chunks(options.indexes)
    asked = [q.text for path in options.questions for q in load_dataset(path).questions]
    questions = [q.replace('"', "") for q in np.random.default_rng(0).permutation(asked)[:300]]
    embedder = get_embedder(defaults.EMBEDDER)
    queries = np.array([embedder.embed_query(question) for question in questions], "f4")

    columns = {}
    with tempfile.TemporaryDirectory() as scratch:
        index = Grown(options.keep or Path(scratch), texts, real)
        for size in sorted({*options.sizes, len(texts)}):
            title = f"{size:,}" + " (real)" * (size <= len(texts))
            columns[title] = measure(index, size, questions, queries)
            print(title, columns[title], file=sys.stderr)
    print(f"| Chunks | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
    for row in columns[title]:
        print(f"| {row} | {' | '.join(column[row] for column in columns.values())} |")


if __name__ == "__main__":
    main()
