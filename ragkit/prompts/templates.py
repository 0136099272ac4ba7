"""These templates make one message, or a list of messages."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message, as_messages, parse_role
from ragkit.prompts.base import Prompt, Values
from ragkit.prompts.fstring import FString

if TYPE_CHECKING:
    from ragkit.prompts.mustache import Mustache

TemplateFormat = Literal["f-string", "mustache"]


class PromptTemplate(Prompt):
    """This template makes one message.

    Hits and documents stand as their text. A template never reads a value's attributes, so `{a.b}`
    is an error, and Mustache looks only in dicts and lists. Its `{{>name}}` never comes from a
    file. A Mustache section may be missing if it is nested or has an inverse (`{{^name}}`).

    Args:
        template: The text, with `{name}` for each variable.
        template_format: `f-string` or `mustache`.
        partial_variables: Values that are given in advance.
        partials: The texts for Mustache's `{{>name}}`.
        role: The message's role.
        input_variables: The names that you expect it to need, as a check.

    Raises:
        ConfigError: The template is malformed, or does not need `input_variables`.
    """

    def __init__(
        self,
        template: str,
        *,
        template_format: TemplateFormat = "f-string",
        partial_variables: Values | None = None,
        partials: Mapping[str, str] | None = None,
        role: str = "user",
        input_variables: Iterable[str] | None = None,
    ) -> None:
        if not isinstance(template, str):
            raise ConfigError(f"A template is a str, not {template!r}.")
        self.template, self.template_format = template, template_format
        self.partials, self.role = dict(partials or {}), parse_role(role)
        self._text: FString | Mustache
        if template_format == "f-string":
            self._text = FString(template)
        elif template_format == "mustache":
            from ragkit.prompts import mustache

            self._text = mustache.Mustache(template, self.partials)
        else:
            raise ConfigError(f"template_format is f-string or mustache, not {template_format!r}.")
        super().__init__(self._text.variables, partial_variables)
        if input_variables is not None and {*input_variables} != {*self.input_variables}:
            raise ConfigError(f"This template's input_variables are {self.input_variables}.")

    @classmethod
    def from_template(cls, template: str, **options: Any) -> Self:
        """Make a template. This takes the same arguments as the class."""
        return cls(template, **options)

    def _messages(self, values: Values) -> list[Message]:
        return [Message(self.role, self._text.fill(values))]


class MessagesPlaceholder(Prompt):
    """This marks the place of a list of messages, whose text is not treated as a template.

    Args:
        name: The variable that holds the messages, such as `history`.
        optional: Whether the variable may be left out.
    """

    def __init__(self, name: str, *, optional: bool = False) -> None:
        super().__init__([] if optional else [name])
        self.name, self.optional = name, optional

    def _names(self) -> list[str]:
        return [self.name]

    def _messages(self, values: Values) -> list[Message]:
        if isinstance(given := values.get(self.name, ()), str | None):
            raise ConfigError(f"{self.name!r} takes a list of messages, not {given!r}.")
        return list(as_messages(given))


class FixedMessage(Prompt):
    """This part of a chat template is a message that is never filled."""

    def __init__(self, message: Message) -> None:
        super().__init__([])
        self.message = message

    def _messages(self, values: Values) -> list[Message]:
        return [self.message]


Part = Prompt | Message | tuple[str, str] | str


class ChatPromptTemplate(Prompt):
    """This template makes a list of messages.

    Args:
        messages: Its parts. Each is a pair of a role and a template, another prompt, or a fixed
            `Message`.
        template_format: `f-string` or `mustache`.
        partial_variables: Values that are given in advance.

    Raises:
        ConfigError: A part is malformed.
    """

    def __init__(
        self,
        messages: Iterable[Part],
        *,
        template_format: TemplateFormat = "f-string",
        partial_variables: Values | None = None,
    ) -> None:
        if isinstance(messages, str):
            raise ConfigError('A chat template takes a list, such as [("human", "{input}")].')
        self.parts = [_as_prompt(part, template_format) for part in messages]
        super().__init__(
            (n for part in self.parts for n in part.input_variables), partial_variables
        )

    @classmethod
    def from_messages(
        cls, messages: Iterable[Part], template_format: TemplateFormat = "f-string"
    ) -> Self:
        """Make a template. This takes the same arguments as the class."""
        return cls(messages, template_format=template_format)

    def _names(self) -> list[str]:
        return [name for part in self.parts for name in part._names()]

    def _messages(self, values: Values) -> list[Message]:
        return [message for part in self.parts for message in part._fill(values)]


def _as_prompt(part: Part, template_format: TemplateFormat) -> Prompt:
    match part:
        case Prompt():
            return part
        case Message():
            return FixedMessage(part)
        case str():
            return PromptTemplate(part, template_format=template_format)
        case ("placeholder", str(name)):
            return MessagesPlaceholder(name.strip("{}"), optional=True)
        case (str(role), str(template)):
            return PromptTemplate(template, template_format=template_format, role=role)
    raise ConfigError(f'A part of a chat template is like ("human", "{{input}}"), not {part!r}.')


def as_prompt(prompt: Prompt | str) -> Prompt:
    return prompt if isinstance(prompt, Prompt) else PromptTemplate(prompt)
