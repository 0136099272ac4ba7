"""The ways in which an OpenAI-compatible server can reply, well or badly."""

import json

from mocks.faulty import CALLS, PARTS, TEXT, UNICODE_TEXT, Reply, sse

PATH = "/v1/chat/completions"
ERROR = {"message": "upstream overloaded", "type": "server_error", "code": "overloaded"}
DONE = b"data: [DONE]\n\n"


def chunk(delta, finish=None, **extra):
    choice = {"index": 0, "delta": delta, "finish_reason": finish, **extra}
    return sse(
        {
            "id": "c1",
            "object": "chat.completion.chunk",
            "created": 0,
            "model": "mock",
            "choices": [choice],
        }
    )


def text(*parts):
    return [chunk({"role": "assistant", "content": ""})] + [chunk({"content": p}) for p in parts]


def end(reason="stop"):
    return [chunk({}, reason), DONE]


def tool(arguments, name=None, id=None, index=None):
    call = {"function": {"arguments": arguments}}
    if name:
        call["type"], call["function"]["name"] = "function", name
    if id:
        call["id"] = id
    if index is not None:
        call["index"] = index
    return chunk({"role": "assistant", "tool_calls": [call]})


def two_calls(i=None, j=None):
    return [
        tool("", "search", "t1", i),
        tool('{"q": "ca', index=i),
        tool('ts"}', index=i),
        tool("", "lookup", "t2", j),
        tool('{"n": ', index=j),
        tool("7}", index=j),
        *end("tool_calls"),
    ]


OK = text(*PARTS) + end()
CUT = text(*PARTS[:2])
UNI = text(UNICODE_TEXT) + end()
SCENARIOS = {
    "ok": Reply(TEXT, OK),
    "cut_clean": Reply(None, CUT),
    "cut_close": Reply(None, CUT, framing="close"),
    "cut_abort": Reply(None, CUT, framing="abort"),
    "cut_mid_event": Reply(None, [*CUT, chunk({"content": PARTS[2]})[:60]]),
    "cut_done": Reply(None, [*CUT, DONE]),
    "cut_tool": Reply(None, [tool("", "pay", "t1", 0), tool('{"amount": 10', index=0)]),
    "error_data": Reply(None, [*CUT, sse({"error": ERROR})]),
    "error_event": Reply(None, [*CUT, sse({"error": ERROR}, "error")]),
    "error_event_flat": Reply(None, [*CUT, sse(ERROR, "error")]),
    "error_finish": Reply(None, [*CUT, chunk({}, "error", error=ERROR), DONE]),
    "429_once": Reply(TEXT, OK, limited=1),
    "429_always": Reply(None, OK, limited=float("inf"), retry_after="1"),
    "429_long": Reply(None, OK, limited=float("inf"), retry_after="3600"),
    "u2028": Reply(UNICODE_TEXT, UNI),
    "u2028_bytewise": Reply(UNICODE_TEXT, [bytes([b]) for b in b"".join(UNI)]),
    "tools_ok": Reply(CALLS, two_calls(0, 1)),
    "tools_no_index": Reply(CALLS, two_calls()),
    "tools_no_index_single": Reply(CALLS[:1], two_calls()[:3] + end("tool_calls")),
    "tools_no_index_whole": Reply(
        CALLS,
        [tool(json.dumps(a), n, f"t{k}") for k, (n, a) in enumerate(CALLS)] + end("tool_calls"),
    ),
    "tools_same_index": Reply(CALLS, two_calls(0, 0)),
}


def scripted(reply):
    """A well-behaved server. `reply` turns the messages into a text, or a name and arguments."""

    def respond(seen):
        if seen.path != PATH:
            return None
        said = reply(seen.body["messages"])
        if isinstance(said, str):
            return text(*said) + end()
        return [tool(json.dumps(said[1]), said[0], f"t{len(seen.body['messages'])}", 0), *end()]

    return respond
