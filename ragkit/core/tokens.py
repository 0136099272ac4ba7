"""Tokens are estimated here for a model whose tokenizer is not available."""

import re

# The estimate errs high: the costliest tokenizers in use give each digit and sign a token of its
# own, and part a rare word, a run of capitals or a character outside ASCII into several.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}| {2,8}| (?=\d)|[^ ]")
_WIDE = re.compile("[^\0-\u07ff]")  # three bytes or more, as in Chinese


def estimate_tokens(text: str) -> int:
    """Estimate the number of tokens in a text, erring high."""
    count = len(_TOKEN.findall(text))
    if not text.isascii():
        count += len(_WIDE.findall(text))
    return count
