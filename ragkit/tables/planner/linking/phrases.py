"""A question's tokens, and the phrases that runs of them make."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ragkit.tables.planner.vocabulary import normalize

_TOKEN = re.compile(
    r"\d+(?:[.,]\d+)*[^\W_]*|[^\W_]+(?=n['’]t\b)|n['’]t\b|[^\W_]+|[<>=!]=|<>|[^\s_]", re.I
)
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|“([^”]+)”|['‘](.+?)['’])(?!\w)""")
_MAX_TOKENS = 14


@dataclass(frozen=True)
class Phrase:
    """A run of a question's tokens, from `start` to before `end`.

    Attributes:
        text: It as it was typed.
        key: Its tokens in lower case, as the vocabulary has them.
        words: It normalized, as a table's cells are.
        is_quoted: Whether it is all that stands in a pair of quotation marks.
        is_marked: Whether it is quoted, or has a capital that does not just begin a sentence.
    """

    text: str
    key: str
    words: str
    start: int = 0
    end: int = 0
    is_quoted: bool = False
    is_marked: bool = False

    @property
    def is_bare(self) -> bool:
        """Whether it begins and ends with a word."""
        return self.text[0].isalnum() and self.text[-1].isalnum()


def list_phrases(question: str) -> Iterator[Phrase]:
    tokens = list(_TOKEN.finditer(question))
    quoted = {found.span(found.lastindex or 0) for found in _QUOTED.finditer(question)}
    has_cases = not (question.isupper() or question.istitle())
    for start, first in enumerate(tokens):
        begins_a_sentence = start == 0 or tokens[start - 1][0] in ".?!"
        for end in range(start + 1, min(start + _MAX_TOKENS, len(tokens)) + 1):
            span = first.start(), tokens[end - 1].end()
            text = question[slice(*span)]
            key = " ".join(token[0] for token in tokens[start:end]).lower().replace("’", "'")
            has_capital = text != "I" and any(map(str.isupper, text[begins_a_sentence:]))
            is_marked = span in quoted or (has_cases and has_capital)
            yield Phrase(text, key, normalize(text), start, end, span in quoted, is_marked)
