"""A model is the same on every machine, whatever the hub or another program has done since."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from fnmatch import fnmatch

import numpy as np
import pytest
from huggingface_hub import constants, hf_hub_download, snapshot_download
from huggingface_hub.errors import RemoteEntryNotFoundError
from mocks.hub import Hub, tiny_embedder

from ragkit import Document, Library, ModelError, StoreError
from ragkit.embeddings import OnnxEmbedder, get_embedder
from ragkit.inference import encoder
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.hub import EMBEDDER_FILES, download_weights
from ragkit.inference.progress import preparing, under_way

NAME, OLD, NEW = "maker/model", "a" * 40, "b" * 40
TEXT = "Fee is due"
WHAT_TRANSFORMERS_FETCHES = ("config.json", "tokenizer_config.json", "vocab.txt")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Switches to the caches of the machine of a name, and returns their folder."""

    def use(name):
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / name / "hub"))
        monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / name / "ragkit"))
        monkeypatch.setattr(encoder, "_encoders", {})
        return tmp_path / name

    return use


@pytest.fixture(autouse=True)
def hub(serve, machine, monkeypatch):
    hub = Hub({OLD: tiny_embedder(1), NEW: tiny_embedder(2)}, {"main": OLD, "v1": OLD})
    hub.server = serve(hub)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, hub.server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", hub.server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    machine("first")
    return hub


@pytest.fixture
def go_offline(monkeypatch):
    return lambda: monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)


@pytest.fixture
def index(hub, machine, tmp_path):
    """An index of the old commit, seen from a second machine after the hub's main has moved."""
    with Library(index=tmp_path / "index", embedder=NAME) as library:
        library.add(Document(TEXT, "a"))
    hub.refs["main"] = NEW
    machine("second")
    return tmp_path / "index"


def vector(model=NAME):
    return get_embedder(model).embed_query(TEXT)


def search(index, **options):
    with Library(index=index, **options) as library:
        return library.search(TEXT, mode="dense", rerank=False)[0].score


def execute(index, *statement):
    with closing(sqlite3.connect(index / "catalogue.sqlite")) as db, db:
        db.execute(*statement)


@pytest.mark.parametrize(
    "embedder", [lambda: None, lambda: NAME, lambda: f"{NAME}@v1", lambda: OnnxEmbedder(NAME)]
)
def test_second_machine_embeds_at_the_indexs_revision(index, machine, embedder):
    score = search(index, embedder=embedder())
    with Library(index=index, embedder=embedder()) as library:
        library.add(Document("Leave lasts long", "b"))
        assert library.status().revision == OLD
    assert get_embedder(NAME).revision == NEW
    assert vector() @ vector(f"{NAME}@{OLD}") < 0.9
    machine("first")
    assert search(index) == score


def test_revision_that_cannot_be_had_is_named(index, hub, go_offline):
    vector()
    del hub.commits[OLD]
    with pytest.raises(ModelError, match=f"needs revision {OLD}.*404.*new index"):
        search(index)
    go_offline()
    with pytest.raises(ModelError, match=f"hf download {NAME} --revision {OLD}"):
        search(index)


def test_another_revision_than_the_indexs_is_refused(index):
    with pytest.raises(StoreError, match=f"{NAME}@{OLD}, and the revision {NEW}"):
        Library(index=index, embedder=f"{NAME}@{NEW}")


def test_index_without_a_revision_opens_and_records_one_when_it_is_written(index, machine):
    execute(index, "DELETE FROM settings WHERE name = 'revisions'")
    machine("first")
    with Library(index=index) as library:
        assert library.search(TEXT, mode="dense", rerank=False)[0].source == "a"
        assert library.status().revision is None
        library.add(Document("Leave lasts long", "b"))
        assert library.status().revision == OLD


@pytest.mark.parametrize("revision", ["../../other", "main", 7])
def test_index_can_give_nothing_but_a_commit(index, revision):
    value = json.dumps({NAME: revision})
    execute(index, "UPDATE settings SET value = ? WHERE name = 'revisions'", [value])
    with pytest.raises(StoreError, match="not a commit"):
        search(index)


def test_each_commit_is_built_once_and_then_needs_only_ragkits_cache(hub, machine):
    names = (f"{NAME}@{OLD}", NAME, f"{NAME}@v1")
    before = [vector(name) for name in names]
    assert len([*machine("first").rglob("*.onnx")]) == 1
    shutil.rmtree(machine("first") / "hub")
    hub.server.seen.clear()
    assert np.array_equal([vector(name) for name in names], before)
    assert not hub.server.seen


def test_lost_record_of_the_commit_leaves_no_graph_of_another(hub, machine):
    vector()
    (Checkpoint.find(NAME).cache / "revision").write_text("damaged")
    shutil.rmtree(machine("first") / "hub")
    hub.refs["main"] = NEW
    after = vector()
    machine("second")
    assert np.array_equal(after, vector())


@pytest.mark.parametrize("engine", ["", "st:"])
def test_half_cached_model_is_completed(machine, request, engine):
    if engine:
        request.getfixturevalue("sentence_transformers")
    whole = vector()
    machine("second")
    for file in (*WHAT_TRANSFORMERS_FETCHES, "model.safetensors"):
        hf_hub_download(NAME, file)
    embedder = get_embedder(engine + NAME)
    assert (embedder.max_tokens, embedder.revision) == (22, OLD)
    assert engine or np.array_equal(embedder.embed_query(TEXT), whole)


def test_half_cached_model_is_refused_offline_for_a_job_that_needs_the_rest(go_offline):
    for file in WHAT_TRANSFORMERS_FETCHES:
        hf_hub_download(NAME, file)
    go_offline()
    assert Checkpoint.find(NAME).revision == OLD
    with pytest.raises(ModelError, match="not whole"):
        vector()


def test_model_that_was_fetched_whole_file_by_file_works_offline(go_offline):
    for file in (*EMBEDDER_FILES[:5], *WHAT_TRANSFORMERS_FETCHES, "model.safetensors"):
        try:
            hf_hub_download(NAME, file)
        except RemoteEntryNotFoundError:
            assert file == "config_sentence_transformers.json"
    go_offline()
    assert get_embedder(NAME).max_tokens == 22


def test_folder_without_its_pooling_is_refused(tmp_path):
    snapshot_download(NAME, local_dir=tmp_path / "copy", ignore_patterns="1_Pooling/*")
    with pytest.raises(ModelError, match=r"lacks the 1_Pooling/config\.json"):
        get_embedder(tmp_path / "copy")


def test_offline_hint_fetches_all_that_is_needed(go_offline, monkeypatch):
    go_offline()
    with pytest.raises(ModelError, match="cannot be reached") as caught:
        vector()
    patterns = re.findall('--include "(.*?)"', str(caught.value))
    for file in ("model-00001-of-00002.safetensors", "chat_template.jinja"):
        assert any(fnmatch(file, pattern) for pattern in patterns)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    snapshot_download(NAME, allow_patterns=patterns)
    go_offline()
    assert vector().shape == (16,)


@pytest.mark.parametrize(("status", "words"), [(429, "limits the rate"), (503, "failed")])
def test_busy_hub_is_not_called_unreachable(hub, status, words):
    hf_hub_download(NAME, "config.json")
    hub.status = status
    with pytest.raises(ModelError, match=f"{words}.*HTTP {status}"):
        vector()


def test_a_download_counts_its_bytes_across_files(tmp_path):
    with preparing(NAME, "downloading") as progress:
        files = [download_weights(NAME, it, scratch=tmp_path / it) for it in (OLD, NEW)]
    assert (progress.done, under_way) == (sum(it.stat().st_size for it in files), [])
