"""Picks the provider for a model's name."""

import os
from collections.abc import Callable
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.llms.anthropic import AnthropicModel
from ragkit.llms.huggingface import HuggingFaceModel
from ragkit.llms.model import Model, require_model
from ragkit.llms.ollama import OllamaModel
from ragkit.llms.openai import OpenAICompletionModel, OpenAIModel

ModelChoice = Model | str

_PROVIDERS: dict[str, Callable[..., Model]] = {
    "ollama": OllamaModel,
    "openai": OpenAIModel,
    "openai-completions": OpenAICompletionModel,
    "anthropic": AnthropicModel,
    "hf": HuggingFaceModel,
}


def get_model(name: str | None = None, **settings: Any) -> Model:
    """The model `PROVIDER:NAME`, or the one that `RAGKIT_MODEL` names.

    The providers are `ollama`, `openai`, `openai-completions`, `anthropic` and `hf`.

    Args:
        base_url, api_key, timeout: For a server. The first two default to the environment's.
        context_window, style: In place of what the server tells, or of the cautious defaults.
        temperature, max_tokens, stop, schema, extra: Sent with each call. `bind` changes them.
        retries, concurrency, fallback, cache: How calls are made.
    """
    name = os.environ.get("RAGKIT_MODEL", "").strip() or None if name is None else name
    if name is None:
        raise ConfigError(
            "No model is named. Name one, such as ollama:llama3, or set RAGKIT_MODEL."
        )
    provider, _, model = name.partition(":") if isinstance(name, str) else ("", "", "")
    if provider not in _PROVIDERS or not model.strip():
        raise ConfigError(
            f"A model is named PROVIDER:NAME, and {name!r} is not. "
            f"The providers are {', '.join(_PROVIDERS)}."
        )
    if isinstance(settings.get("fallback"), str):
        settings["fallback"] = get_model(settings["fallback"])
    return _PROVIDERS[provider](model, **settings)


def as_model(model: ModelChoice) -> Model:
    if isinstance(model, str):
        return get_model(model)
    require_model(model)
    return model
