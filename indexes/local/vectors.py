"""The vector index finds the chunks nearest to a vector, with FAISS.

Most vectors are in a base index, which is kept in a file. What has changed since is read from the
catalogue and held beside it, so a small change writes nothing. Both only propose candidates, and
every score is the cosine with the stored vector.

A small base is searched exactly. A large one is an IVF index with RaBitQ codes, which unlike
fast-scan codes can be searched in a mapped file.
docs/how-it-works/benchmarks.md has the measurements.

The file is a line of JSON, with the stamp and a checksum, and then FAISS's own bytes. Python reads
and writes it, because FAISS cannot open every path.
"""

import json
import math
import mmap
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.local.derived import copy_catalogue_mode
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids, Stamp
from ragkit.system import forks
from ragkit.system.files import atomic_write, crc32, file_version, once_closed

# The base is rebuilt after this many changes, or a tenth of its size. Each new process reads them,
# and each search scans them.
_MAX_UNMERGED_CHANGES = 5_000
_NO_IDS = np.empty(0, np.int64)
MAX_EXACT_VECTORS = 30_000
_BITS_PER_VECTOR = 768  # A code has at least 1 and at most 8 bits for each dimension.
_TRAINING_VECTORS_PER_LIST = 25
_MIN_SCANNED, _SCANNED_SHARE = 25_000, 0.05
_CAN_REPLACE_MAPPED = os.name != "nt"


@dataclass(frozen=True)
class BaseIndex:
    """This immutable index holds the catalogue's vectors at one generation, by chunk id."""

    index: Any
    stamp: Stamp
    # The centroids were trained at this generation. An exact index has None.
    trained: int | None = None

    @property
    def size(self) -> int:
        return int(self.index.ntotal)

    def nearest(self, vector: Vectors, k: int, selector: Any, *, all_lists: bool) -> Ids:
        """Return candidates. `all_lists` probes every IVF list, as a filtered search needs."""
        import faiss

        if self.trained is None:
            parameters: Any = faiss.SearchParameters()
        else:
            share = 1 if all_lists else max(_SCANNED_SHARE, _MIN_SCANNED / self.size)
            parameters = faiss.IVFRaBitQSearchParameters()
            parameters.nprobe = math.ceil(share * faiss.extract_index_ivf(self.index).nlist)
        parameters.sel = selector
        with one_thread():
            _, (ids,) = self.index.search(vector[None], min(k, self.size), params=parameters)
        return np.asarray(ids[ids != -1])

    def ids(self) -> Ids:
        import faiss

        if self.trained is None:
            return np.asarray(faiss.vector_to_array(self.index.id_map))
        lists = faiss.extract_index_ivf(self.index).invlists
        sizes = ((group, lists.list_size(group)) for group in range(lists.nlist))
        return np.concatenate([faiss.rev_swig_ptr(lists.get_ids(g), n) for g, n in sizes if n])


class VectorIndex:
    """This is the base index with the changes since. `save` and `discard` need the file lock.

    Its FAISS indexes are replaced and never changed, so a shallow copy can be searched meanwhile.
    """

    def __init__(self, path: Path) -> None:
        self.stamp: Stamp | None = None
        self._path = path
        self._version: tuple[int, ...] | None = None  # of the file, when it was last read
        self._recent: Any  # an exact index of what the base lacks
        self._set_base(None)

    def load(self) -> None:
        self.clear()
        self._version = _file_version(self._path)
        base = _read_file(self._path)
        self._set_base(base)
        self.stamp = base.stamp if base else None

    def refresh(self) -> None:
        """Reload the file if it has changed.

        Call this before taking the snapshot. Another process's new base is not worth building
        again, and the map of a file that has been overwritten, as by a restored copy, would crash
        the process.
        """
        if self.stamp is not None and self._version != _file_version(self._path):
            self.load()

    def clear(self) -> None:
        self.stamp = None
        self._set_base(None)

    def discard(self) -> None:
        self.clear()
        _delete_file(self._path)

    def save(self) -> None:
        """Write a new base and release its memory. The next search maps it from the file."""
        if self.is_unsaved and self._base:
            _write_file(self._path, self._base)
            self.clear()

    def is_absent(self) -> bool:
        return not self._path.exists()

    def matches_catalogue(self, snapshot: CatalogueSnapshot) -> bool:
        assert self._base is not None
        since = self._base.stamp[0]
        indexed_ids = self._base.ids()
        indexed_ids = indexed_ids[~np.isin(indexed_ids, snapshot.removed_since(since))]
        older = np.setdiff1d(snapshot.embedded_ids(), snapshot.embedded_ids(since))
        return np.array_equal(np.sort(indexed_ids), older)

    def apply_changes(self, snapshot: CatalogueSnapshot, since: int) -> None:
        import faiss

        if base := self._base:
            self._removed = snapshot.removed_since(base.stamp[0])
            changes = len(self._removed) + snapshot.vector_count(base.stamp[0])
        if not base or changes > min(_MAX_UNMERGED_CHANGES, base.size // 10):
            # OpenMP's threads do not survive a fork, and a child would wait for them for ever.
            with one_thread() if forks.is_forked_child() else nullcontext():
                self._set_base(update_base_index(base, snapshot))
            self.is_unsaved = self._base is not None
            return
        if self._recent is None:
            recent = faiss.IndexIDMap2(faiss.IndexFlatIP(base.index.d))
        else:
            recent = faiss.clone_index(self._recent)
        recent.remove_ids(snapshot.removed_since(since))
        for ids, vectors in snapshot.vectors_since(since):
            recent.add_with_ids(vectors, ids)
        self._recent = recent

    def search(
        self, snapshot: CatalogueSnapshot, vector: Vectors, k: int, allowed: Ids | None
    ) -> dict[int, float]:
        """Return the cosines of the `k` nearest among the allowed chunks, by id."""
        assert self.stamp == snapshot.stamp
        if self._base is None:
            return {}
        # Those that a filter leaves may all be far from the query, where the codes tell less.
        depth = k if self._base.trained is None else (2 * k + 20) * (1 if allowed is None else 2)
        if allowed is not None and len(allowed) <= depth:
            candidates = allowed
        else:
            selector = _selector(allowed, self._removed)
            candidates = self._base.nearest(vector, depth, selector, all_lists=allowed is not None)
            if len(candidates) < min(depth, self._base.size) and allowed is None:
                candidates = self._base.nearest(vector, depth, selector, all_lists=True)
            if self._recent and self._recent.ntotal:
                recent = BaseIndex(self._recent, snapshot.stamp)
                more = recent.nearest(vector, k, selector, all_lists=True)
                candidates = np.concatenate([candidates, more])
        return _best_cosines(*snapshot.vectors_of(candidates), vector, k)

    def _set_base(self, base: BaseIndex | None) -> None:
        self._base, self._removed, self.is_unsaved = base, _NO_IDS, False
        self._recent = None


def scan_catalogue(
    snapshot: CatalogueSnapshot, vector: Vectors, k: int, allowed: Ids | None
) -> dict[int, float]:
    """Search exactly by reading every stored vector, for a process that cannot load FAISS."""
    scores: dict[int, float] = {}
    for ids, vectors in snapshot.vectors_since(-1):
        passed = slice(None) if allowed is None else np.isin(ids, allowed)
        scores |= _best_cosines(ids[passed], vectors[passed], vector, k)
    return dict(sorted(scores.items(), key=lambda item: -item[1])[:k])


def _best_cosines(ids: Ids, vectors: Vectors, vector: Vectors, k: int) -> dict[int, float]:
    # Not a matrix product, whose last digit depends on a row's place among the others.
    scores = np.einsum("ij,j->i", vectors, vector).clip(-1, 1) if len(ids) else _NO_IDS
    best = np.argsort(-scores, kind="stable")[:k]
    return dict(zip(ids[best].tolist(), scores[best].tolist(), strict=True))


def _selector(allowed: Ids | None, removed: Ids) -> Any:
    import faiss

    if allowed is None:
        return faiss.IDSelectorNot(faiss.IDSelectorBatch(removed)) if len(removed) else None
    flags = np.zeros(allowed.max() + 1, bool)
    flags[allowed] = True
    return faiss.IDSelectorBitmap(np.packbits(flags, bitorder="little"))


@contextmanager
def one_thread() -> Iterator[None]:
    """Run FAISS on one thread. On a busy machine its threads wait longer than a search takes."""
    import faiss

    threads = faiss.omp_get_max_threads()  # the setting is the calling thread's own
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def update_base_index(old: BaseIndex | None, snapshot: CatalogueSnapshot) -> BaseIndex | None:
    """Build a current base. The IVF centroids are retrained once most vectors are newer."""
    import faiss

    if not (count := snapshot.vector_count(since=-1)):
        return None
    since, trained = -1, None
    if count <= MAX_EXACT_VECTORS:
        index = faiss.IndexIDMap2(faiss.IndexFlatIP(snapshot.settings()["dimensions"]))
    elif old and old.trained is not None and 2 * snapshot.vector_count(old.trained) <= count:
        since, trained = old.stamp[0], old.trained
        index = faiss.deserialize_index(faiss.serialize_index(old.index))  # a mapped one is fixed
        index.remove_ids(snapshot.removed_since(since))
    else:
        index, trained = _train_ivf(snapshot, count), snapshot.stamp[0]
    for ids, vectors in snapshot.vectors_since(since):
        index.add_with_ids(vectors, ids)
    return BaseIndex(index, snapshot.stamp, trained)


def _train_ivf(snapshot: CatalogueSnapshot, count: int) -> Any:
    """Train an IVF index. It stores ids itself, since an IDMap gives wrong ones after a removal."""
    import faiss

    list_count, ids = 2 * math.isqrt(count), snapshot.embedded_ids()
    sample_ids = np.random.default_rng(0).choice(
        ids, min(count, _TRAINING_VECTORS_PER_LIST * list_count), replace=False
    )
    sample = np.concatenate(
        [snapshot.vectors_of(part)[1] for part in np.array_split(sample_ids, 20)]
    )
    dimensions = sample.shape[1]
    bits = min(math.ceil(_BITS_PER_VECTOR / dimensions), 8)
    # A random rotation spreads a vector over all dimensions, so that each bit tells more.
    recipe = f"RR{dimensions},IVF{list_count},RaBitQ{bits}"
    index = faiss.index_factory(dimensions, recipe, faiss.METRIC_INNER_PRODUCT)
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1  # or it prints a warning
    index.train(sample)
    return index


def _read_file(path: Path) -> BaseIndex | None:
    """Read the base, or None if it is missing or damaged. An IVF index is memory-mapped."""
    import faiss

    try:
        with path.open("rb") as file:
            header, start = json.loads(file.readline(1000)), file.tell()
            if header["crc32"] != crc32(file):
                return None
            stamp = int(header["generation"]), str(header["token"])
            trained = None if header.get("trained") is None else int(header["trained"])
            if trained is not None and _CAN_REPLACE_MAPPED:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                content = np.frombuffer(mapped, np.uint8, offset=start)
                reader = faiss.ZeroCopyIOReader(faiss.swig_ptr(content), len(content))
                index = faiss.read_index(reader)
                index.referenced_objects = [content]  # so that the map lives as long
            else:
                file.seek(start)
                index = faiss.deserialize_index(np.frombuffer(file.read(), np.uint8))
    except (OSError, ValueError, LookupError, TypeError, RuntimeError):
        return None
    is_exact = isinstance(index, faiss.IndexIDMap2)
    return BaseIndex(index, stamp, trained) if is_exact == (trained is None) else None


def _file_version(path: Path) -> tuple[int, ...] | None:
    try:
        return file_version(path)
    except OSError:
        return None


def _write_file(path: Path, base: BaseIndex) -> None:
    import faiss

    content = faiss.serialize_index(base.index).data
    generation, token = base.stamp
    header = {"generation": generation, "token": token, "trained": base.trained}
    _delete_temporary_files(path)
    with atomic_write(path) as file:
        copy_catalogue_mode(Path(file.name))
        file.write(json.dumps(header | {"crc32": zlib.crc32(content)}).encode() + b"\n")
        file.write(content)


def _delete_file(path: Path) -> None:
    once_closed(lambda: path.unlink(missing_ok=True))
    _delete_temporary_files(path)


def _delete_temporary_files(path: Path) -> None:
    """Delete what a killed write left."""
    for temporary in path.parent.glob(f"{path.name}.*.tmp"):
        temporary.unlink()
