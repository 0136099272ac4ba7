"""A language model's weights become an ONNX graph that gives the logits of its last tokens.

Its keys and values are written in place into buffers that the caller keeps.
"""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from ragkit.inference.builder import CONTRIB_DOMAIN, GraphBuilder, Weights
from ragkit.inference.decoder.architecture import DecoderArchitecture
from ragkit.inference.decoder.quantization import BLOCK_SIZE, quantize_to_4_bits, rotate, rotation

_INT8_ARITHMETIC = 4  # This is MatMulNBits' accuracy level that quantizes the inputs too.
_INPUT_STEP, _INPUT_ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)


def build_decoder_graph(
    model: str,
    files: Sequence[Path],
    architecture: DecoderArchitecture,
    *,
    bits: int,
    data: BinaryIO,
    data_name: str,
    on_layer: Callable[[], object],
) -> bytes:
    """Return the serialized graph, and write its weights to `data`. 32 `bits` keep them exact."""
    graph = _DecoderBuilder(Weights(files, model), architecture, bits, data, data_name)
    x = graph.embed("ids")
    for number in range(architecture.layers):
        x = graph.add_layer(x, number)
        on_layer()
    graph.nodes.append(helper.make_node("Identity", [graph.add_head(x)], ["logits"]))

    describe, floats = helper.make_tensor_value_info, TensorProto.FLOAT
    caches = range(2 * architecture.layers)
    shape: list[int | str] = [1, architecture.kv_heads, "capacity", architecture.head_size]
    inputs = [
        describe("ids", TensorProto.INT64, [1, "tokens"]),
        describe("scored", TensorProto.INT64, ["scored"]),
        describe("last_position", TensorProto.INT32, [1]),
        describe("length", TensorProto.INT32, [1]),
        *(
            describe(name, floats, ["capacity", architecture.head_size // 2])
            for name in ("cos", "sin")
        ),
        *(describe(f"past{n}", floats, shape) for n in caches),
    ]
    outputs = [
        describe(name, floats, None) for name in ("logits", *(f"present{n}" for n in caches))
    ]
    proto = helper.make_model(
        helper.make_graph(graph.nodes, "decoder", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB_DOMAIN, 1)],
        ir_version=8,
    )
    return bytes(proto.SerializeToString())


class _DecoderBuilder(GraphBuilder):
    def __init__(
        self,
        weights: Weights,
        architecture: DecoderArchitecture,
        bits: int,
        data: BinaryIO,
        name: str,
    ) -> None:
        super().__init__(weights, architecture.epsilon, data, name)
        self._architecture, self._bits = architecture, bits
        # Several projections read the same input, which is prepared once.
        self._rotated = functools.cache(self._rotate)
        self._quantized = functools.cache(self._quantize)

    def embed(self, ids: str) -> str:
        table = self.weights["embed_tokens.weight"]
        stored = self.constant(table if self._bits == 32 else table.astype(np.float16))
        rows = self.node("Cast", self.node("Gather", stored, ids), to=TensorProto.FLOAT)
        return self.node(
            "Mul", rows, self.constant(np.array(self._architecture.embedding_scale, "f"))
        )

    def add_layer(self, x: str, number: int) -> str:
        prefix, scale = f"layers.{number}.", self._architecture.residual_scale
        attended = self._attend(self._rms_norm(x, f"{prefix}input_layernorm"), number)
        if number == self._architecture.layers - 1:  # From here on, no token needs another.
            x, attended = (self.node("Gather", it, "scored", axis=1) for it in (x, attended))
        x = self.node("Add", x, self._project(attended, f"{prefix}self_attn.o_proj", scale))
        normed = self._rms_norm(x, f"{prefix}post_attention_layernorm")
        gate, up = (self._project(normed, f"{prefix}mlp.{name}_proj") for name in ("gate", "up"))
        inner = self.node("Mul", self.node("QuickGelu", gate, domain=CONTRIB_DOMAIN, alpha=1.0), up)
        return self.node("Add", x, self._project(inner, f"{prefix}mlp.down_proj", scale))

    def add_head(self, x: str) -> str:
        """Add the output layer. It keeps 8 bits, as its errors go straight into the logits."""
        name = "lm_head" if "lm_head.weight" in self.weights else "embed_tokens"
        scale = self._architecture.logits_scale
        return self._project(self._rms_norm(x, "norm"), name, scale, max(self._bits, 8))

    def _attend(self, x: str, number: int) -> str:
        prefix, architecture = f"layers.{number}.self_attn.", self._architecture
        query, key = (
            self._norm_each_head(self._project(x, f"{prefix}{name}_proj"), f"{prefix}{name}_norm")
            for name in "qk"
        )
        value = self._project(x, f"{prefix}v_proj", bits=max(self._bits, 8))
        caches, output = (2 * number, 2 * number + 1), f"attended{number}"
        node = helper.make_node(
            "GroupQueryAttention",
            [
                query,
                key,
                value,
                *(f"past{n}" for n in caches),
                "last_position",
                "length",
                "cos",
                "sin",
            ],
            [output, *(f"present{n}" for n in caches)],
            domain=CONTRIB_DOMAIN,
            num_heads=architecture.heads,
            kv_num_heads=architecture.kv_heads,
            scale=float(architecture.attention_scale),
            do_rotary=1,
        )
        self.nodes.append(node)
        return output

    def _norm_each_head(self, x: str, name: str) -> str:
        """Normalize each head's queries or keys, if the model does so, as Qwen 3 does."""
        if f"{name}.weight" not in self.weights:
            return x
        shapes = np.array([0, 0, -1, self._architecture.head_size]), np.array([0, 0, -1])
        by_head = self.node("Reshape", x, self.constant(shapes[0]))
        return self.node("Reshape", self._rms_norm(by_head, name), self.constant(shapes[1]))

    def _rms_norm(self, x: str, name: str) -> str:
        gain = self.constant(self.weights[f"{name}.weight"])
        return self.node("SimplifiedLayerNormalization", x, gain, epsilon=self._epsilon, axis=-1)

    def _project(self, x: str, name: str, scale: float = 1, bits: int | None = None) -> str:
        product = self._multiply(x, self.weights[f"{name}.weight"], scale, bits or self._bits)
        if f"{name}.bias" not in self.weights:
            return product
        return self.node("Add", product, self.constant(self.weights[f"{name}.bias"] * scale))

    def _multiply(self, x: str, weight: NDArray[np.float32], scale: float, bits: int) -> str:
        if bits == 32:
            return self.node("MatMul", x, self.constant(weight.T * scale))
        x, weight = self._rotated(x, weight.shape[1]), rotate(weight)
        if bits == 8:
            return self._multiply_in_8_bits(x, weight * scale)
        steps, scales = quantize_to_4_bits(weight)
        return self.node(
            "MatMulNBits",
            x,
            self.constant(steps),
            self.constant(scales * scale),
            domain=CONTRIB_DOMAIN,
            N=weight.shape[0],
            K=weight.shape[1],
            bits=bits,
            block_size=BLOCK_SIZE,
            accuracy_level=_INT8_ARITHMETIC,
        )

    def _multiply_in_8_bits(self, x: str, weight: NDArray[np.float32]) -> str:
        """Multiply with one scale for each token and for each output, which is the fastest way."""
        (steps, peak), (matrix, scales) = self._quantized(x), self.int8_constants(weight.T)
        inputs = steps, matrix, self.constant(_INPUT_STEP), scales, self.constant(_INPUT_ZERO)
        product = self.node("MatMulIntegerToFloat", *inputs, domain=CONTRIB_DOMAIN)
        return self.node("Mul", product, peak)

    def _rotate(self, x: str, width: int) -> str:
        matrix = rotation(width)
        runs = self.node("Reshape", x, self.constant(np.array([-1, len(matrix)])))
        rotated = self.node("MatMul", runs, self.constant(matrix))
        return self.node("Reshape", rotated, self.constant(np.array([1, -1, width])))

    def _quantize(self, x: str) -> tuple[str, str]:
        """Round each token by its own peak, so that no token's result depends on its batch."""
        peak = self.peaks(self.node("Abs", x), floor=1e-20)
        grid = self.constant(_INPUT_STEP), self.constant(_INPUT_ZERO)
        return self.node("QuantizeLinear", self.node("Div", x, peak), *grid), peak
