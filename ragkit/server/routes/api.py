"""These routes, under /api, answer questions and search."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field, field_validator

from ragkit.core.answers import Answer, Hit
from ragkit.core.runnable import Runnable
from ragkit.memory import History
from ragkit.retrievers.pipeline import Mode
from ragkit.server.config import ServerConfig
from ragkit.server.conversations import AnswerTable, ConversationStep, EachStep
from ragkit.server.responses import (
    EVENT_STREAM,
    STREAMING_RESPONSES,
    json_response,
    sse_response,
)
from ragkit.server.routes.events import format_events
from ragkit.server.runner import StepRunner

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
    standalone: bool = Field(False, description="Whether to ask without the earlier turns.")
    use_model: bool | None = Field(
        None, description="Whether the language model may answer. Default: as the server started."
    )


class SearchRequest(_SearchArguments):
    query: _NonBlank = Field(examples=["lost computer"])
    diversity: _Fraction | None = Field(None, description="Trades score for variety.")
    min_score: float | None = Field(None, description="Leaves out lower scores.")


@dataclass(frozen=True)
class SearchResult:
    """The best passages, best first."""

    hits: list[Hit]


def create_router(config: ServerConfig, runner: StepRunner, history: History) -> APIRouter:
    """Create the routes /api/ask, /api/ask-each and /api/search."""
    router = APIRouter(prefix="/api")

    async def respond(step: Runnable[str, Any], body: EachRequest, request: Request) -> Response:
        stream = body.stream
        if stream is None:
            stream = request.headers.get("accept", "").startswith(EVENT_STREAM)
        if stream:
            events = runner.events(step, body.question, request)
            return await sse_response(format_events(events), "error")
        return json_response(await runner.invoke(step, body.question, request))

    @router.post("/ask", response_model=Answer, responses=STREAMING_RESPONSES)
    async def ask(body: AskRequest, request: Request) -> Response:
        """Answer a question, with checked citations, or say that the documents don't.

        With `stream`, the events are `retrieved` (query, hits), `text` (text) and `retrying`
        (reason, seconds). The last is `answer`, with the whole answer, or `error`.
        """
        qa = config.qa(exact=body.as_typed, use_model=body.use_model, **body.search_arguments())
        if not body.session:
            return await respond(qa, body, request)
        session = history.session(body.session)
        alone = body.standalone or body.as_typed
        step = ConversationStep(qa, session, body.where, body.follow_up, alone, body.use_model)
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
