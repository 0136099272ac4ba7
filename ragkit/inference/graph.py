"""Writes a checkpoint's weights as a fused ONNX graph for one unpadded text. Needs no PyTorch."""

from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from ragkit.core.errors import ModelError
from ragkit.inference.architecture import Architecture, Head

_FUSED = "com.microsoft"
# Weights take 7 bits, not 8: AVX2 sums pairs of 8-bit products in 16 bits, and saturates.
_LARGEST_WEIGHT = 63
# Tensors of this size go to a file of their own at page bounds, which ONNX Runtime maps. So only
# the rows of the embedding table that a text uses are ever read.
_PAGE = 65_536
_OLD_NAMES = {"gamma": "weight", "beta": "bias"}


class _Weights:
    """A safetensors file, by names that are free of the family's prefix."""

    def __init__(self, path: Path, model: str) -> None:
        self._model = model
        file: Any = safe_open(path, framework="numpy")
        self._file = file
        self._keys = {}
        for key in file.keys():  # noqa: SIM118 (not a dict)
            *parents, leaf = key.split(".")
            if parents and parents[0] in ("bert", "distilbert", "roberta"):
                del parents[0]
            self._keys[".".join([*parents, _OLD_NAMES.get(leaf, leaf)])] = key

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self:
            raise ModelError(
                f"{self._model} has no weights named {name}. Choose a model trained for this job: "
                "a cross-encoder as the reranker, a question-answering model as the reader."
            )
        return np.asarray(self._file.get_tensor(self._keys[name]), dtype=np.float32)


class _Graph:
    """Nodes and constants under construction. Each method returns the name of its output."""

    def __init__(self, weights: _Weights, epsilon: float, data: BinaryIO, data_name: str) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        self.weights = weights
        self._epsilon = epsilon
        self._channel_reach: dict[str, NDArray[np.float32]] = {}
        self._data, self._data_name = data, data_name

    def node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        output = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [output], **attributes))
        return output

    def constant(self, array: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        if array.nbytes < _PAGE:
            self.constants.append(numpy_helper.from_array(array, name))
            return name
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind)
        tensor.data_location = TensorProto.EXTERNAL
        self._data.write(bytes(-self._data.tell() % _PAGE))
        place = {"location": self._data_name, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(np.ascontiguousarray(array).data)
        self.constants.append(tensor)
        return name

    def lookup(self, table: NDArray[np.float32], indices: str) -> str:
        return self.node("Gather", self.constant(table), indices)

    def linear(self, x: str, name: str) -> str:
        weight, bias = self.weights[f"{name}.weight"].T, self.weights[f"{name}.bias"]
        return self.node("Add", self.node("MatMul", x, self.constant(weight)), self.constant(bias))

    def int8_linear(self, x: str, name: str, *, by_token: bool = False) -> str:
        """An input has one 8-bit scale for all its values, so its few huge ones are levelled.

        After a norm they lie in fixed channels, which the weights can make up for (as in
        SmoothQuant). After GELU they lie in a few tokens. Levelling both lifts MiniLM's lowest
        cosine from 0.983 to 0.994, and takes two thirds off the error of RoBERTa's logits.
        """
        weight = self.weights[f"{name}.weight"].T
        bias = self.constant(self.weights[f"{name}.bias"])
        if (reach := self._channel_reach.get(x)) is not None:
            shift = np.sqrt((reach + 1e-6) / (np.abs(weight).max(axis=1) + 1e-6))
            x, weight = self.node("Mul", x, self.constant(1 / shift)), weight * shift[:, None]
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _LARGEST_WEIGHT
        rounded = self.constant(np.rint(weight / scale).astype(np.int8)), self.constant(scale)
        if not by_token:
            return self.node("DynamicQuantizeMatMul", x, *rounded, "", bias, domain=_FUSED)
        floor = self.constant(np.array(2, np.float32))
        peak = self.node("Max", self.node("ReduceMax", x, axes=[-1]), floor)
        level = self.node("Mul", x, self.node("Reciprocal", peak))
        product = self.node("DynamicQuantizeMatMul", level, *rounded, domain=_FUSED)
        return self.node("Add", self.node("Mul", product, peak), bias)

    def add_and_norm(self, x: str, skip: str, name: str) -> str:
        """Two nodes, as the fused SkipLayerNormalization makes the whole model a tenth slower."""
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        inputs = self.node("Add", x, skip), self.constant(gain), self.constant(bias)
        output = self.node("LayerNormalization", *inputs, epsilon=self._epsilon)
        self._channel_reach[output] = 3 * np.abs(gain) + np.abs(bias)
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
    """Return the graph, having written its large tensors to `data`, a file to stand beside it."""
    graph = _Graph(_Weights(weights, model), architecture.epsilon, data, data_name)
    x = _embeddings(graph, architecture)
    for number in range(architecture.layers):
        x = _layer(graph, x, architecture, number, int8)
    if head == "span":
        x = graph.linear(x, "qa_outputs")
    elif head == "score":
        dense, activation, output = architecture.scorer
        first_token = graph.node("Gather", x, graph.constant(np.array([0])), axis=1)
        x = graph.linear(graph.node(activation, graph.linear(first_token, dense)), output)

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("ids", "types", "positions")
    ]
    outputs = [helper.make_tensor_value_info(x, TensorProto.FLOAT, None)]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, head, inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    return bytes(proto.SerializeToString())


def _embeddings(graph: _Graph, architecture: Architecture) -> str:
    def table(kind: str) -> NDArray[np.float32]:
        return graph.weights[f"embeddings.{kind}_embeddings.weight"]

    words = graph.lookup(table("word"), "ids")
    rest = graph.lookup(table("position")[architecture.first_position :], "positions")
    if "embeddings.token_type_embeddings.weight" in graph.weights:
        # RoBERTa has one row, which serves both texts of a pair.
        rest = graph.node("Add", rest, graph.lookup(table("token_type")[:2][[0, -1]], "types"))
    return graph.add_and_norm(words, rest, "embeddings.LayerNorm")


def _layer(graph: _Graph, x: str, architecture: Architecture, number: int, int8: bool) -> str:
    names = architecture.names
    prefix = names.layer.format(number)

    def linear(source: str, name: str, *, by_token: bool = False) -> str:
        if int8:
            return graph.int8_linear(source, prefix + name, by_token=by_token)
        return graph.linear(source, prefix + name)

    projections = [linear(x, name) for name in names.query_key_value]
    attended = graph.node(
        "MultiHeadAttention", *projections, domain=_FUSED, num_heads=architecture.heads
    )
    x = graph.add_and_norm(
        linear(attended, names.attention_output), x, prefix + names.attention_norm
    )
    expanded = graph.node("Gelu", linear(x, names.expand), domain=_FUSED)
    contracted = linear(expanded, names.contract, by_token=True)
    return graph.add_and_norm(contracted, x, prefix + names.output_norm)
