"""Turns a provider's pieces into events and a reply, the same way for every provider."""

from collections.abc import Sequence
from contextlib import closing

from ragkit.core.answers import Usage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft, Run, TextDelta
from ragkit.core.messages import Reply, content
from ragkit.core.text import clean
from ragkit.core.tokens import estimate_tokens
from ragkit.llms.requests import Ending, Generation, Request

_PLAIN_ENDING = Ending()
_THINK, _THOUGHT = "<think>", "</think>"


class BrokenReplyError(ModelError):
    """Part of the reply is out already, so neither a retry nor a fallback can take its place."""


def written(generation: Generation, request: Request, model: str) -> Run[Reply]:
    thoughts, stops, pieces = _ThoughtFilter(), _StopFilter(request.stop), list[str]()
    ending = _PLAIN_ENDING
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
                yield piece
            elif text := stops.feed(piece if thoughts.over else thoughts.feed(piece)):
                pieces.append(text)
                yield TextDelta(clean(text))
            elif thoughts.under_way:
                yield Draft(piece)
    if rest := stops.held + ("" if thoughts.under_way else thoughts.held):
        pieces.append(rest)
        yield TextDelta(clean(rest))
    return _reply(request, "".join(pieces), ending, model)


class _ThoughtFilter:
    """Some servers leave a model's reasoning at the start of its text, between tags."""

    def __init__(self) -> None:
        self.held, self.under_way, self.over = "", False, False

    def feed(self, piece: str) -> str:
        self.held += piece
        text = self.held.lstrip()
        self.under_way = text.startswith(_THINK)
        if self.under_way:
            text = text.partition(_THOUGHT)[2].lstrip()
        else:
            text = "" if _THINK.startswith(text) else self.held
        if text:
            self.held, self.under_way, self.over = "", False, True
        return text


class _StopFilter:
    """Not every server ends a text at its stop sequences."""

    def __init__(self, stops: Sequence[str]) -> None:
        self._stops = stops
        self.held = ""  # what may yet turn out to begin a stop sequence
        self.stopped = False

    def feed(self, piece: str) -> str:
        """The text that is now known to come before any stop sequence."""
        if not self._stops:
            return piece
        text = self.held + piece
        if places := [place for stop in self._stops if (place := text.find(stop)) >= 0]:
            self.held, self.stopped = "", True
            return text[: min(places)]
        tails = range(max(len(text) - max(map(len, self._stops)), 0), len(text) + 1)
        safe = next(at for at in tails if any(stop.startswith(text[at:]) for stop in self._stops))
        self.held = text[safe:]
        return text[:safe]


def _reply(request: Request, text: str, ending: Ending, model: str) -> Reply:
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
