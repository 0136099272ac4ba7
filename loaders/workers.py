"""Runs the built-in loaders in other processes, so that files are parsed on all cores.

`multiprocessing` would import the caller's script again, which fails in a notebook and in a
script with no `__main__` guard. These workers import only ragkit, and speak JSON over pipes.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from ragkit.core.documents import Document, from_record, to_record
from ragkit.core.errors import LoadError
from ragkit.loaders.descriptions import describe, rebuild
from ragkit.loaders.formats import Loader, run_loader

_START = "from ragkit.loaders.workers import serve; serve()"


class Workers:
    """Gives each thread that calls `parse` a process of its own."""

    def __init__(self) -> None:
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._custom_lock = threading.Lock()
        self._closed = False

    def parse(self, loader: Loader, data: bytes, source: str) -> Document:
        description = describe(loader)
        if "custom" in description:  # only this process knows it, and it may not expect threads
            with self._custom_lock:
                return run_loader(loader, data, source)
        process = self._process()
        assert process.stdin and process.stdout  # noqa: PT018 (for the type checker)
        request = {"loader": description, "source": source, "size": len(data)}
        try:
            process.stdin.writelines([json.dumps(request).encode(), b"\n", data])
            process.stdin.flush()
            reply = json.loads(process.stdout.readline())
        except (OSError, ValueError) as error:
            _end(process)
            raise LoadError(
                f"The process that was reading {source} died (exit code {process.returncode}). "
                "Run `ragkit read` on the file to see why, or leave it out with .ragkitignore."
            ) from error
        if "error" in reply:
            raise LoadError(reply["error"])
        return from_record(reply)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                _end(process)

    def _process(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._closed:
                raise LoadError("Reading was stopped.")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                process = self._processes[threading.get_ident()] = subprocess.Popen(
                    [sys.executable, "-P", "-c", _START],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.DEVNULL,
                    env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
                )
            return process


def _end(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


def serve() -> None:
    """A worker's life: answer requests until the parent closes the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent decides
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints must not pass for a reply
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        data = sys.stdin.buffer.read(request["size"])
        try:
            reply = to_record(run_loader(rebuild(request["loader"]), data, request["source"]))
        except LoadError as error:
            reply = {"error": str(error)}
        replies.write(json.dumps(reply).encode() + b"\n")
        replies.flush()
