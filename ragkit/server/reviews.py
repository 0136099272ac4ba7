"""A review that the server keeps: its questions, its documents, and the cells that are filled.

It is a session of the chat history. Each message is either its whole outline or one cell, and a
later one takes the place of an earlier one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from starlette.exceptions import HTTPException

from ragkit.answering.review.cells import FailedAnswer
from ragkit.answering.review.table import Fields, answer_fields, empty_fields, lay_out
from ragkit.core.answers import Answer, Hit
from ragkit.core.events import Event, Run
from ragkit.core.listing import source_order
from ragkit.core.messages import Message
from ragkit.core.runnable import Runnable
from ragkit.indexes.sync.executor import iter_records
from ragkit.library import Library
from ragkit.memory import History
from ragkit.server.config import ServerConfig
from ragkit.server.stored_answers import Json, PassageLookup, to_answer, to_stored

CellState = Literal["sure", "unsure", "not found", "failed"]
_Key = tuple[str, str]  # a source and a question

_OUTLINE, _CELL = "ragkit review", "ragkit cell"  # the keys in a message's `provider_data`


@dataclass(frozen=True)
class Cell(Event):
    """What one document answers to one question.

    If it is `not found`, the answer's one hit is the nearest passage. `had_model` tells whether a
    language model was at hand.
    """

    source: str
    question: str
    state: CellState
    had_model: bool
    answer: Answer


@dataclass(frozen=True)
class ReviewRow:
    """A document's cells, with null for each that is still to be asked.

    A document that was chosen, and is no longer in the index, `is_gone`.
    """

    source: str
    cells: list[Cell | None]
    is_gone: bool


@dataclass(frozen=True)
class ReviewTable:
    """A review's columns and rows. `sources` is null if it is of all documents."""

    questions: list[str]
    sources: list[str] | None
    rows: list[ReviewRow]


@dataclass(frozen=True)
class StoredReview:
    """The review in one session. A cell counts only while its document is as it was when asked."""

    session: History
    library: Library

    def outline(self, questions: Sequence[str], sources: Sequence[str] | None) -> None:
        """Set the columns and the rows. The cells that are filled stay so."""
        self.library._require_questions(questions)
        chosen = None if sources is None else list(dict.fromkeys(sources))
        self._append(_OUTLINE, {"questions": list(dict.fromkeys(questions)), "sources": chosen})

    def read(self) -> ReviewTable:
        outline, stored = self._replay()
        hashes, lookup = self.content_hashes(outline["sources"]), PassageLookup(self.library)

        def cell_of(source: str, question: str) -> Cell | None:
            found = stored.get((source, question))
            if found is None or found["content_hash"] != hashes.get(source):
                return None
            answer = to_answer(lookup.restore(found["answer"]))
            return Cell(source, question, found["state"], found["had_model"], answer)

        questions, chosen = outline["questions"], outline["sources"]
        rows = [
            ReviewRow(source, [cell_of(source, it) for it in questions], source not in hashes)
            for source in (sorted(hashes, key=source_order) if chosen is None else chosen)
        ]
        return ReviewTable(questions, chosen, rows)

    def store(self, cell: Cell, content_hash: str) -> None:
        """Keep a cell, unless the review has been deleted meanwhile."""
        self._require_outline(self.session._tail(1).messages)
        stored = {**vars(cell), "answer": to_stored(asdict(cell.answer))}
        self._append(_CELL, {**stored, "content_hash": content_hash})

    def content_hashes(self, sources: Sequence[str] | None) -> dict[str, str]:
        """Return the hash of the text of each of these documents that can answer, or of all."""
        present = set(self.library._follower.sources(None)) - self.library._follower.failed()
        with self.library._index.store.read() as snapshot:
            records = iter_records(snapshot, present.intersection(sources or present))
            return {record.source: record.content_hash for record in records}

    def _replay(self) -> tuple[Json, dict[_Key, Json]]:
        entries = [message.provider_data for message in self.session.messages]
        outlines = [it[_OUTLINE] for it in entries if _OUTLINE in it]
        self._require_outline(outlines)
        cells = (it[_CELL] for it in entries if _CELL in it)
        return outlines[-1], {(cell["source"], cell["question"]): cell for cell in cells}

    def _append(self, key: str, entry: Json) -> None:
        self.session.append([Message("assistant", "", provider_data={key: entry})])

    @staticmethod
    def _require_outline(found: Sequence[object]) -> None:
        if not found:
            raise HTTPException(404, "The server has no such review. It may be deleted.")


@dataclass(frozen=True)
class FillStep(Runnable[StoredReview, None]):
    """The step that asks a review's open cells, row by row, and stores and yields each.

    With `use_model`, a cell that is not sure and has had no model is open too.
    """

    config: ServerConfig
    use_model: bool | None
    source: str | None
    question: str | None

    def run(self, review: StoredReview, /) -> Run[None]:
        chain, table = self.config.chain_for(self.use_model), review.read()
        hashes, cells = review.content_hashes(table.sources), list(self._open_cells(table))
        options: dict[str, Any] = {"rewrite": None, **self.config.search_defaults}
        asker = review.library._cell_asker(None, chain, verbose=self.config.verbose, **options)
        answers = asker.ask(self._with_vectors(cells))
        for (source, question), answer in zip(cells, answers, strict=True):
            nearest: list[Hit] = answer.hits[:1] if answer.abstained else []
            cell = Cell(
                source, question, _state_of(answer), bool(chain), replace(answer, hits=nearest)
            )
            review.store(cell, hashes.get(source, ""))
            yield cell

    def _with_vectors(self, cells: Sequence[_Key]) -> Iterator[_Key]:
        """Embed each document before its turn, since a cell is kept and the sync may be behind."""
        for source, question in cells:
            if self.config.search_defaults["mode"] != "keyword":
                self.config.library.scoped({"source": source})._follower.embed_some()
            yield source, question

    def _open_cells(self, table: ReviewTable) -> Iterator[_Key]:
        for row in table.rows:
            for question, cell in zip(table.questions, row.cells, strict=True):
                is_meant = self.source in (None, row.source) and self.question in (None, question)
                if is_meant and not row.is_gone and self._is_open(cell):
                    yield row.source, question

    def _is_open(self, cell: Cell | None) -> bool:
        if cell is None or cell.state == "failed":
            return True
        return bool(self.use_model) and cell.state != "sure" and not cell.had_model


def to_spreadsheet(table: ReviewTable) -> list[list[str]]:
    """Lay a review out as `Review.save` does. An empty cell has the reason as its status."""

    def fields_of(cell: Cell | None, row: ReviewRow) -> Fields:
        if cell is None:
            return empty_fields("document gone" if row.is_gone else "not asked")
        return answer_fields(cell.answer) | ({"status": "failed"} if cell.state == "failed" else {})

    rows = ((row.source, [fields_of(cell, row) for cell in row.cells]) for row in table.rows)
    return lay_out(table.questions, rows)


def _state_of(answer: Answer) -> CellState:
    if isinstance(answer, FailedAnswer):
        return "failed"
    if answer.abstained:
        return "not found"
    return "sure" if answer.confident else "unsure"
