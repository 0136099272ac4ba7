"""A builder turns a checkpoint's weights into the nodes and constants of an ONNX graph."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors import safe_open

from ragkit.core.errors import ModelError

CONTRIB_DOMAIN = "com.microsoft"
# Weights take 7 bits, not 8: AVX2 sums pairs of 8-bit products in 16 bits, and saturates.
_MAX_QUANTIZED_WEIGHT = 63
# Tensors of this size go to a file of their own at page bounds, which ONNX Runtime maps. So only
# the rows of the embedding table that a text uses are ever read.
_PAGE_SIZE = 65_536
_LEGACY_NAMES = {"gamma": "weight", "beta": "bias"}

Part = tuple[int, int]
"""One of the equal parts of a fused layer's outputs: its index, and the number of parts."""


class Weights:
    """This reads tensors from safetensors files, by their names without the family's prefix."""

    def __init__(self, paths: Sequence[Path], model: str) -> None:
        self._model = model
        self._keys: dict[str, tuple[Path, str]] = {}
        for path in paths:
            for key in _open(path).keys():  # noqa: SIM118 (not a dict)
                *parents, leaf = key.split(".")
                if parents and parents[0] in ("bert", "distilbert", "roberta", "model"):
                    del parents[0]
                self._keys[".".join([*parents, _LEGACY_NAMES.get(leaf, leaf)])] = path, key

    def __contains__(self, name: str) -> bool:
        return name in self._keys

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        if name not in self:
            raise ModelError(
                f"{self._model} has no weights named {name}. Choose a model trained for this job: "
                "a cross-encoder as the reranker, a question-answering model as the reader."
            )
        path, key = self._keys[name]  # A file that stayed open would stay in the memory.
        return np.asarray(_open(path).get_tensor(key), dtype=np.float32)


def _open(path: Path) -> Any:
    import ml_dtypes  # noqa: F401 (it teaches NumPy bfloat16)

    return safe_open(path, framework="numpy")


class GraphBuilder:
    """A builder collects nodes and constants. Each method returns the name of its output."""

    def __init__(self, weights: Weights, epsilon: float, data: BinaryIO, data_name: str) -> None:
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

    def linear(self, x: str, name: str, part: Part = (0, 1)) -> str:
        weight, bias = self._parameters(name, part)
        return self.node("Add", self.node("MatMul", x, self.constant(weight)), self.constant(bias))

    def int8_linear(
        self, x: str, name: str, part: Part = (0, 1), *, peaks: str | None = None
    ) -> str:
        """Add a linear layer with int8 weights, and an input that is quantized as it runs.

        An input has one 8-bit scale for all its values, so its few outliers are smoothed first.
        After a norm they lie in fixed channels, which the weights can make up for (as in
        SmoothQuant). After an activation they lie in a few tokens, so each token is divided by its
        entry in `peaks`. Smoothing both lifts MiniLM's lowest cosine from 0.983 to 0.994, and takes
        two thirds off the error of RoBERTa's logits.
        """
        weight, bias_values = self._parameters(name, part)
        bias = self.constant(bias_values)
        if (ranges := self._channel_ranges.get(x)) is not None:
            smoothing = np.sqrt((ranges + 1e-6) / (np.abs(weight).max(axis=1) + 1e-6))
            x, weight = (
                self.node("Mul", x, self.constant(1 / smoothing)),
                weight * smoothing[:, None],
            )
        quantized = self.int8_constants(weight)
        if peaks is None:
            return self.node(
                "DynamicQuantizeMatMul", x, *quantized, "", bias, domain=CONTRIB_DOMAIN
            )
        scaled = self.node("Mul", x, self.node("Reciprocal", peaks))
        product = self.node("DynamicQuantizeMatMul", scaled, *quantized, domain=CONTRIB_DOMAIN)
        return self.node("Add", self.node("Mul", product, peaks), bias)

    def peaks(self, x: str, floor: float) -> str:
        """Add each token's largest value, or `floor` if that is larger."""
        largest = self.node("ReduceMax", x, axes=[-1])
        return self.node("Max", largest, self.constant(np.array(floor, np.float32)))

    def int8_constants(self, weight: NDArray[np.float32]) -> tuple[str, str]:
        """Add a matrix's rounded steps, and the scale of each of its columns."""
        scale = np.maximum(np.abs(weight).max(axis=0), 1e-12) / _MAX_QUANTIZED_WEIGHT
        return self.constant(np.rint(weight / scale).astype(np.int8)), self.constant(scale)

    def add_and_norm(self, x: str, skip: str, name: str) -> str:
        """Add a residual connection and a layer norm.

        They are two nodes, as the fused SkipLayerNormalization makes the whole model a tenth
        slower.
        """
        return self.norm(self.node("Add", x, skip), name)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self._bias(name)
        inputs = x, self.constant(gain), self.constant(bias)
        output = self.node("LayerNormalization", *inputs, epsilon=self._epsilon)
        self._channel_ranges[output] = 3 * np.abs(gain) + np.abs(bias)
        return output

    def activate(self, x: str, activation: str) -> str:
        """Add SiLU, which is QuickGelu with a slope of 1, or else GELU."""
        if activation == "silu":
            return self.node("QuickGelu", x, alpha=1.0, domain=CONTRIB_DOMAIN)
        return self.node("Gelu", x, domain=CONTRIB_DOMAIN)

    def first(self, x: str, count: int, axis: int) -> str:
        """Keep up to `count` leading entries of a tensor along an axis."""
        return self.node("Slice", x, *(self.constant(np.array([n])) for n in (0, count, axis)))

    def _parameters(self, name: str, part: Part) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Return the weights, by input and output, and the bias of a part of a linear layer."""
        index, parts = part
        weight, bias = self.weights[f"{name}.weight"], self._bias(name)
        return np.split(weight, parts)[index].T, np.split(bias, parts)[index]

    def _bias(self, name: str) -> NDArray[np.float32]:
        if f"{name}.bias" in self.weights:
            return self.weights[f"{name}.bias"]
        return np.zeros(len(self.weights[f"{name}.weight"]), np.float32)
