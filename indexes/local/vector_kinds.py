"""Builds the kind of FAISS index that suits the number of vectors, and asks it for candidates.

Few vectors are searched exactly. Many are grouped around centres (IVF) and kept as a few bits for
each dimension (RaBitQ), which only tell which of them are worth scoring. Unlike fast-scan codes,
these can be searched where they lie in a mapped file. docs/scaling.md has the measurements.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from ragkit.embeddings.embedder import Vectors
from ragkit.indexes.local.reads import CatalogueSnapshot, Ids, Stamp

MOST_EXACT = 30_000
_BITS = 768  # for a vector, unless it is wider, or so narrow that 8 for each dimension are fewer
_SAMPLE = 25  # vectors to train each centre on
_LEAST_SCANNED, _SHARE_SCANNED = 25_000, 0.05


@dataclass(frozen=True)
class Base:
    """The vectors that the catalogue had at one generation, by chunk id. It never changes."""

    index: Any
    stamp: Stamp
    trained: int | None = None  # the generation that the centres are from, or None if it is exact

    @property
    def size(self) -> int:
        return int(self.index.ntotal)

    def nearest(self, vector: Vectors, k: int, selector: Any, *, everywhere: bool) -> Ids:
        """With `everywhere` no group is passed over, as a filter may leave only distant ones."""
        import faiss

        if self.trained is None:
            parameters: Any = faiss.SearchParameters()
        else:
            share = 1 if everywhere else max(_SHARE_SCANNED, _LEAST_SCANNED / self.size)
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


@contextmanager
def one_thread() -> Iterator[None]:
    """On a busy machine, FAISS's threads wait for each other far longer than a search takes."""
    import faiss

    threads = faiss.omp_get_max_threads()  # the setting is the calling thread's own
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)


def brought_up_to_date(old: Base | None, snapshot: CatalogueSnapshot) -> Base | None:
    """The centres are found again once most of the vectors are newer than they are."""
    import faiss

    if not (count := snapshot.vector_count(since=-1)):
        return None
    since, trained = -1, None
    if count <= MOST_EXACT:
        index = faiss.IndexIDMap2(faiss.IndexFlatIP(snapshot.settings()["dimensions"]))
    elif old and old.trained is not None and 2 * snapshot.vector_count(old.trained) <= count:
        since, trained = old.stamp[0], old.trained
        index = faiss.deserialize_index(faiss.serialize_index(old.index))  # a mapped one is fixed
        index.remove_ids(snapshot.removed_since(since))
    else:
        index, trained = _trained(snapshot, count), snapshot.stamp[0]
    for ids, vectors in snapshot.vectors_since(since):
        index.add_with_ids(vectors, ids)
    return Base(index, snapshot.stamp, trained)


def _trained(snapshot: CatalogueSnapshot, count: int) -> Any:
    """An IVF index takes ids itself. Wrapped in an IDMap, it gives wrong ones after a removal."""
    import faiss

    groups, ids = 2 * math.isqrt(count), snapshot.embedded_ids()
    drawn = np.random.default_rng(0).choice(ids, min(count, _SAMPLE * groups), replace=False)
    sample = np.concatenate([snapshot.vectors_of(part)[1] for part in np.array_split(drawn, 20)])
    width = sample.shape[1]
    bits = min(math.ceil(_BITS / width), 8)
    # A bit tells most when the vector is spread over all dimensions, which a rotation sees to.
    recipe = f"RR{width},IVF{groups},RaBitQ{bits}"
    index = faiss.index_factory(width, recipe, faiss.METRIC_INNER_PRODUCT)
    faiss.extract_index_ivf(index).cp.min_points_per_centroid = 1  # or it prints a warning
    index.train(sample)
    return index
