"""Reading ahead must give the logits that reading token by token gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ragkit.inference.decoder.drafting import DraftReader, draft_tokens


class HashingNetwork:
    """Its logits are a hash of the whole sequence so far."""

    def __init__(self):
        self.tokens, self.calls = [], 0

    def read(self, tokens, scored):
        self.tokens += tokens
        self.calls += 1
        ends = range(len(self.tokens) - scored + 1, len(self.tokens) + 1)
        return np.array([[hash(tuple(self.tokens[:end]))] for end in ends])


@settings(derandomize=True)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), max_size=40))
def test_the_logits_are_those_of_the_tokens_that_were_chosen(steps):
    reader, sequence = DraftReader(HashingNetwork()), []
    for tokens in steps:
        sequence += tokens
        assert reader.read(tokens)[0] == hash(tuple(sequence))


def test_a_copied_passage_takes_few_calls():
    network = HashingNetwork()
    reader = DraftReader(network)
    reader.read([*range(40), 99])
    for token in range(32):
        reader.read([token])
    assert network.calls < 10


@pytest.mark.parametrize(
    ("tokens", "draft"),
    [
        ([1], []),
        ([1, 2, 3], []),
        ([1, 2, 3, 1], [2, 3, 1]),
        ([1, 2, 3, 4, 9, 2, 5, 1, 2], [3, 4, 9, 2]),
    ],
)
def test_the_longest_repeat_gives_the_draft(tokens, draft):
    assert draft_tokens(tokens) == draft
