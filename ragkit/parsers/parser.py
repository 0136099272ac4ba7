"""Every parser is a step, and can ask the model to repair a bad reply."""

from abc import abstractmethod
from typing import TypeVar

from ragkit.core.answers import Answer
from ragkit.core.errors import ConfigError, ParseError, require_count
from ragkit.core.events import Retrying, Run
from ragkit.core.messages import Message, ModelInput, Reply, as_messages
from ragkit.core.runnable import Transform
from ragkit.core.runs import run_to_completion, without_streaming
from ragkit.core.text import shorten
from ragkit.llms.factory import ModelChoice, as_model

T = TypeVar("T", covariant=True)
Parsable = str | Message | Answer


class OutputParser(Transform[Parsable, T]):
    """This is the base class of parsers. A subclass writes `parse`."""

    @abstractmethod
    def parse(self, text: str) -> T:
        """Parse a reply.

        Args:
            text: The reply's text.

        Returns:
            Its value.

        Raises:
            ParseError: The reply is malformed. The message is one that a model can act on.
        """

    def get_format_instructions(self) -> str:
        """Return what to tell the model, so that `parse` can read its reply."""
        return ""

    def parse_with_prompt(
        self, reply: Parsable, prompt: ModelInput, model: ModelChoice, *, repairs: int = 2
    ) -> T:
        """Parse a reply, and have the model correct it if that fails.

        Args:
            reply: The reply to parse.
            prompt: The prompt that it answered.
            model: The model to ask, or its name.
            repairs: The most corrections to ask for.

        Returns:
            The parsed value.

        Raises:
            ParseError: The last correction is still malformed.
        """
        return run_to_completion(self.repairing(reply, prompt, model, repairs=repairs))

    def repairing(
        self, reply: Parsable, prompt: ModelInput, model: ModelChoice, *, repairs: int = 2
    ) -> Run[T]:
        """Do what `parse_with_prompt` does as a run, for use within a step."""
        require_count("repairs", repairs, least=0)
        for _ in range(repairs):
            try:
                return self._apply(reply)
            except ParseError as error:
                yield Retrying(str(error))
                request = self._repair_request(as_messages(prompt), str(reply), error)
            reply = yield from without_streaming(as_model(model)._uncached().run(request))
        return self._apply(reply)

    def _apply(self, reply: Parsable, /) -> T:
        if isinstance(reply, Reply) and reply.finish_reason == "length":
            raise ParseError(
                "The reply was cut at its token limit. It must be shorter, or max_tokens higher.",
                reply.text,
            )
        return self.parse(text_of(reply))

    def _repair_request(
        self, prompt: tuple[Message, ...], reply: str, error: ParseError
    ) -> list[Message]:
        instructions = self.get_format_instructions()
        instructions = (
            "" if any(instructions in message.text for message in prompt) else instructions
        )
        request = f"That reply cannot be used. {error}\nWrite it again, corrected. {instructions}"
        return [*prompt, Message("assistant", reply), Message("user", request.strip())]


def text_of(reply: Parsable) -> str:
    if not isinstance(reply, str | Message | Answer):
        raise ConfigError(
            f"A parser takes a text or a model's reply, not a {type(reply).__name__}."
        )
    return str(reply)


def excerpt(text: str) -> str:
    return repr(shorten(text, 80))
