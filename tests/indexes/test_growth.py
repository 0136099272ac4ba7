"""The vector index as it grows: it changes kind, and deletes and filters stay right."""

import json
import zlib
from random import Random

import numpy as np
import pytest
from kit import WordEmbedder, sources

from ragkit import Document, Library
from ragkit.indexes.local.vectors import VectorIndex, one_thread

TOPICS = 12


class TopicEmbedder(WordEmbedder):
    """`fee 17` lies somewhere around the centre of topic 17 % 12."""

    def embed_query(self, text):
        centre = np.random.default_rng(int(text.split()[-1]) % TOPICS).normal(size=self.width)
        vector = centre + np.random.default_rng(zlib.crc32(text.encode())).normal(size=self.width)
        return vector / np.linalg.norm(vector)


def documents(numbers):
    return [Document(f"fee {n}", str(n), {"n": n, "topic": f"t{n % TOPICS}"}) for n in numbers]


@pytest.fixture(autouse=True)
def _small_scale(monkeypatch):
    monkeypatch.setattr("ragkit.indexes.local.vectors.MAX_EXACT_VECTORS", 300)
    monkeypatch.setattr("ragkit.indexes.local.vectors._MIN_SCANNED", 250)
    monkeypatch.setattr("ragkit.indexes.local.keywords._MAX_FILTER_IDS", 50)
    with one_thread():
        yield


@pytest.fixture
def opened(tmp_path):
    return lambda width=384: Library(index=tmp_path / "é", embedder=TopicEmbedder(width=width))


@pytest.fixture
def store(opened):
    with opened() as store:
        store.add(documents(range(1000)))
        yield store


@pytest.fixture
def file(tmp_path):
    return tmp_path / "é" / "vectors.faiss"


def trained(file):
    return json.loads(file.read_bytes().partition(b"\n")[0])["trained"]


def recall(store, where=None, k=10, width=384):
    """Against a comparison with every vector. Each score must be the true cosine."""
    embed, present = TopicEmbedder(width=width).embed_query, store.sources(where)
    vectors, found = np.array([embed(f"fee {source}") for source in present]), 0
    for query in (f"like {n}" for n in range(TOPICS)):
        cosines = dict(zip(present, vectors @ embed(query), strict=True))
        hits = store.search(query, k, mode="dense", where=where, rerank=False)
        assert len(set(sources(hits))) == min(k, len(present))
        assert [hit.score for hit in hits] == pytest.approx(
            [cosines[hit.source] for hit in hits], abs=1e-5
        )
        found += len(set(sorted(cosines, key=cosines.get)[-k:]) & set(sources(hits))) / len(hits)
    return found / TOPICS


@pytest.mark.parametrize("width", [7, 128, 384])
def test_index_turns_compressed_as_it_grows_and_exact_as_it_shrinks(opened, file, width):
    with opened(width) as store:
        store.add(documents(range(300)))
        assert (trained(file), recall(store, width=width)) == (None, 1)
        store.add(documents(range(300, 1000)))
        assert trained(file) is not None
        assert recall(store, width=width) >= 0.95
        store.remove(where={"n": {"$gte": 200}})
        assert (trained(file), recall(store, width=width), store.check()) == (None, 1, [])


def test_small_change_leaves_the_file_and_is_seen_by_every_process(store, opened, file):
    before = file.stat()
    best = sources(store.search("like 0", 30, mode="dense", rerank=False))
    store.remove(where={"source": {"$in": best}})
    store.add([Document("like 0", "new"), Document("like 1", "gone")])
    store.remove("gone")
    assert (file.stat().st_ino, file.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    with opened() as other:
        for library in (store, other):
            found = sources(library.search("like 0", 40, mode="dense", rerank=False))
            assert (found[0], len(found), set(found) & set(best)) == ("new", 40, set())
        assert other.check() == []


def test_many_changes_are_merged_and_most_bring_new_centres(store, file):
    first, size = trained(file), file.stat().st_size
    store.remove(where={"n": {"$lt": 50}})
    store.add(documents(range(1000, 1200)))
    assert (trained(file), store.check()) == (first, [])
    assert file.stat().st_size > size
    assert recall(store) >= 0.95
    store.add(documents(range(1200, 2200)))
    assert trained(file) > first
    assert (recall(store) >= 0.95, store.check()) == (True, [])


@pytest.mark.parametrize(
    "where",
    [{"source": "5"}, {"n": {"$lt": 9}}, {"topic": "t3"}, {"topic": {"$in": ["t1", "t2", "t3"]}}],
)
def test_filter_finds_its_best_however_far_they_are_from_the_query(store, where):
    store.remove("3")
    store.add(documents(range(1000, 1030)))
    assert recall(store, where) >= 0.97


def test_search_gives_as_many_as_are_asked_for(store):
    assert recall(store, k=2000) == 1
    assert store.search("like 1", mode="dense", where={"topic": "none"}, rerank=False) == []


def test_broad_filter_gives_the_best_by_keywords_wherever_they_rank(opened):
    with opened() as store:
        store.add(Document(f"fee {'and ' * (n // 8)} {n}", str(n), {"n": n}) for n in range(240))
        everything = store.search("fee", 240, mode="keyword", rerank=False)
        for low in (0, 4, 160):
            hits = store.search("fee", 4, mode="keyword", where={"n": {"$gte": low}}, rerank=False)
            best = [hit.score for hit in everything if hit.metadata["n"] >= low][:4]
            assert [hit.score for hit in hits] == pytest.approx(best)
            assert all(hit.metadata["n"] >= low for hit in hits)


def test_same_filter_sees_a_change_of_metadata(store):
    assert len(store.search("fee", 99, mode="keyword", where={"topic": "é"}, rerank=False)) == 0
    store.add(Document("fee 1", "1", {"topic": ["a", "é"]}))
    assert sources(store.search("fee", mode="keyword", where={"topic": "é"}, rerank=False)) == ["1"]


def test_identical_chunks_can_be_compressed(opened):
    with opened() as store:
        store.add(Document("fee 1" if n else "fee 2", str(n)) for n in range(400))
        hits = store.search("fee 2", 3, mode="dense", rerank=False, exact=True)
        assert (hits[0].source, len(hits)) == ("0", 3)


def test_damaged_compressed_file_is_found_and_rebuilt(store, opened, file):
    store.close()
    content = bytearray(file.read_bytes())
    content[-500] ^= 1
    file.write_bytes(content)
    with opened() as reopened:
        assert "vectors.faiss is damaged" in reopened.check()[0]
        assert (recall(reopened) >= 0.95, reopened.check()) == (True, [])


def test_check_finds_a_merge_that_missed_a_removal(store, monkeypatch):
    apply_changes = VectorIndex.apply_changes

    def forgetful(vectors, snapshot, since):
        snapshot.removed_since = lambda generation: np.empty(0, np.int64)
        apply_changes(vectors, snapshot, since)
        del snapshot.removed_since

    with monkeypatch.context() as patch:
        patch.setattr(VectorIndex, "apply_changes", forgetful)
        store.remove("0")
        store.add(documents(range(1000, 1200)))
    assert "vectors.faiss is damaged" in store.check()[0]


def test_search_goes_on_if_its_rebuilt_index_cannot_be_saved(
    store, opened, file, monkeypatch, caplog
):
    def full(path, base):
        raise OSError(28, "No space left on device")

    file.unlink()
    monkeypatch.setattr("ragkit.indexes.local.vectors._write_file", full)
    with opened() as reopened:
        assert recall(reopened) >= 0.95
    assert caplog.text.count("No space left") == 1


@pytest.mark.parametrize("change", ["grow", "compact"])
def test_reader_takes_up_the_file_that_a_writer_has_made(store, opened, file, monkeypatch, change):
    recall(store)
    with opened() as writer:
        writer.add(documents(range(1000, 2200))) if change == "grow" else writer.compact()
    monkeypatch.setattr("ragkit.indexes.local.vectors.update_base_index", None)
    assert recall(store) >= 0.95


def test_reader_survives_a_copy_over_its_mapped_file(store, file):
    copy = file.read_bytes()
    store.add(documents(range(1000, 2200)))
    recall(store)
    file.write_bytes(copy)
    assert recall(store) >= 0.95


def test_any_history_leaves_two_libraries_in_agreement_with_every_vector(opened):
    random, present, embed = Random(8), set(), TopicEmbedder(width=32).embed_query
    with opened(32) as one, opened(32) as other:
        for step in range(24):
            writer, reader = random.sample([one, other], 2)
            numbers = set(random.sample(range(900), random.choice([2, 20, 400])))
            if step == 12:
                numbers = set(present)
            if step == 12 or step % 3 == 2:
                writer.remove(where={"n": {"$in": [*numbers]}})
                present -= numbers
            else:
                writer.add(documents(numbers))
                present |= numbers
            if step % 10 == 9:
                writer.compact()
            query = embed(f"like {step}")
            ranked = sorted(present, key=lambda n: -embed(f"fee {n}") @ query)
            for where in (None, {"n": {"$gte": random.choice([100, 800])}}):
                best = [str(n) for n in ranked if not where or n >= where["n"]["$gte"]][:3]
                hits = reader.search(f"like {step}", 3, mode="dense", where=where, rerank=False)
                assert sources(hits) == best
        assert one.check() == []
