"""Run the built-in loaders in other processes, so that files are parsed on all cores.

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
from typing import IO, Any, TypeVar

from ragkit.core.causes import OcrNeededError, PasswordError, cause_of
from ragkit.core.documents import Document, from_record, to_record
from ragkit.core.errors import LoadError
from ragkit.core.text import encoded_blocks
from ragkit.loaders.descriptions import describe, from_description
from ragkit.loaders.limits import (
    FileLimitError,
    Limits,
    LoaderCrashError,
    LoadOptions,
    TooLargeForMemoryError,
    using_options,
)
from ragkit.loaders.registry import Loader, read_file, run_loader
from ragkit.system.memory import fits_in_memory

T = TypeVar("T")

_START = "from ragkit.loaders.workers import serve; serve()"
_MAX_TIMER_SECONDS = 4_000_000  # Timers overflow not far beyond this.
_GRACE_SECONDS = 10  # A worker that is this long past its deadline ends itself.
_POLL_SECONDS = 0.1
_LARGE_FILE_BYTES = 20_000_000
# Indexing holds a text, its chunks, and the two copies that SQLite makes to store it.
_MEMORY_PER_TEXT_BYTE = 5
_ERRORS_BY_CAUSE = {
    None: LoadError,
    "limit": FileLimitError,
    "password": PasswordError,
    "ocr": OcrNeededError,
}


class _WorkerProcess(subprocess.Popen[bytes]):
    """A worker process is killed once it is past its deadline.

    One thread polls for that, since a timer for each file would cost too much.
    """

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
        """Set the `time.monotonic()` at which the process is killed, or clear it with None."""
        with self._deadline_lock:  # A kill that comes as the reply does must spare the next file.
            self._deadline = deadline
            if deadline is not None and not self._watched:
                self._watched = True
                threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._deadline_lock:
                if self._deadline is None:
                    self._watched = False
                    return
                if time.monotonic() > self._deadline:
                    self.expired, self._deadline = True, None
                    self.kill()
                    self.wait()


class WorkerPool:
    """A pool gives each thread that uses it a worker process of its own."""

    def __init__(self) -> None:
        self._processes: dict[int, _WorkerProcess] = {}
        self._lock = threading.Lock()
        self._custom_lock = threading.Lock()
        self._closed = False

    def parse(self, loader: Loader, data: bytes, source: str, options: LoadOptions) -> Document:
        """Run a loader on a file's bytes. A hang or a crash becomes a LoadError."""
        description = describe(loader)
        if "custom" in description:
            # Only this process knows a user's loader, and it may not expect threads.
            with self._custom_lock, using_options(options):
                return run_loader(loader, data, source)
        try:
            return from_record(self._send({"loader": description, "source": source}, data, options))
        except MemoryError:
            raise TooLargeForMemoryError.of(source) from None
        except TimeoutError:
            raise options.limits.exceeded(source, "seconds") from None
        except ChildProcessError as error:
            raise LoaderCrashError(
                f"The process that was reading {source} died ({error}). "
                "The file may be damaged, or too large for the memory. Save it again, or leave it "
                "out with .ragkitignore."
            ) from error

    def call(
        self, function: Callable[..., T], data: bytes, *arguments: object, terms: LoadOptions
    ) -> T:
        """Return `function(data, *arguments)`, as run in a worker.

        The function must be at a module's top level, and take and return JSON's types.

        Raises:
            LoadError: The function raised it.
            TimeoutError: The function hung.
            ChildProcessError: The worker crashed.
        """
        name = f"{function.__module__}:{function.__name__}"
        result: T = self._send({"function": name, "arguments": arguments}, data, terms)["result"]
        return result

    def close(self) -> None:
        """Kill the workers, and refuse any further work."""
        with self._lock:
            self._closed = True
            for process in self._processes.values():
                _kill(process)

    def _send(self, task: dict[str, Any], data: bytes, options: LoadOptions) -> dict[str, Any]:
        """Send a task to this thread's worker, and return the reply or raise its error."""
        process = self._get_process()
        assert process.stdin and process.stdout  # noqa: PT018 (for the type checker)
        request = {**task, "size": len(data), **vars(options), "limits": vars(options.limits)}
        try:
            process.stdin.writelines([json.dumps(request).encode(), b"\n", data])
            process.stdin.flush()
            process.stdout.readline()  # The work begins now. Start-up is not the file's time.
            with _deadline(process, options.limits.seconds):
                reply = _read_reply(process.stdout)
        except MemoryError:
            _kill(process)
            raise
        except (OSError, ValueError) as error:
            _kill(process)
            if process.expired:
                raise TimeoutError from None
            raise ChildProcessError(f"exit code {process.returncode}") from error
        if len(data) > _LARGE_FILE_BYTES:
            _kill(process)  # It would keep much of the memory that it took.
        if reply.get("cause") == "memory":
            raise MemoryError
        if "error" in reply:
            raise _ERRORS_BY_CAUSE[reply["cause"]](reply["error"])
        return reply

    def _get_process(self) -> _WorkerProcess:
        """Return this thread's worker, and start one if it has none that is alive."""
        with self._lock:
            if self._closed:
                raise LoadError("Reading was stopped.")
            process = self._processes.get(threading.get_ident())
            if process is None or process.poll() is not None:
                process = self._processes[threading.get_ident()] = _WorkerProcess()
            return process


def load_in_worker(path: Path, loaders: Mapping[str, Loader], options: LoadOptions) -> Document:
    """Load one file as a sync would, so that a parser can neither hang nor crash the caller."""
    loader, data, _ = read_file(path, loaders, options.limits)
    with closing(WorkerPool()) as workers:
        return workers.parse(loader, data, path.name, options)


def _read_reply(pipe: IO[bytes]) -> dict[str, Any]:
    reply: dict[str, Any] = json.loads(pipe.readline())
    if (size := reply.get("text_size")) is not None:
        if not fits_in_memory(_MEMORY_PER_TEXT_BYTE * size):
            raise MemoryError
        if len(encoded := pipe.read(size)) < size:
            raise BrokenPipeError
        reply["text"] = encoded.decode()
    return reply


def _write_reply(pipe: IO[bytes], reply: dict[str, Any]) -> None:
    """Write a line of JSON. A document's text follows it as it is, which saves two copies."""
    blocks = list(encoded_blocks(reply.pop("text"))) if "text" in reply else None
    size = {} if blocks is None else {"text_size": sum(map(len, blocks))}
    pipe.writelines([json.dumps(reply | size).encode(), b"\n", *(blocks or ())])
    pipe.flush()


@contextmanager
def _deadline(process: _WorkerProcess, seconds: float) -> Iterator[None]:
    process.set_deadline(time.monotonic() + seconds)
    try:
        yield
    finally:
        process.set_deadline(None)


def _kill(process: _WorkerProcess) -> None:
    process.kill()
    process.wait()
    for pipe in filter(None, (process.stdin, process.stdout)):
        with suppress(OSError):
            pipe.close()


def serve() -> None:
    """Run as a worker: answer requests until the parent closes the pipe or dies.

    A request is a line of JSON and then the file's bytes. The worker writes an empty line when it
    begins, and its reply when it is done.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C, the parent decides.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a parser prints must not pass for a reply.
    while line := sys.stdin.buffer.readline():
        request = json.loads(line)
        data = sys.stdin.buffer.read(request["size"])
        replies.write(b"\n")
        replies.flush()
        _write_reply(replies, _reply(request, data))


def _reply(request: dict[str, Any], data: bytes) -> dict[str, Any]:
    """Carry out one request in the worker, and return its result or its LoadError as JSON."""
    options = LoadOptions(
        Limits(**request["limits"]),
        tuple(request["passwords"]),
        request["ocr"],
        request["ignore_files"],
    )
    # If the parent was killed, nothing else would end a parser that hangs.
    timeout = min(options.limits.seconds, _MAX_TIMER_SECONDS) + _GRACE_SECONDS
    faulthandler.dump_traceback_later(timeout, exit=True)
    try:
        with using_options(options):
            if name := request.get("function"):
                return {"result": pkgutil.resolve_name(name)(data, *request["arguments"])}
            return to_record(
                run_loader(from_description(request["loader"]), data, request["source"])
            )
    except (MemoryError, TooLargeForMemoryError):
        return {"cause": "memory"}
    except LoadError as error:
        return {"error": str(error), "cause": cause_of(error)}
    finally:
        faulthandler.cancel_dump_traceback_later()
