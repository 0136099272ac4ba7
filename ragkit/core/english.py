"""A list of English words tells a typing error, or two words joined, from a real word."""

import functools
import gzip
import json
from collections.abc import Mapping
from importlib.resources import files


@functools.cache
def english_words() -> Mapping[str, int]:
    """Return pyspellchecker's words with their counts. Its own class loads four times as slowly."""
    packed = files("spellchecker").joinpath("resources/en.json.gz").read_bytes()
    words: dict[str, int] = json.loads(gzip.decompress(packed))
    return words
