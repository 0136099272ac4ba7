"""What all parsers share: being a step, and asking the model to repair a bad reply."""

from abc import abstractmethod
from typing import TypeVar

from ragkit.core.answers import Answer
from ragkit.core.errors import ConfigError, ParseError, require_count
from ragkit.core.events import Retrying, Run
from ragkit.core.messages import Message, ModelInput, Reply, as_messages
from ragkit.core.runnable import Transform
from ragkit.core.runs import run_to_completion, without_streaming
from ragkit.llms.factory import ModelChoice, as_model

T = TypeVar("T", covariant=True)
Parsable = str | Message | Answer


class OutputParser(Transform[Parsable, T]):
    """A subclass writes `parse`, and raises ParseError in words that a model can act on."""

    @abstractmethod
    def parse(self, text: str) -> T: ...

    def get_format_instructions(self) -> str:
        """What to tell the model, so that `parse` can read its reply."""
        return ""

    def parse_with_prompt(
        self, reply: Parsable, prompt: ModelInput, model: ModelChoice, *, repairs: int = 2
    ) -> T:
        """If the reply does not parse, show the model the fault, at most `repairs` times."""
        return run_to_completion(self.repairing(reply, prompt, model, repairs=repairs))

    def repairing(
        self, reply: Parsable, prompt: ModelInput, model: ModelChoice, *, repairs: int = 2
    ) -> Run[T]:
        """`parse_with_prompt` as a run, for use within a step."""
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
        form = self.get_format_instructions()
        form = "" if any(form in message.text for message in prompt) else form
        asking = f"That reply cannot be used. {error}\nWrite it again, corrected. {form}"
        return [*prompt, Message("assistant", reply), Message("user", asking.strip())]


def text_of(reply: Parsable) -> str:
    if not isinstance(reply, str | Message | Answer):
        raise ConfigError(
            f"A parser takes a text or a model's reply, not a {type(reply).__name__}."
        )
    return str(reply)


def excerpt(text: str) -> str:
    return repr(text if len(text) <= 80 else f"{text[:80]}…")
