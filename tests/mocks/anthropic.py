"""The ways in which a server of Anthropic's protocol can reply, well or badly."""

from mocks.faulty import CALLS, PARTS, TEXT, UNICODE_TEXT, Reply, bytewise, sse

PATH = "/v1/messages"
USAGE = {"input_tokens": 5, "cache_creation_input_tokens": 2, "cache_read_input_tokens": 3}


def event(kind, **fields):
    return sse({"type": kind, **fields}, kind)


def block(index, start, kind, field, parts):
    deltas = [
        event("content_block_delta", index=index, delta={"type": kind, field: p}) for p in parts
    ]
    return [event("content_block_start", index=index, content_block=start), *deltas]


def text(*parts):
    return [START, *block(0, {"type": "text", "text": ""}, "text_delta", "text", parts)]


def tool(index, name, *parts):
    start = {"type": "tool_use", "id": f"t{index}", "name": name, "input": {}}
    return block(index, start, "input_json_delta", "partial_json", parts)


def end(reason="end_turn"):
    last = event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": 4})
    return [event("content_block_stop", index=0), last, event("message_stop")]


START = event("message_start", message={"role": "assistant", "usage": USAGE})
ERROR = event("error", error={"type": "overloaded_error", "message": "Overloaded"})
OK = text(*PARTS) + end()
CUT = text(*PARTS[:2])
UNI = text(UNICODE_TEXT) + end()
CUT_TOOL = [START, *tool(0, "pay", '{"amount": 10')]
TWO_CALLS = [START, *tool(0, "search", "", '{"q": "ca', 'ts"}'), *tool(1, "lookup", '{"n": ', "7}")]
SCENARIOS = {
    "ok": Reply(TEXT, OK),
    "ping_and_unknown": Reply(TEXT, [*OK[:3], event("ping"), event("novel", x=1), *OK[3:]]),
    "crlf": Reply(TEXT, bytewise(data.replace(b"\n", b"\r\n") for data in OK)),
    "cut_clean": Reply(None, CUT),
    "cut_close": Reply(None, CUT, framing="close"),
    "cut_abort": Reply(None, CUT, framing="abort"),
    "cut_mid_event": Reply(None, [*CUT, OK[4][:60]]),
    "cut_before_stop": Reply(None, OK[:-1]),
    "stop_with_no_reason": Reply(None, [*CUT, event("message_stop")]),
    "cut_tool": Reply(None, CUT_TOOL),
    "tool_at_token_limit": Reply(None, CUT_TOOL + end("max_tokens")),
    "error_event": Reply(None, [*CUT, ERROR]),
    "refusal": Reply(None, CUT + end("refusal")),
    "schema_failed": Reply(None, TWO_CALLS + end("schema_enforcement_failed")),
    "429_once": Reply(TEXT, OK, limited=1),
    "429_always": Reply(None, OK, limited=float("inf"), retry_after="1"),
    "429_long": Reply(None, OK, limited=float("inf"), retry_after="3600"),
    "u2028": Reply(UNICODE_TEXT, UNI),
    "u2028_bytewise": Reply(UNICODE_TEXT, bytewise(UNI)),
    "tools_ok": Reply(CALLS, TWO_CALLS + end("tool_use")),
    "tool_with_no_arguments": Reply([("now", {})], [START, *tool(0, "now", ""), *end("tool_use")]),
}
