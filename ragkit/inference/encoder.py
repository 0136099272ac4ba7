"""An encoder runs a model's graph, with one unpadded text a call and one call a core.

A text's output therefore never depends on what it was batched with, and no time goes to padding.
"""

import functools
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from ragkit.core.errors import ConfigError, ModelError
from ragkit.inference.architecture import Architecture, Head
from ragkit.inference.cache import is_cached, is_damaged, record_checksum, write_cache_file
from ragkit.inference.checkpoint import Checkpoint
from ragkit.inference.runtime import silent_runtime
from ragkit.inference.tokenizer import Tokenizer
from ragkit.system.files import atomic_write
from ragkit.system.forks import ForkSafeLock
from ragkit.system.threads import Lazy

if TYPE_CHECKING:
    from tokenizers import Encoding

log = logging.getLogger("ragkit")

Precision = Literal["int8", "float32"]
"""A model runs with quantized weights, which is faster, or with its exact ones."""


class Encoder:
    """An encoder is a model with one head. Its tokenizer and weights each load on first use."""

    def __init__(self, checkpoint: Checkpoint, head: Head, precision: Precision) -> None:
        self.checkpoint = checkpoint
        self.architecture = Architecture.of(checkpoint)
        self.tokenizer = Lazy(lambda: Tokenizer(checkpoint))
        self.session = Lazy(self._load_session)
        self._head, self._precision = head, precision
        self._graph_path = checkpoint.cache / f"{head}-{precision}.onnx"
        self._data_path = self._graph_path.with_suffix(".data")

    def run(self, texts: Sequence["Encoding"], threads: int) -> list[NDArray[np.float32]]:
        """Return the head's output for each text, using up to `threads` cores."""
        run_one = functools.partial(_run_one, self.session())
        if threads == 1 or len(texts) < 2:
            return [run_one(text) for text in texts]
        with ThreadPoolExecutor(min(threads, len(texts))) as pool:
            return list(pool.map(run_one, texts))

    def _load_session(self) -> Any:
        """Load the cached graph, building it first if it is absent or damaged."""
        if self._is_graph_sound():
            try:
                return _create_session(self._graph_path)
            except Exception:  # ONNX Runtime's errors have no common base class
                pass
        self._build_graph()
        return _create_session(self._graph_path)

    def _is_graph_sound(self) -> bool:
        if not is_cached(self._graph_path):
            return False
        if is_damaged(self._graph_path) or is_damaged(self._data_path):
            log.warning("The graph of %s is damaged, so it is built again.", self.checkpoint.name)
            return False
        return True

    def _build_graph(self) -> None:
        """Build the graph from the checkpoint's weights, and write it to the cache."""
        from safetensors import SafetensorError

        from ragkit.inference.graph import build_graph

        name, weights = self.checkpoint.name, self.checkpoint.weights_path()
        # Writing the name also proves that the cache is writable.
        write_cache_file(self._data_path.with_name("name"), name.encode())
        try:
            with atomic_write(self._data_path) as data:
                graph = build_graph(
                    name,
                    weights,
                    self.architecture,
                    self._head,
                    int8=self._precision == "int8",
                    data=data,
                    data_name=self._data_path.name,
                )
            record_checksum(self._data_path)
        except SafetensorError as error:
            raise ModelError(f"{weights} is damaged: {error}. Fetch it again.") from error
        except OSError as error:
            raise ModelError(
                f"The graph of {name} cannot be built: {error}. Make room, or set RAGKIT_CACHE."
            ) from error
        write_cache_file(self._graph_path, graph)


_encoders: dict[tuple[Path, Head, Precision], Encoder] = {}
_encoders_lock = ForkSafeLock()


def shared_encoder(checkpoint: Checkpoint, head: Head, precision: Precision) -> Encoder:
    """Return this process's one encoder for a model, head and precision."""
    if precision not in ("int8", "float32"):
        raise ConfigError(f"precision must be 'int8' or 'float32', not {precision!r}.")
    key = (checkpoint.cache, head, precision)
    with _encoders_lock:
        if key not in _encoders:
            _encoders[key] = Encoder(checkpoint, head, precision)
        return _encoders[key]


def _create_session(graph: Path) -> Any:
    """Load a graph into a single-threaded ONNX Runtime session."""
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
