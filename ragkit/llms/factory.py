"""This module picks the provider for a model's name."""

import os
import pkgutil
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.inference import defaults
from ragkit.llms.model import Model, require_model

ModelChoice = Model | str

_PROVIDERS = {  # by name, so that only the one in use is imported
    "ollama": "ragkit.llms.ollama:OllamaModel",
    "openai": "ragkit.llms.openai:OpenAIModel",
    "openai-responses": "ragkit.llms.openai:OpenAIResponsesModel",
    "openai-completions": "ragkit.llms.openai:OpenAICompletionModel",
    "anthropic": "ragkit.llms.anthropic:AnthropicModel",
    "local": "ragkit.llms.local:LocalModel",
    "hf": "ragkit.llms.huggingface:HuggingFaceModel",
}


def get_model(name: str | None = None, **settings: Any) -> Model:
    """Return the language model that a name stands for.

    Args:
        name: `PROVIDER:NAME`, where the provider is `local`, `ollama`, `openai`,
            `openai-responses`, `openai-completions`, `anthropic` or `hf`. `local` alone is a small
            chat model that runs in this process. `auto:` before any of these has a library ask the
            model only what code is not sure of, and `auto` alone is `auto:local`. The default is
            the environment's `RAGKIT_MODEL`.
        **settings: Any of the settings of `Model`. A model on a server also takes `base_url` and
            `api_key`, which default to the environment's, and `timeout`, the longest silence in
            seconds (300). `openai:` takes `legacy_functions`, to send tools in their older form.
            `local` takes `precision` and `threads`, and `hf:` takes `device`.

    Returns:
        The model. No server is contacted until it is used.

    Raises:
        ConfigError: The name or a setting is invalid, or a needed key is missing.
    """
    name = os.environ.get("RAGKIT_MODEL", "").strip() or None if name is None else name
    if name is None:
        raise ConfigError(
            "No model is named. Name one, such as auto or ollama:llama3, or set RAGKIT_MODEL."
        )
    if isinstance(name, str) and name.partition(":")[0] == "auto":
        named = get_model(name.removeprefix("auto:") if ":" in name else "local", **settings)
        named._is_auto = True
        return named
    name = f"local:{defaults.LANGUAGE_MODEL}" if name == "local" else name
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
    """Return the model itself, or the one that a name stands for."""
    if isinstance(model, str):
        return get_model(model)
    require_model(model)
    return model
