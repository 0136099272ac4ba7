"""Weights are quantized in small blocks, in the layout of ONNX Runtime's MatMulNBits."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_SIZE = 32
_ROWS_AT_ONCE = 64  # These stay in the processor's cache through all the passes.
# A block's largest weight is tried at each of these shares of the range. Clipping it a little, or
# leaving room above it, often puts the other weights nearer to their steps.
_STRETCHES = {4: (0.88, 0.94, 1.0, 1.06), 8: (1.0,)}


def quantize(
    weight: NDArray[np.float32], bits: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Return a matrix's packed steps, by row and block, and each block's scale."""
    rows, columns = weight.shape
    if padding := -columns % BLOCK_SIZE:
        weight = np.pad(weight, ((0, 0), (0, padding)))
    parts = [
        _quantize_blocks(weight[first : first + _ROWS_AT_ONCE].reshape(-1, BLOCK_SIZE), bits)
        for first in range(0, rows, _ROWS_AT_ONCE)
    ]
    steps = np.concatenate([steps for steps, _ in parts])
    if bits == 4:
        steps = steps[:, 0::2] | (steps[:, 1::2] << 4)
    return steps.reshape(rows, -1, steps.shape[1]), np.concatenate([scales for _, scales in parts])


def _quantize_blocks(
    blocks: NDArray[np.float32], bits: int
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Round each block to the steps that fit it best, and give it the scale of least squares."""
    zero, values = 1 << (bits - 1), np.ascontiguousarray(blocks.T)  # Sums are faster down columns.
    high, low = values.max(axis=0), values.min(axis=0)
    peaks = np.where(high > -low, high, low)
    # There is one more step below zero than above, so the peak goes there, whatever its sign.
    factors = -zero / np.where(np.abs(peaks) > 1e-20, peaks, 1)

    def fit(stretch: float | NDArray[np.float32]) -> tuple[Any, Any, Any]:
        steps = values * (factors * stretch)
        np.clip(np.rint(steps, out=steps), -zero, zero - 1, out=steps)
        overlap = np.einsum("ij,ij->j", steps, values)
        return steps, overlap / np.maximum(np.einsum("ij,ij->j", steps, steps), 1), overlap

    stretches = _STRETCHES[bits]
    explained = [scales * overlap for _, scales, overlap in map(fit, stretches)]
    steps, scales, _ = fit(np.array(stretches, np.float32)[np.argmax(explained, axis=0)])
    return (steps + zero).astype(np.uint8).T, scales
