"""Runs the built-in loaders in other processes, so that files are parsed on all cores.

`multiprocessing` would import the caller's script again, which fails in a notebook and in a
script with no `__main__` guard. These workers import only ragkit, and speak JSON over pipes.
"""

import faulthandler
import json
import os
import pkgutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from ragkit.core.causes import OcrNeededError, PasswordError, cause_of
from ragkit.core.documents import Document, from_record, to_record
from ragkit.core.errors import LoadError
from ragkit.loaders.descriptions import describe, from_description
from ragkit.loaders.limits import FileLimitError, Limits, LoadOptions, using_options
from ragkit.loaders.registry import Loader, read_file, run_loader

T = TypeVar("T")

_START = "from ragkit.loaders.workers import serve; serve()"
_LONGEST_WAIT = 4_000_000  # seconds: timers overflow not far beyond
_GRACE_SECONDS = 10
_WATCH_SECONDS = 0.1
_ERRORS_BY_CAUSE = {
    None: LoadError,
    "limit": FileLimitError,
    "password": PasswordError,
    "ocr": OcrNeededError,
}


class _Process(subprocess.Popen[bytes]):
    """It is killed once it is past its deadline. A timer for each file would cost too much."""

    def __init__(self) -> None:
        super().__init__(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                **{k: v for k, v in os.environ.items() if k != "RAGKIT_PASSWORD"},
                "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            },
        )
        self.expired = self._watched = False
        self._deadline: float | None = None
        self._deadline_lock = threading.Lock()

    def set_deadline(self, deadline: float | None) -> None:
        with self._deadline_lock:  # a kill that comes as the reply does must spare the next file
            self._deadline = deadline
            if deadline is not None and not self._watched:
                self._watched = True
                threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            with self._deadline_lock:
                if self._deadline is None:
                    self._watched = False
                    return
                if time.monotonic() > self._deadline:
                    self.expired, self._deadline = True, None
                    self.kill()
                    self.wait()


class WorkerPool:
    """Gives each thread that uses it a process of its own."""

    def __init__(self) -> None:
        self._processes: dict[int, _Process] = {}
        self._lock = threading.Lock()
        self._custom_lock = threading.Lock()
        self._closed = False

    def parse(self, loader: Loader, data: bytes, source: str, terms: LoadOptions) -> Document:
        description = describe(loader)
        if "custom" in description:  # only this process knows it, and it may not expect threads
            with self._custom_lock, using_options(terms):
                return run_loader(loader, data, source)
        try:
            return from_record(self._ask({"loader": description, "source": source}, data, terms))
        except TimeoutError:
            raise terms.limits.exceeded(source, "seconds") from None
        except ChildProcessError as error:
            raise LoadError(
                f"The process that was reading {source} died ({error}). "
                "The file may be damaged, or too large for the memory. Save it again, or leave it "
                "out with .ragkitignore."
            ) from error

    def call(
        self, function: Callable[..., T], data: bytes, *arguments: object, terms: LoadOptions
    ) -> T:
        """`function(data, *arguments)`, for a module's function that takes and gives JSON's types.

        Raises its LoadError, TimeoutError if it hangs, or ChildProcessError if it crashes.
        """
        name = f"{function.__module__}:{function.__name__}"
        result: T = self._ask({"function": name, "arguments": arguments}, data, terms)["result"]
        return result

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                _end(process)

    def _ask(self, task: dict[str, Any], data: bytes, terms: LoadOptions) -> dict[str, Any]:
        process = self._process()
        assert process.stdin and process.stdout  # noqa: PT018 (for the type checker)
        request = {**task, "size": len(data), **vars(terms), "limits": vars(terms.limits)}
        try:
            process.stdin.writelines([json.dumps(request).encode(), b"\n", data])
            process.stdin.flush()
            process.stdout.readline()  # it begins now: its start-up is not the file's time
            with _deadline(process, terms.limits.seconds):
                reply: dict[str, Any] = json.loads(process.stdout.readline())
        except (OSError, ValueError) as error:
            _end(process)
            if process.expired:
                raise TimeoutError from None
            raise ChildProcessError(f"exit code {process.returncode}") from error
        if "error" in reply:
            raise _ERRORS_BY_CAUSE[reply["cause"]](reply["error"])
        return reply

    def _process(self) -> _Process:
        with self._lock:
            if self._closed:
                raise LoadError("Reading was stopped.")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                process = self._processes[threading.get_ident()] = _Process()
            return process


def load_in_worker(path: Path, loaders: Mapping[str, Loader], terms: LoadOptions) -> Document:
    """One file as a sync would read it, so that a parser can neither hang nor crash the caller."""
    loader, data, _ = read_file(path, loaders, terms.limits)
    with closing(WorkerPool()) as workers:
        return workers.parse(loader, data, path.name, terms)


@contextmanager
def _deadline(process: _Process, seconds: float) -> Iterator[None]:
    process.set_deadline(time.monotonic() + seconds)
    try:
        yield
    finally:
        process.set_deadline(None)


def _end(process: _Process) -> None:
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
        replies.write(b"\n")
        replies.flush()
        replies.write(json.dumps(_reply(request, data)).encode() + b"\n")
        replies.flush()


def _reply(request: dict[str, Any], data: bytes) -> dict[str, Any]:
    terms = LoadOptions(Limits(**request["limits"]), tuple(request["passwords"]), request["ocr"])
    # If the parent was killed, nothing else would end a parser that hangs.
    last_moment = min(terms.limits.seconds, _LONGEST_WAIT) + _GRACE_SECONDS
    faulthandler.dump_traceback_later(last_moment, exit=True)
    try:
        with using_options(terms):
            if name := request.get("function"):
                return {"result": pkgutil.resolve_name(name)(data, *request["arguments"])}
            return to_record(
                run_loader(from_description(request["loader"]), data, request["source"])
            )
    except LoadError as error:
        return {"error": str(error), "cause": cause_of(error)}
    finally:
        faulthandler.cancel_dump_traceback_later()
