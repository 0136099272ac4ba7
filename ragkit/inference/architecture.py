"""The supported model families differ in their sizes and in the names of their weights."""

from dataclasses import dataclass
from typing import Any, Literal

from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

Head = Literal["tokens", "first_token", "score", "span"]
"""What a graph outputs: a vector per token, the first token's alone (which only ModernBERT has),
one logit, or a start and an end logit per token."""


@dataclass(frozen=True)
class LayerNames:
    """These are the names of a transformer layer's weights. `{}` stands for the layer's number."""

    layer: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    attention_norm: str
    intermediate: str
    output: str
    output_norm: str


_BERT = LayerNames(
    "encoder.layer.{}.",
    ("attention.self.query", "attention.self.key", "attention.self.value"),
    "attention.output.dense",
    "attention.output.LayerNorm",
    "intermediate.dense",
    "output.dense",
    "output.LayerNorm",
)
_DISTILBERT = LayerNames(
    "transformer.layer.{}.",
    ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
    "attention.out_lin",
    "sa_layer_norm",
    "ffn.lin1",
    "ffn.lin2",
    "output_layer_norm",
)
_ROBERTA_CLASSIFIER = ("classifier.dense", "Tanh", "classifier.out_proj")
_FAMILIES = {
    "bert": (_BERT, ("pooler.dense", "Tanh", "classifier")),
    "distilbert": (_DISTILBERT, ("pre_classifier", "Relu", "classifier")),
    "roberta": (_BERT, _ROBERTA_CLASSIFIER),
    "xlm-roberta": (_BERT, _ROBERTA_CLASSIFIER),
    "camembert": (_BERT, _ROBERTA_CLASSIFIER),
    "modernbert": (_BERT, ("head.dense", "Gelu", "classifier")),  # modernbert.py names its layers
}


@dataclass(frozen=True)
class ModernBert:
    """These are the settings that only ModernBERT has."""

    is_global: tuple[bool, ...]  # for each layer, whether it attends to every token
    window: int
    global_theta: float
    local_theta: float
    pools_by_mean: bool
    head_activation: str

    @staticmethod
    def of(config: dict[str, Any]) -> "ModernBert":
        """Read a configuration, in which transformers 5 has renamed some keys."""
        every, rope = (
            config.get("global_attn_every_n_layers", 3),
            config.get("rope_parameters") or {},
        )
        kinds = [kind == "full_attention" for kind in config.get("layer_types") or ()]
        global_theta = config.get("global_rope_theta") or rope["full_attention"]["rope_theta"]
        local_theta = rope.get("sliding_attention", {}).get("rope_theta")
        return ModernBert(
            tuple(kinds or (n % every == 0 for n in range(config["num_hidden_layers"]))),
            config["local_attention"],
            global_theta,
            local_theta or config.get("local_rope_theta") or global_theta,
            config.get("classifier_pooling") == "mean",
            config.get("classifier_activation", "gelu"),
        )


@dataclass(frozen=True)
class Architecture:
    """An architecture holds all that is needed, beside the weights, to build a model's graph."""

    names: LayerNames
    classifier: tuple[str, str, str]  # a dense layer, its activation, and the output layer
    layers: int
    heads: int
    activation: str
    epsilon: float
    first_position: int
    max_tokens: int
    modern: ModernBert | None = None

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Architecture":
        """Read a checkpoint's architecture, or raise UnsupportedModelError."""
        config = checkpoint.read_json("config.json")
        family = config.get("model_type")
        activation = config.get("hidden_act", config.get("activation", "gelu"))
        positions = config.get("position_embedding_type", "absolute")
        if is_modern := family == "modernbert":  # It ignores the keys that it inherited from BERT.
            activation, positions = config.get("hidden_activation", "gelu"), "absolute"
        for feature, value, supported in (
            ("model type", family, _FAMILIES),
            ("activation", activation, ["gelu", "silu"]),
            ("positions", positions, ["absolute"]),
            ("custom code", list(config.get("auto_map", ())), [[]]),
        ):
            if value not in supported:
                raise UnsupportedModelError(
                    f"{checkpoint.name} has the {feature} {value!r}, and ragkit's own engine runs "
                    "plain BERT, DistilBERT, RoBERTa, XLM-R and ModernBERT models."
                )
        names, classifier = _FAMILIES[family]
        first_position = 0
        if classifier is _ROBERTA_CLASSIFIER:  # RoBERTa's positions start after its padding id
            first_position = config.get("pad_token_id", 1) + 1
        return Architecture(
            names,
            classifier,
            layers=config.get("num_hidden_layers") or config["n_layers"],
            heads=config.get("num_attention_heads") or config["n_heads"],
            activation=activation,
            epsilon=config.get("norm_eps" if is_modern else "layer_norm_eps", 1e-12),
            first_position=first_position,
            max_tokens=config["max_position_embeddings"] - first_position,
            modern=ModernBert.of(config) if is_modern else None,
        )
