"""The embedder, splitter and loaders that a caller names are reconciled with the stored ones.

What is not named is taken from the index. An index may come from a stranger, so it can name only a
hub model or a part of ragkit. Anything else must come from the caller each time.
"""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeGuard

from ragkit.core.errors import ConfigError, LoadError, StoreError
from ragkit.embeddings import Embedder, OnnxEmbedder, SentenceTransformerEmbedder
from ragkit.inference import defaults
from ragkit.inference.checkpoint import COMMIT, HUB_NAME
from ragkit.loaders import Loader, SentenceSplitter, Splitter
from ragkit.loaders.descriptions import Description, describe, from_description
from ragkit.loaders.splitters.splitter import TokenSizedSplitter

StoredSettings = Mapping[str, Any]


def embedder_settings(embedder: Embedder) -> dict[str, Any]:
    """Return the settings that record an embedder.

    The revision is a setting of its own, so that it outlasts a writer that does not know of it.
    """
    is_on_hub = _is_built_in(embedder) and bool(HUB_NAME.fullmatch(embedder.name))
    revision = _revision_of(embedder)
    revisions = {"revisions": {embedder.name: revision}} if revision else {}
    return {"embedder": {"name": embedder.name, "hub": is_on_hub}, **revisions}


def stored_revision(settings: StoredSettings) -> str | None:
    """Return the hub's commit of the index's embedder, if the index has recorded one."""
    revisions, name = settings.get("revisions", {}), settings.get("embedder", {}).get("name")
    revision = revisions.get(name) if isinstance(revisions, dict) else revisions
    if revision is not None and not (isinstance(revision, str) and COMMIT.fullmatch(revision)):
        raise StoreError(
            "The revision that the index gives for its embedder is not a commit. Delete the "
            "index, and sync again."
        )
    return revision


def at_revision(embedder: Embedder, revision: str) -> Embedder:
    """Return a hub model at an index's revision, unless the caller has named one."""
    if _is_built_in(embedder) and not embedder._is_pinned and embedder.revision != revision:
        return embedder._at_revision(revision)
    return embedder


def _is_built_in(embedder: Embedder) -> TypeGuard[OnnxEmbedder | SentenceTransformerEmbedder]:
    return type(embedder) in (OnnxEmbedder, SentenceTransformerEmbedder)


def _revision_of(embedder: Embedder) -> str | None:
    return embedder.revision if _is_built_in(embedder) else None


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


def require_same_name(settings: StoredSettings, name: str) -> None:
    if (stored := settings.get("embedder")) and stored["name"] != name:
        raise StoreError(
            f"The index was made with the embedder {stored['name']}, and {name} gives other "
            "vectors. Use the first, or give the second an index of its own (index=, or --index)."
        )


def require_same_revision(settings: StoredSettings, embedder: Embedder) -> None:
    stored, given = stored_revision(settings), _revision_of(embedder)
    if stored and given and stored != given:
        raise StoreError(
            f"The index was made with {embedder.name}@{stored}, and the revision {given} may give "
            "other vectors. Leave the revision out, or give it an index of its own (index=, or "
            "--index)."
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
