"""A parser turns a model's reply into a value, and can have a bad reply repaired."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.parsers.parser import OutputParser
    from ragkit.parsers.structured import JsonOutputParser, PydanticOutputParser
    from ragkit.parsers.text import ListOutputParser, RegexParser, StrOutputParser
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.parsers.parser": ["OutputParser"],
            "ragkit.parsers.structured": ["JsonOutputParser", "PydanticOutputParser"],
            "ragkit.parsers.text": ["ListOutputParser", "RegexParser", "StrOutputParser"],
        },
    )

__all__ = [
    "JsonOutputParser",
    "ListOutputParser",
    "OutputParser",
    "PydanticOutputParser",
    "RegexParser",
    "StrOutputParser",
]
