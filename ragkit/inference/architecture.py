"""What sets the supported model families apart: their sizes, and their names for the weights."""

from dataclasses import dataclass
from typing import Literal

from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

Head = Literal["tokens", "score", "span"]
"""What a graph gives: a vector per token, one logit, or a start and an end logit per token."""


@dataclass(frozen=True)
class LayerNames:
    """The weights of one transformer layer. `{}` stands for the layer's number."""

    layer: str
    query_key_value: tuple[str, str, str]
    attention_output: str
    attention_norm: str
    expand: str
    contract: str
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
_ROBERTA_SCORER = ("classifier.dense", "Tanh", "classifier.out_proj")
_FAMILIES = {
    "bert": (_BERT, ("pooler.dense", "Tanh", "classifier")),
    "distilbert": (_DISTILBERT, ("pre_classifier", "Relu", "classifier")),
    "roberta": (_BERT, _ROBERTA_SCORER),
    "xlm-roberta": (_BERT, _ROBERTA_SCORER),
    "camembert": (_BERT, _ROBERTA_SCORER),
}


@dataclass(frozen=True)
class Architecture:
    names: LayerNames
    scorer: tuple[str, str, str]  # a dense layer, its activation, and the output layer
    layers: int
    heads: int
    epsilon: float
    first_position: int
    max_tokens: int

    @staticmethod
    def of(checkpoint: Checkpoint) -> "Architecture":
        config = checkpoint.settings("config.json")
        family = config.get("model_type")
        for what, value, supported in (
            ("model type", family, _FAMILIES),
            ("activation", config.get("hidden_act", config.get("activation", "gelu")), ["gelu"]),
            ("positions", config.get("position_embedding_type", "absolute"), ["absolute"]),
            ("custom code", list(config.get("auto_map", ())), [[]]),
        ):
            if value not in supported:
                raise UnsupportedModelError(
                    f"{checkpoint.name} has the {what} {value!r}, and ragkit's own engine runs "
                    "plain BERT, DistilBERT, RoBERTa and XLM-R models."
                )
        names, scorer = _FAMILIES[family]
        first_position = config.get("pad_token_id", 1) + 1 if scorer is _ROBERTA_SCORER else 0
        return Architecture(
            names,
            scorer,
            layers=config.get("num_hidden_layers") or config["n_layers"],
            heads=config.get("num_attention_heads") or config["n_heads"],
            epsilon=config.get("layer_norm_eps", 1e-12),
            first_position=first_position,
            max_tokens=config["max_position_embeddings"] - first_position,
        )
