"""The routes under /api/result, which give the whole result of an answer's query, and its rows."""

from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ragkit.core.answers import QueryResult
from ragkit.core.runnable import Runnable
from ragkit.library import Library
from ragkit.server.responses import SPREADSHEET_RESPONSES, json_response, spreadsheet_response
from ragkit.server.runner import StepRunner
from ragkit.tables.engine import Database
from ragkit.tables.used_rows import UsedRows, list_used_rows


class _ResultRequest(BaseModel):
    """The fields that name a result: an answer's `query` and `table`, and its request's `where`."""

    model_config = ConfigDict(extra="forbid")

    query: str
    table: QueryResult
    where: dict[str, Any] | None = None


class RowsRequest(_ResultRequest):
    group: int | None = Field(
        None, ge=0, description="A row of a grouped `table`, from 0, to have only its rows."
    )
    offset: int = Field(0, ge=0)
    limit: int = Field(50, ge=1, le=500)


class DownloadRequest(_ResultRequest):
    format: Literal["csv", "xlsx"] = "csv"


def create_router(library: Library, runner: StepRunner) -> APIRouter:
    """Create the routes. Their queries queue with the questions."""
    router = APIRouter(prefix="/api/result")

    def open_database(body: _ResultRequest) -> Database:
        """Return the query's tables, unless they would now give another answer."""
        database = library._catalog(body.where).database_for(body.query)
        now = database.query(body.query, len(body.table.rows)) if database.tables else None
        if not now or (now.rows, now.truncated) != (body.table.rows, body.table.truncated):
            raise HTTPException(410, "The table has changed since this answer. Ask again.")
        if len(now.columns) != len(body.table.columns):
            raise HTTPException(400, "table.columns does not fit the query. Send the answer's.")
        return database

    def find_rows(body: RowsRequest) -> UsedRows:
        if body.group is not None and body.group >= len(body.table.rows):
            raise HTTPException(400, f"The table has no row {body.group}. They count from 0.")
        group = None if body.group is None else body.table.rows[body.group]
        page = slice(body.offset, body.offset + body.limit)
        return list_used_rows(body.query, open_database(body), group, page)

    def write_file(body: DownloadRequest) -> Response:
        whole = open_database(body).query(body.query)
        if whole.truncated:
            raise HTTPException(413, f"The result has over {len(whole.rows):,} rows. Narrow it.")
        return spreadsheet_response(body.format, "Result", [body.table.columns, *whole.rows])

    @router.post("/rows", response_model=UsedRows)
    async def used_rows(body: RowsRequest, request: Request) -> Response:
        """List the rows that an answer's query used, a page at a time."""
        return json_response(await runner.invoke(Runnable.of(find_rows), body, request))

    @router.post("/download", response_class=Response, responses=SPREADSHEET_RESPONSES)
    async def download_result(body: DownloadRequest, request: Request) -> Response:
        """Give every row of an answer's result, as CSV or XLSX."""
        return await runner.invoke(Runnable.of(write_file), body, request)

    return router
