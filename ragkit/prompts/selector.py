"""One prompt in several wordings, each for a style of model."""

from ragkit.core.messages import Message
from ragkit.llms import Model
from ragkit.prompts.prompt import Prompt, Values
from ragkit.prompts.templates import as_prompt


class PromptSelector(Prompt):
    """A chain picks by its model's `style`. Used by itself, this is the `chat` prompt."""

    def __init__(
        self,
        chat: Prompt | str,
        *,
        completion: Prompt | str | None = None,
        small: Prompt | str | None = None,
    ) -> None:
        given = {"chat": chat, "completion": completion, "small": small}
        self.prompts = {style: as_prompt(p) for style, p in given.items() if p is not None}
        super().__init__(self.prompts["chat"].input_variables)

    def for_model(self, model: Model) -> Prompt:
        return self.prompts.get(model.style, self.prompts["chat"]).partial(**self.partial_variables)

    def _names(self) -> list[str]:
        return self.prompts["chat"]._names()

    def _messages(self, values: Values) -> list[Message]:
        return self.prompts["chat"]._filled(values)
