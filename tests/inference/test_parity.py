"""ragkit's own engine against sentence-transformers and transformers."""

import json

import numpy as np
import pytest
from kit import HANDBOOK

from ragkit.chains import OnnxReader
from ragkit.embeddings import OnnxEmbedder, SentenceTransformerEmbedder, get_embedder
from ragkit.inference import defaults
from ragkit.loaders import load
from ragkit.retrievers import OnnxReranker, SentenceTransformerReranker

PARAGRAPHS = [
    paragraph
    for path in sorted(HANDBOOK.glob("[!.]*"))
    for paragraph in load(path).text.split("\n\n")
]
TEXTS = [
    *PARAGRAPHS,
    "Café – 5 €",
    "保修期为两年",
    "x <- read.fwf(f, c(1, 2))",
    "long text. " * 400,
]
QUESTION = "How long is parental leave?"
FLOORS = [("float32", 0.9999), ("int8", 0.98)]


def lowest_cosine(ours, theirs):
    return (np.atleast_2d(ours) * np.atleast_2d(theirs)).sum(axis=1).min()


@pytest.mark.parametrize(("precision", "floor"), FLOORS)
@pytest.mark.parametrize(
    ("name", "query", "passage"),
    [
        (defaults.EMBEDDER, "", ""),
        ("intfloat/e5-small-v2", "query: ", "passage: "),
    ],
)
def test_real_embedder_agrees(sentence_transformers, name, query, passage, precision, floor):
    reference = sentence_transformers.SentenceTransformer(name, device="cpu").float()
    ours = OnnxEmbedder(name, precision=precision)
    theirs = reference.encode([passage + text for text in TEXTS], normalize_embeddings=True)
    assert lowest_cosine(ours.embed_documents(TEXTS), theirs) > floor
    theirs = reference.encode(query + QUESTION, normalize_embeddings=True)
    assert lowest_cosine(ours.embed_query(QUESTION), theirs) > floor


def test_real_modernbert_agrees(sentence_transformers):
    name, texts = defaults.MULTILINGUAL_EMBEDDER, [text[:1000] for text in TEXTS[::2] + TEXTS[-4:]]
    reference = sentence_transformers.SentenceTransformer(name, device="cpu").float()
    theirs = reference.encode(texts, batch_size=1, normalize_embeddings=True)
    for precision, floor in FLOORS:
        ours = OnnxEmbedder(name, precision=precision).embed_documents(texts)
        assert lowest_cosine(ours, theirs) > floor


def test_both_engines_are_one_embedder_to_an_index(sentence_transformers):
    ours, theirs = get_embedder(), get_embedder(f"st:{defaults.EMBEDDER}")
    assert isinstance(theirs, SentenceTransformerEmbedder)
    assert (ours.name, ours.max_tokens) == (theirs.name, theirs.max_tokens)
    texts = [*PARAGRAPHS, "It mentions [SEP] and [CLS]."]
    assert list(map(ours.count_tokens, texts)) == list(map(theirs.count_tokens, texts))
    assert lowest_cosine(ours.embed_documents(texts), theirs.embed_documents(texts)) > 0.98


def test_real_reranker_agrees(sentence_transformers):
    theirs = SentenceTransformerReranker(device="cpu").relevance(QUESTION, PARAGRAPHS)
    ours = OnnxReranker(precision="float32").relevance(QUESTION, PARAGRAPHS)
    assert ours == pytest.approx(theirs, rel=1e-3)
    assert OnnxReranker().relevance(QUESTION, PARAGRAPHS) == pytest.approx(theirs, abs=0.03)


def test_real_reader_agrees(sentence_transformers):
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    passage = "Staff in Zürich have it best. Parental leave lasts 20 weeks at full pay."
    tokens = AutoTokenizer.from_pretrained(defaults.READER)(QUESTION, passage, return_tensors="pt")
    output = AutoModelForQuestionAnswering.from_pretrained(defaults.READER)(**tokens)
    starts, ends = output.start_logits[0].detach(), output.end_logits[0].detach()
    margin = float(starts.max() + ends.max() - starts[0] - ends[0])
    for precision, tolerance in (("float32", 0.01), ("int8", 1.5)):
        (span,) = OnnxReader(precision=precision).read(QUESTION, [passage])
        assert passage[span.start : span.end] == "20 weeks"
        assert span.score == pytest.approx(margin, abs=tolerance)


TOKENIZERS = {
    "modernbert": "ibm-granite/granite-embedding-small-english-r2",
    "bert": defaults.EMBEDDER,
    "distilbert": defaults.EMBEDDER,
    "mpnet": defaults.EMBEDDER,
    "roberta": defaults.READER,
    "xlm-roberta": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


@pytest.fixture
def small_model(sentence_transformers, tmp_path, monkeypatch):
    """Saves a model of any family, with a real tokenizer and random weights."""
    import torch
    import transformers

    def save(family, head="AutoModel", pooling="mean", include_prompt=True, prompts=None, **more):
        tokenizer = transformers.AutoTokenizer.from_pretrained(TOKENIZERS[family])
        config = transformers.AutoConfig.for_model(
            family,
            vocab_size=len(tokenizer),
            hidden_size=32,
            num_attention_heads=4,
            intermediate_size=64,
            max_position_embeddings=130,
            initializer_range=0.2,
            pad_token_id=tokenizer.pad_token_id,
            num_labels=1,
            **{"num_hidden_layers": 2, **more},
            **({"local_attention": 8} if family == "modernbert" else {}),
        )
        torch.manual_seed(0)
        folder = tmp_path / "model"
        getattr(transformers, head).from_config(config).save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        if head != "AutoModel":
            return folder
        model = sentence_transformers.SentenceTransformer(str(folder), prompts=prompts)
        model.max_seq_length = 48
        model.save(str(tmp_path / "saved"), create_model_card=False)
        path = tmp_path / "saved" / "1_Pooling" / "config.json"
        changes = {"pooling_mode": pooling, "include_prompt": include_prompt}
        path.write_text(json.dumps(json.loads(path.read_text()) | changes))
        return tmp_path / "saved"

    monkeypatch.setenv("RAGKIT_CACHE", str(tmp_path / "cache"))
    return save


PROMPTS = {"query": "find this: ", "document": "a passage to find: "}


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("bert", {"pooling": "cls"}),
        ("bert", {"pooling": ["max", "mean_sqrt_len_tokens"]}),
        ("bert", {"pooling": "weightedmean"}),
        ("bert", {"pooling": "lasttoken"}),
        ("bert", {"prompts": PROMPTS}),
        ("bert", {"prompts": PROMPTS, "include_prompt": False}),
        ("distilbert", {}),
        ("roberta", {}),
        ("xlm-roberta", {}),
        ("modernbert", {}),
        ("modernbert", {"pooling": "cls", "num_hidden_layers": 6}),
        ("bert", {"hidden_act": "silu"}),
    ],
)
def test_family_pooling_length_and_prefixes_are_honoured(
    sentence_transformers, small_model, family, settings
):
    folder = small_model(family, **settings)
    reference = sentence_transformers.SentenceTransformer(str(folder), device="cpu")
    passages = reference.encode_document(TEXTS, normalize_embeddings=True)
    query = reference.encode_query(QUESTION, normalize_embeddings=True)
    for precision, floor in FLOORS:
        ours = OnnxEmbedder(folder, precision=precision)
        assert lowest_cosine(ours.embed_documents(TEXTS), passages) > floor
        assert lowest_cosine(ours.embed_query(QUESTION), query) > floor


@pytest.mark.parametrize("family", ["distilbert", "roberta", "xlm-roberta", "modernbert"])
def test_each_familys_scoring_head_agrees(small_model, family):
    folder = small_model(family, "AutoModelForSequenceClassification")
    passages = ["Twenty weeks.", "The showers are on the ground floor."]
    theirs = SentenceTransformerReranker(folder, device="cpu").relevance(QUESTION, passages)
    ours = OnnxReranker(folder, precision="float32").relevance(QUESTION, passages)
    assert ours == pytest.approx(theirs, abs=1e-4)


def test_another_architecture_runs_on_sentence_transformers(small_model):
    embedder = get_embedder(small_model("mpnet"))
    assert isinstance(embedder, SentenceTransformerEmbedder)
    assert embedder.embed_documents(["a", "b"]).shape == (2, 32)
