"""A checkpoint's weights become a fused ONNX graph for one unpadded text, without PyTorch."""

from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from ragkit.inference import modernbert
from ragkit.inference.architecture import Architecture, Head
from ragkit.inference.builder import CONTRIB_DOMAIN, GraphBuilder, Weights

_MIN_TOKEN_SCALE = 2  # only a token with a value above this is scaled down by more


def build_graph(
    model: str,
    weights: Path,
    architecture: Architecture,
    head: Head,
    *,
    int8: bool,
    data: BinaryIO,
    data_name: str,
) -> bytes:
    """Return the serialized graph, and write its large tensors to `data`.

    That file must stand beside the graph's, under the name `data_name`.
    """
    graph = GraphBuilder(Weights([weights], model), architecture.epsilon, data, data_name)
    add_model = modernbert.add_model if architecture.modern else _add_model
    x = add_model(graph, architecture, head, int8=int8)

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("ids", "types", "positions")
    ]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, head, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB_DOMAIN, 1)],
        ir_version=8,
    )
    return bytes(proto.SerializeToString())


def _add_model(graph: GraphBuilder, architecture: Architecture, head: Head, *, int8: bool) -> str:
    """Add a model of BERT's kind with its head, and return the name of its output."""
    x = _add_embeddings(graph, architecture)
    for number in range(architecture.layers):
        x = _add_layer(graph, x, architecture, number, int8)
    if head == "span":
        return graph.linear(x, "qa_outputs")
    if head == "score":
        dense, activation, output = architecture.classifier
        first_token = graph.node("Gather", x, graph.constant(np.array([0])), axis=1)
        return graph.linear(graph.node(activation, graph.linear(first_token, dense)), output)
    return x


def _add_embeddings(graph: GraphBuilder, architecture: Architecture) -> str:
    """Add the normalized sum of the word, position and token type embeddings."""

    def table(kind: str) -> NDArray[np.float32]:
        return graph.weights[f"embeddings.{kind}_embeddings.weight"]

    words = graph.lookup(table("word"), "ids")
    rest = graph.lookup(table("position")[architecture.first_position :], "positions")
    if "embeddings.token_type_embeddings.weight" in graph.weights:
        # RoBERTa has one row, which serves both texts of a pair.
        rest = graph.node("Add", rest, graph.lookup(table("token_type")[:2][[0, -1]], "types"))
    return graph.add_and_norm(words, rest, "embeddings.LayerNorm")


def _add_layer(
    graph: GraphBuilder, x: str, architecture: Architecture, number: int, int8: bool
) -> str:
    """Add one transformer layer: self-attention, and then the feed-forward network."""
    names = architecture.names
    prefix = names.layer.format(number)

    def linear(source: str, name: str, *, per_token: bool = False) -> str:
        if int8:
            peaks = graph.peaks(source, _MIN_TOKEN_SCALE) if per_token else None
            return graph.int8_linear(source, prefix + name, peaks=peaks)
        return graph.linear(source, prefix + name)

    projections = [linear(x, name) for name in names.query_key_value]
    attended = graph.node(
        "MultiHeadAttention", *projections, domain=CONTRIB_DOMAIN, num_heads=architecture.heads
    )
    x = graph.add_and_norm(
        linear(attended, names.attention_output), x, prefix + names.attention_norm
    )
    expanded = graph.activate(linear(x, names.intermediate), architecture.activation)
    contracted = linear(expanded, names.output, per_token=True)
    return graph.add_and_norm(contracted, x, prefix + names.output_norm)
