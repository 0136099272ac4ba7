"""Writes a value as JSON. It is ASCII, so no text can break a codec."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from fastapi import Response


def json_response(
    value: Any, status: int = 200, headers: Mapping[str, str] | None = None
) -> Response:
    """`value` is a dataclass."""
    return Response(json.dumps(asdict(value)), status, headers, "application/json")
