"""With no chat model, a follow-up is searched both as typed and with the conversation."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ragkit.answering.evidence import log_odds
from ragkit.answering.question import Question, Word, text_terms
from ragkit.core.messages import Message
from ragkit.indexes.analysis.terms import file_name_words
from ragkit.retrievers.pipeline import SearchResult

_MAX_EARLIER_QUESTIONS = 3
_MIN_OWN_SUBJECT = 2  # A question with fewer words of its own leans on the one before.
_REFERS_BACK = re.compile(r"\b(it|its|they|them|their|that|this|those|these|he|she|his|her)\b")
_CLEAR_RELEVANCE = 3.0  # in log-odds
_MAX_RELEVANCE_LOSS = 2.0


def search_with_history(
    text: str, history: Sequence[Message], search: Callable[[str], SearchResult]
) -> tuple[Question, SearchResult]:
    """Return the reading of a question that the evidence favours, with that evidence."""
    typed, found = Question(text), search(text)
    if (earlier := _earlier_question(history)) is None:
        return typed, found
    missing, relevance = _fit(typed, found)
    has_own_subject = len(typed.subject) >= _MIN_OWN_SUBJECT
    if has_own_subject and not missing and relevance >= _CLEAR_RELEVANCE:
        return typed, found
    follow_up = replace(typed, earlier=earlier)
    in_context = search(follow_up.in_context)
    if in_context.hits and not has_own_subject and _REFERS_BACK.search(text):
        return follow_up, in_context  # `Is it paid?` alone finds anything that is paid.
    context_missing, context_relevance = _fit(typed, in_context)
    # Otherwise the conversation wins only if what it finds is still about the typed words.
    is_on_subject = context_missing <= missing and len(context_missing) < max(len(typed.subject), 1)
    is_as_good = not has_own_subject or context_relevance >= relevance - _MAX_RELEVANCE_LOSS
    return (
        (follow_up, in_context)
        if in_context.hits and is_on_subject and is_as_good
        else (typed, found)
    )


def _earlier_question(history: Sequence[Message]) -> Question | None:
    """Return the latest question, with those before it if it had no subject of its own."""
    texts: list[str] = []
    asked = [message.text for message in history if message.role == "user" and message.text.strip()]
    for text in reversed(asked[-_MAX_EARLIER_QUESTIONS:]):
        texts.append(text)
        if len(Question(text).subject) >= _MIN_OWN_SUBJECT:
            break
    return Question(" ".join(reversed(texts))) if texts else None


def _fit(question: Question, found: SearchResult) -> tuple[set[Word], float]:
    """Return the question's words that the best hit lacks, and that hit's relevance in log-odds."""
    if not found.hits:
        return set(question.subject), -float("inf")
    hit = found.hits[0]
    known = text_terms(f"{file_name_words(hit.source)}\n{hit.context}\n{hit.text}")
    return set(question.unexplained(known)), 0 if hit.relevance is None else log_odds(hit.relevance)
