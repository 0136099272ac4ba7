"""format-1.zip is an index as format 1 was first written, with its results. Never make it again."""

import json
import shutil
import zipfile
from dataclasses import asdict
from pathlib import Path

import pytest
from kit import WordEmbedder

from ragkit import Document, Library
from ragkit.core.documents import from_record


@pytest.fixture(params=["whole", "catalogue alone"])
def stored(request, tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format-1.zip")) as archive:
        archive.extractall(tmp_path)
    if request.param == "catalogue alone":
        shutil.rmtree(tmp_path / "index" / "keywords.tantivy")
        (tmp_path / "index" / "vectors.faiss").unlink()
    return tmp_path


def has(value, expected):
    """Later versions may add fields."""
    fields = asdict(value)
    return {name: fields[name] for name in expected} == expected


def test_stored_index_gives_its_results(stored):
    expected = json.loads((stored / "expected.json").read_bytes())
    embedder = WordEmbedder(width=32)
    with Library(index=stored / "index", embedder=embedder) as library:
        assert library.check() == []
        assert has(library.status(), expected["status"])
        for record in expected["documents"]:
            assert library.document(record["source"]) == from_record(record)
        for search in expected["searches"]:
            (hit,) = library.search(**search["arguments"], k=1, rerank=False)
            assert has(hit, search["hit"])
            assert search["cosine"] in (None, pytest.approx(hit.score, abs=1e-5))
    assert not embedder.embedded


def test_stored_index_can_be_changed(stored):
    with Library(
        stored / "docs", index=stored / "index", embedder=WordEmbedder(width=32)
    ) as library:
        (stored / "docs" / "leave.pdf").unlink()
        report = library.sync()
        assert (report.added, report.removed, report.missing_vectors) == (0, 1, 0)
        library.add(Document("Rent is 5.", "ticket/82"))
        library.compact()
        assert (library.check(), library.status().documents) == ([], 5)
