"""Metadata is reduced to JSON values, so that it reads the same before and after it is stored."""

import datetime
import decimal
import math
import numbers
import os
import uuid
from collections.abc import Mapping
from typing import Any

from ragkit.core.errors import ConfigError
from ragkit.core.text import clean

Metadata = Mapping[str, Any]
"""A document's metadata maps the names of fields to JSON values."""


def normalize_metadata(metadata: object, source: str) -> dict[str, Any]:
    """Return a copy of `metadata` in JSON values, or raise a ConfigError that names `source`."""
    if not isinstance(metadata, Mapping):
        raise ConfigError(f"The metadata of {source} must be a dict, not {metadata!r}.")
    return {
        clean(str(key)): normalize_value(value, f"The metadata {key!r} of {source}")
        for key, value in metadata.items()
    }


def normalize_value(value: object, name: str) -> Any:
    """Return a value as a JSON value, or raise a ConfigError that begins with `name`.

    Dates become ISO 8601 text in UTC, which sorts as they do. NaN marks a blank, and becomes None.
    """
    match value:
        case None | bool():
            return value
        case str():
            return clean(value)
        case numbers.Integral():
            return int(value)
        case numbers.Real():
            return float(value) if math.isfinite(value) else None
        case decimal.Decimal():
            if value.is_finite() and value % 1 == 0:
                return int(value)
            return normalize_value(float(value), name)
        case uuid.UUID():
            return str(value)
        case datetime.datetime() if value.tzinfo:
            return value.astimezone(datetime.UTC).isoformat().replace("+00:00", "Z")
        case datetime.date() | datetime.time():
            return value.isoformat()
        case os.PathLike():
            return clean(os.fsdecode(value))
        case list() | tuple():
            return [normalize_value(item, name) for item in value]
        case set() | frozenset():
            return sorted((normalize_value(item, name) for item in value), key=repr)
        case Mapping():
            return {clean(str(key)): normalize_value(item, name) for key, item in value.items()}
        case _ if hasattr(value, "tolist"):  # NumPy's booleans and arrays
            return normalize_value(value.tolist(), name)
    raise ConfigError(
        f"{name} is a {type(value).__name__}. "
        "Use text, a number, true or false, a date, or a list or dict of those."
    )
