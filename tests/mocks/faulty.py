"""What the three protocols' scenarios share."""

import json
from dataclasses import dataclass

from mocks.server import Response

PARTS = ["The fee ", "is 10", "0 dollars."]
TEXT = "".join(PARTS)
UNICODE_TEXT = "a\u2028b\u2029c\u0085d \u00e9\U0001f600"
CALLS = [("search", {"q": "cats"}), ("lookup", {"n": 7})]


@dataclass
class Reply:
    expect: object  # what a correct client returns. None: it must report a failure
    stream: list
    framing: str = "chunked"
    limited: float = 0  # so many first requests get a 429
    retry_after: str = "2"

    def responses(self):
        slow_down = {"error": {"message": "slow down", "type": "rate_limit_error"}}
        refusal = Response(slow_down, 429, {"Retry-After": self.retry_after})
        if self.limited == float("inf"):
            return [refusal]
        return [refusal] * self.limited + [Response(self.stream, framing=self.framing)]


def sse(value, event=None):
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(value, ensure_ascii=False)}\n\n".encode()


def bytewise(stream):
    return [bytes([byte]) for byte in b"".join(stream)]
