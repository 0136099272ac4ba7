"""A conversation becomes a prompt by the model's own Jinja template, which runs in a sandbox."""

import json
import time
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ragkit.core.errors import ModelError
from ragkit.inference.checkpoint import Checkpoint


class ChatTemplate:
    """This renders as transformers does. `source` is empty for a base model, which has none."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        config, file = (
            checkpoint.read_json("tokenizer_config.json"),
            checkpoint.folder / "chat_template.jinja",
        )
        source = file.read_text("utf-8") if file.exists() else config.get("chat_template") or ""
        if isinstance(source, list):
            source = {it["name"]: it["template"] for it in source}.get("default", "")
        self.source: str = source
        self.special_tokens = {
            name: token["content"] if isinstance(token, Mapping) else token
            for name in ("bos_token", "eos_token")
            if (token := config.get(name))
        }
        self._name = checkpoint.name
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(raise_exception=_raise, strftime_now=time.strftime)
        try:
            self._template = environment.from_string(source)
        except TemplateError as error:
            raise ModelError(f"The chat template of {self._name} is faulty: {error}.") from error

    def render(self, turns: Sequence[Mapping[str, str]], tools: Sequence[Any] | None = None) -> str:
        """Return the prompt for the next reply. A model that can think first is told not to."""
        values = {"messages": turns, "tools": tools, **self.special_tokens}
        try:
            return self._template.render(values, add_generation_prompt=True, enable_thinking=False)
        except (TemplateError, TypeError) as error:
            raise ModelError(f"{self._name} does not take these messages: {error}.") from error


def _to_json(value: object, indent: int | None = None, **options: Any) -> str:
    return json.dumps(value, indent=indent, **{"ensure_ascii": False, **options})


def _raise(message: str) -> NoReturn:
    raise TemplateError(message)
