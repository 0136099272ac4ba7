"""These routes, under /api, answer questions, search, and report the index's status."""

from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ragkit.core.answers import Answer, Hit
from ragkit.core.events import BestEvidence, Event, Finished, Retrieved, Retrying, TextDelta
from ragkit.core.runnable import Runnable
from ragkit.indexes.reports import Progress, Status
from ragkit.inference import hub
from ragkit.memory import History
from ragkit.retrievers.pipeline import Mode
from ragkit.server.config import ServerConfig
from ragkit.server.conversations import AnswerTable, ConversationStep, DocumentAnswer, EachStep
from ragkit.server.responses import (
    EVENT_STREAM,
    KEEP_ALIVE,
    STREAMING_RESPONSES,
    format_sse,
    json_response,
    sse_response,
)
from ragkit.server.runner import Heartbeat, StepRunner
from ragkit.server.watcher import BackgroundWork

_MAX_HITS = 100
_MAX_FILTER_DEPTH = 32
_NonBlank = Annotated[str, Field(pattern=r"\S")]
_Fraction = Annotated[float, Field(ge=0, le=1)]


class _SearchArguments(BaseModel):
    """These are the search arguments that every request takes."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    k: Annotated[int, Field(ge=1, le=_MAX_HITS)] | None = Field(
        None, description="How many passages to find. Default: the server's."
    )
    mode: Mode | None = Field(None, description="How to search. Default: the server's.")
    rerank: bool | None = Field(
        None, description="Whether a cross-encoder reorders the hits. Default: the server's."
    )
    where: dict[str, Any] | None = Field(
        None, description='A filter on source and metadata, such as {"year": {"$gte": 2020}}.'
    )

    def search_arguments(self) -> dict[str, Any]:
        return self.model_dump(include=set(_SearchArguments.model_fields), exclude_none=True)

    @field_validator("where")
    @classmethod
    def _limit_depth(cls, where: object) -> object:
        """Refuse a filter that is nested deep enough to overflow the stack."""
        level: list[Any] = [where]
        for _ in range(_MAX_FILTER_DEPTH):
            children: list[Any] = []
            for node in level:
                children += node.values() if isinstance(node, dict) else node or ()
            level = [child for child in children if isinstance(child, dict | list)]
        if level:
            raise ValueError(f"it is nested over {_MAX_FILTER_DEPTH} deep")
        return where


class EachRequest(_SearchArguments):
    question: _NonBlank = Field(examples=["How long is parental leave?"])
    session: Annotated[str, Field(min_length=1, max_length=200)] | None = Field(
        None, description="A name of your choosing. Questions under one name are one conversation."
    )
    stream: bool | None = Field(
        None, description="Whether to reply in server-sent events. Default: as `Accept` says."
    )


class AskRequest(EachRequest):
    follow_up: bool = Field(
        False, description="Whether the session has earlier turns. A warning says if they are gone."
    )
    as_typed: bool = Field(
        False, description="Whether to ask without the earlier turns, and with no typo corrected."
    )


class SearchRequest(_SearchArguments):
    query: _NonBlank = Field(examples=["lost computer"])
    diversity: _Fraction | None = Field(None, description="Trades score for variety.")
    min_score: float | None = Field(None, description="Leaves out lower scores.")


@dataclass(frozen=True)
class SearchResult:
    """The best passages, best first."""

    hits: list[Hit]


@dataclass(frozen=True, kw_only=True)
class ServerStatus(Status):
    """What the index holds and lacks. `progress` is null while no sync has work to do.

    `downloading` names a model that is on its way. `max_upload_mb` is null without uploads.
    """

    progress: Progress | None
    sync_error: str | None
    model: str | None
    loading_models: bool
    downloading: str | None
    folder: str | None
    max_upload_mb: int | None


def create_router(config: ServerConfig, runner: StepRunner, history: History) -> APIRouter:
    """Create the routes /api/ask, /api/ask-each and /api/search."""
    router = APIRouter(prefix="/api")

    async def respond(step: Runnable[str, Any], body: EachRequest, request: Request) -> Response:
        stream = body.stream
        if stream is None:
            stream = request.headers.get("accept", "").startswith(EVENT_STREAM)
        if stream:
            events = runner.events(step, body.question, request)
            return await sse_response(_format_events(events), "error")
        return json_response(await runner.invoke(step, body.question, request))

    @router.post("/ask", response_model=Answer, responses=STREAMING_RESPONSES)
    async def ask(body: AskRequest, request: Request) -> Response:
        """Answer a question, with checked citations, or say that the documents don't.

        With `stream`, the events are `retrieved` (query, hits), `text` (text) and `retrying`
        (reason, seconds). The last is `answer`, with the whole answer, or `error`.
        """
        qa = config.qa(exact=body.as_typed, **body.search_arguments())
        if not body.session:
            return await respond(qa, body, request)
        session = history.session(body.session)
        step = ConversationStep(qa, session, body.where, body.follow_up, body.as_typed)
        return await respond(step, body, request)

    @router.post("/ask-each", response_model=AnswerTable, responses=STREAMING_RESPONSES)
    async def ask_each(body: EachRequest, request: Request) -> Response:
        """Put a question to each document that passes `where`, by itself.

        With `stream`, there is a `row` event for each. The last is `table`, or `error`.
        """
        options = {**config.search_defaults, **body.search_arguments(), "chain": config.chain}
        session = history.session(body.session) if body.session else None
        return await respond(EachStep(config.library, options, session), body, request)

    @router.post("/search", response_model=SearchResult)
    async def search(body: SearchRequest, request: Request) -> Response:
        """Find the best passages. Each must hold any "phrase in quotes"."""
        retriever = config.retriever(**body.model_dump(exclude={"query"}, exclude_none=True))
        return json_response(SearchResult(await runner.invoke(retriever, body.query, request)))

    return router


def create_status_router(
    config: ServerConfig, background: BackgroundWork, folder: Path | None, max_upload_mb: int | None
) -> APIRouter:
    """Create the route /api/status, which does not queue behind the questions."""
    router, watcher = APIRouter(prefix="/api"), background.watcher

    @router.get("/status", response_model=ServerStatus)
    def status() -> Response:
        """Report what the index holds, how far the sync is, and which files it lacks and why."""
        state = ServerStatus(
            progress=watcher.progress if watcher else None,  # first, so that no count is older
            sync_error=watcher.error if watcher else None,
            model=config.chain.model.name if config.chain else None,
            loading_models=background.is_loading_models,
            downloading=next(iter(hub.downloads), None),
            folder=folder.name if folder else None,
            max_upload_mb=max_upload_mb,
            **vars(config.library.status()),
        )
        return json_response(state)

    return router


async def _format_events(events: AsyncIterator[Event]) -> AsyncIterator[str]:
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
            case Finished(AnswerTable() as table):
                yield format_sse(asdict(table), "table")
            case Finished(answer):
                yield format_sse(asdict(answer), "answer")
            case Heartbeat():
                yield KEEP_ALIVE
