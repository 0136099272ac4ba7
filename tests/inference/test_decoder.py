"""The language models' engine against transformers, and what it does with a bad model."""

import json
import shutil
import types

import numpy as np
import pytest
from huggingface_hub import constants
from kit import SMALL_CHAT_MODEL
from mocks.hub import Hub

from ragkit import ModelError, get_model
from ragkit.inference.decoder import engine, loading, quantization

SHAPE = {
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "vocab_size": 49152,
    "max_position_embeddings": 512,
    "initializer_range": 0.1,
    "eos_token_id": 2,
}
LLAMA_3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 5000.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
FAMILIES = {
    "llama": ("llama", {}),
    "llama 3": ("llama", {"rope_parameters": LLAMA_3_ROPE, "tie_word_embeddings": True}),
    "mistral": ("mistral", {}),
    "qwen 2": ("qwen2", {}),
    "qwen 3": ("qwen3", {"head_dim": 64}),
    "granite": (
        "granite",
        {
            "embedding_multiplier": 12.0,
            "attention_multiplier": 0.05,
            "residual_multiplier": 0.22,
            "logits_scaling": 8.0,
        },
    ),
}
TOKENS = np.random.default_rng(0).integers(10, 40_000, 300).tolist()


@pytest.fixture
def transformers(sentence_transformers, monkeypatch, tmp_path):
    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / "cache"))
    return pytest.importorskip("transformers")


@pytest.fixture
def random_model(transformers, tmp_path):
    """Saves a family's model with small random weights. Returns its folder, and its logits."""
    import torch

    def save(family="llama"):
        kind, settings = FAMILIES[family]
        torch.manual_seed(0)
        config = transformers.AutoConfig.for_model(kind, **SHAPE, **settings)
        model = transformers.AutoModelForCausalLM.from_config(config).eval()
        with torch.no_grad():
            for weights in (it for it in model.parameters() if it.ndim == 1):  # norms and biases
                weights += torch.randn_like(weights) / 5
            logits = model(torch.tensor([TOKENS])).logits[0].numpy()
        model.save_pretrained(tmp_path / "model")
        tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_CHAT_MODEL)
        tokenizer.save_pretrained(tmp_path / "model")
        return tmp_path / "model", logits

    return save


def network_of(model, bits):
    return engine.Engine(loading.find_checkpoint(str(model)), bits, threads=1).network()


@pytest.mark.parametrize("family", FAMILIES)
def test_logits_are_those_of_transformers(random_model, family):
    folder, theirs = random_model(family)
    network = network_of(folder, bits=32)
    for start, end in [(0, 100), (100, 101), (101, 290), (290, 291)]:  # The cache grows on the way.
        ours = network.read(TOKENS[start:end], scored=end - start)
        np.testing.assert_allclose(ours, theirs[start:end], atol=2e-3)
    assert network.rewind([*TOKENS[:50], 7, 8]) == 50
    np.testing.assert_allclose(network.read(TOKENS[50:60]), theirs[59:60], atol=2e-3)


@pytest.mark.parametrize(("bits", "floor"), [(8, 0.995), (4, 0.85)])
def test_quantized_logits_stay_close(random_model, bits, floor):
    folder, theirs = random_model("granite")
    assert np.corrcoef(network_of(folder, bits).read(TOKENS), theirs[-1])[0, 1] > floor


def test_a_channel_that_is_far_larger_does_not_drown_the_others():
    random = np.random.default_rng(0)
    x, weight = random.normal(size=(1, 192)).astype("f"), random.normal(size=(8, 192)).astype("f")
    x[0, 5] = 400
    rotated = quantization.rotate(x)
    np.testing.assert_allclose(rotated @ quantization.rotate(weight).T, x @ weight.T, atol=1e-2)
    assert np.abs(rotated).max() < 400 / 7


def test_a_real_model_has_the_same_prompt_and_reply(transformers):
    talk = [{"role": "user", "content": "What is the capital of France?"}]
    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_CHAT_MODEL)
    prompt = tokenizer.apply_chat_template(talk, add_generation_prompt=True, return_tensors="pt")
    reference = transformers.AutoModelForCausalLM.from_pretrained(SMALL_CHAT_MODEL).float()
    length = prompt["input_ids"].shape[1]
    theirs = reference.generate(**prompt, max_new_tokens=6, do_sample=False)[0, length:]
    ours = get_model(f"local:{SMALL_CHAT_MODEL}", max_tokens=6).invoke(talk[0]["content"])
    assert (ours.text, ours.usage.input_tokens) == (tokenizer.decode(theirs), length)


def test_a_damaged_graph_is_built_again(random_model, caplog):
    folder, _ = random_model()
    before = network_of(folder, 8).read(TOKENS[:9])
    with (loading.find_checkpoint(str(folder)).cache / "decoder-8-rotated.data").open(
        "r+b"
    ) as file:
        file.write(b"\x55" * 5000)
    np.testing.assert_array_equal(network_of(folder, 8).read(TOKENS[:9]), before)
    assert "is damaged, so it is built again" in caplog.text


def test_a_download_is_deleted_once_the_graph_is_built(random_model, serve, monkeypatch, tmp_path):
    folder, theirs = random_model()
    files = {file.name: file.read_bytes() for file in folder.iterdir()}
    server = serve(Hub({"a" * 40: files}, {"main": "a" * 40}))
    address = server.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache" / "hub"))
    for _ in range(2):
        np.testing.assert_allclose(network_of("acme/chat", 32).read(TOKENS), theirs[-1:], atol=2e-3)
    assert list((tmp_path / "cache").rglob("*.safetensors")) == []
    assert sum(it.method == "GET" and "model.safetensors" in it.path for it in server.seen) == 1


def test_weights_that_were_cut_short(random_model):
    folder, _ = random_model()
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1000])
    with pytest.raises(ModelError, match=r"are damaged.*Fetch them again"):
        get_model(f"local:{folder}").invoke("Hi")


def test_too_little_memory_or_disk(random_model, monkeypatch):
    model = get_model(f"local:{random_model()[0]}")
    monkeypatch.setattr(shutil, "disk_usage", lambda path: types.SimpleNamespace(free=1))
    with pytest.raises(ModelError, match=r"on the disk of .* Make room"):
        model.invoke("Hi")
    monkeypatch.setattr(loading, "available_memory", lambda: 1)
    with pytest.raises(ModelError, match=r"of memory, .* name a smaller model"):
        model.invoke("Hi")


def test_an_unknown_architecture_and_a_wrong_folder(tmp_path):
    with pytest.raises(ModelError, match=r"lacks config\.json"):
        get_model(f"local:{tmp_path}").invoke("Hi")
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "mamba"}))
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(ModelError, match=r"the architecture mamba.*use hf: or ollama:"):
        get_model(f"local:{tmp_path}").invoke("Hi")
