"""The reply of a model of a few billion parameters: one plain sentence, whose quotes code finds.

Held to JSON, such a model hardly ever declines, and it picks the wrong sentence to quote in a third
of its answers.
"""

import re
from collections.abc import Sequence

from ragkit.answering.yes_no import without_verdict
from ragkit.chains.citations.claims import choose_quotes
from ragkit.chains.citations.parse import without_markers
from ragkit.chains.citations.support import without_false_quotes
from ragkit.chains.combine.constrained import settled_text, stream_settled
from ragkit.chains.combine.notes import Note, passages_of
from ragkit.chains.combine.replies import NOTHING_FOUND, ChainReply, declines
from ragkit.chains.passages import NumberedPassage
from ragkit.core.events import Run
from ragkit.core.messages import Reply

# The prompts ask for this word, since a model takes NO_ANSWER for the way to say no.
_UNKNOWN = re.compile(r"\bUNKNOWN\b")
_LACKS = r"\b((not|no|n't) (\w+ )?(mention|address|specif|stat|say|cover|provid)\w*|unknown from)"
_THE_PROMPT = r"\b((provided )?passages?|provided (text|information)s?)\b"
_SAYS_IT_IS_ABSENT = re.compile(
    f"{_THE_PROMPT}( do(es)? not|[^.]*{_LACKS})|{_LACKS}[^.]*{_THE_PROMPT}|the text does {_LACKS}",
    re.I,
)
# The citations say where an answer is from, and the model often misnames that.
_ACCORDING_TO_THE_PROMPT = f"(according to|as per) (the )?{_THE_PROMPT},"
_OPENING_ATTRIBUTION = re.compile(
    rf"\A(?P<verdict>(yes|no), )?({_ACCORDING_TO_THE_PROMPT}|the passages? \w+ that) (?P<next>.)",
    re.I,
)
_ATTRIBUTION = re.compile(
    f", {_ACCORDING_TO_THE_PROMPT}"
    r"|, (according to|as (per|stated|described|mentioned|specified))\b([^,.]|\.(?=\w))*(?=\.?\Z)"
)
_OPENING_CHARACTERS = 60  # A decline in a model's own words shows within so many.


class BriefAnswer:
    """The reader of such a reply.

    Args:
        items: The passages or notes that the model is shown.
        question: What it is asked.
    """

    def __init__(self, items: Sequence[NumberedPassage | Note], question: str) -> None:
        self._passages, self._question = passages_of(items), question

    def stream(self, call: Run[Reply]) -> Run[Reply]:
        """Stream as much of the reply's text as is certain."""
        return stream_settled(call, _text_so_far)

    def read(self, written: Reply) -> ChainReply:
        """Return the typed reply. All that have a source score alike, so the first one wins."""
        text = without_markers(written.text).strip()
        if _is_decline(text):
            return NOTHING_FOUND
        text = without_false_quotes(_without_attribution(text), self._passages)
        quotes = choose_quotes(text, self._question, self._passages)
        score = 100 if quotes else 0
        return ChainReply(text, self._passages, quotes, informative=bool(text), score=score)


def _text_so_far(written: str) -> str:
    """Hold back what may yet turn out to be a decline, or a closing attribution."""
    if len(written) <= _OPENING_CHARACTERS or _is_decline(written):
        return ""
    text = _without_attribution(written)
    return settled_text(text.rpartition(", ")[0] or text.removesuffix(","))


def _without_attribution(text: str) -> str:
    if found := _OPENING_ATTRIBUTION.match(text):
        verdict, letter = found["verdict"], found["next"]
        text = (verdict + letter if verdict else letter.upper()) + text[found.end() :]
    return _ATTRIBUTION.sub("", text)


def _is_decline(text: str) -> bool:
    """Tell whether a reply declines, as `No, the passages do not mention it` does too."""
    is_absent = _UNKNOWN.search(text) or _SAYS_IT_IS_ABSENT.search(text)
    return bool(is_absent) or declines(without_verdict(text))
