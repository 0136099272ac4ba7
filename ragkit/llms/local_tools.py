"""A local model is told of its tools, and calls them, in the format that it was trained on."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass

from ragkit.core.messages import Message, ToolCall
from ragkit.llms import grammars
from ragkit.llms.requests import ToolSpec

# A small model begins a call in any of these ways, whichever it was taught.
CALL_START = re.compile(r'<\|?tool_call\|?>|(?:```\w*\s*)?(?:\[\s*)?\{\s*"(?:name|arguments|type)"')
MAYBE_CALL_START = re.compile(
    r'(?:<[|\w]{0,11}|`{1,3}\w{0,4}\s*\[?\s*|\[\s*)?(?:\{\s*(?:"\w{0,9})?)?\Z'
)


@dataclass(frozen=True)
class CallFormat:
    """This is what stands around a call's JSON, and whether the template knows of tools."""

    opening: str
    closing: str
    is_native: bool

    @staticmethod
    def of(template: str) -> "CallFormat":
        if "<|tool_call|>" in template:  # Granite 3
            return CallFormat("<|tool_call|>[", "]", is_native=True)
        return CallFormat("<tool_call>\n", "\n</tool_call>", is_native="<tool_call>" in template)

    def turns(
        self, messages: Sequence[Message], tools: Sequence[ToolSpec], escape: Callable[[str], str]
    ) -> list[dict[str, str]]:
        """Return the turns for a template. Calls are written out, as few templates do that."""
        turns: list[dict[str, str]] = []
        for message in messages:
            role, text = str(message.role), escape(message.text)
            text += "".join(
                self.opening + escape(_to_json(it)) + self.closing for it in message.tool_calls
            )
            if role == "tool" and not self.is_native:
                role, text = "user", f"<tool_response>\n{text}\n</tool_response>"
            if turns and turns[-1]["role"] == role != "tool":  # Some templates want them in turn.
                turns[-1]["content"] += f"\n\n{text}"
            else:
                turns.append({"role": role, "content": text})
        if tools:
            system = turns.pop(0)["content"] if turns[0]["role"] == "system" else ""
            content = f"{system}\n\n{self._instructions(tools, escape)}".strip()
            turns.insert(0, {"role": "system", "content": content})
        return turns

    def _instructions(self, tools: Sequence[ToolSpec], escape: Callable[[str], str]) -> str:
        listed = "" if self.is_native else "".join(f"{json.dumps(asdict(it))}\n" for it in tools)
        example = _to_json(ToolCall("the tool's name", {"an argument": "its value"}))
        return (
            f"You have tools.\n{escape(listed)}Use them for every fact and calculation that they "
            f"can give, one call at a time. To call one, reply only:\n"
            f"{self.opening}{example}{self.closing}\nOnce their results are enough, answer briefly."
        )


def call_grammar(tools: Sequence[ToolSpec]) -> str:
    """Return the grammar of one call's JSON, with arguments that fit the tool that it names."""
    starts = (grammars.literal(f'{{"name": "{tool.name}", "arguments": ') for tool in tools)
    values = (grammars.json_value({"type": "object", **tool.parameters}) for tool in tools)
    return grammars.one_of(f'{a} {b} "}}"' for a, b in zip(starts, values, strict=True))


def _to_json(call: ToolCall) -> str:
    return json.dumps({"name": call.name, "arguments": dict(call.arguments)}, ensure_ascii=False)
