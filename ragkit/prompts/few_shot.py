"""Few-shot templates show examples first. An example is filled once, and is then plain text."""

from collections.abc import Sequence

from ragkit.core.errors import ConfigError
from ragkit.core.messages import Message
from ragkit.prompts.base import Prompt, Values
from ragkit.prompts.examples import ExampleSelector
from ragkit.prompts.templates import PromptTemplate, TemplateFormat, as_prompt


class FewShotChatPromptTemplate(Prompt):
    """This gives examples as messages, to stand among the parts of a `ChatPromptTemplate`.

    Args:
        example_prompt: The prompt that formats one example.
        examples: Fixed examples, each a dict of values.
        example_selector: A selector, in place of fixed examples.

    Raises:
        ConfigError: Both or neither of `examples` and `example_selector` are given.
    """

    def __init__(
        self,
        example_prompt: Prompt | str,
        examples: Sequence[Values] | None = None,
        *,
        example_selector: ExampleSelector | None = None,
    ) -> None:
        if (examples is None) == (example_selector is None):
            raise ConfigError(
                "A few-shot template takes examples= or example_selector=: one of them."
            )
        super().__init__([])
        self.example_prompt = as_prompt(example_prompt)
        self.examples, self.example_selector = list(examples or ()), example_selector

    def _messages(self, values: Values) -> list[Message]:
        return [m for example in self.chosen(values) for m in self.example_prompt._fill(example)]

    def chosen(self, values: Values) -> Sequence[Values]:
        """Return the examples to show for these input values."""
        selector = self.example_selector
        return self.examples if selector is None else selector.select_examples(values)


class FewShotPromptTemplate(Prompt):
    """This gives one text of a prefix, the examples and a suffix.

    Args:
        example_prompt, examples, example_selector: As for `FewShotChatPromptTemplate`.
        prefix: The template before the examples.
        suffix: The template after them.
        separator: The text between the parts.
        template_format: `f-string` or `mustache`.
    """

    def __init__(
        self,
        example_prompt: Prompt | str,
        examples: Sequence[Values] | None = None,
        *,
        example_selector: ExampleSelector | None = None,
        prefix: str = "",
        suffix: str,
        separator: str = "\n\n",
        template_format: TemplateFormat = "f-string",
    ) -> None:
        if isinstance(example_prompt, str):
            example_prompt = PromptTemplate(example_prompt, template_format=template_format)
        self.shots = FewShotChatPromptTemplate(
            example_prompt, examples, example_selector=example_selector
        )
        self.prefix = PromptTemplate(prefix, template_format=template_format)
        self.suffix = PromptTemplate(suffix, template_format=template_format)
        self.separator = separator
        super().__init__([*self.prefix.input_variables, *self.suffix.input_variables])

    def _messages(self, values: Values) -> list[Message]:
        shots = (self.shots.example_prompt.format(**each) for each in self.shots.chosen(values))
        parts = [self.prefix.format(**values), *shots, self.suffix.format(**values)]
        return [Message("user", self.separator.join(filter(None, parts)))]
