"""This module writes the server's replies: JSON, errors and server-sent events.

All of them are ASCII, so no document's text can break a codec, or a line of an event.
"""

import json
from collections.abc import AsyncIterator, Mapping
from dataclasses import asdict
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from ragkit.core.spreadsheets import FORMATS, Rows, format_spreadsheet
from ragkit.server.errors import describe_error

EVENT_STREAM = "text/event-stream"
KEEP_ALIVE = ": waiting\n\n"
STREAMING_RESPONSES: dict[int | str, dict[str, Any]] = {  # for the OpenAPI document
    200: {"content": {EVENT_STREAM: {"schema": {"type": "string"}}}}
}
SPREADSHEET_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"content": {media_type: {} for media_type in FORMATS.values()}}
}
_NO_BUFFERING = {"X-Accel-Buffering": "no"}  # asks a proxy to pass each event on as it comes


def json_response(
    value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """Return a reply whose body is a dataclass, as JSON."""
    return Response(json.dumps(asdict(value)), status, headers, "application/json")


def spreadsheet_response(extension: str, title: str, rows: Rows) -> Response:
    """Return a reply whose body is a file of a header and its rows."""
    headers = {"Content-Disposition": f'attachment; filename="{title.lower()}.{extension}"'}
    return Response(format_spreadsheet(extension, title, rows), 200, headers, FORMATS[extension])


def error_response(error: Exception) -> Response:
    """Return the reply for an error, with the headers that the error carries."""
    status, body = describe_error(error)
    return json_response(body, status, getattr(error, "headers", None))


async def handle_error(request: Request, error: Exception) -> Response:
    """Reply to an error from a route, or from the router where no route matches."""
    # Starlette's router raises a plain HTTPException, with only the status's phrase as its detail.
    if isinstance(error, HTTPException) and error.detail == HTTPStatus(error.status_code).phrase:
        route = f"{request.method} {request.url.path}"
        allowed = (error.headers or {}).get("Allow")
        hint = f" Use {allowed}." if allowed else ""
        detail = f"This server has no {route}.{hint} /docs lists its routes."
        error = HTTPException(error.status_code, detail, error.headers)
    return error_response(error)


def format_sse(data: object, event: str = "") -> str:
    """Format a value as one server-sent event, which has a name if `event` gives one."""
    name_line = f"event: {event}\n" if event else ""
    return f"{name_line}data: {json.dumps(data)}\n\n"


async def sse_response(events: AsyncIterator[str], error_event: str = "") -> Response:
    """Return a reply that streams formatted events.

    It waits for the first event, so that a failure before it gets its HTTP status. A later failure
    is sent as an event named `error_event`.
    """
    first = await anext(events)

    async def stream() -> AsyncIterator[str]:
        yield first
        try:
            async for event in events:
                yield event
        except Exception as error:
            _, body = describe_error(error)
            yield format_sse(asdict(body), error_event)

    return StreamingResponse(stream(), headers=_NO_BUFFERING, media_type=EVENT_STREAM)
