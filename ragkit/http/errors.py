"""A server's error response becomes a typed error, which decides whether and when to retry.

Servers share no error codes, so the kind of an error is told from the words of its message.
"""

import email.utils
import json
import math
import random
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from ragkit.core.errors import ContextWindowError, LimitError, ModelError
from ragkit.http.endpoints import Endpoint

_MAX_WAIT_SECONDS = 120
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|input token count"
    r"|prompt is too long|range of input length|exceed\w* .{0,30}context (length|size|window|limit)"
    r"|(longer|greater) than the context length|context length of only|too large for model with",
    re.I,
)
_WINDOW = re.compile(
    r"(?:context (?:length|window|size)(?: is| of only| of)?|tokens allowed|n_ctx|limit of"
    r"|should be \[1,|tokens >|model with)[\s:(\"\\]*(\d[\d,]{2,})",
    re.I,
)
_RETRY_DELAY = re.compile(r"retryDelay[\s:\"\\]*(\d+(?:\.\d+)?)s")
_NEEDS_RESPONSES_API = re.compile(r"v1/responses|Responses API|not a chat model", re.I)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|spend[_ ]limit|Arrearage"
    r"|credit balance is too low|usage limits"
)
_WRONG_KEY = re.compile(
    r"api[ _-]?key[ _](is )?(not valid|invalid)|(valid|incorrect) api key", re.I
)
_BUSY = re.compile(r"overloaded|rate_limit|server_error|api_error")


class TransientError(ModelError):
    """A call failed for a reason that may pass, so ragkit retries it.

    Args:
        message: What went wrong.
        wait: The seconds that the server asked the client to wait, if it did.
    """

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class UnreachableError(TransientError):
    """No server answers, or it is too busy to."""


class RejectedError(ModelError):
    """The server rejected the request. `response_text` is the body of its response."""

    def __init__(self, message: str, response_text: str) -> None:
        super().__init__(message)
        self.response_text = response_text


class WrongApiError(RejectedError):
    """Chat completions refuse this request, and OpenAI's Responses API may take it."""


class WindowExceededError(ContextWindowError):
    """A server found a prompt too long. `window` is the model's size, if the server told it."""

    def __init__(self, message: str, window: int | None) -> None:
        super().__init__(message)
        self.window = window


class AccessError(ModelError):
    """No call to this model can work: the key, the credit, the name or the address is wrong."""


class NotFoundError(AccessError):
    """The server lacks the route or the model."""


def fails_every_call(error: Exception) -> bool:
    """Tell whether an error would recur for any input, and is not due to this one."""
    is_model_error = isinstance(error, ModelError | LimitError)
    return isinstance(error, AccessError | UnreachableError) or not is_model_error


def retry_delay(error: TransientError, failures: int, retries: int) -> float:
    """Return the seconds to wait after so many failures, or raise if it is time to give up."""
    if error.wait is not None and error.wait > _MAX_WAIT_SECONDS:
        raise AccessError(f"{error} It asks for a wait of {error.wait:,.0f} seconds.") from error
    if failures > retries:
        raise error
    backoff = min(0.5 * 2.0 ** min(failures - 1, 4), 8) * random.uniform(0.75, 1)
    return backoff if error.wait is None else error.wait


def error_from_response(
    endpoint: Endpoint, model: str, body: Any, status: int = 200, headers: Mapping[str, str] = {}
) -> ModelError:
    """Build the error for a response. The status is 200 for an error within a stream."""
    body_text = endpoint.redact(body if isinstance(body, str) else json.dumps(body))
    message = " ".join(endpoint.redact(_extract_message(body)).split())[:300].rstrip(".")
    detail = f"({'' if status == 200 else f'HTTP {status}: '}{message or 'no reason given'})"
    server = endpoint.display_url
    # DashScope says insufficient_quota when it only throttles.
    throttled = endpoint.host.endswith("aliyuncs.com") and "insufficient_quota" in body_text
    if status == 402 or (_NO_CREDIT.search(body_text) and not throttled):
        return AccessError(f"The account at {server} is out of credit {detail}. Check its billing.")
    if status == 401 or (status in (400, 403) and _WRONG_KEY.search(body_text)):
        what = "refused the key" if endpoint.key else "needs a key"
        return AccessError(f"{server} {what} {detail}. {endpoint.key_hint}.")
    if status == 413 or (status != 429 and _OVERFLOW.search(body_text)):
        window = _WINDOW.search(body_text)
        return WindowExceededError(
            f"The input is too long for {model} {detail}. Shorten it, or use a larger window.",
            int(window[1].replace(",", "")) if window else None,
        )
    if status in (400, 404) and _NEEDS_RESPONSES_API.search(body_text):
        return WrongApiError(f"{server} refused the request for {model} {detail}.", body_text)
    if status in (404, 405, 501) or "model_not_found" in body_text:
        return NotFoundError(
            f"{server} does not know the model {model} {detail}. {endpoint.model_hint}."
        )
    if status == 403:
        return AccessError(f"{server} denies access to {model} {detail}. {endpoint.key_hint}.")
    if 300 <= status < 400:
        return AccessError(
            f"{server} redirects elsewhere {detail}. Give the final address instead."
        )
    is_transient = (
        status in (408, 409, 429) or status >= 500 or (status == 200 and _BUSY.search(body_text))
    )
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), is_transient):
        what = "limits the rate of calls to" if status == 429 else "failed to run"
        kind = UnreachableError if status in (429, 503, 529) else TransientError
        told = _RETRY_DELAY.search(body_text)
        wait = float(told[1]) if told else _retry_after(headers)
        return kind(f"{server} {what} {model} {detail}. Try again later.", wait)
    return RejectedError(f"{server} refused the request for {model} {detail}.", body_text)


def _extract_message(body: Any) -> str:
    match body:
        case [first, *_]:
            return _extract_message(first)
        case {"message": str(message), "metadata": {"raw": raw}} if raw:  # OpenRouter's upstream
            return f"{message}: {_extract_message(raw)}"
        case {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return _extract_message(inner)
        case str() if body.startswith("{"):  # Ollama passes on its runner's JSON as a string
            with suppress(ValueError):
                return _extract_message(json.loads(body))
    return body if isinstance(body, str) else json.dumps(body)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / scale):
                return max(seconds, 0)
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
