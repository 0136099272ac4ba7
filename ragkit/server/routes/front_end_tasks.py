"""Open WebUI asks the chat's own model for a title, tags and the like. Those are not questions."""

import json
import re

_TASK = re.compile(r'\s*### Task:.*?[{\s]"(title|tags|follow_ups|queries|text)":', re.S)
_FIRST_QUESTION = re.compile(r"<chat_history>.*?^USER: *(\S[^\n]*)", re.S | re.M)
_MAX_TITLE_LENGTH = 60


def reply_to_task(prompt: str) -> str | None:
    """Return the JSON that a front end's own prompt asks for, or None if this is a question."""
    if "<chat_history>" not in prompt or not (task := _TASK.match(prompt)):
        return None
    if task[1] != "title":
        return json.dumps({task[1]: "" if task[1] == "text" else []})
    question = _FIRST_QUESTION.search(prompt)
    return json.dumps({"title": question[1][:_MAX_TITLE_LENGTH] if question else "Documents"})
