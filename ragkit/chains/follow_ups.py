"""A follow-up such as `Is it paid?` is rewritten as a standalone question for the search."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragkit.chains.citations.parse import without_markers
from ragkit.chains.questions import classify_question
from ragkit.core.events import Run
from ragkit.core.messages import Message, format_message
from ragkit.core.runs import without_streaming
from ragkit.core.tokens import estimate_tokens
from ragkit.core.turns import Turn
from ragkit.llms import Model
from ragkit.prompts.hub import built_in_prompt

_RECENT_MESSAGES = 8
_FUNCTION_WORDS = set(
    "a an the and or but so then also what which who whom whose when where why how much many long "
    "often old far is are was were be been am do does did can could may might must shall should "
    "will would has have had i we you my our your me us of in on at to for from with by about as "
    "if there any not need get take use tell cost last mean work happen happens".split()
)
_WORD = re.compile(r"\w[\w'’./-]*\w|\w")
_WHAT_ABOUT = re.compile(
    r"\s*(?:(?:and )?(?:what|how) about|and(?: for)?) (.+?)[\s?.]*", re.I | re.S
)
_PRONOUN = re.compile(
    r"\b(?:(?P<person>he|she|him|(?P<theirs>his|her))|(?P<its>its|their)|they|them"
    r"|(?<!time is )(?<!day is )it(?! (is )?(\w+ ){1,2}(to|that|if|for \w+ to)\b)"
    r"|(?<=is |do |es |as )th(is|at)|th(is|at|ose|ese)(?=\W*$))\b"
)
_NAME = re.compile(r"[A-Z][\w.'’-]*( [A-Z][\w.'’-]*){0,3}")


def standalone_question(turn: Turn, model: Model | None) -> Run[str]:
    """Rewrite a follow-up with a chat model, or else by rule. A small model would garble it."""
    conversation = [
        m for m in turn.history if m.role != "tool" and m.text.strip() and not m.tool_calls
    ]
    if not conversation:
        return turn.text
    if model is None or model.style != "chat":
        return rewrite_by_rule(turn.text, conversation)
    values = {
        "history": _format_recent(conversation, model.prompt_room // 2),
        "question": turn.text,
    }
    reply = yield from without_streaming(model.run(built_in_prompt("follow-up").invoke(values)))
    question = re.sub(r"^\W*(full|standalone|rewritten)? ?question\W*:", "", reply.text, flags=re.I)
    return re.sub(r'^["“]([^"“”]*)["”]$', r"\1", question.strip()) or rewrite_by_rule(
        turn.text, conversation
    )


def rewrite_by_rule(question: str, history: Sequence[Message]) -> str:
    """Resolve an English pronoun, or `what about X`, from the question before."""
    earlier, subject, answer = "", "", ""
    for message in history:
        if message.role == "user":
            earlier, subject = _resolve_references(message.text, earlier, subject, answer)
        elif message.role == "assistant":
            answer = message.text
    return _resolve_references(question, earlier, subject, answer)[0]


def _resolve_references(question: str, earlier: str, subject: str, answer: str) -> tuple[str, str]:
    """Return the standalone question, and its subject."""
    spans = (
        _subjects(question) if classify_question(question) != "statement" or "?" in question else []
    )
    own = max((question[a:b] for a, b in reversed(spans)), key=lambda s: s.count(" "), default="")
    if not subject:
        return question, own
    again = _WHAT_ABOUT.fullmatch(question)
    if again and len(new := _subjects(again[1])) == 1 and len(again[1].split()) <= 4:
        other = again[1][slice(*new[0])]
        return earlier.replace(subject, other, 1), other
    pronoun = _PRONOUN.search(question)
    if (
        not pronoun
        or sum(len(question[a:b].split()) for a, b in _subjects(question[: pronoun.start()])) > 1
    ):
        return question, own  # it has no pronoun, or names what that stands for
    name = pronoun["person"] and _NAME.fullmatch(answer.strip(" ."))
    subject = name[0] if name else subject
    owns = pronoun["its"] or (pronoun["theirs"] and _WORD.search(question, pronoun.end()))
    words = f"{subject}'s" if owns else subject
    return question[: pronoun.start()] + words + question[pronoun.end() :], subject


def _subjects(question: str) -> list[tuple[int, int]]:
    """Return the spans of the runs of content words."""
    runs: list[tuple[int, int]] = []
    for word in _WORD.finditer(question):
        if word[0].lower() not in _FUNCTION_WORDS:
            joins = runs and question[runs[-1][1] : word.start()] == " "
            runs.append((runs.pop()[0] if joins else word.start(), word.end()))
    return runs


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
