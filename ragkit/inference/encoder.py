"""Runs a checkpoint's graph: one unpadded text a call, and one single-threaded call a core.

A text's output so never depends on what it was batched with, and no time goes to padding.
"""

import functools
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ragkit.core.errors import ConfigError, ModelError
from ragkit.core.files import atomic_write
from ragkit.core.threads import Lazy
from ragkit.inference.architecture import Architecture, Head
from ragkit.inference.checkpoint import Checkpoint, save
from ragkit.inference.runtime import silent_runtime
from ragkit.inference.tokenizer import Tokenizer

if TYPE_CHECKING:
    from tokenizers import Encoding

Precision = Literal["int8", "float32"]


class Encoder:
    """A model with one head. Its tokenizer and its weights are each loaded on first use."""

    def __init__(self, checkpoint: Checkpoint, head: Head, precision: Precision) -> None:
        self.checkpoint = checkpoint
        self.architecture = Architecture.of(checkpoint)
        self.tokenizer = Lazy(lambda: Tokenizer(checkpoint))
        self.session = Lazy(self._open)
        self._head, self._precision = head, precision
        self._graph = checkpoint.cache / f"{head}-{precision}.onnx"
        self._data = self._graph.with_suffix(".data")

    def run(self, texts: Sequence["Encoding"], threads: int) -> list[NDArray[np.float32]]:
        """The head's output for each text."""
        run_one = functools.partial(_run_one, self.session())
        if threads == 1 or len(texts) < 2:
            return [run_one(text) for text in texts]
        with ThreadPoolExecutor(min(threads, len(texts))) as pool:
            return list(pool.map(run_one, texts))

    def _open(self) -> Any:
        if self._graph.exists():
            try:
                return _session(self._graph)
            except Exception:  # ONNX Runtime's errors share no parent. A damaged cache is rebuilt.
                pass
        self._build()
        return _session(self._graph)

    def _build(self) -> None:
        from safetensors import SafetensorError

        from ragkit.inference.graph import build_graph

        name, weights = self.checkpoint.name, self.checkpoint.weights()
        save(self._data.with_name("name"), name.encode())  # also proves that the cache takes files
        try:
            with atomic_write(self._data) as data:
                graph = build_graph(
                    name,
                    weights,
                    self.architecture,
                    self._head,
                    int8=self._precision == "int8",
                    data=data,
                    data_name=self._data.name,
                )
        except SafetensorError as error:
            raise ModelError(f"{weights} is damaged: {error}. Fetch it again.") from error
        except OSError as error:
            raise ModelError(
                f"The graph of {name} cannot be built: {error}. Make room, or set RAGKIT_CACHE."
            ) from error
        save(self._graph, graph)


_shared: dict[tuple[Path, Head, Precision], Encoder] = {}
_shared_lock = threading.Lock()


def shared_encoder(checkpoint: Checkpoint, head: Head, precision: Precision) -> Encoder:
    """This process's one copy of a model."""
    if precision not in ("int8", "float32"):
        raise ConfigError(f"precision must be 'int8' or 'float32', not {precision!r}.")
    key = (checkpoint.cache, head, precision)
    with _shared_lock:
        if key not in _shared:
            _shared[key] = Encoder(checkpoint, head, precision)
        return _shared[key]


def _session(graph: Path) -> Any:
    onnxruntime = silent_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    # The graph is fused as it is written, so a search for more would only slow the start.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # every text has another length
    options.log_severity_level = 4  # errors come as exceptions
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _run_one(session: Any, text: "Encoding") -> NDArray[np.float32]:
    inputs = {"ids": text.ids, "types": text.type_ids, "positions": range(len(text))}
    (output,) = session.run(None, {name: np.array([row], np.int64) for name, row in inputs.items()})
    return np.asarray(output[0])
