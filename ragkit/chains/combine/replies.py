"""This module reads what a reply says besides an answer: a decline, no change, or a score."""

import re
from collections.abc import Callable, Iterator

from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.messages import Reply
from ragkit.core.runs import map_events
from ragkit.core.sentences import sentence_spans

REMARK_CHARS = 160  # a reply that only remarks on the earlier answer shows it within this many
_NO_ANSWER_CHARS = 24  # and one that declines with NO_ANSWER, within this many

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


def keeps_answer(text: str) -> bool:
    """Return whether a reply opens by saying that the earlier answer needs no change."""
    return bool(_NO_CHANGE.search(text[:REMARK_CHARS]))


def makes_exception(text: str) -> bool:
    """Return whether a reply is like `The earlier answer stands, but not for batteries`."""
    no_change = _NO_CHANGE.search(text)
    if not no_change:
        return False
    exception = _EXCEPTION.search(text, no_change.end())
    return exception is not None and not _NO_CHANGE.search(text, exception.end())


def split_score(text: str) -> tuple[str, float | None]:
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


def stream_answer(run: Run[Reply]) -> Run[Reply]:
    """Stream a reply, unless it declines with NO_ANSWER."""
    return stream_unless(run, is_no_answer, _NO_ANSWER_CHARS)


def stream_unless(
    run: Run[Reply], should_mute: Callable[[str], bool], opening_chars: int
) -> Run[Reply]:
    """Stream a reply without its outer white space, unless `should_mute` holds for its opening.

    The first `opening_chars` characters are held back until that is known. Text that is held back
    or muted passes as `Draft` events.
    """
    buffer: list[str] = []
    muted: bool | None = None  # None until the opening has been judged

    def flush() -> Iterator[Event]:
        nonlocal muted
        if muted is None:
            muted = should_mute("".join(buffer).rstrip())
        while not muted and "".join(buffer).strip():
            piece = buffer.pop(0)
            if not "".join(buffer).strip():  # hold trailing white space, which may end the reply
                buffer.insert(0, piece[len(piece.rstrip()) :])
                piece = piece.rstrip()
            if piece:
                yield TextDelta(piece)

    def on_event(event: Event) -> Iterator[Event]:
        if not isinstance(event, TextDelta):
            yield event
            return
        at_start = muted is None and not any(buffer)
        buffer.append(event.text.lstrip() if at_start else event.text)
        if muted or (muted is None and sum(map(len, buffer)) <= opening_chars):
            yield Draft(event.text)
        else:
            yield from flush()

    reply = yield from map_events(run, on_event)
    yield from flush()
    return reply
