"""A provider's pieces of text become events and a reply, in the same way for every provider."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft, Run, TextDelta
from ragkit.core.messages import Reply, content
from ragkit.core.text import clean
from ragkit.core.tokens import estimate_tokens
from ragkit.llms.requests import Ending, Generation, Request

_DEFAULT_ENDING = Ending()
_THINK_START, _THINK_END = "<think>", "</think>"
_LONE_THINK_END = re.compile("^</think>|</think>$", re.M)  # Within a line, it is only spoken of.


class BrokenReplyError(ModelError):
    """Part of the reply is out already, so neither a retry nor a fallback can take its place."""


@dataclass
class ThinkingHabit:
    """This tells whether a model's template opens the think tag, so that a reply only closes it."""

    begins_inside: bool = False


def stream_reply(
    generation: Generation, request: Request, model: str, habit: ThinkingHabit
) -> Run[Reply]:
    """Yield a generation's events, without reasoning or text past a stop, and return the reply."""
    reasoning = _ReasoningFilter(may_begin_inside=habit.begins_inside and request.schema is None)
    stops, pieces, ending = _StopFilter(request.stop), list[str](), _DEFAULT_ENDING
    with closing(generation):
        while not stops.stopped:
            try:
                piece = next(generation)
            except StopIteration as end:
                ending = end.value or ending
                break
            except ModelError as error:
                if pieces:
                    raise BrokenReplyError(str(error)) from error
                raise
            if isinstance(piece, Draft):
                reasoning.may_begin_inside = False  # The server keeps the reasoning apart.
                yield piece
            elif text := stops.feed(piece if reasoning.is_done else reasoning.feed(piece)):
                pieces.append(text)
                yield TextDelta(clean(text))
            elif reasoning.is_reasoning or reasoning.may_begin_inside:
                yield Draft(piece)
    is_cut_in_thought = reasoning.may_begin_inside and ending.finish_reason == "length"
    held = "" if reasoning.is_reasoning or is_cut_in_thought else reasoning.buffer
    if rest := stops.feed(held) + stops.buffer:
        pieces.append(rest)
        yield TextDelta(clean(rest))
    text = "".join(pieces)
    if (closing_tag := _LONE_THINK_END.search(text)) and _THINK_START not in text:
        habit.begins_inside, text = True, text[closing_tag.end() :].lstrip()
    return _build_reply(request, text, ending, model)


class _ReasoningFilter:
    """This filter removes the reasoning that some servers leave between tags in the text."""

    def __init__(self, *, may_begin_inside: bool) -> None:
        self.may_begin_inside = may_begin_inside
        self.buffer, self.is_reasoning, self.is_done = "", False, False

    def feed(self, piece: str) -> str:
        self.buffer += piece
        text = self.buffer.lstrip()
        has_closed = self.may_begin_inside and _THINK_END in text
        self.is_reasoning = has_closed or text.startswith(_THINK_START)
        if self.is_reasoning:
            text = text.partition(_THINK_END)[2].lstrip()
        else:
            text = "" if self.may_begin_inside or _THINK_START.startswith(text) else self.buffer
        if text:
            self.buffer, self.is_reasoning, self.is_done = "", False, True
            self.may_begin_inside = False
        return text


class _StopFilter:
    """This filter ends a text at a stop sequence, which not every server does."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self.buffer = ""  # what may yet turn out to begin a stop sequence
        self.stopped = False

    def feed(self, piece: str) -> str:
        """Take in a piece, and return the text that is now known to precede any stop sequence."""
        if not self._stops:
            return piece
        text = self.buffer + piece
        if places := [place for stop in self._stops if (place := text.find(stop)) >= 0]:
            self.buffer, self.stopped = "", True
            return text[: min(places)]
        tails = range(max(len(text) - max(map(len, self._stops)), 0), len(text) + 1)
        safe = next(at for at in tails if any(stop.startswith(text[at:]) for stop in self._stops))
        self.buffer = text[safe:]
        return text[:safe]


def _build_reply(request: Request, text: str, ending: Ending, model: str) -> Reply:
    usage = ending.usage or Usage(
        calls=1,
        input_tokens=estimate_tokens(" ".join(map(content, request.messages))),
        output_tokens=estimate_tokens(text),
        estimated=True,
    )
    return Reply(
        "assistant",
        text,
        tool_calls=ending.tool_calls,
        provider_data=ending.provider_data,
        finish_reason="tool_calls" if ending.tool_calls else ending.finish_reason,
        usage=usage,
        model=model,
    )
