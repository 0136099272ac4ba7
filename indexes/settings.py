"""Reconciles the embedder, splitter and loaders that a caller names with those an index stores.

What is not named is taken from the index. An index may be a stranger's, so it can name only a
model of the hub or a part of ragkit. Anything else must come from the caller each time.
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

Settings = Mapping[str, Any]


def embedder_setting(embedder: Embedder) -> dict[str, Any]:
    ours = type(embedder) in (OnnxEmbedder, SentenceTransformerEmbedder)
    return {"name": embedder.name, "hub": ours and bool(HUB_NAME.fullmatch(embedder.name))}


def stored_embedder(settings: Settings) -> str:
    """The name to load it by."""
    stored = settings.get("embedder", {"name": defaults.EMBEDDER, "hub": True})
    if not (stored["hub"] and HUB_NAME.fullmatch(stored["name"])):
        raise ConfigError(
            f"The index was made with the embedder {stored['name']}, which it cannot load by "
            "itself. Pass it again (embedder=, or --embedder)."
        )
    return str(stored["name"])


def is_english_unasked(settings: Settings) -> bool:
    """Whether the index has the English embedder only because nothing spoke against it."""
    return not settings.get("embedder_named") and stored_embedder(settings) == defaults.EMBEDDER


def is_open_to_change(settings: Settings) -> bool:
    return "dimensions" not in settings and is_english_unasked(settings)


def require_same_embedder(settings: Settings, name: str) -> None:
    if (stored := settings.get("embedder")) and stored["name"] != name:
        raise StoreError(
            f"The index was made with the embedder {stored['name']}, and {name} gives other "
            "vectors. Use the first, or give the second an index of its own (index=, or --index)."
        )


def require_same_width(settings: Settings, width: int) -> None:
    if settings.get("dimensions", width) != width:
        raise StoreError(
            f"The index holds vectors of {settings['dimensions']} numbers, and its embedder now "
            f"gives {width}. Give the changed embedder a new name and an index of its own."
        )


def splitter_setting(
    settings: Settings, named: Splitter | None, embedder: Embedder | None
) -> Description:
    if named is None:
        return dict(settings.get("splitter") or describe(SentenceSplitter()))
    if isinstance(named, TokenSizedSplitter) and named.tokenizer is embedder:
        return describe(replace(named, tokenizer=None))
    return describe(named)


def ready_splitter(named: Splitter | None, setting: Description, embedder: Embedder) -> Splitter:
    """The splitter, counting with the embedder's tokenizer unless it has one of its own."""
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


class AbsentLoader:
    """Stands for a user's loader that made part of the index, and was not passed this time."""

    def __init__(self, description: Description) -> None:
        self.description = description

    def __call__(self, data: bytes, source: str) -> Any:
        raise LoadError(
            f"{source} is read by the loader {self.description['custom']}, which was not passed. "
            "Sync from Python, with loaders=."
        )


def ready_loaders(settings: Settings, named: Mapping[str, Loader]) -> dict[str, Loader]:
    stored = {
        extension: AbsentLoader(description)
        if "custom" in description
        else from_description(description)
        for extension, description in settings.get("loaders", {}).items()
    }
    return {**stored, **named}


def loader_setting(loader: Loader) -> Description:
    return loader.description if isinstance(loader, AbsentLoader) else describe(loader)


def as_text(description: Description) -> str:
    """`sentences(overlap=0)`: equal for equal parts, and fit for people to read."""
    name = description.get("name") or f"custom:{description['custom']}"
    settings = sorted(description["settings"].items())
    return f"{name}({', '.join(f'{key}={json.dumps(value)}' for key, value in settings)})"
