"""A model's files are damaged in ragkit's cache, or in the hub's."""

import hashlib

import numpy as np
import pytest

from ragkit import ModelError
from ragkit.embeddings import OnnxEmbedder
from ragkit.inference import defaults, encoder, hub
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.tokenizer import Tokenizer


def zero_the_middle(path):
    data = path.read_bytes()
    path.write_bytes(data[: len(data) // 2] + bytes(len(data) // 4) + data[-len(data) // 4 :])


def cut(path):
    path.write_bytes(path.read_bytes()[:100])


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [("*.data", zero_the_middle), ("tokenizer.json", cut), ("config.json", cut)],
)
def test_damaged_cache_is_noticed_and_rebuilt(tmp_path, monkeypatch, caplog, pattern, damage):
    def embed():
        monkeypatch.setattr(encoder, "_encoders", {})
        return OnnxEmbedder().embed_query("The fee is due in May.")

    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path))
    before = embed()
    damage(*Checkpoint.from_hub(defaults.EMBEDDER).cache.glob(pattern))
    assert np.array_equal(embed(), before)
    assert "damaged" in caplog.text


def test_graph_without_a_checksum_is_not_trusted(tmp_path, monkeypatch):
    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path))
    monkeypatch.setattr(encoder, "_encoders", {})
    before, cache = OnnxEmbedder().embed_query("Fee"), Checkpoint.from_hub(defaults.EMBEDDER).cache
    for checksum in cache.rglob("*.crc32"):
        checksum.unlink()
    zero_the_middle(*cache.glob("*.data"))
    monkeypatch.setattr(encoder, "_encoders", {})
    assert np.array_equal(OnnxEmbedder().embed_query("Fee"), before)


def test_damaged_download_is_deleted(tmp_path, monkeypatch):
    (blob := tmp_path / hashlib.sha256(b"weights").hexdigest()).write_bytes(b"wei\0\0\0\0")
    monkeypatch.setattr(hub, "find_cached", lambda *_: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: blob)
    with pytest.raises(ModelError, match="arrived damaged"):
        hub.download_weights("a/b", "main")
    assert not blob.exists()


def test_damaged_tokenizer_in_a_folder_is_named(tmp_path):
    (tmp_path / "tokenizer.json").write_text('{"version": "1.0", "trunc')
    with pytest.raises(ModelError, match=r"tokenizer in .* is damaged"):
        Tokenizer(Checkpoint("mine", tmp_path, tmp_path))
