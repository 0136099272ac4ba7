"""These routes, under /api/sessions, read and delete one conversation. None lists them."""

from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from ragkit.library import Library
from ragkit.memory import History
from ragkit.server.conversations import Exchange, read_exchanges
from ragkit.server.responses import json_response


@dataclass(frozen=True)
class Conversation:
    """A conversation's exchanges, oldest first."""

    exchanges: list[Exchange]


def create_router(history: History, library: Library) -> APIRouter:
    router = APIRouter(prefix="/api/sessions")

    @router.get("/{name:path}", response_model=Conversation)
    def get_session(name: str) -> Response:
        """Return a conversation's questions, with their answers and citations."""
        exchanges: list[Any] = read_exchanges(history.session(name), library)
        if not exchanges:
            raise HTTPException(404, "The server has no such conversation. It may be deleted.")
        return json_response(Conversation(exchanges))

    @router.delete("/{name:path}", status_code=204)
    def delete_session(name: str) -> None:
        """Delete a conversation, if there is one of this name."""
        history.session(name).clear()

    return router
