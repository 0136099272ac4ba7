"""Settings that a server may refuse, and how a request does without each.

A server tells what it refuses only in words. So a setting that its error names is left out, and
that is remembered once the server has accepted the request without it.
"""

import json
import re
from collections.abc import Iterator, Set
from dataclasses import replace
from enum import Enum

from ragkit.core.errors import ModelError
from ragkit.core.messages import Message
from ragkit.core.runs import log
from ragkit.llms.requests import Ending, Request


class Setting(Enum):
    """Something that a request can do without. Its value is the pattern that errors name it by."""

    TEMPERATURE = r"\btemperature\b"
    TOP_P = r"\btop_?p\b"
    TOP_K = r"\btop_?k\b"
    STOP = r"\bstop(_?sequences)?\b"
    FORCED_TOOL = r"tool_?choice|function_call|forc\w+ tool"
    SCHEMA = r"schema|response_format|output_config"
    # These are of OpenAI's protocols.
    JSON_MODE = r"response_format|json_object"
    STREAM_USAGE = r"stream_options"
    OLD_TOKEN_CAP = r"max_completion_tokens"
    ENCRYPTED_REASONING = r"\binclude\b"
    REPLIES_WITHOUT_REASONING = r"reasoning_content"
    REASONING_WITH_TOOLS = r"reasoning_effort"
    CHAT_API = r"v1/responses"
    # This is of Anthropic's.
    THINKING_BLOCKS = r"signature"


Refused = Set[Setting]

_SAMPLING = {Setting.TEMPERATURE: "temperature", Setting.TOP_P: "top_p", Setting.TOP_K: "top_k"}
_CHOSEN_BY_PROVIDER = (Setting.CHAT_API, Setting.REASONING_WITH_TOOLS)
_OFTEN_UNNAMED = (Setting.SCHEMA, Setting.FORCED_TOOL)  # An error may say only "too complex".
_NOT_SUPPORTED = re.compile(r"deprecated|unsupported|not support|unrecognized|unknown", re.I)
_WARNINGS = {
    **{it: f"does not take this {name}, so it uses its own" for it, name in _SAMPLING.items()},
    Setting.SCHEMA: "does not enforce this schema, so the prompt asks for it",
    Setting.FORCED_TOOL: "cannot be forced to call a tool, so the prompt asks for the call",
    Setting.REASONING_WITH_TOOLS: "takes tools on this server only with its reasoning off",
}


class Refusals:
    """What one model's server has refused. A schema or a number is remembered by its value."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._always: set[Setting] = set()
        self._values: set[tuple[Setting, str]] = set()

    def assume(self, setting: Setting) -> None:
        """Note a refusal that is known without asking."""
        self._always.add(setting)

    def known(self, request: Request) -> set[Setting]:
        """Return the settings that this request must do without."""
        return self._always | {
            it for it, value in _values(request).items() if (it, value) in self._values
        }

    def learn(self, request: Request, refused: Refused) -> None:
        """Remember the settings without which the server has accepted a request."""
        values = _values(request)
        for setting in refused - self.known(request):
            if setting in values:
                self._values.add((setting, values[setting]))
            elif setting is not Setting.THINKING_BLOCKS:  # Only one conversation's were at fault.
                self._always.add(setting)
            if setting in _WARNINGS:
                log.warning("%s %s.", self._model, _WARNINGS[setting])


def suspects(request: Request, response_text: str) -> Iterator[Setting]:
    """Yield the settings that a server's error may be about, the likeliest first."""
    places = {
        setting: match.start()
        for setting in Setting
        if setting not in _CHOSEN_BY_PROVIDER
        and (match := re.search(setting.value, response_text, re.I))
    }
    for setting in sorted(places, key=places.__getitem__):
        value = _sampling_values(request).get(setting, 0)
        # Every server's range has 0 to 1. A value beyond it may be the caller's mistake.
        is_in_range = isinstance(value, int | float) and 0 <= value <= 1
        if is_in_range or _NOT_SUPPORTED.search(response_text):
            yield setting
    yield from _OFTEN_UNNAMED


def without(request: Request, refused: Refused) -> Request:
    """Return a request without the refused settings that all protocols have in one form."""
    if not refused:
        return request
    dropped = {name for setting, name in _SAMPLING.items() if setting in refused}
    request = replace(
        request,
        temperature=None if "temperature" in dropped else request.temperature,
        extra={name: value for name, value in request.extra.items() if name not in dropped},
        stop=() if Setting.STOP in refused else request.stop,  # ragkit applies these too
    )
    return _with_call_in_words(request) if _asks_for_call(request, refused) else request


def require_call(request: Request, refused: Refused, ending: Ending, model: str) -> None:
    """Raise ModelError if a call that the server could not force was not made."""
    called = {call.name for call in ending.tool_calls}
    if _asks_for_call(request, refused) and not (
        called and (request.tool_choice == "required" or request.tool_choice in called)
    ):
        raise ModelError(
            f"{model} cannot be forced to call a tool, and did not make the call when it was "
            "asked to. Try again, or leave choice= out."
        )


def _asks_for_call(request: Request, refused: Refused) -> bool:
    return Setting.FORCED_TOOL in refused and request.tool_choice not in (None, "auto", "none")


def _with_call_in_words(request: Request) -> Request:
    """Offer only the chosen tools, and ask for a call in the system message."""
    tools = [tool for tool in request.tools if request.tool_choice in ("required", tool.name)]
    instruction = f"You must reply by calling the tool {' or '.join(it.name for it in tools)}."
    first, *rest = request.messages
    if first.role == "system":
        messages = (replace(first, text=f"{first.text}\n\n{instruction}"), *rest)
    else:
        messages = (Message("system", instruction), first, *rest)
    return replace(request, messages=messages, tools=tools, tool_choice=None)


def _sampling_values(request: Request) -> dict[Setting, object]:
    given = {"temperature": request.temperature, **request.extra}
    return {it: given[name] for it, name in _SAMPLING.items() if given.get(name) is not None}


def _values(request: Request) -> dict[Setting, str]:
    values = _sampling_values(request)
    if request.schema is not None:
        values[Setting.SCHEMA] = request.schema
    return {setting: json.dumps(value, default=repr) for setting, value in values.items()}
