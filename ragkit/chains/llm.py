"""The simplest chain fills a prompt, calls a model and parses the reply."""

from typing import Any, TypeVar, overload

from ragkit.core.errors import ConfigError, require_count
from ragkit.core.events import Run
from ragkit.core.runnable import Runnable
from ragkit.core.runs import without_streaming
from ragkit.core.turns import Turn
from ragkit.llms.factory import ModelChoice, as_model
from ragkit.parsers import OutputParser, StrOutputParser
from ragkit.prompts import Prompt
from ragkit.prompts.templates import as_prompt

T = TypeVar("T", covariant=True)
P = TypeVar("P")


class LLMChain(Runnable[Any, T]):
    """This chain fills a prompt, calls a model, and returns the reply's text or its parsed value.

    Args:
        prompt: The prompt, or its template. Its `{format_instructions}` come from the parser.
        model: The language model, or its name.
        parser: What turns the reply into a value. By default, the result is the reply's text.
        repairs: How many times the model may be asked to mend a reply that cannot be parsed.

    Raises:
        ConfigError: `parser` is not an `OutputParser`, or `repairs` is negative.
    """

    @overload
    def __init__(self: "LLMChain[str]", prompt: Prompt | str, model: ModelChoice) -> None: ...
    @overload
    def __init__(
        self: "LLMChain[P]",
        prompt: Prompt | str,
        model: ModelChoice,
        parser: OutputParser[P],
        *,
        repairs: int = 0,
    ) -> None: ...
    def __init__(
        self,
        prompt: Prompt | str,
        model: ModelChoice,
        parser: OutputParser[Any] | None = None,
        *,
        repairs: int = 0,
    ) -> None:
        require_count("repairs", repairs, least=0)
        if not isinstance(parser, OutputParser | None):
            raise ConfigError(f"parser= takes one such as ListOutputParser(), not {parser!r}.")
        self.prompt, self.model = as_prompt(prompt), as_model(model)
        self.parser: OutputParser[Any] = parser or StrOutputParser()
        self._repairs = repairs
        if "format_instructions" in self.prompt.input_variables and parser:
            self.prompt = self.prompt.partial(format_instructions=parser.get_format_instructions())

    def _as_input(self, turn: Turn) -> Any:
        return self.prompt._as_input(turn)

    def _variables_wanted(self) -> list[str]:
        return self.prompt.input_variables

    def run(self, input: Any, /) -> Run[T]:
        """Run the chain on the prompt's values, yielding events on the way."""
        prompt = self.prompt.for_model(self.model).invoke(input)
        call = self.model.run(prompt)
        if self._repairs:  # a reply that may yet be replaced is not streamed
            call = without_streaming(call)
        reply = yield from call
        result: T = yield from self.parser.repairing(
            reply, prompt, self.model, repairs=self._repairs
        )
        return result
