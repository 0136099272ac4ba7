"""This tool runs a model's Python in a process of its own, within limits. It is no sandbox."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from ragkit.core.errors import ConfigError, require_count, require_seconds
from ragkit.tools.decorator import tool
from ragkit.tools.tool import Tool, ToolError

_MAX_FILE_BYTES = 50_000_000
_MAX_OUTPUT_LENGTH = 10_000
_BOOTSTRAP = """
import ast, resource, sys
for name, limit in zip(("AS", "CPU", "FSIZE"), map(int, sys.argv[1:])):
    resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (limit, limit))
tree, names = ast.parse(sys.stdin.read(), "code"), {"__name__": "__main__"}
last = [tree.body.pop()] if tree.body and isinstance(tree.body[-1], ast.Expr) else []
exec(compile(tree, "code", "exec"), names)
exec(compile(ast.Interactive(last), "code", "single"), names) if last else None
"""


def python_tool(*, timeout: float = 10, megabytes: int = 1024) -> Tool:
    """Make a tool that runs Python code, which can do all that your user can do.

    Each call has a new process, an empty folder, and none of your environment's variables. The code
    can still read files and use the network.

    Args:
        timeout: The most seconds for a call.
        megabytes: The most memory for a call.

    Returns:
        The tool `python`, which is marked as having side effects.

    Raises:
        ConfigError: A limit is invalid, or the system is not Linux.
    """
    require_seconds("timeout", timeout)
    require_count("megabytes", megabytes)
    if sys.platform != "linux":
        raise ConfigError("Only Linux enforces the Python tool's limits. Run it in a container.")
    limits = [str(limit) for limit in (megabytes << 20, int(timeout) + 2, _MAX_FILE_BYTES)]

    @tool(side_effects=True)
    def python(code: str) -> str:
        """Run a Python script, and get what it prints. Nothing is kept between calls."""
        fenced = re.fullmatch(r"\s*```(?:python|py)?\n(.*?)```\s*", code, re.S)
        with tempfile.TemporaryDirectory(prefix="ragkit-") as folder:
            status, output = _run(fenced[1] if fenced else code, Path(folder), limits, timeout)
        if status is None:
            raise ToolError(f"The code was stopped after {timeout:g} seconds. {output}".strip())
        if status:
            raise ToolError(f"The code failed (status {status}, at most {megabytes} MB).\n{output}")
        return output or "The code printed nothing."

    return python


def _run(code: str, folder: Path, limits: list[str], timeout: float) -> tuple[int | None, str]:
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            [sys.executable, "-I", "-u", "-X", "utf8", "-c", _BOOTSTRAP, *limits],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            cwd=folder,
            env={"PATH": os.defpath, "HOME": str(folder), "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(code.encode(errors="replace"), timeout)
            status = process.returncode
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # and whatever it started
            process.wait()
        output.seek(0)
        text = output.read().decode(errors="replace").strip()
    if (extra := len(text) - _MAX_OUTPUT_LENGTH) > 0:
        half = _MAX_OUTPUT_LENGTH // 2
        text = f"{text[:half]}\n({extra:,} characters left out)\n{text[-half:]}"
    return status, text
