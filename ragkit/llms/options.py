"""Every model takes these settings, and those that shape a request are validated here."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict

from ragkit.core.errors import ConfigError, require_count
from ragkit.llms.requests import Request, Style
from ragkit.llms.schemas import JsonSchema, OutputSchema

if TYPE_CHECKING:
    from ragkit.llms.model import Model


class Options(TypedDict, total=False):
    """These options shape each request, and `Model.bind` can change them."""

    stop: str | Sequence[str] | None
    schema: type[Any] | JsonSchema | None
    max_tokens: int | None
    temperature: float | None
    extra: Mapping[str, Any] | None


class Settings(Options, total=False):
    """These settings are given when a model is made."""

    context_window: int | None
    style: Style | None
    retries: int
    concurrency: int | None
    fallback: "Model | None"
    cache: str | os.PathLike[str] | None


def with_options(request: Request, options: Mapping[str, Any]) -> Request:
    """Validate options, and return the request with them applied."""
    changes = dict(options)
    if unknown := sorted(changes.keys() - Options.__annotations__.keys()):
        raise ConfigError(
            f"A model has no option {unknown[0]}=. To send a field of the provider's own, "
            f'pass extra={{"{unknown[0]}": ...}}.'
        )
    if "stop" in changes:
        changes["stop"] = _validate_stops(changes["stop"])
    if changes.get("schema") is not None:
        changes["schema"] = OutputSchema(changes["schema"]).schema
    if changes.get("max_tokens") is not None:
        require_count("max_tokens", changes["max_tokens"])
    if (temperature := changes.get("temperature")) is not None and not (
        isinstance(temperature, int | float) and temperature >= 0
    ):
        raise ConfigError(f"temperature must be a number from 0 up, not {temperature!r}.")
    if "extra" in changes:
        changes["extra"] = {**request.extra, **(changes["extra"] or {})}
    return replace(request, **changes)


def _validate_stops(given: str | Sequence[str] | None) -> tuple[str, ...]:
    stops = (given,) if isinstance(given, str) else tuple(given or ())
    if not all(isinstance(stop, str) and stop for stop in stops):
        raise ConfigError(f"stop takes texts that are not empty, not {given!r}.")
    return stops
