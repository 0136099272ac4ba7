"""Templates turn values into a prompt, and a hub keeps them as files."""

from typing import TYPE_CHECKING

from ragkit.core.exports import lazy_exports

if TYPE_CHECKING:
    from ragkit.core.messages import PromptValue
    from ragkit.prompts.base import Prompt
    from ragkit.prompts.examples import (
        ExampleSelector,
        LengthExampleSelector,
        MMRExampleSelector,
        SimilarityExampleSelector,
    )
    from ragkit.prompts.few_shot import FewShotChatPromptTemplate, FewShotPromptTemplate
    from ragkit.prompts.hub import PromptHub, load_prompt
    from ragkit.prompts.selector import PromptSelector
    from ragkit.prompts.templates import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate
else:
    __getattr__, __dir__ = lazy_exports(
        __name__,
        {
            "ragkit.core.messages": ["PromptValue"],
            "ragkit.prompts.examples": [
                "ExampleSelector",
                "LengthExampleSelector",
                "MMRExampleSelector",
                "SimilarityExampleSelector",
            ],
            "ragkit.prompts.few_shot": ["FewShotChatPromptTemplate", "FewShotPromptTemplate"],
            "ragkit.prompts.hub": ["PromptHub", "load_prompt"],
            "ragkit.prompts.base": ["Prompt"],
            "ragkit.prompts.selector": ["PromptSelector"],
            "ragkit.prompts.templates": [
                "ChatPromptTemplate",
                "MessagesPlaceholder",
                "PromptTemplate",
            ],
        },
    )

__all__ = [
    "ChatPromptTemplate",
    "ExampleSelector",
    "FewShotChatPromptTemplate",
    "FewShotPromptTemplate",
    "LengthExampleSelector",
    "MMRExampleSelector",
    "MessagesPlaceholder",
    "Prompt",
    "PromptHub",
    "PromptSelector",
    "PromptTemplate",
    "PromptValue",
    "SimilarityExampleSelector",
    "load_prompt",
]
