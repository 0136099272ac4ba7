"""A benchmark's indexes are kept between runs, with what each cost to build."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import ragkit
from ragkit.core.documents import Document
from ragkit.evaluation.datasets.corpus import Corpus
from ragkit.indexes.location import Location, parse_location
from ragkit.indexes.reports import OnProgress
from ragkit.library import Library
from ragkit.loaders import Splitter
from ragkit.loaders.descriptions import describe
from ragkit.system.files import atomic_write, cache_folder


@dataclass(frozen=True)
class IndexCost:
    """This is an index's cost, with None where unknown. A `reused` one has its first build's."""

    seconds: float | None = None
    bytes: int | None = None
    reused: bool = False


def index_location(
    indexes: str | os.PathLike[str] | None,
    corpus: Corpus,
    embedder: str | None,
    splitter: Splitter | None,
) -> Location:
    """Return a folder within `indexes`, or a schema whose name begins with that of its URL."""
    # Another release may read or split otherwise, and its scores must not come from old chunks.
    parts = [ragkit.__version__, embedder, splitter and describe(splitter)]
    key = hashlib.sha256(json.dumps(parts, sort_keys=True).encode())
    if corpus.folder:
        key.update(os.fsencode(corpus.folder))
    else:
        for document in corpus.documents:
            key.update(json.dumps([document.id, document.title, document.text]).encode())
    root = cache_folder("bench") if indexes is None else parse_location(indexes)
    name = key.hexdigest()[:16]
    return root / name if isinstance(root, Path) else root.in_schema(f"{root.schema[:46]}_{name}")


def build(
    open_library: Callable[[], Library],
    location: Location,
    documents: Sequence[Document] | None,
    vectors: bool,
    progress: OnProgress | None,
) -> IndexCost:
    """Bring the index up to date: with the documents, or with no documents from its folder.

    Only a stage that ran from nothing to its end is timed, so a resumed build claims no time.
    """
    cost_file = _cost_file(location)
    stages, built = _read_costs(cost_file), []

    def record(stage: str, seconds: float) -> None:
        """Record a stage's cost. The library must be closed, or its write-ahead log would count."""
        stages[stage] = [seconds, _size(location)]
        built.append(stage)
        with atomic_write(cost_file) as file:
            file.write(json.dumps(stages).encode())

    with open_library() as library:
        started = time.perf_counter()
        if documents is None:
            report = library.sync(embed="none", progress=progress)
        else:
            report = library.add(documents, embed="none")
        seconds, state = time.perf_counter() - started, library.status()
    if report.added and not (report.unchanged or report.updated):
        stages.clear()
        record("keywords", seconds)

    if vectors and state.missing_vectors:
        with open_library() as library:
            started = time.perf_counter()
            library.sync(embed="all", progress=progress)
            seconds = time.perf_counter() - started
        if state.missing_vectors == state.chunks:
            record("vectors", seconds)

    needed = ["keywords", "vectors"] if vectors else ["keywords"]
    if not all(stage in stages for stage in needed):
        return IndexCost(reused=True)
    seconds = sum(stages[stage][0] for stage in needed)
    return IndexCost(seconds, int(stages[needed[-1]][1]), reused=needed[-1] not in built)


def _cost_file(location: Location) -> Path:
    if isinstance(location, Path):
        return location.with_suffix(".json")
    (folder := cache_folder("bench")).mkdir(parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(str(location).encode()).hexdigest()[:16]}.json"


def _size(location: Location) -> int:
    if isinstance(location, Path):
        return sum(file.stat().st_size for file in location.rglob("*") if file.is_file())
    from ragkit.indexes.postgres.store import PostgresStore

    with closing(PostgresStore(location)) as store:
        return store.size()


def _read_costs(cost_file: Path) -> dict[str, list[float]]:
    """Return the seconds of each stage, and the bytes after it."""
    try:
        return dict(json.loads(cost_file.read_bytes()))
    except (OSError, ValueError):
        return {}
