"""Replies in server-sent events. They are ASCII, so no text can break a line or a codec."""

import json
from collections.abc import AsyncIterator
from dataclasses import asdict
from typing import Any

from fastapi import Response
from fastapi.responses import StreamingResponse

from ragkit.server.errors import explain

EVENT_STREAM = "text/event-stream"
KEEP_ALIVE = ": waiting\n\n"
OR_EVENTS: dict[int | str, dict[str, Any]] = {  # for the OpenAPI document
    200: {"content": {EVENT_STREAM: {"schema": {"type": "string"}}}}
}
_UNBUFFERED = {"X-Accel-Buffering": "no"}  # asks a proxy to pass each event on as it comes


def server_sent(data: object, name: str = "") -> str:
    return f"event: {name}\n" * bool(name) + f"data: {json.dumps(data)}\n\n"


async def event_response(events: AsyncIterator[str], error_name: str = "") -> Response:
    """Waits for the first event, so a failure before it has its status. A later one is an event."""
    first = await anext(events)

    async def body() -> AsyncIterator[str]:
        yield first
        try:
            async for event in events:
                yield event
        except Exception as error:
            yield server_sent(asdict(explain(error)[1]), error_name)

    return StreamingResponse(body(), headers=_UNBUFFERED, media_type=EVENT_STREAM)
