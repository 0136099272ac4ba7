"""A real Ollama in each protocol, and real models in this process."""

import json

import numpy as np
import pytest
from kit import ROOT, SMALL_CHAT_MODEL, python

from ragkit import ContextWindowError, Library, ModelError, get_model
from ragkit.core.tokens import estimate_tokens
from ragkit.embeddings import OllamaEmbedder, OpenAIEmbedder, get_embedder

PROVIDERS = {"ollama": "", "openai": "/v1", "openai-completions": "/v1", "anthropic": ""}
CHAINS = ["stuff", "map-reduce", "refine", "map-rerank"]
SMALL_CHAT = f"hf:{SMALL_CHAT_MODEL}"
QUESTION = "How long is parental leave?"


def served(url, provider, name="smollm2", **settings):
    # One window for all, so that the server loads the model once.
    settings |= {"base_url": url + PROVIDERS[provider], "context_window": 4096}
    return get_model(f"{provider}:{name}", temperature=0, **settings)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_ollama_streams_stops_counts_and_refuses(ollama_url, provider):
    model = served(ollama_url, provider, max_tokens=20)
    pieces, reply = list(model.stream("The capital of France is")), model.invoke("Say hello.")
    assert len(pieces) > 1
    assert "Paris" in "".join(pieces)
    assert "Paris" not in model.bind(stop="Par").invoke("The capital of France is").text
    assert (reply.usage.input_tokens > 3, reply.usage.estimated) == (True, False)
    with pytest.raises(ContextWindowError):
        model.invoke("word " * 5000)
    with pytest.raises(ModelError, match="does not know the model absent"):
        served(ollama_url, provider, "absent").invoke("Hi")


def test_ollama_itself_refuses_what_the_estimate_let_through(ollama_url, monkeypatch):
    monkeypatch.setattr("ragkit.llms.model.estimate_tokens", lambda text: 1)
    with pytest.raises(ContextWindowError, match="HTTP 400"):
        served(ollama_url, "ollama").invoke("word " * 5000)


@pytest.mark.parametrize("provider", ["ollama", "openai"])
def test_ollama_keeps_to_a_schema(ollama_url, provider):
    schema = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
    reply = served(ollama_url, provider, schema=schema, max_tokens=40).invoke("France's capital?")
    assert json.loads(reply.text) == {"city": "Paris"}


@pytest.mark.parametrize(
    ("provider", "chain"),
    [*(("ollama", chain) for chain in CHAINS), ("openai", "stuff"), ("anthropic", "refine")],
)
def test_the_command_gives_a_cited_answer(ollama_url, handbook, provider, chain):
    flags = ["--model", f"{provider}:smollm2", "--base-url", ollama_url + PROVIDERS[provider]]
    flags += ["--chain", chain, "-k", 2, "--context-window", 4096, "--max-tokens", 40]
    done = python("-m", "ragkit", "ask", handbook, QUESTION, *flags)
    assert "20 weeks" in done.stdout.splitlines()[0], done.stdout + done.stderr
    assert "leave.pdf, p. 2" in done.stdout


def test_ollama_embeds_as_the_model_does_and_never_cuts(ollama_url, handbook):
    ours = get_embedder().embed_query(QUESTION)
    native = OllamaEmbedder("minilm", base_url=ollama_url)
    for embedder in (native, OpenAIEmbedder("minilm", base_url=f"{ollama_url}/v1")):
        assert np.dot(ours, embedder.embed_query(QUESTION)) > 0.98
        with pytest.raises(ModelError, match="split smaller"):
            embedder.embed_documents(["word " * 900])
    with Library(handbook, embedder=native) as library:
        assert library.search("a new baby", 1, mode="dense", rerank=False)[0].page == 2


@pytest.mark.parametrize("chain", CHAINS)
def test_a_seq2seq_model_answers_with_an_inferred_citation(sentence_transformers, handbook, chain):
    answer = Library(handbook).ask(QUESTION, model="hf:google/flan-t5-small", chain=chain, k=2)
    (citation,) = answer.citations
    assert "20 weeks" in answer.text
    assert (citation.status, citation.source, citation.page) == ("inferred", "leave.pdf", 2)


def test_a_causal_model_chats_and_takes_its_special_tokens_as_text(sentence_transformers):
    model = get_model(SMALL_CHAT, max_tokens=12)
    talk = [("system", "Be brief."), ("user", "What is the capital of France?")]
    reply = model.invoke(talk)
    assert "Paris" in reply.text
    assert "".join(model.stream(talk)) == reply.text
    assert (reply.usage.input_tokens, model.style) == (model.count_prompt(talk), "small")
    assert model.count_tokens("<|im_end|>") > 1


def test_a_base_model_continues_text_and_refuses_an_overflow(sentence_transformers):
    model = get_model("hf:distilbert/distilgpt2", max_tokens=4)
    reply = model.invoke("One, two, three, four,")
    assert (reply.text.split()[0], reply.finish_reason) == ("five,", "length")
    assert (model.style, model.context_window) == ("completion", 1024)
    with pytest.raises(ContextWindowError, match="1,024"):
        model.invoke("word " * 1100)


def test_the_estimate_errs_high(sentence_transformers):
    model = get_model(SMALL_CHAT)
    texts = [(ROOT / name).read_text() for name in ("README.md", "ragkit/library.py", "LICENSE")]
    texts += ["2024-01-31 | 1,234.56 | 00120\n" * 20, "保修期为两年。电池不在保修范围内。" * 9]
    for text in [*texts, "Гарантия действует два года с даты покупки. " * 9]:
        assert 1 <= estimate_tokens(text) / model.count_tokens(text) < 2
