"""Estimates a text's tokens, for a model whose tokenizer is out of reach."""

import re

# The estimate errs high: the costliest tokenizers in use give each digit and sign a token of its
# own, and part a rare word, a run of capitals or a character outside ASCII into several.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}| {2,8}| (?=\d)|[^ ]")
_WIDE = re.compile("[^\0-\u07ff]")  # three bytes or more, as in Chinese


def estimate_tokens(text: str) -> int:
    return len(_TOKEN.findall(text)) + (0 if text.isascii() else len(_WIDE.findall(text)))
