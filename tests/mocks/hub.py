"""A model hub that serves tiny embedders, each at several commits."""

import hashlib
import json
import re

import numpy as np
from safetensors.numpy import save

from mocks.server import Response

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "fee", "is", "due", "leave", "lasts", "long"]
WIDTH = 16


def tiny_embedder(seed):
    """The files of a one-layer BERT with random weights, which pools its first token."""
    random, layer = np.random.default_rng(seed), "encoder.layer.0."
    shapes = {f"embeddings.{it}_embeddings.weight": (32, WIDTH) for it in ("word", "position")}
    attention = ("self.query", "self.key", "self.value", "output.dense")
    for name in (*(f"attention.{it}" for it in attention), "intermediate.dense", "output.dense"):
        shapes[f"{layer}{name}.weight"] = (WIDTH, WIDTH)
    for name in ("embeddings", f"{layer}attention.output", f"{layer}output"):
        shapes[f"{name}.LayerNorm.weight"] = (WIDTH,)
    weights = {name: random.normal(size=shape).astype("f4") for name, shape in shapes.items()}
    sizes = {"num_hidden_layers": 1, "num_attention_heads": 2, "max_position_embeddings": 32}
    sizes |= {"vocab_size": 32, "hidden_size": WIDTH, "intermediate_size": WIDTH}
    modules = [("Transformer", ""), ("Pooling", "1_Pooling")]
    configs = {
        "config.json": {"model_type": "bert", **sizes},
        "tokenizer_config.json": {"do_lower_case": True},
        "modules.json": [
            {"name": kind, "type": f"sentence_transformers.models.{kind}", "path": path}
            for kind, path in modules
        ],
        "sentence_bert_config.json": {"max_seq_length": 24},
        "1_Pooling/config.json": {
            "word_embedding_dimension": WIDTH,
            "pooling_mode_cls_token": True,
            "pooling_mode_mean_tokens": False,
        },
    }
    files = {name: json.dumps(config).encode() for name, config in configs.items()}
    return files | {"vocab.txt": "\n".join(WORDS).encode(), "model.safetensors": save(weights)}


class Hub:
    """`commits` has each commit's files, and `refs` each branch or tag's commit.

    A `status` other than 200 is the answer to every request.
    """

    def __init__(self, commits, refs):
        self.commits, self.refs, self.status = commits, refs, 200

    def __call__(self, seen):
        if self.status != 200:
            return Response({"error": "Not now."}, self.status)
        route = re.fullmatch(
            r"(?:/api/models)?/(\w+/\w+)(?:/(revision|tree|resolve)/([^/?]+)/?([^?]*))?(\?.*)?",
            seen.path,
        )
        if not route:
            return None
        name, verb, revision, file = route.group(1, 2, 3, 4)
        commit = self.refs.get(revision or "main", revision)
        if (files := self.commits.get(commit)) is None:
            return Response({"error": "No revision."}, 404, {"X-Error-Code": "RevisionNotFound"})
        if verb == "tree":
            entries = [
                {"type": "file", "path": path, "size": len(data), "oid": _git_hash(data)}
                for path, data in files.items()
            ]
            return json.dumps(entries).encode()
        if verb != "resolve":
            return {"id": name, "sha": commit, "siblings": [{"rfilename": it} for it in files]}
        headers = {"X-Repo-Commit": commit}
        if file not in files:
            return Response(b"", 404, headers | {"X-Error-Code": "EntryNotFound"})
        data = files[file]
        headers |= {"ETag": f'"{_git_hash(data)}"', "Content-Length": str(len(data))}
        return Response(b"" if seen.method == "HEAD" else data, 200, headers, "close")


def _git_hash(data):
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data)).hexdigest()
