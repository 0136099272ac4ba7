"""A small model's reply is held to a JSON schema, and code writes it out as a larger one would.

In that schema a quote can only be a span of a passage, a citation only a number that was shown, a
score a number, and "no answer" a boolean.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ragkit.chains.citations.parse import EVIDENCE, parse_markers, split_evidence, without_markers
from ragkit.chains.citations.quotations import find_quotation
from ragkit.chains.citations.verify import check_citations
from ragkit.chains.combine.replies import declines
from ragkit.chains.passages import NumberedPassage
from ragkit.core.events import Draft, Event, Run, TextDelta
from ragkit.core.messages import ModelInput, Reply
from ragkit.core.runs import map_events
from ragkit.core.sentences import sentence_spans
from ragkit.llms import Model
from ragkit.llms.schemas import JsonSchema

MIN_REPLY_TOKENS = 200  # The quotes come first, so a shorter reply could end before its answer.

_MAX_QUOTE_LENGTH = 300
_MIN_CLAUSE_LENGTH = 25
_MAX_POINTS = 5
_CLAUSE_START = re.compile(r"(?<=[,;:] )\S")
_STRAIGHT_QUOTES = str.maketrans("“”", '""')
_MAY_CHANGE = re.compile(r"""["“”„«»「」`‘]|\s*\[|(?<!\w)'""")  # The rest is streamed once checked.


class ReplyForm(ABC):
    """A form has a schema, and turns the JSON that follows it into text."""

    schema: JsonSchema

    @abstractmethod
    def text_so_far(self, values: Mapping[str, Any]) -> str:
        """Return the start of the text, from JSON that is not finished."""

    @abstractmethod
    def text(self, values: Mapping[str, Any]) -> str: ...

    def ask(self, model: Model, prompt: ModelInput) -> Run[Reply]:
        """Call the model, and stream the text in place of the JSON."""
        written = streamed = ""

        def translate(event: Event) -> Iterator[Event]:
            nonlocal written, streamed
            if not isinstance(event, TextDelta):
                yield event
                return
            written += event.text
            new = self.text_so_far(_read_json(written) or {})[len(streamed) :]
            streamed += new
            yield TextDelta(new) if new else Draft(event.text)

        reply = yield from map_events(model._held_to(schema=self.schema).run(prompt), translate)
        values = _read_json(reply.text)
        text = reply.text if values is None else self.text(values)  # A server may ignore a schema.
        if rest := "".join(split_evidence(text)).removeprefix(streamed):
            yield TextDelta(rest)
        return replace(reply, text=text)


class QuotedAnswer(ReplyForm):
    """The model quotes first, then says whether that answers the question, and then answers.

    Args:
        passages: The passages that the model is shown.
        notes: Earlier replies that it is shown, whose quotes it may repeat.
        is_scored: Whether the reply ends with a score.
    """

    def __init__(
        self, passages: Sequence[NumberedPassage], notes: Iterable[str], *, is_scored: bool
    ) -> None:
        markers = (marker for note in notes for marker in parse_markers(note, ()))
        self._numbers = {
            it.quotation: it.numbers[0] for it in markers if it.quotation and it.numbers
        }
        for passage in reversed(passages):  # A sentence that several have is cited from the first.
            self._numbers |= dict.fromkeys(_quotable_spans(passage.text), passage.number)
        self._passages = passages
        quote = {"$ref": "#/$defs/quote"}
        fields = {
            "quote": quote,
            "second_quote": {"anyOf": [quote, {"type": "null"}]},
            "answers_question": {"type": "boolean"},
            "answer": {"type": "string"},
            **({"score": {"type": "integer", "enum": list(range(101))}} if is_scored else {}),
        }
        quotes = {"type": "string", "enum": list(self._numbers) or [""]}
        self.schema = {**_object(fields), "$defs": {"quote": quotes}}

    def text_so_far(self, values: Mapping[str, Any]) -> str:
        answer = str(values.get("answer", "")) if values.get("answers_question") else ""
        return _MAY_CHANGE.split(answer, maxsplit=1)[0].strip()

    def text(self, values: Mapping[str, Any]) -> str:
        answer = without_markers(str(values.get("answer", ""))).strip()
        if values.get("answers_question") is False:
            return "NO_ANSWER"
        quotes = dict.fromkeys(str(values.get(key)) for key in ("quote", "second_quote"))
        kept = [it for it in quotes if it in self._numbers]
        kept = [it for it in kept if not any(it in other != it for other in kept)]
        if not answer or (declines(answer) and not any(answer in it for it in kept)):
            return answer
        evidence = "".join(f"{EVIDENCE}{quote}” [{self._numbers[quote]}]" for quote in kept)
        if "score" in values:  # A score of 0 would abstain, which the boolean has ruled out.
            evidence += f"\nScore: {values['score'] or 1}"
        if not self._quotes_truly(answer):
            answer = re.sub(r"""["“”„«»「」`]|(?<!\w)['‘]|['’](?!\w)""", "", answer)
        return answer + evidence

    def _quotes_truly(self, answer: str) -> bool:
        """Tell whether the answer's own quotation marks come in pairs, around a passage's words."""
        citations, _ = check_citations(answer, self._passages)
        is_paired = answer.count('"') % 2 == answer.count("`") % 2 == answer.count("“") == 0
        return is_paired and all(citation.status != "invalid" for citation in citations)


class CitedPoints(ReplyForm):
    """A summary is a few points, each with the number of its passage."""

    def __init__(self, passages: Sequence[NumberedPassage], notes: Iterable[str]) -> None:
        numbers = {n for note in notes for it in parse_markers(note, ()) for n in it.numbers}
        numbers.update(passage.number for passage in passages)
        point = {
            "passage": {"type": "integer", "enum": sorted(numbers)},
            "text": {"type": "string"},
        }
        points = {"type": "array", "items": _object(point), "minItems": 1, "maxItems": _MAX_POINTS}
        self.schema = _object({"points": points})

    def text_so_far(self, values: Mapping[str, Any]) -> str:
        return self.text({"points": values.get("points", [])[:-1]})

    def text(self, values: Mapping[str, Any]) -> str:
        points = (it for it in values.get("points", ()) if isinstance(it, dict) and it.get("text"))
        lines = (f"{_plain(it['text'])} [{it.get('passage')}]" for it in points)
        return "\n".join(dict.fromkeys(lines))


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


def _quotable_spans(text: str) -> Iterator[str]:
    """Yield each sentence or row of a text, from its start and from that of each later clause."""
    for start, end in sentence_spans(text):
        sentence = " ".join(text[start:end].split()).translate(_STRAIGHT_QUOTES)
        clauses = _CLAUSE_START.finditer(sentence, 0, len(sentence) - _MIN_CLAUSE_LENGTH)
        starts, rest = [0, *(clause.start() for clause in clauses)], 0
        while rest < len(sentence):  # A long sentence is also offered in consecutive pieces.
            starts.append(rest)
            rest += len(_shorten(sentence[rest:])) + 1
        for quote in dict.fromkeys(_shorten(sentence[at:]) for at in starts):
            if re.search(r"\w", quote) and find_quotation(quote, text[max(start - 1, 0) : end + 2]):
                yield quote


def _shorten(text: str) -> str:
    if len(text) <= _MAX_QUOTE_LENGTH:
        return text
    return text[:_MAX_QUOTE_LENGTH].rpartition(" ")[0] or text[:_MAX_QUOTE_LENGTH]
