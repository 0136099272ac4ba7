"""ModernBERT has rotary positions, a gated feed-forward network, and mostly local attention."""

import numpy as np

from ragkit.inference.architecture import Architecture, Head, ModernBert
from ragkit.inference.builder import CONTRIB_DOMAIN, GraphBuilder

_MASKED = -1e4
_MIN_TOKEN_SCALE = 1e-3  # keeps a token of zeros from dividing by zero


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
    positions, window = "positions", _add_window_mask(graph, settings.window)
    heads = {"domain": CONTRIB_DOMAIN, "num_heads": architecture.heads}
    linear = graph.int8_linear if int8 else graph.linear

    for number, needed in enumerate(_needed_tokens(settings, head)):
        layer, is_global = f"layers.{number}", settings.is_global[number]
        normed = graph.norm(x, f"{layer}.attn_norm") if number else x
        query, key, value = (linear(normed, f"{layer}.attn.Wqkv", (n, 3)) for n in range(3))
        key = graph.node("RotaryEmbedding", key, positions, *rotations[is_global], **heads)
        bias = window
        if needed:
            x, query, positions = (graph.first(it, needed, axis=1) for it in (x, query, positions))
            bias = graph.first(window, needed, axis=2)
            window = graph.first(bias, needed, axis=3)
        query = graph.node("RotaryEmbedding", query, positions, *rotations[is_global], **heads)
        mask = () if is_global else ("", "", bias)
        attended = graph.node("MultiHeadAttention", query, key, value, *mask, **heads)
        x = graph.node("Add", x, linear(attended, f"{layer}.attn.Wo"))
        x = graph.node("Add", x, _add_feed_forward(graph, x, layer, architecture, head, int8=int8))
    return _add_head(graph, graph.norm(x, "final_norm"), head, settings)


def _add_feed_forward(
    graph: GraphBuilder, x: str, layer: str, architecture: Architecture, head: Head, *, int8: bool
) -> str:
    """Add the gated network. A few of its inner values are far larger than the rest.

    With a scale for each token, its last layer in int8 leaves Granite's embedders a cosine of 0.995
    with float32, and with one scale 0.938. For the other heads it stays in float32.
    """
    linear = graph.int8_linear if int8 else graph.linear
    normed = graph.norm(x, f"{layer}.mlp_norm")
    inner, gate = (linear(normed, f"{layer}.mlp.Wi", (n, 2)) for n in range(2))
    gated = graph.node("Mul", graph.activate(inner, architecture.activation), gate)
    if int8 and head == "first_token":
        peaks = graph.peaks(graph.node("Abs", gated), _MIN_TOKEN_SCALE)
        return graph.int8_linear(gated, f"{layer}.mlp.Wo", peaks=peaks)
    return graph.linear(gated, f"{layer}.mlp.Wo")


def _needed_tokens(settings: ModernBert, head: Head) -> list[int | None]:
    """Return how many leading tokens each layer must output, or None for all of them.

    A local layer sees only half a window ahead. So where only the first token's vector is wanted,
    the last layers can leave most tokens out, with the same result.
    """
    needed = [1 if head == "first_token" else None]
    for is_global in reversed(settings.is_global[1:]):
        needed.append(None if is_global or not needed[-1] else needed[-1] + settings.window // 2)
    return needed[::-1]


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
    if head in ("tokens", "first_token"):
        return x
    if head == "score" and settings.pools_by_mean:
        x = graph.node("ReduceMean", x, axes=[1])
    elif head == "score":
        x = graph.node("Gather", x, graph.constant(np.array([0])), axis=1)
    x = graph.activate(graph.linear(x, "head.dense"), settings.head_activation)
    return graph.linear(graph.norm(x, "head.norm"), "classifier")
