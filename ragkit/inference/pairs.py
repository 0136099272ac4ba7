"""Sets a question beside a passage, in as many windows as it takes to show the model all of it."""

from typing import TYPE_CHECKING

from ragkit.core.errors import LimitError
from ragkit.inference.encoder import Encoder

if TYPE_CHECKING:
    from tokenizers import Encoding


def pair_windows(encoder: Encoder, question: str, passage: str) -> list["Encoding"]:
    """Windows overlap by a quarter, so that a sentence cut in one is whole in the next."""
    tokenizer, limit = encoder.tokenizer(), encoder.architecture.max_tokens
    asked, read = tokenizer.encode(question), tokenizer.encode(passage)
    if len(asked) > limit // 2:
        raise LimitError(
            f"The question has {len(asked)} tokens, and {encoder.checkpoint.name} takes "
            f"{limit // 2}. Shorten it."
        )
    room = limit - tokenizer.frame_size(pair=True) - len(asked)
    read.truncate(room, stride=room // 4)
    return [tokenizer.frame(asked, window) for window in (read, *read.overflowing)]
