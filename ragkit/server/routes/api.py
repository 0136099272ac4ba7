"""The routes under /api: ask, search and status."""

from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ragkit.core.answers import Answer, Hit
from ragkit.core.events import Event, Finished, Retrieved, Retrying, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.indexes.reports import Progress, Status
from ragkit.memory import Session
from ragkit.retrievers.pipeline import Mode
from ragkit.server.config import ServerConfig
from ragkit.server.responses import (
    EVENT_STREAM,
    KEEP_ALIVE,
    OR_EVENTS,
    event_response,
    server_sent,
)
from ragkit.server.routes.wire import json_response
from ragkit.server.runner import Silence, Work
from ragkit.server.sessions import RecentHistory
from ragkit.server.watcher import Follower

_MOST_HITS = 100
_DEEPEST_FILTER = 32
_Words = Annotated[str, Field(pattern=r"\S")]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Searching(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    k: Annotated[int, Field(ge=1, le=_MOST_HITS)] | None = Field(
        None, description="How many passages to find. Default: the server's."
    )
    mode: Mode | None = Field(None, description="How to search. Default: the server's.")
    rerank: bool | None = Field(
        None, description="Whether a cross-encoder reorders the hits. Default: the server's."
    )
    where: dict[str, Any] | None = Field(
        None, description='A filter on source and metadata, such as {"year": {"$gte": 2020}}.'
    )

    @field_validator("where")
    @classmethod
    def _shallow(cls, where: object) -> object:
        level: list[Any] = [where]
        for _ in range(_DEEPEST_FILTER):
            lists = (it.values() if isinstance(it, dict) else it for it in level)
            level = [inner for it in lists for inner in it or () if isinstance(inner, dict | list)]
        if level:
            raise ValueError(f"it is nested over {_DEEPEST_FILTER} deep")
        return where


class AskRequest(_Searching):
    question: _Words = Field(examples=["How long is parental leave?"])
    session: Annotated[str, Field(min_length=1, max_length=200)] | None = Field(
        None, description="A name of your choosing. Questions under one name are one conversation."
    )
    stream: bool | None = Field(
        None, description="Whether to reply in server-sent events. Default: as `Accept` says."
    )


class SearchRequest(_Searching):
    query: _Words = Field(examples=["lost computer"])
    diversity: _Share | None = Field(None, description="Trades score for variety.")
    min_score: float | None = Field(None, description="Leaves out lower scores.")


@dataclass(frozen=True)
class SearchResult:
    """The best passages, best first."""

    hits: list[Hit]


@dataclass(frozen=True, kw_only=True)
class ServerStatus(Status):
    """What the index holds and lacks. `progress` is null while no sync has work to do."""

    progress: Progress | None
    sync_error: str | None
    model: str | None


def router(served: ServerConfig, work: Work) -> APIRouter:
    routes, history = APIRouter(prefix="/api"), RecentHistory()

    @routes.post("/ask", response_model=Answer, responses=OR_EVENTS)
    async def ask(body: AskRequest, request: Request) -> Response:
        """Answer a question, with checked citations, or say that the documents don't.

        With `stream`, the events are `retrieved` (query, hits), `text` (text) and `retrying`
        (reason, seconds). The last is `answer`, with the whole answer, or `error`.
        """
        qa = served.qa(**body.model_dump(include=set(_Searching.model_fields), exclude_none=True))
        step: Runnable[str, Answer] = (
            Session(qa, history=history, id=body.session) if body.session else qa
        )
        prefers_events = request.headers.get("accept", "").startswith(EVENT_STREAM)
        if prefers_events if body.stream is None else body.stream:
            events = work.events(step, body.question, request)
            return await event_response(_streamed(events), "error")
        return json_response(await work.result(step, body.question, request))

    @routes.post("/search", response_model=SearchResult)
    async def search(body: SearchRequest, request: Request) -> Response:
        """Find the best passages. Each must hold any "phrase in quotes"."""
        retriever = served.retriever(**body.model_dump(exclude={"query"}, exclude_none=True))
        return json_response(SearchResult(await work.result(retriever, body.query, request)))

    return routes


def status_router(served: ServerConfig, follower: Follower | None) -> APIRouter:
    routes = APIRouter(prefix="/api")

    @routes.get("/status", response_model=ServerStatus)
    def status() -> Response:
        """What the index holds, how far the sync is, and which files it lacks and why."""
        state = ServerStatus(
            progress=follower.progress if follower else None,  # first, so that no count is older
            sync_error=follower.error if follower else None,
            model=served.chain.model.name if served.chain else None,
            **vars(served.library.status()),
        )
        return json_response(state)

    return routes


async def _streamed(events: AsyncIterator[Event]) -> AsyncIterator[str]:
    async for event in events:
        match event:
            case Retrieved():
                yield server_sent(asdict(event), "retrieved")
            case TextDelta():
                yield server_sent(asdict(event), "text")
            case Retrying():
                yield server_sent(asdict(event), "retrying")
            case Finished(answer):
                yield server_sent(asdict(answer), "answer")
            case Silence():
                yield KEEP_ALIVE
