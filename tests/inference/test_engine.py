import json
import shutil
import string

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kit import python

from ragkit import ConfigError, Document, Library, LimitError, ModelError
from ragkit.chains import OnnxReader
from ragkit.embeddings import OnnxEmbedder, get_embedder
from ragkit.inference import defaults, pytorch
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.tokenizer import Tokenizer
from ragkit.retrievers import OnnxReranker

FILLER = "The showers are on the ground floor. " * 150


@pytest.fixture(scope="module")
def tokenizer():
    return Tokenizer(Checkpoint.find(defaults.EMBEDDER))


@pytest.fixture
def model_folder(tmp_path, monkeypatch):
    checkpoint = Checkpoint.find(defaults.EMBEDDER)
    built = shutil.ignore_patterns("*.onnx", "*.data")
    folder = shutil.copytree(checkpoint.folder, tmp_path / "my-model", ignore=built)
    shutil.copy(checkpoint.weights_path(), folder / "model.safetensors")
    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / "cache"))
    return folder


def test_vector_does_not_depend_on_its_batch_or_on_the_threads():
    alone = OnnxEmbedder(threads=1).embed_documents(["Fee is 10."])
    among = OnnxEmbedder(threads=2).embed_documents([FILLER, "Fee is 10.", ""])
    assert np.array_equal(alone[0], among[1])


@given(
    st.text()
    | st.text("ab é.保\n\t\x0b\x1f\x85\xa0\u2028\u3000\u0301[SEP]")
    | st.text(string.printable)
)
def test_counting_by_words_equals_tokenizing(tokenizer, text):
    assert tokenizer.count(text) == len(tokenizer.encode(text))


@pytest.mark.parametrize(
    ("model", "text"), [(defaults.EMBEDDER, "[SEP]"), (defaults.READER, "</s>")]
)
def test_special_token_in_a_document_is_ordinary_text(model, text):
    assert Tokenizer(Checkpoint.find(model)).count(text) > 1


def test_reranker_and_reader_see_the_end_of_a_long_passage():
    question, passage = "How long is the warranty?", FILLER + "The warranty  lasts\ntwo years."
    with_answer, without = OnnxReranker().relevance(question, [passage, FILLER])
    assert with_answer > 5 * without
    (span,) = OnnxReader().read(question, [passage])
    assert passage[span.start : span.end] == "two years"


def test_overlong_question_is_refused_rather_than_cut():
    with pytest.raises(LimitError, match="Shorten it"):
        OnnxReranker().relevance("why " * 400, ["a"])


def test_local_folder_gives_the_same_vectors_with_only_a_vocabulary(model_folder, monkeypatch):
    (model_folder / "tokenizer.json").unlink()
    local = OnnxEmbedder(model_folder)
    monkeypatch.undo()
    assert np.array_equal(local.embed_query("Café fees"), OnnxEmbedder().embed_query("Café fees"))


def test_index_never_names_the_path_of_a_local_model(model_folder, tmp_path):
    with Library(index=tmp_path / "index", embedder=model_folder) as library:
        library.add(Document("Fee is 10.", "a"))
        assert library.status().embedder.startswith("local:my-model@")
    with Library(index=tmp_path / "index") as library, pytest.raises(ConfigError, match="again"):
        library.search("fee", rerank=False)
    moved = model_folder.parent / "elsewhere" / model_folder.name
    shutil.move(model_folder, moved)
    with Library(index=tmp_path / "index", embedder=moved) as library:
        assert library.search("fee", rerank=False)[0].source == "a"


def test_graph_is_built_once_and_again_if_damaged(model_folder, tmp_path):
    embed = f"get_embedder({str(model_folder)!r}).embed_query('a')"
    script = f"from ragkit.embeddings import get_embedder; print({embed})"
    first = python("-c", script)
    (graph,) = (tmp_path / "cache").rglob("*.onnx")
    built = graph.stat().st_mtime_ns
    assert python("-c", script).stdout == first.stdout != ""
    assert graph.stat().st_mtime_ns == built
    graph.write_bytes(b"damaged")
    assert python("-c", script).stdout == first.stdout


def test_model_for_another_job_is_refused(model_folder):
    with pytest.raises(ModelError, match="question-answering model"):
        OnnxReader(model_folder).read("Who?", ["Mei."])


def test_other_architecture_without_the_extra_names_the_extra(model_folder, monkeypatch):
    config = model_folder / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"model_type": "mpnet"}))
    monkeypatch.setattr(pytorch, "find_spec", lambda name: None)
    with pytest.raises(ConfigError, match=r"mpnet.*`transformers` extra"):
        get_embedder(model_folder)


def test_path_that_holds_no_model_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"holds no config\.json"):
        get_embedder(tmp_path)
    with pytest.raises(ModelError, match="neither a folder nor"):
        get_embedder(str(tmp_path / "absent"))
