"""A prompt is saved as YAML that people can edit. Every value in it is text, and none is code."""

from collections.abc import Mapping
from typing import Any

import yaml

from ragkit.core.errors import ConfigError, LoadError
from ragkit.core.messages import Message
from ragkit.prompts.base import Prompt, Values
from ragkit.prompts.few_shot import FewShotChatPromptTemplate, FewShotPromptTemplate
from ragkit.prompts.selector import PromptSelector
from ragkit.prompts.templates import (
    ChatPromptTemplate,
    FixedMessage,
    MessagesPlaceholder,
    PromptTemplate,
)

_ROLE_KEYS = {"template", "system", "user", "human", "assistant", "ai"}


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # In a block, YAML would take these three for line ends.
        style = '"' if set(data) & set("\x85\u2028\u2029") else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def dumps(prompt: Prompt) -> str:
    return yaml.dump(
        _to_record(prompt), Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=100
    )


def loads(data: bytes, name: str) -> Prompt:
    try:
        return _from_record(yaml.load(data, yaml.BaseLoader))
    except (yaml.YAMLError, ConfigError, TypeError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise LoadError(f"{name} is no prompt file: {cause}. See the page on prompts.") from error


def _to_record(prompt: Prompt) -> dict[str, Any]:
    record: dict[str, Any]
    match prompt:
        case PromptTemplate():
            key = "template" if prompt.role == "user" else prompt.role
            record = {key: prompt.template, **_format(prompt)}
            record |= {"partials": prompt.partials} if prompt.partials else {}
        case ChatPromptTemplate():
            record = {"messages": [_to_record(part) for part in prompt.parts]}
        case MessagesPlaceholder():
            record = {"placeholder": prompt.name} | (
                {"optional": "true"} if prompt.optional else {}
            )
        case FixedMessage(message=Message(role=role, text=text, tool_calls=())) if role != "tool":
            record = {"role": role, "text": text}
        case PromptSelector():
            record = {style: _to_record(each) for style, each in prompt.prompts.items()}
        case FewShotChatPromptTemplate(example_selector=None):
            examples = [_require_texts(example) for example in prompt.examples]
            record = {"example_prompt": _to_record(prompt.example_prompt), "examples": examples}
        case FewShotPromptTemplate():
            frame = {"prefix": prompt.prefix.template, "suffix": prompt.suffix.template}
            record = _to_record(prompt.shots) | frame | {"separator": prompt.separator}
            record |= _format(prompt.suffix)
        case _:
            raise ConfigError(
                f"This {type(prompt).__name__} holds more than text, such as an example selector "
                "or a tool call, so it cannot be saved. Save its templates, and build it in code."
            )
    return record | (
        {"values": _require_texts(prompt.partial_variables)} if prompt.partial_variables else {}
    )


def _format(template: PromptTemplate) -> dict[str, str]:
    return {"template_format": "mustache"} if template.template_format == "mustache" else {}


def _require_texts(values: Values) -> dict[str, str]:
    for name, value in values.items():
        if not isinstance(value, str):
            raise ConfigError(
                f"A prompt file holds only text, and the value of {name!r} is {value!r}. "
                "Make it a str, or give it after loading."
            )
    return dict(values)


def _from_record(record: Any) -> Prompt:
    if not isinstance(record, Mapping):
        raise ValueError("expected keys such as `template` or `messages`")
    fields = dict(record)
    values = fields.pop("values", {})
    return _from_fields(fields).partial(**values)


def _from_fields(fields: dict[str, Any]) -> Prompt:
    match fields:
        case {"messages": list(parts), **options}:
            inherited = [
                options | part if part.keys() & _ROLE_KEYS else part for part in map(dict, parts)
            ]
            return ChatPromptTemplate(map(_from_record, inherited), **options)
        case {"placeholder": str(name), **options} if options.keys() <= {"optional"}:
            return MessagesPlaceholder(
                name, optional=options.get("optional") in ("true", "True", "yes")
            )
        case {"role": role, "text": str(text)}:
            return FixedMessage(Message(role, text))
        case {"chat": _}:
            return PromptSelector(**{style: _from_record(each) for style, each in fields.items()})
        case {"example_prompt": example_prompt, **options}:
            kind = FewShotPromptTemplate if "suffix" in options else FewShotChatPromptTemplate
            return kind(_from_record(example_prompt), **options)
    if len(keys := fields.keys() & _ROLE_KEYS) != 1:
        raise ValueError(f"expected `template`, `messages` or one role among {list(fields)}")
    key = keys.pop()
    return PromptTemplate(fields.pop(key), role="user" if key == "template" else key, **fields)
