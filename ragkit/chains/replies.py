"""Tells what a reply means where it is no answer: a decline, no change, or a score."""

import re
from collections.abc import Callable, Iterator

from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.messages import Reply
from ragkit.core.runs import relay

SIGNAL_LENGTH = 20
REMARK_LENGTH = 160

_NO_ANSWER = re.compile(r"\W{0,4}(?:NO[_ ]ANSWER|(?i:no_answer|unanswerable))")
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
_APOLOGY = r"((i['’]m |i am )?sorry,? |unfortunately,? )?(but )?"
_DECLINE = re.compile(rf"\W*{_APOLOGY}({'|'.join(_DECLINES)})", re.I)

_EARLIER = r"(earlier|original|previous|existing|current|prior|initial|first) (answer|summary)"
_NO_CHANGES = (
    r"^\W{0,4}(no[_ ]change|unchanged\W*$)",
    r"\bno (change|update|refinement)s? (is |are )?(needed|necessary|required)",
    rf"\b({_EARLIER}|answer so far)( \w+)? "
    r"(stands|remains|holds|stays|needs no|is (still|unchanged|correct|accurate|sufficient))",
    rf"\b(keep|return|retain|stick with)(ing)? (the|my) {_EARLIER}",
    rf"\b(new|additional) (\w+ )?{_TEXTS}( \w+)? "
    rf"(adds? nothing|(is|are|does|do){_NOT} (relevant|useful|helpful|add|change|affect))",
)
_NO_CHANGE = re.compile("|".join(_NO_CHANGES), re.I)

_SCORE = re.compile(
    r"(?:^|(?<=[.\]\s]))[*_#(\[]*(?:(?:confidence|relevance) )?score[*_ ]*[:=][*_ ]*"
    r"(?:(?P<number>\d+(?:\.\d+)?)\s*(?:%|(?:/|out of)\s*(?P<of>[1-9]\d*))?[*_)\].]*|.*)",
    re.I | re.M,
)


def is_signal(text: str) -> bool:
    """Whether a reply begins with the word by which the prompts ask a model to decline."""
    return bool(_NO_ANSWER.match(text))


def declines(text: str) -> bool:
    """By that word, or in the model's own, if it then cites nothing and makes no exception."""
    text = text.strip()
    goes_on = re.search(r"\[\d+\]|.{12}\b(but|however)\b", text, re.I)
    return is_signal(text) or bool(_DECLINE.match(text) and not goes_on)


def keeps_answer(text: str) -> bool:
    return bool(_NO_CHANGE.search(text[:REMARK_LENGTH]))


def scored(text: str) -> tuple[str, float | None]:
    """A reply without its score, and that score from 0 to 100 if it is a number."""
    score = None
    if found := [*_SCORE.finditer(text)][-1:]:
        number, out_of = found[0]["number"], found[0]["of"]
        if number:
            whole = int(out_of or (1 if "." in number and float(number) <= 1 else 100))
            score = 100 * float(number) / whole if float(number) <= whole else None
        text = text[: found[0].start()].strip() or text[found[0].end() :]
    return re.sub(r"^\W*(helpful )?answer[*_]*:[*_]*", "", text, flags=re.I).strip(), score


def aloud(run: Run[Reply], is_remark: Callable[[str], bool], patience: int) -> Run[Reply]:
    """Stream a reply without its outer white space, unless its opening shows it to be a remark.

    The opening, of `patience` characters, is held back until that is known.
    """
    held: list[str] = []
    verdict: bool | None = None

    def release() -> Iterator[Event]:
        nonlocal verdict
        if verdict is None:
            verdict = is_remark("".join(held).rstrip())
        while held and not verdict and "".join(held).strip():
            piece = held.pop(0)
            if not "".join(held).strip():  # what is left may be the end
                held.insert(0, piece[len(piece.rstrip()) :])
                piece = piece.rstrip()
            if piece:
                yield TextDelta(piece)

    def gate(event: Event) -> Iterator[Event]:
        if not isinstance(event, TextDelta):
            yield event
            return
        held.append(event.text if verdict is not None or any(held) else event.text.lstrip())
        if verdict or (verdict is None and sum(map(len, held)) <= patience):
            yield Draft(event.text)
        else:
            yield from release()

    reply = yield from relay(run, gate)
    yield from release()
    return reply
