"""Estimates a text's tokens, for a model whose tokenizer is out of reach."""

import re

# The estimate errs high: the costliest tokenizers in use give each digit and sign a token of its
# own, and part a rare word, a run of capitals or a character outside ASCII into several.
_TOKEN = re.compile(r"[A-Z]?[a-z]{1,5}|[A-Z]{1,2}| {2,8}| (?=\d)|[^ ]")


def estimate_tokens(text: str) -> int:
    pieces = len(_TOKEN.findall(text))
    if text.isascii():
        return pieces
    return pieces + (len(text.encode(errors="replace")) - len(text)) // 3
