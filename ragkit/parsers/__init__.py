"""Parsers, which turn a model's reply into a value, and can have a bad reply repaired."""

from ragkit.parsers.parser import OutputParser
from ragkit.parsers.structured import JsonOutputParser, PydanticOutputParser
from ragkit.parsers.text import ListOutputParser, RegexParser, StrOutputParser

__all__ = [
    "JsonOutputParser",
    "ListOutputParser",
    "OutputParser",
    "PydanticOutputParser",
    "RegexParser",
    "StrOutputParser",
]
