"""The ways in which Ollama's own API can reply, well or badly."""

import json

from mocks.faulty import CALLS, PARTS, TEXT, UNICODE_TEXT, Reply, bytewise

PATH = "/api/chat"


def line(value):
    return f"{json.dumps(value, ensure_ascii=False)}\n".encode()


def message(**fields):
    return line({"message": {"role": "assistant", "content": "", **fields}, "done": False})


def text(*parts):
    return [message(content=part) for part in parts]


def tools(*calls):
    return message(tool_calls=[{"function": {"name": n, "arguments": a}} for n, a in calls])


def end(reason="stop"):
    counts = {"prompt_eval_count": 10, "eval_count": 4}
    return [line({"message": {"content": ""}, "done": True, "done_reason": reason, **counts})]


OK = text(*PARTS) + end()
CUT = text(*PARTS[:2])
UNI = text(UNICODE_TEXT) + end()
SCENARIOS = {
    "ok": Reply(TEXT, OK),
    "thinking": Reply(TEXT, [message(thinking="Hmm."), *OK]),
    "no_last_newline": Reply(TEXT, [*OK[:-1], OK[-1].rstrip()]),
    "no_counts": Reply(TEXT, [*OK[:-1], line({"done": True})]),
    "cut_clean": Reply(None, CUT),
    "cut_close": Reply(None, CUT, framing="close"),
    "cut_abort": Reply(None, CUT, framing="abort"),
    "cut_mid_line": Reply(None, [*CUT, OK[2][:30]]),
    "cut_after_tool": Reply(None, [tools(("pay", {"amount": 10}))]),
    "empty": Reply(None, []),
    "error_line": Reply(None, [*CUT, line({"error": "the model runner has stopped"})]),
    "error_then_done": Reply(None, [*CUT, line({"error": "out of memory"}), *end()]),
    "unloaded": Reply(None, CUT + end("unload")),
    "429_once": Reply(TEXT, OK, limited=1),
    "429_always": Reply(None, OK, limited=float("inf"), retry_after="1"),
    "429_long": Reply(None, OK, limited=float("inf"), retry_after="3600"),
    "u2028": Reply(UNICODE_TEXT, UNI),
    "u2028_bytewise": Reply(UNICODE_TEXT, bytewise(UNI)),
    "tools_ok": Reply(CALLS, [tools(*CALLS), *end()]),
    "tools_line_by_line": Reply(CALLS, [*map(tools, CALLS), *end()]),
    "tool_with_no_arguments": Reply([("now", {})], [tools(("now", None)), *end()]),
}
