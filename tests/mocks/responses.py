"""The ways in which OpenAI's Responses API can reply, well or badly."""

import json

from mocks.faulty import CALLS, PARTS, TEXT, UNICODE_TEXT, Reply, bytewise, sse

PATH = "/v1/responses"
USAGE = {"input_tokens": 5, "output_tokens": 4}
REASONING = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
ERROR = {"code": "server_error", "message": "upstream overloaded"}


def event(kind, **fields):
    return sse({"type": kind, **fields}, kind)


def text(*parts):
    return [START, *(event("response.output_text.delta", delta=part) for part in parts)]


def item(**fields):
    return event("response.output_item.done", item=fields)


def tool(name, arguments, id="t1"):
    return item(type="function_call", id="fc_1", call_id=id, name=name, arguments=arguments)


def end(reason=None):
    status = "incomplete" if reason else "completed"
    details = {"reason": reason} if reason else None
    response = {"status": status, "incomplete_details": details, "usage": USAGE, "error": None}
    return [event(f"response.{status}", response=response)]


START = event("response.created", response={"status": "in_progress", "error": None})
OK = text(*PARTS) + end()
CUT = text(*PARTS[:2])
TWO_CALLS = [tool(name, json.dumps(given), f"t{n}") for n, (name, given) in enumerate(CALLS)]
SCENARIOS = {
    "ok": Reply(TEXT, OK),
    "cut_clean": Reply(None, CUT),
    "cut_abort": Reply(None, CUT, framing="abort"),
    "error_event": Reply(None, [*CUT, event("error", **ERROR)]),
    "failed": Reply(None, [*CUT, event("response.failed", response={"error": ERROR})]),
    "filtered": Reply(None, CUT + end("content_filter")),
    "deadline": Reply(None, CUT + end("reasoning_deadline_exceeded")),
    "refusal": Reply(None, [START, event("response.refusal.delta", delta="No."), *end()]),
    "tool_at_token_limit": Reply(None, [tool("pay", '{"amount": 1'), *end("max_output_tokens")]),
    "429_once": Reply(TEXT, OK, limited=1),
    "u2028_bytewise": Reply(UNICODE_TEXT, bytewise(text(UNICODE_TEXT) + end())),
    "tools_ok": Reply(CALLS, [START, item(**REASONING), *TWO_CALLS, *end()]),
}
