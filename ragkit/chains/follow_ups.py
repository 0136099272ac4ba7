"""A follow-up such as `Is it paid?` is rewritten by a chat model, or searched with its context."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ragkit.chains.citations.parse import without_markers
from ragkit.core.answers import Hit
from ragkit.core.events import Run
from ragkit.core.messages import Message, format_message
from ragkit.core.runnable import Runnable
from ragkit.core.runs import without_streaming
from ragkit.core.tokens import estimate_tokens
from ragkit.core.turns import Turn
from ragkit.llms import Model
from ragkit.prompts.hub import built_in_prompt
from ragkit.retrievers.first_stage import interleave

_RECENT_MESSAGES = 8


def standalone_question(turn: Turn, model: Model) -> Run[str]:
    """Have a chat model rewrite a follow-up. A question with no conversation stays as it is."""
    conversation = [
        m for m in turn.history if m.role != "tool" and m.text.strip() and not m.tool_calls
    ]
    if not conversation:
        return turn.text
    values = {
        "history": _format_recent(conversation, model.prompt_room // 2),
        "question": turn.text,
    }
    reply = yield from without_streaming(model.run(built_in_prompt("follow-up").invoke(values)))
    question = re.sub(r"^\W*(full|standalone|rewritten)? ?question\W*:", "", reply.text, flags=re.I)
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", question.strip()) or turn.text


def retrieve_for_turn(retriever: Runnable[str, Any], turn: Turn) -> Run[Any]:
    """Search for a question as typed and after the one before it, and take hits from both."""
    found = yield from without_streaming(retriever.run(turn.text))
    earlier = [message.text for message in turn.history if message.role == "user"]
    if not (earlier and isinstance(found, list) and all(isinstance(it, Hit) for it in found)):
        return found
    in_context = yield from without_streaming(retriever.run(f"{earlier[-1]} {turn.text}"))
    return interleave(found, in_context)[: max(len(found), len(in_context))]


def _format_recent(messages: Sequence[Message], tokens: int) -> str:
    """Format the system messages and the last few others, each cut to its share of the tokens."""
    conversation = [message for message in messages if message.role != "system"]
    chosen = [
        *(message for message in messages if message.role == "system"),
        *conversation[-_RECENT_MESSAGES:],
    ]
    lines = []
    for message in chosen:
        line = format_message(replace(message, text=without_markers(message.text)))
        share = tokens / len(chosen) / estimate_tokens(line)
        lines.append(line if share >= 1 else f"{line[: int(len(line) * share)]}…")
    return "\n".join(lines)
