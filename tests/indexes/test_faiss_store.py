import pytest
from kit import AngleEmbedder, WordEmbedder, sources, texts

from ragkit import Chunk, ConfigError, Document, ModelError, StoreError
from ragkit.indexes import FaissStore
from ragkit.retrievers import DenseRetriever, HybridRetriever, KeywordRetriever


def whole(source, text, **metadata):
    return Chunk(Document(text, source, metadata), 0, len(text))


@pytest.fixture
def store():
    with FaissStore(embedder=AngleEmbedder()) as store:
        yield store


def test_adding_a_source_again_replaces_it(store):
    for source, text in [("a", "0"), ("a", "40"), ("c", "90")]:
        store.add([whole(source, text)])
    hits = DenseRetriever(store).retrieve("0")
    assert [(hit.source, hit.text) for hit in hits] == [("a", "40"), ("c", "90")]


def test_document_may_come_in_batches_and_twice(store):
    document = Document("10 20", "a")
    for span in [(0, 2), (3, 5), (0, 2)]:
        store.add([Chunk(document, *span)])
    assert texts(DenseRetriever(store).retrieve("0")) == ["10", "20"]
    assert len(store) == 2


def test_ids_are_stable_through_removal_and_reopening(tmp_path):
    with FaissStore(tmp_path / "索引 é", embedder=AngleEmbedder()) as store:
        store.add([whole("a", "10"), whole("b", "20"), whole("c", "30")])
        before = {hit.text: hit.id for hit in DenseRetriever(store).retrieve("0")}
        assert store.remove("a") == 1
        store.add([whole("d", "40")])
    with FaissStore(tmp_path / "索引 é", embedder=AngleEmbedder()) as store:
        hits = DenseRetriever(store).retrieve("0")
    assert texts(hits) == ["20", "30", "40"]
    assert [hit.id for hit in hits[:2]] == [before["20"], before["30"]]


def test_higher_is_better_and_scores_are_cosines(store):
    store.add(whole(str(angle), str(angle)) for angle in (180, 0, 60))
    scores = [hit.score for hit in DenseRetriever(store).retrieve("0")]
    assert scores == pytest.approx([1, 0.5, -1])


@pytest.mark.parametrize("kind", [DenseRetriever, KeywordRetriever, HybridRetriever])
def test_filter_applies_during_the_search(store, kind):
    store.add(whole(f"{n}", f"{n // 2} fee" + " and more" * n, far=n >= 295) for n in range(300))
    hits = kind(store).retrieve("0 fee", 4, where={"far": True})
    assert [hit.metadata["far"] for hit in hits] == [True] * 4
    assert kind(store).retrieve("0 fee", where={"far": "never"}) == []


@pytest.mark.parametrize("kind", [DenseRetriever, KeywordRetriever, HybridRetriever])
def test_empty_and_emptied_stores_work(store, kind):
    assert kind(store).retrieve("0") == []
    store.add([whole("a", "0")])
    assert sources(kind(store).retrieve("0", k=10**9)) == ["a"]
    store.remove(where={"source": "a"})
    assert kind(store).retrieve("0") == []


def test_another_embedder_of_the_same_width_is_refused_by_name(tmp_path):
    with FaissStore(tmp_path, embedder=WordEmbedder("first")) as store:
        store.add([whole("a", "x")])
    with pytest.raises(StoreError, match=r"first.*second"):
        FaissStore(tmp_path, embedder=WordEmbedder("second"))
    with FaissStore(tmp_path, embedder=WordEmbedder("first", width=3)) as store:
        with pytest.raises(StoreError, match="128 numbers"):
            DenseRetriever(store).retrieve("x")
        with pytest.raises(StoreError, match="128 numbers"):
            store.add([whole("b", "y")])


@pytest.mark.parametrize("vectors", [[[float("nan")], [1]], [[1]], [[1], [1, 2]]])
def test_faulty_vectors_never_reach_the_index(vectors):
    embedder = WordEmbedder()
    embedder.embed_documents = lambda texts: vectors
    with FaissStore(embedder=embedder) as store, pytest.raises(ModelError, match="embedder words"):
        store.add([whole("a", "x"), whole("b", "y")])


def test_two_texts_under_one_source_are_refused(store):
    with pytest.raises(ConfigError, match="Two different documents"):
        store.add([whole("a", "1"), whole("a", "2")])
    assert len(store) == 0
