"""These metrics compare a text with the right answers."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

from ragkit.core.text import UNSPACED_SCRIPTS, fold

_TOKEN = re.compile(rf"[{UNSPACED_SCRIPTS}]|[^\s{UNSPACED_SCRIPTS}]+")
_WIDE = re.compile(f"[{UNSPACED_SCRIPTS}\u3000-\u303f\uff00-\uff65]")
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def tokens(text: str) -> list[str]:
    """Return a text's tokens in SQuAD's normal form: lower case, without punctuation or articles.

    In a script with no spaces, each character is a token, and its own punctuation goes too.
    """
    if _WIDE.search(text):
        text = "".join(c for c in text if not unicodedata.category(c).startswith("P"))
    bare = text.lower().translate(_NO_PUNCTUATION)
    return _TOKEN.findall(re.sub(r"\b(a|an|the)\b", " ", bare))


def exact_match(given: str, answers: Sequence[str]) -> float:
    return float(tokens(given) in map(tokens, answers))


def f1(given: str, answers: Sequence[str]) -> float:
    """Return the token F1 against the answer that the text is nearest to."""
    predicted, scores = Counter(tokens(given)), []
    for truth in map(Counter, map(tokens, answers)):
        scores.append(
            1.0
            if predicted == truth
            else 2 * (predicted & truth).total() / (predicted + truth).total()
        )
    return max(scores)


def contains_answer(passage: str, answers: Sequence[str]) -> bool:
    folded = fold(passage)
    return any(fold(answer) in folded for answer in answers)
