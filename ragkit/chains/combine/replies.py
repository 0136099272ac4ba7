"""The typed reply of one call of a chain, and how it is parsed from a model's free text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ragkit.chains.citations.infer import find_support
from ragkit.chains.citations.verify import Quote, check_citations
from ragkit.chains.passages import NumberedPassage
from ragkit.core.answers import NOT_FOUND
from ragkit.core.sentences import sentence_spans

REMARK_CHARS = 160  # a reply that only remarks on the earlier answer shows it within this many
_MAX_WORDS_OF_STOCK_DECLINE = 3  # A table may well have a cell that says "N/A" or "not stated".

_NO_ANSWER = re.compile(r"\W{0,4}(?i:answer\W{1,4})?(NO[_ ]ANSWER|no_answer|(?i:unanswerable)\W*$)")
_TEXTS = r"(passages?|documents?|context|texts?|notes?|sources?|excerpts?|information)"
_NOT = r"( ?not|n['’]t|['’]t)"
_DECLINES = (
    r"(?-i:NONE|N/A)\W*$|no answer\W*$|unknown\W*$",
    rf"i do{_NOT} know",
    rf"i (can{_NOT}|could{_NOT}|am unable to) (find|answer|tell|say)",
    r"(there is )?(no|not enough|nothing) (relevant|information)",
    r"((it|this|that|the answer) is )?not "
    r"(stated|mentioned|specified|given|provided|found|relevant)"
    rf"(\W*$| here| (in|to) (the|this|these) (\w+ )?({_TEXTS}|question))",
    rf"(the|this|these) (\w+ )?{_TEXTS}( \w+)? (do|does){_NOT} "
    r"(say|answer|mention|contain|state|specify|provide|cover)",
)
_APOLOGY = r"((i['’]m |i am )?sorry,? |unfortunately,? |(based on|from) [^,]{1,40}, )?(but )?"
_DECLINE = re.compile(rf"\W*{_APOLOGY}({'|'.join(_DECLINES)})", re.I)
_ABOUT_THE_TEXTS = re.compile(rf"\W*(it|they|i|please|(the|this|these) (\w+ )?{_TEXTS})\b", re.I)
_EXCEPTION = re.compile(r"\b(but|however|although|except)\b", re.I)

_EARLIER = r"(earlier|original|previous|existing|current|prior|initial|first) (answer|summary)"
_NO_CHANGES = (
    r"no_change|^\W{0,4}(no change|unchanged)\W*$",
    rf"(does|do){_NOT} (change|affect|alter) (the|my) (\w+ )?(answer|summary)",
    r"\bno (change|update|refinement)s? (is |are )?(needed|necessary|required)",
    rf"\b({_EARLIER}|answer so far)( \w+)? "
    r"(stands|remains|holds|stays|needs no|is (still|unchanged|correct|accurate|sufficient))",
    rf"\b(keep|return|retain|stick with)(ing)? (the|my) {_EARLIER}",
    rf"\b(new|additional) (\w+ )?{_TEXTS}( \w+)? "
    rf"(adds? nothing|(is|are|does|do){_NOT} (relevant|useful|helpful|add|change|affect))",
)
_NO_CHANGE = re.compile("|".join(_NO_CHANGES), re.I)

_SCORE = re.compile(
    r"(?:^|(?<=[.!?\]])|(?=\s[*(\[]|\s(?-i:Score)))[ \t]*[*_#(\[]*((confidence|relevance) )?score"
    r"[*_ ]*[:=](?:[\s*_]*(?P<number>\d++(?:\.\d+)?)(?: ?%| ?(?:/|out of) ?(?P<of>[1-9]\d*))?"
    r"[*_)\].]*(?![ ]*\[\d)|[^\d\n]*$)",
    re.I | re.M,
)


@dataclass(frozen=True)
class ChainReply:
    """What a model said in one call of a chain.

    Attributes:
        text: Its words, without a score. They are empty if the model was silent.
        passages: The passages that it may cite.
        quotes: What a constrained model quoted. Any other quotes within its text.
        declined: Whether it found no answer.
        informative: Whether it has anything for a later call, as even a decline may.
        keeps_answer: Whether it says that the earlier answer stands, and at most adds to it.
        score: How fully it answers, from 0 to 100, if the model said.
    """

    text: str
    passages: Sequence[NumberedPassage] = ()
    quotes: Sequence[Quote] = ()
    declined: bool = False
    informative: bool = True
    keeps_answer: bool = False
    score: float | None = None


NOTHING_FOUND = ChainReply(NOT_FOUND, declined=True, informative=False)


def parse_reply(
    text: str,
    passages: Sequence[NumberedPassage],
    *,
    is_summary: bool,
    is_scored: bool = False,
    is_revision: bool = False,
) -> ChainReply:
    """Parse a model's free text.

    Args:
        text: What the model wrote.
        passages: The passages that it was shown, or that its notes were written from.
        is_summary: Whether it summarised. A summary may well say what its documents do not cover.
        is_scored: Whether it was asked for a score. One of 0 declines.
        is_revision: Whether it was asked to improve an earlier answer.
    """

    def is_decline(words: str, *, wholly: bool) -> bool:
        if is_summary or not declines(words, wholly=wholly):
            return False
        is_stock_phrase = len(words.split()) <= _MAX_WORDS_OF_STOCK_DECLINE
        return is_stock_phrase or not find_support(words, "", passages)  # A passage may say it too.

    text, score = _split_score(text) if is_scored else (text.strip(), None)
    if score == 0 or is_no_answer(text):
        return NOTHING_FOUND
    reply = ChainReply(
        text,
        passages,
        declined=is_decline(text, wholly=False),
        informative=bool(text) and not is_decline(text, wholly=True),
        score=score,
    )
    opening = text[:REMARK_CHARS]
    if is_revision and (_NO_CHANGE.search(opening) or is_decline(opening, wholly=True)):
        citations, _ = check_citations(text, passages)
        has_quote = any(citation.status == "quoted" for citation in citations)
        return replace(reply, keeps_answer=True, informative=has_quote or _makes_exception(text))
    return reply


def is_no_answer(text: str) -> bool:
    """Return whether a reply begins with the word by which the prompts ask a model to decline."""
    return bool(_NO_ANSWER.match(text))


def declines(text: str, *, wholly: bool = False) -> bool:
    """Return whether a reply declines to answer, with NO_ANSWER or in the model's own words.

    A decline in its own words cites nothing and makes no exception. It may go on to say what the
    passages are about instead, unless it must decline `wholly`.
    """
    text = text.strip()
    if is_no_answer(text):
        return True
    if not text or re.search(r"\[\d+\]", text):
        return False
    if "NO_ANSWER" in text:
        return True
    first, *rest = (text[start:end] for start, end in sentence_spans(text))
    decline = _DECLINE.match(first)
    if not decline or _EXCEPTION.search(text, decline.end()):
        return False
    return all(
        _DECLINE.match(sentence) or (not wholly and _ABOUT_THE_TEXTS.match(sentence))
        for sentence in rest
    )


def _makes_exception(text: str) -> bool:
    """Return whether a reply is like `The earlier answer stands, but not for batteries`."""
    no_change = _NO_CHANGE.search(text)
    if not no_change:
        return False
    exception = _EXCEPTION.search(text, no_change.end())
    return exception is not None and not _NO_CHANGE.search(text, exception.end())


def _split_score(text: str) -> tuple[str, float | None]:
    """Return a reply without its score, and that score from 0 to 100 if it is a valid number."""
    score = None
    if matches := list(_SCORE.finditer(text)):
        last = matches[-1]
        if last["number"]:
            score = _as_percentage(last["number"], last["of"])
        text = text[: last.start()].rstrip() + text[last.end() :]
    return re.sub(r"^\W*(helpful )?answer[*_]*:[*_]*", "", text, flags=re.I).strip(), score


def _as_percentage(number: str, out_of: str | None) -> float | None:
    """Read `9` out of `10`, `0.9` or `90` as 90. Return None for a number past its scale."""
    value = float(number)
    if out_of:
        scale = int(out_of)
    elif "." in number and value <= 1:
        scale = 1
    else:
        scale = 100
    return 100 * value / scale if value <= scale else None
