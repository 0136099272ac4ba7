"""The supported model families differ in their sizes and in the names of their weights."""

from dataclasses import dataclass
from typing import Literal

from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

Head = Literal["tokens", "score", "span"]
"""A graph outputs a vector per token, one logit, or a start and an end logit per token."""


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
}


@dataclass(frozen=True)
class Architecture:
    """An architecture holds all that is needed, beside the weights, to build a model's graph."""

    names: LayerNames
    classifier: tuple[str, str, str]  # a dense layer, its activation, and the output layer
    layers: int
    heads: int
    epsilon: float
    first_position: int
    max_tokens: int

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Architecture":
        """Read a checkpoint's architecture, or raise UnsupportedModelError."""
        config = checkpoint.read_json("config.json")
        family = config.get("model_type")
        for feature, value, supported in (
            ("model type", family, _FAMILIES),
            ("activation", config.get("hidden_act", config.get("activation", "gelu")), ["gelu"]),
            ("positions", config.get("position_embedding_type", "absolute"), ["absolute"]),
            ("custom code", list(config.get("auto_map", ())), [[]]),
        ):
            if value not in supported:
                raise UnsupportedModelError(
                    f"{checkpoint.name} has the {feature} {value!r}, and ragkit's own engine runs "
                    "plain BERT, DistilBERT, RoBERTa and XLM-R models."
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
            epsilon=config.get("layer_norm_eps", 1e-12),
            first_position=first_position,
            max_tokens=config["max_position_embeddings"] - first_position,
        )
