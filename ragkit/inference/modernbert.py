"""ModernBERT has rotary positions, a gated feed-forward network, and mostly local attention."""

import numpy as np

from ragkit.inference.architecture import Architecture, Head, ModernBert
from ragkit.inference.builder import CONTRIB_DOMAIN, GraphBuilder

_MASKED = -1e4


def add_model(graph: GraphBuilder, architecture: Architecture, head: Head, *, int8: bool) -> str:
    """Add the whole model with its head, and return the name of its output."""
    settings = architecture.modern
    assert settings is not None
    table = graph.weights["embeddings.tok_embeddings.weight"]
    x = graph.norm(graph.lookup(table, "ids"), "embeddings.norm")
    size = table.shape[1] // architecture.heads
    rotations = {
        is_global: _add_rotations(graph, theta, size, architecture.max_tokens)
        for is_global, theta in ((True, settings.global_theta), (False, settings.local_theta))
    }
    window = _add_window_mask(graph, settings.window)

    linear = graph.int8_linear if int8 else graph.linear

    for number, is_global in enumerate(settings.is_global):
        layer = f"layers.{number}"
        normed = graph.norm(x, f"{layer}.attn_norm") if number else x
        query, key, value = graph.split(linear(normed, f"{layer}.attn.Wqkv"), 3)
        heads = {"domain": CONTRIB_DOMAIN, "num_heads": architecture.heads}
        query, key = (
            graph.node("RotaryEmbedding", part, "positions", *rotations[is_global], **heads)
            for part in (query, key)
        )
        mask = () if is_global else ("", "", window)
        attended = graph.node("MultiHeadAttention", query, key, value, *mask, **heads)
        x = graph.node("Add", x, linear(attended, f"{layer}.attn.Wo"))
        normed = graph.norm(x, f"{layer}.mlp_norm")
        inner, gate = graph.split(linear(normed, f"{layer}.mlp.Wi"), 2)
        gated = graph.node("Mul", graph.activate(inner, architecture.activation), gate)
        # A few of its values are far larger than the rest, so this layer stays in float32.
        x = graph.node("Add", x, graph.linear(gated, f"{layer}.mlp.Wo"))
    return _add_head(graph, graph.norm(x, "final_norm"), head, settings)


def _add_rotations(graph: GraphBuilder, theta: float, size: int, length: int) -> tuple[str, str]:
    angles = np.outer(np.arange(length), theta ** -(np.arange(0, size, 2) / size))
    return graph.constant(np.cos(angles).astype(np.float32)), graph.constant(
        np.sin(angles).astype(np.float32)
    )


def _add_window_mask(graph: GraphBuilder, window: int) -> str:
    """Add the attention bias that hides the tokens more than half a window away."""
    rows, columns = (
        graph.node("Unsqueeze", "positions", graph.constant(np.array(axes)))
        for axes in ([1, 3], [1, 2])
    )
    distance = graph.node("Abs", graph.node("Sub", rows, columns))
    is_far = graph.node("Greater", distance, graph.constant(np.array(window // 2)))
    hidden, shown = (graph.constant(np.array(bias, np.float32)) for bias in (_MASKED, 0))
    return graph.node("Where", is_far, hidden, shown)


def _add_head(graph: GraphBuilder, x: str, head: Head, settings: ModernBert) -> str:
    if head == "tokens":
        return x
    if head == "score" and settings.pools_by_mean:
        x = graph.node("ReduceMean", x, axes=[1])
    elif head == "score":
        x = graph.node("Gather", x, graph.constant(np.array([0])), axis=1)
    x = graph.activate(graph.linear(x, "head.dense"), settings.head_activation)
    return graph.linear(graph.norm(x, "head.norm"), "classifier")
