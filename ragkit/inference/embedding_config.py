"""A sentence-transformers model's files state its window, its prefixes and its pooling."""

import re
from dataclasses import dataclass

from ragkit.core.errors import ModelError
from ragkit.inference import defaults
from ragkit.inference.architecture import Architecture, Head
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
_WINDOWS = {
    # It states 128 tokens. It ranks as well at 256, and such chunks hold the answer more often.
    defaults.OTHER_SCRIPTS_EMBEDDER: 256,
    # It states 32,768, for which one layer's attention scores take 50 GB. These take 200 MB.
    defaults.MULTILINGUAL_EMBEDDER: 2048,
}
_E5 = re.compile(r"(intfloat/|local:)(multilingual-)?e5-(small|base|large)(-v2)?(@.*)?")


@dataclass(frozen=True)
class EmbeddingConfig:
    """This says how an embedder prepares a text and pools its token vectors."""

    window: int
    pooling: tuple[str, ...]
    pooling_includes_prefix: bool
    lowercase: bool
    query_prefix: str
    passage_prefix: str
    head: Head

    @staticmethod
    def of(checkpoint: Checkpoint) -> "EmbeddingConfig":
        """Read a checkpoint's settings. One with none is mean-pooled over its whole window."""
        for module in checkpoint.read_json("modules.json"):
            kind = module["type"].rpartition(".")[2]
            if kind != "Normalize" and _MODULE_FOLDERS.get(kind) != module["path"]:
                raise UnsupportedModelError(
                    f"{checkpoint.name} has a {kind} module that ragkit's own engine lacks."
                )
            if kind == "Pooling" and not checkpoint.read_json("1_Pooling/config.json"):
                raise ModelError(
                    f"{checkpoint.name} lacks the 1_Pooling/config.json that its modules.json "
                    "names. Copy the whole model, with its subfolders."
                )
        architecture = Architecture.of(checkpoint)
        limit = architecture.max_tokens
        transformer = checkpoint.read_json("sentence_bert_config.json")
        stated = checkpoint.read_json("tokenizer_config.json").get("model_max_length") or limit
        pooling = checkpoint.read_json("1_Pooling/config.json")
        modes = pooling.get("pooling_mode") or [
            mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)
        ]
        prompt_config = checkpoint.read_json("config_sentence_transformers.json")
        query, passage = choose_prefixes(
            checkpoint.name,
            prompt_config.get("prompts") or {},
            prompt_config.get("default_prompt_name"),
        )
        window = min(transformer.get("max_seq_length") or stated, limit)
        modes = (modes,) if isinstance(modes, str) else tuple(modes or ["mean"])
        includes_prefix = pooling.get("include_prompt", True) or not (query or passage)
        pools_first_token = modes == ("cls",) and includes_prefix
        return EmbeddingConfig(
            window=choose_window(checkpoint.name, window),
            pooling=modes,
            pooling_includes_prefix=includes_prefix,
            lowercase=transformer.get("do_lower_case", False),
            query_prefix=query,
            passage_prefix=passage,
            head="first_token" if pools_first_token and architecture.modern else "tokens",
        )


def choose_window(name: str, stated: int) -> int:
    """Return the window to use for a model, given the one that its files state."""
    return _WINDOWS.get(name, int(stated))


def choose_prefixes(name: str, prompts: dict[str, str], default: str | None) -> tuple[str, str]:
    """Return the prefixes that a model expects before a query and before a passage."""
    if not any(prompts.values()) and _E5.fullmatch(name):
        return "query: ", "passage: "  # E5 was trained with these, but only its card says so

    def first_prompt(*names: str) -> str:
        return next((prompts[n] for n in (*names, default or "") if prompts.get(n)), "")

    return first_prompt("query"), first_prompt("document", "passage", "corpus")
