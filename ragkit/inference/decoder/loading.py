"""A language model is found, downloaded and quantized once, and then loaded from the cache."""

import hashlib
import logging
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from ragkit.core.errors import ModelError
from ragkit.inference import hub
from ragkit.inference.cache import is_cached, is_damaged, record_checksum, write_cache_file
from ragkit.inference.checkpoint import HUB_NAME, Checkpoint, cache_entry, find_hub_entry
from ragkit.inference.decoder.architecture import DecoderArchitecture
from ragkit.inference.progress import preparing
from ragkit.inference.runtime import silent_runtime
from ragkit.system.files import atomic_write, file_version
from ragkit.system.memory import available_memory

_SHARD_INDEX = "model.safetensors.index.json"
_CONFIG_FILES = (*hub.CONFIG_FILES, "generation_config.json", "chat_template.jinja", _SHARD_INDEX)
_GRAPH_VERSION = "rotated"  # Any change to the graph's inputs or weights takes a new name.
_DOWNLOADS = "downloads"  # The original weights stay in this folder only until the graph is built.
_TYPICAL_TOKENS = 2000  # The memory must hold the keys and values of so many.

log = logging.getLogger("ragkit")


def find_checkpoint(model: str) -> Checkpoint:
    """Open a folder, or a model on the hub. Only its configuration is downloaded now."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if not HUB_NAME.fullmatch(model):
            raise ModelError(f"{model} is neither a folder nor a model's name. Check the path.")
        return Checkpoint.from_hub(model, _CONFIG_FILES)
    files = [folder / "config.json", *sorted(folder.glob("*.safetensors"))]
    if len(files) < 2 or not files[0].is_file():
        raise ModelError(f"{folder} lacks config.json or its .safetensors. Pass a model's folder.")
    # Hashing gigabytes at each start would take longer than loading them.
    versions = repr([(file.name, *file_version(file)) for file in files])
    entry = cache_entry(f"local--{hashlib.sha256(versions.encode()).hexdigest()[:16]}")
    return Checkpoint(str(folder), folder.resolve(), entry)


def is_on_this_machine(model: str, bits: int) -> bool:
    """Tell whether a model is a folder or has been built, without calling the hub."""
    if Path(model).expanduser().is_dir():
        return True
    entry = find_hub_entry(model)
    return entry is not None and is_cached(_graph_path(entry, bits))


def download_size(checkpoint: Checkpoint) -> int:
    """Ask the hub how many bytes of a model's weights its cache on this machine lacks."""
    if (revision := checkpoint.revision) is None:
        return 0
    model, names = checkpoint.name, _weight_files(checkpoint)
    missing = [name for name in names if hub.find_cached(model, revision, name) is None]
    return sum(hub.file_size(model, revision, name) for name in missing)


def load_session(
    checkpoint: Checkpoint, architecture: DecoderArchitecture, bits: int, threads: int
) -> Any:
    """Load the cached graph, building it first if it is absent or damaged."""
    path = _graph_path(checkpoint.cache, bits)
    size = architecture.parameters * (bits + 1) / 8  # The scales and the output layer add a bit.
    needed = size + _TYPICAL_TOKENS * architecture.cache_bytes_per_token
    if needed > (free := available_memory()):
        raise ModelError(
            f"{checkpoint.name} needs {_gigabytes(needed)} of memory, and {_gigabytes(free)} is "
            "free. Free some, or name a smaller model with local:NAME."
        )
    if session := _load_if_sound(path, threads):
        return session
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_name("building.lock")):
            if is_cached(path) and not _is_graph_damaged(path):  # Another process has built it.
                return _create_session(path, threads)
            if is_cached(path):
                log.warning("The graph of %s is damaged, so it is built again.", checkpoint.name)
            for file in checkpoint.cache.glob("decoder-*"):
                if _GRAPH_VERSION not in file.name:
                    file.unlink()
            _build_graph(checkpoint, _fetch_weights(checkpoint, size), architecture, bits, path)
            shutil.rmtree(checkpoint.cache / _DOWNLOADS, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"The graph of {checkpoint.name} cannot be built: {error}. "
            "Make room, or set RAGKIT_CACHE."
        ) from error
    return _create_session(path, threads)


def _graph_path(cache: Path, bits: int) -> Path:
    return cache / f"decoder-{bits}-{_GRAPH_VERSION}.onnx"


def _load_if_sound(path: Path, threads: int) -> Any | None:
    if not is_cached(path):
        return None
    with ThreadPoolExecutor(1) as pool:  # The check takes a while, and so runs beside the load.
        damage, session = pool.submit(_is_graph_damaged, path), None
        with suppress(Exception):  # ONNX Runtime's errors have no common base class.
            session = _create_session(path, threads)
        return None if damage.result() else session


def _is_graph_damaged(path: Path) -> bool:
    return is_damaged(path) or is_damaged(path.with_suffix(".data"))


def _weight_files(checkpoint: Checkpoint) -> list[str]:
    shards = checkpoint.read_json(_SHARD_INDEX).get("weight_map", {}).values()
    return sorted({Path(shard).name for shard in shards}) or [hub.WEIGHTS_FILE]


def _fetch_weights(checkpoint: Checkpoint, graph_size: float) -> list[Path]:
    names, download = _weight_files(checkpoint), download_size(checkpoint)
    _require_disk(checkpoint, graph_size + download)
    if checkpoint.revision is None:
        return [checkpoint.folder / name for name in names]
    model, revision = checkpoint.name, checkpoint.revision
    if download:
        log.warning("Downloading %s, which is %s. This happens once.", model, _gigabytes(download))
    scratch = checkpoint.cache / _DOWNLOADS
    with preparing(model, "downloading", download):
        return [hub.download_weights(model, revision, name, scratch=scratch) for name in names]


def _require_disk(checkpoint: Checkpoint, size: float) -> None:
    if size > (free := shutil.disk_usage(checkpoint.cache).free):
        raise ModelError(
            f"{checkpoint.name} needs {_gigabytes(size)} on the disk of {checkpoint.cache}, and "
            f"{_gigabytes(free)} is free. Make room, or set RAGKIT_CACHE."
        )


def _build_graph(
    checkpoint: Checkpoint,
    files: list[Path],
    architecture: DecoderArchitecture,
    bits: int,
    path: Path,
) -> None:
    from safetensors import SafetensorError
    from tqdm import tqdm

    from ragkit.inference.decoder.graph import build_decoder_graph

    name, data_path = checkpoint.name, path.with_suffix(".data")
    write_cache_file(path.with_name("name"), os.fsencode(name))
    log.info("Quantizing %s. This happens once.", name)
    try:
        with (
            tqdm(total=architecture.layers, unit="layer", leave=False, disable=None) as bar,
            preparing(name, "quantizing", architecture.layers) as progress,
            atomic_write(data_path) as data,
        ):

            def on_layer() -> None:
                bar.update()
                progress.done += 1

            graph = build_decoder_graph(
                name,
                files,
                architecture,
                bits=bits,
                data=data,
                data_name=data_path.name,
                on_layer=on_layer,
            )
        record_checksum(data_path)
    except (SafetensorError, FileNotFoundError) as error:
        raise ModelError(
            f"The weights of {name} are damaged: {error}. Fetch them again."
        ) from error
    write_cache_file(path, graph)


def _create_session(graph: Path, threads: int) -> Any:
    onnxruntime = silent_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_pattern = False  # Every call has another length.
    options.log_severity_level = 4  # Errors come as exceptions.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # From the arena, each packed weight would be rounded up to a power of two.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:.1f} GB"
