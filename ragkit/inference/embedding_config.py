"""How a sentence-transformers model wants to be used: its window, prefixes and pooling."""

import re
from dataclasses import dataclass

from ragkit.inference import defaults
from ragkit.inference.architecture import Architecture
from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_MODULE_FOLDERS = {"Transformer": "", "Pooling": "1_Pooling"}
_E5 = re.compile(r"(intfloat/|local:)(multilingual-)?e5-(small|base|large)(-v2)?(@.*)?")


@dataclass(frozen=True)
class EmbeddingConfig:
    window: int
    pooling: tuple[str, ...]
    pools_prefix: bool
    lowercase: bool
    query_prefix: str
    passage_prefix: str

    @staticmethod
    def of(checkpoint: Checkpoint) -> "EmbeddingConfig":
        """A plain encoder, with none of these settings, is mean-pooled over its whole window."""
        for module in checkpoint.settings("modules.json"):
            kind = module["type"].rpartition(".")[2]
            if kind != "Normalize" and _MODULE_FOLDERS.get(kind) != module["path"]:
                raise UnsupportedModelError(
                    f"{checkpoint.name} has a {kind} module that ragkit's own engine lacks."
                )
        limit = Architecture.of(checkpoint).max_tokens
        transformer = checkpoint.settings("sentence_bert_config.json")
        stated = checkpoint.settings("tokenizer_config.json").get("model_max_length") or limit
        pooling = checkpoint.settings("1_Pooling/config.json")
        modes = pooling.get("pooling_mode") or [
            mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)
        ]
        usage = checkpoint.settings("config_sentence_transformers.json")
        query, passage = prefixes(
            checkpoint.name, usage.get("prompts") or {}, usage.get("default_prompt_name")
        )
        return EmbeddingConfig(
            window=window(checkpoint.name, min(transformer.get("max_seq_length") or stated, limit)),
            pooling=(modes,) if isinstance(modes, str) else tuple(modes or ["mean"]),
            pools_prefix=pooling.get("include_prompt", True),
            lowercase=transformer.get("do_lower_case", False),
            query_prefix=query,
            passage_prefix=passage,
        )


def window(name: str, stated: int) -> int:
    """The multilingual default states 128 tokens. It ranks as well at 256, and chunks of that size
    hold the answer more often.
    """
    return 256 if name == defaults.MULTILINGUAL_EMBEDDER else int(stated)


def prefixes(name: str, prompts: dict[str, str], default: str | None) -> tuple[str, str]:
    """What a model wants before a query, and before a passage."""
    if not any(prompts.values()) and _E5.fullmatch(name):
        return "query: ", "passage: "  # E5 was trained with these, but only its card says so

    def first(*names: str) -> str:
        return next((prompts[n] for n in (*names, default or "") if prompts.get(n)), "")

    return first("query"), first("document", "passage", "corpus")
