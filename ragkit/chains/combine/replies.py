"""Tells what a reply means where it is no answer: a decline, no change, or a score."""

import re
from collections.abc import Callable, Iterator

from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.messages import Reply
from ragkit.core.runs import map_events
from ragkit.core.sentences import sentence_spans

SIGNAL_LENGTH = 24
REMARK_LENGTH = 160

_SIGNAL = re.compile(r"\W{0,4}(?i:answer\W{1,4})?(NO[_ ]ANSWER|no_answer|(?i:unanswerable)\W*$)")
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
_OF_THE_TEXT = re.compile(rf"\W*(it|they|i|please|(the|this|these) (\w+ )?{_TEXTS})\b", re.I)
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


def is_signal(text: str) -> bool:
    """Whether a reply begins with the word by which the prompts ask a model to decline."""
    return bool(_SIGNAL.match(text))


def declines(text: str, *, wholly: bool = False) -> bool:
    """By that word or in the model's own, if it cites nothing and makes no exception.

    It may go on to say what the passages are about instead, unless it must decline `wholly`.
    """
    if is_signal(text := text.strip()):
        return True
    if not text or re.search(r"\[\d+\]", text):
        return False
    first, *rest = (text[start:end] for start, end in sentence_spans(text))
    found = _DECLINE.match(first)
    return "NO_ANSWER" in text or bool(
        found
        and not _EXCEPTION.search(text, found.end())
        and all(_DECLINE.match(s) or (not wholly and _OF_THE_TEXT.match(s)) for s in rest)
    )


def keeps_answer(text: str) -> bool:
    return bool(_NO_CHANGE.search(text[:REMARK_LENGTH]))


def makes_exception(text: str) -> bool:
    """As in `The earlier answer stands, but not for batteries`."""
    found = _NO_CHANGE.search(text)
    more = found and _EXCEPTION.search(text, found.end())
    return bool(more and not _NO_CHANGE.search(text, more.end()))


def scored(text: str) -> tuple[str, float | None]:
    """A reply without its score, and that score from 0 to 100 if it is a number."""
    score = None
    if found := [*_SCORE.finditer(text)][-1:]:
        number, out_of = found[0]["number"], found[0]["of"]
        if number:
            whole = int(out_of or (1 if "." in number and float(number) <= 1 else 100))
            score = 100 * float(number) / whole if float(number) <= whole else None
        text = f"{text[: found[0].start()].rstrip()}{text[found[0].end() :]}"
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

    reply = yield from map_events(run, gate)
    yield from release()
    return reply
