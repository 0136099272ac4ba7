"""Gives every failure one shape, which is OpenAI's, and a fitting status."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Literal

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ragkit.core.errors import ConfigError, LimitError, ModelError, ParseError, RagkitError
from ragkit.server.routes.wire import json_response

log = logging.getLogger("ragkit")

FORESEEN = (HTTPException, RequestValidationError, RagkitError)

_STATUSES = (
    (LimitError, 413),
    (ConfigError, 400),
    (ModelError, 502),
    (ParseError, 502),
    (RagkitError, 503),
)
_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "too_slow",
    413: "too_large",
    415: "not_json",
    429: "busy",
    500: "internal",
    502: "model_failed",
    503: "unavailable",
}
_PLAINER = {"extra_forbidden": "No such field", "string_pattern_mismatch": "It is blank"}


@dataclass(frozen=True)
class Error:
    """`message` names the cause and the remedy. `param` is the field at fault, if one is."""

    message: str
    type: Literal["invalid_request_error", "server_error"]
    code: str
    param: str | None = None


@dataclass(frozen=True)
class Failure:
    """The body of every reply whose status is 400 or more."""

    error: Error


def failure_response(error: Exception) -> Response:
    status, failure = explain(error)
    headers: Mapping[str, str] | None = getattr(error, "headers", None)
    return json_response(failure, status, headers)


async def handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException) and error.detail == HTTPStatus(error.status_code).phrase:
        asked = f"{request.method} {request.url.path}"
        allowed = (error.headers or {}).get("Allow")
        instead = f" Use {allowed}." if allowed else ""
        detail = f"This server has no {asked}.{instead} /docs lists its routes."
        error = HTTPException(error.status_code, detail, error.headers)
    return failure_response(error)


def explain(error: Exception) -> tuple[int, Failure]:
    """The status and the body. What nobody foresaw is told to the log alone."""
    param = None
    if isinstance(error, HTTPException):
        status, message = error.status_code, str(error.detail)
    elif isinstance(error, ClientDisconnect):
        status, message = 400, "The client left before the reply."
    elif isinstance(error, RequestValidationError):
        status, (message, param) = 400, _first_fault(error)
    elif isinstance(error, RagkitError):
        status = next(status for kind, status in _STATUSES if isinstance(error, kind))
        message = str(error)
    else:
        log.error("A request failed. %s: %s", type(error).__name__, error, exc_info=error)
        status, message = 500, "The server failed at this request. Its log says why."
    code = _CODES.get(status) or _CODES[status // 100 * 100]
    kind: Literal["invalid_request_error", "server_error"] = (
        "invalid_request_error" if status < 500 else "server_error"
    )
    return status, Failure(Error(message, kind, code, param))


def _first_fault(error: RequestValidationError) -> tuple[str, str | None]:
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']}.", None
    param = ".".join(map(str, fault["loc"][1:]))[:100] or None
    problem = _PLAINER.get(fault["type"], fault["msg"])
    return f"{param or 'The body'}: {problem}. /docs describes each request.", param
