"""ONNX Runtime is imported here, with its telemetry off."""

import os
from typing import Any


def silent_runtime() -> Any:
    """Import and return `onnxruntime`, having turned its telemetry off.

    It sends events to its maker unless the variable is set before it starts.
    """
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for Windows's event log, which ignores the variable
    return onnxruntime
