"""Picks the provider for a model's name."""

import os
import pkgutil
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.llms.model import Model, require_model

ModelChoice = Model | str

_PROVIDERS = {  # by name, so that only the one in use is imported
    "ollama": "ragkit.llms.ollama:OllamaModel",
    "openai": "ragkit.llms.openai:OpenAIModel",
    "openai-completions": "ragkit.llms.openai:OpenAICompletionModel",
    "anthropic": "ragkit.llms.anthropic:AnthropicModel",
    "hf": "ragkit.llms.huggingface:HuggingFaceModel",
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
    chosen: Model = pkgutil.resolve_name(_PROVIDERS[provider])(model, **settings)
    return chosen


def as_model(model: ModelChoice) -> Model:
    if isinstance(model, str):
        return get_model(model)
    require_model(model)
    return model
