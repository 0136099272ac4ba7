"""What SQL finds, held against the embedded index, the filters themselves and NumPy."""

import random
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kit import AngleEmbedder, WordEmbedder, sources

from ragkit import Document, Library, StoreError
from ragkit.core.documents import Heading
from ragkit.core.filters import compile_filter

VALUES = [None, True, False, 0, -0.0, 1, 1.0, 1e23, 10**23, 0.1, "", "1", "a", "B", "é", "2020-05"]
SOURCES = [f"{letter}{n}" for letter in "aBé%[" for n in range(8)]


class RandomEmbedder(WordEmbedder):
    def embed_query(self, text):
        vector = np.random.default_rng(zlib.crc32(text.encode())).normal(size=8)
        return np.resize(vector, self.width)


def test_keyword_scores_are_those_of_the_embedded_index(opened, tmp_path):
    seeded = random.Random(1)
    words = "fees rent leave paying notice FY2018 office travel budget training the of".split()

    def said(most):
        return " ".join(seeded.choices(words, range(12, 0, -1), k=seeded.randint(1, most)))

    documents = [
        Document(f"{title}\n\n{said(8)}", f"d{n}", headings=[Heading(title, 1, 0, len(title))])
        for n, title in enumerate(said(2) for _ in range(200))
    ]
    scores = []
    for library in (opened(), opened(index=tmp_path / "index")):
        library.add(documents, embed="none")
        with library._index.view() as view:
            asked = [("budget for 2018", False), ("the travel offices", True)]
            found = [view.by_keywords(query, 999, headings=more) for query, more in asked]
        scores.append({(n, hit.id): hit.score for n, hits in enumerate(found) for hit in hits})
    assert len(scores[0]) > 200
    assert scores[0] == pytest.approx(scores[1], rel=0.02)  # tantivy counts its stamp as a chunk


def test_any_filter_passes_what_it_does_in_python(opened):
    seeded, library = random.Random(1), opened()
    choices = [*VALUES, [], [1, "a"], [None], [[1]], {"k": 1}]
    stored = {s: {k: seeded.choice(choices) for k in seeded.sample("xyz", 2)} for s in SOURCES}
    library.add([Document("", source, metadata) for source, metadata in stored.items()])
    value = st.sampled_from(VALUES + SOURCES[::9])
    ordered = value.filter(lambda v: not isinstance(v, bool | None))
    condition = st.one_of(
        value,
        st.dictionaries(st.sampled_from(["$eq", "$ne"]), value, min_size=1),
        st.dictionaries(st.sampled_from(["$in", "$nin"]), st.lists(value), min_size=1),
        st.dictionaries(st.sampled_from(["$gt", "$gte", "$lt", "$lte"]), ordered, min_size=1),
        st.fixed_dictionaries({"$glob": st.text("aé%[]!*?1", max_size=4)}),
    )
    filters = st.recursive(
        st.dictionaries(st.sampled_from(["x", "y", "source"]), condition, max_size=2),
        lambda parts: st.dictionaries(
            st.sampled_from(["$and", "$or"]), st.lists(parts, max_size=3)
        ),
        max_leaves=4,
    )

    @settings(max_examples=200)
    @given(filters)
    def agree(where):
        passes = compile_filter(where)
        assert library.sources(where) == sorted(s for s in stored if passes(s, stored[s]))

    agree()


@pytest.mark.parametrize(("width", "graphs"), [(8, 1), (3072, 1), (4096, 0)])
def test_a_large_index_gets_a_graph_and_stays_right(opened, sql, monkeypatch, width, graphs):
    monkeypatch.setattr("ragkit.indexes.postgres.vectors._MAX_EXACT_CHUNKS", 20)
    embedder, count = RandomEmbedder(width=width), 400 if width == 8 else 60
    library = opened(embedder=embedder)
    library.add(Document(f"t{n}", f"t{n}", {"n": n, "half": n % 2}) for n in range(count))
    assert sql("SELECT count(to_regclass('vectors_graph'))") == [(graphs,)]
    library.remove(where={"n": {"$lt": count // 4}})
    library.add(Document("late", "late", {"n": count, "half": 0}))

    def cosine(source):
        vector = embedder.embed_query(source)
        return vector @ embedder.embed_query("late") / np.linalg.norm(vector)

    for where, k, by_graph in [(None, 5, 1), ({"half": 1}, 5, 1), ({"n": 30 + count // 4}, 5, 0)]:
        nearest = sorted(library.sources(where), key=cosine, reverse=True)
        vector = library._index.embed_query("late")
        with library._index.view(where) as view:
            scans = "SELECT coalesce(pg_stat_get_xact_numscans(to_regclass('vectors_graph')), 0)"
            (before,) = view.snapshot.db.execute(scans).fetchone()
            assert sources(view.by_vector(vector, k)) == nearest[:k]
            assert view.snapshot.db.execute(scans).fetchone()[0] - before == by_graph * graphs
            ranked = map(cosine, sources(view.by_vector(vector, 2000)))
            assert list(ranked) == pytest.approx(list(map(cosine, nearest)), abs=1e-5)
    assert library.check() == []


def test_a_graph_that_gives_up_loses_no_hit(opened, url, monkeypatch):
    for name in ("_MAX_EXACT_CHUNKS", "_MIN_EF_SEARCH"):
        monkeypatch.setattr(f"ragkit.indexes.postgres.vectors.{name}", 1)
    impatient = f"{url}&options=-c%20hnsw.max_scan_tuples%3D1%20-c%20enable_seqscan%3Doff"
    library = opened(index=impatient, embedder=AngleEmbedder())
    library.add(Document(f"{n}", f"d{n}", {"n": n}) for n in range(180))
    hits = library.search("0", 2, mode="dense", where={"n": {"$gte": 150}}, rerank=False)
    assert sources(hits) == ["d150", "d151"]


def test_vectors_too_wide_for_pgvector_are_refused(url):
    with Library(index=url, embedder=WordEmbedder(width=16_001)) as library:
        with pytest.raises(StoreError, match="16,000"):
            library.add(Document("Fee.", "a"))
        assert library.status().missing_vectors == 1
