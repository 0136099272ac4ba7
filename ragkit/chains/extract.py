"""This chain extracts typed records from documents, each with the place that it came from."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from ragkit.chains.combine.base import concurrency_for, resolve_prompt
from ragkit.chains.combine.budget import PromptBudget, retry_on_overflow
from ragkit.chains.passages import NumberedPassage, PassageInput, as_passages, describe_locations
from ragkit.chains.record_evidence import check_record, cite_record
from ragkit.chains.record_parts import Boundary, Part, split_into_parts
from ragkit.core.answers import Citation, Usage
from ragkit.core.errors import (
    ConfigError,
    ContextWindowError,
    ModelError,
    ParseError,
    require_count,
)
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import UsageTracker, run_parallel
from ragkit.http.errors import fails_every_call
from ragkit.indexes import Problem
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.llms.schemas import JsonSchema, OutputSchema, schema_instruction
from ragkit.parsers import OutputParser
from ragkit.parsers.json_values import json_values
from ragkit.prompts import Prompt

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Record(Generic[T]):
    """A record is one extracted value, with the text that it came from.

    Attributes:
        value: An instance of the schema's type, or a dict for a JSON schema.
        citation: Its status is `inferred` if code found the record's values there, and else
            `referenced`.
    """

    value: T
    citation: Citation

    @property
    def source(self) -> str:
        """This is the source of the record's document."""
        return self.citation.source


@dataclass(frozen=True, kw_only=True)
class Extraction(Generic[T]):
    """An extraction is the result of an `ExtractChain`.

    Attributes:
        records: The records, in the order of their documents.
        failed: The passages for which the model gave no usable reply, even after repairs.
        warnings: The failures, and the values that were not found in their text.
        usage: What the calls to the model cost.
    """

    records: list[Record[T]]
    failed: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()


@dataclass
class _Found:
    """A record, both typed and as the model wrote it, with the passages that it was read from."""

    value: Any
    raw: Any
    passages: Part


@dataclass(frozen=True)
class _Reading:
    """The outcome of one call."""

    part: Part
    found: list[_Found] = field(default_factory=list)
    problem: Problem | None = None


class ExtractChain(Runnable[Iterable[PassageInput] | PassageInput, Extraction[T]]):
    """This chain extracts records from each document by itself, several documents at once.

    Args:
        model: The language model, or its name.
        schema: The type of one record, such as a dataclass or a pydantic model, or its JSON schema.
        prompt: The prompt, which must use `{context}` and `{format_instructions}`.
        repairs: How many times the model may be asked to mend a reply that does not fit the schema.
        concurrency: The most calls to make at once.

    Raises:
        ConfigError: The schema is not that of an object, or the prompt lacks a variable.
    """

    def __init__(
        self,
        model: ModelChoice,
        schema: type[T] | JsonSchema,
        *,
        prompt: Prompt | str | None = None,
        repairs: int = 2,
        concurrency: int | None = None,
    ) -> None:
        require_count("repairs", repairs, least=0)
        self._shape = OutputSchema(schema)
        self._parser, self._repairs = _RecordsParser(self._shape), repairs
        model = as_model(model)
        # Records are longer than the answers that a small model is otherwise held to.
        cap = model.options.max_tokens if model.style == "chat" else model.reply_room
        self._model = model.bind(schema=self._parser.schema, max_tokens=cap)
        self._prompt = resolve_prompt(prompt, "records", "format_instructions")
        self._concurrency = concurrency_for(model.concurrency, concurrency)

    def run(self, documents: Iterable[PassageInput] | PassageInput, /) -> Run[Extraction[T]]:
        """Extract the records of documents, yielding events on the way."""
        passages, tracker = as_passages(documents), UsageTracker()
        values = {"format_instructions": self._parser.get_format_instructions()}
        work = retry_on_overflow(
            self._model, values, lambda budget: self._read_all(budget, passages)
        )
        readings = yield from tracker.watch(work)
        found, failed = self._join(readings), [it.problem for it in readings if it.problem]
        doubts = (warning for it in found for warning in check_record(it.raw, it.passages))
        return Extraction(
            records=[Record(it.value, cite_record(it.raw, it.passages)) for it in found],
            failed=failed,
            warnings=[*dict.fromkeys([*(it.reason for it in failed), *doubts]), *tracker.warnings],
            usage=tracker.usage,
        )

    def _read_all(
        self, budget: PromptBudget, passages: Sequence[NumberedPassage]
    ) -> Run[list[_Reading]]:
        # A repair shows the model its own reply, and the records may be as long as their text.
        reply_room = budget.model.reply_room
        reserve = max(min(reply_room, budget.room // 4), budget.room - 4 * reply_room)
        calls = list(split_into_parts(budget, self._prompt, passages, reserve))
        fatal: list[ModelError] = []
        parts = yield from run_parallel(
            (self._read(budget, c, fatal) for c in calls), self._concurrency
        )
        if fatal and all(part.problem for part in parts):
            raise fatal[0]
        return parts

    def _read(
        self, budget: PromptBudget, call: Sequence[NumberedPassage], fatal: list[ModelError]
    ) -> Run[_Reading]:
        """Make one call. A failure costs only this call, unless it would fail every other too."""
        if fatal:
            return _failure(call, fatal[0])
        reply = None
        try:
            reply = yield from budget.ask(self._prompt, call)
            prompt = budget.fill(self._prompt, call)
            found = yield from self._parser.repairing(
                reply, prompt, budget.model, repairs=self._repairs
            )
        except (ParseError, ModelError) as error:
            if isinstance(error, ContextWindowError) and reply is None:
                raise
            if isinstance(error, ModelError) and fails_every_call(error):
                fatal.append(error)
            return _failure(call, error)
        return _Reading(call, [_Found(value, raw, call) for value, raw in found])

    def _join(self, readings: Sequence[_Reading]) -> list[_Found]:
        """Return the records of all calls, with one for each that two parts have both read."""
        records: list[_Found] = []
        before, earlier = None, list[_Found]()
        for reading in readings:
            later = list(reading.found)
            if before and before[0].origin == reading.part[0].origin:
                boundary = Boundary.between(before, reading.part)
                pairs = boundary.match([it.raw for it in earlier], [it.raw for it in later])
                for new, old in pairs.items():
                    record, again = earlier[old], later[new]
                    with suppress(ValueError):  # If the whole breaks the schema, both stay.
                        raw = boundary.join(record.raw, again.raw)
                        record.value, record.raw = self._shape.fit(raw), raw
                        record.passages = [*again.passages, *record.passages]
                        later[new] = record
            records += (it for it, read in zip(later, reading.found, strict=True) if it is read)
            before, earlier = reading.part, later
        return records


def _failure(call: Part, error: Exception) -> _Reading:
    reason = f"No records came from {describe_locations(call)}. {error}"
    return _Reading(call, problem=Problem(call[0].hit.source, reason))


class _RecordsParser(OutputParser[list[tuple[T, Any]]]):
    """This parser returns each record both typed and as the model wrote it.

    The list of records is wrapped in an object, as servers enforce no other schema at the root.
    """

    def __init__(self, shape: OutputSchema[T]) -> None:
        record = {key: value for key, value in shape.schema.items() if key != "$schema"}
        if "properties" not in record and "$ref" not in record:
            raise ConfigError("The schema must be that of one record: an object with properties.")
        shared: JsonSchema = {
            key: record.pop(key) for key in ("$defs", "definitions") if key in record
        }
        self._shape, self._fields = shape, record.get("properties", {})
        self.schema: JsonSchema = {
            "type": "object",
            "properties": {"records": {"type": "array", "items": record}},
            "required": ["records"],
            **shared,
        }

    def get_format_instructions(self) -> str:
        return schema_instruction(self.schema)

    def parse(self, text: str) -> list[tuple[T, Any]]:
        records = [record for value in json_values(text) for record in self._records_in(value)]
        if not all(isinstance(record, dict) for record in records):
            raise ParseError("Each record must be a JSON object.", text)
        try:
            return [(self._shape.fit(record), record) for record in records]
        except ValueError as error:
            raise ParseError(f"A record does not fit the schema: {error}.", text) from error

    def _records_in(self, value: Any) -> list[Any]:
        match value:
            case {"records": list(records), **rest} if not rest or "records" not in self._fields:
                return records
            case list():
                return value
        return [value]
