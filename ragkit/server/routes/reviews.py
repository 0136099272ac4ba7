"""The routes under /api/reviews, which keep a table of documents by questions. None lists them."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request, Response
from fastapi import Path as InPath
from pydantic import BaseModel, ConfigDict, Field

from ragkit.memory import History
from ragkit.server.config import ServerConfig
from ragkit.server.responses import (
    SPREADSHEET_RESPONSES,
    STREAMING_RESPONSES,
    json_response,
    spreadsheet_response,
    sse_response,
)
from ragkit.server.reviews import FillStep, ReviewTable, StoredReview, to_spreadsheet
from ragkit.server.routes.events import format_events
from ragkit.server.runner import RequestLimit, StepRunner

_MAX_QUESTIONS = 50


class ReviewRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    questions: list[Annotated[str, Field(pattern=r"\S")]] = Field(
        min_length=1, max_length=_MAX_QUESTIONS, description="The columns."
    )
    sources: list[str] | None = Field(
        None, min_length=1, description="The rows. Default: all documents, also those added later."
    )


class FillRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    use_model: bool | None = Field(
        None,
        description="With true, the model also tries the cells that code was not sure of. "
        "With false, code alone answers. Default: as the server was started.",
    )
    source: str | None = Field(None, description="Fills only this document's row.")
    question: str | None = Field(None, description="Fills only this question's column.")


def create_router(
    config: ServerConfig, runner: StepRunner, history: History, read_limit: RequestLimit
) -> APIRouter:
    router, limited = APIRouter(prefix="/api/reviews/{name}"), [Depends(read_limit.hold)]

    def open_review(name: Annotated[str, InPath(max_length=200)]) -> StoredReview:
        return StoredReview(history.session(name), config.library)

    opened = Depends(open_review)

    @router.put("", response_model=ReviewTable, dependencies=limited)
    def put_review(body: ReviewRequest, review: StoredReview = opened) -> Response:
        """Begin a review under a random name of your choosing, or change its columns or rows."""
        review.outline(body.questions, body.sources)
        return json_response(review.read())

    @router.get("", response_model=ReviewTable, dependencies=limited)
    def get_review(review: StoredReview = opened) -> Response:
        """Return a review. The cells of a document that has changed since are open again."""
        return json_response(review.read())

    @router.post("/fill", response_class=Response, responses=STREAMING_RESPONSES)
    async def fill_review(
        body: FillRequest, request: Request, review: StoredReview = opened
    ) -> Response:
        """Ask the open cells, with a `cell` event for each. The last event is `done`, or `error`.

        To stop, close the connection. Every cell that was sent is kept.
        """
        step = FillStep(config, body.use_model, body.source, body.question)
        return await sse_response(format_events(runner.events(step, review, request)), "error")

    @router.get(
        "/download", response_class=Response, responses=SPREADSHEET_RESPONSES, dependencies=limited
    )
    def download_review(
        format: Literal["csv", "xlsx"] = "csv", review: StoredReview = opened
    ) -> Response:
        """Give a review as CSV or XLSX, with the place and the words that each cell rests on."""
        return spreadsheet_response(format, "Review", to_spreadsheet(review.read()))

    @router.delete("", status_code=204, dependencies=limited)
    def delete_review(review: StoredReview = opened) -> None:
        """Delete a review, if there is one of this name."""
        review.session.clear()

    return router
