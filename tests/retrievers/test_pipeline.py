import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import AngleEmbedder, WordEmbedder, sources, write

from ragkit import ConfigError, Document, Library, ModelError, StoreError

MODES = ["hybrid", "keyword", "dense"]
NOTES = {
    "exact": "Ask about Parental\nleave early.",
    "stemmed": "Parental leaves are long.",
    "apart": "Leave it to parental care.",
    "common": "To be or not to be.",
    "chinese": "电池的保修期为两年。",
    "accented": "Le café coûte peu.",
    "curly": "Bring a doctor’s note.",
    "screen": 'The 27" and 32" screens.',
}


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    with Library(index=tmp_path_factory.mktemp("notes"), embedder=WordEmbedder()) as library:
        library.add(Document(text, source) for source, text in NOTES.items())
        yield library


@pytest.mark.parametrize(
    ("query", "first"),
    [("screen", "screen"), ("cafe", "accented"), ("保修期多久", "chinese"), ("to be", "common")],
)
def test_keywords_match_across_endings_accents_and_scripts(notes, query, first):
    assert notes.search(query, mode="keyword", rerank=False)[0].source == first


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"parental leave" care', ["exact"]),
        ("“PARENTAL LEAVE”", ["exact"]),
        ('"not to be"', ["common"]),
        ('"保修期"', ["chinese"]),
        ('"parental leave" "long"', []),
        ('"rental"', []),
        ('"池"', ["chinese"]),
        ('"doctor\'s note"', ["curly"]),
    ],
)
def test_phrase_in_quotes_must_occur_as_written(notes, mode, query, expected):
    assert sources(notes.search(query, mode=mode, rerank=False)) == expected


def test_inch_marks_are_no_phrase(notes):
    assert notes.search('32" or 27" screens', rerank=False)[0].source == "screen"


@given(st.text("ab AND OR:()'\"*\\-\0\ud800保", min_size=1).filter(lambda q: q.strip("\0 ")))
def test_no_query_is_syntax(notes, query):
    assert all(0 <= hit.score <= 1 for hit in notes.search(query, rerank=False))


@pytest.mark.parametrize(
    "arguments",
    [
        {"query": " "},
        {"query": None},
        {"k": 0},
        {"mode": "fuzzy"},
        {"diversity": 2},
        {"where": "a"},
    ],
)
def test_faulty_search_is_refused(notes, arguments):
    with pytest.raises(ConfigError):
        notes.search(**{"query": "leave", "rerank": False, **arguments})


def test_hybrid_finds_by_meaning_and_by_rare_word(tmp_path):
    with Library(index=tmp_path) as library:
        library.add([Document("The physician sees patients.", "a"), Document("Part XK-449.", "b")])
        assert library.search("doctor", mode="keyword", rerank=False) == []
        assert library.search("doctor", rerank=False)[0].source == "a"
        assert library.search("xk-449", rerank=False)[0].source == "b"


def test_chunk_without_a_vector_does_not_rank_lower(folder, library, caplog):
    write(folder, {f"{n}.txt": f"The fee for room {n} is due." for n in range(5)})
    library.sync(embed="none")
    with pytest.raises(StoreError, match="ragkit index"):
        library.search("fee", mode="dense", rerank=False)
    library.sync()
    write(folder, {"new.txt": "The parking fee is due."})
    library.sync(embed="none")
    before = library.search("parking fee", rerank=False)[0]
    assert "new.txt" not in sources(library.search("parking", 9, mode="dense", rerank=False))
    assert "no vector yet" in caplog.text
    library.sync()
    assert before == library.search("parking fee", rerank=False)[0]
    assert before.source == "new.txt"


@pytest.fixture
def angles(tmp_path):
    with Library(index=tmp_path, embedder=AngleEmbedder()) as library:
        library.add(Document(str(angle), str(angle)) for angle in (20, 21, 22, 320, 180))
        yield lambda k, **options: sources(
            library.search("0", k, mode="dense", rerank=False, **options)
        )


def test_mmr_passes_over_near_copies(angles):
    assert angles(2) == angles(2, diversity=0) == ["20", "21"]
    assert angles(2, diversity=0.5) == ["20", "320"]


@pytest.mark.parametrize("mode", ["dense", "hybrid"])
def test_mmr_passes_over_near_copies_where_all_cosines_are_high(tmp_path, mode):
    class NarrowEmbedder(WordEmbedder):
        def embed_query(self, text):
            vector = super().embed_query(text)
            return np.append(vector / np.linalg.norm(vector), 3)

    texts = ["The fee is due in May.", "The fee is due in May now.", "A fee for parking.", "Leave"]
    with Library(index=tmp_path, embedder=NarrowEmbedder()) as library:
        library.add(Document(text, str(number)) for number, text in enumerate(texts))
        hits = library.search("fee may", 2, mode=mode, rerank=False, diversity=0.7)
    assert sources(hits)[0] == "0"
    assert "1" not in sources(hits)


def test_minimum_score_drops_the_far_hits(angles):
    assert angles(5, min_score=0.9) == ["20", "21", "22"]


def test_real_reranker_lifts_the_passage_that_answers(tmp_path):
    with Library(index=tmp_path, embedder=WordEmbedder()) as library:
        library.add(
            [
                Document("What is the cost of capital? What is the rate?", "chatter"),
                Document("Paris has been the capital of France for many centuries now.", "answer"),
            ]
        )
        question = "What is the capital of France?"
        assert sources(library.search(question, mode="dense", rerank=False)) == [
            "chatter",
            "answer",
        ]
        hits = library.search(question, mode="dense")
    assert sources(hits) == ["answer", "chatter"]
    assert 1 >= hits[0].relevance > hits[1].relevance >= 0


@pytest.mark.parametrize("mode", MODES)
def test_query_too_long_for_the_reranker_keeps_the_first_order_and_warns(notes, mode, caplog):
    query = "parental leave " * 150
    hits = notes.search(query, 3, mode=mode)
    assert "not reranked. The question has 300 tokens" in caplog.text
    assert sources(hits) == sources(notes.search(query, 3, mode=mode, rerank=False)) != []
    assert all(hit.relevance is None and 0 <= hit.score <= 1 for hit in hits)


def test_reranker_that_gives_no_probabilities_is_refused(tmp_path):
    class Logits:
        def relevance(self, query, passages):
            return [7.5] * len(passages)

    with Library(index=tmp_path, embedder=WordEmbedder(), reranker=Logits()) as library:
        library.add(Document("Fee.", "a"))
        with pytest.raises(ModelError, match="from 0 to 1"):
            library.search("fee")
