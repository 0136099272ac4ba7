"""Events are formatted here for verbose output. No event holds an API key, so no line does."""

import textwrap

from ragkit.core.events import Event, ModelFinished, ModelStarted, Retrieved, Retrying, ToolFinished
from ragkit.core.messages import format_message
from ragkit.core.text import pluralize, printable


def describe(event: Event) -> str:
    """Format an event for people, or return "" if it is not shown.

    The pieces of a text are not shown, as the text comes whole with its reply.
    """
    match event:
        case ModelStarted(model, messages):
            return _format_block(f"Prompt to {model}", *map(format_message, messages))
        case ModelFinished(model, _, reply, seconds):
            usage = reply.usage
            about = "about " if usage.estimated else ""
            cost = f"{about}{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
            title = f"Reply from {model} ({seconds:.2f} s, {cost if usage.calls else 'cached'})"
            return _format_block(title, format_message(reply))
        case Retrieved(query, hits):
            places = (f"{hit.score:.2f} {hit.source} {hit.location}".strip() for hit in hits)
            return _format_block(f"{pluralize(len(hits), 'hit')} for {query!r}", *places)
        case ToolFinished(call, output, _, seconds):
            return _format_block(f"{call.name}({dict(call.arguments)}) ({seconds:.2f} s)", output)
        case Retrying(reason, seconds):
            return _format_block(f"Trying again in {seconds:.1f} s", reason)
    return ""


def _format_block(title: str, *lines: str) -> str:
    return printable("\n".join([f"> {title}", *(textwrap.indent(line, "  ") for line in lines)]))
