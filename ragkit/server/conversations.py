"""A conversation with the server is a session of a chat history, with its answers' evidence."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from ragkit.core.answers import Answer
from ragkit.core.errors import StoreError
from ragkit.core.events import Event, Retrieved, Run
from ragkit.core.messages import Message
from ragkit.core.runnable import Runnable
from ragkit.core.runs import map_events
from ragkit.core.spreadsheets import format_csv
from ragkit.core.turns import TurnInput
from ragkit.library import Library
from ragkit.memory import History
from ragkit.memory.location import history_of_index
from ragkit.server.sessions import MAX_MESSAGES, RecentHistory, trim_history
from ragkit.server.stored_answers import Json, PassageLookup, to_stored

_EVIDENCE = "ragkit"  # the key of an exchange in its reply's `provider_data`
_REFERS = '"references": ['  # in the JSON of a reply that is stored by `to_stored`
_MAX_REVIEWS_IN_MEMORY = 50
_CONTEXT_GONE = (
    "The server no longer has the earlier part of this conversation, so this question was "
    "answered by itself."
)

log = logging.getLogger("ragkit")


@dataclass(frozen=True)
class DocumentAnswer(Event):
    """What one document answers by itself."""

    source: str
    answer: Answer


@dataclass(frozen=True)
class AnswerTable:
    """What each document answers by itself. `csv` is the same table, for a spreadsheet."""

    rows: list[DocumentAnswer]
    csv: str


@dataclass(frozen=True)
class Exchange:
    """A question with its `answer`, or with its `table` if it was put to each document.

    `query` is what was searched for. `where` and `use_model` are the request's.
    """

    question: str
    query: str
    where: dict[str, Any] | None
    answer: Answer | None = None
    table: AnswerTable | None = None
    use_model: bool | None = None


def open_history(library: Library, *, is_stored: bool) -> History:
    """Open the sessions of this server, apart from `ragkit chat`'s and from another scope's."""
    if not is_stored:
        return RecentHistory()
    scope = json.dumps(library._scope, sort_keys=True, default=str)
    try:
        history = history_of_index(library._location).session(user=f"ragkit serve {scope}")
        history.append([])  # This fails if the index is read-only.
        history._rewrite(_migrate, having=f'"provider_data": {{"{_EVIDENCE}": ', lacking=_REFERS)
    except StoreError as error:
        log.warning("Conversations will last only until the server stops. %s", error)
        return RecentHistory()
    return history


def open_reviews(conversations: History) -> History:
    """Open the reviews of this server, which are kept where its conversations are."""
    if isinstance(conversations, RecentHistory):
        return RecentHistory(_MAX_REVIEWS_IN_MEMORY, trim=list)
    return conversations.session(user=f"{conversations.user} reviews")


def _migrate(message: Message) -> Message:
    """Convert a reply that holds its passages' text, as those of version 0.1 do."""
    exchange = _map_answers(
        message.provider_data[_EVIDENCE], lambda it: it if "references" in it else to_stored(it)
    )
    return replace(message, provider_data={_EVIDENCE: exchange})


def read_exchanges(session: History, library: Library) -> list[Json]:
    """Return a session's exchanges as JSON values, oldest first."""
    lookup = PassageLookup(library)
    replies = (_migrate(it) for it in session.messages if _EVIDENCE in it.provider_data)
    return [_map_answers(reply.provider_data[_EVIDENCE], lookup.restore) for reply in replies]


def _map_answers(exchange: Json, convert: Callable[[Json], Json]) -> Json:
    """Return an exchange with its answer converted, or with each answer of its table."""
    if table := exchange["table"]:
        rows = [{**row, "answer": convert(row["answer"])} for row in table["rows"]]
        return {**exchange, "table": {**table, "rows": rows}}
    return {**exchange, "answer": convert(exchange["answer"])}


@dataclass(frozen=True)
class ConversationStep(Runnable[str, Answer]):
    """This step answers a question in the light of a session's newest turns, and stores it."""

    qa: Runnable[TurnInput, Answer]
    session: History
    where: dict[str, Any] | None
    is_follow_up: bool
    is_standalone: bool
    use_model: bool | None

    def run(self, question: str, /) -> Run[Answer]:
        newest = () if self.is_standalone else self.session._tail(MAX_MESSAGES).messages
        earlier, query = trim_history([Message(it.role, it.text) for it in newest]), question

        def note_query(event: Event) -> Iterator[Event]:
            nonlocal query
            if isinstance(event, Retrieved):
                query = event.query
            yield event

        run = self.qa.run({"input": question, "history": earlier})
        answer = yield from map_events(run, note_query)
        if self.is_follow_up and not (newest or self.is_standalone):
            answer = replace(answer, warnings=[_CONTEXT_GONE, *answer.warnings])
        exchange = Exchange(question, query, self.where, answer, use_model=self.use_model)
        _store(self.session, exchange, answer.text)
        return answer


@dataclass(frozen=True)
class EachStep(Runnable[str, AnswerTable]):
    """This step puts a question to each document, with a `DocumentAnswer` event for each."""

    library: Library
    options: Mapping[str, Any]
    session: History | None

    def run(self, question: str, /) -> Run[AnswerTable]:
        rows, review = [], self.library.ask_each(question, **self.options)
        for source, answer in review:
            rows.append(DocumentAnswer(source, replace(answer, hits=[])))
            yield rows[-1]
        table = AnswerTable(rows, format_csv(review._table()))
        if self.session:
            text = "\n".join(f"{row.source}: {row.answer.text}" for row in rows)
            exchange = Exchange(question, question, self.options.get("where"), table=table)
            _store(self.session, exchange, text)
        return table


def _store(session: History, exchange: Exchange, text: str) -> None:
    stored = _map_answers(asdict(exchange), to_stored)
    reply = Message("assistant", text, provider_data={_EVIDENCE: stored})
    session.append([Message("user", exchange.question), reply])
