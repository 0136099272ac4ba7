"""Typed records out of documents, each with the place that it came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from ragkit.chains.budget import Budget, within_window
from ragkit.chains.citations import cite
from ragkit.chains.combine import chosen, concurrency_for
from ragkit.chains.passages import Material, Passage, as_passages, places
from ragkit.chains.quotations import find_all
from ragkit.core.answers import Citation, Usage
from ragkit.core.errors import ConfigError, ContextWindowError, ParseError, require_count
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import Tally, together
from ragkit.core.sentences import sentences_around
from ragkit.indexes import Problem
from ragkit.llms.choice import ModelChoice, as_model
from ragkit.llms.schemas import JsonSchema, Shape, instruction
from ragkit.parsers import OutputParser
from ragkit.parsers.json_values import json_values
from ragkit.prompts import Prompt

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Record(Generic[T]):
    """The citation is `inferred` where code found the record's values, and else `referenced`."""

    value: T
    citation: Citation

    @property
    def source(self) -> str:
        return self.citation.source


@dataclass(frozen=True, kw_only=True)
class Extraction(Generic[T]):
    """`failed` lists what the model gave no usable reply for, even after its repairs."""

    records: list[Record[T]]
    failed: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    usage: Usage = Usage()


class ExtractChain(Runnable[Iterable[Material] | Material, Extraction[T]]):
    """Reads each document by itself, side by side. `schema` is the type of one record."""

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
        self._parser, self._repairs = _RecordsParser(Shape(schema)), repairs
        model = as_model(model)
        # Records are longer than the answers that a small model is otherwise held to.
        cap = model.options.max_tokens if model.style == "chat" else model.reply_room
        self._model = model.bind(schema=self._parser.schema, max_tokens=cap)
        self._prompt = chosen(prompt, "records", "format_instructions")
        self._concurrency = concurrency_for(model.concurrency, concurrency)

    def run(self, documents: Iterable[Material] | Material, /) -> Run[Extraction[T]]:
        passages, tally = as_passages(documents), Tally()
        values = {"format_instructions": self._parser.get_format_instructions()}
        work = within_window(self._model, values, lambda budget: self._read_all(budget, passages))
        results = yield from tally.watch(work)
        records = [item for result in results for item in result if isinstance(item, Record)]
        failed = [item for result in results for item in result if isinstance(item, Problem)]
        unseen = [
            f"None of the values of a record from {record.source} stands in it. Check that record."
            for record in records
            if record.citation.status == "referenced"
        ]
        warnings = [
            *(problem.reason for problem in failed),
            *dict.fromkeys(unseen),
            *tally.warnings,
        ]
        return Extraction(records=records, failed=failed, warnings=warnings, usage=tally.usage)

    def _read_all(
        self, budget: Budget, passages: Sequence[Passage]
    ) -> Run[list[Sequence[Record[T] | Problem]]]:
        # A repair shows the model its own reply, and the records may be as long as their text.
        reply_room = budget.model.reply_room
        spare = max(min(reply_room, budget.room // 4), budget.room - 4 * reply_room)
        calls = budget.calls(self._prompt, budget.sized(self._prompt, passages, spare), spare)
        return together((self._read(budget, call) for call in calls), self._concurrency)

    def _read(self, budget: Budget, call: Sequence[Passage]) -> Run[Sequence[Record[T] | Problem]]:
        reply = yield from budget.ask(self._prompt, call)
        prompt = budget.fill(self._prompt, call)
        try:
            found = yield from self._parser.repairing(
                reply, prompt, budget.model, repairs=self._repairs
            )
        except (ParseError, ContextWindowError) as error:
            return [Problem(call[0].hit.source, f"No records came from {places(call)}. {error}")]
        return [Record(value, _whereabouts(raw, call)) for value, raw in found]


class _RecordsParser(OutputParser[list[tuple[T, Any]]]):
    """Gives each record typed and as it was written. Servers enforce only an object at the root."""

    def __init__(self, shape: Shape[T]) -> None:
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
        return instruction(self.schema)

    def parse(self, text: str) -> list[tuple[T, Any]]:
        records = [record for value in json_values(text) for record in self._listed(value)]
        try:
            return [(self._shape.fit(record), record) for record in records]
        except ValueError as error:
            raise ParseError(f"A record does not fit the schema: {error}.", text) from error

    def _listed(self, value: Any) -> list[Any]:
        match value:
            case {"records": list(records), **rest} if not rest or "records" not in self._fields:
                return records
            case list():
                return value
        return [value]


def _whereabouts(record: Any, call: Sequence[Passage]) -> Citation:
    """The sentences that hold the most of the record's values. One that occurs once tells most."""
    values = list(_leaves(record))
    found = {p: [[*find_all(v, p.text, any_case=True)] for v in values] for p in call}
    passage = max(call, key=lambda p: sum(map(bool, found[p])))
    spans = [each[0] for each in found[passage] if len(each) == 1]
    if not (spans := spans or [each[0] for each in found[passage] if each]):
        return replace(cite(passage.hit, 0, len(passage.text)), status="referenced")
    start, end = min(start for start, _ in spans), max(end for _, end in spans)
    return replace(
        cite(passage.hit, *sentences_around(passage.text, start, end)), status="inferred"
    )


def _leaves(value: Any) -> Iterator[str]:
    match value:
        case Mapping() | list():
            for item in value.values() if isinstance(value, Mapping) else value:
                yield from _leaves(item)
        case str():
            yield value
        case int() | float() if not isinstance(value, bool):
            yield from {f"{value:g}", f"{value:,}", f"{value:.2f}", f"{value:,.2f}"}
