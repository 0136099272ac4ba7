"""Speculative decoding with no second model: an answer copies, so the prompt is its draft."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ragkit.inference.decoder.network import Network

# Reading four tokens at once takes a fifth longer than reading one, and eight nearly twice as long.
# So a draft is a little longer than the repeat that suggests it.
_MAX_REPEAT, _BEYOND_REPEAT = 5, 2


class DraftReader:
    """A reader of a reply's tokens, which reads ahead where the reply seems to repeat some text.

    The logits are those that reading each token by itself would give.
    """

    def __init__(self, network: Network) -> None:
        self._network = network
        self._draft: list[int] = []  # These are in the network, but not yet in the reply.
        self._logits: list[NDArray[np.float32]] = []  # after each of those

    def read(self, tokens: list[int], *, drafts: bool = True) -> NDArray[np.float32]:
        """Append tokens to the sequence, and return the logits of the one that would follow."""
        if tokens == self._draft[: len(tokens)]:
            logits = self._logits[len(tokens) - 1]
            del self._draft[: len(tokens)], self._logits[: len(tokens)]
            return logits
        known = self._network.tokens
        del known[len(known) - len(self._draft) :]
        self._draft = draft_tokens([*known, *tokens]) if drafts else []
        self._logits = list(self._network.read([*tokens, *self._draft], len(self._draft) + 1))
        return self._logits.pop(0)


def draft_tokens(tokens: Sequence[int]) -> list[int]:
    """Return what followed the longest earlier occurrence of a sequence's end."""
    sequence, length = np.array(tokens), 0
    ends = np.arange(1, len(tokens))  # where the earlier occurrences of its last `length` end
    while length < min(_MAX_REPEAT, len(tokens)):
        longer = ends[(ends > length) & (sequence[ends - length - 1] == sequence[-length - 1])]
        if not len(longer):
            break
        ends, length = longer, length + 1
    return list(tokens[ends[-1] : ends[-1] + length + _BEYOND_REPEAT]) if length else []
