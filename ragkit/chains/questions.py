"""These rules tell what kind of answer an English question wants."""

import re
from typing import Literal

AnswerType = Literal["fact", "explanation", "statement"]

_STATEMENT = re.compile(
    r"^(is|are|was|were|do|does|did|can|could|may|must|should|will|would|has|have)\b(?!.* or )"
    r"|\bhow (to|(do|can|should) (i|we|you))\b",
    re.I,
)
_EXPLANATION = re.compile(
    r"\bwhy\b|\bhow\b(?! (many|much|long|often|old|far|soon|big|large|high|tall|wide|deep|fast)\b)"
    r"|\bwhat (happens|if|is the difference|should|does .* (do|mean)\W*$)",
    re.I,
)
_FACT = re.compile(r"\b(what|which|who|whom|whose|when|where|how|name)\b|\?", re.I)
_DOCUMENTS = r"(documents|files|contracts|agreements|leases|reports|papers|policies|invoices|ones)"
_WHICH_ONES = re.compile(
    rf"\s*(in )?which (of (the|these|our|my) )?"
    rf"((\w+ ){{0,2}}{_DOCUMENTS}|\w{{2,}}[^\Wisu]s(?<!does)|of them) "
    r"(?P<topic>\w.*?)[\s?]*",
    re.I | re.S,
)
_NAME = re.compile(r"(?<=[a-z,] )[A-Z][A-Za-z]{2,}\b")


def classify_question(question: str) -> AnswerType:
    """Tell whether a question wants a fact, an explanation or a statement.

    A fact is a few words, and an explanation may be. A statement is whole sentences, and answers
    yes or no, how to do a thing, or a bare topic.
    """
    if _STATEMENT.search(question):
        return "statement"
    if _EXPLANATION.search(question):
        return "explanation"
    return "fact" if _FACT.search(question) else "statement"


def extract_topic(question: str) -> str | None:
    """Return `renew automatically` for `Which contracts renew automatically?`, or else None."""
    found = _WHICH_ONES.fullmatch(question)
    return found["topic"] if found else None


def find_names(question: str) -> list[str]:
    """Return the capitalised words within a question."""
    return list(dict.fromkeys(_NAME.findall(question)))
