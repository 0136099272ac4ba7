"""A prompt selector holds one prompt in several wordings, each for a style of model."""

from typing import Any, Self

from ragkit.core.messages import Message
from ragkit.core.runnable import Runnable
from ragkit.llms import Model
from ragkit.prompts.base import Prompt, Values
from ragkit.prompts.templates import as_prompt


class PromptSelector(Prompt):
    """A chain or a pipe picks one of these prompts by its model's `style`.

    Args:
        chat: The prompt for chat models, which is also the default.
        completion: The prompt for models that only continue text.
        small: The prompt for models of under a billion parameters.
        constrained: The prompt for a small model whose reply a combine chain holds to JSON. It
            must describe the fields, as the built-in one of the same job does.
        brief: The prompt for a chat model of a few billion parameters, such as `local`, in a
            combine chain. It asks for one sentence or `UNKNOWN`, and code finds the quotations.
        brief_yes_no: The same, for a question of yes or no.
        brief_second_try: The same, for when `auto` asks again after a decline.
    """

    def __init__(
        self,
        chat: Prompt | str,
        *,
        completion: Prompt | str | None = None,
        small: Prompt | str | None = None,
        constrained: Prompt | str | None = None,
        brief: Prompt | str | None = None,
        brief_yes_no: Prompt | str | None = None,
        brief_second_try: Prompt | str | None = None,
    ) -> None:
        given = {"chat": chat, "completion": completion, "small": small, "constrained": constrained}
        given |= {
            "brief": brief,
            "brief_yes_no": brief_yes_no,
            "brief_second_try": brief_second_try,
        }
        self.prompts = {style: as_prompt(p) for style, p in given.items() if p is not None}
        self._model: Model | None = None
        super().__init__(self.prompts["chat"].input_variables)

    def for_model(self, model: Model) -> Prompt:
        return self.prompts.get(model.style, self.prompts["chat"]).partial(**self.partial_variables)

    def _wording(self, name: str) -> Prompt | None:
        prompt = self.prompts.get(name)
        return prompt and prompt.partial(**self.partial_variables)

    def _names(self) -> list[str]:
        return self.prompts["chat"]._names()

    def _messages(self, values: Values) -> list[Message]:
        style = self._model.style if self._model else "chat"
        return self.prompts.get(style, self.prompts["chat"])._fill(values)

    def _before(self, step: Runnable[Any, Any]) -> Self:
        placed = self.partial()
        placed._model = step if isinstance(step, Model) else None
        return placed
