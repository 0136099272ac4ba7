"""A language model's configuration is read into the few numbers that its graph depends on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragkit.inference.checkpoint import Checkpoint, UnsupportedModelError

_FAMILIES = ("llama", "mistral", "qwen2", "qwen3", "granite")


@dataclass(frozen=True, kw_only=True)
class DecoderArchitecture:
    """This describes a model of Llama's kind. Granite adds the four scales."""

    layers: int
    width: int
    inner_width: int
    heads: int
    kv_heads: int
    head_size: int
    vocabulary: int
    positions: int
    epsilon: float
    rope: Mapping[str, Any]
    embedding_scale: float
    attention_scale: float
    residual_scale: float
    logits_scale: float

    @staticmethod
    def of(checkpoint: Checkpoint) -> "DecoderArchitecture":
        config = checkpoint.read_json("config.json")
        rope = {"rope_theta": config.get("rope_theta", 10_000)}
        rope |= config.get("rope_parameters") or config.get("rope_scaling") or {}
        rope.setdefault("rope_type", rope.get("type", "default"))
        if unsupported := _find_unsupported(config, rope["rope_type"]):
            raise UnsupportedModelError(
                f"{checkpoint.name} has {unsupported}, which `local` does not run. It runs "
                "Llama, Mistral, Qwen 2 and 3, and Granite 3. For another, use hf: or ollama:."
            )
        width, heads = config["hidden_size"], config["num_attention_heads"]
        head_size, positions = (
            config.get("head_dim") or width // heads,
            config["max_position_embeddings"],
        )
        if config.get("use_sliding_window", True):  # Up to that window, all attention is alike.
            positions = min(positions, config.get("sliding_window") or positions)
        return DecoderArchitecture(
            layers=config["num_hidden_layers"],
            width=width,
            inner_width=config["intermediate_size"],
            heads=heads,
            kv_heads=config.get("num_key_value_heads") or heads,
            head_size=head_size,
            vocabulary=config["vocab_size"],
            positions=positions,
            epsilon=config["rms_norm_eps"],
            rope=rope,
            embedding_scale=config.get("embedding_multiplier", 1),
            attention_scale=config.get("attention_multiplier", head_size**-0.5),
            residual_scale=config.get("residual_multiplier", 1),
            logits_scale=1 / config.get("logits_scaling", 1),
        )

    @property
    def parameters(self) -> int:
        attention = 2 * (self.heads + self.kv_heads) * self.head_size
        return self.width * (self.layers * (attention + 3 * self.inner_width) + self.vocabulary)

    @property
    def cache_bytes_per_token(self) -> int:
        return 2 * self.layers * self.kv_heads * self.head_size * 4

    def rotations(self, positions: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the cosines and sines of the rotary position embedding (RoPE)."""
        rope = self.rope
        speeds = rope["rope_theta"] ** -(np.arange(0, self.head_size, 2) / self.head_size)
        if rope["rope_type"] == "linear":
            speeds /= rope["factor"]
        elif rope["rope_type"] == "llama3":  # Only the slow rotations are slowed further.
            turns = rope["original_max_position_embeddings"] * speeds / (2 * math.pi)
            bounds = rope["low_freq_factor"], rope["high_freq_factor"]
            speeds *= np.interp(turns, bounds, (1 / rope["factor"], 1))
        angles = np.outer(np.arange(positions), speeds)
        return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)


def _find_unsupported(config: Mapping[str, Any], rope_type: str) -> str:
    if config.get("model_type") not in _FAMILIES:
        return f"the architecture {config.get('model_type')}"
    if "quantization_config" in config:
        return "weights that are quantized already"
    if config.get("hidden_act", "silu") != "silu":
        return f"the activation {config['hidden_act']}"
    return "" if rope_type in ("default", "linear", "llama3") else f"RoPE scaling by {rope_type}"
