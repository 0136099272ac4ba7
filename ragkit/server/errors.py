"""This module maps every exception to an HTTP status and to an error body in OpenAI's shape."""

import logging
from dataclasses import dataclass
from typing import Literal

from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ragkit.core.errors import ConfigError, LimitError, ModelError, ParseError, RagkitError

log = logging.getLogger("ragkit")

EXPECTED_ERRORS = (HTTPException, RequestValidationError, RagkitError)

_ErrorType = Literal["invalid_request_error", "server_error"]

_STATUS_BY_ERROR = (  # the first that matches counts
    (LimitError, 413),
    (ConfigError, 400),
    (ModelError, 502),
    (ParseError, 502),
    (RagkitError, 503),
)
_CODE_BY_STATUS = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    408: "too_slow",
    409: "exists",
    410: "changed",
    413: "too_large",
    415: "not_json",
    429: "busy",
    500: "internal",
    502: "model_failed",
    503: "unavailable",
}
_VALIDATION_MESSAGES = {  # these replace pydantic's, which are obscure
    "extra_forbidden": "No such field",
    "string_pattern_mismatch": "It is blank",
}
_MAX_PARAM_CHARACTERS = 100  # the name of an unknown field is the client's own text


@dataclass(frozen=True)
class ErrorDetail:
    """`message` names the cause and the remedy. `param` is the field at fault, if one is."""

    message: str
    type: _ErrorType
    code: str
    param: str | None = None


@dataclass(frozen=True)
class ErrorResponse:
    """The body of every reply whose status is 400 or more."""

    error: ErrorDetail


def describe_error(error: Exception) -> tuple[int, ErrorResponse]:
    """Return the status and the body for an error. An unexpected one's details go to the log."""
    param = None
    if isinstance(error, HTTPException):
        status, message = error.status_code, str(error.detail)
    elif isinstance(error, ClientDisconnect):
        status, message = 400, "The client left before the reply."
    elif isinstance(error, RequestValidationError):
        status = 400
        message, param = _describe_invalid_request(error)
    elif isinstance(error, RagkitError):
        status = next(status for kind, status in _STATUS_BY_ERROR if isinstance(error, kind))
        message = str(error)
    else:
        log.error("A request failed. %s: %s", type(error).__name__, error, exc_info=error)
        status, message = 500, "The server failed at this request. Its log says why."
    code = _CODE_BY_STATUS.get(status) or _CODE_BY_STATUS[status // 100 * 100]
    error_type: _ErrorType = "invalid_request_error" if status < 500 else "server_error"
    return status, ErrorResponse(ErrorDetail(message, error_type, code, param))


def _describe_invalid_request(error: RequestValidationError) -> tuple[str, str | None]:
    """Return a message about the request's first fault, and the field that has it."""
    fault = error.errors()[0]
    if fault["type"] == "json_invalid":
        return f"The body is not JSON: {fault['ctx']['error']}.", None
    param = ".".join(map(str, fault["loc"][1:]))[:_MAX_PARAM_CHARACTERS] or None
    problem = _VALIDATION_MESSAGES.get(fault["type"], fault["msg"])
    return f"{param or 'The body'}: {problem}. /docs describes each request.", param
