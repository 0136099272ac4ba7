"""The JSON schemas that a small model's reply is held to, and how each is read.

In them a quote can only be a span of a passage, a citation only a number that was shown, a score a
number, and "no answer" a boolean.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ragkit.chains.citations.parse import without_markers
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.citations.support import without_false_quotes
from ragkit.chains.citations.verify import Quote
from ragkit.chains.combine.notes import Note, passages_of
from ragkit.chains.combine.replies import NOTHING_FOUND, ChainReply, declines, is_no_answer
from ragkit.chains.passages import NumberedPassage
from ragkit.core.errors import ModelError
from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.messages import Reply
from ragkit.core.runs import map_events
from ragkit.core.sentences import sentence_spans
from ragkit.llms.schemas import JsonSchema

_MAX_QUOTE_LENGTH = 300
_MIN_CLAUSE_LENGTH = 25
_MAX_POINTS = 5
_CLAUSE_START = re.compile(r"(?<=[,;:] )\S")
_STRAIGHT_QUOTES = str.maketrans("“”", '""')
_MAY_CHANGE = re.compile(r"""["“”„«»「」`‘]|\s*\[|(?<!\w)'""")  # The rest is streamed once checked.


class ReplyForm(ABC):
    """A schema, and the reader of the JSON that follows it."""

    schema: JsonSchema

    @abstractmethod
    def text_so_far(self, values: Mapping[str, Any]) -> str:
        """Return the start of the reply's text, from JSON that is not finished."""

    @abstractmethod
    def reply(self, values: Mapping[str, Any]) -> ChainReply:
        """Return the reply that the JSON stands for. It may have been cut off."""

    def stream(self, call: Run[Reply]) -> Run[Reply]:
        """Stream as much of the reply's text as is certain, in place of its JSON."""
        return stream_settled(call, lambda written: self.text_so_far(_read_json(written) or {}))

    def read(self, written: Reply) -> ChainReply | None:
        """Return the typed reply, or None if the model wrote no JSON object."""
        if (values := _read_json(written.text)) is None:
            return None
        reply = self.reply(values)
        if not reply.text and written.finish_reason == "length":
            raise ModelError(f"{written.model} was cut off before its answer. Raise max_tokens=.")
        return reply


class QuotedAnswer(ReplyForm):
    """An answer whose model quotes first, then says whether that answers, and then answers.

    Args:
        items: The passages that the model is shown, and the notes whose quotes it may repeat.
        is_scored: Whether the reply ends with a score.
    """

    def __init__(self, items: Sequence[NumberedPassage | Note], *, is_scored: bool) -> None:
        self._passages = passages_of(items)
        self._quotes: dict[str, Quote] = {}
        for item in items:
            for offered in _quotes_of(item):  # Words that several have are cited from the first.
                self._quotes.setdefault(offered.text, offered)
        quote = {"$ref": "#/$defs/quote"}
        fields = {
            "quote": quote,
            "second_quote": {"anyOf": [quote, {"type": "null"}]},
            "answers_question": {"type": "boolean"},
            "answer": {"type": "string"},
            **({"score": {"type": "integer", "enum": list(range(101))}} if is_scored else {}),
        }
        quotes = {"type": "string", "enum": list(self._quotes) or [""]}
        self.schema = {**_object(fields), "$defs": {"quote": quotes}}

    def text_so_far(self, values: Mapping[str, Any]) -> str:
        answer = str(values.get("answer", "")) if values.get("answers_question") else ""
        return settled_text(answer)

    def reply(self, values: Mapping[str, Any]) -> ChainReply:
        text = without_markers(str(values.get("answer", ""))).strip()
        if values.get("answers_question") is False or is_no_answer(text):
            return NOTHING_FOUND
        chosen = dict.fromkeys(str(values.get(key)) for key in ("quote", "second_quote"))
        known = [it for it in chosen if it in self._quotes]
        kept = [it for it in known if not any(it in other != it for other in known)]
        if not text and values.get("answers_question"):
            text = " ".join(kept)  # It said that they answer, and got no further.
        if declines(text) and not any(text in it for it in kept):  # in spite of its boolean
            return ChainReply(text, declined=True, informative=False)
        text = without_false_quotes(text, self._passages)
        quotes = [self._quotes[it] for it in kept]
        score = values["score"] if isinstance(values.get("score"), int) else None
        return ChainReply(text, self._passages, quotes, informative=bool(text), score=score)


class CitedPoints(ReplyForm):
    """A summary of a few points, each with the number of its passage."""

    def __init__(self, items: Sequence[NumberedPassage | Note]) -> None:
        self._passages = passages_of(items)
        numbers = {passage.number for passage in self._passages}
        point = {
            "passage": {"type": "integer", "enum": sorted(numbers)},
            "text": {"type": "string"},
        }
        points = {"type": "array", "items": _object(point), "minItems": 1, "maxItems": _MAX_POINTS}
        self.schema = _object({"points": points})

    def text_so_far(self, values: Mapping[str, Any]) -> str:
        return self.reply({"points": values.get("points", [])[:-1]}).text

    def reply(self, values: Mapping[str, Any]) -> ChainReply:
        points = [it for it in values.get("points", ()) if isinstance(it, dict) and it.get("text")]
        lines = dict.fromkeys(f"{_plain(it['text'])} [{it.get('passage')}]" for it in points)
        numbers = [point.get("passage") for point in points]
        cited = [passage for passage in self._passages if passage.number in numbers]
        return ChainReply("\n".join(lines), cited, informative=bool(lines))


def stream_settled(call: Run[Reply], settled: Callable[[str], str]) -> Run[Reply]:
    """Stream, in place of what a model writes, the text that `settled` makes of it so far."""
    written = streamed = ""

    def translate(event: Event) -> Iterator[Event]:
        nonlocal written, streamed
        if not isinstance(event, TextDelta):
            yield event
            return
        written += event.text
        new = settled(written)[len(streamed) :]
        streamed += new
        yield TextDelta(new) if new else Draft(event.text)

    return map_events(call, translate)


def settled_text(answer: str) -> str:
    """Return the start of an unfinished answer that its checks will not change."""
    return _MAY_CHANGE.split(answer, maxsplit=1)[0].strip()


def _plain(text: str) -> str:
    return re.sub('["“”]', "", without_markers(text)).strip()


def _object(fields: Mapping[str, Any]) -> dict[str, Any]:
    closed = {"required": list(fields), "additionalProperties": False}
    return {"type": "object", "properties": fields, **closed}


def _read_json(text: str) -> dict[str, Any] | None:
    """Read an object that may be unfinished, or return None if the text is not one."""
    from pydantic_core import from_json

    try:
        values = from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return None
    return values if isinstance(values, dict) else None


def _quotes_of(item: NumberedPassage | Note) -> Sequence[Quote]:
    """Return what may be quoted: a note's own quotes, or else any span of the passages."""
    if isinstance(item, Note) and item.quotes:
        return item.quotes
    return [Quote(span, p.number) for p in passages_of([item]) for span in _quotable_spans(p.text)]


def _quotable_spans(text: str) -> Iterator[str]:
    """Yield each sentence or row of a text, from its start and from that of each later clause."""
    for start, end in sentence_spans(text):
        sentence = " ".join(text[start:end].split()).translate(_STRAIGHT_QUOTES)
        clauses = _CLAUSE_START.finditer(sentence, 0, len(sentence) - _MIN_CLAUSE_LENGTH)
        starts, rest = [0, *(clause.start() for clause in clauses)], 0
        while rest < len(sentence):  # A long sentence is also offered in consecutive pieces.
            starts.append(rest)
            rest += len(_first_words(sentence[rest:])) + 1
        for quote in dict.fromkeys(_first_words(sentence[at:]) for at in starts):
            if re.search(r"\w", quote) and find_quotation(quote, text[max(start - 1, 0) : end + 2]):
                yield quote


def _first_words(text: str) -> str:
    if len(text) <= _MAX_QUOTE_LENGTH:
        return text
    return text[:_MAX_QUOTE_LENGTH].rpartition(" ")[0] or text[:_MAX_QUOTE_LENGTH]
