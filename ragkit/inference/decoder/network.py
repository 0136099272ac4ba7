"""A network reads tokens into its cache of keys and values, and gives the next token's logits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragkit.inference.decoder.architecture import DecoderArchitecture

_CAPACITY_STEP = 256  # The cache grows by this many tokens, so that it takes only what is used.


class Network:
    """This holds one sequence. Threads must take turns.

    Attributes:
        tokens: The tokens whose keys and values are in the cache.
    """

    def __init__(self, session: Any, architecture: DecoderArchitecture) -> None:
        self.tokens: list[int] = []
        self._session, self._architecture = session, architecture
        empty = np.zeros((1, architecture.kv_heads, 0, architecture.head_size), np.float32)
        self._caches = [empty] * (2 * architecture.layers)
        self._binding: Any = None

    def rewind(self, prompt: Sequence[int]) -> int:
        """Keep what the cache shares with a prompt's start, and return how many tokens that is."""
        pairs = enumerate(zip(self.tokens, prompt[:-1], strict=False))
        shared = next((n for n, (a, b) in pairs if a != b), min(len(self.tokens), len(prompt) - 1))
        del self.tokens[shared:]
        return shared

    def read(self, tokens: Sequence[int], scored: int = 1) -> NDArray[np.float32]:
        """Append tokens to the sequence, and return the logits after each of the last `scored`."""
        length = len(self.tokens) + len(tokens)
        if self._binding is None or length > self._caches[0].shape[2]:
            self._grow(length + -length % _CAPACITY_STEP)
        logits = np.empty((1, scored, self._architecture.vocabulary), np.float32)
        inputs = {
            "ids": np.array([tokens], np.int64),
            "scored": np.arange(-scored, 0, dtype=np.int64),
            "last_position": np.array([length - 1], np.int32),
            "length": np.array([length], np.int32),
        }
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        self._bind_output("logits", logits)
        self._session.run_with_iobinding(self._binding)
        self.tokens += tokens
        return logits.reshape(scored, -1)

    def _grow(self, capacity: int) -> None:
        self._binding = None  # It would keep each old buffer alive beside the new one.
        binding = self._session.io_binding()
        for number, old in enumerate(self._caches):
            padding = (0, 0), (0, 0), (0, max(capacity - old.shape[2], 0)), (0, 0)
            self._caches[number] = np.pad(old, padding)
        self._binding = binding
        self._rotations = self._architecture.rotations(self._caches[0].shape[2])
        for name, table in zip(("cos", "sin"), self._rotations, strict=True):
            binding.bind_cpu_input(name, table)
        for number, cache in enumerate(self._caches):
            binding.bind_cpu_input(f"past{number}", cache)
            self._bind_output(f"present{number}", cache)

    def _bind_output(self, name: str, array: NDArray[np.float32]) -> None:
        self._binding.bind_output(name, "cpu", 0, np.float32, array.shape, array.ctypes.data)
