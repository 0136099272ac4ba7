"""The next token is chosen from the logits, among those that a grammar allows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ragkit.core.errors import ConfigError, ModelError


@dataclass
class Sampler:
    """With a temperature of 0 this takes the likeliest token. `top_k` of 0 leaves all in."""

    temperature: float = 0
    top_p: float = 1
    top_k: int = 0
    seed: int | None = None

    def __post_init__(self) -> None:
        self._random = np.random.default_rng(self.seed)

    def choose(self, logits: NDArray[np.float32]) -> int:
        if not self.temperature:
            return int(logits.argmax())
        order = np.argsort(-logits)[: self.top_k or None]
        chances = np.exp((logits[order] - logits[order[0]]) / self.temperature, dtype=np.float64)
        total = np.cumsum(chances / chances.sum())
        last = min(int(total.searchsorted(self.top_p)), len(total) - 1)
        return int(order[total.searchsorted(self._random.random() * total[last])])


class Constraint:
    """This keeps a reply within a grammar in llguidance's dialect of Lark."""

    def __init__(self, vocabulary: Any, grammar: str) -> None:
        from llguidance import LLMatcher

        self._matcher = LLMatcher(vocabulary, LLMatcher.grammar_from_lark(grammar), log_level=0)
        if self._matcher.is_error():
            cause = self._matcher.get_error().partition("\n")[0][:200]
            raise ConfigError(f"This schema cannot be enforced ({cause}). Simplify it.")

    @property
    def is_complete(self) -> bool:
        return bool(self._matcher.is_stopped())

    def mask(self, logits: NDArray[np.float32]) -> None:
        """Rule out the tokens that cannot come next."""
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._require_no_error()
        logits[np.unpackbits(bits, count=len(logits), bitorder="little") == 0] = -np.inf

    def accept(self, token: int | None) -> list[int]:
        """Take a chosen token, and return those that must follow, which need no choosing."""
        if token is not None:
            self._matcher.consume_token(token)
        if forced := list(self._matcher.compute_ff_tokens()):
            self._matcher.consume_tokens(forced)
        self._require_no_error()
        return forced

    def _require_no_error(self) -> None:
        if self._matcher.is_error():
            cause = self._matcher.get_error().partition("\n")[0][:200]
            raise ModelError(f"The reply could not be kept to its form ({cause}). Simplify that.")
