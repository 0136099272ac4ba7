"""These tests state what an index does wherever it is kept, through `Library`'s public methods."""

import datetime
import json
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, get_args

import pytest

from ragkit.core.answers import Hit
from ragkit.core.documents import Document, Heading, Page
from ragkit.core.errors import ConfigError, StoreError
from ragkit.core.filters import Where
from ragkit.library import Library
from ragkit.retrievers.pipeline import Mode
from ragkit.testing.words import WordEmbedder

_Opener = Callable[..., Library]

_MODES: tuple[Mode, ...] = get_args(Mode)
_METADATA: dict[str, dict[str, Any]] = {
    "B": {"n": 1, "tags": ["x", "y"], "name": "Zoe", "day": "2020-05-01T12:00:00Z"},
    "a": {"n": 1.0, "tags": "x", "name": "amy", "day": "2020-05-02"},
    "a%_/b": {"n": True, "tags": [], "name": "Émile", "big": 2**53 + 1},
    "a[1]": {"n": "1", "tags": [["x"]], "name": None, "big": float(2**53)},
    "é": {"n": 2.5},
}
_FILTER_CASES: list[tuple[Where, str]] = [
    ({"n": 1}, "B a"),
    ({"n": True}, "a%_/b"),
    ({"n": {"$in": ["1", 2.5]}}, "a[1] é"),
    ({"n": {"$in": []}}, ""),
    ({"n": {"$gt": 0, "$ne": 1.0}}, "é"),
    ({"big": 2**53}, "a[1]"),
    ({"big": {"$gt": float(2**53)}}, "a%_/b"),
    ({"tags": "x"}, "B a"),
    ({"tags": {"$nin": ["y"]}}, "a a%_/b a[1] é"),
    ({"tags": None}, "é"),
    ({"name": {"$in": [None, "amy"]}}, "a a[1] é"),
    ({"name": {"$lt": "a"}}, "B"),
    ({"name": {"$gt": "zzz"}}, "a%_/b"),
    ({"day": {"$lte": datetime.date(2020, 5, 1)}}, "B"),
    ({"source": "b"}, ""),
    ({"source": {"$in": ["a", 1, "no\0ne"]}}, "a"),
    ({"source": {"$glob": "a%_*"}}, "a%_/b"),
    ({"source": {"$glob": "[!B]"}}, "a é"),
    ({"source": {"$glob": "a[[]?]"}}, "a[1]"),
    ({"$or": [{"n": 2.5}, {"$and": [{"tags": "x"}, {"source": {"$gte": "a"}}]}]}, "a é"),
    ({"$or": []}, ""),
    ({"it's \0 %s": None, "n": 2.5}, "é"),
]


def _search(library: Library, query: str, k: int = 99, **options: Any) -> list[Hit]:
    return library.search(
        query, k, **{"mode": "keyword", "rerank": False, "exact": True, **options}
    )


def _sources(library: Library, query: str, k: int = 99, **options: Any) -> list[str]:
    return [hit.source for hit in _search(library, query, k, **options)]


class IndexContract:
    """Subclass it as `Test...`, with a fixture `location` that gives each test a new `index=`."""

    @pytest.fixture
    def open_library(self, location: str | os.PathLike[str]) -> Iterator[_Opener]:
        """Give a function that opens one more library on the index, as another process would."""
        with ExitStack() as stack:
            yield lambda folder=None, embedder=None: stack.enter_context(
                Library(folder, index=location, embedder=embedder or WordEmbedder(), threads=1)
            )

    def test_an_empty_index_works(self, open_library: _Opener) -> None:
        library = open_library()
        assert _search(library, "fee") == _search(library, '"a fee"', mode="hybrid") == []
        assert (library.sources(), library.status().chunks, library.remove("a")) == ([], 0, 0)
        library.compact()
        assert library.check() == []

    def test_a_document_comes_back_as_it_was_added(self, open_library: _Opener) -> None:
        metadata = {"z": 1e22, "a": [2**70, -0.0, 1.0, None], "m": {"y": "\\u0000", "b": "🐈"}}
        source = "it's 100% \\" + "".join(map(str, range(2000)))
        document = Document(
            "Cats 🐈\0e\u0301\ud800\r\n\nThe fee is 10.",
            source,
            metadata,
            pages=[Page(1, 0, 10), Page(2, 13, 27)],
            headings=[Heading("Cats", 1, 0, 4)],
            warnings=["Page 3 is torn."],
        )
        open_library().add([document, Document("", "blank")])
        library = open_library()
        assert library.document(source) == document
        assert library.status().warnings == ["Page 3 is torn."]
        for mode in _MODES:
            (hit,) = _search(library, "fee", 1, mode=mode)
            assert (hit.text, hit.start, hit.page) == ("The fee is 10.", 13, 2)
            assert json.dumps(hit.metadata) == json.dumps(metadata)
        assert (library.document("blank").text, library.remove("no\0ne")) == ("", 0)
        with pytest.raises(StoreError, match="no document"):
            library.document("none")

    def test_only_the_latest_text_of_a_source_is_found(self, open_library: _Opener) -> None:
        writer, reader = open_library(), open_library()
        writer.add([Document("Fee is ten.", "a"), Document("Fee is six.", "b")])
        assert len(_search(reader, "fee", mode="hybrid")) == 2
        assert writer.add(Document("Fee is twelve.", "a")).updated == 1
        assert writer.remove("b") == 1
        for mode in _MODES:
            assert [hit.text for hit in _search(reader, "fee ten", mode=mode)] == ["Fee is twelve."]
        assert (reader.status().documents, reader.status().chunks, reader.check()) == (1, 1, [])

    def test_keywords_are_stemmed_and_ranked_by_bm25(self, open_library: _Opener) -> None:
        texts = ["otter river", "river bank", "river river", "river " + "mud " * 20, "dry land"]
        library = open_library()
        library.add(Document(text, str(number)) for number, text in enumerate(texts))
        assert _sources(library, "the otters of rivers") == ["0", "2", "1", "3"]
        assert _sources(library, "rivers", 1) == ["2"]
        assert _sources(library, "'; & | \0 \ud800 unknown") == []

    def test_keywords_are_found_in_any_language(self, open_library: _Opener) -> None:
        library = open_library()
        german = "Die Häuser in der Stadt sind alt, und sie werden nicht mehr von uns bewohnt."
        library.add([Document(german, "de"), Document("保修期为两年。", "zh")])
        assert [_sources(library, each) for each in ("Haus", "保修")] == [["de"], ["zh"]]
        assert library.check() == []

    def test_dense_scores_are_cosines(self, open_library: _Opener) -> None:
        library = open_library()
        texts = {"same": "cat", "half": "cat dog eel fox", "none": "owl", "no words": "…"}
        library.add(Document(text, source) for source, text in texts.items())
        scores = {hit.source: hit.score for hit in _search(library, "cat", mode="dense")}
        assert scores == pytest.approx({"same": 1, "half": 0.5, "none": 0, "no words": 0})

    def test_a_phrase_must_be_there_word_for_word(self, open_library: _Opener) -> None:
        texts = ["The Notice  period ends.", "Period of notice.", "Notice periods", "Pay 5 € now."]
        library = open_library()
        library.add(Document(text, str(n), {"n": n}) for n, text in enumerate(texts))
        for mode in _MODES:
            assert _sources(library, '"notice period"', mode=mode) == ["0"]
            assert _sources(library, '"notice" "of"', mode=mode) == ["1"]
            assert _sources(library, 'pay notice "€"', mode=mode) == ["3"]
            assert _sources(library, '"period"', mode=mode, where={"n": {"$gt": 0}}) == ["1"]

    def test_filters_compare_as_python_does(self, open_library: _Opener) -> None:
        library = open_library()
        library.add(Document("Fee.", source, metadata) for source, metadata in _METADATA.items())
        assert library.sources() == sorted(_METADATA)
        for where, expected in _FILTER_CASES:
            assert library.sources(where) == expected.split(), where
            for mode in _MODES:
                found = _sources(library, "fee", mode=mode, where=where)
                assert sorted(found) == expected.split(), where
        with pytest.raises(ConfigError, match="like"):
            library.sources({"n": {"$like": 1}})

    def test_a_filter_is_applied_before_the_best_are_picked(self, open_library: _Opener) -> None:
        library = open_library()
        texts = [f"fee fee w{n}" if n >= 5 else f"fee x{n} y z" for n in range(130)]
        library.add(Document(text, f"d{n}", {"n": n}) for n, text in enumerate(texts))
        for mode in _MODES:
            hits = _search(library, "fee", 4, mode=mode, where={"n": {"$lt": 5}})
            assert [hit.metadata["n"] < 5 for hit in hits] == [True] * 4

    def test_long_documents_that_look_alike_are_told_apart(self, open_library: _Opener) -> None:
        library = open_library()
        filler = "\n\n".join(f"Section {n} describes ordinary operations. " * 7 for n in range(30))
        for firm in ("Acme", "Bolt"):
            text = f"Annual report of {firm}.\n\n{filler}\n\n{'Revenue grew. ' * 15}"
            library.add(Document(text, f"{firm}.txt"))
        (hit,) = _search(library, "Bolt revenue grew", 1, mode="hybrid")
        assert (hit.source, "Revenue" in hit.text) == ("Bolt.txt", True)

    def test_a_scope_sees_and_changes_only_its_own(self, open_library: _Opener) -> None:
        library = open_library()
        acme, bolt = (library.scoped({"customer": name}) for name in ("acme", "bolt"))
        acme.add(Document("Fee is ten.", "a"))
        bolt.add(Document("Fee is six.", "b", warnings=["Torn."]), embed="none")
        assert _sources(acme, "fee six", mode="hybrid") == ["a"]
        assert (acme.status().missing_vectors, acme.status().warnings) == (0, [])
        assert (bolt.status().missing_vectors, bolt.status().warnings) == (1, ["Torn."])
        with pytest.raises(StoreError, match="outside this scope"):
            acme.add([Document("New.", "c"), Document("Mine now.", "b")])
        assert (acme.remove("b"), acme.remove(where={"source": {"$glob": "*"}})) == (0, 1)
        assert library.sources() == ["b"]

    def test_a_text_is_embedded_once(self, open_library: _Opener) -> None:
        library = open_library(embedder=(embedder := WordEmbedder()))
        library.add([Document("Fee is ten.", "a"), Document("Fee is ten.", "b")])
        library.remove("a")
        library.add(Document("Fee is ten.", "c", {"new": True}))
        assert embedder.embedded == ["Fee is ten."]
        assert _sources(library, "fee", mode="dense") == ["b", "c"]

    def test_keywords_find_what_has_no_vector_yet(self, open_library: _Opener) -> None:
        library = open_library()
        library.add(Document("Rent is six.", "a"))
        assert library.add(Document("Fee is ten.", "b"), embed="none").missing_vectors == 1
        assert _sources(library, "fee ten", 1, mode="hybrid") == ["b"]
        assert (library.sync().embedded, library.status().missing_vectors) == (1, 0)

    def test_another_embedder_is_refused(self, open_library: _Opener) -> None:
        open_library().add(Document("Fee is ten.", "a"))
        with pytest.raises(StoreError, match="words, and other"):
            open_library(embedder=WordEmbedder("other"))

    def test_a_sync_follows_the_folder(self, open_library: _Opener, tmp_path: Path) -> None:
        (folder := tmp_path / "documents").mkdir()
        for name in ("edited", "moved", "gone"):
            (folder / f"{name}.txt").write_text(f"This file is {name}.")
        (folder / "data.bin").write_bytes(bytes(range(256)))
        library = open_library(folder, embedder := WordEmbedder())
        library.add(Document("A note.", "note"))
        assert library.sync().added == 3
        (folder / "edited.txt").write_text("This file is new.")
        (folder / "moved.txt").rename(folder / "there.txt")
        (folder / "gone.txt").unlink()
        report = library.sync()
        assert (report.added, report.updated, report.removed) == (1, 1, 2)
        assert embedder.embedded[4:] == ["This file is new."]
        assert library.sources() == ["edited.txt", "note", "there.txt"]
        assert [problem.source for problem in open_library().status().skipped] == ["data.bin"]
        assert (_sources(library, "gone"), library.check()) == ([], [])

    def test_compacting_changes_no_result(self, open_library: _Opener) -> None:
        library, other = open_library(), open_library()
        library.add(Document(f"Fee {n} " + "due " * n, f"d{n}", {"n": n}) for n in range(9))
        library.remove(where={"n": {"$gte": 3}})
        before = [_sources(other, "fee", mode=mode) for mode in _MODES]
        library.compact()
        assert [_sources(other, "fee", mode=mode) for mode in _MODES] == before
        assert (before[0], library.check()) == (["d0", "d1", "d2"], [])

    def test_a_reader_sees_all_of_an_add_or_none(self, open_library: _Opener) -> None:
        def write(library: Library, name: str) -> None:
            for round in range(5):
                library.add(Document(f"Fee {name} {round}.", source) for source in "abc")

        reader = open_library()
        reader.add(Document("Fee at first.", source) for source in "abc")
        with ThreadPoolExecutor(2) as pool:
            writers = [pool.submit(write, open_library(), name) for name in ("one", "two")]
            while not all(writer.done() for writer in writers):
                texts = [hit.text for hit in _search(reader, "fee")]
                assert texts == [texts[0]] * 3
        assert [writer.result() for writer in writers] == [None, None]
        assert (reader.status().missing_vectors, reader.check()) == (0, [])

    def test_a_closed_index_says_so(self, open_library: _Opener) -> None:
        (library := open_library()).close()
        with pytest.raises(StoreError, match="closed"):
            library.status()
