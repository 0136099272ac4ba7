"""The server-sent events of the routes under /api."""

from collections.abc import AsyncIterator
from dataclasses import asdict

from ragkit.core.events import BestEvidence, Event, Finished, Retrieved, Retrying, TextDelta
from ragkit.server.conversations import AnswerTable, DocumentAnswer
from ragkit.server.responses import KEEP_ALIVE, format_sse
from ragkit.server.reviews import Cell
from ragkit.server.runner import Heartbeat


async def format_events(events: AsyncIterator[Event]) -> AsyncIterator[str]:
    """Format the events that a client can use as server-sent events, and drop the rest."""
    async for event in events:
        match event:
            case Retrieved():
                yield format_sse(asdict(event), "retrieved")
            case BestEvidence():
                yield format_sse(asdict(event), "evidence")
            case TextDelta():
                yield format_sse(asdict(event), "text")
            case Retrying():
                yield format_sse(asdict(event), "retrying")
            case DocumentAnswer():
                yield format_sse(asdict(event), "row")
            case Cell():
                yield format_sse(asdict(event), "cell")
            case Finished(None):
                yield format_sse({}, "done")
            case Finished(AnswerTable() as table):
                yield format_sse(asdict(table), "table")
            case Finished(answer):
                yield format_sse(asdict(answer), "answer")
            case Heartbeat():
                yield KEEP_ALIVE
