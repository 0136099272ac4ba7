"""A checkpoint's weights become a fused ONNX graph for one unpadded text, without PyTorch."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from ragkit.core.errors import ModelError
from ragkit.inference.architecture import Architecture, Head

_CONTRIB_DOMAIN = "com.microsoft"
# Weights take 7 bits, not 8: AVX2 sums pairs of 8-bit products in 16 bits, and saturates.
_MAX_QUANTIZED_WEIGHT = 63
# Tensors of this size go to a file of their own at page bounds, which ONNX Runtime maps. So only
# the rows of the embedding table that a text uses are ever read.
_PAGE_SIZE = 65_536
_MIN_TOKEN_SCALE = 2  # only a token with a value above this is scaled down by more
_LEGACY_NAMES = {"gamma": "weight", "beta": "bias"}


class _Weights:
    """This reads a safetensors file's tensors by their names without the family's prefix."""

    def __init__(self, path: Path, model: str) -> None:
        self._model = model
        file: Any = safe_open(path, framework="numpy")
        self._file = file
        self._keys = {}
        for key in file.keys():  # noqa: SIM118 (not a dict)
            *parents, leaf = key.split(".")
            if parents and parents[0] in ("bert", "distilbert", "roberta"):
                del parents[0]
            self._keys[".".join([*parents, _LEGACY_NAMES.get(leaf, leaf)])] = key

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self:
            raise ModelError(
                f"{self._model} has no weights named {name}. Choose a model trained for this job: "
                "a cross-encoder as the reranker, a question-answering model as the reader."
            )
        return np.asarray(self._file.get_tensor(self._keys[name]), dtype=np.float32)


class _GraphBuilder:
    """A builder collects nodes and constants. Each method returns the name of its output."""

    def __init__(self, weights: _Weights, epsilon: float, data: BinaryIO, data_name: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.weights = weights
        self._epsilon = epsilon
        self._channel_ranges: dict[str, NDArray[np.float32]] = {}
        self._data, self._data_name = data, data_name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        """Add a constant, writing a large one to the data file."""
        name = f"constant{len(self.constants)}"
        if array.nbytes < _PAGE_SIZE:
            self.constants.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        self._data.write(bytes(-self._data.tell() % _PAGE_SIZE))
        location = {
            "location": self._data_name,
            "offset": self._data.tell(),
            "length": array.nbytes,
        }
        for key, value in location.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self.constants.append(tensor)
        return name

    def lookup(self, table: NDArray[np.float32], indices: str) -> str:
        return self.node("Gather", self.constant(table), indices)

    def linear(self, x: str, name: str) -> str:
        weight, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]
        return self.node("Add", self.node("MatMul", x, self.constant(weight)), self.constant(bias))

    def int8_linear(self, x: str, name: str, *, per_token: bool = False) -> str:
        """Add a linear layer with int8 weights, and an input that is quantized as it runs.

        An input has one 8-bit scale for all its values, so its few outliers are smoothed first.
        After a norm they lie in fixed channels, which the weights can make up for (as in
        SmoothQuant). After GELU they lie in a few tokens, which `per_token` scales down. Smoothing
        both lifts MiniLM's lowest cosine from 0.983 to 0.994, and takes two thirds off the error of
        RoBERTa's logits.
        """
        weight = self.weights[f"{name}.weight"].T
        bias = self.constant(self.weights[f"{name}.bias"])
        if (ranges := self._channel_ranges.get(x)) is not None:
            smoothing = np.sqrt((ranges + 1e-6) / (np.abs(weight).max(axis=1) + 1e-6))
            x, weight = (
                self.node("Mul", x, self.constant(1 / smoothing)),
                weight * smoothing[:, None],
            )
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _MAX_QUANTIZED_WEIGHT
        quantized = self.constant(np.rint(weight / scale).astype(np.int8)), self.constant(scale)
        if not per_token:
            return self.node(
                "DynamicQuantizeMatMul", x, *quantized, "", bias, domain=_CONTRIB_DOMAIN
            )
        floor = self.constant(np.array(_MIN_TOKEN_SCALE, np.float32))
        peak = self.node("Max", self.node("ReduceMax", x, axes=[-1]), floor)
        scaled = self.node("Mul", x, self.node("Reciprocal", peak))
        product = self.node("DynamicQuantizeMatMul", scaled, *quantized, domain=_CONTRIB_DOMAIN)
        return self.node("Add", self.node("Mul", product, peak), bias)

    def add_and_norm(self, x: str, skip: str, name: str) -> str:
        """Add a residual connection and a layer norm.

        They are two nodes, as the fused SkipLayerNormalization makes the whole model a tenth
        slower.
        """
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        inputs = self.node("Add", x, skip), self.constant(gain), self.constant(bias)
        output = self.node("LayerNormalization", *inputs, epsilon=self._epsilon)
        self._channel_ranges[output] = 3 * np.abs(gain) + np.abs(bias)
        return output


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
    graph = _GraphBuilder(_Weights(weights, model), architecture.epsilon, data, data_name)
    x = _add_embeddings(graph, architecture)
    for number in range(architecture.layers):
        x = _add_layer(graph, x, architecture, number, int8)
    if head == "span":
        x = graph.linear(x, "qa_outputs")
    elif head == "score":
        dense, activation, output = architecture.classifier
        first_token = graph.node("Gather", x, graph.constant(np.array([0])), axis=1)
        x = graph.linear(graph.node(activation, graph.linear(first_token, dense)), output)

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("ids", "types", "positions")
    ]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, head, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_CONTRIB_DOMAIN, 1)],
        ir_version=8,
    )
    return bytes(proto.SerializeToString())


def _add_embeddings(graph: _GraphBuilder, architecture: Architecture) -> str:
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
    graph: _GraphBuilder, x: str, architecture: Architecture, number: int, int8: bool
) -> str:
    """Add one transformer layer: self-attention, and then the feed-forward network."""
    names = architecture.names
    prefix = names.layer.format(number)

    def linear(source: str, name: str, *, per_token: bool = False) -> str:
        if int8:
            return graph.int8_linear(source, prefix + name, per_token=per_token)
        return graph.linear(source, prefix + name)

    projections = [linear(x, name) for name in names.query_key_value]
    attended = graph.node(
        "MultiHeadAttention", *projections, domain=_CONTRIB_DOMAIN, num_heads=architecture.heads
    )
    x = graph.add_and_norm(
        linear(attended, names.attention_output), x, prefix + names.attention_norm
    )
    expanded = graph.node("Gelu", linear(x, names.intermediate), domain=_CONTRIB_DOMAIN)
    contracted = linear(expanded, names.output, per_token=True)
    return graph.add_and_norm(contracted, x, prefix + names.output_norm)
