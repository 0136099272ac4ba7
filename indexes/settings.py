"""The embedder, splitter and loaders that a caller names are reconciled with the stored ones.

What is not named is taken from the index. An index may come from a stranger, so it can name only a
hub model or a part of ragkit. Anything else must come from the caller each time.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ragkit.core.errors import ConfigError, LoadError, StoreError
from ragkit.embeddings import Embedder, OnnxEmbedder, SentenceTransformerEmbedder
from ragkit.inference import defaults
from ragkit.inference.checkpoint import HUB_NAME
from ragkit.loaders import Loader, SentenceSplitter, Splitter
from ragkit.loaders.descriptions import Description, describe, from_description
from ragkit.loaders.splitters.splitter import TokenSizedSplitter

StoredSettings = Mapping[str, Any]


def embedder_setting(embedder: Embedder) -> dict[str, Any]:
    is_built_in = type(embedder) in (OnnxEmbedder, SentenceTransformerEmbedder)
    return {"name": embedder.name, "hub": is_built_in and bool(HUB_NAME.fullmatch(embedder.name))}


def stored_embedder(settings: StoredSettings) -> str:
    """Return the name by which the index's embedder can be loaded."""
    stored = settings.get("embedder", {"name": defaults.EMBEDDER, "hub": True})
    if not (stored["hub"] and HUB_NAME.fullmatch(stored["name"])):
        raise ConfigError(
            f"The index was made with the embedder {stored['name']}, which it cannot load by "
            "itself. Pass it again (embedder=, or --embedder)."
        )
    return str(stored["name"])


def has_default_english_embedder(settings: StoredSettings) -> bool:
    """Tell whether the index has the English embedder by default, and not by choice."""
    return not settings.get("embedder_named") and stored_embedder(settings) == defaults.EMBEDDER


def can_switch_embedder(settings: StoredSettings) -> bool:
    """Tell whether the embedder is the default, and has made no vector yet."""
    return "dimensions" not in settings and has_default_english_embedder(settings)


def require_same_embedder(settings: StoredSettings, name: str) -> None:
    if (stored := settings.get("embedder")) and stored["name"] != name:
        raise StoreError(
            f"The index was made with the embedder {stored['name']}, and {name} gives other "
            "vectors. Use the first, or give the second an index of its own (index=, or --index)."
        )


def require_same_dimensions(settings: StoredSettings, dimensions: int) -> None:
    if settings.get("dimensions", dimensions) != dimensions:
        raise StoreError(
            f"The index holds vectors of {settings['dimensions']} numbers, and its embedder now "
            f"gives {dimensions}. Give the changed embedder a new name and an index of its own."
        )


def splitter_setting(
    settings: StoredSettings, named: Splitter | None, embedder: Embedder | None
) -> Description:
    if named is None:
        return dict(settings.get("splitter") or describe(SentenceSplitter()))
    if isinstance(named, TokenSizedSplitter) and named.tokenizer is embedder:
        return describe(replace(named, tokenizer=None))
    return describe(named)


def resolve_splitter(named: Splitter | None, setting: Description, embedder: Embedder) -> Splitter:
    """Return the splitter. It counts with the embedder's tokenizer, unless it has its own."""
    if named is None and "custom" in setting:
        raise ConfigError(
            f"The index was split by {setting['custom']}, which it cannot load by itself. "
            "Pass that splitter again (splitter=), or search without a sync (--no-sync)."
        )
    splitter: Any = from_description(setting) if named is None else named
    if isinstance(splitter, TokenSizedSplitter) and splitter.tokenizer is None:
        splitter = replace(splitter, tokenizer=embedder)
    ready: Splitter = splitter
    return ready


class MissingLoader:
    """This stands for a user's loader that made part of the index, and was not passed now."""

    def __init__(self, description: Description) -> None:
        self.description = description

    def __call__(self, data: bytes, source: str) -> Any:
        raise LoadError(
            f"{source} is read by the loader {self.description['custom']}, which was not passed. "
            "Sync from Python, with loaders=."
        )


def resolve_loaders(settings: StoredSettings, named: Mapping[str, Loader]) -> dict[str, Loader]:
    stored = {
        extension: MissingLoader(description)
        if "custom" in description
        else from_description(description)
        for extension, description in settings.get("loaders", {}).items()
    }
    return {**stored, **named}


def loader_setting(loader: Loader) -> Description:
    return loader.description if isinstance(loader, MissingLoader) else describe(loader)


def format_description(description: Description) -> str:
    """Format a part as `sentences(overlap=0)`. Equal parts give equal texts."""
    name = description.get("name") or f"custom:{description['custom']}"
    settings = sorted(description["settings"].items())
    return f"{name}({', '.join(f'{key}={json.dumps(value)}' for key, value in settings)})"
