"""Round a language model's weights to few bits, after a rotation that spreads their outliers."""

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK_SIZE = 32
_ROTATED_CHANNELS = 64
_ROWS_AT_ONCE = 64  # These stay in the processor's cache through all the passes.
# A block's largest weight is tried at each of these shares of the range. Clipping it a little, or
# leaving room above it, often puts the other weights nearer to their steps.
_STRETCHES = (0.88, 0.94, 1.0, 1.06)


@functools.cache
def rotation(width: int) -> NDArray[np.float32]:
    """Return an orthogonal matrix that mixes each run of a vector's channels evenly.

    A few channels of a layer's input are many times larger than the rest, which rounding would then
    wipe out. Rotating both the input and the weights keeps their product, and leaves no such
    channel (as in QuaRot). This is a Hadamard matrix with random signs.
    """
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < math.gcd(width, _ROTATED_CHANNELS):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    signs = np.random.default_rng(0).choice([-1, 1], (len(matrix), 1))
    return np.asarray(matrix * signs / math.sqrt(len(matrix)), np.float32)


def rotate(weight: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the weights that give the same product with a rotated input."""
    matrix = rotation(weight.shape[1])
    return (weight.reshape(-1, len(matrix)) @ matrix).reshape(weight.shape)


def quantize_to_4_bits(
    weight: NDArray[np.float32],
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Return a matrix's steps and each block's scale, in the layout of MatMulNBits."""
    rows, columns = weight.shape
    if padding := -columns % BLOCK_SIZE:
        weight = np.pad(weight, ((0, 0), (0, padding)))
    parts = [
        _quantize_blocks(weight[first : first + _ROWS_AT_ONCE].reshape(-1, BLOCK_SIZE))
        for first in range(0, rows, _ROWS_AT_ONCE)
    ]
    steps = np.concatenate([steps for steps, _ in parts])
    packed = (steps[:, 0::2] | (steps[:, 1::2] << 4)).astype(np.uint8)
    return packed.reshape(rows, -1, packed.shape[1]), np.concatenate(
        [scales for _, scales in parts]
    )


def _quantize_blocks(blocks: NDArray[np.float32]) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Round each block to the steps that fit it best, and give it the scale of least squares."""
    zero, values = 8, np.ascontiguousarray(blocks.T)  # Sums are faster down columns.
    high, low = values.max(axis=0), values.min(axis=0)
    peaks = np.where(high > -low, high, low)
    # There is one more step below zero than above, so the peak goes there, whatever its sign.
    factors = -zero / np.where(np.abs(peaks) > 1e-20, peaks, 1)

    def fit(stretch: float | NDArray[np.float32]) -> tuple[Any, Any, Any]:
        steps = values * (factors * stretch)
        np.clip(np.rint(steps, out=steps), -zero, zero - 1, out=steps)
        overlap = np.einsum("ij,ij->j", steps, values)
        return steps, overlap / np.maximum(np.einsum("ij,ij->j", steps, steps), 1), overlap

    explained = [scales * overlap for _, scales, overlap in map(fit, _STRETCHES)]
    steps, scales, _ = fit(np.array(_STRETCHES, np.float32)[np.argmax(explained, axis=0)])
    return (steps + zero).astype(np.uint8).T, scales
