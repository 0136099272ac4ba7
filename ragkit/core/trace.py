"""Events as lines for people. No event holds a key, so no line does."""

import textwrap

from ragkit.core.events import Event, ModelFinished, ModelStarted, Retrieved, Retrying, ToolFinished
from ragkit.core.messages import format_message
from ragkit.core.text import pluralize, printable


def describe(event: Event) -> str:
    """Nothing for the pieces of a text, which comes whole with its reply."""
    match event:
        case ModelStarted(model, messages):
            return _block(f"Prompt to {model}", *map(format_message, messages))
        case ModelFinished(model, _, reply, seconds):
            usage, about = reply.usage, "about " * reply.usage.estimated
            cost = f"{about}{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
            title = f"Reply from {model} ({seconds:.2f} s, {cost if usage.calls else 'cached'})"
            return _block(title, format_message(reply))
        case Retrieved(query, hits):
            places = (f"{hit.score:.2f} {hit.source} {hit.location}".strip() for hit in hits)
            return _block(f"{pluralize(len(hits), 'hit')} for {query!r}", *places)
        case ToolFinished(call, output, _, seconds):
            return _block(f"{call.name}({dict(call.arguments)}) ({seconds:.2f} s)", output)
        case Retrying(reason, seconds):
            return _block(f"Trying again in {seconds:.1f} s", reason)
    return ""


def _block(title: str, *lines: str) -> str:
    return printable("\n".join([f"> {title}", *(textwrap.indent(line, "  ") for line in lines)]))
