"""A question is paired with a passage, in as many windows as it takes to cover the passage."""

from typing import TYPE_CHECKING

from ragkit.core.errors import LimitError
from ragkit.inference.encoder import Encoder

if TYPE_CHECKING:
    from tokenizers import Encoding


def pair_windows(encoder: Encoder, question: str, passage: str) -> list["Encoding"]:
    """Return the model's input for each window of a passage, with the question before it.

    Windows overlap by a quarter, so that a sentence that is cut in one is whole in the next.

    Raises:
        LimitError: The question fills more than half of the model's window.
    """
    tokenizer, limit = encoder.tokenizer(), encoder.architecture.max_tokens
    question_tokens, passage_tokens = tokenizer.encode(question), tokenizer.encode(passage)
    if len(question_tokens) > limit // 2:
        raise LimitError(
            f"The question has {len(question_tokens)} tokens, and {encoder.checkpoint.name} takes "
            f"{limit // 2}. Shorten it."
        )
    room = limit - tokenizer.frame_size(pair=True) - len(question_tokens)
    passage_tokens.truncate(room, stride=room // 4)
    windows = (passage_tokens, *passage_tokens.overflowing)
    return [tokenizer.add_special_tokens(question_tokens, window) for window in windows]


def cut_pair(encoder: Encoder, first: str, second: str) -> "Encoding":
    """Return the model's input for two texts, each cut to half of its window."""
    tokenizer = encoder.tokenizer()
    half = (encoder.architecture.max_tokens - tokenizer.frame_size(pair=True)) // 2
    parts = tokenizer.encode(first), tokenizer.encode(second)
    for part in parts:
        part.truncate(half)
    return tokenizer.add_special_tokens(*parts)
