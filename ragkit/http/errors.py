"""Turns a server's complaint into a plain error, and decides whether to try again, and when."""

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
from ragkit.http.addresses import Address

_LONGEST_WAIT = 120
_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|input token count"
    r"|prompt is too long|range of input length|exceed\w* .{0,30}context (length|size|window|limit)"
    r"|longer than the context length",
    re.I,
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit_balance_exhausted|billing_not_active|spend[_ ]limit|Arrearage"
    r"|credit balance is too low|usage limits"
)
_WRONG_KEY = re.compile(
    r"api[ _-]?key[ _](is )?(not valid|invalid)|(valid|incorrect) api key", re.I
)
_BUSY = re.compile(r"overloaded|rate_limit|server_error|api_error")


class TransientError(ModelError):
    """A failure that may pass. `wait` is how long the server asked for, if it did."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class UnreachableError(TransientError):
    """No server answers, or it is too busy to."""


class RejectedError(ModelError):
    """The server does not take this request. `complaint` is its own account."""

    def __init__(self, message: str, complaint: str) -> None:
        super().__init__(message)
        self.complaint = complaint


class AccessError(ModelError):
    """No call to this model can work: the key, the credit, the name or the address is wrong."""


def fails_every_call(error: Exception) -> bool:
    """As against an error that one input brought about."""
    of_a_model = isinstance(error, ModelError | LimitError)
    return isinstance(error, AccessError | UnreachableError) or not of_a_model


def retry_delay(error: TransientError, failures: int, retries: int) -> float:
    """Seconds to wait after so many failures. Raises the error if it is time to give up."""
    if error.wait is not None and error.wait > _LONGEST_WAIT:
        raise AccessError(f"{error} It asks for a wait of {error.wait:,.0f} seconds.") from error
    if failures > retries:
        raise error
    backoff = min(0.5 * 2.0 ** min(failures - 1, 4), 8) * random.uniform(0.75, 1)
    return backoff if error.wait is None else error.wait


def explain(
    address: Address, model: str, body: Any, status: int = 200, headers: Mapping[str, str] = {}
) -> ModelError:
    """The error for a complaint. The status is 200 for one that came within a stream."""
    whole = address.redacted(body if isinstance(body, str) else json.dumps(body))
    words = " ".join(address.redacted(_message_in(body)).split())[:300].rstrip(".")
    said = f"({'' if status == 200 else f'HTTP {status}: '}{words or 'no reason given'})"
    server = address.shown
    # DashScope says insufficient_quota when it only throttles.
    throttled = address.host.endswith("aliyuncs.com") and "insufficient_quota" in whole
    if status == 402 or (_NO_CREDIT.search(whole) and not throttled):
        return AccessError(f"The account at {server} is out of credit {said}. Check its billing.")
    if status == 401 or (status in (400, 403) and _WRONG_KEY.search(whole)):
        what = "refused the key" if address.key else "needs a key"
        return AccessError(f"{server} {what} {said}. {address.key_hint}.")
    if status == 413 or (status != 429 and _OVERFLOW.search(whole)):
        return ContextWindowError(
            f"The input is too long for {model} {said}. Shorten it, or use a larger window."
        )
    if status == 404 or "model_not_found" in whole:
        return AccessError(
            f"{server} does not know the model {model} {said}. {address.model_hint}."
        )
    if status == 403:
        return AccessError(f"{server} denies access to {model} {said}. {address.key_hint}.")
    if 300 <= status < 400:
        return AccessError(f"{server} redirects elsewhere {said}. Give the final address instead.")
    passing = status in (408, 409, 429) or status >= 500 or (status == 200 and _BUSY.search(whole))
    if {"true": True, "false": False}.get(headers.get("x-should-retry", ""), passing):
        what = "limits the rate of calls to" if status == 429 else "failed to run"
        kind = UnreachableError if status in (429, 503) else TransientError
        return kind(f"{server} {what} {model} {said}. Try again later.", _wait(headers))
    return RejectedError(f"{server} refused the request for {model} {said}.", whole)


def _message_in(body: Any) -> str:
    match body:
        case [first, *_]:
            return _message_in(first)
        case {"error": inner} | {"message": inner} | {"detail": inner} if inner:
            return _message_in(inner)
        case str() if body.startswith("{"):  # Ollama passes on its runner's JSON as a string
            with suppress(ValueError):
                return _message_in(json.loads(body))
    return body if isinstance(body, str) else json.dumps(body)


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, scale in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) / scale):
                return max(seconds, 0)
    date = email.utils.parsedate_tz(headers.get("retry-after", ""))
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
